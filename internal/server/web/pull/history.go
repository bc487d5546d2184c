package pull

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/record/ledger"
)

const maxEvents = 100

// history is the decisions on a pull request and on its specs, the newest first.
type history struct {
	Events []event
	// More counts the older ones, which are not shown.
	More   int
	Unread bool
}

type event struct {
	At time.Time
	// What is a sentence, and Reason the words that a person gave with it.
	What, Reason string
	// Elsewhere is the pull request in which it happened, unless that is this one.
	Elsewhere int
	URL       string
}

func historyOf(entries []ledger.Entry, number int, at links) history {
	// A vote that completes an approval is told with that approval.
	approved := map[[2]string]bool{}
	for _, e := range entries {
		if e.Kind == ledger.Warrant {
			approved[[2]string{e.Source, e.Digest}] = true
		}
	}
	var events []event
	for _, e := range slices.Backward(entries) {
		told := event{At: e.At, What: sentence(e), Reason: e.Reason, URL: at.decision(e.PR, e.Source)}
		if e.PR != number {
			told.Elsewhere = e.PR
		}
		isVoteInApproval := e.Kind == ledger.Vote && approved[[2]string{e.Source, e.Digest}]
		isOwnDelivery := e.Kind == ledger.Deliver && e.PR == number
		if told.What != "" && !isVoteInApproval && !isOwnDelivery {
			events = append(events, told)
		}
	}
	// A decision whose webhook was lost is recorded after later ones.
	slices.SortStableFunc(events, func(a, b event) int { return b.At.Compare(a.At) })
	var h history
	h.Events, h.More = first(events, maxEvents)
	return h
}

// sentence is empty for the App's own bookkeeping.
func sentence(e ledger.Entry) string {
	who := cmp.Or(e.Actor.Login, "Somebody")
	spec := fmt.Sprintf("`%s` at version `%.12s`", cmp.Or(e.Claim, e.Path), strings.TrimPrefix(e.Digest, "sha256:"))
	if e.Tests != nil && len(e.Tests.Pins) > 0 {
		spec += ", with its tests"
	}
	switch e.Kind {
	case ledger.Vote:
		return who + " approved " + spec + ". That was not enough alone."
	case ledger.Warrant:
		return approvers(e) + " approved " + spec + "."
	case ledger.Reject:
		return who + " rejected " + spec + "."
	case ledger.Withdraw:
		return withdrawal(e, who, spec)
	case ledger.Review:
		return fmt.Sprintf("%s approved the pull request at `%.7s`.", who, e.Head)
	case ledger.Changes:
		return who + " requested changes."
	case ledger.NoSpec:
		return who + " let this go without a spec."
	case ledger.Waive:
		return fmt.Sprintf("%s waived `%s` for the code at `%.7s`.", who, e.Criterion, e.Head)
	case ledger.Override:
		return fmt.Sprintf("%s overrode the check for `%.7s`.", who, e.Head)
	case ledger.Open, ledger.Pause, ledger.Resume, ledger.End:
		return who + " " + scopeChange(e) + "."
	case ledger.Refusal:
		return "The App refused what " + who + " asked."
	case ledger.Fail:
		return fmt.Sprintf("The verifier %s failed `%s`.", who, e.Criterion)
	case ledger.Deliver:
		return "A merge brought " + spec + " to the default branch."
	case ledger.Merge:
		if e.Receipt != nil && e.Receipt.Bypassed {
			return who + " merged this, though the check did not pass."
		}
		return who + " merged this."
	case ledger.Noted, ledger.Commit:
	}
	return ""
}

func approvers(e ledger.Entry) string {
	var logins []string
	for _, a := range e.Approvers {
		logins = append(logins, a.Login)
	}
	return cmp.Or(strings.Join(logins, " and "), e.Actor.Login)
}

func withdrawal(e ledger.Entry, who, spec string) string {
	switch {
	case e.Code == "dismiss":
		return who + " dismissed a request for changes."
	case e.Path != "":
		return who + " withdrew an approval of " + spec + "."
	}
	return who + " withdrew an earlier decision."
}

var scopeVerbs = map[ledger.Kind]string{ledger.Open: "authorized", ledger.Pause: "paused", ledger.Resume: "resumed", ledger.End: "ended"}

func scopeChange(e ledger.Entry) string {
	if e.Code == ledger.Hold || e.Scope == nil {
		return scopeVerbs[e.Kind] + " this work"
	}
	words := scopeVerbs[e.Kind] + " the work of " + e.Scope.Agent.Login
	if e.Kind == ledger.Open && len(e.Scope.Paths) > 0 {
		words += " on `" + strings.Join(e.Scope.Paths, "`, `") + "`"
	}
	return words
}
