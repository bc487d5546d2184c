package gate

import (
	"fmt"
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/format/source"
)

const (
	// maxSoleUses is the most criteria for which one line can be the only evidence, in a change of manyLines or more.
	maxSoleUses = 3
	manyLines   = 10
)

// whyHollow says why a line shows nothing of any behaviour. It is empty if it may.
func whyHollow(src change.Source, n int) string {
	switch {
	case source.IsImport(src.Lines, n):
		return "an import or a package line"
	case source.IsBracket(src.Lines[n-1]):
		return "a lone bracket"
	}
	return ""
}

// markOverusedLines marks a line that is given as the only evidence for too many criteria.
func markOverusedLines(v *snapshot, all []*criterion) {
	type place struct {
		file string
		line int
	}
	users := map[place][]*criterion{}
	for _, c := range all {
		var places []place
		for _, l := range c.Citations {
			if l.Hollow == "" {
				places = appendNew(places, place{l.File, l.Line})
			}
		}
		if len(places) == 1 && len(c.Tests) == 0 {
			users[places[0]] = append(users[places[0]], c)
		}
	}
	for at, criteria := range users {
		if len(criteria) <= maxSoleUses || !changesManyLines(v.change) {
			continue
		}
		for _, c := range criteria {
			for i, l := range c.Citations {
				if l.File == at.file && l.Line == at.line {
					c.Citations[i].Hollow = fmt.Sprintf("the only evidence for %d criteria", len(criteria))
				}
			}
		}
	}
}

// changesManyLines takes a code file that nothing cites to hold many, since it has not been read.
func changesManyLines(c *change.Change) bool {
	lines := 0
	for _, f := range c.Code {
		src, read := c.Sources[f.Path]
		if !read && !f.Test {
			return true
		}
		for i, changed := range src.Changed {
			if changed && src.Code[i] {
				lines++
			}
		}
	}
	return lines >= manyLines
}

// checkHollow reports the criteria whose citations are all hollow. A person who
// reviews the code is only warned, unless the policy asks for proof.
func (r *coverageResult) checkHollow(v *snapshot, all []*criterion, personReviews bool) {
	markOverusedLines(v, all)
	isHollow := func(lines []CitedLine) bool {
		return len(lines) > 0 && !slices.ContainsFunc(lines, func(l CitedLine) bool { return l.Hollow == "" })
	}
	for _, c := range all {
		if c.Failed || len(c.Tests) > 0 || !isHollow(c.Citations) {
			continue
		}
		l := c.Citations[0]
		f := Finding{
			Code: codeHollow, Who: Author, File: l.File, Line: l.Line,
			Message: fmt.Sprintf("%s cites `%s:%d`, which is %s.", c.ID, l.File, l.Line, l.Hollow),
			Next: "Tag a test with `Validates: " + c.spec.ID + ":ID`, " +
				"or cite the line that does it with `specwarrant cite ID PATH:LINE`. " +
				"If that line is the whole change, a code owner can comment " + c.waiveCommand() + ".",
		}
		if v.Policy.Coverage.Proven || !personReviews {
			r.block(c, f)
		} else {
			r.add(f)
		}
	}
}
