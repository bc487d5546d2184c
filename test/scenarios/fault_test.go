package scenarios

import (
	"database/sql"
	"errors"
	"net/http"
	"path/filepath"
	"time"

	"specwarrant/internal/server/store"
)

var faultCommands = map[string]command{
	// faults JSON changes the sandbox's faults. With no argument it turns them off.
	"faults": func(w *world, args []string) error {
		if len(args) == 0 {
			return w.as("owner").Do(w.ctx, http.MethodDelete, "/_sandbox/faults", nil, nil)
		}
		return w.as("owner").Do(w.ctx, http.MethodPost, "/_sandbox/faults", []byte(args[0]), nil)
	},
	// Between hurry and settle, commands do not wait for the App.
	"hurry":  func(w *world, _ []string) error { w.hurried = true; return nil },
	"settle": func(w *world, _ []string) error { w.hurried = false; return nil },

	"stop-app": func(w *world, _ []string) error { return w.StopApp() },
	// start-app [DIR] starts it again, from now on with that data folder.
	"start-app": func(w *world, args []string) error {
		if len(args) > 0 {
			w.Settings.Data = w.ts.MkAbs(args[0])
		}
		return w.StartApp(w.ctx)
	},

	// forget-value NAME makes the stopped App's database lack a value, as the release's does.
	"forget-value": func(w *world, args []string) error {
		db, err := sql.Open("sqlite", filepath.Join(w.ts.Getenv("DATA"), store.DatabaseFile))
		if err != nil {
			return err
		}
		_, err = db.ExecContext(w.ctx, "DELETE FROM server_values WHERE name = $1", args[0])
		return errors.Join(err, db.Close())
	},

	// next-second separates two acts, since GitHub's times are whole seconds.
	"next-second": func(*world, []string) error {
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
		return nil
	},
}
