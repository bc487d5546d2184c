package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"specwarrant/gate"
)

// row is one story, and what the gate must say at its end.
type row struct {
	name, policy string
	play         func(*repo) *pull
	// want holds the codes of the blocking findings, and is "pass" if there are none.
	want string
	// notes holds codes that must be among the findings that do not block.
	notes string
	// says must be part of the title, a finding or a reply.
	says string
}

func codesOf(findings []gate.Finding, blocking bool) []string {
	var codes []string
	for _, f := range findings {
		if f.Blocking == blocking {
			codes = append(codes, f.Code)
		}
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

func (r row) check(t *testing.T) {
	d := r.play(newRepo(t, r.policy)).decide()
	said := fmt.Sprintln(d.Title, d.Report.Findings, d.Replies)
	got := codesOf(d.Report.Findings, true)
	if d.Report.Verdict == gate.Pass {
		got = append(got, "pass")
	}
	if want := slices.Sorted(slices.Values(strings.Fields(r.want))); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v\n%s", got, want, said)
	}
	for _, code := range strings.Fields(r.notes) {
		if !slices.Contains(codesOf(d.Report.Findings, false), code) {
			t.Errorf("there is no note %s in\n%s", code, said)
		}
	}
	if !strings.Contains(said, r.says) {
		t.Errorf("%q is not in\n%s", r.says, said)
	}
	for _, f := range d.Report.Findings {
		if f.Blocking && (f.Next == "" || f.Who == "") {
			t.Errorf("%s blocks, and names no step or nobody to take it", f.Code)
		}
	}
}

// tables holds every rule's rows.
var tables = map[string][]row{
	"paper": paperRows, "companions": companionRows, "archives": archiveRows, "claim ids": claimIDRows, "own claims": ownClaimRows,
	"files": fileRows, "specs": specRows, "signals": signalRows, "scopes": scopeRows, "trailers": trailerRows,
	"coverage": coverageRows, "judges": judgeRows, "reports": reportRows, "review": reviewRows, "conditions": conditionRows,
	"history": historyRows, "stops": stopRows, "bounds": boundRows, "delivery": deliveryRows,
	"packages": packageRows, "purposes": purposeRows, "plans": planRows, "stories": storyRows,
	"tags": tagRows, "pins": pinRows, "proof": proofRows, "hollow": hollowRows,
	"ties": tieRows, "drift": driftRows, "base": baseRows, "found": foundRows, "restores": restoreRows, "short ids": shortIDRows,
	"no spec": noSpecRows, "updates": updateRows, "declared paths": declaredRows, "floor": floorRows,
	"second person": secondPersonRows, "agent names": agentNameRows,
}

func TestRules(t *testing.T) {
	for name, rows := range tables {
		for _, r := range rows {
			t.Run(name+"/"+r.name, r.check)
		}
	}
}

// A row counts only for the codes that it asserts, and TestRules fails unless the gate gives them.
func TestEveryCodeHasATest(t *testing.T) {
	var asserted []string
	for _, rows := range tables {
		for _, r := range rows {
			asserted = append(asserted, strings.Fields(r.want+" "+r.notes)...)
		}
	}
	for _, n := range notices {
		asserted = append(asserted, n.want)
	}
	for _, code := range gate.Codes() {
		if !slices.Contains(asserted, code.Name) {
			t.Errorf("no test produces %s", code.Name)
		}
	}
}

// opens is a story in which the author opens a pull request with these files.
func opens(diff files) func(*repo) *pull {
	return func(r *repo) *pull { return r.open(author, diff, "") }
}

// feature is a pull request with a spec, its code and its citation, whose spec is approved.
func feature(r *repo, by gate.User) *pull {
	return r.open(by, proposal(falls, "pay()"), "").approve(owner)
}

var codeOnly = files{"refund.go": "pay()\n"}

const (
	reviewRoute = "default_route: review\n"
	verifyRoute = "default_route: verify\n"
)
