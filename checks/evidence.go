package checks

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/format/proof"
)

// doubts lists what a reviewer should read first: the citations that show nothing, and the code that nothing reaches.
func doubts(r gate.Report, at links, room int) string {
	var hollow []string
	for _, c := range owed(r) {
		for _, l := range c.Citations {
			if l.Hollow != "" {
				place := at.line(l.File, l.Line)
				line := fmt.Sprintf("- %s cites %s, which is %s: %s\n", code(c.Name()), place, prose(l.Hollow), code(l.Quote))
				hollow = append(hollow, line)
			}
		}
	}
	out := list(room/2, "### Citations that show nothing\n\n", hollow, func(line string) string { return line })
	return out + list(room-len(out), "### Changed code that no proof or citation reaches\n\n", r.Unreached, func(lines proof.Range) string {
		switch {
		case lines.Line == 0:
			return "- " + at.line(lines.File, 0) + ", all that it changes\n"
		case lines.Removed:
			return "- " + at.line(lines.File, lines.Line) + ", where code is removed\n"
		case lines.End > lines.Line:
			return fmt.Sprintf("- %s to line %d\n", at.line(lines.File, lines.Line), lines.End)
		}
		return "- " + at.line(lines.File, lines.Line) + "\n"
	})
}

func proofCell(p *gate.ProofReport) string {
	switch {
	case p == nil:
		return ""
	case p.Status == proof.Proven:
		return fmt.Sprintf("proven: its tests caught %d of %d deliberate faults", p.Killed, p.Killed+p.Survived)
	}
	return "**" + prose(string(p.Status)) + "**" + because(clip(p.Reason, maxName))
}

// testedCriteria is a tagged test, and the criteria that name it.
type testedCriteria struct {
	gate.TaggedTest
	ids       []string
	survivors []proof.Mutant
}

// taggedTests shows each test once, with the changes to the code that it did not notice.
func taggedTests(r gate.Report, at links, room int) string {
	var all []*testedCriteria
	byPlace := map[string]*testedCriteria{}
	for _, c := range owed(r) {
		for i, t := range c.Tests {
			place := fmt.Sprint(t.File, ":", t.Line)
			if byPlace[place] == nil {
				byPlace[place] = &testedCriteria{TaggedTest: t}
				all = append(all, byPlace[place])
			}
			shown := byPlace[place]
			shown.ids = append(shown.ids, c.Name())
			if c.Proof != nil && i == 0 {
				shown.survivors = append(shown.survivors, c.Proof.Survivors...)
			}
		}
	}
	const leastRoom, mostSurvivors = 300, 3
	left, remaining := room-omissionRoom, len(all)
	return list(room, "### Tests\n\n", all, func(t *testedCriteria) string {
		out := fmt.Sprintf("%s, for %s\n\n", at.line(t.File, t.Line), codes(t.ids))
		for _, m := range first(slices.Compact(t.survivors), mostSurvivors) {
			out += fmt.Sprintf("- Not noticed: %s %s became %s\n", at.line(m.File, m.Line), code(m.Before), code(m.After))
		}
		out += "\n" + codeBlock("", t.Text, max(left/remaining-len(out)-omissionRoom, leastRoom))
		left, remaining = left-len(out), remaining-1
		return out
	})
}

// pins shows the tests that an approval covers, those that have changed first.
func pins(all []gate.PinReport, at links, room int) string {
	changed, rest := partition(all, func(p gate.PinReport) bool { return p.State == gate.PinChanged })
	return list(room, "**Tests and their support**\n\n", append(changed, rest...), func(p gate.PinReport) string {
		state := strings.Replace(p.State, gate.PinProposed, "approved with the spec, if you approve it", 1)
		out := "- " + at.line(p.Path, 0) + ": " + prose(state) + "\n"
		if p.Diff != "" {
			out += "\n" + codeBlock("diff", p.Diff, max(room/(len(changed)+1), 4*omissionRoom))
		}
		return out
	})
}
