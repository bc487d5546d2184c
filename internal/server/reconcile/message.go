package reconcile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"specwarrant/internal/format/aiwf"
	"specwarrant/internal/record/ledger"
)

// triggers finds what GitHub acts on in a commit message: mentions, issues to
// close, and "[skip ci]".
var triggers = regexp.MustCompile(`(?i)[@#\[]|gh-|://`)

// inert breaks those with a word joiner, which shows as nothing.
func inert(text string) string { return triggers.ReplaceAllString(text, "$0\u2060") }

func sourceTrailer(source string) string { return "specwarrant-source: " + source }

// commitMessage gives a decision's commit pr-autopilot's subject and aiwf's trailers.
func commitMessage(entries, history []ledger.Entry) (headline, body string) {
	e := entries[0]
	var ids []string
	for _, other := range entries {
		ids = append(ids, other.Claim)
	}
	id, by := inert(strings.Join(sorted(ids), ", ")), e.Actor.Login
	verb, to := string(e.Kind), stateAfter(e)
	var subject string
	switch e.Kind {
	case ledger.Warrant:
		verb, subject = "approve", fmt.Sprintf("approve spec for %s by %s", id, by)
	case ledger.Reject:
		subject = fmt.Sprintf("user rejected spec for %s — back to spec_revising", id)
	case ledger.Withdraw:
		subject = fmt.Sprintf("withdraw approval of spec for %s by %s", id, by)
	default:
		// aiwf has one verb for all that happens to a scope.
		verb, to = "authorize", ""
		subject = fmt.Sprintf("%s %s on %s by %s", e.Kind, e.Scope.Agent.Login, id, by)
		if e.Kind == ledger.Open {
			to = "ai/" + e.Scope.Agent.Login
		}
	}
	trailers := []aiwf.Trailer{
		{Key: "verb", Value: verb}, {Key: "entity", Value: e.Claim}, {Key: "actor", Value: "human/" + by}, {Key: "to", Value: to},
		{Key: "scope", Value: scopeTrailer(entries)}, {Key: "reason", Value: inert(e.Reason)},
	}
	if e.Kind == ledger.Open && e.Scope.Force {
		trailers = append(trailers, aiwf.Trailer{Key: "force", Value: inert(e.Reason)})
	}
	for _, sha := range scopesEndedBy(e, history) {
		trailers = append(trailers, aiwf.Trailer{Key: "scope-ends", Value: sha})
	}
	headline, body = aiwf.Format("chore(pr-autopilot): "+subject, trailers...)
	return headline, strings.TrimRight(body, "\n") + "\n" + sourceTrailer(e.Source) + "\n"
}

func scopeTrailer(entries []ledger.Entry) string {
	switch entries[len(entries)-1].Kind {
	case ledger.Open:
		return "opened"
	case ledger.Pause:
		return "paused"
	case ledger.Resume:
		return "resumed"
	default:
		return ""
	}
}

// scopesEndedBy returns the commits that opened the scopes which e ends.
func scopesEndedBy(e ledger.Entry, history []ledger.Entry) []string {
	var sources, commits []string
	for _, o := range history {
		switch {
		case o.Kind == ledger.Commit && o.Head != "" && slices.Contains(sources, o.Target):
			endsThisScope := e.Kind == ledger.End && e.Target == o.Target
			if e.Kind == ledger.Reject || endsThisScope {
				commits = append(commits, o.Head)
			}
		case o.Seq >= e.Seq || o.Claim != e.Claim:
		case o.Kind == ledger.Open:
			sources = append(sources, o.Source)
		case o.Kind == ledger.Reject:
			sources, commits = nil, nil
		}
	}
	return commits
}
