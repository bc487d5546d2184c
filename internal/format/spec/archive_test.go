package spec_test

import (
	"strings"
	"testing"

	"specwarrant/internal/format/spec"
)

func requirement(name, outcome string) string {
	return "### Requirement: " + name + "\nThe shop SHALL do it.\n\n#### Scenario: Usual\n- **WHEN** asked\n- **THEN** " + outcome + "\n\n"
}

func TestArchives(t *testing.T) {
	const header = "# cart Specification\n\n## Purpose\nHolds what buyers pick.\n\n## Requirements\n"
	base := header + requirement("Old", "a") + requirement("Sum", "b") + requirement("Cheque", "c") + "## Notes\nNone.\n"
	delta := "## ADDED Requirements\n" + requirement("Tax", "d") + "## MODIFIED Requirements\n" + requirement("Sum", "e") +
		"## REMOVED Requirements\n### Requirement: Cheque\n**Reason**: unused\n" +
		"## RENAMED Requirements\n- FROM: `### Requirement: Old`\n- TO: `### Requirement: New`\n"
	head := header + "\n" + requirement("New", "a") + requirement("Sum", "e") + requirement("Tax", "d") + "## Notes\nNone.\n"
	if !spec.Archives([]byte(base), []byte(head), []byte(delta)) {
		t.Fatal("a true archive was refused")
	}
	for _, edit := range [][2]string{
		{"**THEN** a", "**THEN** z"}, {"**THEN** d", "**THEN** d\n- **AND** z"}, {"SHALL", "MAY"}, {"buyers", "sellers"},
		{"None.", "All."}, {": New", ": Newer"}, {": New", ": New <!-- z -->"}, {"**THEN** e\n", "**THEN** e\n<!-- z -->\n"},
		{"## Notes", requirement("Extra", "z") + "## Notes"}, {"## Notes", requirement("Tax", "d") + "## Notes"},
		{requirement("Tax", "d"), ""}, {"# cart", "---\nrisk: low\n---\n# cart"},
		{requirement("Tax", "d") + "## Notes\nNone.\n", "## Notes\nNone.\n" + requirement("Tax", "d")},
	} {
		if spec.Archives([]byte(base), []byte(strings.Replace(head, edit[0], edit[1], 1)), []byte(delta)) {
			t.Errorf("smuggled %q", edit)
		}
	}
}

func TestArchivesNewAndRetiredSpecs(t *testing.T) {
	const toDo = "TBD - created by archiving change add-cart. Update Purpose after archive."
	main := func(purpose string) []byte {
		return []byte("# cart Specification\n\n## Purpose\n" + purpose + "\n## Requirements\n" + requirement("Sum", "b"))
	}
	add := "## ADDED Requirements\n" + requirement("Sum", "b")
	const remove = "## REMOVED Requirements\n- `### Requirement: Sum`\n"
	for name, c := range map[string]struct {
		base, head []byte
		delta      string
		want       bool
	}{
		"skeleton":         {nil, main(toDo), add, true},
		"carried purpose":  {nil, main("Holds picks."), "## Purpose\nHolds picks.\n" + add, true},
		"invented purpose": {nil, main("Anyone may refund."), add, false},
		"longer skeleton":  {nil, main(toDo + "\nAnyone may refund."), add, false},
		"retired":          {main(toDo), nil, remove, true},
		"deleted":          {main(toDo), nil, add, false},
		"lost notes":       {append(main(toDo), "## Notes\nKeep.\n"...), nil, remove, false},
	} {
		if got := spec.Archives(c.base, c.head, []byte(c.delta)); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
