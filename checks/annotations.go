package checks

import (
	"cmp"
	"slices"
	"strings"

	"specwarrant/gate"
)

const (
	// maxAnnotations keeps a run to ten calls, since GitHub takes 50 in each.
	maxAnnotations = 500
	maxPath        = 4096
)

// Annotation is a note on a line of the head. GitHub shows it as plain text.
type Annotation struct {
	Path string
	Line int
	// Level is "failure", "warning" or "notice".
	Level          string
	Title, Message string
}

// annotations returns the blocking findings, the citations and then the other
// findings, and how many did not fit.
func annotations(d gate.Decision) (all []Annotation, omitted int) {
	blocking, notes := partition(d.Report.Findings, isBlocking)
	for _, f := range blocking {
		level := "warning"
		if f.Who == gate.Author && !d.Observe {
			level = "failure"
		}
		all = append(all, findingNote(f, level))
	}
	for _, c := range owed(d.Report) {
		for _, cite := range c.Citations {
			all = append(all, citationNote(c.CriterionReport, cite))
		}
	}
	for _, f := range notes {
		all = append(all, findingNote(f, "notice"))
	}
	all = slices.DeleteFunc(all, func(a Annotation) bool { return a.Path == "" || len(a.Path) > maxPath })
	all = slices.Compact(all)
	for i, a := range all {
		all[i].Line, all[i].Title = max(a.Line, 1), oneLine(a.Title, maxTitle)
		all[i].Message = cmp.Or(strings.TrimSpace(a.Message), all[i].Title, "specwarrant")
	}
	kept := min(len(all), maxAnnotations)
	return all[:kept], len(all) - kept
}

func findingNote(f gate.Finding, level string) Annotation {
	message := oneLine(f.Message, maxSentence)
	if f.Next != "" {
		message += "\nNext: " + oneLine(f.Next, maxSentence)
	}
	return Annotation{Path: f.File, Line: f.Line, Level: level, Title: f.Code, Message: message}
}

func citationNote(c gate.CriterionReport, cite gate.CitedLine) Annotation {
	var lines []string
	for _, cl := range clauses(c.Criterion) {
		if cite.Clause == "" || strings.EqualFold(cite.Clause, cl.keyword) {
			lines = append(lines, cl.keyword+" "+oneLine(cl.text, maxSentence))
		}
	}
	if cite.Test != "" {
		lines = append(lines, "Test: "+oneLine(cite.Test, maxName))
	}
	if cite.Outside {
		lines = append(lines, "This line is outside the diff. Does the change rely on it?")
	}
	title := "Cited for " + oneLine(c.Name(), maxName)
	if cite.Clause != "" {
		title += " (" + oneLine(cite.Clause, maxName) + ")"
	}
	return Annotation{Path: cite.File, Line: cite.Line, Level: "notice", Title: title, Message: strings.Join(lines, "\n")}
}
