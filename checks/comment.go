package checks

import (
	"strings"

	"specwarrant/gate"
)

const (
	commentHeading = "## specwarrant: "
	// settledHeading stays true through pushes, reviews and the merge, each of which would otherwise cost a write.
	settledHeading = commentHeading + "The check shows where this stands"
)

// Comment is the body of a pull request's one comment, or "" if it needs none.
// It names no head and counts no tokens, so a push that changes nothing for
// its reader leaves it as it is.
func Comment(d gate.Decision, c Context) string {
	nothingToSay := d.Report.Route == gate.Exempt && len(d.Replies) == 0
	if d.Observe || nothingToSay {
		return ""
	}
	refusals, bottom := replies(d.Replies)
	// What is said of the code differs with every push, so only the check has it.
	asks, _ := partition(d.Report.Findings, func(f gate.Finding) bool {
		return f.Blocking && (strings.HasPrefix(f.Code, "approval-") || strings.HasPrefix(f.Code, "spec-"))
	})
	toSpecs, _ := partition(d.Revisions, func(r gate.Revision) bool { return r.Act != gate.Reviewed })
	asked := refusals + twin(c) + steps(asks, links{}) + revisions(toSpecs, links{}, changesRoom)
	top := commentHeading + prose(d.Title) + "\n\n" + asked
	if asked == "" {
		top = settledHeading + "\n\n"
	}
	if c.RepoURL != "" {
		bottom += "The [check](" + c.checksURL() + ") has the details and any buttons. "
	}
	bottom += "For the commands, comment `/specwarrant help`.\n"
	shown := d.Report.Specs
	if !d.Show {
		shown, _ = partition(shown, waits)
	}
	return top + briefs(shown, d.Report.Findings, links{}, maxBody-len(top)-len(bottom)) + bottom
}

// MergedComment is a pull request's comment once it has merged. Only a heading that asked for a next step changes.
func MergedComment(comment string) string {
	heading, rest, _ := strings.Cut(comment, "\n")
	if heading == settledHeading {
		return comment
	}
	return commentHeading + "Merged\n" + rest
}
