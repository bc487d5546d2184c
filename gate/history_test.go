package gate_test

import (
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/record/event"
)

// renamed moves a proposal to the claim "other".
func renamed(f files) files {
	moved := files{}
	for path, text := range f {
		moved[strings.ReplaceAll(path, "refunds", "other")] = text
	}
	return moved
}

func verified(p *pull) *pull {
	p.facts.Checks = []gate.CheckRun{verifierRun("PASS", 1)}
	return p
}

// approvedOnLaxBase has dev approve a text on a base where dev owns everything.
func approvedOnLaxBase(r *repo, diff files) {
	p := r.open(author, diff, "")
	p.facts.Owners = owners.Parse("CODEOWNERS", []byte("* @dev\n"))
	p.approve(dev)
}

func withSuffix(f files, suffix string) files { return f.with(files{specPath: f[specPath] + suffix}) }

// An approval or a rejection belongs to a text, a claim and the owners under whom it was given.
var historyRows = []row{
	{name: "a replaced draft under a new name", want: "approval-missing", play: func(r *repo) *pull {
		newSpec(r).approve(owner).push(proposal(rises, "pay()")).approve(owner).merge()
		return r.open(author, renamed(proposal(falls, "")), "")
	}},
	{name: "its scope ended too", want: "approval-missing review-missing provenance-authorization-ended", play: func(r *repo) *pull {
		r.open(bot, proposal(falls, ""), "").approve(owner).push(proposal(rises, "pay()")).approve(owner).merge()
		return r.open(bot, renamed(proposal(falls, "more()")), "")
	}},
	{name: "a draft that an override replaced", want: "approval-missing", play: func(r *repo) *pull {
		newSpec(r).approve(owner).push(proposal(rises, "")).command(owner, "override In a hurry").merge()
		return r.open(author, renamed(proposal(falls, "")), "")
	}},
	{name: "a rename keeps a live approval", want: "pass", play: func(r *repo) *pull {
		return newSpec(r).approve(owner).push(renamed(proposal(falls, "")))
	}},
	{name: "code for a text that was revised since", want: "approval-stale review-missing", play: func(r *repo) *pull {
		newSpec(r).approve(owner).merge()
		old := r.open(author, proposal(falls, "pay()"), "Spec: "+specPath)
		r.open(author, proposal(rises, ""), "").approve(owner).merge()
		return old
	}},
	{name: "code for the merged text leaves an amendment approved", want: "pass", play: func(r *repo) *pull {
		newSpec(r).approve(owner).merge()
		amendment := r.open(author, files{specPath: specText(falls, rises)}, "").approve(owner)
		r.open(author, proposal(falls, "pay()"), "Spec: "+specPath).approve(owner).merge()
		return amendment
	}},
	{name: "rejected criteria on verify", policy: withVerifier, want: "approval-missing review-missing", play: func(r *repo) *pull {
		newSpec(r).command(owner, "reject No")
		return verified(r.open(author, renamed(withSuffix(proposal(falls, "pay()"), "\nA remark.\n")), ""))
	}},
	{name: "nor with one more", policy: withVerifier, want: "approval-missing review-missing coverage-missing", play: func(r *repo) *pull {
		newSpec(r).command(owner, "reject No")
		return verified(r.open(author, renamed(withSuffix(proposal(falls, "pay()"), "- It logs\n")), ""))
	}},
	{name: "nor with a full stop", policy: withVerifier, want: "approval-missing review-missing", play: func(r *repo) *pull {
		newSpec(r).command(owner, "reject No")
		return r.open(author, renamed(proposal(falls+".", "pay()")), "")
	}},
	{name: "nor as a document", policy: withVerifier, want: "approval-missing review-missing", play: func(r *repo) *pull {
		newSpec(r).command(owner, "reject No")
		r.main = files{"docs/plan.md": specText(falls) + "\nA remark.\n"}
		return verified(r.open(author, codeOnly, "Spec: docs/plan.md"))
	}},
	{name: "a new spec rewrites no other's companion", policy: withVerifier, want: "review-missing", play: func(r *repo) *pull {
		r.main = files{"specs/refunds/requirements.md": specText(rises), "specs/refunds/design.md": "Check first.\n"}
		return verified(r.open(author, proposal(falls, "pay()").with(files{"specs/refunds/design.md": "Pay first.\n"}), ""))
	}},
	{name: "until an owner approves them", policy: withVerifier, want: "pass", play: func(r *repo) *pull {
		newSpec(r).command(owner, "reject No")
		return verified(r.open(author, renamed(withSuffix(proposal(falls, "pay()"), "\nA remark.\n")), "")).approve(owner)
	}},
	{name: "a lax warrant lifts no rejection", policy: withVerifier, want: "approval-missing review-missing", play: func(r *repo) *pull {
		p := r.open(author, proposal(rises, ""), "").command(owner, "reject No").push(proposal(falls, "pay()"))
		approvedOnLaxBase(r, proposal(falls, ""))
		return verified(p)
	}},
	{name: "nor makes the next review cover code", want: "review-missing", play: func(r *repo) *pull {
		approvedOnLaxBase(r, proposal(rises, ""))
		return feature(r, author)
	}},
	{name: "a review just after the description changed", want: "approval-missing review-missing", says: "cannot tell that you saw",
		play: func(r *repo) *pull {
			r.main = proposal(falls, "")
			p := r.open(author, proposal(falls, "pay()"), "Spec: "+specPath)
			p.facts.Pull.ReframedAt, p.facts.Pull.ReframedBy = r.now, author.Actor
			p.review(owner, p.facts.Pull.Head)
			return p
		}},
	{name: "or the base", policy: reviewRoute, want: "review-missing", says: "the base branch changed", play: func(r *repo) *pull {
		p := opens(codeOnly)(r)
		p.facts.Pull.RetargetedAt, p.facts.Pull.RetargetedBy = r.now, author.Actor
		p.review(owner, p.facts.Pull.Head)
		return p
	}},
	{name: "no-spec for an old head", want: "spec-missing review-missing", says: "the code has changed since", play: func(r *repo) *pull {
		p := opens(codeOnly)(r)
		old := p.facts.Pull.Head
		return p.push(files{"refund.go": "steal()\n"}).command(dev, "no-spec "+old+" A typo")
	}},
	{name: "no-spec for no head", want: "spec-missing review-missing", says: "has never been", play: func(r *repo) *pull {
		return opens(codeOnly)(r).command(dev, "no-spec 0123456789abcdef A typo")
	}},
	{name: "no-spec just after a push", want: "spec-missing review-missing", says: "cannot tell that you saw", play: func(r *repo) *pull {
		p := opens(codeOnly)(r).push(files{"refund.go": "steal()\n"})
		p.signal(event.Signal{Kind: event.Comment, Actor: dev.Actor, Text: "/specwarrant no-spec A typo"})
		return p
	}},
	{name: "back to the approved text after a rejection", want: "pass", play: func(r *repo) *pull {
		p := r.open(bot, proposal(falls, ""), "").approve(owner).push(proposal(rises, "")).command(owner, "reject No")
		return p.push(proposal(falls, "pay()")).approve(owner)
	}},
}
