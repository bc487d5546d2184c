package gate

import (
	"slices"
	"strings"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

func (j *judgement) hearRejection(a act) {
	if j.refuseActor(a, j.notAnApprover(a.Actor, a.ViaApp)) {
		return
	}
	if v := j.sight(a, coverSpecs); v != nil {
		j.reject(a, v, j.pinnedSpecs(a, v))
	}
}

func (j *judgement) reject(a act, v *view, specs []*standing) {
	for _, s := range specs {
		e := s.entry(j.entry(a, ledger.Reject), ledger.Reject)
		// A claim that has moved on to another text is left as it is.
		e.Head, e.Write = v.Head, strings.Contains(coverSpecs(&j.Change), s.Digest)
		j.record(e)
	}
}

func (j *judgement) hearDismissal(a act) {
	if a.Automatic {
		return
	}
	_, objection := j.book.last(func(e *ledger.Entry) bool { return e.Source == a.Target && e.Kind == ledger.Changes })
	if why := j.notAnApprover(a.Actor, a.ViaApp); objection && why != "" {
		j.refuse(a, "not-allowed", "Dismissing that review does not lift its request for changes: "+why+".")
		return
	}
	for _, target := range append(j.votesBehind(a.Target), a.Target) {
		if !j.book.withdrawn[target] {
			j.withdraw(a, target)
		}
	}
	if !j.book.sources[a.Source] {
		j.note(a)
	}
}

// votesBehind returns the sources of the votes that a signal cast, or repeated.
func (j *judgement) votesBehind(source string) []string {
	var found []string
	for e := range j.book.all() {
		if e.Source == source && e.Kind == ledger.Vote {
			found = append(found, e.Source)
		} else if e.Source == source && e.Kind == ledger.Noted && e.Target != "" {
			found = append(found, e.Target)
		}
	}
	return slices.Compact(found)
}

// hearUnlabel withdraws what the label, as it was last added, approved.
func (j *judgement) hearUnlabel(a act, earlier []event.Signal) {
	for _, sig := range slices.Backward(earlier) {
		if sig.Kind != event.Labeled || !strings.EqualFold(sig.Text, a.Text) {
			continue
		}
		// Whoever added the label can take it back, even after losing their access.
		if sig.Actor.ID != a.Actor.ID && j.notAnApprover(a.Actor, a.ViaApp) != "" {
			break
		}
		for _, target := range j.votesBehind(sig.Source) {
			j.withdraw(a, target)
		}
		break
	}
	if !j.book.sources[a.Source] {
		j.note(a)
	}
}

// withdraw takes back all that target decided, other than a rejection.
func (j *judgement) withdraw(a act, target string) {
	base := j.entry(a, ledger.Withdraw)
	base.Target = target
	now := j.view(&j.Change)
	var entries []ledger.Entry
	for vote := range j.book.all() {
		if vote.Source != target || vote.Kind != ledger.Vote {
			continue
		}
		e := base
		e.Claim, e.Path, e.Digest = vote.Claim, vote.Path, vote.Digest
		// A text that is no longer here is counted on the head where the vote was cast.
		voted := func(s *standing) bool { return s.Digest == vote.Digest }
		v, here := now, slices.ContainsFunc(now.specs, voted)
		if !here {
			if c := j.content(vote.Head); c != nil {
				v = j.view(c)
			}
		}
		e.Voids = true
		if i := slices.IndexFunc(v.specs, voted); i >= 0 {
			s := v.specs[i]
			left := slices.DeleteFunc(slices.Clone(s.votes), func(o ledger.Entry) bool { return o.Source == target })
			e.Voids = s.warrant != nil && !j.quorum(v, s, left).met()
		}
		e.Write = e.Voids && here
		entries = append(entries, e)
	}
	if len(entries) == 0 {
		entries = append(entries, base)
	}
	for _, e := range entries {
		j.record(e)
	}
}
