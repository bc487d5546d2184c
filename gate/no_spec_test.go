package gate_test

import (
	"slices"
	"testing"

	"specwarrant/gate"
	"specwarrant/internal/record/event"
)

const (
	lowerable = reviewRoute + `rules: [{name: code, paths: ["**/*.go"], route: approve, no_spec: true}]` + "\n"
	soloClick = lowerable + "approval: {allow_self: true, signals: [button]}"
)

// submit gives a review whose body holds a command.
func (p *pull) submit(by gate.User, kind event.Kind, words string) *pull {
	text := "Thanks!\n\n/specwarrant " + words
	return p.act(event.Signal{Kind: kind, Actor: by.Actor, Head: p.facts.Pull.Head, Bound: true, Text: text, AsSubmitted: true})
}

func clicksNoSpec(opener, by gate.User) func(*repo) *pull {
	return func(r *repo) *pull {
		p := r.open(opener, codeOnly, "")
		p.press(by, event.NoSpec, p.facts.Pull.Head)
		return p
	}
}

func reviewedFix(r *repo) *pull {
	return opens(codeOnly)(r).submit(owner, event.Approved, "no-spec A typo")
}

var twoTeams = files{"refund.go": "pay()\n", "api/orders.go": "list()\n"}

var noSpecRows = []row{
	{name: "the finding says who and how", policy: lowerable, play: opens(codeOnly), want: "spec-missing review-missing",
		says: "@acme/leads (for `refund.go`) can approve with `/specwarrant no-spec REASON` on its own line"},
	{name: "an owner's comment lowers the rule", policy: lowerable, want: "review-missing", play: func(r *repo) *pull {
		return opens(codeOnly)(r).command(owner, "no-spec A typo")
	}},
	{name: "another writer's does not", policy: lowerable, want: "spec-missing review-missing", says: "Ask @acme/leads",
		play: func(r *repo) *pull { return opens(codeOnly)(r).command(dev, "no-spec A typo") }},
	{name: "each team lowers its own files", policy: lowerable, want: "spec-missing review-missing", says: "lowers only the files",
		play: func(r *repo) *pull { return opens(twoTeams)(r).submit(owner, event.Approved, "no-spec A typo") }},
	{name: "and both together all", policy: lowerable, want: "pass", play: func(r *repo) *pull {
		return opens(twoTeams)(r).submit(owner, event.Approved, "no-spec A typo").submit(apiOwner, event.Approved, "no-spec Agreed")
	}},
	{name: "a second rule holds the file", want: "spec-missing", says: "held by money", play: reviewedFix,
		policy: `rules: [{route: approve, no_spec: true}, {name: money, paths: [refund.go], route: approve}]`},
	{name: "the rule's approvers then review the code", want: "review-missing", says: "@acme/api", play: reviewedFix,
		policy: `rules: [{route: approve, no_spec: true, approvers: ["@acme/api"]}]`},
	{name: "one review", policy: lowerable, play: reviewedFix, want: "pass"},
	{name: "one review on the default route", play: reviewedFix, want: "pass"},
	{name: "one review for an agent", policy: lowerable, want: "pass", play: func(r *repo) *pull {
		return r.open(bot, codeOnly, "").submit(owner, event.Approved, "no-spec A typo")
	}},
	{name: "a squash keeps it", policy: lowerable, want: "pass", play: func(r *repo) *pull { return reviewedFix(r).push(codeOnly) }},
	{name: "new code ends it", policy: lowerable, want: "spec-missing", says: "no longer stands", play: func(r *repo) *pull {
		return reviewedFix(r).push(files{"refund.go": "steal()\n"}).approve(owner)
	}},
	{name: "a dismissal ends it", policy: lowerable, want: "spec-missing", play: func(r *repo) *pull {
		return reviewedFix(r).dismissLast(owner).approve(owner)
	}},
	{name: "a request for changes ends it", policy: lowerable, want: "spec-missing", play: func(r *repo) *pull {
		return reviewedFix(r).requestChanges(owner).approve(owner)
	}},
	{name: "a body that is not as submitted", policy: lowerable, want: "spec-missing", play: func(r *repo) *pull {
		p := opens(codeOnly)(r)
		const text = "/specwarrant no-spec A typo"
		return p.act(event.Signal{Kind: event.Approved, Actor: owner.Actor, Head: p.facts.Pull.Head, Bound: true, Text: text})
	}},
	{name: "no reason", policy: lowerable, want: "spec-missing", says: "a reason is required", play: func(r *repo) *pull {
		return opens(codeOnly)(r).submit(owner, event.Approved, "no-spec")
	}},
	{name: "in a review that does not approve", policy: lowerable, want: "spec-missing review-missing", says: "only if the review approves",
		play: func(r *repo) *pull { return opens(codeOnly)(r).submit(owner, event.Commented, "no-spec A typo") }},
	{name: "commands are off", policy: lowerable + "approval: {signals: [review]}", play: reviewedFix, want: "spec-missing",
		says: "leaves out `command`"},
	{name: "another command gets a reply", policy: lowerable, want: "spec-missing", says: "is not read in a review's text",
		play: func(r *repo) *pull { return opens(codeOnly)(r).submit(owner, event.Approved, "override An outage") }},
	{name: "a rejection in a commenting review", want: "approval-rejected", says: "Too vague", play: func(r *repo) *pull {
		return newSpec(r).submit(owner, event.Commented, "reject Too vague")
	}},
	{name: "a rejection in an approving review", want: "approval-rejected", play: func(r *repo) *pull {
		return newSpec(r).submit(owner, event.Approved, "reject Too vague")
	}},
	{name: "a pause outlasts its review", policy: reviewRoute, want: "provenance-no-active-scope", play: func(r *repo) *pull {
		return r.open(bot, codeOnly, "").submit(owner, event.Approved, "pause Wait for Finance").dismissLast(owner).approve(owner)
	}},
	{name: "a pause behind another command", policy: reviewRoute, want: "provenance-no-active-scope", play: func(r *repo) *pull {
		return r.open(bot, codeOnly, "").submit(owner, event.Approved, "no-spec A typo\n/specwarrant pause Wait")
	}},
	{name: "a rejection behind another command", policy: reviewRoute, want: "review-changes-requested review-missing",
		play: func(r *repo) *pull {
			return opens(codeOnly)(r).submit(owner, event.Approved, "pause Wait\n/specwarrant reject No\n/specwarrant end Stop")
		}},
	{name: "it is offered beside a proposal for later", policy: lowerable, play: thenApproved(opens(travelling)),
		want: "spec-missing review-missing", says: "press No spec"},
	{name: "the button reviews no code", policy: lowerable, play: clicksNoSpec(author, owner), want: "review-missing"},
	{name: "but does under allow_self", policy: soloClick, play: clicksNoSpec(owner, owner), want: "pass"},
	{name: "the author's click", policy: lowerable, play: clicksNoSpec(author, author), want: "spec-missing review-missing"},
	{name: "buttons are off", policy: lowerable + "approval: {signals: [review]}", play: clicksNoSpec(author, owner),
		want: "spec-missing review-missing", says: "leaves out `button`"},
	{name: "a click on an old run", policy: soloClick, want: "spec-missing review-missing", play: func(r *repo) *pull {
		p := r.open(owner, codeOnly, "")
		old := p.facts.Pull.Head
		p.push(files{"refund.go": "steal()\n"}).press(owner, event.NoSpec, old)
		return p
	}},
}

func TestTheNoSpecButtonIsOfferedOnlyWhereItWorks(t *testing.T) {
	for _, c := range []struct {
		name, policy string
		play         func(*repo) *pull
		want         bool
	}{
		{"the default route", "", opens(codeOnly), true},
		{"a rule with no_spec", lowerable, opens(codeOnly), true},
		{"a rule without", "rules: [{route: approve}]", opens(codeOnly), false},
		{"no spec is needed", reviewRoute, opens(codeOnly), false},
		{"there is a spec", lowerable, opens(proposal(falls, "pay()")), false},
		{"a proposal for later awaits approval", lowerable, opens(travelling), false},
		{"a proposal for later is approved", lowerable, thenApproved(opens(travelling)), true},
		{"buttons are off", "approval: {signals: [review]}", opens(codeOnly), false},
		{"it is granted", lowerable, reviewedFix, false},
		{"a spec was rejected", lowerable, func(r *repo) *pull { return newSpec(r).command(owner, "reject No").push(codeOnly) }, false},
	} {
		if got := slices.Contains(c.play(newRepo(t, c.policy)).decide().Buttons, event.NoSpec); got != c.want {
			t.Errorf("%s: offered %t, want %t", c.name, got, c.want)
		}
	}
}
