package prove

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/format/proof"
)

// Spec: proof-verdicts

// script is a test tool whose answers are given in advance. It takes each top folder as a project.
type script struct {
	// outcomes holds the outcome of each Run. The last one repeats.
	outcomes []Outcome
	// verdicts holds that of each mutant, and second, if set, that of a mutant tried again.
	verdicts []Verdict
	second   Verdict
	openErr  error

	mu           sync.Mutex
	runs, closed int
	tried        []int
	opened       []string
}

func (s *script) Find(_, file string) (string, bool) { return path.Dir(file), path.Ext(file) == ".go" }

func (s *script) Open(_ context.Context, w Workspace) (Project, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opened = append(s.opened, w.Dir)
	return s, s.openErr
}

func (s *script) Close() error {
	s.closed++
	return nil
}

func (s *script) Run(context.Context, []Test, time.Duration) (Result, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs++
	outcomes := append([]Outcome{Passed}, s.outcomes...)
	return Result{Outcome: outcomes[min(s.runs, len(s.outcomes))], Detail: "TestPay said\nno", Ran: Lines{"pay.go": {2, 3, 4, 9}}}, nil
}

func (s *script) Mutants(context.Context, Lines) (mutants []Mutant, err error) {
	for i := range s.verdicts {
		mutants = append(mutants, Mutant{File: "pay.go", Line: i + 1, Before: "a", After: "b"})
	}
	return mutants, nil
}

func (s *script) Try(_ context.Context, _ []Test, m Mutant, _ time.Duration) (Verdict, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isRepeat := slices.Contains(s.tried, m.Line)
	s.tried = append(s.tried, m.Line)
	if isRepeat && s.second != "" {
		return s.second, nil
	}
	return s.verdicts[m.Line-1], nil
}

var payTest = Test{File: "shop/pay_test.go", Name: "TestPay"}

func tested(id string, tests ...Test) Criterion {
	return Criterion{Claim: "pay", ID: id, Key: "key", Tests: tests}
}

func run(t *testing.T, tool Runner, criteria ...Criterion) proof.Proof {
	t.Helper()
	changed := Lines{"pay.go": {3, 4, 5, 6, 8}, "README.md": {1}}
	p, err := Run(t.Context(), Options{Criteria: criteria, Changed: changed, Runners: []Runner{tool}, Jobs: 3})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func wantStatus(t *testing.T, got proof.Criterion, status proof.Status, reason string) {
	t.Helper()
	if got.Status != status || got.Proven || got.Killed != 0 || !strings.Contains(got.Reason, reason) {
		t.Errorf("got %+v, want %s because %q", got, status, reason)
	}
}

// Validates: AC-1
func TestAKillProves(t *testing.T) {
	got := run(t, &script{verdicts: []Verdict{Survived, Void, Killed, Survived, Killed}}, tested("AC-1", payTest))
	want := proof.Criterion{
		Claim: "pay", ID: "AC-1", Key: "key", Proven: true, Status: proof.Proven,
		Tests: []string{"shop/pay_test.go: TestPay"}, Lines: []proof.Range{{File: "pay.go", Line: 3, End: 4}},
		Killed: 1, Survived: 1, Survivors: []proof.Mutant{{File: "pay.go", Line: 1, Before: "a", After: "b"}},
	}
	if diff := cmp.Diff(want, got.Criteria[0]); diff != "" {
		t.Error(diff)
	}
}

// Validates: AC-2
func TestSurvivorsFailUpToTheBound(t *testing.T) {
	tool := &script{verdicts: append(slices.Repeat([]Verdict{Survived}, MaxMutants), Killed)}
	got := run(t, tool, tested("AC-1", payTest)).Criteria[0]
	wantStatus(t, got, proof.Failed, "Every mutant survived")
	if got.Survived != MaxMutants || len(got.Survivors) != MaxMutants || len(tool.tried) != MaxMutants {
		t.Errorf("%d survived, %d are listed and %d were tried", got.Survived, len(got.Survivors), len(tool.tried))
	}
}

// Validates: AC-3
func TestNoMutantThatCountsLeavesItUnproven(t *testing.T) {
	wantStatus(t, run(t, &script{verdicts: []Verdict{Void, Void}}, tested("AC-1", payTest)).Criteria[0], proof.Unproven, "crashed")
	wantStatus(t, run(t, &script{}, tested("AC-1", payTest)).Criteria[0], proof.Unproven, "no changed line that can be mutated")
}

// Validates: AC-4
func TestAFailingTestFailsEvenBesideOneWithNoRunner(t *testing.T) {
	got := run(t, &script{outcomes: []Outcome{Failed}}, tested("AC-1", Test{File: "pay_spec.rb"}, payTest))
	wantStatus(t, got.Criteria[0], proof.Failed, "A test fails: TestPay said no")
}

// Validates: AC-5
func TestWhatCannotBeRunToAnAnswerIsUnknown(t *testing.T) {
	kill := []Verdict{Killed}
	for reason, tool := range map[string]*script{
		"they failed, and then passed":  {outcomes: []Outcome{Failed, Passed}, verdicts: kill},
		"they passed, and then did not": {outcomes: []Outcome{Passed, Failed}, verdicts: kill},
		"in one run of two":             {verdicts: kill, second: Survived},
		"a test hangs":                  {outcomes: []Outcome{TimedOut}, verdicts: kill},
		"skipped":                       {outcomes: []Outcome{Skipped}, verdicts: kill},
		"do not build":                  {outcomes: []Outcome{Unbuilt}, verdicts: kill},
		"install the tool":              {openErr: errors.New("install the tool")},
	} {
		wantStatus(t, run(t, tool, tested("AC-1", payTest)).Criteria[0], proof.Unknown, reason)
	}
	got := run(t, &script{verdicts: kill}, tested("AC-1", payTest, Test{File: "pay_spec.rb"}))
	wantStatus(t, got.Criteria[0], proof.Unknown, "no runner knows pay_spec.rb")
}

// Validates: AC-6
func TestACriterionWithNoTest(t *testing.T) {
	got := run(t, &script{}, Criterion{Claim: "pay", ID: "AC-1", Cited: true}, Criterion{Claim: "pay", ID: "AC-2"})
	wantStatus(t, got.Criteria[0], proof.Unproven, "a citation and no test")
	wantStatus(t, got.Criteria[1], proof.Missing, "`Validates: pay:AC-2`")
}

// Validates: AC-7
func TestUnreachedLines(t *testing.T) {
	want := []proof.Range{{File: "README.md", Line: 1, End: 1}, {File: "pay.go", Line: 5, End: 6}, {File: "pay.go", Line: 8, End: 8}}
	if diff := cmp.Diff(want, run(t, &script{}, tested("AC-1", payTest)).Unreached); diff != "" {
		t.Error(diff)
	}
}

func TestCriteriaWithTheSameTestsShareFourRuns(t *testing.T) {
	tool := &script{verdicts: []Verdict{Killed, Killed}}
	got := run(t, tool, tested("AC-1", payTest), tested("AC-2", payTest))
	if runs := tool.runs + len(tool.tried); runs != 4 || !got.Criteria[0].Proven || !got.Criteria[1].Proven {
		t.Errorf("%d runs gave %+v", runs, got.Criteria)
	}
}

func TestEachProjectIsOpenedAndClosedOnce(t *testing.T) {
	tool, other := &script{}, Test{File: "bank/pay_test.go", Name: "TestPay"}
	run(t, tool, tested("AC-1", payTest), tested("AC-2", payTest, other))
	slices.Sort(tool.opened)
	if !slices.Equal(tool.opened, []string{"bank", "shop"}) || tool.closed != 2 {
		t.Errorf("opened %v, and closed %d", tool.opened, tool.closed)
	}
}

// batch judges its mutants itself.
type batch struct{ *script }

func (b batch) Open(context.Context, Workspace) (Project, error) { return b, nil }

func (batch) TryAll(context.Context, []Test, Lines, time.Duration) ([]Trial, error) {
	return []Trial{{Verdict: Killed}, {Verdict: Survived}, {Verdict: Void}, {Verdict: Killed}}, nil
}

func TestABatchOfMutants(t *testing.T) {
	got := run(t, batch{&script{}}, tested("AC-1", payTest)).Criteria[0]
	if !got.Proven || got.Killed != 2 || got.Survived != 1 {
		t.Errorf("got %+v", got)
	}
	flaky := batch{&script{outcomes: []Outcome{Passed, Failed}}}
	wantStatus(t, run(t, flaky, tested("AC-1", payTest)).Criteria[0], proof.Unknown, "flaky")
}
