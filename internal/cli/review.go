package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"specwarrant/gate"
	"specwarrant/internal/facts"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
)

func reviewCommand() *cobra.Command {
	var pull pullFlags
	var only []string
	var request string
	var write bool
	cmd := &cobra.Command{
		Use:   "review [--criterion ID] [--write]",
		Short: "Have the model reviewer judge this working tree",
		Long: `Review asks a model, one criterion at a time, whether the working tree does what
the criteria that it owes say. The diff, and the files that the model reads, go to
the model's server. The App does not trust the result: it is the author's evidence.

Set SPECWARRANT_MODEL to anthropic:NAME or openai:NAME, with
SPECWARRANT_MODEL_API_KEY or SPECWARRANT_MODEL_URL.

It exits 0 when all pass, 1 when one fails, and 2 when the model could not tell.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			model, err := newLocalModel()
			if err != nil {
				return err
			}
			model.work, err = pull.load(cmd.Context())
			if err != nil {
				return err
			}
			defer func() { err = cmp.Or(model.work.Close(), err) }()
			model.input = facts.ModelInput{Blobs: model.work, Diff: model.work.Diff, Change: model.work.Facts.Change}
			if request != "" {
				return answerRequest(cmd.Context(), cmd.OutOrStdout(), model, request)
			}
			return reviewOwed(cmd.Context(), cmd.OutOrStdout(), model, only, write)
		},
	}
	pull.register(cmd)
	cmd.Flags().StringArrayVar(&only, "criterion", nil, "judge only the criterion with this `ID`; repeatable")
	cmd.Flags().BoolVar(&write, "write", false, "record the results in the coverage file")
	cmd.Flags().StringVar(&request, "request", "", "`FILE` with a hoyeon VerifyRequest; prints a VerifyResult")
	cmd.MarkFlagsMutuallyExclusive("request", "criterion")
	cmd.MarkFlagsMutuallyExclusive("request", "write")
	return cmd
}

func reviewOwed(ctx context.Context, w io.Writer, model *localModel, only []string, write bool) error {
	d, err := model.work.Decide(ctx)
	if err != nil {
		return err
	}
	specs, err := owedSpecs(d.Report, only)
	if err != nil {
		return err
	}
	if err := model.input.LoadPatch(ctx); err != nil {
		return err
	}
	count := map[coverage.Outcome]int{}
	for _, s := range specs {
		file := coverageFile{root: model.work.Root, path: coverage.Path(s.ID)}
		if write {
			// A file that can't be kept is refused before any token is spent.
			if _, err := file.read(); err != nil {
				return err
			}
		}
		for _, c := range s.Criteria {
			v, err := model.review(ctx, c.Criterion, facts.ContractsPath(c.Criterion))
			if err != nil {
				return fmt.Errorf("%s is not verified: %w", c.ID, err)
			}
			count[v.Outcome]++
			out := describeVerdict(c.ID, v)
			if write {
				written, err := file.record(c.ID, v)
				if err != nil {
					return err
				}
				if written {
					out.linef("  written to %s", file.path)
				}
			}
			if err := out.show(w); err != nil {
				return err
			}
		}
	}
	var out screen
	out.linef("\n%d passed, %d failed, %d not told. %s used %d tokens.",
		count[coverage.Pass], count[coverage.Fail], count[coverage.CannotTell], model.reviewer.Name(), model.spent)
	switch err := out.show(w); {
	case err != nil:
		return err
	case count[coverage.Fail] > 0:
		return errNo
	case count[coverage.CannotTell] > 0:
		return errors.New("the model could not tell; a human must judge what it left")
	}
	return nil
}

// owedSpecs returns the specs with the criteria to judge. Having none is an
// error, as a review of nothing must not read as a pass.
func owedSpecs(report gate.Report, only []string) ([]gate.SpecReport, error) {
	var specs []gate.SpecReport
	var owed []string
	for _, s := range report.Specs {
		if s.Format == spec.Prose {
			continue
		}
		for _, c := range s.Criteria {
			owed = append(owed, c.ID)
		}
		s.Criteria = slices.DeleteFunc(slices.Clone(s.Criteria), func(c gate.CriterionReport) bool {
			return len(only) > 0 && !slices.Contains(only, c.ID)
		})
		if len(s.Criteria) > 0 {
			specs = append(specs, s)
		}
	}
	if len(owed) == 0 {
		return nil, errors.New("this change owes no criterion that a model can judge; " +
			"name its spec with --spec, or see `specwarrant check`")
	}
	for _, id := range only {
		if !slices.Contains(owed, id) {
			return nil, fmt.Errorf("this change owes no criterion %q; it owes %.500s", id, strings.Join(owed, ", "))
		}
	}
	return specs, nil
}

func describeVerdict(id string, v coverage.Verdict) *screen {
	var out screen
	if v.Clause != "" {
		out.linef("%s: %s at its %q clause", id, v.Outcome, v.Clause)
	} else {
		out.linef("%s: %s", id, v.Outcome)
	}
	out.linef("  charter: %s", v.Charter)
	if v.Reason != "" {
		out.linef("  reason: %s", v.Reason)
	}
	for _, c := range v.Citations {
		out.linef("  %s: %s:%d  %s", cmp.Or(c.Clause, "all clauses"), c.File, c.Line, c.Quote)
	}
	for _, unread := range v.Unread {
		out.linef("  not read: %s", unread)
	}
	return &out
}
