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
	repliesRoom = 12 << 10
)

// summary is the brief: what is asked and of whom, then what they decide on,
// then why it is asked.
func summary(d gate.Decision, c Context, omittedAnnotations int) string {
	r := d.Report
	blocking, notes := partition(r.Findings, isBlocking)
	at := links{repo: c.RepoURL, head: r.Head}

	var top strings.Builder
	if d.Observe {
		fmt.Fprintf(&top, "**Observe mode:** this check blocks nothing. In enforce mode it would %s.\n\n", wouldDo(r))
	}
	top.WriteString(steps(blocking, at))
	if r.Verdict == gate.Pass {
		top.WriteString("### Nothing is needed\n\n" + prose(d.Title) + "\n\n")
	}
	top.WriteString(doubts(r, at, doubtsRoom))

	general := slices.DeleteFunc(notes, func(f gate.Finding) bool {
		return slices.ContainsFunc(r.Specs, func(s gate.SpecReport) bool { return reviews(f, s) })
	})
	bottom := list(notesRoom, "### Notes\n\n", general, at.finding) + route(r) +
		list(factsRoom, "### Agent scopes\n\n", r.Scopes, scope) +
		list(factsRoom, "### Exceptions\n\n", r.Exceptions, exception) +
		model(r.Model) + replies(d.Replies)
	if omittedAnnotations > 0 {
		bottom += fmt.Sprintf("_%d annotations not shown, for lack of room._\n", omittedAnnotations)
	}
	return top.String() + briefs(r.Specs, r.Findings, at, maxBody-top.Len()-len(bottom)) + bottom
}

// steps lists the blocking findings by whose move they wait for.
func steps(blocking []gate.Finding, at links) string {
	authors, rest := partition(blocking, func(f gate.Finding) bool { return f.Who == gate.Author })
	machines, humans := partition(rest, func(f gate.Finding) bool { return f.Who == gate.Machine })
	others := list(stepsRoom*3/8, "### Next, for a reviewer\n\n", humans, at.step) +
		list(stepsRoom/4, "### In progress\n\n", machines, at.step)
	return list(stepsRoom-len(others), "### Next, for the author\n\n", authors, at.step) + others
}

// step puts what to do before why.
func (l links) step(f gate.Finding) string {
	if f.Next == "" {
		return l.finding(f)
	}
	if f.Line <= 1 && strings.Contains(f.Message, "`"+f.File+"`") {
		// The message already names the file, so a link to line 1 would add nothing.
		f.File = ""
	}
	return "- " + prose(f.Next) + "\n  - " + prose(f.Message) + " " + l.source(f) + "\n"
}

func (l links) finding(f gate.Finding) string {
	line := "- " + prose(f.Message) + " " + l.source(f)
	if f.Next != "" {
		line += " " + prose(f.Next)
	}
	return line + "\n"
}

func (l links) source(f gate.Finding) string {
	if f.File == "" {
		return "(" + code(f.Code) + ")"
	}
	return "(" + code(f.Code) + ", " + l.line(f.File, f.Line) + ")"
}

var needNames = map[string]string{
	"approval": "An approved spec",
	"coverage": "Covered criteria",
	"review":   "An owner's code review",
}

func route(r gate.Report) string {
	out := "### Route: " + code(string(r.Route)) + "\n\n" + list(factsRoom, "", r.Needs, func(n gate.Need) string {
		name, ok := needNames[n.Need]
		if !ok {
			name = code(n.Need)
		}
		if n.File == "" {
			return fmt.Sprintf("- %s: rule %s\n", name, code(n.Rule))
		}
		return fmt.Sprintf("- %s: rule %s, for %s\n", name, code(n.Rule), code(n.File))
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

// replies shows the latest answers, newest first. They are quoted, so that a
// command in one is not a command.
func replies(all []gate.Reply) string {
	const most, maxReply = 5, 4000
	latest := slices.Clone(all[max(len(all)-most, 0):])
	slices.Reverse(latest)
	return list(repliesRoom, "### Replies\n\n", latest, func(r gate.Reply) string {
		lead := "> To " + code(r.To)
		if r.Refused {
			lead += " (**refused**)"
		}
		lines := slices.DeleteFunc(strings.Split(clip(r.Text, maxReply), "\n"), func(line string) bool { return prose(line) == "" })
		return lead + ":\n" + list(repliesRoom*3/4, "", lines, func(line string) string {
			return "> " + prose(line) + "  \n"
		})
	})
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
