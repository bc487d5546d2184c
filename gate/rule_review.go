package gate

import (
	"fmt"
	"slices"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// reviewResult says whether the code has the review that it needs.
type reviewResult struct {
	findings  []Finding
	logins    []string
	reviewers []ledger.Actor
	buttons   []string
}

// latestReviews returns each person's latest review, unless it was withdrawn.
func latestReviews(in inputs) []ledger.Entry {
	var latest []ledger.Entry
	for e := range in.index.all() {
		if e.PR == in.Pull.Number && (e.Kind == ledger.Review || e.Kind == ledger.Changes || e.Kind == ledger.Reject) {
			latest = append(slices.DeleteFunc(latest, func(o ledger.Entry) bool { return o.Actor.ID == e.Actor.ID }), *e)
		}
	}
	return filter(latest, func(e ledger.Entry) bool { return e.Kind != ledger.Reject && !in.index.withdrawn[e.Source] })
}

// countReviews counts the reviews of exactly this change against the owners of
// the files that have any of the given needs.
func countReviews(v *snapshot, need needs) tally {
	digest := v.change.Digest()
	reviews := filter(latestReviews(v.inputs), func(e ledger.Entry) bool { return e.Kind == ledger.Review && e.Change == digest })
	return v.people.count(v.people.setsFor(v.files, need), reviews)
}

// checkReview asks for the code review. judgesCriteria is true when the review
// also has criteria to judge. The owners in reported have a note already.
func checkReview(v *snapshot, judgesCriteria bool, reported []string) reviewResult {
	var r reviewResult
	var stale []string
	for _, e := range latestReviews(v.inputs) {
		if e.Kind == ledger.Changes && v.people.access(e.Actor).Write {
			r.findings = append(r.findings, Finding{
				Code: codeChanges, Blocking: true, Who: Author,
				Message: fmt.Sprintf("%s requested changes: %s", e.Actor.Login, e.Reason),
				Next:    "Make the changes, then ask " + e.Actor.Login + " to approve. Another approver can dismiss the review.",
			})
		} else if e.Kind == ledger.Review && e.Change != "" && e.Change != v.change.Digest() {
			stale = append(stale, e.Actor.Login)
		}
	}
	need := v.code & needReview
	if judgesCriteria {
		need |= needCoverage
	}
	if need == 0 {
		return r
	}
	t := countReviews(v, need)
	notes, _ := v.people.unknownOwners(t.sets, reported)
	r.findings, r.logins, r.reviewers = append(r.findings, notes...), t.logins(), t.actors()
	if t.met() {
		return r
	}
	f := Finding{
		Code: codeReviewMissing, Blocking: true, Who: Human,
		Message: "The code needs a review by " + joinCapped(t.waiting(), " and ") + ".",
		Next:    "Submit an approving review.",
	}
	if len(stale) > 0 {
		f.Code = codeReviewStale
		f.Message = "The code, its spec or its citations changed after the review by " + joinCapped(stale, ", ") + ". " + f.Message
	}
	if judgesCriteria {
		f.Next = "Check each citation against its criterion, then submit an approving review."
	}
	switch {
	case v.awaitsFirstApproval():
		f.Next = "Once the spec is approved, review the code. The review that approves the spec does not count for the code."
	case v.Policy.Approval.AllowSelf:
		f.Next += " The author can press Approve code on the check."
		r.buttons = []string{event.ApproveCode}
	}
	f.Next += v.people.adviceIfTooFew(t)
	r.findings = append(r.findings, f)
	return r
}
