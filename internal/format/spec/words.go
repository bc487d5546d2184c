package spec

import (
	"strconv"
	"strings"
	"unicode"

	"specwarrant/internal/format/text"
)

var (
	emphasis    = strings.NewReplacer("**", "", "__", "", "*", "", "`", "")
	sectionNo   = lazy(`^\d+(?:\.\d+)*[.)]?\s+`)
	parenthesis = lazy(`\s*[(（][^()（）]*[)）]`)
)

// plain returns a heading or label without its markup and leading symbols.
func plain(s string) string {
	return text.Squash(strings.TrimLeftFunc(emphasis.Replace(s), func(r rune) bool { return !isWord(r) }))
}

// sectionName reduces "3. **Open Questions** (optional):" to "open questions".
func sectionName(s string) string {
	s = parenthesis().ReplaceAllString(sectionNo().ReplaceAllString(plain(s), ""), "")
	return strings.ToLower(strings.TrimRightFunc(s, func(r rune) bool { return !isWord(r) }))
}

func isWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// slug keeps the letters and digits of any script, joined by hyphens.
func slug(s string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(s), func(r rune) bool {
		return !isWord(r) && (!unicode.IsMark(r) || unicode.Is(unicode.Variation_Selector, r))
	}), "-")
}

// shorten cuts s to at most n letters.
func shorten(s string, n int) string {
	for i := range s {
		if n--; n < 0 {
			return s[:i]
		}
	}
	return s
}

// names hands out distinct slugs.
type names map[string]int

// unique returns the slug of name, or of fallback if it has none, with an
// ordinal from its second use on.
func (n names) unique(name, fallback string) string {
	base := strings.TrimRight(shorten(slug(name), 80), "-")
	if base == "" {
		base = fallback
	}
	id := base
	for n[id] > 0 {
		n[base]++
		id = base + "-" + strconv.Itoa(n[base])
	}
	n[id] = 1
	return id
}

// quote shows the start of a user's text in a message.
func quote(s string) string {
	if short := shorten(s, 60); short != s {
		s = short + "…"
	}
	return strconv.Quote(s)
}

// joinLines returns the squashed text of lines.
func joinLines(lines []line) string {
	var b strings.Builder
	for _, l := range lines {
		b.WriteString(l.text)
		b.WriteByte(' ')
	}
	return text.Squash(b.String())
}
