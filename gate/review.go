package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

func (j *judgement) hearChangesRequested(a act) {
	if j.notAnApprover(a.Actor, a.ViaApp) != "" {
		j.note(a)
		return
	}
	a.cmd.Reason = cmp.Or(a.Text, "No reason was given with the review.")
	head, doubt := j.seenHead(a, coverSpecs)
	if doubt != "" && len(j.Change.Code) == 0 && j.putOff(a) {
		return
	}
	// Where the text is in doubt the request still blocks, but rejects nothing for good.
	if c := j.content(head); doubt == "" && c != nil && len(c.Code) == 0 {
		if v := j.view(c); len(v.live()) > 0 {
			j.reject(a, v, v.live())
			return
		}
	}
	j.record(j.entry(a, ledger.Changes))
}

func (j *judgement) hearCodeButton(a act) {
	why := j.notAnApprover(a.Actor, a.ViaApp)
	if why == "" && !j.Policy.Approval.AllowSelf {
		why = "the button stands in for a review only under `approval.allow_self`"
	}
	if j.refuseActor(a, why) || j.overtaken(a) {
		return
	}
	v := j.sight(a, coverChange)
	switch {
	case v == nil:
	case j.awaitsFirstApproval(v):
		j.refuse(a, "spec-first", "The spec must be approved before its code. To approve it, "+j.ways()+".")
	default:
		e := j.entry(a, ledger.Review)
		e.Change = v.Digest()
		j.record(e)
	}
}

// latestReviews returns each person's latest review, unless it was withdrawn.
func (j *judgement) latestReviews() []ledger.Entry {
	var latest []ledger.Entry
	for e := range j.book.all() {
		if e.PR == j.Pull.Number && (e.Kind == ledger.Review || e.Kind == ledger.Changes || e.Kind == ledger.Reject) {
			latest = append(slices.DeleteFunc(latest, func(o ledger.Entry) bool { return o.Actor.ID == e.Actor.ID }), *e)
		}
	}
	return slices.DeleteFunc(latest, func(e ledger.Entry) bool { return e.Kind == ledger.Reject || j.book.withdrawn[e.Source] })
}

// codeReview counts the reviews of exactly this change against the owners of
// the files that have any of the given needs.
func (j *judgement) codeReview(v *view, need needs) tally {
	digest := v.Digest()
	reviews := slices.DeleteFunc(j.latestReviews(), func(e ledger.Entry) bool { return e.Kind != ledger.Review || e.Change != digest })
	return j.count(j.setsFor(v.files, need), reviews)
}

// checkReview asks for the code review. needsJudge is true when it also has criteria to judge.
func (j *judgement) checkReview(v *view, needsJudge bool) {
	var stale []string
	for _, e := range j.latestReviews() {
		if e.Kind == ledger.Changes && j.access(e.Actor).Write {
			j.add(Finding{
				Code: codeChanges, Blocking: true, Who: Author,
				Message: fmt.Sprintf("%s requested changes: %s", e.Actor.Login, e.Reason),
				Next:    "Make the changes, then ask " + e.Actor.Login + " to approve. Another approver can dismiss the review.",
			})
		} else if e.Kind == ledger.Review && e.Change != "" && e.Change != v.Digest() {
			stale = append(stale, e.Actor.Login)
		}
	}
	need := v.code & needReview
	if needsJudge {
		need |= needCoverage
	}
	if need == 0 {
		return
	}
	t := j.codeReview(v, need)
	j.reportOwners(t.sets)
	j.out.Report.ReviewedBy, j.out.Receipt.Reviewers = t.logins(), t.people()
	if t.met() {
		return
	}
	f := Finding{
		Code: codeReviewMissing, Blocking: true, Who: Human,
		Message: "The code needs a review by " + list(t.waiting(), " and ") + ".",
		Next:    "Submit an approving review.",
	}
	if len(stale) > 0 {
		f.Code = codeReviewStale
		f.Message = "The code, its spec or its citations changed after the review by " + list(stale, ", ") + ". " + f.Message
	}
	if needsJudge {
		f.Next = "Check each citation against its criterion, then submit an approving review."
	}
	switch {
	case j.awaitsFirstApproval(v):
		f.Next = "Once the spec is approved, review the code. The review that approves the spec does not count for the code."
	case j.Policy.Approval.AllowSelf:
		f.Next += " The author can press Approve code on the check."
		j.out.Buttons = append(j.out.Buttons, event.ApproveCode)
	}
	f.Next += j.ifTooFew(t)
	j.add(f)
}

// ifTooFew says how to go on when there may not be enough people who could approve.
func (j *judgement) ifTooFew(t tally) string {
	for _, s := range t.missing {
		able := map[int64]bool{}
		for _, name := range s.names {
			people, _ := j.members(name)
			for _, p := range people {
				if j.eligible(p) {
					able[p.ID] = true
				}
			}
		}
		if n := len(able); n > 0 && n < s.count {
			return fmt.Sprintf(" Only %d of %s can approve here, so an admin must add people or lower `approvals`.", n, strings.Join(s.names, " or "))
		}
	}
	fellBack := slices.ContainsFunc(t.missing, func(s ownerSet) bool { return len(s.names) == 0 })
	if j.Local || !fellBack || j.Policy.Approval.AllowSelf || j.Pull.Author.Bot || !j.access(j.Pull.Author).Admin {
		return ""
	}
	return " If the author is the only admin, they can set `approval.allow_self` in the policy, or comment `/specwarrant override REASON`."
}
