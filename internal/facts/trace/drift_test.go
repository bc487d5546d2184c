package trace_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestEndingACitationIsDrift(t *testing.T) {
	const claimPath, otherSpec = ".claude/assignment-claims/pay.json", "specs/other/spec.md"
	shifted := "// One.\n" + goCode
	for _, quoted := range []bool{true, false} {
		at := func(file, code string, line int) files { return delivered(file, code, line, quoted) }
		then := at("a.go", goCode, 7)
		claimFor := func(spec string) string { return fmt.Sprintf(`{"id": "pay", "specFile": %q}`, spec) }
		for name, c := range map[string]struct {
			since, edits files
			want         string
		}{
			"the file is deleted":    {nil, files{cites: ""}, "uncovered a.go:7"},
			"the file is broken":     {nil, files{cites: "{"}, "uncovered a.go:7"},
			"it becomes a FAIL":      {nil, files{cites: strings.Replace(then[cites], "PASS", "FAIL", 1)}, "uncovered a.go:7"},
			"its words are changed":  {nil, files{cites: strings.Replace(then[cites], "is sent", "is lost", 1)}, "uncovered a.go:7"},
			"it points elsewhere":    {nil, at("a.go", goCode, 4), "uncovered a.go:7"},
			"it points at a copy":    {nil, at("b.go", goCode, 7), "uncovered a.go:7"},
			"after a rename":         {files{"a.go": "", "b.go": goCode}, files{cites: ""}, "uncovered a.go:7"},
			"the spec is renamed":    {nil, files{specPath: "", otherSpec: specText}, "uncovered a.go:7"},
			"the claim names a copy": {files{otherSpec: specText}, files{claimPath: claimFor(otherSpec)}, "uncovered a.go:7"},

			"the file is reformatted": {nil, files{cites: then[cites] + "\n"}, ""},
			"it follows its line":     {nil, at("a.go", shifted, 8), ""},
			"it catches up":           {files{"a.go": shifted}, at("a.go", shifted, 8), ""},
			"it follows a rename":     {nil, at("b.go", goCode, 7).with(files{"a.go": ""}), ""},
			"it is mended":            {files{"a.go": "package shop\nmail()\n"}, at("a.go", "package shop\nmail()\n", 2), ""},
			"it moves with its spec": {
				nil, files{specPath: "", otherSpec: specText, cites: "", ".specwarrant/coverage/other.json": then[cites]}, "",
			},
			"a claim follows the spec": {nil, files{specPath: "", otherSpec: specText, claimPath: claimFor(otherSpec)}, ""},
			"the spec is renumbered": {
				nil, files{specPath: strings.Replace(specText, "- ", "- New\n- ", 1), claimPath: claimFor(specPath)}, "",
			},
			"it goes with its spec": {nil, files{specPath: "", cites: ""}, ""},
		} {
			base := then.with(c.since)
			if got := driftOf(t, history{id: fmt.Sprint(t.Name(), quoted), then: then}, base, base.with(c.edits)); got != c.want {
				t.Errorf("%s, quoted=%t: got %q, want %q", name, quoted, got, c.want)
			}
		}
	}
}

func TestAnArchiveKeepsItsCitations(t *testing.T) {
	const (
		requirement = "### Requirement: Pay\nThe shop SHALL take payment.\n\n" +
			"#### Scenario: Paid\n- **WHEN** it is paid\n- **THEN** it ships\n"
		other      = "### Requirement: List\nThe shop SHALL list.\n\n#### Scenario: All\n- **WHEN** I look\n- **THEN** I see all\n"
		delta      = "## ADDED Requirements\n\n" + requirement
		living     = "# Shop\n\n## Purpose\nSelling.\n\n## Requirements\n\n" + other
		livingPath = "openspec/specs/shop/spec.md"
		deltaPath  = "openspec/changes/pay/specs/shop/spec.md"
	)
	base := files{deltaPath: delta, livingPath: living, "a.go": "ship()\n", cites: citing("paid", "it ships", "a.go", 1, "ship()")}
	skipped := base.with(files{deltaPath: "", "openspec/changes/archive/2026-01-02-pay/specs/shop/spec.md": delta})
	if got := driftOf(t, contents{}, base, skipped.with(files{livingPath: living + "\n" + requirement})); got != "" {
		t.Errorf("an ordinary archive gives %q", got)
	}
	if got := driftOf(t, contents{}, base, skipped); got != "uncovered a.go:1" {
		t.Errorf("one that skips the main spec gives %q", got)
	}
}

func TestALineStaysGuardedAfterItsFileIsRenamed(t *testing.T) {
	edit := func(old, now string) string { return strings.Replace(goCode, old, now, 1) }
	renamed := files{"a.go": "", "b.go": goCode}
	const stranger = "package b\n\nfunc b() error {\n\treturn nil\n}\n"
	for name, c := range map[string]struct {
		line         int
		since, edits files
		want         string
	}{
		"it is changed":       {7, renamed, files{"b.go": edit("o.Total", "o.Net")}, "changed b.go:7"},
		"a short one":         {4, renamed, files{"b.go": edit("o.Paid", "o.Done")}, "changed b.go:4"},
		"its file is deleted": {7, renamed, files{"b.go": ""}, "gone b.go:7"},
		"another line":        {7, renamed, files{"b.go": edit("o.Paid", "o.Done")}, ""},
		"a second rename":     {7, renamed, files{"b.go": "", "c.go": goCode}, ""},
		"its like elsewhere":  {8, files{"a.go": "", "b.go": stranger}, files{"b.go": ""}, ""},
	} {
		for _, quoted := range []bool{true, false} {
			then := delivered("a.go", goCode, c.line, quoted)
			base := then.with(c.since)
			if got := driftOf(t, history{id: fmt.Sprint(t.Name(), name, quoted), then: then}, base, base.with(c.edits)); got != c.want {
				t.Errorf("%s, quoted=%t: got %q, want %q", name, quoted, got, c.want)
			}
		}
	}
}
