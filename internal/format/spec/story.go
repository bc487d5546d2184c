package spec

import (
	"slices"
	"strings"
)

// A BMAD story is a spec and a work log in one file. Its agents update the
// status and write their record as they work, which must not end the approval.

var (
	storyTitle  = lazy(`^(?i:story) \d+[a-z]?[.-]\d+`)
	storyRecord = lazy(`^(?:dev agent record|file list|change ?log|qa results|senior developer review)$`)
	statusLabel = lazy(`^(?i)[*_]{0,2}status[*_]{0,2}:`)
	// Any other status stays in the digest, because it could say anything.
	storyStatus = lazy(`^(?:backlog|draft|drafted|approved|ready|ready-for-(?:dev|development|review|done)|` +
		`in-?progress|(?:in-)?review|blocked|done|completed?)$`)
	// recordFrame is what a record holds besides notes: the template's headings, and the list of files.
	recordFrame = lazy(`(?i)^(?:#+ (?:dev agent record|agent model used|context reference|debug log(?: references)?|` +
		`completion notes(?: list)?|file list|change ?log|qa results)|` +
		"[-*] `?[\\w@./-]{1,200}\\.\\w{1,8}`?(?: \\((?:new|added|created|modified|deleted)\\))?|-{3,})?$")
)

// story is a BMAD story, taken apart.
type story struct {
	// text is the story without its status and its record.
	text string
	// padded is text with blank lines in place of the record, so that its lines keep their numbers.
	padded string
	// notes is the free text of the record.
	notes string
}

func splitStory(d *document) (story, bool) {
	first := nextHeading(d.lines, -1)
	if first == len(d.lines) || d.lines[first].heading != 1 || !storyTitle().MatchString(plain(d.lines[first].text)) {
		return story{}, false
	}
	rows := strings.Split(d.text, "\n")
	clearStatus(d, rows)
	inRecord := recordRows(d, len(rows))
	var text, padded, notes strings.Builder
	for i, row := range rows {
		switch {
		case !inRecord[i]:
			text.WriteString(row + "\n")
			padded.WriteString(row)
		case !recordFrame().MatchString(strings.TrimSpace(row)):
			notes.WriteString(row + "\n")
		}
		padded.WriteString("\n")
	}
	return story{text: strings.TrimRight(text.String(), "\n") + "\n", padded: padded.String(), notes: notes.String()}, true
}

// clearStatus takes the value out of a "Status:" line above the first section, or out of a "## Status" section.
func clearStatus(d *document, rows []string) {
	header := len(rows)
	if i := slices.IndexFunc(d.lines, func(l line) bool { return l.heading > 1 }); i >= 0 {
		header = d.lines[i].no
	}
	for i, row := range rows[:header] {
		label := statusLabel().FindString(strings.TrimPrefix(row, "## "))
		if _, value, _ := strings.Cut(row, ":"); label != "" && storyStatus().MatchString(slug(value)) {
			rows[i] = strings.TrimSuffix(row, value)
		}
	}
	for i, l := range d.lines[1:] {
		if above := d.lines[i]; above.heading == 2 && sectionName(above.text) == "status" && storyStatus().MatchString(slug(rows[l.no-1])) {
			rows[l.no-1] = ""
		}
	}
}

// recordRows marks the rows of the sections that agents write during and after the work.
func recordRows(d *document, count int) []bool {
	marked := make([]bool, count)
	for i, l := range d.lines {
		if l.heading != 2 || l.depth > 0 || !storyRecord().MatchString(sectionName(l.text)) {
			continue
		}
		end := count
		if next := sectionEnd(d.lines, i); next < len(d.lines) {
			end = d.lines[next].no - 1
		}
		for row := l.no - 1; row < end; row++ {
			marked[row] = true
		}
	}
	return marked
}
