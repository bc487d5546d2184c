package pull

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/format/proof"
)

// contextLines is how many lines are shown on each side of a marked one.
const contextLines = 2

// listing is some lines of a file, or of a diff.
type listing struct {
	Place link
	Note  string
	Lines []line
	// More counts the lines that there was no room for.
	More int
}

type line struct {
	// Number is 0 for a line that the head does not have.
	Number int
	Mark   mark
	Tokens []token
	// AfterGap is true when lines are skipped before this one.
	AfterGap bool
}

// mark singles a line out, by a word or sign as well as by colour.
type mark struct {
	Text string
	Tone tone
}

var (
	cited       = mark{"cited", info}
	citedHollow = mark{"hollow", waiting}
	reached     = mark{"ran", info}
	mutated     = mark{"mutant", waiting}
	missed      = mark{"missed", waiting}
	cut         = mark{"cut", waiting}
	added       = mark{"+", good}
	removed     = mark{"−", bad}
	// suspect is an added line that must not look green: a mutant, or code that nothing reaches.
	suspect = mark{"+", waiting}
)

type markedRange struct {
	proof.Range
	mark mark
}

// byFile groups ranges, keeping their order.
func byFile(ranges []markedRange) [][]markedRange {
	var groups [][]markedRange
	place := map[string]int{}
	for _, r := range ranges {
		i, known := place[r.File]
		if !known {
			i, groups = len(groups), append(groups, nil)
			place[r.File] = i
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}

func (l *listing) explain(number int, predicate string) {
	if sentence := fmt.Sprintf("Line %d %s.", number, predicate); !strings.Contains(l.Note, sentence) {
		l.Note = strings.TrimSpace(l.Note + " " + sentence)
	}
}

// excerpt shows the marked lines of a file with those around them. Earlier ranges get the room first, and their mark wins.
func excerpt(f file, ranges []markedRange, room int, at links) listing {
	l := listing{Place: at.file(ranges[0].File, ranges[0].Line)}
	marks := map[int]mark{}
	var marked []int
	for _, r := range ranges {
		if r.Removed {
			l.explain(r.Line, "is where code was removed")
		}
		// CI supplies the ranges, which may run past the file's end.
		for n := max(r.Line, 1); n <= min(max(r.End, r.Line), len(f.lines)); n++ {
			if _, known := marks[n]; !known {
				marks[n], marked = r.mark, append(marked, n)
			}
		}
	}
	if len(marked) == 0 {
		l.Note = strings.TrimSpace(l.Note + " " + f.whyNotShown())
		return l
	}
	marked, l.More = first(marked, room)
	shown := slices.Clone(marked)
	for _, n := range marked {
		for near := max(n-contextLines, 1); near <= min(n+contextLines, len(f.lines)) && len(shown) < room; near++ {
			if !slices.Contains(shown, near) {
				shown = append(shown, near)
			}
		}
	}
	slices.Sort(shown)
	for i, n := range shown {
		l.Lines = append(l.Lines, line{Number: n, Mark: marks[n], Tokens: f.tokens(n - 1), AfterGap: i > 0 && shown[i-1] != n-1})
	}
	return l
}

// diffLines reads a unified diff of one file, and numbers the lines as the newer side does.
func diffLines(unified string, room int) (lines []line, more int) {
	next, inHunk, gap := 0, false, false
	for raw := range strings.Lines(unified) {
		raw = strings.TrimRight(raw, "\r\n")
		if strings.HasPrefix(raw, "@@ ") {
			_, newer, _ := strings.Cut(raw, "+")
			_, err := fmt.Sscanf(newer, "%d", &next)
			inHunk, gap = err == nil, len(lines) > 0
			continue
		}
		if !inHunk || raw == "" || raw[0] == '\\' {
			continue
		}
		if len(lines) >= room {
			more++
			continue
		}
		l := line{Number: next, Tokens: []token{{Text: visible(raw[1:])}}, AfterGap: gap}
		switch raw[0] {
		case '-':
			l.Number, l.Mark = 0, removed
		case '+':
			l.Mark = added
		}
		if l.Number > 0 {
			next++
		}
		lines, gap = append(lines, l), false
	}
	return lines, more
}
