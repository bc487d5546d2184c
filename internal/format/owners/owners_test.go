package owners_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hmarr/codeowners"

	"specwarrant/internal/format/owners"
)

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern     string
		owned, free []string
	}{
		{"*", []string{"a", "a/b/.c"}, nil},
		{"*.js", []string{"a.js", "web/a.js"}, []string{"a.jsx", "a.JS"}},
		{"docs/*", []string{"docs/a.md"}, []string{"docs/deep/a.md", "x/docs/a.md"}},
		{"apps/", []string{"apps/a", "x/apps/y/a"}, []string{"apps", "myapps/a"}},
		{"/docs/", []string{"docs/deep/a.md"}, []string{"x/docs/a.md", "Docs/a.md"}},
		{"**/logs", []string{"logs/a", "x/y/logs/z/a"}, []string{"x/logs2/a"}},
		{"api/", []string{"api/line\nbreak.go", "x\ny/api/a"}, nil},
		{"/", nil, []string{"a", "a/b"}},
		{"/données/", []string{"données/a"}, []string{"donnees/a", "donnaes/a", "donnbes/a"}},
		{"/仕様/?.md", []string{"仕様/書.md", "仕様/a.md", "仕様/仕.md"}, []string{"ab/c.md", "仕様/ab.md"}},
		{`/my\ docs/`, []string{"my docs/a"}, []string{"my/a", "myadocs/a"}},
		{`/app/\[id\]/`, []string{"app/[id]/page.tsx"}, []string{"app/i/page.tsx"}},
		{"/src/C#/", []string{"src/C#/a.cs"}, []string{"src/C/a.c"}},
		{"/routes/$id~{a,b}=!.tsx", []string{"routes/$id~{a,b}=!.tsx"}, []string{"routes/id.tsx"}},
		{`a\*`, []string{"a*"}, []string{"ab"}},
		{`a\\*\?`, []string{`a\b?`}, []string{"a*?", `a\bc`}},
	} {
		f := owners.Parse("CODEOWNERS", []byte(c.pattern+" @dev\n"))
		if len(f.Errors) > 0 {
			t.Errorf("%s: %v", c.pattern, f.Errors)
		}
		for _, path := range c.owned {
			if names, _ := f.Of(path); len(names) != 1 {
				t.Errorf("%s does not own %q", c.pattern, path)
			}
		}
		for _, path := range c.free {
			if _, line := f.Of(path); line != 0 {
				t.Errorf("%s owns %q", c.pattern, path)
			}
		}
	}
}

// joined returns every path of one to three of the segments.
func joined(segments ...string) (paths []string) {
	for _, a := range segments {
		paths = append(paths, a)
		for _, b := range segments {
			paths = append(paths, a+"/"+b)
			for _, c := range segments {
				paths = append(paths, a+"/"+b+"/"+c)
			}
		}
	}
	return paths
}

func TestPatternsAgreeWithAnotherImplementation(t *testing.T) {
	paths := joined("a", "b", "a.b", "axb", "a*")
	for _, middle := range joined("a", "*", "**", "?", "*.b", "a**", `a\*`) {
		for _, pattern := range []string{middle, "/" + middle, middle + "/", "/" + middle + "/"} {
			oracle, err := codeowners.ParseFile(strings.NewReader(pattern))
			f := owners.Parse("CODEOWNERS", []byte(pattern))
			if err != nil || len(f.Errors) > 0 {
				t.Fatalf("%s: the library says %v, and Parse %v", pattern, err, f.Errors)
			}
			for _, path := range paths {
				want, err := oracle[0].Match(path)
				if _, line := f.Of(path); err != nil || (line == 1) != want {
					t.Fatalf("%s on %s: line %d, but the library says %v, %v", pattern, path, line, want, err)
				}
			}
		}
	}
}

func TestLastMatchWins(t *testing.T) {
	const file = "# Owners\n* @acme/leads\n\n/api/\t@acme/api  dev@example.engineering # the API\n" +
		"/api/generated/ # nobody\n*.sql @dev#inline\n/api/schema.sql @api-owner\n"
	for _, data := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", " \r\n")} {
		f := owners.Parse("CODEOWNERS", []byte(data))
		for path, want := range map[string]string{
			"main.go":            "[@acme/leads] 2",
			"api/a.go":           "[@acme/api dev@example.engineering] 4",
			"api/generated/a.go": "[] 5",
			"api/a.sql":          "[@dev] 6",
			"api/schema.sql":     "[@api-owner] 7",
		} {
			if got := fmt.Sprint(f.Of(path)); got != want || len(f.Errors) > 0 {
				t.Errorf("Of(%s) = %s, want %s; errors %v", path, got, want, f.Errors)
			}
		}
	}
}

func TestBadLineIsSkippedAlone(t *testing.T) {
	for line, want := range map[string]string{
		"!a.go @dev":      "negate",
		"[ab].go @dev":    "range",
		`\#a.go @dev`:     `"\#"`,
		"a.go dev":        `"dev" is not an owner`,
		"a.go @dev,@b":    "not an owner",
		"a.go @dev @x/y/": "not an owner",
		"***.go @dev":     "asterisks",
		`a.go\`:           "backslash",

		strings.Repeat("a", 70000) + " @dev": "longer",
	} {
		f := owners.Parse("CODEOWNERS", []byte("* @owner\n"+line+"\n/api/ @api-owner\n"))
		if len(f.Errors) != 1 || f.Errors[0].Line != 2 || !strings.Contains(f.Errors[0].Message, want) {
			t.Errorf("%.20s: errors = %v, want %q at line 2", line, f.Errors, want)
		}
		if got := fmt.Sprint(f.Of("a.go")) + fmt.Sprint(f.Of("api/x")); got != "[@owner] 1[@api-owner] 3" {
			t.Errorf("%.20s: the other lines give %s", line, got)
		}
	}
}

func TestIgnoredFilesOwnNothing(t *testing.T) {
	large := owners.Parse("CODEOWNERS", []byte("* @dev\n#"+strings.Repeat("x", owners.MaxBytes)))
	if len(large.Errors) != 1 || !strings.Contains(large.Errors[0].Message, "3 MB") {
		t.Errorf("errors = %v", large.Errors)
	}
	for _, f := range []owners.File{large, {}} {
		if names, line := f.Of("a"); names != nil || line != 0 {
			t.Errorf("Of = %v, %d", names, line)
		}
	}
}

func BenchmarkTenThousandPaths(b *testing.B) {
	var file strings.Builder
	file.WriteString("* @acme/leads\n")
	for i := range 1000 {
		fmt.Fprintf(&file, "/services/s%d/src/ @acme/t%d\n**/s%d/*.sql @dev\n", i, i, i)
	}
	for i := range 50 {
		fmt.Fprintf(&file, "*.ext%d @dev\n", i)
	}
	for b.Loop() {
		f := owners.Parse("CODEOWNERS", []byte(file.String()))
		for i := range 10000 {
			if _, line := f.Of(fmt.Sprintf("services/s%d/src/f%d.go", i%1000, i)); line != 2+2*(i%1000) {
				b.Fatal(i, line)
			}
		}
	}
}
