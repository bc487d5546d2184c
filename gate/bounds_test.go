package gate_test

import "specwarrant/gate"

const (
	partial     = "coverage: {partial: true}"
	bothSpecs   = "Spec: specs/other/spec.md\nCovers: refunds:AC-1"
	apiOnVerify = "rules: [{paths: [refund.go], route: verify, approvers: ['@acme/api']}]\ncoverage: {verifiers: [verifier]}"
)

// mergeOtherSpec puts a second spec on main, approved for the agent with no bounds.
func mergeOtherSpec(r *repo) { r.open(bot, renamed(proposal(rises, "")), "").approve(owner).merge() }

// A limit, a check or a person that the policy or a grant provides for is always applied.
var boundRows = []row{
	{name: "naming a spec lifts no bounds", policy: partial, want: "provenance-authorization-out-of-scope", play: func(r *repo) *pull {
		mergeOtherSpec(r)
		p := r.open(bot, proposal(falls, "pay()"), bothSpecs).approve(owner).approve(owner)
		r.open(bot, proposal(falls, ""), "").command(owner, "authorize @agent --paths shop/**")
		return p
	}},
	{name: "nor a spec's paths", policy: partial, want: "spec-outside-paths", play: func(r *repo) *pull {
		mergeOtherSpec(r)
		return r.open(author, withFrontMatter("paths: [shop]", "pay()"), bothSpecs).approve(owner).approve(owner)
	}},
	{name: "a scope's paths outlast a rejection", want: "provenance-authorization-out-of-scope", play: func(r *repo) *pull {
		p := r.open(bot, proposal(rises, ""), "").command(owner, "authorize @agent --paths shop/**").command(owner, "reject No")
		return p.push(proposal(falls, "pay()")).approve(owner).approve(owner)
	}},
	{name: "an ended scope leaves a person's work alone", want: "pass", play: func(r *repo) *pull {
		r.open(bot, proposal(falls, ""), "").approve(owner).merge()
		return r.open(author, proposal(falls, "pay()"), "Spec: "+specPath).approve(owner).command(owner, "end Handing this to a person")
	}},
	{name: "a pause does not", want: "provenance-no-active-scope", play: func(r *repo) *pull {
		r.open(bot, proposal(falls, ""), "").approve(owner).merge()
		return r.open(author, proposal(falls, "pay()"), "Spec: "+specPath).approve(owner).command(owner, "pause Wait")
	}},
	{name: "approvers on verify", policy: apiOnVerify, want: "review-missing", says: "@acme/api", play: func(r *repo) *pull {
		return verified(opens(proposal(falls, "pay()"))(r)).approve(owner)
	}},
	{name: "once they have approved", policy: apiOnVerify, want: "pass", play: func(r *repo) *pull {
		return verified(opens(proposal(falls, "pay()"))(r)).approve(owner).approve(apiOwner)
	}},
	{name: "a waiver from someone who owns nothing", policy: verifyRoute, want: "coverage-missing review-missing",
		says: "stands in for a code review", play: func(r *repo) *pull {
			return opens(proposal(falls, "").with(codeOnly))(r).command(dev, "waive AC-1 Fine")
		}},
	{name: "one owner's waiver leaves the other's review", policy: verifyRoute, want: "review-missing", play: func(r *repo) *pull {
		return opens(proposal(falls, "").with(codeOnly).with(files{"api/a.go": "a()"}))(r).command(owner, "waive AC-1 Fine")
	}},
	{name: "checks on the review route", policy: reviewRoute + "coverage: {checks: [{name: test, app: ci}]}", play: reviewedCode,
		want: "coverage-check-pending"},
	{name: "but not for documents", policy: withCheck, play: opens(files{"README.md": "Hello"}), want: "pass"},
	{name: "too few people, and too few admins", policy: "rules: [{route: review, approvers: ['@acme/api'], approvals: 2}]",
		want: "review-missing", says: "lower `approvals`", play: func(r *repo) *pull { return r.open(apiOwner, codeOnly, "") }},
	{name: "a review stored by the first release", policy: reviewRoute, want: "pass", play: func(r *repo) *pull {
		p := reviewedCode(r)
		r.ledger[0].Change = p.facts.Change.DigestV1()
		return p.push(codeOnly)
	}},
	{name: "does not cover a new mode", policy: reviewRoute, want: "review-stale", play: func(r *repo) *pull {
		p := reviewedCode(r)
		r.ledger[0].Change = p.facts.Change.DigestV1()
		return p.push(codeOnly).set(func(f *gate.Facts) { f.Change.Code[0].HeadMode = "100755" })
	}},
}

var twoCriteria = files{specPath: specText(falls, rises)}

func buildsFirst(r *repo) *pull {
	return r.open(author, files{"refund.go": "pay()\n", coveragePath: cited}, "Spec: "+specPath).approve(owner)
}

// A criterion is delivered only when a merge covered it.
var deliveryRows = []row{
	{name: "a typo fix delivers nothing", want: "pass", says: "each criterion is covered", play: func(r *repo) *pull {
		r.main = proposal(falls, "")
		r.open(author, withSuffix(r.main, "\nA remark.\n"), "").approve(owner).merge()
		return buildsFirst(r)
	}},
	{name: "even if the first release called it finished", want: "pass", play: func(r *repo) *pull {
		r.main = proposal(falls, "")
		r.open(author, withSuffix(r.main, "\nA remark.\n"), "").approve(owner).merge()
		r.ledger[len(r.ledger)-1].Finished = true
		return buildsFirst(r)
	}},
	{name: "a typo fix with the code owes all", want: "pass", play: func(r *repo) *pull {
		r.main = proposal(falls, "")
		return r.open(author, withSuffix(proposal(falls, "pay()"), "\nA remark.\n"), "").approve(owner).approve(owner)
	}},
	{name: "a new criterion delivers no old one", want: "coverage-missing", says: rises, play: func(r *repo) *pull {
		r.main = proposal(rises, "")
		r.open(author, proposal(falls, "pay()").with(twoCriteria), "").approve(owner).approve(owner).merge()
		return r.open(author, files{"more.go": "more()"}, "Spec: "+specPath).approve(owner)
	}},
	{name: "a typo fix leaves a built spec finished", want: "approval-finished review-missing", play: func(r *repo) *pull {
		feature(r, author).approve(owner).merge()
		r.open(author, withSuffix(proposal(falls, ""), "\nA remark.\n"), "").approve(owner).merge()
		return r.open(author, files{"more.go": "more()"}, "Spec: "+specPath)
	}},
	{name: "an override delivers what was cited", want: "coverage-missing", says: "AC-2 has no citation", play: func(r *repo) *pull {
		r.open(author, proposal(falls, "pay()").with(twoCriteria), "").approve(owner).command(owner, "override In a hurry").merge()
		return r.open(author, files{"more.go": "more()"}, "Spec: "+specPath).approve(owner)
	}},
	{name: "and not what failed", policy: withVerifier, want: "pass", play: func(r *repo) *pull {
		seenFailing(r).command(owner, "override In a hurry").merge()
		return verified(r.open(author, files{"refund.go": "payProperly()\n"}, "Spec: "+specPath))
	}},
	{name: "the title claims no coverage that nobody checked", policy: reviewRoute, want: "pass", says: "approved and an owner reviewed",
		play: func(r *repo) *pull { return opens(proposal(falls, "").with(codeOnly))(r).approve(owner).approve(owner) }},
}
