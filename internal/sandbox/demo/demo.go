// Package demo plays the product's story against a sandbox, with real git and
// the real commands, and fails at the first step that goes otherwise. It also
// plays a team's week, to give the App's pages something to show.
package demo

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
)

// Options says where the story plays.
type Options struct {
	// Program is the specwarrant binary.
	Program string
	// Dir is an empty folder, for the agent's clone.
	Dir string
	// Print takes each line of the telling.
	Print func(line string)
}

const (
	specFile  = "specs/refunds/requirements.md"
	codeFile  = "billing/refund.go"
	testFile  = "billing/refund_test.go"
	claimFile = ".claude/assignment-claims/refunds.json"
)

// The real assertion of one test, and what a careless agent writes in its place.
const (
	realCheck   = "if err := o.Refund(101); err != ErrTooMuch {\n\t\tt.Errorf(\"got %v, want a refusal\", err)\n\t}"
	hollowCheck = "o.Refund(101)"
)

type step struct {
	title string
	play  func(context.Context, *stage)
}

var approval = []step{
	{"The owner sets the repository up. Code under billing/ will need an approved spec.", func(ctx context.Context, s *stage) {
		s.do(ctx, func() error { return write(s.Dir, "gitconfig") })
		s.do(ctx, func() error { return os.Mkdir(s.clone(), 0o750) })
		s.git(ctx, "clone", "-q", s.as("owner").GitURL(), ".")
		s.push(ctx, "owner", "main", "Add orders", "go.mod", "billing/order.go")
		s.do(ctx, s.saveKeys(ctx))
		s.run(ctx, "init", "--key", "../keys.pub", "--solo=false")
		// Under a rule with no_spec the hook only warns, since the edit may be a fix.
		s.swap(ctx, ".github/specwarrant.yml", "no_spec: true", "no_spec: false")
		if s.hasGo {
			s.swap(ctx, ".github/specwarrant.yml", "\nversion: 1\n", "\nversion: 1\ncoverage:\n  proven: true\n")
		}
		s.push(ctx, "owner", "main", "Set up specwarrant")
	}},
	{"An agent starts on refunds with the code. Its hook stops it.", func(ctx context.Context, s *stage) {
		s.git(ctx, "switch", "-q", "-c", "refunds")
		s.edit(ctx, 2)
	}},
	{"The agent proposes a spec and its tests in a draft. The check asks for a code owner.", func(ctx context.Context, s *stage) {
		if s.hasGo {
			s.do(ctx, func() error { return write(s.clone(), testFile) })
			s.swap(ctx, testFile, realCheck, hollowCheck)
		}
		s.push(ctx, "agent", "refunds", "Specify refunds", specFile)
		s.open(ctx, user.NewPull{Head: "refunds", Title: "Let support refund an order", Draft: true})
		s.check(ctx, "action_required", "approval-missing")
		s.mergeIsRefused(ctx)
	}},
	{"The agent labels its own spec as approved. That counts for nothing.", func(ctx context.Context, s *stage) {
		s.do(ctx, func() error { return s.as("agent").Label(ctx, s.pr, "spec-approved") })
		s.verdict(ctx, "action_required", "approval-missing")
	}},
	{"The agent waits. The owner approves, and the App signs that onto the branch.", func(ctx context.Context, s *stage) {
		waited := s.start(ctx, nil, "wait")
		s.approve(ctx)
		waited(0)
		s.git(ctx, "pull", "-q", "--ff-only", "origin", "refunds")
		s.Print("   $ git log -1")
		s.quote(s.git(ctx, "log", "-1", "--format=%an: %B"))
		s.run(ctx, "verify", claimFile, "--key", "../keys.pub")
	}},
}

var proof = []step{
	{"Now the hook lets the agent write. Its code is wrong, and an approved test catches that.", func(ctx context.Context, s *stage) {
		s.edit(ctx, 0)
		s.do(ctx, func() error { return write(s.clone(), codeFile) })
		s.swap(ctx, codeFile, "-= cents", "+= cents")
		s.push(ctx, "agent", "refunds", "Refund an order")
		s.prove(ctx, 1)
		s.verdict(ctx, "failure", "coverage-proof-failed", "review-missing")
	}},
	{"The agent fixes the code. One passing test asserts nothing, and the proof catches that.", func(ctx context.Context, s *stage) {
		s.push(ctx, "agent", "refunds", "Subtract the refund", codeFile)
		s.do(ctx, func() error { return s.as("agent").Ready(ctx, s.pr) })
		s.prove(ctx, 1)
		s.check(ctx, "failure", "coverage-proof-failed", "review-missing")
		s.mergeIsRefused(ctx)
	}},
	{"The agent makes the test real. That changes an approved test, so the owner must see it.", func(ctx context.Context, s *stage) {
		s.push(ctx, "agent", "refunds", "Assert the refusal", testFile)
		s.prove(ctx, 0)
		s.check(ctx, "action_required", "approval-tests-changed", "review-missing")
		s.mergeIsRefused(ctx)
	}},
	{"The owner reviews the code, with the changed test and the proof beside it. The check passes.", review},
}

var citations = []step{
	{"Go is not on PATH, so no test can be run. The agent writes the code, and cites it.", func(ctx context.Context, s *stage) {
		s.edit(ctx, 0)
		s.do(ctx, func() error { return write(s.clone(), codeFile) })
		s.run(ctx, "cite", "R1.1", codeFile+":8")
		s.run(ctx, "cite", "R1.2", codeFile+":6")
		s.push(ctx, "agent", "refunds", "Refund an order")
		s.do(ctx, func() error { return s.as("agent").Ready(ctx, s.pr) })
		s.check(ctx, "action_required", "review-missing")
		s.mergeIsRefused(ctx)
	}},
	{"The owner reviews the code, with the citations beside it. The check passes.", review},
}

func review(ctx context.Context, s *stage) {
	s.approve(ctx)
	s.verdict(ctx, "success")
}

var ending = []step{
	{"The owner pauses the agent. The hook stops it until the owner resumes.", func(ctx context.Context, s *stage) {
		s.say(ctx, "/specwarrant pause Finance is checking the rules")
		s.verdict(ctx, "action_required", "provenance-no-active-scope")
		s.edit(ctx, 2)
		s.say(ctx, "/specwarrant resume The rules stand")
		s.edit(ctx, 0)
	}},
	{"The merge goes through, and the ledger holds every decision.", func(ctx context.Context, s *stage) {
		s.verdict(ctx, "success")
		s.do(ctx, func() error { _, err := s.as("owner").Merge(ctx, s.pr, "squash"); return err })
		s.run(ctx, "audit", "--data", s.data())
	}},
}

// Play tells the story on a harness that has just started.
func Play(ctx context.Context, r *harness.Harness, o Options) error {
	_, noGo := exec.LookPath("go")
	s, evidence := &stage{Options: o, harness: r, hasGo: noGo == nil}, proof
	if !s.hasGo {
		evidence = citations
	}
	for i, step := range slices.Concat(approval, evidence, ending) {
		s.Print("")
		s.Print(fmt.Sprintf("%d. %s", i+1, step.title))
		if step.play(ctx, s); s.err != nil {
			return fmt.Errorf("step %d went otherwise: %w", i+1, s.err)
		}
	}
	return nil
}

// data is the App's data folder, as seen from the clone.
func (s *stage) data() string {
	if near, err := filepath.Rel(s.clone(), s.harness.Settings.Data); err == nil {
		return near
	}
	return s.harness.Settings.Data
}

func (s *stage) saveKeys(ctx context.Context) func() error {
	return func() error {
		keys, err := s.command(ctx, s.Program, "keys", "--data", s.data()).Output()
		if err != nil {
			return fmt.Errorf("specwarrant keys: %w", err)
		}
		return os.WriteFile(filepath.Join(s.Dir, "keys.pub"), keys, 0o600)
	}
}

func (s *stage) open(ctx context.Context, pull user.NewPull) {
	s.do(ctx, func() (err error) { s.pr, err = s.as("agent").Open(ctx, pull); return err })
}

func (s *stage) approve(ctx context.Context) {
	s.do(ctx, func() error { _, err := s.as("owner").Approve(ctx, s.pr); return err })
}

// say has the owner give a command, and pulls the commit that records it.
func (s *stage) say(ctx context.Context, command string) {
	s.Print("   owner comments: " + command)
	s.do(ctx, func() error { _, err := s.as("owner").Comment(ctx, s.pr, command); return err })
	s.git(ctx, "pull", "-q", "--ff-only", "origin", "refunds")
}

// verdict prints the check's title, and expects its conclusion and exactly these blocking codes, sorted.
func (s *stage) verdict(ctx context.Context, conclusion string, codes ...string) (report gate.Report) {
	s.do(ctx, func() error {
		run, err := s.as("owner").Check(ctx, user.Head(s.pr), "specwarrant")
		if err != nil {
			return err
		}
		s.Print(fmt.Sprintf("   Check: %s. %s", run.GetConclusion(), run.GetOutput().GetTitle()))
		report, err = checks.ParseReport(run.GetOutput().GetText())
		if err != nil {
			return err
		}
		var found []string
		for _, f := range report.Findings {
			if f.Blocking {
				found = append(found, f.Code)
			}
		}
		found = slices.Compact(slices.Sorted(slices.Values(found)))
		if run.GetConclusion() != conclusion || !slices.Equal(found, codes) {
			return fmt.Errorf("the check says %s %v, not %s %v", run.GetConclusion(), found, conclusion, codes)
		}
		return nil
	})
	return report
}

// check is verdict, and prints the criteria and findings too.
func (s *stage) check(ctx context.Context, conclusion string, codes ...string) {
	report := s.verdict(ctx, conclusion, codes...)
	for _, sp := range report.Specs {
		for _, c := range sp.Criteria {
			for _, cite := range c.Citations {
				s.quote(fmt.Sprintf("%s is %s at %s:%d", c.ID, c.Rung, cite.File, cite.Line))
			}
		}
	}
	for _, f := range report.Findings {
		if f.Blocking {
			s.quote(strings.Join([]string{f.Code + ": " + f.Message, "  Next: " + f.Next}, "\n"))
		}
	}
}
