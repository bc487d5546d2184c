package gate_test

import (
	"testing"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/format/proof"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

const (
	secondPerson = "approval: {second_person: true}\n"
	twoOnReview  = reviewRoute + secondPerson
	twoOnTests   = secondPerson + provenNoHuman
	twoOrSelf    = reviewRoute + "approval: {second_person: true, allow_self: true}"
	alone        = "review-second-person"
)

var suggested = files{"refund.go": "pay(all)\n"}

// ownerPushed is code to which its only reviewer has added.
func ownerPushed(by gate.User) func(*repo) *pull {
	return func(r *repo) *pull {
		return r.open(by, codeOnly, "").pushAs(owner.Actor, suggested, "Work").approve(owner)
	}
}

func (p *pull) pressesApproveCode(by gate.User) *pull {
	p.wait(time.Hour)
	p.press(by, event.ApproveCode, p.facts.Pull.Head)
	p.decide()
	return p
}

func (p *pull) startedBy(by gate.User) *pull {
	p.wait(time.Hour)
	p.starts = append(p.starts, event.Start{By: by.Actor, At: p.now})
	return p
}

// ownerUpdated is code whose branch the owner brought up to date.
func ownerUpdated(r *repo) *pull {
	p := opens(codeOnly)(r)
	p.base = files{"other.go": "new()\n"}
	return p.pushAs(owner.Actor, codeOnly, "Merge branch 'main' into work").approve(owner)
}

func promptedSpec(r *repo) *pull {
	return r.open(copilot, proposal(falls, ""), "").startedBy(owner).approve(owner)
}

// ownersTests is a spec that merged earlier, with tests that their only approver wrote, and code that only their proof judges.
func ownersTests(r *repo) *pull {
	p := afterSpecMerged(r).pushAs(owner.Actor, specAndTest.with(weakened), "Work").approve(owner)
	return p.push(withCode.with(weakened)).proves(proof.Proven)
}

// adopted is an agent's branch, from which the owner opened the pull request.
func adopted(agent gate.User) func(*repo) *pull {
	return func(r *repo) *pull {
		return r.open(agent, codeOnly, "").set(func(f *gate.Facts) { f.Pull.Author = owner.Actor }).pressesApproveCode(owner)
	}
}

// unseenPush is a fork's branch, on which GitHub names no pusher.
func unseenPush(r *repo) *pull {
	return opens(codeOnly)(r).set(func(f *gate.Facts) { f.Pull.Fork, f.Pushes[0].By = true, ledger.Actor{} })
}

var secondPersonRows = []row{
	{name: "tests that their approver wrote", policy: twoOnTests, play: ownersTests, want: alone, says: "also pushed"},
	{name: "and another reviewed", policy: twoOnTests, want: "pass", play: func(r *repo) *pull { return ownersTests(r).approve(dev) }},
	{name: "or the author did", policy: twoOnTests, want: "pass", play: func(r *repo) *pull {
		return ownersTests(r).pressesApproveCode(author)
	}},
	{name: "a vote on earlier tests is no second", policy: twoOnTests, want: alone, play: func(r *repo) *pull {
		p := r.open(author, specAndTest, "").approve(dev).approve(owner)
		p.pushAs(owner.Actor, specAndTest.with(weakened), "Work").approve(owner)
		return p.push(withCode.with(weakened)).proves(proof.Proven)
	}},
	{name: "a vote on these is", policy: twoOnTests, want: "pass", play: func(r *repo) *pull {
		p := afterSpecMerged(r).pushAs(owner.Actor, specAndTest.with(weakened), "Work").approve(dev).approve(owner)
		return p.push(withCode.with(weakened)).proves(proof.Proven)
	}},
	{name: "code that only a proof judges", policy: twoOnTests, want: "pass", play: func(r *repo) *pull {
		return afterSpecMerged(r).approve(owner).pushAs(owner.Actor, withCode, "Work").proves(proof.Proven)
	}},
	{name: "the author of an agent's branch", policy: twoOrSelf, play: adopted(bot), want: alone, says: "agent[bot] pushed"},
	{name: "or of Copilot's", policy: twoOrSelf, play: adopted(copilot), want: alone},
	{name: "what a fork held is its author's", policy: twoOnReview, want: "pass", play: func(r *repo) *pull {
		return unseenPush(r).approve(owner)
	}},
	{name: "a later push may be the reviewer's", policy: twoOnReview, want: alone, says: "GitHub has not said who",
		play: func(r *repo) *pull { return unseenPush(r).pushAs(ledger.Actor{}, suggested, "Work").approve(owner) }},
	{name: "the reviewer pushed", policy: twoOnReview, play: ownerPushed(author), want: alone, says: "author, can press Approve code"},
	{name: "to a bot's branch", policy: twoOnReview, play: ownerPushed(bot), want: alone, says: "only owner approved"},
	{name: "with the key off", policy: reviewRoute, play: ownerPushed(author), want: "pass", notes: alone},
	{name: "the author's button", policy: twoOnReview, want: "pass", play: func(r *repo) *pull {
		return ownerPushed(author)(r).pressesApproveCode(author)
	}},
	{name: "is no owner's review", policy: twoOnReview, want: "review-missing", play: func(r *repo) *pull {
		return opens(codeOnly)(r).pressesApproveCode(author)
	}},
	{name: "is for nobody else", policy: twoOnReview, want: alone, says: "for the pull request's author", play: func(r *repo) *pull {
		return ownerPushed(author)(r).pressesApproveCode(dev)
	}},
	{name: "nor for a bot", policy: twoOnReview, want: alone, play: func(r *repo) *pull {
		return ownerPushed(bot)(r).pressesApproveCode(bot)
	}},
	{name: "and ends with the code", policy: twoOnReview, want: alone, play: func(r *repo) *pull {
		return ownerPushed(author)(r).pressesApproveCode(author).pushAs(owner.Actor, files{"refund.go": "steal()\n"}, "Work").approve(owner)
	}},
	{name: "any writer will do", policy: twoOnReview, want: "pass", play: func(r *repo) *pull { return ownerPushed(bot)(r).approve(dev) }},
	{name: "a reader will not", policy: twoOnReview, want: alone, play: func(r *repo) *pull {
		return ownerPushed(bot)(r).approve(triager)
	}},
	{name: "nor a dismissed review", policy: twoOnReview, want: alone, play: func(r *repo) *pull {
		return ownerPushed(bot)(r).approve(dev).dismissLast(owner)
	}},
	{name: "a later push hides nothing", policy: twoOnReview, want: alone, play: func(r *repo) *pull {
		return ownerPushed(bot)(r).push(suggested.with(files{"more.go": "more()\n"})).approve(owner)
	}},
	{name: "an update is no content", policy: twoOnReview, play: ownerUpdated, want: "pass"},
	{name: "one called so is", policy: twoOnReview, want: alone, play: func(r *repo) *pull {
		return opens(codeOnly)(r).pushAs(owner.Actor, suggested, "Merge branch 'main' into work").approve(owner)
	}},
	{name: "allow_self does not lift it", policy: twoOrSelf, want: alone,
		play: func(r *repo) *pull { return opens(codeOnly)(r).pressesApproveCode(author) }},
	{name: "a spec that its approver edited", policy: secondPerson, want: alone, play: func(r *repo) *pull {
		return opens(proposal(falls, ""))(r).pushAs(owner.Actor, proposal(rises, ""), "Work").approve(owner)
	}},
	{name: "a spec that its approver prompted", policy: secondPerson, play: promptedSpec, want: alone, says: "started Copilot"},
	{name: "and another approved", policy: secondPerson, want: "pass", play: func(r *repo) *pull { return promptedSpec(r).approve(dev) }},
	{name: "where reviews approve no spec", policy: "approval: {second_person: true, signals: [command]}", want: "pass",
		play: func(r *repo) *pull { return promptedSpec(r).command(owner, "approve").approve(dev) }},
	{name: "its code", policy: secondPerson, want: alone, play: func(r *repo) *pull {
		return promptedSpec(r).push(proposal(falls, "pay()")).approve(owner)
	}},
	{name: "someone else started Copilot", policy: twoOnReview, want: "pass", play: func(r *repo) *pull {
		return r.open(copilot, codeOnly, "").startedBy(dev).startedBy(owner).approve(owner)
	}},
	{name: "and the reviewer had it push more", policy: twoOnReview, want: alone, play: func(r *repo) *pull {
		return r.open(copilot, codeOnly, "").startedBy(dev).startedBy(owner).push(suggested).approve(owner)
	}},
	{name: "an unknown starter", policy: twoOnReview, want: "pass", notes: "review-starter-unknown", says: "who started agent[bot]",
		play: func(r *repo) *pull { return r.open(bot, codeOnly, "").approve(owner) }},
	{name: "Copilot's is not read with the key off", play: promptedSpec, want: "pass", notes: "review-starter-unknown"},
}

func TestTheReceiptSaysWhenThereWasNoSecondPerson(t *testing.T) {
	for name, c := range map[string]struct {
		play func(*repo) *pull
		want string
	}{
		"pushed":   {ownerPushed(author), "owner"},
		"updated":  {ownerUpdated, ""},
		"reviewed": {reviewedCode, ""},
		"seconded": {func(r *repo) *pull { return ownerPushed(author)(r).approve(dev) }, ""},
	} {
		p := c.play(newRepo(t, reviewRoute))
		p.heads = nil // With the key off, the answer may not rest on earlier heads.
		if got := p.decide().Receipt.NoSecondPerson.Login; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
