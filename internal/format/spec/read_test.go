package spec_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/text"
	"specwarrant/internal/sandbox/fixtures"
)

func file(path, content string) spec.File { return spec.File{Path: path, Data: []byte(content)} }

func read(content string) spec.Spec { return spec.Read(file("spec.md", content)) }

// samples returns pairs of a spec and its description.
func samples(t testing.TB) []txtar.File {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/formats.txtar")
	if err != nil {
		t.Fatal(err)
	}
	return archive.Files
}

func describe(s spec.Spec) string {
	out := string(s.Format) + "\n"
	for _, c := range s.Criteria {
		row := fmt.Sprintf("%s @%d | %s | %s | %s", c.ID, c.Line, c.Given, c.When, c.Then)
		if c.Detail != "" {
			row += " | " + text.Squash(c.Detail)
		}
		out += strings.TrimSpace(row) + "\n"
	}
	for _, f := range s.Findings {
		out += fmt.Sprintf("%s %s @%d\n", f.Level, f.Code, f.Line)
	}
	return out
}

func blockers(s spec.Spec) (codes []string) {
	for _, f := range s.Findings {
		if f.Level == spec.P0 {
			codes = append(codes, fmt.Sprintf("%s@%d", f.Code, f.Line))
		}
	}
	return codes
}

func TestFormats(t *testing.T) {
	for pair := range slices.Chunk(samples(t), 2) {
		t.Run(pair[0].Name, func(t *testing.T) {
			source := string(pair[0].Data)
			clean := spec.Read(file(pair[0].Name, source))
			if diff := cmp.Diff(string(pair[1].Data), describe(clean)); diff != "" {
				t.Error(diff)
			}
			saved := "\ufeff" + strings.ReplaceAll(strings.TrimSuffix(source, "\n"), "\n", "\r\n")
			if diff := cmp.Diff(clean, spec.Read(file(pair[0].Name, saved))); diff != "" {
				t.Errorf("as Windows saves it: %s", diff)
			}
		})
	}
}

func TestNoBreakSpaceEndsAMarker(t *testing.T) {
	const source = "## R-B1: Refunds\n\n#### R-B1.1: In part\n- given: an order\n- when: it is refunded\n- then: the balance falls\n"
	pasted := strings.NewReplacer("# ", "#\u00a0", "- ", "-\u00a0").Replace(source)
	if diff := cmp.Diff(describe(spec.Read(file("a", source))), describe(spec.Read(file("a", pasted)))); diff != "" {
		t.Error(diff)
	}
}

func TestCorpus(t *testing.T) {
	root := fixtures.Path(t, "corpus")
	table, err := os.ReadFile(filepath.Join(root, "expected.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	// This outline has a Given and nothing else.
	wantP0 := map[string][]string{"gherkin/behave-rules/rule_2.feature": {"spec-no-outcome@36"}}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		cols := strings.Split(row, "\t")
		data, err := os.ReadFile(filepath.Join(root, cols[0]))
		if err != nil {
			t.Fatal(err)
		}
		s := spec.Read(spec.File{Path: "unnamed", Data: data})
		if string(s.Format) != cols[1] || strconv.Itoa(len(s.Criteria)) != cols[2] || !slices.Equal(blockers(s), wantP0[cols[0]]) {
			t.Errorf("%s: %s with %d criteria and %v, want %s with %s", cols[0], s.Format, len(s.Criteria), blockers(s), cols[1], cols[2])
		}
	}
}

const listed = "---\nrisk: low\n---\n## Acceptance criteria\n- [ ] it saves\n  - [ ] twice\n\n```\n- [ ] shown\n```\n\na[ ] b\n"

func TestDigest(t *testing.T) {
	base := read(listed)
	ticked := spec.Read(file("elsewhere/x.md", strings.NewReplacer("[ ] it", "[x] it", "[ ] twice", "[X] twice").Replace(listed)))
	if ticked.Digest != base.Digest || ticked.Criteria[0].Key() != base.Criteria[0].Key() {
		t.Error("ticking a box or moving the file changed the digest or key")
	}
	for _, edit := range [][2]string{
		{"low", "high"}, {"saves", "Saves"}, {"[ ] shown", "[x] shown"}, {"a[ ]", "a[x]"}, {" b\n", " b <!-- c -->\n"},
	} {
		if read(strings.Replace(listed, edit[0], edit[1], 1)).Digest == base.Digest {
			t.Errorf("the digest missed %q", edit)
		}
	}
	if read("a\xff").Digest == read("a\xfe").Digest {
		t.Error("two unreadable files share a digest")
	}
}

func TestChangeOfSeveralFiles(t *testing.T) {
	const delta = "## ADDED Requirements\n### Requirement: R\n#### Scenario: S\n- WHEN a\n- THEN "
	change := func(dir, first, second string) spec.Spec {
		return spec.Read(file(dir+"/specs/"+first+"/spec.md", delta+first), file(dir+"/specs/"+second+"/spec.md", delta+second))
	}
	open := change("openspec/changes/pay", "cart", "mail")
	if want := "openspec\ncart/r/s @3 |  | a | cart\nmail/r/s @3 |  | a | mail\n"; describe(open) != want {
		t.Errorf("got %s", describe(open))
	}
	if change("openspec/changes/archive/2026-01-02-pay", "mail", "cart").Digest != open.Digest {
		t.Error("archiving changed the digest")
	}
	swapped := spec.Read(file("specs/cart/spec.md", delta+"mail"), file("specs/mail/spec.md", delta+"cart"))
	if swapped.Digest == open.Digest || read(open.Text).Digest == open.Digest {
		t.Error("other files have the change's digest")
	}
}

func TestReadProse(t *testing.T) {
	a, b := spec.ReadProse(file("a.md", "# Plan\nCache it.\n")), spec.ReadProse(file("a.md", "# Plan\nDrop it.\n"))
	if a.Format != spec.Prose || len(a.Findings) > 0 || a.Criteria[0].ID != "prose" || a.Criteria[0].Key() == b.Criteria[0].Key() {
		t.Errorf("got %s", describe(a))
	}
	for content, want := range map[string][]string{
		"# Only a title\n":                     {"spec-no-criteria@1"},
		"Cache [NEEDS CLARIFICATION: what?]\n": {"spec-needs-clarification@1"},
		listed:                                 nil,
	} {
		if got := blockers(spec.ReadProse(file("a.md", content))); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", content, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb := "---\na0: &a0 [x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	const list = "## Acceptance criteria\n- a\n"
	for name, c := range map[string]struct {
		spec.File
		want string
	}{
		"bytes":       {file("a", strings.Repeat("a", spec.MaxBytes+1)), "spec-too-large@1"},
		"not fetched": {spec.File{Size: 5 << 20}, "spec-too-large@1"},
		"criteria":    {file("a", list+strings.Repeat("- a\n", spec.MaxCriteria)), "spec-too-large@2002"},
		"nesting":     {file("a", list+strings.Repeat("> - ", 5000)+"a"), "spec-too-large@3"},
		"background": {
			file("a", "Feature: f\nBackground:\nGiven "+strings.Repeat("a", 100_000)+strings.Repeat("\nScenario:\nThen b", 99)),
			"spec-too-large@1",
		},
		"latin-1":      {file("a", list+"- caf\xe9\n"), "spec-unreadable@3"},
		"binary":       {file("a", list+"\x00"), "spec-unreadable@3"},
		"aliases":      {file("a", bomb+"---\n"+list), "spec-unreadable@8"},
		"deep yaml":    {file("a", "---\nrisk: "+strings.Repeat("[", 9000)+"\n---\n"+list), "spec-unreadable@2"},
		"broken yaml":  {file("a", "---\ntype: bug\nrisk: a: b\n---\n"+list), "spec-unreadable@3"},
		"repeated key": {file("a", "---\nrisk: high\nrisk: low\n---\n"+list), "spec-unreadable@3"},
		"negated path": {file("a", "---\npaths: [\"!api/**\"]\n---\n"+list), "spec-unreadable@2"},
		"open toml":    {file("a", "+++\nrisk = 'high'\n"+list), "spec-unreadable@1"},
		"broken toml":  {file("a", "+++\ntype = 'bug'\nrisk = high\n+++\n"+list), "spec-unreadable@3"},
		"deep toml":    {file("a", "+++\nrisk = "+strings.Repeat("[", 9000)+"\n+++\n"+list), "spec-unreadable@1"},
		"open yaml":    {file("a", "---\nrisk: high\n\n"+list), "spec-unreadable@1"},
	} {
		if got := blockers(spec.Read(c.File)); !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestOrder(t *testing.T) {
	for source, want := range map[string]spec.Order{
		"---\nType: Bugfix\nrisk: Medium\ndisposition: needs_clarification\npaths: [./src/, 'a/*.{c,h}']\n" +
			"approach: Cache\nrisks:\n- cache: stale\nquestions: Why?\n---\n": {
			Type: "bug", Risk: "medium", Disposition: "needs-clarification", Paths: []string{"src/**", "a/*.{c,h}"},
			Approach: "Cache", Risks: []string{"cache: stale"}, Questions: []string{"Why?"},
		},
		"+++\nrisk = 'high'\npaths = ['a/**']\n[extra]\nb = 1\n+++\n": {Risk: "high", Paths: []string{"a/**"}},
		"---\nrisk_level: high\n---\n":                                {Risk: "high"},
		"# Title\n\n---\nrisk: high\n---\n":                           {Risk: "high"},
		"---\nrisk: lowish\ndisposition: '?'\n---\n":                  {Risk: "high", Disposition: "unknown"},
		"---\ntype: bug\nrisk: low\npaths: [src/**]\n---\n## Type\nPublic API\n## Risk\n**High**: billing\n" +
			"## Paths\n- `src/a/**` for it\n- docs/a.md\n": {
			Type: "public-api", Risk: "high", Paths: []string{"src/a/**"},
		},
		"---\nrisk: high\n---\n## Risk\nLow\n":         {Risk: "high"},
		"# Title\n**Risk**: High\n":                    {Risk: "high"},
		"## Risk\nThis is a high-risk change.\n":       {Risk: "high"},
		"## Risks\n- High\n## Open questions\nNone.\n": {Risks: []string{"High"}},
		"## Type\nUnknown fields are kept.\n## Risk\nHigh traffic may slow it.\n" +
			"## Paths\n- /users/{id}\n- Happy path\n## Disposition\nOf old files.\n": {},
	} {
		s := read(source + "## Acceptance criteria\n- it works\n")
		if diff := cmp.Diff(want, s.Order); diff != "" || blockers(s) != nil {
			t.Errorf("%q: %v %s", source, blockers(s), diff)
		}
	}
}

func FuzzRead(f *testing.F) {
	for pair := range slices.Chunk(samples(f), 2) {
		f.Add(string(pair[0].Data))
	}
	f.Add(listed)
	f.Fuzz(func(t *testing.T, source string) {
		s := read(source)
		if len(s.Criteria) == 0 && s.Format != spec.OpenSpec && blockers(s) == nil {
			t.Error("no criteria, and no P0")
		}
		for _, c := range s.Criteria {
			if c.ID == "" || strings.ContainsFunc(c.ID, unicode.IsSpace) || c.Line < 1 || (c.Then == "" && blockers(s) == nil) {
				t.Errorf("malformed criterion %+v", c)
			}
		}
		if s.Text != "" && !strings.HasPrefix(s.Text, "\ufeff") && read(s.Text).Digest != s.Digest {
			t.Error("the canonical text has another digest")
		}
		if spec.Archives([]byte(source), []byte(source+"\n\nsmuggled"), []byte(source)) {
			t.Error("an archive smuggled a word in")
		}
	})
}

// BenchmarkRead reads each shape at about 100 KB and 1 MB.
func BenchmarkRead(b *testing.B) {
	pad := strings.Repeat("word ", 85)
	for _, shape := range []struct{ name, head, unit string }{
		{"hoyeon", "", "#### R-B1.@: T\n- given: a\n- when: b@\n- then: " + pad + "\n\n"},
		{"speckit", "", "### User Story @ (P1)\n**Acceptance Scenarios**:\n1. **Given** a, **When** b@, **Then** " + pad + "\n"},
		{"openspec", "", "### Requirement: R@\n#### Scenario: S\n- **WHEN** a@\n- **THEN** " + pad + "\n"},
		{"kiro", "", "### Requirement @\n#### Acceptance Criteria\n1. WHEN a@ THEN it SHALL " + pad + "\n"},
		{"gherkin", "Feature: F\n", "Scenario: S@\nGiven a\nWhen b@\nThen it shows " + pad + pad[:50] + "\n"},
		{"nested", "## Acceptance criteria\n- a\n", "  " + strings.Repeat("- ", 18) + "a\n\n\n"},
		{"one-item", "## Acceptance criteria\n- **Given** a", " **When** [`b <!-- *c, then\n"},
		{"blank", "## Acceptance criteria\n" + strings.Repeat("- ", 18) + "a", "\n\n\n\n\n\n\n\n <!-- -->"},
		{"headings", "", "### 1\n"},
	} {
		for _, size := range []int{100_000, 1_000_000} {
			var source strings.Builder
			source.WriteString(shape.head)
			for i := 1; source.Len() < size; i++ {
				source.WriteString(strings.ReplaceAll(shape.unit, "@", strconv.Itoa(i)))
			}
			f := file("spec.md", source.String())
			b.Run(fmt.Sprintf("%s/%dKB", shape.name, size/1000), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					spec.Read(f)
				}
			})
		}
	}
}
