package change

import (
	"slices"
	"testing"
)

func TestSpecLinesAsPeopleWriteThem(t *testing.T) {
	const file = "specs/refunds/spec.md"
	for _, body := range []string{
		"Spec: " + file, "- **Spec:** `" + file + "`.\r\n", "spec: **" + file + "**", `Spec: "./` + file + `"`,
		"Spec: " + file + "#criteria",
		"Spec: [the refunds spec](" + file + ")", "Spec: [" + file + "](https://example.com/blob/main/" + file + ")",
		"<!-- Spec: example.md -->\nSpec: see " + file + ", please",
	} {
		if specs, _ := directives(body); !slices.Equal(specs, []string{file}) {
			t.Errorf("%q names %q", body, specs)
		}
	}
}
