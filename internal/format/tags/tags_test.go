package tags_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"specwarrant/internal/format/tags"
)

// samples returns pairs of a source file and what Read finds in it.
func samples(t testing.TB) [][]txtar.File {
	archive, err := txtar.ParseFile("testdata/read.txtar")
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(slices.Chunk(archive.Files, 2))
}

func describe(tests []tags.Test) string {
	var out strings.Builder
	for _, test := range tests {
		fmt.Fprintf(&out, "%s %d-%d", strings.Join(append(test.Suites, test.Name), ">"), test.Line, test.End)
		for _, tag := range test.Tags {
			fmt.Fprintf(&out, " %s:%s@%d", tag.Claim, tag.ID, tag.Line)
		}
		out.WriteString("\n")
	}
	return out.String()
}

func TestRead(t *testing.T) {
	for _, pair := range samples(t) {
		clean := string(pair[0].Data)
		for variation, text := range map[string]string{
			"clean":            clean,
			"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
			"no-break spaces":  strings.ReplaceAll(clean, ": ", ":\u00a0"),
			"tabs":             strings.ReplaceAll(clean, "  ", "\t"),
			"no last line end": strings.TrimSpace(clean),
		} {
			if diff := cmp.Diff(string(pair[1].Data), describe(tags.Read(pair[0].Name, strings.Split(text, "\n")))); diff != "" {
				t.Errorf("%s, %s (-want +got):\n%s", pair[0].Name, variation, diff)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, pair := range samples(f) {
		f.Add(pair[0].Name, string(pair[0].Data))
	}
	f.Fuzz(func(t *testing.T, file, text string) {
		lines := strings.Split(text, "\n")
		for _, test := range tags.Read(file, lines) {
			if test.Line < 1 || test.End < test.Line || test.End > len(lines) || len(test.Tags) == 0 {
				t.Fatalf("%+v in a file of %d lines", test, len(lines))
			}
			for _, tag := range test.Tags {
				if tag.ID == "" || !strings.Contains(strings.ToLower(strings.Join(lines[:tag.Line], "")), "validates") {
					t.Fatalf("line %d has no tag %q", tag.Line, tag.ID)
				}
			}
		}
	})
}

// BenchmarkRead shows that the time for each byte stays level as awkward files grow.
func BenchmarkRead(b *testing.B) {
	for name, c := range map[string]struct{ file, piece string }{
		"tests":       {"a_test.go", "// Validates: a:1\nfunc TestA(t *testing.T) {}\n"},
		"open-suites": {"a.test.js", "describe('a', () => { // Validates: a:1\n"},
		"open-calls":  {"a.test.js", "describe(/* Validates: a:1 */"},
		"one-line":    {"a.test.js", "it('a', () => {}) /* Validates: a:1, */ "},
		"comments":    {"test_a.py", "# Validates: a:1,\n"},
		"attributes":  {"ATest.java", "@Test( // Validates: a:1\n"},
	} {
		for _, n := range []int{2000, 20000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				lines := strings.Split(strings.Repeat(c.piece, n), "\n")
				b.SetBytes(int64(n * len(c.piece)))
				for b.Loop() {
					tags.Read(c.file, lines)
				}
			})
		}
	}
}

func TestMatch(t *testing.T) {
	ids := strings.Fields("1.1 11.1 NFR-1.1 US2.1 US3.1 R3.1 AC-7 shop/pay/paid shop/pay/not-paid shop/pay/empty shop/ship/empty")
	for written, want := range map[string]string{
		"1.1": "1.1", "nfr-1.1": "NFR-1.1", "2.1": "US2.1", "3.1": "US3.1 R3.1", "7": "AC-7", "paid": "shop/pay/paid",
		"empty": "shop/pay/empty shop/ship/empty", "ship/empty": "shop/ship/empty", "aid": "", "S2.1": "", "shop/pay": "", "": "",
	} {
		if got := strings.Join(tags.Match(written, ids), " "); got != want {
			t.Errorf("Match(%q) = %q, want %q", written, got, want)
		}
	}
}

func TestIsTest(t *testing.T) {
	for want, files := range map[bool]string{
		true: `a_test.go a/testdata/x.json test/helper.go tests/fixtures/a.csv test_a.py a/conftest.py pytest.ini web/vitest.config.mts
			jest.config.js src/a.test.tsx src/a.spec.js src/__snapshots__/a.snap src/__mocks__/fs.js spec/spec_helper.rb
			src/test/java/A.java Shop.Tests/Pay.cs PayTest.php out.golden`,
		false: `a.go latest.go contest/a.py src/testing.py go.mod testdata/go.mod tests/package.json pyproject.toml vite.config.ts
			tests/AGENTS.md tests/.claude/settings.json .github/workflows/test/a.yml .github/actions/test/action.yml
			api.spec.json spec/pay.md app/fixtures/users.json src/main/java/ABTest.java Contest.java test`,
	} {
		for file := range strings.FieldsSeq(files) {
			if tags.IsTest(file) != want {
				t.Errorf("IsTest(%q) = %t", file, !want)
			}
		}
	}
}
