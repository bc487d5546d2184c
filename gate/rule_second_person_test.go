package gate_test

import (
	"testing"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/record/event"
)

const (
	secondPerson = "approval: {second_person: true}\n"
	twoOnReview  = reviewRoute + secondPerson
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

var secondPersonRows = []row{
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
	{name: "allow_self does not lift it", policy: reviewRoute + "approval: {second_person: true, allow_self: true}", want: alone,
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
