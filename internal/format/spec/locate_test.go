package spec_test

import (
	"testing"

	"specwarrant/internal/format/spec"
)

func TestLocate(t *testing.T) {
	globs := []string{"docs/rfcs/**", "features/*.feature"}
	source := func(file, dir, id string) spec.Place {
		return spec.Place{Role: spec.Source, Root: file, Dir: dir, ID: id}
	}
	paper := func(dir, id string) spec.Place { return spec.Place{Role: spec.Companion, Dir: dir, ID: id} }
	const archived = "openspec/changes/archive/2026-01-02-pay"
	places := map[string]spec.Place{
		"specs/001-pay/checklists/requirements.md": paper("specs/001-pay", "001-pay"),
		".hoyeon/specs/pay/reqs-tech.md":           paper(".hoyeon/specs/pay", "pay"),
		"openspec/changes/pay/.openspec.yaml":      paper("openspec/changes/pay", "pay"),
		"docs/rfcs/pay/tasks.md":                   paper("docs/rfcs/pay", "pay"),
		archived + "/specs/shop/cart/spec.md": {
			Role: spec.Source, Root: archived, Dir: archived, ID: "pay", Living: "openspec/specs/shop/cart/spec.md", Archived: true,
		},
	}
	for _, p := range []spec.Place{
		source(".hoyeon/specs/pay/requirements.md", ".hoyeon/specs/pay", "pay"),
		source(".kiro/specs/pay/bugfix.md", ".kiro/specs/pay", "pay"),
		source("specs/.a b/spec.md", "specs/.a b", "a-b"),
		source("specs/2026-01-02-pay.md", "", "pay"),
		source("specs/audit.md", "", "audit"),
		source("openspec/specs/shop/cart/spec.md", "openspec/specs/shop/cart", "shop-cart"),
		source("docs/rfcs/pay/spec.md", "docs/rfcs/pay", "pay"),
		source("docs/rfcs/audit.md", "", "audit"),
		source("features/退款.feature", "", "退款"),
	} {
		places[p.Root] = p
	}
	for _, code := range []string{
		"specs/README.md", "specs/spec-template.md", "specs/run.sh", "specs/pay/run.go", "specs/pay/contracts/api.yaml",
		"specs/pay/checklists/x.sh", "specs/CLAUDE.md", "specs/pay/checklists/AGENTS.md", "docs/rfcs/agents.md",
		"docs/rfcs/main.go", "openspec/changes/pay/specs/a/x.js", "specs/../spec.md", "src/specs/pay/spec.md", "tests/a.feature",
	} {
		places[code] = spec.Place{}
	}
	for file, want := range places {
		if got := spec.Locate(file, globs); got != want {
			t.Errorf("%s: got %+v, want %+v", file, got, want)
		}
	}
}

func TestIsInstructions(t *testing.T) {
	for file, want := range map[string]bool{
		"CLAUDE.md": true, "a/claude.local.md": true, "specs/AGENTS.md": true, "GEMINI.md": true, "skills/x/SKILL.md": true,
		".github/copilot-instructions.md": true, ".github/workflows/ci.yml": true, ".claude": true, "a/.Claude/hooks/x.md": true,
		".github/hooks/specwarrant.json": true, ".kiro/hooks/specwarrant.json": true,
		"docs/agents.txt": false, "my.claude/x.md": false, ".github/notes.md": false,
	} {
		if got := spec.IsInstructions(file); got != want {
			t.Errorf("IsInstructions(%q) = %t", file, got)
		}
		if want && spec.Locate(file, []string{"**"}).Role != spec.None {
			t.Errorf("%s can pass for paper", file)
		}
	}
}
