package gate_test

import (
	"time"

	"specwarrant/gate"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/record/event"
)

func (p *pull) commandAtOnce(by gate.User, words string) *pull {
	p.signal(event.Signal{Kind: event.Comment, Actor: by.Actor, Text: "/specwarrant " + words})
	p.decide()
	return p
}

// failed is reviewed code that a verifier has failed.
func failed(r *repo) *pull {
	p := opens(proposal(falls, "pay()"))(r).approve(owner)
	p.facts.Checks = []gate.CheckRun{verifierRun(coverage.Fail, 0)}
	return p
}

func seenFailing(r *repo) *pull {
	p := failed(r)
	p.decide()
	return p
}

// rejectedUnseen is a green pull request whose spec was edited just before the owner rejected it.
func rejectedUnseen(r *repo) *pull {
	p := opens(proposal(falls, "pay()"))(r).push(withSuffix(proposal(falls, "pay()"), "\nA remark.\n"))
	return verified(p).commandAtOnce(owner, "reject No")
}

// A stop or a FAIL is never lost, refused or outrun.
var stopRows = []row{
	{name: "an empty commit after a FAIL", policy: withVerifier, want: "coverage-failed", play: func(r *repo) *pull {
		return seenFailing(r).push(proposal(falls, "pay()"))
	}},
	{name: "before the App has read the FAIL", policy: withVerifier, want: "coverage-failed", play: func(r *repo) *pull {
		return failed(r).push(proposal(falls, "pay()"))
	}},
	{name: "while the verifier runs", policy: withVerifier, want: "coverage-check-pending", play: func(r *repo) *pull {
		p := failed(r)
		p.facts.Checks[0].Conclusion = ""
		return p.push(proposal(falls, "pay()"))
	}},
	{name: "and many empty commits", policy: withVerifier, want: "coverage-check-pending", play: func(r *repo) *pull {
		p := failed(r)
		p.facts.Checks[0].Conclusion = ""
		p.decide()
		for range 7 {
			p.push(proposal(falls, "pay()"))
		}
		return p
	}},
	{name: "a run that ends well lifts the wait", policy: withVerifier, want: "pass", play: func(r *repo) *pull {
		p := failed(r)
		p.facts.Checks[0].Conclusion = ""
		p.decide()
		verified(p).decide()
		return p.push(proposal(falls, "pay()"))
	}},
	{name: "a failure with no result", policy: withVerifier, want: "coverage-check-failed", play: func(r *repo) *pull {
		return failed(r).set(func(f *gate.Facts) { f.Checks[0].Conclusion, f.Checks[0].Results = "failure", nil })
	}},
	{name: "a line in the README", policy: withVerifier, want: "coverage-failed", play: func(r *repo) *pull {
		return seenFailing(r).push(proposal(falls, "pay()").with(files{"README.md": "More"})).approve(owner)
	}},
	{name: "a rejection with no reason", policy: reviewRoute, want: "review-changes-requested", says: "a reason is required",
		play: func(r *repo) *pull { return reviewedCode(r).command(dev, "reject") }},
	{name: "a pause for a mistyped agent", want: "provenance-no-active-scope", says: "not a known agent",
		play: afterCommands("pause @agnet Wait")},
	{name: "a bare end only pauses", want: "pass", play: afterCommands("end", "resume Go")},
	{name: "a pause follows the code", policy: reviewRoute, want: "provenance-no-active-scope", play: func(r *repo) *pull {
		opens(codeOnly)(r).command(dev, "pause Wait")
		return reviewedCode(r)
	}},
	{name: "and is lifted there too", policy: reviewRoute, want: "pass", play: func(r *repo) *pull {
		opens(codeOnly)(r).command(dev, "pause Wait")
		return reviewedCode(r).command(dev, "resume Go")
	}},
	{name: "a second run that passes", policy: withVerifier, want: "coverage-failed", play: func(r *repo) *pull {
		return verified(seenFailing(r))
	}},
	{name: "a new pull request and name", policy: withVerifier, want: "coverage-failed", play: func(r *repo) *pull {
		seenFailing(r)
		return r.open(author, renamed(proposal(falls, "pay()")), "").approve(owner)
	}},
	{name: "new code ends a FAIL", policy: withVerifier, want: "pass", play: func(r *repo) *pull {
		return verified(seenFailing(r).push(proposal(falls, "payProperly()")))
	}},
	{name: "so does a waiver", policy: withVerifier, want: "pass", says: "or waived", play: func(r *repo) *pull {
		return seenFailing(r).command(owner, "waive AC-1 The verifier is wrong")
	}},
	{name: "a verifier's PASS over the model's FAIL", policy: withVerifier, want: "coverage-failed", play: func(r *repo) *pull {
		return verified(withModel(coverage.Fail)(r))
	}},
	{name: "the model waits for a request for changes", policy: verifyRoute, want: "coverage-judging review-changes-requested",
		says: "once nothing else blocks", play: func(r *repo) *pull { return withModel("")(r).requestChanges(dev) }},
	{name: "changes to paper that only names a spec", want: "review-changes-requested", play: func(r *repo) *pull {
		const tasks = "specs/refunds/tasks.md"
		r.open(author, proposal(falls, "").with(files{tasks: "- [ ] Pay\n"}), "").approve(owner).merge()
		return r.open(author, files{tasks: "- [x] Pay\n"}, "Spec: "+specPath).requestChanges(owner)
	}},
	{name: "a rejection of a spec that is only named", want: "approval-rejected", play: func(r *repo) *pull {
		newSpec(r).approve(owner).merge()
		return r.open(author, files{}, "Spec: "+specPath).command(owner, "reject No")
	}},
	{name: "objecting twice", want: "review-changes-requested", play: func(r *repo) *pull {
		p := feature(r, author).approve(owner).requestChanges(apiOwner).command(apiOwner, "reject No")
		return p.push(withSuffix(proposal(falls, "pay()"), "\nA remark.\n")).approve(owner).approve(owner)
	}},
	{name: "a rejection in doubt holds", policy: withVerifier, play: rejectedUnseen, want: "review-changes-requested", says: "is held"},
	{name: "until its sender approves", policy: withVerifier, want: "pass", play: func(r *repo) *pull {
		return rejectedUnseen(r).approve(owner)
	}},
	{name: "a rejection with no spec holds", policy: reviewRoute, want: "review-changes-requested", play: func(r *repo) *pull {
		return reviewedCode(r).command(dev, "reject No")
	}},
	{name: "a rejection outrun by an approved text", want: "review-changes-requested", play: func(r *repo) *pull {
		p := newSpec(r).approve(owner).push(proposal(rises, ""))
		seen := p.facts.Pull.Head
		return p.push(proposal(falls, "")).act(event.Signal{Kind: event.Changes, Actor: dev.Actor, Head: seen, Bound: true})
	}},
	{name: "a tie between pull requests", want: "approval-rejected", says: "same second", play: func(r *repo) *pull {
		first := newSpec(r)
		newSpec(r).requestChanges(apiOwner)
		return first.commandAtOnce(owner, "approve")
	}},
	{name: "no tie within one timeline", want: "pass", play: func(r *repo) *pull {
		return newSpec(r).requestChanges(apiOwner).commandAtOnce(owner, "approve")
	}},
	{name: "a tie in a timeline that has no order", want: "approval-rejected", says: "same second", play: func(r *repo) *pull {
		p := newSpec(r).requestChanges(apiOwner)
		p.signal(event.Signal{Kind: event.Comment, Actor: owner.Actor, Text: "/specwarrant approve", Unordered: true})
		p.decide()
		return p
	}},
	{name: "a resume in a tie", want: "provenance-no-active-scope", says: "same second", play: func(r *repo) *pull {
		first := feature(r, bot).approve(owner)
		r.open(bot, proposal(falls, ""), "").command(apiOwner, "pause Wait")
		return first.commandAtOnce(owner, "resume Go")
	}},
	{name: "the same code elsewhere", policy: reviewRoute, want: "review-changes-requested", says: "in #1", play: func(r *repo) *pull {
		opens(codeOnly)(r).requestChanges(dev)
		return reviewedCode(r)
	}},
	{name: "lifted where it was made", policy: reviewRoute, want: "pass", play: func(r *repo) *pull {
		opens(codeOnly)(r).requestChanges(dev).dismissLast(owner)
		return reviewedCode(r)
	}},
	{name: "a review that the author dismissed", policy: reviewRoute, want: "review-changes-requested", says: "/specwarrant dismiss @dev",
		play: func(r *repo) *pull { return reviewedCode(r).requestChanges(dev).dismissLast(author) }},
	{name: "and that step works", policy: reviewRoute, want: "pass", play: func(r *repo) *pull {
		return reviewedCode(r).requestChanges(dev).dismissLast(author).command(owner, "dismiss @dev They are away")
	}},
	{name: "but not for the author", policy: reviewRoute, want: "review-changes-requested", play: func(r *repo) *pull {
		return reviewedCode(r).requestChanges(dev).command(author, "dismiss @dev No need")
	}},
	{name: "a pause before the approval", want: "provenance-no-active-scope", says: "paused by dev", play: func(r *repo) *pull {
		return r.open(bot, proposal(falls, "pay()"), "").command(dev, "pause Wait").approve(owner).approve(owner)
	}},
	{name: "a pause with no agent", policy: reviewRoute, want: "provenance-no-active-scope", play: func(r *repo) *pull {
		return reviewedCode(r).command(dev, "pause Wait").command(author, "resume Go")
	}},
	{name: "and its resume", policy: reviewRoute, want: "pass", play: func(r *repo) *pull {
		return reviewedCode(r).command(dev, "pause Wait").command(dev, "resume Go")
	}},
	{name: "an approver's pause over the author's", want: "provenance-no-active-scope", play: func(r *repo) *pull {
		p := opens(proposal(falls, ""))(r).pushAs(bot.Actor, proposal(falls, "pay()"), "Work").approve(owner).approve(owner)
		return p.command(author, "pause Mine").command(owner, "pause Wait").command(author, "resume Go")
	}},
	{name: "a stop ends an override of what cannot be read", want: "check-unreadable", play: func(r *repo) *pull {
		p := opens(codeOnly)(r).set(func(f *gate.Facts) { f.Unreadable = "GitHub is down" }).command(owner, "override An outage")
		r.wait(time.Minute)
		return p.requestChanges(dev)
	}},
}
