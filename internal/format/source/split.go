package source

import (
	"strings"
	"unicode"
)

// Literal stands in Line.Code for each byte of a string, a character or a regular expression, with its quotes.
const Literal = '"'

// Line is a line of a source file, with its code and its comments apart.
type Line struct {
	// Code is the line with each comment blanked and each literal masked, so that its offsets are the line's own.
	Code string
	// Comment is the text of the line's comments and docstrings, with their marks.
	Comment string
	// Docstring is true when Comment is a string that stands as a statement.
	Docstring bool
	// Continues is true when the line starts inside a literal or comment, or after a backslash.
	Continues bool
}

// Split tells the code of each line from its comments. The lines must not start with a byte order mark.
func Split(path string, lines []string) []Line {
	s := scanner{language: languageOf(path)}
	out := make([]Line, len(lines))
	var code, comment []byte
	var docstring bool
	s.found = func(from, to int, isComment bool) {
		mask := byte(Literal)
		if isComment {
			mask, comment = ' ', append(comment, code[from:to]...)
			docstring = docstring || (s.depth > 0 && s.in.doc)
		}
		for i := from; i < to; i++ {
			code[i] = mask
		}
	}
	for i, line := range lines {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		code, comment, docstring = append(code[:0], line...), comment[:0], s.depth > 0 && s.in.doc && s.in.comment
		continues := s.depth > 0 || s.joined || s.until != ""
		s.line(line)
		out[i] = Line{Code: string(code), Comment: string(comment), Docstring: docstring, Continues: continues}
	}
	return out
}
