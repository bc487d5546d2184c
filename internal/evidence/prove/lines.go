package prove

import (
	"maps"
	"slices"

	"specwarrant/internal/format/proof"
)

// Has reports whether a line of a file is among l.
func (l Lines) Has(file string, line int) bool {
	_, found := slices.BinarySearch(l[file], line)
	return found
}

// Add puts more lines among l.
func (l Lines) Add(more Lines) {
	for file, lines := range more {
		l[file] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l[file], lines))))
	}
}

// without returns the lines that other lacks.
func (l Lines) without(other Lines) Lines {
	return l.where(func(file string, line int) bool { return !other.Has(file, line) })
}

func (l Lines) where(keep func(file string, line int) bool) Lines {
	kept := Lines{}
	for file, lines := range l {
		for _, line := range lines {
			if keep(file, line) {
				kept[file] = append(kept[file], line)
			}
		}
	}
	return kept
}

// ranges joins neighbouring lines.
func (l Lines) ranges() []proof.Range {
	ranges := []proof.Range{}
	for _, file := range slices.Sorted(maps.Keys(l)) {
		for i, line := range l[file] {
			if i > 0 && line == l[file][i-1]+1 {
				ranges[len(ranges)-1].End = line
			} else {
				ranges = append(ranges, proof.Range{File: file, Line: line, End: line})
			}
		}
	}
	return ranges
}
