package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/evidence/prove/gotest"
	"specwarrant/internal/evidence/prove/js"
	"specwarrant/internal/evidence/prove/pytest"
	"specwarrant/internal/format/proof"
)

// proveRunners are asked in this order for each test file.
var proveRunners = []prove.Runner{
	gotest.Runner{},
	pytest.Runner{},
	js.Vitest,
	js.Jest,
}

// proveInput is what a proof needs from a checkout.
type proveInput struct {
	prove.Options
	head  string
	dirty bool
	// badTags holds the gate's findings on tags, each of which keeps a test from being run.
	badTags []gate.Finding
}

func proveCommand() *cobra.Command {
	var pull pullFlags
	var in proveInput
	var asJSON bool
	var out string
	cmd := &cobra.Command{
		Use:   "prove [--base REF] [--json] [--out FILE]",
		Short: "Show that each criterion's tests notice changes to the code",
		Long: `Prove runs each owed criterion's tagged tests alone, mutates the changed lines that
they run, and runs them again. A criterion is proven when its tests pass, and an
assertion fails on a mutant. Mutants are never written in the working tree.

It exits 1 when a criterion fails or has no evidence, 2 when it could not tell,
and otherwise 0.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if in.Limit <= 0 || in.Jobs < 0 {
				return errors.New("--timeout must be more than 0, and --jobs cannot be negative")
			}
			if err := in.load(cmd.Context(), pull, out); err != nil {
				return err
			}
			in.Runners = proveRunners
			// Progress that cannot be shown is no reason to stop.
			in.Progress = func(line string) { _, _ = fmt.Fprintln(cmd.ErrOrStderr(), printable(line)) }
			for _, f := range in.badTags {
				in.Progress(describeFault(f))
			}
			p, err := prove.Run(cmd.Context(), in.Options)
			if cmd.Context().Err() != nil {
				return errors.New("interrupted; no proof was written")
			} else if err != nil {
				return err
			}
			p.Head, p.Dirty = in.head, in.dirty
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), p)
			} else {
				err = describeProof(p).show(cmd.OutOrStdout())
			}
			return cmp.Or(writeProof(out, p), err, proofError(p, in.badTags))
		},
	}
	pull.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the proof as JSON")
	cmd.Flags().StringVar(&out, "out", "", "also write the proof as JSON to `FILE`, for CI to upload")
	cmd.Flags().DurationVar(&in.Limit, "timeout", prove.DefaultLimit, "how long one criterion's tests may run")
	cmd.Flags().IntVar(&in.Jobs, "jobs", 0, "how many test runs at once (default: the number of cores)")
	return cmd
}

// load reads the checkout. The file out is no part of the change, though an earlier run may have left it there.
func (in *proveInput) load(ctx context.Context, pull pullFlags, out string) (err error) {
	work, err := pull.load(ctx)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(work.Close(), err) }()
	d, err := work.Decide(ctx)
	if err != nil {
		return err
	}
	uncommitted, err := work.Uncommitted(ctx)
	if err != nil {
		return err
	}
	// A file outside the repository has no path in it, and so matches nothing below.
	out, _ = work.Relative(out)
	in.Root, in.head, in.Criteria = work.Root, work.Diff.Head, prove.Owed(d.Report)
	in.dirty = slices.ContainsFunc(uncommitted, func(f tree.Change) bool { return f.Path != out })
	for _, f := range d.Report.Findings {
		switch f.Code {
		case "coverage-tag-invalid":
			in.badTags = append(in.badTags, f)
		case "spec-not-found", "spec-too-many", "spec-claim-invalid", "coverage-covers", "coverage-too-many-tests", "policy-invalid":
			if f.Blocking {
				return fmt.Errorf("could not tell which criteria are owed: %s", describeFault(f))
			}
		}
	}
	for _, s := range d.Report.Specs {
		if s.State == gate.StateInvalid {
			return fmt.Errorf("could not tell which criteria are owed: %s is not a valid spec; `specwarrant check` says why", s.Path)
		}
	}
	c := work.Facts.Change
	c.Code = slices.DeleteFunc(slices.Clone(c.Code), func(f change.File) bool { return f.Path == out })
	in.Changed, err = prove.ChangedLines(ctx, work, work.Diff, c)
	return err
}

func describeFault(f gate.Finding) string {
	return strings.TrimPrefix(position(f.File, f.Line)+": "+f.Message+" "+f.Next, ": ")
}

func writeProof(name string, p proof.Proof) error {
	if name == "" {
		return nil
	}
	var data bytes.Buffer
	if err := cmp.Or(printJSON(&data, p), os.WriteFile(name, data.Bytes(), 0o644)); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

// proofError gives the exit code. A failure is an answer, whatever else could not be told.
func proofError(p proof.Proof, badTags []gate.Finding) error {
	count := countStatuses(p)
	switch {
	case count[proof.Failed]+count[proof.Missing]+len(badTags) > 0:
		return errNo
	case count[proof.Unknown] > 0:
		return fmt.Errorf("could not tell for %d of %d criteria", count[proof.Unknown], len(p.Criteria))
	}
	return nil
}

func countStatuses(p proof.Proof) map[proof.Status]int {
	count := map[proof.Status]int{}
	for _, c := range p.Criteria {
		count[c.Status]++
	}
	return count
}

func describeProof(p proof.Proof) *screen {
	var out screen
	if len(p.Criteria) == 0 {
		out.linef("This change owes no criterion, so there is nothing to prove.")
		return &out
	}
	for _, c := range p.Criteria {
		out.linef("%-8s  %s:%s", c.Status, c.Claim, c.ID)
		for _, test := range c.Tests {
			out.linef("    %s", test)
		}
		if c.Reason != "" {
			out.linef("    %s", c.Reason)
		}
		for _, m := range c.Survivors {
			out.linef("    No test noticed this change to %s:", position(m.File, m.Line))
			out.linef("      - %s", m.Before)
			out.linef("      + %s", m.After)
		}
	}
	describeUnreached(&out, p.Unreached)
	var totals []string
	count := countStatuses(p)
	for _, status := range []proof.Status{proof.Proven, proof.Unproven, proof.Failed, proof.Missing, proof.Unknown} {
		if count[status] > 0 {
			totals = append(totals, fmt.Sprint(count[status], " ", status))
		}
	}
	out.linef("\n%s.", strings.Join(totals, ", "))
	if p.Dirty {
		out.linef("The working tree differs from HEAD, so the App would take nothing from this proof.")
	}
	return &out
}

func describeUnreached(out *screen, unreached []proof.Range) {
	if len(unreached) > 0 {
		out.linef("\nChanged lines that no criterion's test ran:")
	}
	var spans []string
	for i, r := range unreached {
		span := strconv.Itoa(r.Line)
		if r.End > r.Line {
			span += "-" + strconv.Itoa(r.End)
		}
		spans = append(spans, span)
		if i == len(unreached)-1 || unreached[i+1].File != r.File {
			out.linef("    %s:%s", r.File, strings.Join(spans, ", "))
			spans = nil
		}
	}
}
