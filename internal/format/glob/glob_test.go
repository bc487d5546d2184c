package glob_test

import (
	"strings"
	"testing"

	"specwarrant/internal/format/glob"
)

func TestClean(t *testing.T) {
	for pattern, want := range map[string]string{
		"go.mod": "go.mod", "docs/": "docs/**", "/api/**": "api/**", "./a/*.go": "a/*.go", "/": "**", "./": "**",
		`app/\[id\]/`: `app/\[id\]/**`, "{a,b}/**/*.{c,h}": "{a,b}/**/*.{c,h}",
	} {
		if got, err := glob.Clean(pattern); got != want || err != nil {
			t.Errorf("Clean(%q) = %q, %v; want %q", pattern, got, err, want)
		}
	}
	for _, pattern := range []string{
		"", " a", "!a", "**.sql", "db/**.sql", "../a", "a//b", "a/[b", "{a", `src\api\**`,
		strings.Repeat("{a,b}", 30), strings.Repeat("**/a/", 9), strings.Repeat("a", 2000),
	} {
		if got, err := glob.Clean(pattern); err == nil {
			t.Errorf("Clean(%.40q) = %.40q, want an error", pattern, got)
		}
	}
}
