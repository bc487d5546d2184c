package js

import (
	"cmp"
	"context"
	"slices"
	"time"

	"specwarrant/internal/evidence/prove"
)

const (
	// The search ends at a kill, or after this many survivors or mutants.
	maxSurvivors = 6
	maxMutants   = 12
	// A mutant may take slowdown times as long as the original, and grace more.
	slowdown = 3
	grace    = 5 * time.Second
)

// kinds lists the kinds of mutant, those that a test is likeliest to notice first.
var kinds = []string{"return", "effect", "stryker", "variable"}

// TryAll follows a Run of the same tests. The project picks the mutants itself because it needs that run: a line such as
// `if (n < 0) return 0` holds statements that the tests ran and others that they did not.
func (p *project) TryAll(ctx context.Context, tests []prove.Test, lines prove.Lines, limit time.Duration) ([]prove.Trial, error) {
	p.mu.Lock()
	original := p.originals[keyOf(tests)]
	p.mu.Unlock()
	deadline := time.Now().Add(limit)
	var trials []prove.Trial
	survivors := 0
	for _, i := range p.plan.choose(lines, original.trace) {
		r, err := p.run(ctx, tests, i, min(slowdown*original.took+grace, time.Until(deadline)))
		if err != nil {
			return nil, err
		}
		m, verdict := p.plan.Mutants[i], p.verdictOn(r, original, tests)
		trials = append(trials, prove.Trial{
			Mutant: prove.Mutant{File: m.File, Line: m.Line, Before: m.Before, After: m.After}, Verdict: verdict,
		})
		if verdict == prove.Survived {
			survivors++
		}
		if verdict == prove.Killed || survivors == maxSurvivors || time.Now().After(deadline) {
			break
		}
	}
	return trials, nil
}

func (p *project) verdictOn(r, original run, tests []prove.Test) prove.Verdict {
	outcome, _ := p.outcomeOf(r, tests)
	switch {
	case !r.trace.mutated:
		return prove.Void
	case outcome == prove.Passed:
		return prove.Survived
	case outcome == prove.Failed && r.report.assertionFailed(p.root, tests) && r.trace.keepsTypesOf(original.trace):
		return prove.Killed
	}
	return prove.Void
}

// choose returns the mutants to try, in order. The kinds take turns, each starting with the code nearest to the test.
func (p plan) choose(lines prove.Lines, ran trace) []int {
	var chosen []int
	for i, m := range p.Mutants {
		if _, hit := ran.depths[m.Probe]; hit && slices.Contains(lines[m.File], m.Line) {
			chosen = append(chosen, i)
		}
	}
	slices.SortStableFunc(chosen, func(a, b int) int {
		return cmp.Compare(ran.depths[p.Mutants[a].Probe], ran.depths[p.Mutants[b].Probe])
	})
	turn, taken := map[int]int{}, map[string]int{}
	for _, i := range chosen {
		kind := p.Mutants[i].Kind
		turn[i] = taken[kind]*len(kinds) + slices.Index(kinds, kind)
		taken[kind]++
	}
	slices.SortFunc(chosen, func(a, b int) int { return cmp.Compare(turn[a], turn[b]) })
	return chosen[:min(len(chosen), maxMutants)]
}
