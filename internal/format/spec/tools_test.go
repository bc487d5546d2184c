package spec_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/format/spec"
)

func TestConflictMarkers(t *testing.T) {
	conflict := func(ours, theirs string) string {
		return strings.Repeat("<", 7) + " HEAD\n" + ours + "\n=======\n" + theirs + "\n" + strings.Repeat(">", 7) + " main\n"
	}
	const list = "## Acceptance criteria\n- It saves\n"
	for source, want := range map[string]string{
		list + conflict("- It loads", "- It prints"):                  "markdown\nP0 spec-unreadable @3\n",
		"Feature: F\n" + conflict("a", "b") + "Scenario: S\nThen c\n": "gherkin\nP0 spec-unreadable @2\n",
		list + "## Example\n```\n" + conflict("a", "b") + "```\n":     "markdown\nAC-1 @2 |  |  | It saves\nP1 spec-stray-markup @5\n",
	} {
		if got := describe(read(source)); got != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

func TestRequirements(t *testing.T) {
	s := read("# Feature Specification: Cart\n### Acceptance Scenarios\n1. **Given** a, **When** b, **Then** c\n" +
		"### Functional Requirements\n- **FR-001**: It MUST keep\n  the cart\n  - for a day\n- **FR-002a:** It MUST sum\n" +
		"- FR-001 is the hard one\n```\nFR-009: an example\n```\n### Measurable Outcomes\n- SC-001: Half buy\n")
	want := []spec.Requirement{
		{ID: "FR-001", Text: "It MUST keep the cart for a day", Line: 5},
		{ID: "FR-002a", Text: "It MUST sum", Line: 8},
		{ID: "SC-001", Text: "Half buy", Line: 14},
	}
	if diff := cmp.Diff(want, s.Requirements); diff != "" || len(s.Criteria) != 1 {
		t.Errorf("%d criteria, and %s", len(s.Criteria), diff)
	}
}

func TestStoryDigest(t *testing.T) {
	const source = "# Story 3.1: Cart\n\n**Status:** ready-for-dev\n\n## Acceptance Criteria\n1. It saves\n\n" +
		"## Dev Agent Record\n\n## Dev Notes\nUse the cache.\n"
	base := read(source)
	if want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(source))); base.FormerDigest != want || base.SignedBytes() == nil {
		t.Errorf("the former digest is %s, want %s, or the signed bytes are lost", base.FormerDigest, want)
	}
	for edit, same := range map[[2]string]bool{
		{"ready-for-dev", "In Progress"}: true, {"Record\n", "Record\n### Notes\nDone.\n"}: true,
		{"cache.\n", "cache.\n\n## Change Log\n- Built\n"}: true,
		{"ready-for-dev", "done but for the cache"}:        false, {"saves", "loads"}: false, {"the cache", "no cache"}: false,
		{"Record\n", "Record\n## Limits\nNone.\n"}: false, {"cache.\n", "cache.\n```\n## Change Log\n```\n"}: false,
	} {
		if got := read(strings.Replace(source, edit[0], edit[1], 1)).Digest == base.Digest; got != same {
			t.Errorf("%q: keeps the digest: %t", edit, got)
		}
	}
}

func TestLintDelta(t *testing.T) {
	main := []byte("## Requirements\n" + requirement("Sum", "a"))
	const modify = "## MODIFIED Requirements\n"
	const rename = "## RENAMED Requirements\n- FROM: `### Requirement: %s`\n- TO: `### Requirement: %s`\n"
	for delta, want := range map[string][]int{
		modify + requirement("Sum", "b"):                                         nil,
		modify + requirement("Sums", "b"):                                        {2},
		modify + strings.Replace(requirement("Sum", "b"), "Usual", "Unusual", 1): {2},
		"## ADDED Requirements\n" + requirement("Sum", "a"):                      nil,
		"## ADDED Requirements\n" + requirement("Sum", "b"):                      {2},
		fmt.Sprintf(rename, "Sum", "Total") + modify + requirement("Total", "b"): nil,
		fmt.Sprintf(rename, "Tax", "Total"):                                      {2},
	} {
		var lines []int
		for _, f := range spec.LintDelta(file("a", delta), main) {
			lines = append(lines, f.Line)
		}
		if !slices.Equal(lines, want) {
			t.Errorf("%q: findings at %v, want %v", delta, lines, want)
		}
	}
}

func TestMisplaced(t *testing.T) {
	for inner, want := range map[string]bool{
		"pay/specs/cart.md": true, "pay/specs/spec.md": true, "pay/specs/cart/delta.md": true, "pay/specs/cart/spec.md": false,
		"pay/specs/README.md": false, "pay/specs/cart/design.md": false, "pay/notes.md": false, "archive/pay/specs/cart.md": false,
	} {
		if _, got := spec.Misplaced("a/openspec/changes/" + inner); got != want {
			t.Errorf("%s: got %t", inner, got)
		}
	}
}
