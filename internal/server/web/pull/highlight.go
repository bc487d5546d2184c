package pull

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"specwarrant/internal/format/source"
	"specwarrant/internal/format/text"
)

// The bytes shown of a line of code, and of a line of a diff, which may be a paragraph of a spec.
const maxCodeLine, maxDiffLine = 300, 4000

const cutShort = " … (the rest of the line is not shown)"

// token is a piece of a line. Class is its CSS class, if it has one.
type token struct{ Text, Class string }

// highlighted is source code, split by the scanner that the gate uses. So the page greys exactly the
// lines that the gate takes for comments, and no command pays for loading a library's grammars at its start.
type highlighted struct {
	lines []string
	split []source.Line
}

func highlight(path string, lines []string) highlighted {
	return highlighted{lines, source.Split(path, lines)}
}

// keywords are those of the common languages, apart from any that others often use as a name.
const keywords = `abstract and as assert async await begin break case catch class const continue def default defer do elif else elsif
	enum except export extends false False final finally fn for from fun func function go if impl implements import in instanceof
	interface is lambda let match mut namespace new nil None not null or override package pass private protected pub public raise range
	return select self static struct super switch then this throw throws trait true True try type typeof undefined unless use using val
	var void when where while with yield`

var (
	keywordList = sync.OnceValue(func() []string { return strings.Fields(keywords) })
	words       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN_]+`) })
)

// tokens returns the line at an index.
func (h highlighted) tokens(index int) []token {
	whole := strings.TrimRight(h.lines[index], " \t\r")
	shown := strings.ToValidUTF8(whole[:min(len(whole), maxCodeLine)], "")
	classes := classify(shown, h.split[index].Code)
	var tokens []token
	start := 0
	for i := range shown {
		if classes[i] != classes[start] {
			tokens, start = append(tokens, token{text.EscapeControls(shown[start:i]), classes[start]}), i
		}
	}
	if shown != "" {
		tokens = append(tokens, token{text.EscapeControls(shown[start:]), classes[start]})
	}
	if len(whole) > maxCodeLine {
		tokens = append(tokens, token{cutShort, "soft"})
	}
	return tokens
}

// classify gives each byte of a line its class. masked is the line as source.Line's Code has it.
func classify(shown, masked string) []string {
	classes := make([]string, len(shown))
	masked = masked[:min(len(masked), len(shown))]
	for i := range len(masked) {
		switch {
		case masked[i] == source.Literal:
			classes[i] = "literal"
		case masked[i] == ' ' && (shown[i] != ' ' || i > 0 && classes[i-1] == "comment"):
			classes[i] = "comment"
		}
	}
	for _, at := range words().FindAllStringIndex(masked, -1) {
		word, class := masked[at[0]:at[1]], ""
		switch {
		case word[0] >= '0' && word[0] <= '9':
			class = "number"
		case slices.Contains(keywordList(), word) && !strings.HasSuffix(masked[:at[0]], "."):
			class = "keyword"
		case strings.HasPrefix(masked[at[1]:], "("):
			class = "call"
		}
		for i := at[0]; i < at[1]; i++ {
			classes[i] = class
		}
	}
	return classes
}

// visible spells out the characters that would reorder or hide a line of a diff.
func visible(s string) string {
	if len(s) > maxDiffLine {
		s = strings.ToValidUTF8(s[:maxDiffLine], "") + cutShort
	}
	return text.EscapeControls(s)
}
