package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/tags"
	"specwarrant/internal/local/checkout"
)

// maxCitedLines bounds a range, since a reviewer reads each line of it.
const maxCitedLines = 50

func citeCommand() *cobra.Command {
	var pull pullFlags
	var test string
	cmd := &cobra.Command{
		Use:   "cite ID PATH:LINE[-END]",
		Short: "Cite the code that meets a criterion",
		Long: `Cite writes a citation into the coverage file of the criterion's spec, with the
exact clauses and the text of the line. ID is a criterion's id or an unambiguous
tail of it, after "CLAIM:" if several specs have it. A range, of up to 50 lines,
cites each line of code in it.

The file's other citations stay, except those of this criterion that no longer
hold. Cite names each that it removes.`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			at, err := parseLineRange(args[1])
			if err != nil {
				return err
			}
			work, err := pull.load(cmd.Context())
			if err != nil {
				return err
			}
			defer func() { err = cmp.Or(work.Close(), err) }()
			target, err := findCriterion(work, args[0])
			if err != nil {
				return err
			}
			var out screen
			if err := target.cite(cmd.Context(), at, test, &out); err != nil {
				return err
			}
			return out.show(cmd.OutOrStdout())
		},
	}
	pull.register(cmd)
	cmd.Flags().StringVar(&test, "test", "", "`NAME` of the test that runs the cited lines")
	return cmd
}

type lineRange struct {
	path        string
	first, last int
}

func parseLineRange(arg string) (lineRange, error) {
	colon := strings.LastIndexByte(arg, ':')
	from, to, isRange := strings.Cut(arg[colon+1:], "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(to)
	switch {
	case colon < 1 || firstErr != nil || lastErr != nil:
		return lineRange{}, fmt.Errorf("%q is not PATH:LINE or PATH:LINE-END, such as api/refund.go:42", arg)
	case first < 1 || last < first:
		return lineRange{}, fmt.Errorf("%s: lines count from 1, and a range cannot end before it starts", arg)
	case last-first >= maxCitedLines:
		return lineRange{}, fmt.Errorf("%s is over %d lines; cite those that do what the criterion says", arg, maxCitedLines)
	}
	return lineRange{arg[:colon], first, last}, nil
}

// citeTarget is a criterion of one of the working tree's specs.
type citeTarget struct {
	spec.Criterion
	work  *checkout.Work
	claim string
	file  coverageFile
}

func (t citeTarget) String() string { return t.claim + ":" + t.ID }

func findCriterion(work *checkout.Work, written string) (citeTarget, error) {
	claimID, id, hasClaim := strings.Cut(written, ":")
	if !hasClaim {
		id = written
	}
	var all, candidates []citeTarget
	var ids []string
	for _, s := range work.Facts.Change.Specs {
		for _, c := range s.Criteria {
			t := citeTarget{c, work, s.ID, coverageFile{work.Root, s.EvidencePath}}
			all = append(all, t)
			if !hasClaim || strings.EqualFold(claimID, s.ID) {
				candidates, ids = append(candidates, t), append(ids, c.ID)
			}
		}
	}
	matches := tags.Match(id, ids)
	candidates = slices.DeleteFunc(candidates, func(t citeTarget) bool { return !slices.Contains(matches, t.ID) })
	switch {
	case len(all) == 0:
		return citeTarget{}, errors.New("this change has no spec with criteria; name its spec with --spec, or see `specwarrant check`")
	case len(candidates) == 0:
		return citeTarget{}, fmt.Errorf("%q is no criterion of this change, which has %s", written, listTargets(all))
	case len(candidates) > 1:
		return citeTarget{}, fmt.Errorf("%q could be any of %s; give one of those", written, listTargets(candidates))
	}
	return candidates[0], nil
}

func listTargets(targets []citeTarget) string {
	const most = 20
	var names []string
	for _, t := range targets[:min(len(targets), most)] {
		names = append(names, t.String())
	}
	if len(targets) > most {
		names = append(names, fmt.Sprintf("and %d more", len(targets)-most))
	}
	return strings.Join(names, ", ")
}

func (t citeTarget) cite(ctx context.Context, at lineRange, test string, out *screen) (err error) {
	// What is not a path from here may be one from the root.
	if _, statErr := os.Lstat(at.path); statErr == nil {
		at.path, err = t.work.Relative(at.path)
		if err != nil {
			return err
		}
	}
	unlock, err := t.work.Lock(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	old, err := t.file.read()
	if err != nil {
		return fmt.Errorf("%w; nothing was written, so mend or remove that file first", err)
	}
	paths := []string{at.path}
	for _, r := range old {
		for _, c := range r.Citations {
			if t.isNamed(c.ID) {
				paths = append(paths, c.File)
			}
		}
	}
	if err := change.LoadSources(ctx, t.work, t.work.Diff, &t.work.Facts.Change, paths); err != nil {
		return err
	}
	fresh, err := t.citationsOf(at, test)
	if err != nil {
		return err
	}
	out.linef("%s is cited in %s:", t, t.file.path)
	for _, c := range fresh {
		out.linef("  %s:%d  %s", c.File, c.Line, c.Quote)
	}
	if err := t.add(fresh, old, out); err != nil {
		return err
	}
	return t.file.warnIfIgnored(ctx, t.work.Repo, out)
}

func (t citeTarget) isNamed(id string) bool {
	isShortForm := strings.HasSuffix(strings.ToLower(t.ID), "/"+strings.TrimPrefix(strings.ToLower(id), strings.ToLower(t.claim)+":"))
	return isShortForm || strings.EqualFold(id, t.ID) || strings.EqualFold(id, t.String()) || strings.EqualFold(id, t.claim+"/"+t.ID)
}

// check puts citations to the gate, and returns the line that the last one finds.
func (t citeTarget) check(cites ...coverage.Citation) (gate.CitedLine, error) {
	lines, found := gate.CheckCitations(t.Criterion, cites, t.work.Facts.Change.Sources)
	if len(found) > 0 {
		return gate.CitedLine{}, errors.New(found[0].Message)
	}
	return lines[len(lines)-1], nil
}

// citationsOf returns a citation for each line of code in a range. A range passes over comments and hollow lines.
func (t citeTarget) citationsOf(at lineRange, test string) ([]coverage.Citation, error) {
	var cites []coverage.Citation
	src := t.work.Facts.Change.Sources[at.path]
	for n := at.first; n <= at.last; n++ {
		c := coverage.Citation{ID: t.ID, Given: t.Given, When: t.When, Then: t.Then, File: at.path, Line: n, Test: test}
		line, err := t.check(c)
		mustHold := at.first == at.last || n > len(src.Lines)
		if err != nil && mustHold {
			return nil, err
		}
		c.File, c.Quote = line.File, line.Quote
		if mustHold || (err == nil && line.Hollow == "") {
			cites = append(cites, c)
		}
	}
	if len(cites) == 0 {
		return nil, fmt.Errorf("%s:%d-%d holds only comments, imports, brackets and blank lines", at.path, at.first, at.last)
	}
	return cites, nil
}

// add writes the fresh citations as a result of their own, so that the results which still hold stay as they are written.
// What still holds of any other result for this criterion joins the new one.
func (t citeTarget) add(fresh []coverage.Citation, old []writtenResult, out *screen) error {
	var kept []json.RawMessage
	var rescued, replaced []coverage.Citation
	place := len(old)
	for _, r := range old {
		ours := !slices.ContainsFunc(r.Citations, func(c coverage.Citation) bool { return !t.isNamed(c.ID) })
		if len(r.Citations) == 0 {
			ours = t.isNamed(r.ID)
		}
		if !ours {
			kept = append(kept, r.raw)
			continue
		}
		holding, repeated := t.sift(r.Citations, fresh, out)
		replaced = append(replaced, repeated...)
		switch {
		case r.Verdict == coverage.Fail:
			out.linef("Removed its FAIL: %s", r.Reason)
		case len(holding) > 0 && len(holding) == len(r.Citations):
			kept = append(kept, r.raw)
		default:
			rescued = append(rescued, holding...)
		}
		place = len(kept)
	}
	if fresh[0].Test == "" {
		fresh = withTests(fresh, replaced)
	}
	return t.file.write(kept, min(place, len(kept)), coverage.Result{Verdict: coverage.Pass, Citations: append(rescued, fresh...)})
}

// sift parts a result's citations into those that stay, and those that the fresh ones replace.
func (t citeTarget) sift(old, fresh []coverage.Citation, out *screen) (holding, replaced []coverage.Citation) {
	for _, c := range old {
		c.ID = t.ID
		// A citation of one clause holds only beside one that covers the rest.
		line, err := t.check(fresh[0], c)
		repeats := slices.ContainsFunc(fresh, func(f coverage.Citation) bool { return f.File == line.File && f.Line == line.Line })
		if err == nil && !repeats {
			holding = append(holding, c)
			continue
		}
		replaced = append(replaced, c)
		if isPlaceholder := c.File == ""; err != nil && !isPlaceholder {
			out.linef("Removed a citation that no longer holds. %v", err)
		}
	}
	return holding, replaced
}
