package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"specwarrant/gate"
	"specwarrant/internal/format/testrun"
	"specwarrant/internal/format/text"
	"specwarrant/internal/local/checkout"
)

// pullFlags describes the pull request that a checkout would become.
type pullFlags struct {
	base, bodyFile string
	specs, covers  []string
	// trial is a policy to use in place of the default branch's.
	trial *gate.Policy
}

func (p *pullFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.base, "base", "", "`REF` that the work would merge into (default: the default branch)")
	cmd.Flags().StringVar(&p.bodyFile, "body-file", "", "`FILE` with the pull request's description")
	cmd.Flags().StringArrayVar(&p.specs, "spec", nil, "`PATH` of a spec, as a \"Spec:\" line would name it; repeatable")
	cmd.Flags().StringArrayVar(&p.covers, "covers", nil, "`ID` of a criterion, as a \"Covers:\" line would name it; repeatable")
}

// load reads the working tree around the current folder. The caller closes it.
func (p *pullFlags) load(ctx context.Context) (*checkout.Work, error) {
	repo, err := checkout.Open(ctx, ".")
	if err != nil {
		return nil, err
	}
	// These lines go first, where an unclosed fence in the description cannot hide them.
	var body strings.Builder
	for _, name := range p.specs {
		// What is not a path from here may be one from the root, or a claim's id.
		if _, err := os.Stat(name); err == nil {
			name, err = repo.Relative(name)
			if err != nil {
				return nil, err
			}
		}
		body.WriteString("Spec: " + text.Squash(name) + "\n")
	}
	for _, id := range p.covers {
		body.WriteString("Covers: " + text.Squash(id) + "\n")
	}
	if p.bodyFile != "" {
		description, err := parseInput(p.bodyFile, text.Decode)
		if err != nil {
			return nil, err
		}
		body.WriteString(description)
	}
	return checkout.Load(ctx, repo.Root, checkout.Options{Base: p.base, Body: body.String(), Policy: p.trial})
}

func checkCommand() *cobra.Command {
	var pull pullFlags
	var reports []string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check [--report FILE...]",
		Short: "Make the App's decision on this working tree",
		Long: `Check compares the working tree, uncommitted and untracked files included, with
its merge base. The policy and its keys come from the default branch, and
CODEOWNERS from the base. What only GitHub knows, such as reviews, is shown as
waiting.

It exits 0 when the author has nothing left to do, and 1 otherwise.`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			// A shell's glob leaves the files after the first as arguments.
			if len(args) > 0 && len(reports) == 0 {
				return fmt.Errorf("unexpected argument %q; check takes the whole working tree", args[0])
			}
			runs, err := readReports(append(reports, args...))
			if err != nil {
				return err
			}
			work, err := pull.load(cmd.Context())
			if err != nil {
				return err
			}
			defer func() { err = cmp.Or(work.Close(), err) }()
			work.Facts.Runs = runs.Resolve(work.Diff.HeadTree())
			d, err := work.Decide(cmd.Context())
			if err != nil {
				return err
			}
			var ignored screen
			for _, s := range work.Facts.Change.Specs {
				if err := (coverageFile{work.Root, s.EvidencePath}).warnIfIgnored(cmd.Context(), work.Repo, &ignored); err != nil {
					return err
				}
			}
			if asJSON {
				err = errors.Join(printJSON(cmd.OutOrStdout(), d.Report), ignored.show(cmd.ErrOrStderr()))
			} else {
				err = errors.Join(describeCheck(d, work).show(cmd.OutOrStdout()), ignored.show(cmd.OutOrStdout()))
			}
			if err == nil && d.Report.AuthorMustAct() {
				return errNo
			}
			return err
		},
	}
	pull.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	cmd.Flags().StringArrayVar(&reports, "report", nil, "test or coverage report: a `FILE`, a folder or a zip archive; repeatable")
	return cmd
}

// readReports is nil when no path is given.
func readReports(paths []string) (runs *testrun.Report, err error) {
	for _, path := range paths {
		runs = cmp.Or(runs, &testrun.Report{})
		err := filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return addReport(runs, name)
		})
		if err != nil {
			return nil, fmt.Errorf("--report: %w", err)
		}
	}
	if runs != nil && runs.Blank() {
		return nil, fmt.Errorf("--report: found no JUnit XML, `go test -json`, coverage report, proof or mutation report in %s",
			strings.Join(paths, ", "))
	}
	return runs, nil
}

func addReport(runs *testrun.Report, name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	if strings.EqualFold(filepath.Ext(name), ".zip") {
		// One byte more than the limit is enough for the archive to be refused.
		var data []byte
		data, err = io.ReadAll(io.LimitReader(f, testrun.MaxArtifact+1))
		runs.AddZip(name, data)
	} else {
		runs.AddFile(name, f)
	}
	return errors.Join(err, f.Close())
}

func describeCheck(d gate.Decision, work *checkout.Work) *screen {
	var out screen
	out.linef("%s", d.Title)
	out.linef("\nRoute: %s, against %s", d.Report.Route, describeBase(work.Base))
	out.report(d.Report)
	switch {
	case d.Report.AuthorMustAct():
		out.linef("\nThe author has more to do.")
	case d.Report.Verdict != gate.Pass:
		out.linef("\nThe author has nothing left to do. The rest is decided on GitHub.")
	}
	if d.Observe {
		out.linef("\nThe policy is in observe mode, so the check on GitHub blocks nothing.")
	}
	return &out
}

func describeBase(base checkout.Base) string {
	switch {
	case base.Configured && base.PolicyRef == base.Name:
		return base.Name
	case base.Configured:
		return base.Name + " (under the policy on " + base.PolicyRef + ")"
	case base.PolicyRef == base.Name:
		return base.Name + " (it has no policy, so the defaults apply)"
	}
	return base.Name + " (" + base.PolicyRef + " has no policy, so the defaults apply)"
}
