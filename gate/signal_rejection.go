package gate

import (
	"cmp"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

func applyRejection(r *recorder, sig signal) *refusal {
	if refused := approverRefusal(r.inputs, sig); refused != nil {
		return refused
	}
	v, specs, refused := reviewedSpecs(r.inputs, sig)
	if refused == nil {
		recordRejections(r, sig, v, specs)
	}
	return refused
}

func recordRejections(r *recorder, sig signal, v *snapshot, specs []*specState) {
	for _, s := range specs {
		e := s.entry(r.entryFor(sig, ledger.Reject), ledger.Reject)
		// A claim that has moved on to another text is left as it is.
		e.Head, e.Write = v.change.Head, slices.ContainsFunc(r.Change.Specs, func(now change.Spec) bool { return now.Digest == s.Digest })
		r.record(e)
	}
}

// applyChangesRequested rejects the spec of a pull request that has no code, and otherwise blocks the code.
func applyChangesRequested(r *recorder, sig signal) *refusal {
	if approverRefusal(r.inputs, sig) != nil {
		r.recordNote(sig)
		return nil
	}
	sig.cmd.Reason = cmp.Or(sig.Text, "No reason was given with the review.")
	head, inDoubt := reviewedHead(r.inputs, sig, specsFingerprint)
	if inDoubt != "" && len(r.Change.Code) == 0 && awaitsWebhook(r.inputs, sig) {
		return &refusal{deferred: true}
	}
	// If the App cannot tell which text the person saw, the request blocks this pull request and rejects no text.
	if c := r.lazy.content(head); inDoubt == "" && c != nil && len(c.Code) == 0 {
		if v := r.snapshotOf(c); len(v.activeSpecs()) > 0 {
			recordRejections(r, sig, v, v.activeSpecs())
			return nil
		}
	}
	r.record(r.entryFor(sig, ledger.Changes))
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
