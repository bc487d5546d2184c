package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"specwarrant/internal/server/recovery"
	"specwarrant/internal/server/store"
)

func recoveryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recovery",
		Short: "List what the server could not recover after a restore or a lost data folder",
		Long: `At each start the server reads from GitHub the merges and decisions that its
database lacks. Recovery says which repositories are still catching up, and lists
what GitHub could not give back. The server may be running.

It exits 1 while a repository is still catching up.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			settings, err := settingsOf(cmd)
			if err != nil {
				return err
			}
			db, err := store.Open(cmd.Context(), store.Config{Dir: settings.Data, DatabaseURL: settings.DatabaseURL, ReadOnly: true})
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, db.Close()) }()
			status, err := recovery.StatusOf(cmd.Context(), db)
			if err != nil {
				return err
			}
			return printRecovery(cmd, status)
		},
	}
	addDataFlag(cmd)
	return cmd
}

func printRecovery(cmd *cobra.Command, status recovery.Status) error {
	if status.Started.IsZero() {
		return errors.New("no server of this release has started on this database; run `specwarrant serve` first")
	}
	var out screen
	out.linef("The server last started at %s.", status.Started.Format(time.RFC3339))
	if len(status.Behind) > 0 {
		out.linef("Still catching up: %s.", strings.Join(status.Behind, ", "))
	} else {
		out.linef("Every repository that it knows has caught up.")
	}
	out.linef("Not recovered: %d.", len(status.Losses))
	for _, loss := range status.Losses {
		out.linef("%s  %s#%d  %s", loss.At.Format(time.RFC3339), loss.Repo, loss.PR, loss.What)
	}
	if err := out.show(cmd.OutOrStdout()); err != nil || len(status.Behind) == 0 {
		return err
	}
	return errNo
}
