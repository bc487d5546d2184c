package prove

import (
	"context"
	"slices"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/tags"
)

// Owed returns the criteria in a checkout's report that must be proved.
func Owed(r gate.Report) []Criterion {
	needsCoverage := slices.ContainsFunc(r.Needs, func(n gate.Need) bool { return n.Need == "coverage" })
	var owed []Criterion
	for _, s := range r.Specs {
		for _, c := range s.Criteria {
			// Where no code needs coverage, as with a spec alone, a criterion may wait for its tests.
			if !needsCoverage && len(c.Tests) == 0 {
				continue
			}
			// The gate leaves a spec in free text to a person, and asks for no citation.
			cited := len(c.Citations) > 0 || c.Rung == gate.RungWaived || s.Format == spec.Prose
			owed = append(owed, Criterion{Claim: s.ID, ID: c.ID, Key: c.Criterion.Key(), Tests: c.Tests, Cited: cited})
		}
	}
	return owed
}

// ChangedLines returns the lines of code that files of a change add or edit, outside tests. Blank lines, comments,
// imports and lone brackets are not code. Line 1 stands for a file that cannot be read as text.
func ChangedLines(ctx context.Context, blobs change.Blobs, d change.Diff, c change.Change) (Lines, error) {
	var paths []string
	for _, f := range c.Code {
		if contentChanges := f.Head != "" && f.Head != f.Base; contentChanges && !tags.IsTest(f.Path) {
			paths = append(paths, f.Path)
		}
	}
	changed := Lines{}
	// Few enough files at a time that ordinary code stays within change.MaxSourceBytes.
	for some := range slices.Chunk(paths, 25) {
		c.Sources = nil
		if err := change.LoadSources(ctx, blobs, d, &c, some); err != nil {
			return nil, err
		}
		for file, s := range c.Sources {
			if s.Unusable != "" {
				changed[file] = []int{1}
			}
			for i := range s.Lines {
				if s.Changed[i] && s.IsStatement(i+1) {
					changed[file] = append(changed[file], i+1)
				}
			}
		}
	}
	return changed, nil
}
