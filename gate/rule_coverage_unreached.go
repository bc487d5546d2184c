package gate

import (
	"cmp"
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/format/proof"
)

// maxUnreached bounds the list in the report.
const maxUnreached = 200

// unreachedByTests lists the changed code that no tagged test ran. A file of which the proof says nothing is listed whole.
func unreachedByTests(v *snapshot, found ciEvidence) []proof.Range {
	missed, ran := map[string][]proof.Range{}, map[string][]proof.Range{}
	if len(found.proofs) > 0 {
		fullest := slices.MinFunc(found.proofs, func(a, b proof.Proof) int { return cmp.Compare(len(a.Unreached), len(b.Unreached)) })
		for _, at := range fullest.Unreached {
			missed[at.File] = append(missed[at.File], at)
		}
		for _, c := range fullest.Criteria {
			for _, at := range c.Lines {
				ran[at.File] = append(ran[at.File], at)
			}
		}
	}
	var ranges []proof.Range
	for _, path := range v.pathsWhere(func(f FileRoute) bool { return f.needs.has(needCoverage) && !f.test }) {
		known := slices.Concat(missed[path], ran[path])
		if len(known) == 0 || v.lazy.source(path).Unusable != "" {
			ranges = append(ranges, proof.Range{File: path})
			continue
		}
		inFile := slices.Concat(missed[path], unknownToProof(path, v.lazy.source(path), known))
		slices.SortStableFunc(inFile, func(a, b proof.Range) int { return cmp.Compare(a.Line, b.Line) })
		ranges = append(ranges, inFile...)
	}
	return ranges
}

// unknownToProof returns the changes to a file that lie outside the known ranges. No test can run
// a line that is removed, and a proof that was made against another base has seen another diff.
func unknownToProof(path string, src change.Source, known []proof.Range) []proof.Range {
	slices.SortFunc(known, func(a, b proof.Range) int { return cmp.Compare(a.Line, b.Line) })
	var ranges []proof.Range
	for i, changed := range src.Changed {
		n := i + 1
		for len(known) > 0 && known[0].End < n {
			known = known[1:]
		}
		isKnown := len(known) > 0 && known[0].Line <= n
		switch last := len(ranges) - 1; {
		case !changed || isKnown || !src.IsStatement(n):
		case last >= 0 && ranges[last].End == n-1:
			ranges[last].End = n
		default:
			ranges = append(ranges, proof.Range{File: path, Line: n, End: n})
		}
	}
	for _, n := range src.Cuts {
		ranges = append(ranges, proof.Range{File: path, Line: n, End: n, Removed: true})
	}
	return ranges
}

// withoutCited takes the cited lines, and the whole files that hold one, out of the ranges.
func withoutCited(ranges []proof.Range, all []*criterion) []proof.Range {
	cited := map[string][]int{}
	for _, c := range all {
		for _, l := range c.Citations {
			if l.Hollow == "" {
				cited[l.File] = append(cited[l.File], l.Line)
			}
		}
	}
	var left []proof.Range
	for _, at := range ranges {
		if at.Line == 0 && len(cited[at.File]) > 0 {
			continue
		}
		if at.Removed {
			left = append(left, at)
			continue
		}
		for _, line := range slices.Sorted(slices.Values(cited[at.File])) {
			if line < at.Line || line > at.End {
				continue
			}
			if line > at.Line {
				left = append(left, proof.Range{File: at.File, Line: at.Line, End: line - 1})
			}
			at.Line = line + 1
		}
		if at.Line <= at.End {
			left = append(left, at)
		}
	}
	return left[:min(len(left), maxUnreached)]
}
