package gate

import (
	"cmp"
	"slices"
	"strings"

	"specwarrant/internal/format/command"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// signal is something that a person did, with its command if it is a comment.
type signal struct {
	event.Signal
	cmd command.Command
}

// refusal says why a signal does not count.
type refusal struct {
	code, why string
	// deferred is true for a review that is not refused yet, because its webhook may still explain it.
	deferred bool
}

func refuse(code, why string) *refusal { return &refusal{code: code, why: why} }

// recorded is the result of the first phase.
type recorded struct {
	entries []ledger.Entry
	// deferred is true when a review, and all that follows it, is left for a later decision.
	deferred bool
	findings []Finding
}

// recorder turns signals into ledger entries. Only it adds to the ledger's
// index, so each signal is read against the entries of those before it.
type recorder struct {
	inputs
	entries []ledger.Entry
}

func recordSignals(in inputs) recorded {
	r := &recorder{inputs: in}
	for i, given := range in.Signals {
		if in.index.sources[given.Source] || in.people.isApp(given.Actor) {
			continue
		}
		sig := signal{Signal: given}
		switch refused := r.apply(&sig, in.Signals[:i]); {
		case refused == nil:
		case refused.deferred:
			// The deferred review may be a rejection, so no warrant is issued ahead of it.
			waiting := incomplete("GitHub has yet to say which commit " + sig.Actor.Login + " reviewed.")
			return recorded{entries: r.entries, deferred: true, findings: []Finding{waiting}}
		default:
			r.recordRefusal(sig, refused)
		}
	}
	if in.Unreadable == "" {
		issueOwedWarrants(r)
		recordVerifierDiffs(r)
		recordVerifierFails(r)
	}
	return recorded{entries: r.entries}
}

// apply records what one signal decides, or returns why it is refused.
func (r *recorder) apply(sig *signal, earlier []event.Signal) *refusal {
	isOurLabel := strings.EqualFold(sig.Text, r.Policy.Approval.Label)
	switch {
	case sig.Kind == event.Comment:
		cmd, ok := command.Parse(sig.Text)
		if !ok {
			return nil
		}
		sig.cmd = cmd
		return r.applyCommand(*sig)
	case r.Unreadable != "":
		// It stays unprocessed until the content can be read.
	case sig.Kind == event.Approved:
		return applyApprovingReview(r, *sig)
	case sig.Kind == event.Changes:
		return applyChangesRequested(r, *sig)
	case sig.Kind == event.Commented:
		r.recordNote(*sig)
	case sig.Kind == event.Dismissed:
		return applyDismissal(r, *sig)
	case sig.Kind == event.Labeled && isOurLabel:
		return applyApproval(r, *sig, "label")
	case sig.Kind == event.Unlabeled && isOurLabel:
		applyUnlabel(r, *sig, earlier)
	case sig.Kind == event.Button:
		return r.applyButton(sig)
	}
	return nil
}

func (r *recorder) applyButton(sig *signal) *refusal {
	switch sig.Text {
	case event.ApproveSpec:
		return applyApproval(r, *sig, "button")
	case event.RejectSpec:
		sig.cmd.Reason = noReasonByButton
		return applyRejection(r, *sig)
	case event.ApproveCode:
		return applyCodeButton(r, *sig)
	case event.NoSpec:
		return applyNoSpecButton(r, *sig)
	}
	return nil
}

func (r *recorder) applyCommand(sig signal) *refusal {
	verb, policy := sig.cmd.Verb, r.Policy.Approval
	loosens := slices.Contains([]string{"approve", "dismiss", "no-spec", "waive", "override", "authorize", "resume"}, verb)
	switch unread := bodyRefusal(r.inputs, sig); {
	case sig.cmd.Err != "":
		holdAnyway(r, sig)
		return refuse("malformed", sig.cmd.Err)
	case unread != nil:
		return unread
	case verb == "help" || verb == "show":
		r.recordNote(sig)
		return nil
	case loosens && !policy.accepts("command"):
		return refuse("signal-off", "`/specwarrant "+verb+"` loosens the gate, and the policy's `approval.signals` leaves out `command`. "+
			"To approve a spec, "+policy.help()+". An admin can add `command` to the policy.")
	case verb == "override":
		return applyOverride(r, sig)
	case r.Unreadable != "":
		return nil
	case verb == "approve":
		return applyApproval(r, sig, "command")
	case verb == "reject":
		return applyRejection(r, sig)
	case verb == "dismiss":
		return applyDismissCommand(r, sig)
	case verb == "no-spec":
		return applyNoSpec(r, sig)
	case verb == "waive":
		return applyWaiver(r, sig)
	}
	return applyScopeCommand(r, sig)
}

// record adds an entry to the decision, unless the ledger has it.
func (r *recorder) record(e ledger.Entry) {
	e.PR = r.Pull.Number
	e.Key = ledger.KeyOf(e)
	e.Write = e.Write && r.Policy.Approval.WriteBack && !r.Policy.Observe
	if !r.index.keys[e.Key] {
		r.index.add(e)
		r.entries = append(r.entries, e)
	}
}

// recordRefusal marks the signal as processed, so that it stays refused.
func (r *recorder) recordRefusal(sig signal, refused *refusal) {
	e := r.entryFor(sig, ledger.Refusal)
	e.Code, e.Reason = refused.code, clip(refused.why)
	r.record(e)
}

// recordNote marks a signal as processed, if it has led to no other entry.
func (r *recorder) recordNote(sig signal) {
	if !r.index.sources[sig.Source] {
		e := r.entryFor(sig, ledger.Noted)
		e.Code = sig.cmd.Verb
		r.record(e)
	}
}

// entryFor starts a ledger entry for the signal.
func (in inputs) entryFor(sig signal, kind ledger.Kind) ledger.Entry {
	return ledger.Entry{
		Source: sig.Source, Kind: kind, At: sig.At, Actor: sig.Actor, Head: cmp.Or(sig.Head, in.Pull.Head),
		Reason: clip(sig.cmd.Reason), Self: in.people.isAuthor(sig.Actor),
	}
}

// actorRefusal refuses a signal because of who gave it. It is nil if why is empty.
func actorRefusal(in inputs, sig signal, why string) *refusal {
	if why == "" {
		return nil
	}
	next := "An approver can " + in.Policy.Approval.help() + "."
	switch {
	case sig.Kind == event.Comment:
		next = "Someone who may can comment `" + usage(sig.cmd.Verb) + "`."
	case sig.Kind == event.Button && sig.Text == event.RejectSpec:
		next = "An approver can comment `" + usage("reject") + "`."
	case isForCode(in, sig):
		next = "A code owner can review the code by submitting an approving review."
	}
	return refuse("not-allowed", "This does not count: "+why+". "+next)
}

func isForCode(in inputs, sig signal) bool {
	if sig.Kind != event.Approved {
		return sig.Kind == event.Button && sig.Text == event.ApproveCode
	}
	v := in.current()
	return len(v.files) > 0 && !v.awaitsFirstApproval()
}

func approverRefusal(in inputs, sig signal) *refusal {
	return actorRefusal(in, sig, in.people.whyNotApprover(sig.Actor, sig.ViaApp))
}

// lateRefusal refuses a signal that loosens the gate when a later stop was
// recorded first, as happens when its webhook is late.
func lateRefusal(in inputs, sig signal) *refusal {
	stop := in.index.last(func(e *ledger.Entry) bool {
		return e.Kind.Tightens() && e.Kind != ledger.Withdraw && e.At.After(sig.At)
	})
	if stop == nil {
		return nil
	}
	return refuse("overtaken", "This reached the App after a later decision by "+stop.Actor.Login+
		", so it does not count. Do it again if it still holds.")
}

// tieRefusal refuses a signal that would lift a stop of the same second, unless this pull request's
// timeline shows that the stop came first. GitHub's times cannot order acts on two pull requests.
func tieRefusal(in inputs, sig signal, stop *ledger.Entry) *refusal {
	place := func(source string) int {
		return slices.IndexFunc(in.Signals, func(s event.Signal) bool { return s.Source == source })
	}
	cameFirst := stop.PR == in.Pull.Number && !sig.Unordered && place(stop.Source) < place(sig.Source)
	if stop.At.Unix() != sig.At.Unix() || cameFirst {
		return nil
	}
	return refuse("overtaken", stop.Actor.Login+" said stop in the same second, and a stop wins a tie. Do it again if it still holds.")
}

// isStop reports whether a signal that is not processed yet says stop.
func isStop(s event.Signal) bool {
	if cmd, ok := command.Parse(s.Text); ok && s.Kind == event.Comment {
		return cmd.IsStop()
	}
	return s.Kind == event.Changes || (s.Kind == event.Button && s.Text == event.RejectSpec)
}

// looseningRefusal holds the two checks that every approver's signal to loosen the gate must pass.
func looseningRefusal(in inputs, sig signal) *refusal {
	return cmp.Or(approverRefusal(in, sig), lateRefusal(in, sig))
}
