package trace

import (
	"cmp"
	"path"
	"slices"

	"github.com/agnivade/levenshtein"

	"specwarrant/internal/change/tree"
)

const (
	// maxContext bounds the bytes that are compared on each side of a line.
	maxContext = 200
	// minContext is how many of them must agree for a line to be known by its surroundings.
	minContext = 12
	// distinctive is the length from which a line that turns up in another file is taken to have moved there.
	distinctive = 24
	// maxDestinations bounds the files in which a line that has left its own is sought.
	maxDestinations = 100
)

// agreement counts the bytes that two places have in common before them, and after them.
func agreement(a, b span) (before, after int) {
	for x, y := a.before(), b.before(); before < min(len(x), len(y), maxContext) && x[len(x)-1-before] == y[len(y)-1-before]; {
		before++
	}
	for x, y := a.after(), b.after(); after < min(len(x), len(y), maxContext) && x[after] == y[after]; {
		after++
	}
	return before, after
}

func likeness(a, b span) int {
	before, after := agreement(a, b)
	return before + after
}

// copiesOf finds a line in some files. Where it shares a line with other code, that must be the code that was
// beside it, as after a formatter has joined lines. So "return a" is not found in "return a + 1".
func copiesOf(line span, files []*codeFile) []span {
	var found []span
	for _, f := range files {
		found = append(found, slices.DeleteFunc(f.find(line.text()), func(s span) bool {
			before, after := agreement(line, s)
			leftFits := s.startsLine() || before >= min(minContext, max(len(line.before()), 1))
			rightFits := s.endsLine() || after >= min(minContext, max(len(line.after()), 1))
			return !leftFits || !rightFits
		})...)
	}
	return found
}

// follow says where a line is after some files have changed from was to now. Its own file is among was.
func follow(line span, was, now []*codeFile) (span, bool) {
	old, copies := copiesOf(line, was), copiesOf(line, now)
	slices.SortStableFunc(copies, func(a, b span) int { return cmp.Compare(likeness(line, b), likeness(line, a)) })
	for _, found := range copies {
		fit := likeness(line, found)
		// A line such as "return nil" has many copies, and another's survival says nothing of this one.
		isOthers := slices.ContainsFunc(old, func(other span) bool {
			otherFit := likeness(other, found)
			return other != line && (otherFit > fit || (otherFit == fit && len(copies) < len(old)))
		})
		staysAlone := len(old) == 1 && found.file.path == line.file.path
		if !isOthers && (fit >= minContext || staysAlone || len(line.text()) >= distinctive || found.file.flat == line.file.flat) {
			return found, true
		}
	}
	return span{}, false
}

// successor finds what a line was rewritten to: the most similar of the lines that was lacks, if half of it is the same.
func successor(flat string, was *codeFile, now []*codeFile) (span, bool) {
	known := map[string]int{}
	for n := range was.lines {
		known[was.spanOf(n+1, n+1).text()]++
	}
	clip := func(s string) string { return s[:min(len(s), maxContext)] }
	best, least := span{}, 0.5
	for _, f := range now {
		for n := range f.lines {
			s := f.spanOf(n+1, n+1)
			if known[s.text()]--; known[s.text()] >= 0 || s.text() == "" {
				continue
			}
			a, b := clip(flat), clip(s.text())
			if distance := float64(levenshtein.ComputeDistance(a, b)) / float64(max(len(a), len(b))); distance <= least {
				best, least = s, distance
			}
		}
	}
	return best, best.file != nil
}

// destinations lists the changed files to which a file's lines may have gone, the likeliest first.
func destinations(from tree.Change, changes []tree.Change) []tree.Change {
	stem := func(file string) string { return path.Base(file[:len(file)-len(path.Ext(file))]) }
	const unlikely = 4
	rank := func(c tree.Change) int {
		switch {
		case c.Head == "" || c.Path == from.Path || c.IsLink():
			return unlikely
		case c.Head == from.Base:
			return 0
		case stem(c.Path) == stem(from.Path):
			return 1
		case path.Ext(c.Path) != path.Ext(from.Path):
			return unlikely
		case c.Base == "":
			return 2
		}
		return 3
	}
	found := slices.DeleteFunc(slices.Clone(changes), func(c tree.Change) bool { return rank(c) == unlikely })
	slices.SortStableFunc(found, func(a, b tree.Change) int { return rank(a) - rank(b) })
	return found[:min(len(found), maxDestinations)]
}

// staysIn reports where a line is, if its own file still has it. Both versions must have been fetched.
func (r *reader) staysIn(line span, own tree.Change) (span, bool) {
	return follow(line, []*codeFile{line.file}, []*codeFile{r.file(own.Path, own.Head)})
}

// seek looks for a line that has left its place, in its own file and in others, which must have been fetched.
func (r *reader) seek(line span, own tree.Change, others []tree.Change) (span, Status) {
	was, now := []*codeFile{line.file}, []*codeFile{r.file(own.Path, own.Head)}
	heirs := slices.Clone(now)
	for _, c := range others {
		was, now = append(was, r.file(c.Path, c.Base)), append(now, r.file(c.Path, c.Head))
		if own.Head == "" && c.Base == "" {
			heirs = append(heirs, r.file(c.Path, c.Head))
		}
	}
	if found, ok := follow(line, was, now); ok {
		return found, Intact
	}
	if found, ok := successor(line.text(), line.file, heirs); ok {
		return found, Changed
	}
	return line, Gone
}
