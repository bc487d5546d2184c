package glob

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Match reports whether one of the globs matches the file, or names a folder that holds it.
// This is how the paths of a rule, a spec and a scope are read.
func Match(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = strings.Trim(strings.TrimPrefix(glob, "./"), "/")
		return matchesFile(glob, file) || matchesFolder(glob, file)
	})
}

// MatchFile reports whether one of the globs matches the file itself.
func MatchFile(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return matchesFile(glob, file) })
}

// Valid reports whether a glob's brackets and braces are closed.
func Valid(glob string) bool { return doublestar.ValidatePattern(glob) }

// Split returns the folder that a glob spells out, and the pattern below it.
func Split(glob string) (dir, pattern string) { return doublestar.SplitPattern(glob) }

func matchesFile(glob, file string) bool {
	ok, err := doublestar.Match(glob, file)
	return ok && err == nil
}

// matchesFolder takes a last name with a dot after its first letter for a file's.
func matchesFolder(glob, file string) bool {
	name := path.Base(glob)
	if strings.Contains(name[1:], ".") {
		return false
	}
	literalName := !strings.ContainsAny(name, "*?[{")
	return strings.HasPrefix(file, glob+"/") || (literalName && doublestar.MatchUnvalidated(glob+"/**", file))
}
