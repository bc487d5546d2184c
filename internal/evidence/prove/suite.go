package prove

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/format/proof"
	"specwarrant/internal/format/text"
)

const (
	// MaxMutants bounds the mutants that are tried for one criterion in one project.
	MaxMutants = 40
	// A mutant may take mutantSlack, plus mutantFactor times as long as the tests took without it.
	mutantSlack  = 5 * time.Second
	mutantFactor = 3
	// maxReason bounds a reason, in characters, since it quotes a tool's output.
	maxReason = 600
)

// errFlaky is wrapped with what was seen.
var errFlaky = errors.New("its tests are flaky, or cannot run beside others (try --jobs 1)")

// suite is the tests of a criterion, and what became of them.
type suite struct {
	*engine
	// ids names the criteria that have just these tests.
	ids   []string
	parts []*part
	// orphan is a test file that no runner knows.
	orphan string

	status       proof.Status
	reason       string
	ran          Lines
	killed, void int
	survivors    []proof.Mutant
}

// part is those of a suite's tests that one project runs.
type part struct {
	*project
	tests []Test
	// ran holds the changed lines that they run, and mutantLimit bounds their run on a mutant.
	ran         Lines
	mutantLimit time.Duration
}

func (s *suite) say(format string, args ...any) {
	s.progress(strings.Join(s.ids, ", ") + ": " + fmt.Sprintf(format, args...))
}

func (s *suite) prove(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	s.say("running its tests")
	status, reason, err := s.judge(ctx)
	if err != nil {
		status, reason = proof.Unknown, "Could not tell: "+err.Error()
	}
	s.status, s.reason = status, text.Squash(reason)
	if letters := []rune(s.reason); len(letters) > maxReason {
		s.reason = string(letters[:maxReason-1]) + "…"
	}
	if ctx.Err() == nil {
		s.say("%s", status)
	}
}

// judge returns an error when the tests cannot be run to an answer.
func (s *suite) judge(ctx context.Context) (status proof.Status, reason string, err error) {
	var trouble error
	if s.orphan != "" {
		trouble = fmt.Errorf("no runner knows %s; prove runs go test, pytest, Vitest and Jest, each inside its project", s.orphan)
	}
	for _, p := range s.parts {
		result, err := s.measure(ctx, p)
		if err == nil && result.Outcome == Failed {
			return proof.Failed, "A test fails: " + result.Detail, nil
		}
		trouble = errors.Join(trouble, err)
	}
	if trouble != nil {
		return "", "", trouble
	}
	for _, p := range s.parts {
		if err := s.mutate(ctx, p); err != nil {
			return "", "", err
		}
		if s.killed > 0 {
			return proof.Proven, "", nil
		}
	}
	switch {
	case len(s.survivors) > 0:
		return proof.Failed, "Every mutant survived: its tests pass on wrong code too. Assert the values that the criterion names.", nil
	case s.void > 0:
		return proof.Unproven, "No mutant counted: each one crashed, timed out or did not build.", nil
	case len(s.ran) == 0:
		return proof.Unproven, "Its tests run no changed line.", nil
	}
	return proof.Unproven, "Its tests reach no changed line that can be mutated.", nil
}

// measure runs a part's tests on the code as it is. Unless it returns an error, they passed or they failed twice.
func (s *suite) measure(ctx context.Context, p *part) (Result, error) {
	if err := s.open(ctx, p.project); err != nil {
		return Result{}, err
	}
	first, took, err := s.run(ctx, p)
	if err != nil {
		return first, err
	}
	p.ran, p.mutantLimit = s.Changed.where(first.Ran.Has), mutantSlack+mutantFactor*took
	s.ran.Add(p.ran)
	switch first.Outcome {
	case Passed:
		return first, nil
	case Failed:
		second, _, err := s.run(ctx, p)
		if err == nil && second.Outcome == Passed {
			err = fmt.Errorf("%w: they failed, and then passed: %s", errFlaky, first.Detail)
		}
		return first, err
	case TimedOut:
		return first, fmt.Errorf("a test hangs, or needs more than the --timeout of %s: %s", s.Limit, first.Detail)
	case Unbuilt:
		return first, fmt.Errorf("its tests do not build: %s", first.Detail)
	}
	return first, fmt.Errorf("a test was skipped or not found: %s", first.Detail)
}

func (s *suite) run(ctx context.Context, p *part) (Result, time.Duration, error) {
	defer s.takeSlot()()
	start := time.Now()
	result, err := p.Run(ctx, p.tests, s.Limit)
	return result, time.Since(start), err
}

// mutate tries mutants of the lines that a part ran. A kill stands only if the tests then pass again without a mutant.
func (s *suite) mutate(ctx context.Context, p *part) (err error) {
	if len(p.ran) == 0 {
		return nil
	}
	var trials []Trial
	switch tool := p.Project.(type) {
	case BatchMutator:
		s.say("trying mutants")
		release := s.takeSlot()
		trials, err = tool.TryAll(ctx, p.tests, p.ran, MaxMutants*p.mutantLimit)
		release()
	case Mutator:
		trials, err = s.tryUntilKilled(ctx, p, tool)
	default:
		err = fmt.Errorf("the runner of %s makes no mutants", p.tests[0].File)
	}
	if err != nil {
		return err
	}
	killed := s.count(trials)
	if killed == 0 {
		return nil
	}
	again, _, err := s.run(ctx, p)
	if err != nil {
		return err
	}
	if again.Outcome != Passed {
		return fmt.Errorf("%w: they passed, and then did not: %s", errFlaky, again.Detail)
	}
	s.killed = killed
	return nil
}

// count notes the mutants that were not killed, and returns how many were.
func (s *suite) count(trials []Trial) (killed int) {
	for _, t := range trials {
		switch m := t.Mutant; t.Verdict {
		case Killed:
			killed++
		case Survived:
			s.survivors = append(s.survivors, proof.Mutant{File: m.File, Line: m.Line, Before: m.Before, After: m.After})
		default:
			s.void++
		}
	}
	return killed
}

// tryUntilKilled tries the first mutant alone, since a good test usually kills it, and the rest on all cores.
// It reports none after the first kill, so the result is the same on any number of cores.
func (s *suite) tryUntilKilled(ctx context.Context, p *part, tool Mutator) ([]Trial, error) {
	release := s.takeSlot()
	mutants, err := tool.Mutants(ctx, p.ran)
	release()
	if err != nil {
		return nil, err
	}
	trials := make([]Trial, min(len(mutants), MaxMutants))
	try := func(m Mutant) (Verdict, error) {
		defer s.takeSlot()()
		return tool.Try(ctx, p.tests, m, p.mutantLimit)
	}
	for start, end := 0, 1; start < len(trials); start, end = end, min(end+s.Jobs, len(trials)) {
		var round errgroup.Group
		for i := start; i < end; i++ {
			round.Go(func() error {
				s.say("mutant %d of %d, at %s:%d", i+1, len(trials), mutants[i].File, mutants[i].Line)
				verdict, err := try(mutants[i])
				trials[i] = Trial{Mutant: mutants[i], Verdict: verdict}
				return err
			})
		}
		if err := round.Wait(); err != nil {
			return nil, err
		}
		for i := start; i < end; i++ {
			if trials[i].Verdict != Killed {
				continue
			}
			again, err := try(mutants[i])
			if err == nil && again != Killed {
				err = fmt.Errorf("%w: they noticed a change to %s:%d in one run of two", errFlaky, mutants[i].File, mutants[i].Line)
			}
			return trials[:i+1], err
		}
	}
	return trials, nil
}
