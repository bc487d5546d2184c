package checks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/record/ledger"
)

// Bytes that each part of the summary may take. The specs get what is left.
const (
	stepsRoom   = 16 << 10
	doubtsRoom  = 6 << 10
	notesRoom   = 4 << 10
	factsRoom   = 3 << 10
	repliesRoom = 6 << 10
	changesRoom = 12 << 10
)

// summary gives any refusal, what is asked and of whom, what has changed since they
// last looked, what they decide on, and then why it is asked.
func summary(d gate.Decision, c Context, omittedAnnotations, room int) string {
	r := d.Report
	blocking, notes := partition(r.Findings, isBlocking)
	at := links{repo: c.RepoURL, head: r.Head}

	var top strings.Builder
	if d.Observe {
		fmt.Fprintf(&top, "**Observe mode:** this check blocks nothing. In enforce mode it would %s.\n\n", wouldDo(r))
	}
	refusals, answers := replies(d.Replies)
	top.WriteString(refusals + twin(c) + steps(blocking, at))
	if r.Verdict == gate.Pass {
		top.WriteString("### Nothing is needed\n\n" + prose(d.Title) + "\n\n")
	}
	top.WriteString(uncommitted(c))
	top.WriteString(revisions(d.Revisions, at, changesRoom) + doubts(r, at, doubtsRoom))

	general := slices.DeleteFunc(notes, func(f gate.Finding) bool {
		isAbove := f.Code == "approval-refused" && refusals != ""
		return isAbove || slices.ContainsFunc(r.Specs, func(s gate.SpecReport) bool { return reviews(f, s) })
	})
	bottom := at.findings(notesRoom, "### Notes\n\n", general) + route(r) +
		list(factsRoom, "### What agents may do\n\n", r.Scopes, scope) +
		list(factsRoom, "### Exceptions\n\n", r.Exceptions, exception) +
		model(r.Model) + answers
	if omittedAnnotations > 0 {
		bottom += fmt.Sprintf("_%d annotations not shown, for lack of room._\n", omittedAnnotations)
	}
	return top.String() + briefs(r.Specs, r.Findings, at, room-top.Len()-len(bottom)) + bottom
}

// pageLink leads to the App's page, which has room for what the check leaves out.
func pageLink(c Context) string {
	if c.PageURL == "" || len(c.PageURL) > maxSentence {
		return ""
	}
	return "[Open the full report](" + c.PageURL + "), with any criteria beside their tests and code.\n\n"
}

// uncommitted explains a claim file that is behind the App's record.
func uncommitted(c Context) string {
	if c.Uncommitted == "" {
		return ""
	}
	return "### The claim was not committed\n\n" + prose(oneLine(c.Uncommitted, 1000)) + "\n\nThe decision counts all the same. " +
		"If a rule is in the way, an admin can let the App bypass it on this branch, or set `approval.write_back: false`.\n\n"
}

// twin explains a check that two pull requests share.
func twin(c Context) string {
	if c.Twin == 0 {
		return ""
	}
	other := fmt.Sprintf("Pull request %d", c.Twin)
	if c.RepoURL != "" {
		other = fmt.Sprintf("[%s](%s/pull/%d)", other, c.RepoURL, c.Twin)
	}
	return fmt.Sprintf("**This is the result for pull request %d.** %s has the same commit, and GitHub keeps one check for both, "+
		"so neither can merge until both pass. Closing one ends that.\n\n", c.PR, other)
}

var needNames = map[string]string{
	"approval": "An approved spec",
	"coverage": "A test or citation for each criterion",
	"review":   "An owner's code review",
}

func route(r gate.Report) string {
	out := "### What the policy asks (route " + code(string(r.Route)) + ")\n\n" + list(factsRoom, "", r.Needs, func(n gate.Need) string {
		name, ok := needNames[n.Need]
		if !ok {
			name = code(n.Need)
		}
		rule := "rule " + code(n.Rule)
		if n.Floor {
			rule = "the organization's " + rule
		}
		if n.File == "" {
			return fmt.Sprintf("- %s: %s\n", name, rule)
		}
		return fmt.Sprintf("- %s: %s, for %s\n", name, rule, code(n.File))
	})
	if len(r.ReviewedBy) > 0 {
		out += "Code reviewed by " + codes(r.ReviewedBy) + ".\n\n"
	}
	return out
}

func scope(s gate.ScopeReport) string {
	line := fmt.Sprintf("- Agent %s is %s, by %s", code(s.Agent), prose(s.State), code(s.By))
	if len(s.Paths) > 0 {
		line += ", on " + codes(s.Paths)
	}
	if !s.Expires.IsZero() {
		line += ", until " + when(s.Expires)
	}
	return line + because(s.Reason) + "\n"
}

func exception(e ledger.Exception) string {
	return fmt.Sprintf("- %s by %s%s\n", code(string(e.Kind)+" "+e.Criterion), code(e.By.Login), because(e.Reason))
}

func because(reason string) string {
	if reason == "" {
		return ""
	}
	return ": " + prose(reason)
}

func when(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

func model(m *gate.ModelReport) string {
	if m == nil {
		return ""
	}
	budget := ""
	if m.Budget > 0 {
		budget = fmt.Sprintf(" of %d", m.Budget)
	}
	return fmt.Sprintf("### Model reviewer\n\nModel %s has judged %d of %d criteria, and used %d%s tokens.\n\n",
		code(m.Name), m.Judged, m.Total, m.Tokens, budget)
}

func isBlocking(f gate.Finding) bool { return f.Blocking }

// partition splits items, keeping their order.
func partition[T any](items []T, first func(T) bool) (yes, no []T) {
	for _, item := range items {
		if first(item) {
			yes = append(yes, item)
		} else {
			no = append(no, item)
		}
	}
	return yes, no
}
