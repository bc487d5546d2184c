package checks_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/yuin/goldmark"

	"specwarrant/checks"
	"specwarrant/internal/format/spec"
)

func TestListsInASpecStayLists(t *testing.T) {
	long := "## Approach\n" + strings.Repeat("- One more step to take\n", 400)
	for source, want := range map[string]string{
		"## Approach\n- Check\n  it\n- Pay\n":  "<strong>Approach:</strong></p><ul><li>Check it</li><li>Pay</li></ul>",
		"---\napproach: [Check, Pay]\n---\n":   "<ul><li>Check</li><li>Pay</li></ul>",
		"## Approach\n3. Check\n4. Pay\n":      `<ol start="3"><li>Check</li><li>Pay</li></ol>`,
		"## Approach\nCheck,\nand then pay.\n": "<strong>Approach:</strong> Check, and then pay.</p>",
		"## Approach\nIn order:\n\n1. Check\n   - the sum\n   - the card\n2. Pay\n\nThen stop.\n": "<p>In order:</p><ol><li>Check<ul>" +
			"<li>the sum</li><li>the card</li></ul></li><li>Pay</li></ol><p>Then stop.</p>",
		"## Approach\n- Tell @owner <b>\n- \\# [x](y)\n": `<li>Tell <code>@owner</code> &lt;b&gt;</li><li>\# [x](y)</li>`,
		"## Out of scope\n- Cash\n- Cheques\n":           "<li>Out of scope:<ul><li>Cash</li><li>Cheques</li></ul></li>",
		long:                                             "</li></ul><p><em>(Cut short: the rest is not shown.)</em></p>",
	} {
		read := spec.Read(spec.File{Path: "specs/a/spec.md", Data: []byte(source + "\n## Acceptance criteria\n- It works\n")})
		d := waiting()
		d.Report.Specs[0].Order, d.Report.Specs[0].Passages = read.Order, read.Passages
		var page bytes.Buffer
		if err := goldmark.Convert([]byte(checks.Render(d, where).Summary), &page); err != nil {
			t.Fatal(err)
		}
		if got := strings.ReplaceAll(page.String(), "\n", ""); !strings.Contains(got, want) {
			t.Errorf("%.80q lacks %s in\n%s", source, want, got)
		}
	}
}
