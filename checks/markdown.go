package checks

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"specwarrant/internal/format/text"
)

// Bytes of a pull request's text that one name, or one sentence, may show.
const (
	maxName     = 200
	maxSentence = 1000
	// maxPassage is for what an approver must read: a clause, a reason or a section.
	maxPassage = 3000
)

// tick stands in for a backtick inside code, where none can be escaped.
const tick = "ˋ"

var (
	// linkable finds the words that GitHub turns into mentions, references or
	// links. It does so after Markdown is parsed, so a backslash does not stop
	// it; only a code span does.
	linkable = regexp.MustCompile(`(?i)@|#\d|://|www\.|gh-\d|\b[0-9a-f]{7,40}\b`)
	// blockStart finds what would open a heading, a list or a rule at the start of a line.
	blockStart = regexp.MustCompile(`^(\d*)([#+=:.)-])`)
	markup     = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "~", `\~`,
		"$", `\$`, "&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")
)

// clip returns at most limit bytes of s as valid UTF-8, without the characters
// that move a cursor or reorder text. Line breaks and tabs stay.
func clip(s string, limit int) string {
	const more = "…"
	kept := text.BlankControls(s[:min(len(s), limit)])
	if len(s) <= limit && len(kept) <= limit {
		return kept
	}
	return strings.ToValidUTF8(kept[:min(len(kept), limit-len(more))], "") + more
}

// oneLine is clip on a single line.
func oneLine(s string, limit int) string {
	return strings.Join(strings.Fields(clip(s, limit)), " ")
}

// code renders any text as one code span.
func code(s string) string {
	s = oneLine(s, maxName)
	if s == "" {
		return ""
	}
	return span(s)
}

func span(s string) string { return "`" + strings.ReplaceAll(s, "`", tick) + "`" }

// prose renders any text as inline Markdown that shows it and does nothing
// else. Its `backticked` parts become code spans.
func prose(s string) string { return inline(oneLine(s, maxSentence)) }

const cutShort = "_(Cut short: the rest is not shown.)_"

// whole is prose for a text that its reader takes to be complete, so it says if it is not.
func whole(s string) string {
	if len(s) > maxPassage {
		return inline(oneLine(s, maxPassage)) + " " + cutShort
	}
	return inline(oneLine(s, maxPassage))
}

func inline(line string) string {
	var out spans
	for rest := line; rest != ""; {
		before, after, _ := strings.Cut(rest, "`")
		inside, tail, closed := strings.Cut(after, "`")
		if !closed {
			out.words(rest)
			break
		}
		out.words(before)
		out.code(strings.TrimSpace(inside))
		rest = tail
	}
	return blockStart.ReplaceAllString(strings.TrimSpace(out.String()), `$1\$2`)
}

// spans joins plain text and code so that neither runs into the other.
type spans struct {
	strings.Builder
	// word is the plain text since the last space or span.
	word string
}

func (o *spans) words(s string) {
	for i, word := range strings.Split(s, " ") {
		if i > 0 {
			o.flush()
			o.WriteByte(' ')
		}
		o.word += word
	}
}

func (o *spans) code(s string) {
	if s != "" {
		o.flush()
		o.span(s)
	}
}

func (o *spans) span(s string) {
	if strings.HasSuffix(o.Builder.String(), "`") {
		o.WriteByte(' ')
	}
	o.WriteString(span(s))
}

func (o *spans) flush() {
	word := o.word
	o.word = ""
	if plain(word) || !linkable.MatchString(word) {
		o.WriteString(markup.Replace(word))
		return
	}
	core := strings.TrimLeft(word, "(")
	o.WriteString(word[:len(word)-len(core)])
	name := strings.TrimRight(core, ".,;:!?)")
	o.span(name)
	o.WriteString(core[len(name):])
}

// plain is a quick test that lets most words skip the linkable regexp.
func plain(word string) bool {
	hex := 0
	for _, r := range word {
		if unicode.Is(unicode.ASCII_Hex_Digit, r) {
			hex++
		}
	}
	return hex < 7 && !strings.ContainsAny(word, "@#:.-")
}

func (o *spans) String() string {
	o.flush()
	return o.Builder.String()
}

// codes renders a short list of names.
func codes(names []string) string {
	const most = 10
	var parts []string
	for _, name := range names[:min(len(names), most)] {
		parts = append(parts, code(name))
	}
	if len(names) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(parts, ", ")
}

// row renders a table row. A table splits at a pipe even inside a code span.
func row(cells ...string) string {
	var b strings.Builder
	for _, cell := range cells {
		b.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	return b.String() + "|\n"
}

// omissionRoom is enough for the line that says what a list left out.
const omissionRoom = 64

// list renders a heading and then items, in order, within room bytes, and says
// how many it left out. It is empty when there are no items.
func list[T any](room int, heading string, items []T, render func(T) string) string {
	if len(items) == 0 {
		return ""
	}
	var b strings.Builder
	shown := 0
	for _, item := range items {
		s := render(item)
		if shown == 0 {
			s = heading + s
		}
		if b.Len()+len(s) > room-omissionRoom {
			break
		}
		b.WriteString(s)
		shown++
	}
	if shown < len(items) {
		fmt.Fprintf(&b, "\n_%d of %d not shown, for lack of room._\n", len(items)-shown, len(items))
	}
	return b.String() + "\n"
}

// bullet renders one item of a list of texts.
func bullet(s string) string { return "- " + whole(s) + "\n" }

// codeBlock renders text in a fence that the text cannot close.
func codeBlock(language, body string, room int) string {
	body = strings.ReplaceAll(clip(body, room), "```", tick+tick+tick)
	note := ""
	if shown := clip(body, room-omissionRoom); shown != body {
		body, note = shown, "_The rest is not shown, for lack of room._\n\n"
	}
	return "```" + language + "\n" + strings.TrimRight(body, "\n") + "\n```\n\n" + note
}
