package gate

import (
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// reviewResult says whether the code has the review that it needs.
type reviewResult struct {
	findings  []Finding
	logins    []string
	reviewers []ledger.Actor
	buttons   []string
	awaited   []Wait
	// replies answers the reviews that do not count, and revisions says what has changed since those that are stale.
	replies   []Reply
	revisions []Revision
}

// latestReviews returns each person's approving review, unless it was withdrawn or they have objected since.
func latestReviews(in inputs) []ledger.Entry {
	var latest []ledger.Entry
	for e := range in.index.all() {
		if e.PR == in.Pull.Number && (e.Kind == ledger.Review || e.Kind == ledger.Changes || e.Kind == ledger.Reject) {
			latest = append(slices.DeleteFunc(latest, func(o ledger.Entry) bool { return o.Actor.ID == e.Actor.ID }), *e)
		}
	}
	return filter(latest, func(e ledger.Entry) bool {
		return e.Kind == ledger.Review && e.Change != "" && !in.index.withdrawn[e.Source]
	})
}

// bindsTo reports whether a review or a waiver was given for the snapshot's content, as the digest sees it.
// The first release stored a digest that covers less. Such an entry stands only if the head
// that it was given on has the same content under today's digest.
func bindsTo(v *snapshot, e *ledger.Entry, digest, firstDigest fingerprint) bool {
	now := digest(v.change)
	if e.Change == now || e.Change != firstDigest(v.change) {
		return e.Change == now
	}
	given := v.lazy.content(e.Head)
	return given != nil && digest(given) == now
}

func isCurrentReview(v *snapshot, e ledger.Entry) bool {
	return bindsTo(v, &e, (*change.Change).Digest, (*change.Change).DigestV1) && sawRecords(v, e)
}

// countReviews counts the reviews of exactly this change against the owners of
// the files that have any of the given needs.
func countReviews(v *snapshot, need needs) tally {
	reviews := filter(latestReviews(v.inputs), func(e ledger.Entry) bool { return isCurrentReview(v, e) })
	return v.people.count(v.people.setsFor(v.files, need), reviews)
}

// checkReview asks for the code review. The owners in reported have a note already.
func checkReview(v *snapshot, covered coverageResult, reported []string) reviewResult {
	var r reviewResult
	need := v.code & needReview
	if covered.needsPerson {
		need |= needCoverage
	}
	// Nobody is asked while there is no code yet, or while the proof that is to come may make a review needless.
	premature := covered.awaitsProof && (v.proposesTests || !v.code.has(needReview))
	if need == 0 || premature || v.awaitsTestApproval() {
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
	var stale []string
	for _, e := range latestReviews(v.inputs) {
		if !isCurrentReview(v, e) {
			stale, r.revisions = append(stale, e.Actor.Login), append(r.revisions, codeRevision(v, e))
		} else if !hasActor(t.actors(), e.Actor) {
			text := "Your review is recorded, but it does not count for this code, which needs one by " +
				joinCapped(t.waiting(), " and ") + "."
			r.replies = append(r.replies, Reply{Source: e.Source, To: e.Actor.Login, Text: text, Refused: true, Standing: true})
		}
	}
	if len(stale) > 0 {
		f.Code = codeReviewStale
		f.Message = "The code, its spec or its citations changed after the review by " + joinCapped(stale, ", ") + ". " + f.Message
	}
	if covered.needsPerson {
		f.Next = "Check each citation against its criterion, then submit an approving review."
	}
	switch {
	case v.awaitsFirstApproval():
		f.Next = "Once the spec is approved, review the code. The review that approves the spec does not count for the code."
	case v.Policy.Approval.AllowSelf:
		f.Next += " The author can press Approve code on the check."
		r.buttons = []string{event.ApproveCode}
	}
	if reachesOtherOwners(v) {
		f.Next += " Where the code's owners have yet to approve the spec, their review does that too."
	}
	if !v.awaitsFirstApproval() {
		r.awaited = v.people.waits(TaskReview, t)
	}
	f.Next += v.people.adviceIfTooFew(t)
	r.findings = append(r.findings, f)
	return r
}

// reachesOtherOwners reports whether code on the approve route has owners whom the spec alone did not call for, and who
// may not have approved it. A checkout can tell this much, though not who is in those teams.
func reachesOtherOwners(v *snapshot) bool {
	if !v.Policy.Approval.accepts("review") || v.awaitsFirstApproval() {
		return false
	}
	return slices.ContainsFunc(v.activeSpecs(), func(s *specState) bool {
		inDoubt := s.needsApproval && (v.Local || !v.isApproved(s))
		return inDoubt && len(filter(v.quorum(s, nil).sets, ownerSet.isOwners)) >
			len(filter(v.people.setsFor(specRoutes(v.Policy, s.Blobs), needApproval), ownerSet.isOwners))
	})
}

// askForOneReview rewords, in place, the findings for a spec whose approval only its code has outgrown. One approving
// review answers those and the code review, so it returns the buttons without those that would do half of that.
func askForOneReview(v *snapshot, found, review []Finding, buttons []string) []string {
	asked := slices.IndexFunc(review, func(f Finding) bool { return f.Blocking })
	awaiting := filter(v.activeSpecs(), func(s *specState) bool { return s.needsApproval && !v.isApproved(s) })
	needsMore := slices.ContainsFunc(awaiting, func(s *specState) bool {
		return s.warrant == nil || slices.ContainsFunc(v.quorum(s, s.votes).missing, func(set ownerSet) bool { return !set.isOwners() })
	})
	if asked < 0 || len(awaiting) == 0 || needsMore || !reachesOtherOwners(v) {
		return buttons
	}
	for i, f := range found {
		if f.Code == codeApprovalMissing {
			found[i].Next, found[i].Title = review[asked].Next, titleOf(review[asked:asked+1])
		}
	}
	if v.Policy.Approval.AllowSelf {
		// The author cannot submit a review, and needs both buttons.
		return buttons
	}
	return filter(buttons, func(id string) bool { return id != event.ApproveSpec && id != event.RejectSpec })
}
