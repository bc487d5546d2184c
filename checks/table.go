package checks

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"specwarrant/gate"
)

// links makes permalinks into a head. The zero value makes none.
type links struct{ repo, head string }

// line names a file, and a line of it unless that is 0.
func (l links) line(path string, line int) string {
	label, anchor := oneLine(path, maxName-16), ""
	if line > 0 {
		label, anchor = fmt.Sprintf("%s:%d", label, line), fmt.Sprintf("#L%d", line)
	}
	return l.link(label, path, anchor)
}

// link shows label, and leads to a file at the head.
func (l links) link(label, path, anchor string) string {
	segments := strings.Split(l.head+"/"+path, "/")
	// A browser resolves "..", which would lead out of the repository.
	if l.repo == "" || label == "" || len(path) > maxName*2 || slices.Contains(segments, "..") {
		return code(label)
	}
	for i, s := range segments {
		segments[i] = strings.ReplaceAll(url.QueryEscape(s), "+", "%20")
	}
	return fmt.Sprintf("[%s](%s/blob/%s%s)", code(label), l.repo, strings.Join(segments, "/"), anchor)
}

// owing is a criterion and the spec that holds it.
type owing struct {
	gate.CriterionReport
	spec int
}

// owed returns every spec's criteria: the failed, then those with hollow evidence or none, then the rest.
func owed(r gate.Report) []owing {
	var all []owing
	for i, s := range r.Specs {
		for _, c := range s.Criteria {
			all = append(all, owing{c, i})
		}
	}
	failed, rest := partition(all, func(c owing) bool { return c.Failed })
	bare, rest := partition(rest, func(c owing) bool {
		return c.Rung == gate.RungNone || slices.ContainsFunc(c.Citations, func(l gate.CitedLine) bool { return l.Hollow != "" })
	})
	return slices.Concat(failed, bare, rest)
}

// table shows the evidence for each criterion, and then the tagged tests, within room bytes.
func table(r gate.Report, at links, room int) string {
	tests := taggedTests(r, at, room/2)
	// With many criteria, every row matters more than links and whole clauses in some.
	rows := evidenceRows(r, at, maxName, maxBody)
	if len(rows) > room-len(tests) {
		tests = taggedTests(r, links{}, room/3)
		rows = evidenceRows(r, links{}, maxName/3, room-len(tests))
	}
	return rows + tests
}

func evidenceRows(r gate.Report, at links, clauseRoom, room int) string {
	all := owed(r)
	// Before there is code, the table would only repeat the criteria.
	if !slices.ContainsFunc(all, func(c owing) bool { return isJudged(c.CriterionReport) || len(c.Citations) > 0 || c.Note != "" }) {
		return ""
	}
	columns := []string{"Criterion", "Status", "What it says", "Evidence", "Checked by"}
	if slices.ContainsFunc(all, func(c owing) bool { return c.Proof != nil }) {
		columns = append(columns, "Proof")
	}
	heading := "### Where each criterion is met\n\n"
	if slices.ContainsFunc(all, func(c owing) bool {
		return c.Criterion.Detail != "" || max(len(c.Criterion.Given), len(c.Criterion.When), len(c.Criterion.Then)) > clauseRoom
	}) {
		heading += "_Some criteria are shortened here. The spec has them whole._\n\n"
	}
	heading += row(columns...) + strings.Repeat("|---", len(columns)) + "|\n"
	return list(room, heading, all, func(c owing) string {
		id := code(c.Name())
		if len(r.Specs) > 1 {
			id = code(r.Specs[c.spec].ID) + " " + id
		}
		rung := prose(string(c.Rung))
		switch {
		case c.Failed && c.Rung == gate.RungNone:
			rung = "**not met**"
		case c.Failed:
			rung += ", but **failed**"
		case c.Rung == gate.RungNone:
			rung = "no evidence"
		}
		var said []string
		for _, cl := range clauses(c.Criterion) {
			said = append(said, "**"+cl.keyword+"** "+prose(clip(cl.text, clauseRoom)))
		}
		cells := []string{id, rung + because(c.Note), strings.Join(said, " "), at.cited(c.Citations), code(c.Judge), proofCell(c.Proof)}
		return row(cells[:len(columns)]...)
	})
}

func (l links) cited(citations []gate.CitedLine) string {
	const most = 6
	var parts []string
	for _, c := range first(citations, most) {
		part := strings.TrimSpace(l.line(c.File, c.Line) + " " + code(c.Quote))
		if c.Clause != "" {
			part = prose(clip(c.Clause, 16)) + ": " + part
		}
		if c.Test != "" {
			part += " test " + code(c.Test)
		}
		if c.Outside {
			part += " (outside the diff)"
		}
		if c.Hollow != "" {
			part += " (**hollow**)"
		}
		parts = append(parts, part)
	}
	if len(citations) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(citations)-most))
	}
	return strings.Join(parts, ", ")
}
