package gate

import (
	"fmt"
	"slices"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// standingObjections returns the requests for changes, and the holds, that nobody
// has lifted. They include those made on another pull request with the same code.
func standingObjections(in inputs) []ledger.Entry {
	code := codeSubject(&in.Change)
	var standing []ledger.Entry
	for e := range in.index.all() {
		sameCode := code != "" && e.Digest == code
		if e.PR != in.Pull.Number && !sameCode {
			continue
		}
		standing = slices.DeleteFunc(standing, func(earlier ledger.Entry) bool {
			// An objection made here may be to more than the code, so a review of the same code elsewhere does not answer it.
			inReach := e.PR == in.Pull.Number || earlier.PR != in.Pull.Number
			return inReach && replaces(e, earlier)
		})
		if e.Kind == ledger.Changes {
			standing = append(standing, *e)
		}
	}
	return filter(standing, func(e ledger.Entry) bool { return !in.index.withdrawn[e.Source] })
}

// replaces reports whether an entry is the objector's later word on the same matter. A hold
// is about the spec, so any decision on the spec replaces it. A request for changes stands
// until the person's next review, whatever they say of the spec meanwhile.
func replaces(later *ledger.Entry, objection ledger.Entry) bool {
	switch {
	case later.Actor.ID != objection.Actor.ID || later.Source == objection.Source:
		return false
	case later.Kind == ledger.Changes:
		return later.Code == objection.Code
	case objection.Code == ledger.Hold:
		return later.Kind == ledger.Review || later.Kind == ledger.Reject || isVote(later)
	}
	return later.Kind == ledger.Review
}

// isVote is true for a repeated vote too.
func isVote(e *ledger.Entry) bool {
	return e.Kind == ledger.Vote || (e.Kind == ledger.Noted && e.Target != "")
}

func checkObjections(v *snapshot) []Finding {
	var found []Finding
	for _, e := range standingObjections(v.inputs) {
		if !v.people.access(e.Actor).Write {
			continue
		}
		who, where := e.Actor.Login, ""
		if e.PR != v.Pull.Number {
			where = fmt.Sprintf(" to the same code in #%d", e.PR)
		}
		f := Finding{
			Code: codeChanges, Blocking: true, Who: Author,
			Message: fmt.Sprintf("%s requested changes%s: %s", who, where, e.Reason),
			Next:    "Make the changes, then ask " + who + " to approve.",
		}
		if e.Code == ledger.Hold {
			f.Message = fmt.Sprintf("%s said no%s, which holds this pull request and rejects no text: %s", who, where, e.Reason)
		}
		found = append(found, withWayToDismiss(v, f, e))
	}
	return found
}

// withWayToDismiss adds how another approver can lift the objection. GitHub dismisses a review only once,
// so after a dismissal that did not count, and for a hold, only the command is left.
func withWayToDismiss(v *snapshot, f Finding, objection ledger.Entry) Finding {
	dismissed := slices.ContainsFunc(v.Signals, func(s event.Signal) bool { return s.Target == objection.Source })
	switch {
	case !dismissed && objection.Code != ledger.Hold && objection.PR == v.Pull.Number:
		f.Next += " Another approver can dismiss the review."
	case v.Policy.Approval.accepts("command"):
		f.Next += " Another approver can comment `/specwarrant dismiss @" + objection.Actor.Login + " REASON`."
	}
	return f
}
