package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/format/command"
	"specwarrant/internal/record/ledger"
)

// replyResult holds the App's answers to this pull request's signals.
type replyResult struct {
	replies []Reply
	// show is true when the latest answer is to a request for the brief.
	show bool
	// lastRefusal is set while no other signal has decided anything since.
	lastRefusal *ledger.Entry
}

// replyTo answers each signal once, from the ledger.
func replyTo(in inputs) replyResult {
	warranted := map[[2]string]bool{}
	for e := range in.index.all() {
		if e.Kind == ledger.Warrant {
			warranted[[2]string{e.Source, e.Digest}] = true
		}
	}
	var r replyResult
	var sentences []string
	// decided counts the replies that came before the last decision.
	decided := 0
	for e := range in.index.all() {
		if e.PR != in.Pull.Number || e.Kind == ledger.Commit {
			continue
		}
		if e.Kind == ledger.Refusal {
			r.lastRefusal = e
		} else if r.lastRefusal != nil && r.lastRefusal.Source != e.Source && e.Kind != ledger.Noted {
			r.lastRefusal, decided = nil, len(r.replies)
		}
		text := answer(in, e, warranted[[2]string{e.Source, e.Digest}])
		if text == "" {
			continue
		}
		r.show = e.Kind == ledger.Noted && e.Code == "show"
		if len(r.replies) == 0 || r.replies[len(r.replies)-1].Source != e.Source {
			r.replies, sentences = append(r.replies, Reply{Source: e.Source, To: e.Actor.Login}), nil
		}
		last := &r.replies[len(r.replies)-1]
		sentences = appendNew(sentences, text)
		last.Text, last.Refused = strings.Join(sentences, " "), last.Refused || e.Kind == ledger.Refusal
	}
	for i := decided; i < len(r.replies); i++ {
		r.replies[i].Standing = r.replies[i].Refused
	}
	return r
}

func answer(in inputs, e *ledger.Entry, warranted bool) string {
	switch e.Kind {
	case ledger.Refusal:
		return e.Reason
	case ledger.Noted:
		switch e.Code {
		case "help":
			return command.Help
		case "show":
			return "This comment shows the spec, and the check has the full report."
		case ledger.RejectedCriteria:
			return ""
		}
		return e.Reason
	case ledger.Vote:
		if warranted {
			return ""
		}
		return fmt.Sprintf("Your approval of `%s` at `%.19s` is recorded. ", e.Path, e.Digest) +
			cmp.Or(outdatedText(in, e), "It was not enough alone, and the check names anyone who is still needed.")
	case ledger.Warrant:
		return strings.TrimSpace(fmt.Sprintf("`%s` is approved at `%.19s`. %s", e.Path, e.Digest, outdatedText(in, e)))
	case ledger.Reject:
		text := fmt.Sprintf("`%s` is rejected at `%.19s`: %s", e.Path, e.Digest, e.Reason)
		if !hasReason(e) {
			text += " To give one, comment `" + usage("reject") + "`."
		}
		return text
	case ledger.Withdraw:
		if e.Code == "dismiss" {
			return "That request for changes is dismissed."
		}
		if e.Path != "" {
			return fmt.Sprintf("That approval of `%s` is withdrawn.", e.Path)
		}
	case ledger.Changes:
		if e.Code == ledger.Hold {
			return "This pull request is held until you approve it, or reject its spec as it is now."
		}
	case ledger.NoSpec:
		return "The files that your `no-spec` can lower now need a review and no spec."
	case ledger.Waive:
		return fmt.Sprintf("%s is waived for the code as it is at `%.7s`.", e.Criterion, e.Head)
	case ledger.Override:
		return fmt.Sprintf("The head `%.7s` is overridden.", e.Head)
	case ledger.Open, ledger.Pause, ledger.Resume, ledger.End:
		if wasPaused(in, e) {
			return "This work was already paused. To go on, comment `" + usage("resume") + "`."
		}
		return scopeAnswer(e)
	default:
	}
	return ""
}

// outdatedText says so if an entry is about a text that the pull request no longer has.
func outdatedText(in inputs, e *ledger.Entry) string {
	if in.Unreadable != "" || slices.ContainsFunc(in.Change.Specs, func(s change.Spec) bool { return s.Digest == e.Digest }) {
		return ""
	}
	return "The spec has changed since, and that does not cover the new text."
}

// wasPaused reports whether e pauses a scope that an earlier command had paused.
func wasPaused(in inputs, e *ledger.Entry) bool {
	if e.Kind != ledger.Pause {
		return false
	}
	before := in.index.last(func(o *ledger.Entry) bool {
		return o.Seq < e.Seq && o.Scope != nil && o.Target == e.Target && o.Claim == e.Claim && o.Scope.Agent.ID == e.Scope.Agent.ID
	})
	return before != nil && before.Kind == ledger.Pause && before.Source != e.Source
}

func scopeAnswer(e *ledger.Entry) string {
	if e.Code == ledger.Hold && e.Kind == ledger.Resume {
		return "The pause is lifted."
	}
	if e.Code == ledger.Hold && e.Kind == ledger.Pause {
		return "This work is paused."
	}
	switch agent := e.Scope.Agent.Login; e.Kind {
	case ledger.Pause:
		return "The scope of " + agent + " is paused."
	case ledger.End:
		return "The scope of " + agent + " has ended."
	default:
		text := agent + " has an active scope"
		if len(e.Scope.Paths) > 0 {
			text += " on " + codeList(e.Scope.Paths)
		}
		if !e.Scope.Expires.IsZero() {
			text += " until " + timestamp(e.Scope.Expires)
		}
		if len(e.Scope.Accepted) > 0 {
			text += ", which accepts its pushes " + shortSHAs(e.Scope.Accepted)
		}
		return text + "."
	}
}
