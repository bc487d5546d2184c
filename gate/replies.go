package gate

import (
	"fmt"
	"strings"

	"specwarrant/internal/format/command"
	"specwarrant/internal/record/ledger"
)

// reply answers this pull request's signals, once each, from the ledger.
func (j *judgement) reply() {
	warranted := map[[2]string]bool{}
	for e := range j.book.all() {
		if e.Kind == ledger.Warrant {
			warranted[[2]string{e.Source, e.Digest}] = true
		}
	}
	var refusal *ledger.Entry
	for e := range j.book.all() {
		if e.PR != j.Pull.Number || e.Kind == ledger.Commit {
			continue
		}
		if e.Kind == ledger.Refusal {
			refusal = e
		} else if refusal != nil && refusal.Source != e.Source && e.Kind != ledger.Noted {
			refusal = nil
		}
		text := j.answer(e, warranted[[2]string{e.Source, e.Digest}])
		if text == "" {
			continue
		}
		j.out.Show = e.Kind == ledger.Noted && e.Code == "show"
		if last := len(j.out.Replies) - 1; last >= 0 && j.out.Replies[last].Source == e.Source {
			if !strings.Contains(j.out.Replies[last].Text, text) {
				j.out.Replies[last].Text += " " + text
			}
			continue
		}
		j.out.Replies = append(j.out.Replies, Reply{Source: e.Source, To: e.Actor.Login, Text: text, Refused: e.Kind == ledger.Refusal})
	}
	if refusal != nil && j.out.Report.Verdict != Pass {
		j.add(Finding{
			Code: codeApprovalRefused, Who: Human, Message: "To " + refusal.Actor.Login + ": " + refusal.Reason,
			Next: "A refused signal stays refused. Give it again once the cause is gone.",
		})
	}
}

func (j *judgement) answer(e *ledger.Entry, warranted bool) string {
	switch e.Kind {
	case ledger.Refusal:
		return e.Reason
	case ledger.Noted:
		switch e.Code {
		case "help":
			return command.Help
		case "show":
			return "This comment shows the brief, and the check has the full report."
		}
		return e.Reason
	case ledger.Vote:
		if warranted {
			return ""
		}
		return fmt.Sprintf("Your approval of `%s` at `%.19s` is recorded. The check says who else is needed, or that the text has changed.", e.Path, e.Digest)
	case ledger.Warrant:
		return fmt.Sprintf("`%s` is approved at `%.19s`.", e.Path, e.Digest)
	case ledger.Reject:
		return fmt.Sprintf("`%s` is rejected at `%.19s`: %s", e.Path, e.Digest, e.Reason)
	case ledger.Withdraw:
		if e.Digest != "" {
			return fmt.Sprintf("That approval of `%s` is withdrawn.", e.Path)
		}
	case ledger.NoSpec:
		return "The files on the default route now need a review and no spec."
	case ledger.Waive:
		return fmt.Sprintf("%s is waived for the code as it is at `%.7s`.", e.Criterion, e.Head)
	case ledger.Override:
		return fmt.Sprintf("The head `%.7s` is overridden.", e.Head)
	case ledger.Open, ledger.Pause, ledger.Resume, ledger.End:
		return scopeAnswer(e)
	default:
	}
	return ""
}

func scopeAnswer(e *ledger.Entry) string {
	switch agent := e.Scope.Agent.Login; e.Kind {
	case ledger.Pause:
		return "The scope of " + agent + " is paused."
	case ledger.End:
		return "The scope of " + agent + " has ended."
	default:
		text := agent + " has an active scope"
		if len(e.Scope.Paths) > 0 {
			text += " on " + ticked(e.Scope.Paths)
		}
		if !e.Scope.Expires.IsZero() {
			text += " until " + stamp(e.Scope.Expires)
		}
		if len(e.Scope.Accepted) > 0 {
			text += ", which accepts its pushes " + short(e.Scope.Accepted)
		}
		return text + "."
	}
}
