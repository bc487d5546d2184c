// Package glob checks and matches the path patterns that people write in policies, specs and commands.
package glob

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Matching tries every combination of alternatives and of "**", so both are bounded.
const (
	maxGlob         = 1024
	maxAlternatives = 256
	maxDoubleStars  = 4
)

// Clean checks a pattern that a person wrote, and returns it as doublestar
// matches it against paths from the repository's root: without a leading "/"
// or "./", and with a trailing slash standing for the folder's contents.
func Clean(pattern string) (string, error) {
	glob := pattern
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
	if why := flaw(glob); why != "" {
		return "", fmt.Errorf("%.80q is not a glob: %s", pattern, why)
	}
	return glob, nil
}

func flaw(glob string) string {
	names := strings.Split(glob, "/")
	switch {
	case len(glob) > maxGlob:
		return fmt.Sprintf("it is longer than %d bytes", maxGlob)
	case strings.TrimSpace(glob) != glob:
		return "remove the space around it"
	case strings.HasPrefix(glob, "!"):
		return `"!" does not negate; name the paths that are meant, or use a rule's "except"`
	case slices.Contains(names, "") || slices.Contains(names, ".") || slices.Contains(names, ".."):
		return `write a path from the repository's root, such as "src/**", with no empty, "." or ".." part`
	case strings.Contains(glob, `\`) && !strings.Contains(glob, "/"):
		return `separate folders with "/"`
	case slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "**.") }):
		return `"**" crosses folders only between slashes; write it like "**/*.sql"`
	case !doublestar.ValidatePattern(glob):
		return `close each "[" and "{"`
	case alternatives(glob) > maxAlternatives || strings.Count(glob, "**") > maxDoubleStars:
		return fmt.Sprintf(`split it, so that it has at most %d alternatives and %d "**"`, maxAlternatives, maxDoubleStars)
	}
	return ""
}

// alternatives bounds the number of patterns that the braces expand to.
func alternatives(glob string) int {
	n := 1
	for _, group := range strings.Split(glob, "{")[1:] {
		n = min(n*(1+strings.Count(group, ",")), maxAlternatives+1)
	}
	return n
}
