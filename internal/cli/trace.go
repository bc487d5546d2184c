package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"specwarrant/internal/facts/trace"
	"specwarrant/internal/local/checkout"
)

func traceCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "trace",
		Short: "List every criterion, and what has become of its evidence",
		Long: `Trace follows each criterion in the working tree to its cited lines and tagged
tests, through moves, renames and reformatting. A criterion is intact, changed,
gone, uncovered, retired or unknown. It exits 1 if any is gone.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := checkout.Trace(cmd.Context(), ".")
			if err != nil {
				return err
			}
			counts := map[trace.Status]int{}
			for _, c := range report.Criteria {
				counts[c.Status]++
			}
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), report)
			} else {
				err = describeTrace(report, counts).show(cmd.OutOrStdout())
			}
			if err == nil && counts[trace.Gone] > 0 {
				return errNo
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each criterion, its status and its evidence as JSON")
	return cmd
}

func describeTrace(report trace.Report, counts map[trace.Status]int) *screen {
	var out screen
	for _, c := range report.Criteria {
		out.linef("%-9s  %s:%s  %s", c.Status, c.Claim, c.ID, c.Then)
		for _, e := range c.Evidence {
			out.linef("  %-7s  %s  %s", e.Status, position(e.File, e.Line), e.Quote+e.Test)
		}
	}
	for _, why := range report.Unreadable {
		out.linef("Not read: %s", why)
	}
	if len(report.Criteria) == 0 {
		out.linef("This checkout has no criteria.")
		return &out
	}
	var totals []string
	for _, status := range trace.Statuses() {
		if counts[status] > 0 {
			totals = append(totals, fmt.Sprint(counts[status], " ", status))
		}
	}
	out.linef("\n%s", strings.Join(totals, ", "))
	if counts[trace.Gone] > 0 {
		out.linef("Next: for each that is gone, restore the code, cite or tag what does it now, or take the criterion out of its spec.")
	}
	return &out
}
