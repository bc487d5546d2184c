package gate_test

import (
	"time"

	"specwarrant/gate"
	"specwarrant/internal/record/event"
)

func newSpec(r *repo) *pull { return r.open(author, proposal(falls, ""), "") }

func approvedBy(by gate.User) func(*repo) *pull {
	return func(r *repo) *pull { return newSpec(r).command(by, "approve") }
}

var signalRows = []row{
	{name: "an owner", play: approvedBy(owner), want: "pass"},
	{name: "a writer who owns nothing", play: approvedBy(dev), want: "approval-missing", says: "is recorded"},
	{name: "no write access", play: approvedBy(triager), want: "approval-missing", notes: "approval-refused", says: "needs write access"},
	{name: "a bot in the team", play: approvedBy(bot), want: "approval-missing", says: "only a person"},
	{name: "the author", play: approvedBy(author), want: "approval-missing", says: "allow_self"},
	{name: "the author under allow_self", policy: "approval: {allow_self: true}", play: approvedBy(author), want: "pass"},
	{name: "a channel that is off", policy: "approval: {signals: [button]}", play: approvedBy(owner),
		want: "approval-missing", says: "leaves out"},
	{name: "a command just after an edit", want: "approval-missing", says: "cannot tell that you saw", play: func(r *repo) *pull {
		p := newSpec(r).push(proposal(rises, ""))
		p.signal(event.Signal{Kind: event.Comment, Actor: owner.Actor, Text: "/specwarrant approve"})
		return p
	}},
	{name: "a review without its webhook", want: "check-incomplete approval-missing", play: func(r *repo) *pull {
		p := newSpec(r).push(proposal(rises, ""))
		p.signal(event.Signal{Kind: event.Approved, Actor: owner.Actor})
		return p
	}},
	{name: "an approval that comes after a later stop", want: "approval-rejected", says: "later decision", play: func(r *repo) *pull {
		p := newSpec(r).command(dev, "reject No")
		r.wait(-2 * time.Hour)
		return p.approve(owner)
	}},
	{name: "withdrawn", want: "approval-missing", play: func(r *repo) *pull { return newSpec(r).approve(owner).dismissLast(owner) }},
	{name: "rejected", want: "approval-rejected", play: func(r *repo) *pull { return newSpec(r).approve(owner).requestChanges(dev) }},
	{name: "a rejection follows the text", want: "approval-rejected", play: func(r *repo) *pull {
		newSpec(r).command(owner, "reject No")
		return r.open(author, files{"specs/other/spec.md": specText(falls)}, "")
	}},
	{name: "others cannot lift it", want: "approval-rejected", says: "only dev or an overrider", play: func(r *repo) *pull {
		return newSpec(r).command(dev, "reject No").approve(apiOwner)
	}},
	{name: "an overrider lifts a rejection", want: "pass", play: func(r *repo) *pull {
		return newSpec(r).command(dev, "reject No").approve(owner)
	}},
	{name: "no-spec", want: "pass", play: func(r *repo) *pull { return opens(codeOnly)(r).command(dev, "no-spec A typo").approve(owner) }},
	{name: "override", want: "pass", notes: "check-overridden", play: func(r *repo) *pull {
		return opens(codeOnly)(r).command(owner, "override An outage")
	}},
	{name: "a push ends an override", policy: reviewRoute, want: "review-missing", play: func(r *repo) *pull {
		return opens(codeOnly)(r).command(owner, "override An outage").push(codeOnly)
	}},
	{name: "a stop ends an override", policy: reviewRoute, want: "review-missing review-changes-requested", play: func(r *repo) *pull {
		return opens(codeOnly)(r).command(owner, "override An outage").requestChanges(dev)
	}},
}
