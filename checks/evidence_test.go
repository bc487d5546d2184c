package checks_test

import (
	"fmt"
	"strings"
	"testing"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/format/proof"
	"specwarrant/internal/format/spec"
)

// tested is a pull request with n proven criteria, and then one that cites an import.
func tested(n int) gate.Decision {
	d := waiting()
	s := &d.Report.Specs[0]
	s.State, s.Waiting, s.Criteria = gate.StateImplementing, nil, nil
	words := spec.Criterion{
		Given: "a paid order with several items and a coupon", When: "support refunds one of the items in the order",
		Then: "the balance falls by that item's share of what was paid",
	}
	for i := 1; i <= n; i++ {
		name := fmt.Sprint("TestRefund", i)
		text := "func " + name + strings.Repeat("\n\tcheck(t, 70)", 9)
		s.Criteria = append(s.Criteria, gate.CriterionReport{
			ID: fmt.Sprint("R", i), Rung: gate.RungProven, Criterion: words,
			Citations: []gate.CitedLine{{File: "api/refund_test.go", Line: i, Test: name, Tagged: true}},
			Tests:     []gate.TaggedTest{{File: "api/refund_test.go", Line: i, Name: name, Text: text}},
			Proof: &gate.ProofReport{
				Status: proof.Proven, Killed: 1, Survived: 1,
				Survivors: []proof.Mutant{{File: "api/refund.go", Line: 4, Before: "a > b", After: "a >= b"}},
			},
		})
	}
	s.Criteria = append(s.Criteria, gate.CriterionReport{
		ID: "Last", Rung: gate.RungCited, Criterion: words,
		Citations: []gate.CitedLine{{File: "api/refund.go", Line: 2, Quote: `import "fmt"`, Hollow: "an import"}},
	})
	d.Report.Unreached = []proof.Range{{File: "api/admin.go", Line: 7, End: 9}}
	return d
}

func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		_, after, found := strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is absent or out of order in:\n%s", part, text)
		}
		rest = after
	}
}

func TestDoubtsComeFirstAndEvidenceIsInline(t *testing.T) {
	run := checks.Render(tested(2), where)
	inOrder(t, run.Summary, "Citations that show nothing", `import "fmt"`, "no proof or citation reaches", "api/admin.go:7", "### Spec")
	inOrder(t, run.Text, "| `Last` |", "`import \"fmt\"` (**hollow**)", "| `R1` | proven",
		"caught 1 of 2", "`a >= b`", "func TestRefund1\n")
}

func TestEightyFiveCriteriaFit(t *testing.T) {
	d := tested(84)
	run := checks.Render(d, where)
	if report := withinLimits(t, d, run); len(report.Specs[0].Criteria) != 85 {
		t.Errorf("the report has %d criteria", len(report.Specs[0].Criteria))
	}
	inOrder(t, run.Text, "| `Last` |", "| `R84` |", "### Tests", "func TestRefund1\n", "of 84 not shown")
}
