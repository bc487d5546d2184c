package browser_test

import (
	"fmt"
	"strings"
	"testing"

	"specwarrant/internal/sandbox/user"
)

const changeDir = "openspec/changes/add-refunds/"

// openSpecChange is a change with that many criteria, whose ids are as long as real ones.
func openSpecChange(criteria int, limit string) map[string]string {
	var delta strings.Builder
	delta.WriteString("## ADDED Requirements\n")
	for i := range criteria {
		if i%5 == 0 {
			fmt.Fprintf(&delta, "\n### Requirement: Support can refund orders of region %d\n", i/5+1)
			fmt.Fprintf(&delta, "The shop SHALL refund at most %s EUR for one order.\n", limit)
			limit = "500"
		}
		fmt.Fprintf(&delta, "\n#### Scenario: Refund by payment method %d\n", i+1)
		fmt.Fprintf(&delta, "- **WHEN** support refunds an order that was paid by method %d\n", i+1)
		fmt.Fprintf(&delta, "- **THEN** the money goes back by method %d, and the balance falls\n", i+1)
	}
	return map[string]string{
		changeDir + "specs/order-refunds/spec.md": delta.String(),
		changeDir + "proposal.md":                 "## Why\nSupport refunds by hand.\n\n**BREAKING** The old endpoint goes.\n",
		changeDir + "design.md":                   "## Design\nOne table of refunds.\n",
	}
}

func (s shop) write(files map[string]string) {
	s.t.Helper()
	_, err := s.agent.Write(s.t.Context(), "refunds", files)
	must(s.t, err)
}

func (s shop) proposeChange(criteria int) {
	s.t.Helper()
	s.write(openSpecChange(criteria, "500"))
	number, err := s.agent.Open(s.t.Context(), user.NewPull{Title: "Refunds", Head: "refunds"})
	must(s.t, err)
	s.visit(number)
}

func TestMissingCitationsShareOneInstruction(t *testing.T) {
	s := newShop(t)
	s.proposeChange(22)
	s.press("Approve spec")
	s.settle()
	s.write(map[string]string{"billing/refund.go": codeText})
	s.visit(1)
	run, err := s.agent.Check(t.Context(), user.Head(1), "specwarrant")
	must(t, err)
	summary := run.GetOutput().GetSummary()
	t.Logf("the summary takes %d bytes, and shows %d", len(summary), len(s.text(".summary")))
	s.shot("missing-citations")
	findings, steps := strings.Count(summary, "has no citation"), strings.Count(summary, "specwarrant cite")
	if findings != 22 || steps != 1 {
		t.Errorf("%d findings under %d instructions:\n%s", findings, steps, summary)
	}
	s.shows(".summary", "coverage.partial", "Covers:")
}

func TestARevisedSpecOfAnySize(t *testing.T) {
	for _, criteria := range []int{3, 85} {
		s := newShop(t)
		s.proposeChange(criteria)
		s.shows(".summary", "proposal.md", "design.md", fmt.Sprintf("Criteria (%d)", criteria),
			fmt.Sprintf("goes back by method %d,", criteria), "at most 500 EUR")
		s.shot(fmt.Sprint("criteria-", criteria))

		s.fill("textarea", "/specwarrant reject Say why")
		s.press("Comment")
		s.settle()
		s.write(openSpecChange(criteria, "50000"))
		s.visit(1)
		s.shot(fmt.Sprint("revised-", criteria))
		s.shows(".summary", "@acme/leads", "Say why")
		s.shows(".summary pre", "+The shop SHALL refund at most 50000 EUR")
		if s.eval(`() => document.querySelector(".summary pre").getBoundingClientRect().bottom < innerHeight`) != "true" {
			t.Errorf("with %d criteria, the change is not on the first screen", criteria)
		}
	}
}
