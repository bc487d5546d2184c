package gate

import (
	"cmp"
	"slices"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

func applyOverride(r *recorder, sig signal) *refusal {
	why := r.people.whyNotWriter(sig.Actor, sig.ViaApp)
	if why == "" && !r.people.isOverrider(sig.Actor) {
		why = "only " + describeOverriders(r.Policy) + " can override"
	}
	if refused := cmp.Or(actorRefusal(r.inputs, sig, why), lateRefusal(r.inputs, sig)); refused != nil {
		return refused
	}
	for stop := range r.index.all() {
		if refused := tieRefusal(r.inputs, sig, stop); stop.Kind.Tightens() && refused != nil {
			return refused
		}
	}
	head, reason := reviewedHead(r.inputs, sig, nil)
	if reason == "" && head != r.Pull.Head {
		reason = "the head has moved on"
	}
	if reason != "" {
		return unseenRefusal(r.inputs, sig, reason)
	}
	e := r.entryFor(sig, ledger.Override)
	e.Head, e.Change = head, r.Pull.Framing
	if r.Unreadable == "" {
		e.Target = r.Change.DigestOfFiles()
	}
	r.record(e)
	return nil
}

func describeOverriders(p Policy) string {
	if all := slices.Concat(p.Overriders...); len(all) > 0 {
		return "an overrider (" + joinCapped(all, ", ") + ")"
	}
	return "a repository admin"
}

// standingOverride returns the override of this head, unless a stop has followed it or its sender is no longer an overrider.
func standingOverride(in inputs) *ledger.Entry {
	e := in.lastHere(func(e *ledger.Entry) bool {
		return e.Kind == ledger.Override && e.Head == in.Pull.Head && e.Change == in.Pull.Framing
	})
	if e == nil {
		return nil
	}
	// One head has another diff once its merge base moves.
	if e.Target != "" && in.Unreadable == "" && e.Target != in.Change.DigestOfFiles() {
		return nil
	}
	stop := in.index.last(func(later *ledger.Entry) bool { return later.Seq > e.Seq && later.Kind.Tightens() })
	// A stop cannot be recorded while the content is unreadable, and it still ends the override.
	unrecordedStop := slices.ContainsFunc(in.Signals, func(s event.Signal) bool {
		return !in.index.sources[s.Source] && !s.At.Before(e.At) && isStop(s) && in.people.whyNotApprover(s.Actor, s.ViaApp) == ""
	})
	if stop != nil || unrecordedStop || !in.people.isOverrider(e.Actor) {
		return nil
	}
	return e
}

func applyWaiver(r *recorder, sig signal) *refusal {
	if refused := looseningRefusal(r.inputs, sig); refused != nil {
		return refused
	}
	v, refused := reviewedSnapshot(r.inputs, sig, codeAndSpecsFingerprint)
	if refused != nil {
		return refused
	}
	var found []ledger.Entry
	var owed, qualified []string
	for _, s := range v.specs {
		for _, c := range s.taken {
			owed = append(owed, cmp.Or(s.short[c.ID], c.ID))
			if s.isNamed(c, sig.cmd.ID) {
				e := s.entry(r.entryFor(sig, ledger.Waive), ledger.Waive)
				e.Head, e.Change, e.Criterion, e.Target = v.change.Head, v.change.CodeAndModeDigest(), c.ID, c.Key()
				found, qualified = append(found, e), append(qualified, s.ID+":"+c.ID)
			}
		}
	}
	switch {
	case len(found) == 1:
		if t := countWaivers(v, found[0]); len(t.counted) == 0 {
			reviewers := joinCapped(t.waiting(), " and ")
			return actorRefusal(r.inputs, sig, "a waiver stands in for a code review, which is for "+reviewers+" to give")
		}
		r.record(found[0])
		return nil
	case len(found) > 1:
		return refuse("malformed", "Several specs have `"+sig.cmd.ID+"`. Name one of "+codeList(qualified)+" in `"+usage("waive")+"`.")
	case len(owed) == 0:
		return refuse("malformed", "This pull request's code owes no criterion, so there is nothing to waive.")
	}
	return refuse("malformed", "This pull request does not owe `"+sig.cmd.ID+"`. Name one of "+codeList(owed)+" in `"+usage("waive")+"`.")
}
