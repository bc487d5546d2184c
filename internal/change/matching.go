package change

import (
	"iter"
	"path"

	"specwarrant/internal/format/glob"
	"specwarrant/internal/format/spec"
)

// CodeMatching yields the head's files that a glob matches, apart from specs, claims and coverage files.
func (c Change) CodeMatching(pattern string) iter.Seq[string] {
	dir, _ := glob.Split(pattern)
	return func(yield func(string) bool) {
		for it := range c.Tree.Files(path.Clean("/" + dir)[1:]) {
			if !glob.Match([]string{pattern}, it.Path) {
				continue
			}
			_, isRecord := recordID(it.Path)
			role := spec.Locate(it.Path, c.SpecGlobs).Role
			if !isRecord && role != spec.Source && role != spec.Companion && !yield(it.Path) {
				return
			}
		}
	}
}
