package checks

import "specwarrant/gate"

// Comment is the body of a pull request's one comment, or "" if it needs none.
// It names no head and counts no tokens, so a push that changes nothing for
// its reader leaves it as it is.
func Comment(d gate.Decision, c Context) string {
	nothingToSay := d.Report.Route == gate.Exempt && len(d.Replies) == 0
	if d.Observe || nothingToSay {
		return ""
	}
	top := "## specwarrant: " + prose(d.Title) + "\n\n"
	bottom := replies(d.Replies)
	if c.RepoURL != "" {
		bottom += "The [check](" + c.pullURL() + "/checks) has the details. "
	}
	bottom += "For the commands, comment `/specwarrant help`.\n"
	shown := d.Report.Specs
	if !d.Show {
		shown, _ = partition(shown, waits)
	}
	return top + briefs(shown, d.Report.Findings, links{}, maxBody-len(top)-len(bottom)) + bottom
}
