package text_test

import (
	"fmt"
	"testing"

	"specwarrant/internal/format/text"
)

func TestControls(t *testing.T) {
	for _, r := range "\x00\x1b\r\x7f\u0085\u009b\u061c\u200f\u202e\u2066\u2028\u2029" {
		s := "a" + string(r) + "b"
		if blank, escaped := text.BlankControls(s), text.EscapeControls(s); blank != "a b" || escaped != fmt.Sprintf(`a\u%04xb`, r) {
			t.Errorf("%q became %q and %q", s, blank, escaped)
		}
	}
	const ordinary = "返金\tשלום\n👩\u200d💻"
	if text.BlankControls(ordinary) != ordinary || text.EscapeControls(ordinary) != ordinary {
		t.Error("ordinary text was changed")
	}
}
