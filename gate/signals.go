package gate

import (
	"cmp"
	"slices"
	"strings"

	"specwarrant/internal/format/command"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// act is a signal being heard.
type act struct {
	event.Signal
	cmd command.Command
}

// maxReason bounds the people's words that an entry keeps, in characters.
const maxReason = 2000

func clip(text string) string {
	if runes := []rune(text); len(runes) > maxReason {
		return string(runes[:maxReason]) + "…"
	}
	return text
}

// entry starts a ledger entry for the act.
func (j *judgement) entry(a act, kind ledger.Kind) ledger.Entry {
	return ledger.Entry{
		Source: a.Source, Kind: kind, At: a.At, Actor: a.Actor, Head: cmp.Or(a.Head, j.Pull.Head),
		Reason: clip(a.cmd.Reason), Self: j.isAuthor(a.Actor),
	}
}

// refuse records why an act does not count. It is never heard again.
func (j *judgement) refuse(a act, code, why string) {
	e := j.entry(a, ledger.Refusal)
	e.Code, e.Reason = code, clip(why)
	j.record(e)
}

// note records an act that changes nothing.
func (j *judgement) note(a act) {
	e := j.entry(a, ledger.Noted)
	e.Code = a.cmd.Verb
	j.record(e)
}

func (j *judgement) accepts(channel string) bool {
	return slices.Contains(j.Policy.Approval.Signals, channel)
}

func (j *judgement) hearSignals() {
	for i, sig := range j.Signals {
		if j.out.Deferred {
			return
		}
		if j.book.sources[sig.Source] || j.isApp(sig.Actor) {
			continue
		}
		a := act{Signal: sig}
		if sig.Kind == event.Comment {
			j.hearCommand(a)
			continue
		}
		if j.Unreadable != "" {
			continue
		}
		switch label := strings.EqualFold(sig.Text, j.Policy.Approval.Label); {
		case sig.Kind == event.Approved:
			j.hearApprovingReview(a)
		case sig.Kind == event.Changes:
			j.hearChangesRequested(a)
		case sig.Kind == event.Dismissed:
			j.hearDismissal(a)
		case sig.Kind == event.Labeled && label:
			j.hearApproval(a, "label")
		case sig.Kind == event.Unlabeled && label:
			j.hearUnlabel(a, j.Signals[:i])
		case sig.Kind == event.Button:
			j.hearButton(a)
		}
	}
}

func (j *judgement) hearButton(a act) {
	switch a.Text {
	case event.ApproveSpec:
		j.hearApproval(a, "button")
	case event.RejectSpec:
		a.cmd.Reason = "No reason was given with the button."
		j.hearRejection(a)
	case event.ApproveCode:
		j.hearCodeButton(a)
	}
}

func (j *judgement) hearCommand(a act) {
	var ok bool
	if a.cmd, ok = command.Parse(a.Text); !ok {
		return
	}
	verb := a.cmd.Verb
	loosens := slices.Contains([]string{"approve", "no-spec", "waive", "override", "authorize", "resume"}, verb)
	switch {
	case a.cmd.Err != "":
		j.refuse(a, "malformed", a.cmd.Err)
	case verb == "help" || verb == "show":
		j.note(a)
	case loosens && !j.accepts("command"):
		j.refuse(a, "signal-off", "`/specwarrant "+verb+"` loosens the gate, and the policy's `approval.signals` leaves out `command`. "+
			"To approve a spec, "+j.ways()+". An admin can add `command` to the policy.")
	case verb == "override":
		j.hearOverride(a)
	case j.Unreadable != "":
	case verb == "approve":
		j.hearApproval(a, "command")
	case verb == "reject":
		j.hearRejection(a)
	case verb == "no-spec":
		j.hearNoSpec(a)
	case verb == "waive":
		j.hearWaiver(a)
	default:
		j.hearScope(a)
	}
}

// ways says how the policy lets a spec be approved.
func (j *judgement) ways() string {
	var ways []string
	for _, way := range [][2]string{
		{"review", "submit an approving review"},
		{"label", "add the label `" + j.Policy.Approval.Label + "`"},
		{"button", "press Approve spec on the check"},
		{"command", "comment `/specwarrant approve`"},
	} {
		if j.accepts(way[0]) {
			ways = append(ways, way[1])
		}
	}
	switch last := len(ways) - 1; last {
	case -1:
		return "first add a signal to the policy's `approval.signals`"
	case 0:
		return ways[0]
	default:
		return "do one of these: " + strings.Join(ways[:last], ", ") + ", or " + ways[last]
	}
}

// refuseActor refuses an act because of who did it, and reports whether it did.
func (j *judgement) refuseActor(a act, why string) bool {
	if why == "" {
		return false
	}
	next := "An approver can " + j.ways() + "."
	if a.Kind == event.Comment {
		next = "Someone who may can comment `" + form(a.cmd.Verb) + "`."
	}
	j.refuse(a, "not-allowed", "This does not count: "+why+". "+next)
	return true
}

func form(verb string) string {
	switch verb {
	case "approve":
	case "waive":
		verb += " ID REASON"
	case "authorize":
		verb += " @AGENT"
	default:
		verb += " REASON"
	}
	return "/specwarrant " + verb
}

// overtaken refuses an act that loosens the gate when a later stop was heard
// first, as when its webhook came late, and reports whether it did.
func (j *judgement) overtaken(a act) bool {
	stop, ok := j.book.last(func(e *ledger.Entry) bool {
		return e.Kind.Tightens() && e.Kind != ledger.Withdraw && e.At.After(a.At)
	})
	if ok {
		j.refuse(a, "overtaken", "This reached the App after a later decision by "+stop.Actor.Login+", so it does not count. Do it again if it still holds.")
	}
	return ok
}
