package pull

import (
	"slices"
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/format/proof"
)

// What one criterion shows: tests, files of code, mutants, and the lines of each test or file.
const maxTests, maxFiles, maxMutants, maxLines = 4, 4, 10, 40

// evidence is what stands beside a criterion's text.
type evidence struct {
	Source                           link
	TestCode, Code                   []listing
	Mutants                          []mutant
	MoreTests, MoreCode, MoreMutants int
}

type mutant struct {
	Place link
	Lines []line
}

// marks returns the lines of code that a criterion cites or its tests reach, the weightiest first.
func (c criterion) marks() []markedRange {
	var all []markedRange
	for _, l := range c.Citations {
		at := markedRange{proof.Range{File: l.File, Line: l.Line, End: l.Line}, cited}
		if l.Hollow != "" {
			at.mark = citedHollow
		}
		if !l.Tagged {
			all = append(all, at)
		}
	}
	if c.Proof != nil {
		for _, m := range c.Proof.Survivors {
			all = append(all, markedRange{proof.Range{File: m.File, Line: m.Line, End: m.Line}, mutated})
		}
		for _, r := range c.Proof.Reached {
			all = append(all, markedRange{r, reached})
		}
	}
	return all
}

// paths returns the files that addEvidence needs.
func (c criterion) paths() []string {
	var paths []string
	code, _ := first(byFile(c.marks()), maxFiles)
	for _, marks := range code {
		paths = append(paths, marks[0].File)
	}
	tests, _ := first(c.Tests, maxTests)
	for _, t := range tests {
		if t.Text == "" {
			paths = append(paths, t.File)
		}
	}
	return paths
}

func (c *criterion) addEvidence(found sources, at links) {
	c.Source = at.file(c.Criterion.File, c.Criterion.Line)
	tests, moreTests := first(c.Tests, maxTests)
	for _, t := range tests {
		c.TestCode = append(c.TestCode, testListing(t, found, at))
	}
	code, moreCode := first(byFile(c.marks()), maxFiles)
	for _, marks := range code {
		l := excerpt(found.file(marks[0].File), marks, maxLines, at)
		c.explainCitations(&l, marks[0].File)
		c.Code = append(c.Code, l)
	}
	c.MoreTests, c.MoreCode = moreTests, moreCode
	if c.Proof == nil {
		return
	}
	survivors, _ := first(c.Proof.Survivors, maxMutants)
	c.MoreMutants = max(c.Proof.Survived, len(c.Proof.Survivors)) - len(survivors)
	for _, m := range survivors {
		c.Mutants = append(c.Mutants, mutant{at.file(m.File, m.Line), []line{
			{Mark: removed, Tokens: highlight(m.File, []string{strings.TrimSpace(m.Before)}).tokens(0)},
			{Mark: suspect, Tokens: highlight(m.File, []string{strings.TrimSpace(m.After)}).tokens(0)},
		}})
	}
}

// explainCitations adds what the report knows of a file's cited lines. Their quotes stand in for a file that was not read.
func (c criterion) explainCitations(l *listing, path string) {
	unread := len(l.Lines) == 0
	citations, _ := first(c.Citations, maxLines)
	for _, cite := range citations {
		if cite.File != path || cite.Tagged {
			continue
		}
		mark := cited
		if cite.Hollow != "" {
			mark = citedHollow
			l.explain(cite.Line, "is "+cite.Hollow)
		}
		if cite.Outside {
			l.explain(cite.Line, "is outside this pull request's changes")
		}
		if unread && cite.Quote != "" && !slices.ContainsFunc(l.Lines, func(o line) bool { return o.Number == cite.Line }) {
			l.Lines = append(l.Lines, line{Number: cite.Line, Mark: mark, Tokens: highlight(path, []string{cite.Quote}).tokens(0)})
		}
	}
}

func testListing(t gate.TaggedTest, found sources, at links) listing {
	l := listing{Place: at.file(t.File, t.Line)}
	lines := strings.Split(t.Text, "\n")
	if t.Text == "" {
		whole := found.file(t.File)
		if t.Line < 1 || t.End < t.Line || t.End > len(whole.lines) {
			l.Note = whole.whyNotShown()
			return l
		}
		lines = whole.lines[t.Line-1 : t.End]
	}
	lines, l.More = first(lines, maxLines)
	code := highlight(t.File, lines)
	for i := range lines {
		l.Lines = append(l.Lines, line{Number: t.Line + i, Tokens: code.tokens(i)})
	}
	return l
}
