package trace

import (
	"slices"
	"sort"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/format/source"
	"specwarrant/internal/format/text"
)

// codeFile is a file without what a formatter may change: white space outside strings, comments,
// the kind of quotes, semicolons, trailing commas, and parentheses around a whole expression.
type codeFile struct {
	path  string
	lines []string
	flat  string
	// starts holds the offset in flat of each line, and then its length.
	starts []int
	// breaks holds the offsets at which a line or a statement starts.
	breaks map[int]bool
}

// symbol is a byte of code, and the line that it is on, from 0.
type symbol struct {
	char    byte
	line    int
	literal bool
}

func newCodeFile(path string, data []byte) *codeFile {
	f := &codeFile{path: path, lines: change.SplitLines(data), breaks: map[int]bool{}}
	symbols := symbolsOf(path, f.lines)
	optional := optionalSymbols(symbols)
	var flat []byte
	reach := func(line int) {
		for len(f.starts) <= line {
			f.starts, f.breaks[len(flat)] = append(f.starts, len(flat)), true
		}
	}
	for i, s := range symbols {
		reach(s.line)
		if s.is(";") {
			f.breaks[len(flat)] = true
		} else if !optional[i] {
			flat = append(flat, s.char)
		}
	}
	reach(len(f.lines))
	f.flat = string(flat)
	return f
}

func (s symbol) is(chars string) bool { return !s.literal && strings.IndexByte(chars, s.char) >= 0 }

func symbolsOf(path string, lines []string) []symbol {
	var symbols []symbol
	for n, line := range source.Split(path, lines) {
		for i := range len(line.Code) {
			s := symbol{char: lines[n][i], line: n, literal: line.Code[i] == source.Literal}
			if s.literal && s.char == '\'' {
				s.char = '"'
			}
			if line.Code[i] != ' ' && !s.is("\t\r") {
				symbols = append(symbols, s)
			}
		}
	}
	return symbols
}

// optionalSymbols marks the commas and parentheses that formatters add when they wrap a line.
func optionalSymbols(symbols []symbol) []bool {
	optional := make([]bool, len(symbols))
	var open []int
	for i, s := range symbols {
		switch {
		case s.is("("):
			open = append(open, i)
		case s.is(",") && i+1 < len(symbols):
			optional[i] = symbols[i+1].is(")]}")
		case s.is(")") && len(open) > 0:
			from := open[len(open)-1]
			open = open[:len(open)-1]
			if wrapsExpression(symbols, from, i) {
				optional[from], optional[i] = true, true
			}
		}
	}
	return optional
}

func wrapsExpression(symbols []symbol, from, to int) bool {
	var before []byte
	for _, s := range symbols[max(from-len("return"), 0):from] {
		before = append(before, s.char)
	}
	follows := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix(string(before), word) })
	}
	if to+1 == len(symbols) || symbols[to+1].line > symbols[to].line || symbols[to+1].is(";") {
		return follows("return", "assert", "import", "=", "=>")
	}
	return symbols[to+1].is(":") && follows("if", "while")
}

// span is a stretch of a file's flat text.
type span struct {
	file     *codeFile
	from, to int
}

// spanOf returns the code on some lines, counted from 1. A last comma belongs to the list around it.
func (f *codeFile) spanOf(first, last int) span {
	if first < 1 || last > len(f.lines) {
		return span{file: f}
	}
	s := span{f, f.starts[first-1], f.starts[last]}
	s.to = s.from + len(strings.TrimSuffix(s.text(), ","))
	return s
}

func (s span) text() string   { return s.file.flat[s.from:s.to] }
func (s span) before() string { return s.file.flat[:s.from] }
func (s span) after() string  { return s.file.flat[s.to:] }
func (s span) line() int      { return sort.SearchInts(s.file.starts, s.from+1) }

func (s span) startsLine() bool { return s.file.breaks[s.from] }

func (s span) endsLine() bool {
	return s.file.breaks[s.to] || (strings.HasPrefix(s.after(), ",") && s.file.breaks[s.to+1])
}

// find returns the places that have the text, as a whole line or within one.
func (f *codeFile) find(flat string) []span {
	var found []span
	for at := 0; flat != ""; {
		i := strings.Index(f.flat[at:], flat)
		if i < 0 {
			break
		}
		at += i + len(flat)
		found = append(found, span{f, at - len(flat), at})
	}
	return found
}

// locate returns the quoted line that is nearest to line n, however it is now laid out. It is empty if there is none.
func (f *codeFile) locate(quote string, n int) span {
	var found []span
	squashed := text.Squash(quote)
	if n >= 1 && n <= len(f.lines) && text.Squash(f.lines[n-1]) == squashed {
		return f.spanOf(n, n)
	}
	for i, line := range f.lines {
		if s := f.spanOf(i+1, i+1); s.text() != "" && text.Squash(line) == squashed {
			found = append(found, s)
		}
	}
	if len(found) == 0 {
		flat := flatten(f.path, quote)
		goesOn := strings.HasSuffix(flat, "(") || strings.HasSuffix(flat, "[") || strings.HasSuffix(flat, "{")
		found = slices.DeleteFunc(f.find(flat), func(s span) bool { return !s.startsLine() || (!s.endsLine() && !goesOn) })
	}
	if len(found) == 0 {
		return span{file: f}
	}
	distance := func(s span) int { return max(s.line()-n, n-s.line()) }
	return slices.MinFunc(found, func(a, b span) int { return distance(a) - distance(b) })
}

// flatten is the flat text of a line that stands alone.
func flatten(path, line string) string { return newCodeFile(path, []byte(line)).spanOf(1, 1).text() }
