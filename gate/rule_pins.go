package gate

import (
	"fmt"
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// maxPinDiffs bounds the changed test files whose two versions are read.
const maxPinDiffs = 10

// A warrant holds its pins, and must fit in a claim file with room to spare.
const (
	maxPins         = change.MaxSources
	maxPinPathBytes = 200_000
)

const splitTests = "Move fixtures, and the tests that this spec does not need, to a pull request of their own."

// whyNotPinned says why a warrant cannot hold the change's pins. It is empty if it can.
func whyNotPinned(c *change.Change) string {
	pathBytes := 0
	for _, pin := range c.Pins {
		pathBytes += len(pin.Path)
	}
	switch {
	case len(c.Pins) > maxPins:
		return fmt.Sprintf("it changes %d test files, and an approval can pin %d", len(c.Pins), maxPins)
	case pathBytes > maxPinPathBytes:
		return fmt.Sprintf("the paths of its test files come to %d bytes, and an approval can pin %d", pathBytes, maxPinPathBytes)
	}
	return ""
}

// checkTestLimits reports test files that cannot be pinned or read. Without coverage.proven a tag that is missed passes nothing.
func checkTestLimits(v *snapshot) []Finding {
	f := Finding{Code: codeTooManyTests, Blocking: v.Policy.Coverage.Proven, Who: Author, Next: splitTests}
	switch why, unread := whyNotPinned(v.change), v.change.UnreadForTags; {
	case !v.route.needsSpec() || (why == "" && len(unread) == 0):
		return nil
	case why != "":
		f.Message = "This pull request's tests cannot be approved: " + why + "."
	default:
		f.Message = fmt.Sprintf("Tags are read in %d changed files, as far as the limits on their size allow, which leaves out %s.",
			change.MaxTaggedFiles, codeList(unread))
	}
	return []Finding{f}
}

// addPins reports on the tests that a spec's approval covers, and asks for the vote that they lack.
func (r *specResult) addPins(v *snapshot, s *specState, report *SpecReport) {
	if !v.Policy.Coverage.Proven {
		return
	}
	p := v.pinningOf(s)
	report.Pins = describePins(v, p, report.State == StateAwaiting)
	// A spec that is not approved has its own finding, and approving it approves the tests too.
	if !p.needsVote() || (report.State != StateImplementing && report.State != StateNotRequired) {
		return
	}
	policy := v.Policy.Approval
	report.Waiting = p.waiting.waiting()
	who := joinCapped(report.Waiting, " and ")
	f := Finding{
		Code: codeTestsUnapproved, Blocking: true, Who: Human,
		Message: fmt.Sprintf("The tests for `%s` need approval by %s.", s.ID, who),
		Next:    "Check that the tests expect what the spec says, then " + policy.help() + ". That reviews no code.",
	}
	if p.state == pinsChanged {
		var paths []string
		for _, pin := range changedPins(v.change, &p.tests) {
			paths = append(paths, pin.Path)
		}
		f.Code = codeTestsChanged
		f.Message = fmt.Sprintf("The approved tests in %s have changed, which needs approval by %s.", codeList(paths), who)
		f.Next = "Read the difference, then " + policy.help() + ". Or the author can restore the approved tests."
	}
	r.add(f)
	r.awaited = append(r.awaited, v.people.waits(TaskApprove, p.waiting)...)
	if policy.accepts("button") {
		r.buttons = appendNew(r.buttons, event.ApproveSpec)
	}
}

func describePins(v *snapshot, p pinning, specAwaitsApproval bool) []PinReport {
	var reports []PinReport
	if p.state == pinsAwaited || (specAwaitsApproval && p.state == unpinned) {
		for _, pin := range v.change.Pins {
			reports = append(reports, PinReport{Path: pin.Path, State: PinProposed})
		}
		return reports
	}
	changed := changedPins(v.change, &p.tests)
	for _, pin := range p.tests.Pins {
		report := PinReport{Path: pin.Path, State: PinApproved}
		if i := slices.Index(changed, pin); i >= 0 {
			report.State = PinChanged
			if i < maxPinDiffs {
				report.Diff = pinDiff(v, pin)
			}
		}
		reports = append(reports, report)
	}
	return reports
}

func pinDiff(v *snapshot, approved ledger.Pin) string {
	return textDiff(v.lazy.blobText(approved.Blob), v.lazy.blobText(v.change.BlobAt(approved.Path)))
}
