package gate

import (
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// secondPersonResult says whether someone approved their own work, and nobody else did.
type secondPersonResult struct {
	findings []Finding
	buttons  []string
	awaited  []Wait
	// alone is that person. unknownStarters are the agents that may have worked for the only approver.
	alone           ledger.Actor
	unknownStarters []ledger.Actor
}

// soleApproval is content that just one person has approved. Of two approvers, each is the other's second person.
type soleApproval struct {
	by ledger.Actor
	of approvedPart
}

// approvedPart is what a person was asked to judge.
type approvedPart int

const (
	specTexts approvedPart = iota
	pinnedTests
	codeAndSpecs
)

// checkSecondPerson runs once all else passes. It blocks under the policy's second_person, and otherwise only says what it sees.
func checkSecondPerson(v *snapshot, reviewers []ledger.Actor, waivers []ledger.Exception) secondPersonResult {
	var r secondPersonResult
	for _, sole := range soleApprovals(v, reviewers, waivers) {
		if how := partTaken(v, sole); how != "" {
			return aloneResult(v, sole.by, how)
		}
		r.unknownStarters = unknownStarters(v)
	}
	var unknown []string
	for _, agent := range r.unknownStarters {
		unknown = append(unknown, "who started "+agent.Login)
	}
	if len(unknown) > 0 {
		r.findings = []Finding{{
			Code: codeStarterUnknown, Who: Human, Next: "Nothing. If it was that person, have another approve too.",
			Message: "Only one person approved this, and the App cannot tell " + joinCapped(unknown, " or ") + ".",
		}}
	}
	return r
}

func aloneResult(v *snapshot, person ledger.Actor, how string) secondPersonResult {
	r := secondPersonResult{alone: person}
	f := Finding{
		Code: codeSecondPerson, Who: Human, Blocking: v.Policy.Approval.SecondPerson,
		Message: "There is no second person: only " + person.Login + " approved this, and they " + how + ".",
		Next:    "Nothing. The policy's `approval.second_person` would ask for one.",
	}
	if author := v.Pull.Author; f.Blocking {
		f.Next = "Before it merges, anyone else with write access can submit an approving review."
		r.awaited = []Wait{{Task: TaskReview, AnyWriter: true, Missing: 1, Except: append([]string{person.Login}, v.Policy.Agents...)}}
		if author.ID != person.ID && v.people.whyNotWriter(author, false) == "" {
			f.Next += " Or the author, " + author.Login + ", can press Approve code on the check."
			r.buttons = []string{event.ApproveCode}
		}
	}
	r.findings = []Finding{f}
	return r
}

// soleApprovals looks at the code if a person judged it, since a review covers the specs too,
// and otherwise at each new text of a spec and at the approved tests.
func soleApprovals(v *snapshot, reviewers []ledger.Actor, waivers []ledger.Exception) []soleApproval {
	var found []soleApproval
	add := func(counted []ledger.Actor, votes []ledger.Entry, part approvedPart) {
		if len(counted) > 0 && !hasSecond(v, counted, votes) {
			found = append(found, soleApproval{counted[0], part})
		}
	}
	judges := slices.Clone(reviewers)
	for _, waiver := range waivers {
		if len(reviewers) == 0 {
			judges = append(judges, waiver.By)
		}
	}
	add(judges, nil, codeAndSpecs)
	if len(reviewers) > 0 {
		return found
	}
	for _, s := range v.activeSpecs() {
		if s.needsApproval && (s.Added || s.Edited) && len(s.votes) > 0 {
			add(v.quorum(s, s.votes).actors(), s.votes, specTexts)
		}
		if p := v.pinningOf(s); p.state == pinsApproved {
			votes := filter(s.votes, func(e ledger.Entry) bool {
				return e.Tests != nil && slices.EqualFunc(e.Tests.Pins, p.tests.Pins, samePatch)
			})
			add(v.quorum(s, votes).actors(), votes, pinnedTests)
		}
	}
	return found
}

// hasSecond reports whether a writer other than the first of those counted has approved. They need own nothing.
func hasSecond(v *snapshot, counted []ledger.Actor, votes []ledger.Entry) bool {
	isOther := func(a ledger.Actor) bool { return a.ID != counted[0].ID }
	stillWrites := func(e ledger.Entry) bool {
		return isOther(e.Actor) && (!v.Policy.Approval.SecondPerson || v.people.whyNotWriter(e.Actor, false) == "")
	}
	return slices.ContainsFunc(counted, isOther) || slices.ContainsFunc(votes, stillWrites) ||
		slices.ContainsFunc(latestReviews(v.inputs), func(e ledger.Entry) bool { return stillWrites(e) && isCurrentReview(v, e) })
}

// partTaken says what the only approver did besides approving. It is empty if they did nothing.
func partTaken(v *snapshot, sole soleApproval) string {
	// What GitHub does not account for, such as what a fork held at first, counts against the author.
	own := filter(v.Pushes, func(p event.Push) bool { return p.By.ID == sole.by.ID || (p.By.ID == 0 && v.people.isAuthor(sole.by)) })
	if addsContent(v, own, sole.of) {
		return "also pushed to it"
	}
	// Some agents only push a branch, and leave it to whoever prompted them to open the pull request.
	for _, agent := range v.agents() {
		theirs := filter(v.Pushes, func(p event.Push) bool { return p.By.ID == agent.ID })
		if v.people.isAuthor(sole.by) && addsContent(v, theirs, sole.of) {
			return "also opened it, with what " + agent.Login + " pushed"
		}
	}
	unknown := filter(v.pushesSinceOpening(), func(p event.Push) bool { return p.By.ID == 0 })
	if v.Policy.Approval.SecondPerson && addsContent(v, unknown, sole.of) {
		return "may have pushed to it, as GitHub has not said who made every push"
	}
	starts := copilotStarts(v)
	first := slices.IndexFunc(starts, func(s event.Start) bool { return s.By.ID == sole.by.ID })
	if first < 0 {
		return ""
	}
	// Copilot makes its branch before GitHub records the first start. No record ties a later push to one session.
	prompted := filter(v.Pushes, func(p event.Push) bool {
		return p.By.IsCopilot() && (first == 0 || !p.At.Before(starts[first].At))
	})
	if addsContent(v, prompted, sole.of) {
		return "also started Copilot, which pushed to it"
	}
	return ""
}

// copilotStarts costs a call to GitHub, so it is empty unless the policy asks for a second person.
func copilotStarts(v *snapshot) []event.Start {
	if !v.Policy.Approval.SecondPerson || !slices.ContainsFunc(v.agents(), ledger.Actor.IsCopilot) {
		return nil
	}
	return v.lazy.starts()
}

// unknownStarters returns the agents of which the App cannot say for whom they worked. With second_person
// off it names only Copilot, which always works for someone.
func unknownStarters(v *snapshot) []ledger.Actor {
	return filter(v.agents(), func(agent ledger.Actor) bool {
		if !agent.IsCopilot() {
			return v.Policy.Approval.SecondPerson
		}
		starts := copilotStarts(v)
		return len(starts) == 0 || slices.ContainsFunc(starts, func(s event.Start) bool { return s.By.ID == 0 || v.people.isAgent(s.By) })
	})
}

// addsContent reports whether any of the pushes did more than bring the branch up to date.
func addsContent(v *snapshot, pushes []event.Push, part approvedPart) bool {
	if !v.Policy.Approval.SecondPerson {
		// A note is not worth reading earlier heads from GitHub, so it goes by the commit's message.
		return slices.ContainsFunc(pushes, func(p event.Push) bool { return !looksLikeMerge(v, p.After) })
	}
	// Every push is looked at, so that all the heads are fetched in one round.
	return len(pushes) > maxCompared || len(filter(pushes, func(p event.Push) bool { return pushAdds(v, p, part) })) > 0
}

func looksLikeMerge(v *snapshot, head string) bool {
	return slices.ContainsFunc(v.change.Commits, func(c change.Commit) bool {
		isMerge := strings.HasPrefix(c.Message, "Merge branch ") || strings.HasPrefix(c.Message, "Merge remote-tracking branch ")
		return c.SHA == head && isMerge
	})
}

// pushAdds counts a push whose heads GitHub has lost.
func pushAdds(v *snapshot, p event.Push, part approvedPart) bool {
	of, withCode := newTexts, part == codeAndSpecs
	if part == pinnedTests {
		of = pinsFingerprint
	}
	if p.Before == "" {
		c := v.lazy.content(p.After)
		return c == nil || of(c) != of(&change.Change{}) || (withCode && len(c.Code)+len(c.Deleted) > 0)
	}
	return v.pushChanged(p, of) || (withCode && !onlyUpdates(v.inputs, p))
}

// newTexts is the fingerprint of the specs that the pull request itself adds or edits.
func newTexts(c *change.Change) string {
	return specsFingerprint(&change.Change{Specs: filter(c.Specs, func(s change.Spec) bool { return s.Added || s.Edited })})
}
