package cli

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"specwarrant/internal/server/backup"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the database and the keys to a new file, while the server runs",
		Long: `Backup writes the SQLite database, the signing keys and any credentials from the
setup page to FILE, a gzipped tar that only its owner can read. Keep it secret.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := settingsOf(cmd)
			if err != nil {
				return err
			}
			if settings.DatabaseURL != "" {
				return errors.New("SPECWARRANT_DATABASE_URL is set, so the database is PostgreSQL: " +
					"back it up with pg_dump, and keep a copy of " + signingKeySetting)
			}
			keys, err := existingKeyring(settings)
			if err != nil {
				return err
			}
			if err := backup.Create(cmd.Context(), settings.Data, keys, args[0]); err != nil {
				return err
			}
			var out screen
			out.linef("Backed up %s to %s. It holds the private signing key: keep it secret.", settings.Data, args[0])
			return out.show(cmd.OutOrStdout())
		},
	}
	addDataFlag(cmd)
	return cmd
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a data folder from a backup",
		Long: `Restore fills an empty or new data folder from a file that "specwarrant backup" wrote.
A damaged backup, or one from a newer release, is refused and nothing is written.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			settings, err := settingsOf(cmd)
			if err != nil {
				return err
			}
			if settings.DatabaseURL != "" {
				return errors.New("SPECWARRANT_DATABASE_URL is set, so the database is PostgreSQL: " +
					"restore it with pg_restore, or unset the variable to restore a data folder")
			}
			archive, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, archive.Close()) }()
			r, err := backup.Restore(cmd.Context(), archive, settings.Data)
			if err != nil {
				return err
			}
			var entries int64
			for _, c := range r.Chains {
				entries += c.Seq
			}
			var out screen
			out.linef("Restored %s as it was at %s. Ledger entries: %d.", settings.Data, r.CreatedAt.Format(time.RFC3339), entries)
			out.linef("Decisions made since then are not in it. At its start the server reads from GitHub those that it can.")
			out.linef("Then run `specwarrant recovery`, which lists what it could not recover.")
			return out.show(cmd.OutOrStdout())
		},
	}
	addDataFlag(cmd)
	return cmd
}
