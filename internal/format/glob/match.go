package glob

import (
	"regexp"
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

// lastName finds the end of a glob that follows its last slash outside braces.
var lastName = regexp.MustCompile(`(?:\{[^}]*\}|[^/])*$`)

var escaped = regexp.MustCompile(`\\.`)

// matchesFolder takes a last name for a folder's unless it has a wildcard. A dot says nothing, as in "socket.io".
func matchesFolder(glob, file string) bool {
	if strings.HasPrefix(file, glob+"/") {
		return true
	}
	if !strings.ContainsAny(glob, `*?[{\`) || !doublestar.MatchUnvalidated(glob+"/*/**", file) {
		return false
	}
	return !strings.ContainsAny(lastName.FindString(escaped.ReplaceAllString(glob, "")), "*?[")
}
