package scenarios

import (
	"net/http"
	"time"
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

	// next-second separates two acts, since GitHub's times are whole seconds.
	"next-second": func(*world, []string) error {
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
		return nil
	},
}
