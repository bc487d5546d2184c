package exports

import (
	"regexp"
	"slices"
	"strings"

	"specwarrant/internal/format/source"
)

// maxDepth bounds how deep brackets may nest.
const maxDepth = 200

// item is a word, a literal or a mark of a script or a Python file, or a pair of brackets with what they hold.
type item struct {
	// text is the opening bracket, for a pair.
	text   string
	inside []item
	// first is true when it starts a line, and column is where it stands.
	first  bool
	column int
}

// lexeme matches, in code whose literals are masked, a literal, a word, an arrow or any other mark.
var lexeme = regexp.MustCompile(`"+|[\pL\pN_$#]+|=>|[^\s\\]`)

var word = regexp.MustCompile(`^[\pL_$#]`)

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

func (it item) isPair() bool { return closers[it.text] != "" }
func (it item) isWord() bool { return word.MatchString(it.text) }

func (it item) is(texts ...string) bool { return slices.Contains(texts, it.text) }

// at returns the zero item for a place outside the list.
func at(items []item, i int) item {
	if i < 0 || i >= len(items) {
		return item{}
	}
	return items[i]
}

func find(items []item, texts ...string) int {
	return slices.IndexFunc(items, func(it item) bool { return it.is(texts...) })
}

// lex reads a file without its comments. It reports false if a bracket, a literal or a comment is left open.
func lex(file, text string) ([]item, bool) {
	// The added last line shows whether the file ends inside a literal or a comment.
	lines := append(strings.Split(text, "\n"), "")
	split := source.Split(file, lines)
	open := []item{{}}
	for n, line := range split {
		for i, span := range lexeme.FindAllStringIndex(line.Code, -1) {
			it := item{text: lines[n][span[0]:span[1]], first: i == 0 && !line.Continues, column: span[0]}
			switch {
			case line.Code[span[0]] == source.Literal:
				// Formatters change the quotes.
				it.text = `"` + strings.Trim(it.text, `"'`)
			case it.isPair() && len(open) <= maxDepth:
				open = append(open, it)
				continue
			case it.text == closers[open[len(open)-1].text]:
				it, open = open[len(open)-1], open[:len(open)-1]
			case it.isPair() || it.is(")", "]", "}"):
				return nil, false
			}
			open[len(open)-1].inside = append(open[len(open)-1].inside, it)
		}
	}
	return open[0].inside, len(open) == 1 && !split[len(split)-1].Continues
}

// declare makes a declaration of some items. Semicolons and trailing commas are layout.
func declare(name string, public bool, items []item) declaration {
	d := declaration{name: name, public: public}
	var shape strings.Builder
	var write func(items []item)
	write = func(items []item) {
		for i, it := range items {
			if it.is(";") || (it.is(",") && i == len(items)-1) {
				continue
			}
			shape.WriteString(it.text + " ")
			if it.isWord() && !at(items, i-1).is(".") {
				d.uses = append(d.uses, it.text)
			}
			write(it.inside)
			shape.WriteString(closers[it.text])
		}
	}
	write(items)
	d.shape = shape.String()
	return d
}

// splitAt cuts a list at each item with that text.
func splitAt(items []item, text string) [][]item {
	var parts [][]item
	for len(items) > 0 {
		end := find(items, text)
		if end < 0 {
			return append(parts, items)
		}
		parts, items = append(parts, items[:end]), items[end+1:]
	}
	return parts
}

// imported declares each name of an import's list, such as "a, b as c", with the module that it comes from.
func imported(list, module []item, public func(name string) bool) []declaration {
	from := digest(declare("", false, module).shape)
	var found []declaration
	for _, one := range splitAt(list, ",") {
		if last := at(one, len(one)-1); last.isPair() {
			found = append(found, imported(last.inside, []item{{text: from}}, public)...)
		} else {
			found = append(found, declaration{name: last.text, public: public(last.text), shape: declare("", false, one).shape + from})
		}
	}
	return found
}
