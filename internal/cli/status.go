package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"specwarrant/gate"
)

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status [PR] [--json]",
		Short: "Show the App's check on a pull request",
		Long: `Status shows the check on a pull request's present head. On that pull request's
branch, it also keeps the warrants, scopes and no-spec for check and the hook.

` + pullHelp + `

It exits 0 when the check passes, 1 when it blocks or the pull request is closed,
and 2 when it is pending or cannot be read.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f, err := follow(cmd, args)
			if err != nil {
				return err
			}
			defer f.github.Close()
			s, err := f.look(cmd.Context())
			if err != nil {
				return err
			}
			if s.absent != "" {
				return cmp.Or(s.closedError(), fmt.Errorf("%s; `specwarrant wait` waits for it", s.absent))
			}
			out := &screen{}
			if asJSON {
				out.WriteString(s.reportJSON())
			} else {
				out = s.describe()
			}
			if err := cmp.Or(out.show(cmd.OutOrStdout()), s.closedError()); err != nil {
				return err
			}
			switch s.report.Verdict {
			case gate.Pass:
				return nil
			case gate.Blocked:
				return errNo
			default:
				return errors.New("the check is pending; `specwarrant wait --for pass` waits for it")
			}
		},
	}
	addRepoFlag(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the check's report as JSON")
	return cmd
}
