package gate_test

import (
	"time"

	"specwarrant/gate"
	"specwarrant/internal/record/event"
)

// showedRejection is an approved spec whose check, an hour later, showed a rejection that the ledger lacks.
func showedRejection(r *repo) *pull {
	p := opens(files{specPath: specText(falls)})(r).approve(owner)
	p.wait(time.Hour)
	rejected := gate.Finding{Code: "approval-rejected", Blocking: true, Message: "owner rejected it."}
	return p.set(func(f *gate.Facts) { f.ShownStop = gate.ShownStop{Findings: []gate.Finding{rejected}, At: p.now} })
}

var restoreRows = []row{
	{name: "a lost stop holds", play: showedRejection, want: "check-stop-lost", says: "owner rejected it."},
	{name: "an owner lifts it", play: func(r *repo) *pull { return showedRejection(r).approve(owner) }, want: "pass"},
	{name: "an approval in the second of the run does not", want: "check-stop-lost", play: func(r *repo) *pull {
		p := showedRejection(r)
		p.wait(400 * time.Millisecond)
		p.review(owner, p.facts.Pull.Head)
		return p
	}},
	{name: "another writer does not", play: func(r *repo) *pull { return showedRejection(r).approve(dev) }, want: "check-stop-lost"},
	{name: "nor the author as a second person", policy: secondPerson, want: "check-stop-lost", play: func(r *repo) *pull {
		return showedRejection(r).pressesApproveCode(author)
	}},
	{name: "an owner repeats it", play: func(r *repo) *pull { return showedRejection(r).requestChanges(owner) }, want: "approval-rejected"},
	{name: "an approval from before the merge that finished the text", want: "approval-missing", says: "before the merge",
		play: func(r *repo) *pull {
			first, second := opens(proposal(falls, "a"))(r), opens(files{specPath: specText(falls)})(r)
			r.wait(time.Hour)
			second.signal(event.Signal{Kind: event.Approved, Actor: owner.Actor, Head: second.facts.Pull.Head, Bound: true})
			first.approve(owner).approve(owner).merge()
			return second
		}},
}
