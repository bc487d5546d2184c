package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestRevisions(t *testing.T) {
	const contract, plan = "specs/refunds/contracts/api.yaml", "specs/refunds/plan.md"
	first := proposal(falls, "").with(files{plan: "Use a queue\n", contract: "limit: 500\n"})
	for name, tt := range map[string]struct {
		play func(*repo) *pull
		want string
	}{
		"a contract changes after the approval": {
			func(r *repo) *pull {
				return r.open(author, first, "").approve(owner).push(first.with(files{contract: "limit: 50000\n"}))
			},
			"owner approved " + contract + " -limit: 500 +limit: 50000",
		},
		"a plan is taken out after the approval": {
			func(r *repo) *pull { return r.open(author, first, "").approve(owner).push(first.with(files{plan: ""})) },
			"owner approved " + plan + " -Use a queue",
		},
		"a later pull request rewrites the plan": {
			func(r *repo) *pull {
				r.open(author, first, "").approve(owner).merge()
				return r.open(author, files{plan: "Use no queue\n", "refund.go": "pay()\n"}, "Spec: "+specPath)
			},
			"owner approved " + plan + " -Use a queue +Use no queue",
		},
		"a rejected amendment is revised": {
			func(r *repo) *pull {
				p := r.open(author, proposal("A", ""), "").approve(owner).push(proposal("B", ""))
				return p.command(dev, "reject No").push(proposal("C", ""))
			},
			"dev rejected " + specPath + " -- B +- C owner approved " + specPath + " -- A +- C",
		},
		"a rejection was stored without its text": {
			func(r *repo) *pull {
				p := r.open(author, proposal(falls, ""), "").command(dev, "reject No")
				for i := range r.ledger {
					r.ledger[i].Blobs = nil
				}
				return p.push(proposal(rises, ""))
			},
			"dev rejected " + specPath,
		},
		"nothing has changed": {func(r *repo) *pull { return r.open(author, first.with(codeOnly), "").approve(owner) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, revision := range tt.play(newRepo(t, "")).decide().Revisions {
				for _, f := range revision.Files {
					isContext := func(line string) bool { return !strings.HasPrefix(line, "+") && !strings.HasPrefix(line, "-") }
					got = append(got, fmt.Sprint(revision.By, " ", revision.Act, " ", f.Path))
					got = append(got, slices.DeleteFunc(strings.Split(f.Diff, "\n"), isContext)...)
				}
			}
			if said := strings.Join(got, " "); said != tt.want {
				t.Errorf("got  %s\nwant %s", said, tt.want)
			}
		})
	}
}

func TestShortIDsStayUnambiguous(t *testing.T) {
	scenario := func(name string) string {
		return "#### Scenario: " + name + "\n- **WHEN** asked\n- **THEN** " + name + " works\n\n"
	}
	delta := "## ADDED Requirements\n\n### Requirement: Refund\n" + scenario("Empty") + scenario("Too much") +
		"### Requirement: Charge\n" + scenario("Empty")
	d := newRepo(t, "").open(author, files{"openspec/changes/money/specs/pay/spec.md": delta}, "").decide()
	var got []string
	for _, c := range d.Report.Specs[0].Criteria {
		got = append(got, c.Name())
	}
	if want := []string{"refund/empty", "too-much", "charge/empty"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAdviceToAnAgentWithNoSpecNamesNoApproval(t *testing.T) {
	said := fmt.Sprint(newRepo(t, "").open(bot, codeOnly, "").decide().Report.Findings)
	if !strings.Contains(said, "nobody has authorized this agent") || strings.Contains(said, "Approving the spec") {
		t.Error(said)
	}
}
