package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"specwarrant/gate"
	"specwarrant/internal/record/ledger"
)

func TestAwaited(t *testing.T) {
	const twoOfThree = `rules: [{route: review, approvers: ["@owner", "@dev", "@api-owner"], approvals: 2}]`
	for _, c := range []struct {
		name, policy string
		play         func(*repo) *pull
		want         string
	}{
		{"a new spec, before its code's review", "", opens(proposal(falls, "pay()")), "approve 1 @acme/leads"},
		{"the code, once the spec is approved", "", func(r *repo) *pull { return feature(r, author) }, "review 1 @acme/leads"},
		{"nobody, once it passes", reviewRoute, reviewedCode, ""},
		{"the author, and no reviewer yet", "", opens(codeOnly), "fix 0 @author"},
		{"each set of owners", reviewRoute, opens(codeOnly.with(files{"api/a.go": "a()\n"})), "review 1 @acme/api; review 1 @acme/leads"},
		{"the votes that are left", twoOfThree, reviewedCode, "review 1 @owner @dev @api-owner"},
		{"nobody, after an override", `overriders: ["@owner"]`, func(r *repo) *pull {
			return opens(proposal(falls, "pay()"))(r).command(owner, "override The site is down")
		}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			for _, w := range c.play(newRepo(t, c.policy)).decide().Awaited {
				got = append(got, fmt.Sprint(w.Task, " ", w.Missing, " ", strings.Join(w.Names, " ")))
			}
			if got := strings.Join(got, "; "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAWaitAsksOnlyThoseWhoCanVote(t *testing.T) {
	const twoOfThree = `rules: [{route: review, approvers: ["@acme/leads", "@dev"], approvals: 2}]`
	leads := []string{"acme/leads"}
	for _, c := range []struct {
		name, policy, login string
		teams               []string
		want                bool
	}{
		{"named", twoOfThree, "Dev", nil, true},
		{"in a team", twoOfThree, "newcomer", leads, true},
		{"in another team", twoOfThree, "api-owner", []string{"acme/api"}, false},
		{"has voted", twoOfThree, "owner", leads, false},
		{"the author", twoOfThree, "author", leads, false},
		{"the author, where that is allowed", twoOfThree + "\napproval: {allow_self: true}", "author", leads, true},
		{"a listed agent", twoOfThree + "\nagents: [dev]", "dev", nil, false},
	} {
		waits := reviewedCode(newRepo(t, c.policy)).decide().Awaited
		person := gate.User{Actor: ledger.Actor{Login: c.login}, Write: true, Admin: true}
		if got := slices.ContainsFunc(waits, func(w gate.Wait) bool { return w.Asks(person, c.teams) }); got != c.want {
			t.Errorf("%s: got %v from %+v", c.name, got, waits)
		}
	}
}

func TestOnlyAVoteFallsToTheAdmins(t *testing.T) {
	admin := gate.User{Actor: ledger.Actor{Login: "owner"}, Write: true, Admin: true}
	for task, want := range map[gate.Task]bool{
		gate.TaskApprove: true, gate.TaskReview: true, gate.TaskDecide: false, gate.TaskFix: false, gate.TaskRun: false,
	} {
		if got := (gate.Wait{Task: task}).Asks(admin, nil); got != want {
			t.Errorf("%s: got %v", task, got)
		}
	}
}

func TestSomebodyIsAwaitedExactlyWhileSomethingBlocks(t *testing.T) {
	for name, rows := range tables {
		for _, r := range rows {
			if d := r.play(newRepo(t, r.policy)).decide(); (len(d.Awaited) == 0) != (d.Report.Verdict == gate.Pass) {
				t.Errorf("%s/%s is %s with %v, and awaits %+v", name, r.name, d.Report.Verdict, codesOf(d.Report.Findings, true), d.Awaited)
			}
		}
	}
}
