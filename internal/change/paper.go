package change

import (
	"iter"
	"strings"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
)

// IsPaper reports whether a file is a spec, a named companion of one, a claim or a coverage file.
// A companion is paper only beside a spec, so filesUnder must yield the paths under a folder, at the head and at the base.
func IsPaper(file string, globs []string, filesUnder func(dir string) iter.Seq[string]) bool {
	if _, ok := claim.IDOf(file); ok || isCoverage(file) {
		return true
	}
	place := spec.Locate(file, globs)
	if place.Role == spec.Companion {
		for other := range filesUnder(place.Dir) {
			if spec.Locate(other, globs).Role == spec.Source {
				return true
			}
		}
	}
	return place.Role == spec.Source
}

func isCoverage(path string) bool {
	name, ok := strings.CutPrefix(path, coverage.Dir+"/")
	id, json := strings.CutSuffix(name, ".json")
	return ok && json && claim.ValidID(id)
}
