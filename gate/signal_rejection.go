package gate

import (
	"cmp"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// applyRejection rejects the texts that the person saw. If there are none, or the App cannot tell
// which, the stop still holds the pull request.
func applyRejection(r *recorder, sig signal) *refusal {
	if refused := approverRefusal(r.inputs, sig); refused != nil {
		return refused
	}
	v, specs, refused := reviewedSpecs(r.inputs, sig, specsFingerprint)
	if refused != nil {
		recordObjection(r, sig, ledger.Hold)
		return refused
	}
	recordRejections(r, sig, v, specs)
	return nil
}

// What a rejection says when it came with no words.
const (
	noReasonByButton = "No reason was given with the button."
	noReasonByReview = "No reason was given with the review."
)

func hasReason(e *ledger.Entry) bool {
	return e.Reason != noReasonByButton && e.Reason != noReasonByReview
}

// shownRejection picks the latest that has a reason, so that a command can explain a press of the button.
func shownRejection(rejections []ledger.Entry) ledger.Entry {
	for _, e := range slices.Backward(rejections) {
		if hasReason(&e) {
			return e
		}
	}
	return rejections[0]
}

func recordRejections(r *recorder, sig signal, v *snapshot, specs []*specState) {
	for _, s := range specs {
		e := s.entry(r.entryFor(sig, ledger.Reject), ledger.Reject)
		e.Blobs = s.Blobs
		// A claim that has moved on to another text is left as it is.
		e.Head, e.Write = v.change.Head, slices.ContainsFunc(r.Change.Specs, func(now change.Spec) bool { return now.Digest == s.Digest })
		keys := looseKeysOf(s.owed)
		if len(keys) == 0 {
			keys = looseKeysOf(s.Criteria)
		}
		if len(keys) > 0 && r.Policy.hasVerifyRoute() {
			// On the verify route nobody approves, so a new name and a new digest would otherwise shed the rejection.
			note := r.entryFor(sig, ledger.Noted)
			note.Code, note.Digest, note.Path, note.Holds = ledger.RejectedCriteria, criterionSubject(slices.Min(keys)), s.Path, keys
			r.record(note)
		}
		r.record(e)
	}
	// If the pull request has moved on to texts that were approved earlier, no rejection would block it.
	now := r.current()
	needsDecision := func(s *specState) bool { return len(s.rejections) > 0 || (s.needsApproval && !now.isApproved(s)) }
	hasSpecToAdd := len(now.activeSpecs()) == 0 && now.route == Approve
	if !hasSpecToAdd && !slices.ContainsFunc(now.activeSpecs(), needsDecision) {
		recordObjection(r, sig, ledger.Hold)
	}
}

func recordObjection(r *recorder, sig signal, code string) {
	e := r.entryFor(sig, ledger.Changes)
	e.Code, e.Digest = code, codeSubject(&r.Change)
	r.record(e)
}

// applyChangesRequested rejects the specs that a pull request with no code proposes, and otherwise blocks the pull request.
func applyChangesRequested(r *recorder, sig signal) *refusal {
	if approverRefusal(r.inputs, sig) != nil {
		r.recordNote(sig)
		return nil
	}
	sig.cmd.Reason = cmp.Or(sig.Text, noReasonByReview)
	head, inDoubt := reviewedHead(r.inputs, sig, specsFingerprint)
	if inDoubt != "" && hasNoCodeYet(r.Policy, &r.Change) && awaitsWebhook(r.inputs, sig) {
		return &refusal{deferred: true}
	}
	// If the App cannot tell which text the person saw, the request blocks this pull request and rejects no text.
	if c := r.lazy.content(head); inDoubt == "" && c != nil && hasNoCodeYet(r.Policy, c) {
		v := r.snapshotOf(c)
		if proposed := filter(v.specs, func(s *specState) bool { return s.Added || s.Edited }); len(proposed) > 0 {
			recordRejections(r, sig, v, proposed)
			return nil
		}
	}
	recordObjection(r, sig, "")
	return nil
}

func hasNoCodeYet(p Policy, c *change.Change) bool {
	return len(c.Code) == 0 || (p.Coverage.Proven && holdsOnlyTests(c))
}

func objectionsBy(in inputs, login string) []ledger.Entry {
	return filter(standingObjections(in), func(e ledger.Entry) bool { return strings.EqualFold(e.Actor.Login, login) })
}

// applyDismissCommand lifts an objection that GitHub has no review to dismiss for.
func applyDismissCommand(r *recorder, sig signal) *refusal {
	if refused := looseningRefusal(r.inputs, sig); refused != nil {
		return refused
	}
	objections := objectionsBy(r.inputs, sig.cmd.Agent)
	if len(objections) == 0 {
		return refuse("malformed", "`"+sig.cmd.Agent+"` has no request for changes here. The check names those that stand.")
	}
	for _, objection := range objections {
		if refused := tieRefusal(r.inputs, sig, &objection); refused != nil {
			return refused
		}
	}
	for _, objection := range objections {
		withdraw(r, sig, objection.Source)
	}
	return nil
}

func applyDismissal(r *recorder, sig signal) *refusal {
	if sig.Automatic {
		return nil
	}
	if why := r.people.whyNotApprover(sig.Actor, sig.ViaApp); why != "" && r.index.has(sig.Target, ledger.Changes) {
		return refuse("not-allowed", "Dismissing that review does not lift its request for changes: "+why+".")
	}
	for _, target := range append(votesBehind(r.index, sig.Target), sig.Target) {
		if !r.index.withdrawn[target] {
			withdraw(r, sig, target)
		}
	}
	r.recordNote(sig)
	return nil
}

// votesBehind returns the sources of the votes that a signal cast, or repeated.
func votesBehind(index *ledgerIndex, source string) []string {
	var found []string
	for e := range index.all() {
		switch {
		case e.Source != source:
		case e.Kind == ledger.Vote:
			found = append(found, e.Source)
		case e.Kind == ledger.Noted && e.Target != "":
			found = append(found, e.Target)
		}
	}
	return slices.Compact(found)
}

// applyUnlabel withdraws what the label, as it was last added, approved.
func applyUnlabel(r *recorder, sig signal, earlier []event.Signal) {
	labels := filter(earlier, func(o event.Signal) bool { return o.Kind == event.Labeled && strings.EqualFold(o.Text, sig.Text) })
	if len(labels) > 0 {
		added := labels[len(labels)-1]
		// Whoever added the label can take it back, even after losing their access.
		if added.Actor.ID == sig.Actor.ID || approverRefusal(r.inputs, sig) == nil {
			for _, target := range votesBehind(r.index, added.Source) {
				withdraw(r, sig, target)
			}
		}
	}
	r.recordNote(sig)
}

// withdraw takes back all that target decided, other than a rejection.
func withdraw(r *recorder, sig signal, target string) {
	base := r.entryFor(sig, ledger.Withdraw)
	base.Target = target
	now := r.current()
	var entries []ledger.Entry
	for vote := range r.index.all() {
		if vote.Source == target && vote.Kind == ledger.Vote {
			entries = append(entries, voteWithdrawal(base, now, vote))
		}
	}
	if objection := r.index.last(func(e *ledger.Entry) bool { return e.Source == target && e.Kind == ledger.Changes }); objection != nil {
		base.Digest, base.Code = objection.Digest, sig.cmd.Verb
	}
	if len(entries) == 0 {
		entries = append(entries, base)
	}
	for _, e := range entries {
		r.record(e)
	}
}

func voteWithdrawal(e ledger.Entry, now *snapshot, vote *ledger.Entry) ledger.Entry {
	e.Claim, e.Path, e.Digest, e.Voids = vote.Claim, vote.Path, vote.Digest, true
	votedOn := func(s *specState) bool { return s.Digest == vote.Digest }
	v, stillHere := now, slices.ContainsFunc(now.specs, votedOn)
	if !stillHere {
		// The quorum of a text that has gone is counted on the head where the vote was cast.
		if c := now.lazy.content(vote.Head); c != nil {
			v = now.snapshotOf(c)
		}
	}
	if i := slices.IndexFunc(v.specs, votedOn); i >= 0 {
		s := v.specs[i]
		left := filter(s.votes, func(o ledger.Entry) bool { return o.Source != vote.Source })
		e.Voids = s.warrant != nil && !v.quorum(s, left).met()
	}
	e.Write = e.Voids && stillHere
	return e
}
