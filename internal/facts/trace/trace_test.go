package trace_test

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/facts/trace"
)

// files maps paths to contents. In a change, an empty content removes the file.
type files map[string]string

func (f files) with(edits files) files {
	all := maps.Clone(f)
	maps.Copy(all, edits)
	return all
}

func (f files) tree() *tree.Tree {
	var items []tree.Item
	for path, content := range f {
		if content != "" {
			items = append(items, tree.Item{Path: path, Mode: tree.ModeFile, SHA: content})
		}
	}
	return tree.Build("", items)
}

// contents uses a file's content as its blob id.
type contents struct{}

func (contents) Blobs(_ context.Context, shas []string) (map[string]change.Blob, error) {
	blobs := map[string]change.Blob{}
	for _, sha := range shas {
		blobs[sha] = change.Blob{Data: []byte(sha), Size: int64(len(sha))}
	}
	return blobs, nil
}

// history knows one commit, in which every coverage file was written. Its id must be new to the package's caches.
type history struct {
	contents
	id   string
	then files
}

func (h history) LastChange(context.Context, string, string, string) (string, error) {
	return h.id, nil
}
func (h history) Tree(context.Context, string) (*tree.Tree, error) { return h.then.tree(), nil }

const (
	specPath = "specs/pay/spec.md"
	specText = "## Acceptance criteria\n\n- A receipt is sent\n"
	cites    = ".specwarrant/coverage/pay.json"

	goCode = `package shop

func Pay(o Order) error {
	if o.Paid {
		return nil
	}
	send(o.Customer, "a receipt", o.Total)
	return nil
}
`
	goTest = "package shop\n\n// Validates: pay:AC-1\nfunc TestPay(t *testing.T) {\n\tcheck(t, Pay(order), 1)\n}\n"
)

func citing(id, then, file string, line int, quote string) string {
	return fmt.Sprintf(`[{"verdict": "PASS", "citations": [{"sub_req_id": %q, "then": %q, "file_path": %q, "line": %d, "quote": %q}]}]`,
		id, then, file, line, quote)
}

func delivered(file, code string, line int, quoted bool) files {
	quote := ""
	if quoted {
		quote = strings.Split(code, "\n")[line-1]
	}
	return files{specPath: specText, file: code, cites: citing("AC-1", "A receipt is sent", file, line, quote)}
}

func driftOf(t *testing.T, source trace.Source, base, head files) string {
	t.Helper()
	d := change.Diff{MergeBase: "base", Base: base.tree(), Files: tree.Diff(base.tree(), head.tree())}
	c, err := change.Load(t.Context(), source, d, change.Options{})
	if err != nil {
		t.Fatal(err)
	}
	w, err := trace.NewWatch(t.Context(), source, d, nil)
	if err != nil {
		t.Fatal(err)
	}
	drift, err := w.Drift(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	var said []string
	for _, d := range drift {
		for _, l := range d.Losses {
			status := trace.Changed
			if l.Gone {
				status = trace.Gone
			}
			if l.Uncited {
				status = trace.Uncovered
			}
			said = append(said, fmt.Sprintf("%s %s:%d", status, l.File, l.Line))
		}
	}
	return strings.Join(said, "; ")
}

func statusOf(t *testing.T, source trace.Source, head files) string {
	t.Helper()
	report, err := trace.All(t.Context(), source, head.tree(), "head", nil)
	if err != nil {
		t.Fatal(err)
	}
	var said []string
	for _, c := range report.Criteria {
		words := string(c.Status)
		for _, e := range c.Evidence {
			words += fmt.Sprintf(" %s:%d", e.File, e.Line)
		}
		said = append(said, words)
	}
	return strings.Join(said, "; ")
}

func TestFollowingALine(t *testing.T) {
	const send = "\tsend(o.Customer, \"a receipt\", o.Total)\n"
	edit := func(old, now string) string { return strings.Replace(goCode, old, now, 1) }
	for name, c := range map[string]struct {
		file, code string
		line       int
		edits      files
		want       string
	}{
		"another line changes": {"a.go", goCode, 7, files{"a.go": edit("o.Paid", "o.Done")}, "intact a.go:7"},
		"lines above":          {"a.go", goCode, 7, files{"a.go": "// One.\n// Two.\n" + goCode}, "intact a.go:9"},
		"a comment and CRLF":   {"a.go", goCode, 7, files{"a.go": strings.ReplaceAll(goCode, "\n", " // x\r\n")}, "intact a.go:7"},
		"wrapped": {
			"a.go", goCode, 7, files{"a.go": edit(send, "send(\no.Customer,\n\"a receipt\",\no.Total,\n)\n")}, "intact a.go:7",
		},
		"joined": {
			"a.js", "send(\n  customer,\n  'a receipt',\n)\n", 3, files{"a.js": "send(customer, \"a receipt\");\n"}, "intact a.js:1",
		},
		"wrapped in parentheses": {
			"a.py", "def f():\n    return a and b\n", 2, files{"a.py": "def f():\n  return (\n    a\n    and b\n  )\n"}, "intact a.py:2",
		},
		"renamed":       {"a.go", goCode, 8, files{"a.go": "", "b/c.go": "// C.\n" + goCode}, "intact b/c.go:9"},
		"to other file": {"a.go", goCode, 7, files{"a.go": edit(send, ""), "b.go": "func b() {\n" + send + "}\n"}, "intact b.go:2"},

		"an argument":         {"a.go", goCode, 7, files{"a.go": edit("o.Total", "o.Net")}, "changed a.go:7"},
		"space in a string":   {"a.go", goCode, 7, files{"a.go": edit("a receipt", "areceipt")}, "changed a.go:7"},
		"more on the line":    {"a.py", "return total\n", 1, files{"a.py": "return total + 1\n"}, "changed a.py:1"},
		"precedence":          {"a.py", "x = (a + b) * c\n", 1, files{"a.py": "x = a + b * c\n"}, "changed a.py:1"},
		"renamed and changed": {"a.go", goCode, 7, files{"a.go": "", "b.go": edit("o.Total", "o.Net")}, "changed b.go:7"},
		"one of two alike":    {"a.go", goCode, 5, files{"a.go": edit("return nil", "return err")}, "changed a.go:5"},
		"the other of two":    {"a.go", goCode, 8, files{"a.go": edit("return nil", "return err")}, "intact a.go:8"},
		"its like elsewhere": {
			"a.go", goCode, 5, files{"a.go": edit("return nil", "return err"), "b.go": "func b() error {\n\treturn nil\n}\n"},
			"changed a.go:5",
		},

		"commented out": {"a.go", goCode, 7, files{"a.go": edit("send(", "// send(")}, "gone a.go:7"},
		"removed":       {"a.go", goCode, 7, files{"a.go": edit(send, "")}, "gone a.go:7"},
		"file deleted":  {"a.go", goCode, 7, files{"a.go": ""}, "gone a.go:7"},
		"binary now":    {"a.go", goCode, 7, files{"a.go": "\x00\xff"}, "gone a.go:7"},
	} {
		for _, quoted := range []bool{true, false} {
			t.Run(fmt.Sprint(name, "/quoted=", quoted), func(t *testing.T) {
				base := delivered(c.file, c.code, c.line, quoted)
				source, wantDrift := history{id: t.Name(), then: base}, c.want
				if strings.HasPrefix(c.want, "intact") {
					wantDrift = ""
				}
				if got := driftOf(t, source, base, base.with(c.edits)); got != wantDrift {
					t.Errorf("drift is %q, want %q", got, wantDrift)
				}
				if got := statusOf(t, source, base.with(c.edits)); got != c.want {
					t.Errorf("status is %q, want %q", got, c.want)
				}
			})
		}
	}
}

func TestACitationWithNoQuoteIsReadWhereItWasWritten(t *testing.T) {
	then := delivered("a.go", goCode, 7, false)
	base := then.with(files{"a.go": "// One.\n// Two.\n" + goCode})
	head := base.with(files{"a.go": strings.Replace(base["a.go"], "o.Total", "o.Net", 1)})
	if got := driftOf(t, history{id: t.Name(), then: then}, base, head); got != "changed a.go:9" {
		t.Errorf("with history, drift is %q", got)
	}
	if drift, status := driftOf(t, contents{}, base, head), statusOf(t, contents{}, head); drift != "" || status != "unknown a.go:7" {
		t.Errorf("without history, drift is %q and the status is %q", drift, status)
	}
}

func TestDriftOfTestsAndSpecs(t *testing.T) {
	tagged := files{specPath: specText, "a_test.go": goTest}
	cited := delivered("a.go", goCode, 7, true)
	test := func(old, now string) files { return files{"a_test.go": strings.Replace(goTest, old, now, 1)} }
	for name, c := range map[string]struct {
		base, edits files
		want        string
	}{
		"a test is weakened":     {tagged, test(", 1)", ", 0)"), "changed a_test.go:4"},
		"a test is reformatted":  {tagged, test("check(t, ", "check(\n\t\tt,\n\t\t"), ""},
		"a test moves":           {tagged, files{"a_test.go": "", "b_test.go": goTest}, ""},
		"a tag is renumbered":    {tagged, test("AC-1", "1"), ""},
		"a tag is removed":       {tagged, test("Validates", "Was"), "gone a_test.go:4"},
		"a test is deleted":      {tagged, files{"a_test.go": ""}, "gone a_test.go:4"},
		"a tag of no spec":       {test("pay:", "other:"), files{"a_test.go": ""}, ""},
		"the criterion goes too": {cited, files{"a.go": "", specPath: strings.Replace(specText, "A receipt", "Nothing", 1)}, ""},
		"the spec goes too":      {cited, files{"a.go": "", specPath: ""}, ""},
		"the citation goes too":  {cited, files{"a.go": "", cites: ""}, "gone a.go:7"},
		"it had drifted before":  {cited.with(files{"a.go": "package shop\n"}), files{"a.go": ""}, ""},
	} {
		if got := driftOf(t, contents{}, c.base, c.base.with(c.edits)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestStatusesWithNoHistory(t *testing.T) {
	const (
		requirement = "### Requirement: Pay\nThe shop SHALL take payment.\n\n" +
			"#### Scenario: Paid\n- **WHEN** it is paid\n- **THEN** it ships\n"
		livingPath = "openspec/specs/shop/spec.md"
		living     = "# Shop\n\n## Purpose\nSelling.\n\n## Requirements\n\n" + requirement
	)
	cited := delivered("a.go", goCode, 7, true)
	archived := files{
		"openspec/changes/archive/2026-01-02-pay/specs/shop/spec.md": "## ADDED Requirements\n\n" + requirement,
		livingPath: living, "a.go": "ship()\n", cites: citing("shop/pay/paid", "it ships", "a.go", 1, "ship()"),
	}
	for name, c := range map[string]struct {
		head files
		want string
	}{
		"no spec":          {files{"a.go": goCode}, ""},
		"no evidence":      {files{specPath: specText}, "uncovered"},
		"a tag":            {files{specPath: specText, "a_test.go": goTest}, "intact a_test.go:4"},
		"renamed":          {cited.with(files{"a.go": "", "b.go": goCode}), "intact b.go:7"},
		"changed":          {cited.with(files{"a.go": strings.Replace(goCode, "o.Total", "o.Net", 1)}), "changed a.go:7"},
		"deleted":          {cited.with(files{"a.go": ""}), "gone a.go:7"},
		"renumbered":       {cited.with(files{specPath: strings.Replace(specText, "- ", "- New\n- ", 1)}), "uncovered; intact a.go:7"},
		"its spec is gone": {cited.with(files{specPath: "", "a.go": ""}), "retired"},
		"a broken file":    {cited.with(files{cites: "{"}), "unknown"},
		"archived":         {archived, "intact a.go:1"},
		"modified later": {archived.with(files{"a.go": "", livingPath: strings.Replace(living, "ships", "waits", 1)}),
			"retired; uncovered"},
	} {
		if got := statusOf(t, contents{}, c.head); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
