package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/local/checkout"
)

func specCommand() *cobra.Command {
	var asJSON, skeleton, signed bool
	cmd := &cobra.Command{
		Use:   "spec PATH",
		Short: "Show a spec's criteria, digest and lint findings",
		Long: `Spec reads a spec's file or folder, anywhere on disk, and tells its format from
its content. It exits 1 when lint has a P0 finding, which blocks approval.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			files, err := checkout.SpecFiles("", args[0])
			if err != nil {
				return err
			}
			s := spec.Read(files...)
			if signed {
				return printSignedBytes(cmd.OutOrStdout(), s)
			}
			inPlace, err := checkout.LintChange(files)
			if err != nil {
				return err
			}
			s.Findings = append(s.Findings, inPlace...)
			blocked := slices.ContainsFunc(s.Findings, func(f spec.Finding) bool { return f.Level == spec.P0 })
			var out screen
			switch {
			case asJSON:
				err = printJSON(cmd.OutOrStdout(), s)
			case skeleton && blocked:
				out.lint(s.Findings)
				err = out.show(cmd.ErrOrStderr())
			case skeleton:
				out.WriteString(string(bytes.TrimSpace(coverage.Skeleton(s.Criteria))) + "\n")
				err = out.show(cmd.OutOrStdout())
			default:
				err = describeSpec(s).show(cmd.OutOrStdout())
			}
			if err == nil && blocked {
				return errNo
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the format, digest, criteria and findings as JSON")
	cmd.Flags().BoolVar(&skeleton, "skeleton", false, "print a coverage file to fill in")
	cmd.Flags().BoolVar(&signed, "signed-bytes", false, "print the bytes that the digest covers and a warrant signs, whatever lint finds")
	cmd.MarkFlagsMutuallyExclusive("json", "skeleton", "signed-bytes")
	return cmd
}

// printSignedBytes gives a file or a pipe the exact bytes, and a terminal none that it would act on.
func printSignedBytes(w io.Writer, s spec.Spec) error {
	data := s.SignedBytes()
	if data == nil {
		return fmt.Errorf("%s cannot be signed: %s", s.Findings[0].File, s.Findings[0].Message)
	}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		data = []byte(printable(string(data)))
	}
	_, err := w.Write(data)
	return err
}

func describeSpec(s spec.Spec) *screen {
	var out screen
	out.linef("Format:   %s", s.Format)
	out.linef("Digest:   %s", s.Digest)
	out.linef("Criteria: %d", len(s.Criteria))
	out.labelled([][2]string{{"Type:    ", s.Order.Type}, {"Risk:    ", s.Order.Risk}})
	for _, c := range s.Criteria {
		out.linef("\n%s  (line %d)", c.ID, c.Line)
		out.labelled([][2]string{{"  Given", c.Given}, {"  When ", c.When}, {"  Then ", c.Then}})
	}
	if len(s.Requirements) > 0 {
		out.linef("\nRequirements, which need no citation")
		for _, r := range s.Requirements {
			out.linef("  %s  %s", r.ID, r.Text)
		}
	}
	if len(s.Findings) > 0 {
		out.linef("\nFindings")
		out.lint(s.Findings)
	}
	return &out
}

// labelled adds a line for each label that has a value.
func (s *screen) labelled(fields [][2]string) {
	for _, field := range fields {
		if field[1] != "" {
			s.linef("%s %s", field[0], field[1])
		}
	}
}

func (s *screen) lint(findings []spec.Finding) {
	for _, f := range findings {
		s.finding(string(f.Level)+" "+f.Code, position(f.File, f.Line), f.Message, f.Next)
	}
}
