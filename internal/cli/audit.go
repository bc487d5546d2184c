package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"specwarrant/config"
	"specwarrant/internal/record/audit"
	"specwarrant/internal/server/store"
)

type auditFlags struct {
	filter               audit.Filter
	format, since, until string
	summary              bool
}

func auditCommand() *cobra.Command {
	var a auditFlags
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List or export the ledger, and sum up the merges",
		Long: `Audit reads the server's ledger, in the data folder or at SPECWARRANT_DATABASE_URL.
The server may be running. It checks each hash chain as it reads, and exits 1 at
a damaged entry.

A jsonl export is sealed with the App's key, for "specwarrant verify".`,
		Example: `  specwarrant audit --data DIR --repo acme/shop --since 2026-01-01
  specwarrant audit --data DIR --bypassed
  specwarrant audit --data DIR --format jsonl > ledger.jsonl`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.complete(); err != nil {
				return err
			}
			settings, err := settingsOf(cmd)
			if err != nil {
				return err
			}
			out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
			err = a.run(cmd, settings, out)
			err = cmp.Or(err, out.Flush())
			if _, damaged := errors.AsType[audit.Flaw](err); damaged {
				cmd.PrintErrln("specwarrant:", printable(err.Error()))
				return errNo
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&a.format, "format", "table", "the `FORMAT`: table, jsonl or csv")
	flags.BoolVar(&a.summary, "summary", false, "print only the totals, with what observe mode would have blocked")
	flags.StringVar(&a.filter.Repo, "repo", "", "only this repository, as `OWNER/NAME` or its id")
	flags.IntVar(&a.filter.PR, "pr", 0, "only the pull request with this `NUMBER`")
	flags.StringVar(&a.filter.Claim, "claim", "", "only the claim with this `ID`")
	flags.StringVar(&a.filter.Person, "person", "", "only entries that name this `LOGIN` or account id, in any role")
	flags.StringVar(&a.since, "since", "", "only from this `DATE` on: 2026-01-31 in UTC, or an RFC 3339 time")
	flags.StringVar(&a.until, "until", "", "only up to this `DATE`, which is included")
	flags.BoolVar(&a.filter.Bypassed, "bypassed", false, "only merges that bypassed the check")
	addDataFlag(cmd)
	return cmd
}

// complete checks the flags, and fills in the filter.
func (a *auditFlags) complete() (err error) {
	f := &a.filter
	f.Person = strings.TrimPrefix(f.Person, "@")
	f.Since, _, err = period("--since", a.since)
	if err != nil {
		return err
	}
	_, f.Before, err = period("--until", a.until)
	if err != nil {
		return err
	}
	switch {
	case a.until != "" && !f.Since.Before(f.Before):
		return errors.New("--since is after --until, so nothing could match: swap them")
	case f.PR < 0:
		return errors.New("--pr must be a pull request's number")
	case a.format != "table" && a.format != "jsonl" && a.format != "csv":
		return fmt.Errorf("--format must be table, jsonl or csv, not %q", a.format)
	case a.summary && a.format != "table":
		return errors.New("--summary is text only: leave out --format")
	}
	return nil
}

// period returns the start and the end of the day or the second that value names.
func period(flag, value string) (start, end time.Time, err error) {
	if value == "" {
		return start, end, nil
	}
	start, err = time.Parse(time.DateOnly, value)
	if err == nil {
		return start, start.AddDate(0, 0, 1), nil
	}
	start, err = time.Parse(time.RFC3339, value)
	if err != nil {
		return start, end, fmt.Errorf("%s must be a date such as 2026-01-31, or a time such as 2026-01-31T09:00:00Z, not %q", flag, value)
	}
	return start.UTC(), start.UTC().Add(time.Second).Truncate(time.Second), nil
}

func (a *auditFlags) run(cmd *cobra.Command, settings config.Settings, out io.Writer) (err error) {
	ctx := cmd.Context()
	db, err := store.Open(ctx, store.Config{Dir: settings.Data, DatabaseURL: settings.DatabaseURL, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	selection, err := audit.Select(ctx, db, a.filter)
	if err != nil {
		return err
	}
	switch a.format {
	case "jsonl":
		keys, err := existingKeyring(settings)
		if err != nil {
			return err
		}
		return selection.Export(ctx, out, keys)
	case "csv":
		return writeLedgerCSV(ctx, out, selection)
	}
	return writeLedgerTable(ctx, out, selection, !a.summary)
}
