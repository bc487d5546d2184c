package gate

import (
	"fmt"
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// Under coverage.proven a vote also pins the pull request's patch to each test
// file, since only expected values that are fixed before the code catch wrong code.

// pinState says whether a spec's tests are approved.
type pinState int

const (
	unpinned pinState = iota
	pinsAwaited
	pinsChanged
	pinsApproved
)

type pinning struct {
	state pinState
	// tests is what was approved, when state is pinsChanged or pinsApproved.
	// Its BeforeCode is false if a test file has been added since.
	tests   ledger.Tests
	waiting tally
}

func (p pinning) needsVote() bool { return p.state == pinsAwaited || p.state == pinsChanged }

func (v *snapshot) pinningOf(s *specState) pinning {
	if !v.Policy.Coverage.Proven || s.isDelivered() {
		return pinning{}
	}
	return v.authority.pinningOf(v, s)
}

// holdsOnlyTests reports whether all of a change's code is tests and their support.
func holdsOnlyTests(c *change.Change) bool {
	return !slices.ContainsFunc(c.Code, func(f change.File) bool { return !f.Test })
}

// awaitsTestApproval reports whether the pull request holds only paper and tests that are still to be approved. It then owes nothing else.
func (v *snapshot) awaitsTestApproval() bool {
	return v.proposesTests && slices.ContainsFunc(v.activeSpecs(), func(s *specState) bool {
		return !v.isApproved(s) || v.pinningOf(s).needsVote()
	})
}

func samePatch(a, b ledger.Pin) bool { return a.Path == b.Path && a.Patch == b.Patch }

func changedPins(c *change.Change, approved *ledger.Tests) []ledger.Pin {
	now := map[string]ledger.Pin{}
	for _, pin := range c.Pins {
		now[pin.Path] = pin
	}
	return filter(approved.Pins, func(pin ledger.Pin) bool { return !samePatch(pin, now[pin.Path]) })
}

func pinsFingerprint(c *change.Change) string {
	var patches []string
	for _, pin := range c.Pins {
		patches = append(patches, pin.Path, pin.Patch)
	}
	return fmt.Sprintf("%q", patches)
}

// approvalFingerprint covers all that an approval of the specs decides.
func approvalFingerprint(c *change.Change) string { return specsFingerprint(c) + pinsFingerprint(c) }

// pinVotes returns each owner's latest vote on the tests. Pins end at delivery, and
// follow a spec into another pull request only while it is still being proposed.
func pinVotes(v *snapshot, s *specState) []ledger.Entry {
	var latestFirst []ledger.Entry
	for _, vote := range slices.Backward(s.votes) {
		applies := vote.Tests != nil && (vote.PR == v.Pull.Number || s.Added || s.Edited)
		if applies && v.index.last(func(e *ledger.Entry) bool { return e.Kind == ledger.Deliver && e.PR == vote.PR }) == nil {
			latestFirst = append(latestFirst, vote)
		}
	}
	if len(latestFirst) == 0 {
		return nil
	}
	return v.quorum(s, latestFirst).counted
}

func (ledgerAuthority) pinningOf(v *snapshot, s *specState) pinning {
	votes := pinVotes(v, s)
	if len(votes) == 0 {
		// Tests that follow an approval on this pull request, together with the code, are left to the code review.
		approvedElsewhere := v.isApproved(s) && !hasVoteHere(v, s)
		if len(s.tests) > 0 && s.needsApproval && (v.proposesTests || approvedElsewhere) {
			return pinning{state: pinsAwaited, waiting: v.quorum(s, nil)}
		}
		return pinning{}
	}
	holds := func(vote ledger.Entry) bool { return len(changedPins(v.change, vote.Tests)) == 0 }
	holding := filter(votes, holds)
	t := v.quorum(s, holding)
	if t.met() {
		early := filter(holding, func(vote ledger.Entry) bool {
			return vote.Tests.BeforeCode && len(vote.Tests.Pins) == len(v.change.Pins)
		})
		return pinning{state: pinsApproved, tests: ledger.Tests{Pins: holding[0].Tests.Pins, BeforeCode: v.quorum(s, early).met()}}
	}
	if i := slices.IndexFunc(votes, func(vote ledger.Entry) bool { return !holds(vote) }); i >= 0 {
		return pinning{state: pinsChanged, tests: *votes[i].Tests, waiting: t}
	}
	return pinning{state: pinsAwaited, waiting: t}
}

func (claimAuthority) pinningOf(v *snapshot, s *specState) pinning {
	// A claim that the branch leaves as it is has merged, which ended its pins.
	if s.ClaimChanged && v.carriesWarrant(s) {
		if signed, _ := v.claimWarrant(s); signed.Tests != nil {
			p := pinning{state: pinsApproved, tests: ledger.Tests{Pins: signed.Tests.Pins}, waiting: v.quorum(s, nil)}
			if len(changedPins(v.change, signed.Tests)) > 0 {
				p.state = pinsChanged
			}
			return p
		}
	}
	if v.proposesTests && len(s.tests) > 0 {
		return pinning{state: pinsAwaited, waiting: v.quorum(s, nil)}
	}
	return pinning{}
}

// testsToPin returns the tests that a vote on the snapshot approves, or nil if it approves none.
func testsToPin(v *snapshot, s *specState, sig signal) *ledger.Tests {
	withSpec := v.Policy.Coverage.Proven && len(v.change.Pins) > 0 && !v.isApproved(s)
	if !withSpec && !v.pinningOf(s).needsVote() {
		return nil
	}
	// A digest names the spec's text, and says nothing of the tests.
	namesDigestOnly := len(sig.cmd.Pins) > 0 && len(filter(sig.cmd.Pins, isDigest)) == len(sig.cmd.Pins)
	if namesDigestOnly && recentChange(v.inputs, sig, pinsFingerprint) != "" {
		return nil
	}
	return &ledger.Tests{Pins: v.change.Pins, BeforeCode: holdsOnlyTests(v.change) && !codeWasPushed(v)}
}

// codeWasPushed reports whether a head before the snapshot's held more than paper and tests, or may have.
func codeWasPushed(v *snapshot) bool {
	at := slices.IndexFunc(v.Pushes, func(p event.Push) bool { return p.After == v.change.Head })
	if at < 0 || at > maxCompared {
		return true
	}
	pushed := false
	for _, p := range v.Pushes[:at] {
		c := v.lazy.content(p.After)
		pushed = pushed || c == nil || !holdsOnlyTests(c)
	}
	return pushed
}
