package change_test

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
)

// files maps paths to contents. In a change, an empty content removes the file.
type files map[string]string

// contentBlobs uses a file's content as its blob id.
type contentBlobs struct{}

func (contentBlobs) Blobs(_ context.Context, shas []string) (map[string]change.Blob, error) {
	blobs := map[string]change.Blob{}
	for _, sha := range shas {
		blobs[sha] = change.Blob{Data: []byte(sha), Size: int64(len(sha))}
	}
	return blobs, nil
}

func (f files) tree() *tree.Tree {
	var items []tree.Item
	for path, content := range f {
		if content != "" {
			items = append(items, tree.Item{Path: path, Mode: "100644", SHA: content})
		}
	}
	return tree.Build("", items)
}

func load(t *testing.T, base, edits files, o change.Options) change.Change {
	t.Helper()
	return loadFrom(t, contentBlobs{}, base, edits, o)
}

func loadFrom(t *testing.T, blobs change.Blobs, base, edits files, o change.Options) change.Change {
	t.Helper()
	head := files{}
	maps.Copy(head, base)
	maps.Copy(head, edits)
	o.Branch = "work"
	c, err := change.Load(t.Context(), blobs, change.Diff{Base: base.tree(), Files: tree.Diff(base.tree(), head.tree())}, o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const (
	paySpec  = "specs/pay/spec.md"
	payClaim = ".claude/assignment-claims/pay.json"
	payCites = ".specwarrant/coverage/pay.json"

	oneCriterion = "# Pay\n\n## Acceptance criteria\n\n- Given a cart, when it is paid, then a receipt is sent\n"
	twoCriteria  = oneCriterion + "- Given a cart, when payment fails, then the cart is kept\n"
	requirement  = "### Requirement: Pay\nThe shop SHALL take payment.\n\n#### Scenario: Paid\n- **WHEN** it is paid\n- **THEN** it ships\n"
	livingSpec   = "# Shop\n\n## Purpose\nSelling.\n\n## Requirements\n\n"
)

func claimOf(id, branch string) string {
	return fmt.Sprintf(`{"assignmentId": %q, "branch": %q, "specFile": %q}`, id, branch, paySpec)
}

func TestPaper(t *testing.T) {
	for name, c := range map[string]struct {
		base, edits files
		file        string
		paper       bool
	}{
		"a spec":                            {file: paySpec, paper: true},
		"a companion of a new spec":         {edits: files{paySpec: oneCriterion}, file: "specs/pay/plan.json", paper: true},
		"a companion of an old spec":        {base: files{paySpec: oneCriterion}, file: "specs/pay/tasks.md", paper: true},
		"a companion of a removed spec":     {files{paySpec: oneCriterion}, files{paySpec: ""}, "specs/pay/tasks.md", true},
		"a companion of no spec":            {base: files{paySpec: oneCriterion}, file: "specs/other/plan.json"},
		"a script beside a spec":            {base: files{paySpec: oneCriterion}, file: "specs/pay/run.sh"},
		"instructions among specs":          {file: "specs/AGENTS.md"},
		"the coverage file of a spec":       {edits: files{paySpec: oneCriterion}, file: payCites, paper: true},
		"a coverage file of no spec":        {file: payCites},
		"a claim of no spec":                {file: payClaim},
		"a spec where the policy puts them": {file: "rfcs/pay.md", paper: true},
	} {
		edits := files{c.file: "[]"}
		maps.Copy(edits, c.edits)
		got := load(t, c.base, edits, change.Options{SpecGlobs: []string{"rfcs/*.md"}})
		isCode := slices.ContainsFunc(got.Code, func(f change.File) bool { return f.Path == c.file })
		if isPaper := slices.Contains(got.Paper, c.file); isPaper != c.paper || isCode == c.paper {
			t.Errorf("%s: paper = %t, code = %t", name, isPaper, isCode)
		}
	}
}

// describe gives a line for each spec, removed spec and fault.
func describe(c change.Change) (lines []string) {
	for _, s := range c.Specs {
		words := []string{s.ID, s.Path}
		// Every spec is also known by its place.
		s.Aliases = slices.DeleteFunc(slices.Clone(s.Aliases), regexp.MustCompile(`-[0-9a-f]{6}$`).MatchString)
		for _, flag := range []struct {
			set  bool
			word string
		}{
			{s.Added, "added"}, {s.Edited, "edited"}, {s.Named, "named"}, {s.Claim != nil, "claimed"}, {s.Broken, "broken"},
			{len(s.Fresh) > 0, fmt.Sprint("fresh=", len(s.Fresh))}, {len(s.Aliases) > 0, fmt.Sprint("aliases=", s.Aliases)},
		} {
			if flag.set {
				words = append(words, flag.word)
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	for _, path := range c.Deleted {
		lines = append(lines, "deleted "+path)
	}
	kinds := map[change.FaultKind]string{change.MissingSpec: "missing", change.BadClaim: "bad claim", change.BadCoverage: "bad coverage"}
	for _, f := range c.Faults {
		lines = append(lines, strings.TrimSpace(kinds[f.Kind]+" "+f.File))
	}
	return lines
}

func TestSpecsAndClaims(t *testing.T) {
	const (
		delta    = "openspec/changes/pay/specs/shop/spec.md"
		archived = "openspec/changes/archive/2026-01-02-pay"
		living   = "openspec/specs/shop/spec.md"
		added    = "## ADDED Requirements\n\n" + requirement
	)
	withSpec := files{paySpec: oneCriterion}
	archive := func(livingText string) files {
		return files{delta: "", archived + "/specs/shop/spec.md": added, living: livingText}
	}
	for name, c := range map[string]struct {
		base, edits files
		body, want  string
	}{
		"a new spec":             {edits: files{paySpec: twoCriteria}, want: "pay specs/pay/spec.md added fresh=2"},
		"a new criterion":        {base: withSpec, edits: files{paySpec: twoCriteria}, want: "pay specs/pay/spec.md edited fresh=1"},
		"other line endings":     {withSpec, files{paySpec: strings.ReplaceAll(oneCriterion, "\n", "\r\n")}, "", "pay specs/pay/spec.md"},
		"an untouched spec":      {base: withSpec, edits: files{"a.go": "a"}},
		"a named spec":           {base: withSpec, body: "Spec: specs/pay", want: "pay specs/pay/spec.md named"},
		"a named, absent spec":   {body: "Spec: specs/pay/spec.md", want: "missing"},
		"a removed spec":         {base: withSpec, edits: files{paySpec: ""}, want: "deleted specs/pay/spec.md"},
		"a moved spec":           {withSpec, files{paySpec: "", "specs/bill.md": oneCriterion}, "", "bill specs/bill.md aliases=[pay]"},
		"this branch's claim":    {withSpec, files{payClaim: claimOf("pay", "work")}, "", "pay specs/pay/spec.md claimed"},
		"another branch's claim": {base: files{paySpec: oneCriterion, payClaim: claimOf("pay", "old")}},
		"a claim of no spec":     {edits: files{payClaim: claimOf("pay", "work")}, want: "missing " + payClaim},
		"another's broken claim": {base: files{payClaim: "{"}, edits: files{"a.go": "a"}},
		"a claim under another id": {
			base: withSpec, edits: files{".claude/assignment-claims/T-7.json": claimOf("T-7", "work")},
			want: "T-7 specs/pay/spec.md claimed aliases=[pay]",
		},
		"the spec's broken claim": {
			base: files{paySpec: oneCriterion, payClaim: "{"}, body: "Spec: " + paySpec,
			want: "pay specs/pay/spec.md named broken; bad claim " + payClaim,
		},
		"a broken coverage file": {
			edits: files{paySpec: oneCriterion, payCites: "{"}, want: "pay specs/pay/spec.md added fresh=1; bad coverage " + payCites,
		},
		"an archived change": {
			base: files{delta: added, living: livingSpec}, edits: archive(livingSpec + requirement), want: "pay " + archived,
		},
		"an archive that says more than its delta": {
			base: files{delta: added, living: livingSpec}, edits: archive(livingSpec + strings.ReplaceAll(requirement, "ships", "is free")),
			want: "pay " + archived + "; shop " + living + " edited fresh=1",
		},
	} {
		if got := strings.Join(describe(load(t, c.base, c.edits, change.Options{Body: c.body})), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestLineCounts(t *testing.T) {
	base := files{"a.go": "1\n2\n3\n"}
	for name, c := range map[string]struct {
		edits files
		want  map[string]int
	}{
		"an edit":         {files{"a.go": "1\ntwo\n3\n4\n"}, map[string]int{"a.go": 3}},
		"a removal":       {files{"a.go": ""}, map[string]int{"a.go": 3}},
		"a move":          {files{"a.go": "", "b.go": base["a.go"]}, map[string]int{"a.go": 0, "b.go": 0}},
		"a copy":          {files{"b.go": base["a.go"]}, map[string]int{"b.go": 3}},
		"a move and copy": {files{"a.go": "", "b.go": base["a.go"], "c.go": base["a.go"]}, map[string]int{"a.go": 0, "b.go": 0, "c.go": 3}},
		"a binary file":   {files{"b.go": "\x00"}, map[string]int{"b.go": -1}},
		"not asked about": {files{"b.txt": "1\n"}, map[string]int{"b.txt": -1}},
	} {
		got := map[string]int{}
		isGo := func(p string) bool { return strings.HasSuffix(p, ".go") }
		for _, f := range load(t, base, c.edits, change.Options{LineLimits: []change.LineLimit{{Matches: isGo, Lines: 1000}}}).Code {
			got[f.Path] = f.Lines
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestWhatChangesADigest(t *testing.T) {
	work := files{paySpec: oneCriterion, "a.go": "a"}
	first := load(t, nil, work, change.Options{})
	for name, c := range map[string]struct {
		base, edits files
		body        string
		code, whole bool
	}{
		"a rebase over other files":   {base: files{"b.go": "b"}},
		"the App's claim":             {edits: files{payClaim: claimOf("pay", "work")}},
		"a companion":                 {edits: files{"specs/pay/tasks.md": "- [x] Pay"}, whole: true},
		"the spec":                    {edits: files{paySpec: twoCriteria}, whole: true},
		"the coverage file":           {edits: files{payCites: "[]"}, whole: true},
		"a Covers line":               {body: "Covers: AC-1", whole: true},
		"the code":                    {edits: files{"a.go": "b"}, code: true, whole: true},
		"a rebase over the same file": {base: files{"a.go": "old"}, code: true, whole: true},
	} {
		edits := maps.Clone(work)
		maps.Copy(edits, c.edits)
		got := load(t, c.base, edits, change.Options{Body: c.body})
		if code, whole := got.CodeDigest() != first.CodeDigest(), got.Digest() != first.Digest(); code != c.code || whole != c.whole {
			t.Errorf("%s: CodeDigest changed = %t, Digest changed = %t", name, code, whole)
		}
	}
}
