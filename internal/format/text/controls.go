package text

import (
	"fmt"
	"strings"
	"unicode"
)

// isControl reports whether a terminal or a page may act on r rather than show it: move the
// cursor, reorder the text or start a line. A line feed and a tab are left to the caller.
func isControl(r rune) bool {
	if r >= ' ' && r <= '~' {
		return false
	}
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp))
}

// BlankControls puts a space in place of each control character, for text that people read.
func BlankControls(s string) string {
	return strings.Map(func(r rune) rune {
		if isControl(r) {
			return ' '
		}
		return r
	}, s)
}

// EscapeControls spells each control character as JSON would, so encoded JSON keeps its value.
func EscapeControls(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for _, r := range s {
		if isControl(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
