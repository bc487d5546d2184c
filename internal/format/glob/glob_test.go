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

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		glob, file    string
		match, asFile bool
	}{
		{"api/**", "api/v1/a.go", true, true},
		{"**/*.sql", "db/a.sql", true, true},
		{"*.sql", "db/a.sql", false, false},
		{"api", "api/v1/a.go", true, false},
		{"./api/", "api/a.go", true, false},
		{"api", "apis/a.go", false, false},
		{".github", ".github/a.yml", true, false},
		{"**/auth", "shop/auth/a.go", true, false},
		{"api/*", "api/v1/a.go", false, false},
		{"app/[id]", "app/[id]/page.tsx", true, false},
		{"packages/socket.io", "packages/socket.io/a.js", true, false},
		{"api/v1.2", "api/v1.2/deep/a.go", true, false},
		{"api/v1.2", "api/v1.20/a.go", false, false},
		{"**/chart.js", "web/chart.js/a.js", true, false},
		{"api/{v1.2,v2}", "api/v1.2/a.go", true, false},
		{`app/\[id\]`, "app/[id]/page.tsx", true, false},
		{"**/*.md", "a.md/run.sh", false, false},
		{"{*.md,docs/a}", "a.md/run.sh", false, false},
		{"{a", "a", false, false},
		{"", "a", false, false},
	} {
		globs := []string{"other", c.glob}
		if match, asFile := glob.Match(globs, c.file), glob.MatchFile(globs, c.file); match != c.match || asFile != c.asFile {
			t.Errorf("%q on %s: Match = %t, MatchFile = %t; want %t, %t", c.glob, c.file, match, asFile, c.match, c.asFile)
		}
	}
}
