// Package source tells a source file's code from its comments, so that a
// citation cannot point at a remark. It knows each language's comments and
// strings, and nothing else of its grammar.
package source

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// CodeLines reports, for each line of the file at path, whether it holds
// anything but white space and comments.
func CodeLines(path string, lines []string) []bool {
	s := scanner{language: languageOf(path)}
	code := make([]bool, len(lines))
	for i, line := range lines {
		if i == 0 {
			line = strings.TrimPrefix(line, "\ufeff")
		}
		code[i] = s.line(strings.TrimRightFunc(line, unicode.IsSpace))
	}
	return code
}

// span is a comment or a string with a closing mark.
type span struct {
	open, close string
	comment     bool
	// doc makes a string a comment when it is a statement of its own.
	doc bool
	// first marks a span that opens only at the start of a line's text.
	first bool
	// long spans may cross lines, raw ones have no escapes, and nested ones count their openings.
	long, raw, nested bool
}

type language struct {
	// remarks start a comment that runs to the line's end, and code lists the
	// exceptions. A remark that ends in a blank also matches at the line's end.
	remarks, code []string
	// spaced is true where a remark must start a word, as in "$#" and "url#part".
	spaced bool
	spans  []span
	// token matches, at its start, a literal that may hold a quote or a comment mark.
	token *regexp.Regexp
	// slashes is true where "/" may open a regular expression.
	slashes bool
	// heredoc matches a here-document's opening, and captures its closing word.
	heredoc *regexp.Regexp
	// prose is true where markup may stand in code, so that a "'" after a letter is an apostrophe.
	prose bool
}

type scanner struct {
	language
	// in is the open span, and depth its nesting, 0 outside any.
	in    span
	depth int
	// until is the word that closes the open here-document.
	until string
	// brackets counts the open brackets, and joined is true after a backslash
	// at a line's end. In both cases a string is not a statement.
	brackets int
	joined   bool
	// found, if set, hears of each part of a line that is a comment or a literal.
	found func(from, to int, comment bool)
}

func (s *scanner) report(from, to int, comment bool) {
	if s.found != nil {
		s.found(from, to, comment)
	}
}

func (s *scanner) line(line string) (code bool) {
	if s.until != "" {
		if strings.TrimSpace(line) == s.until {
			s.until = ""
		}
		s.report(0, len(line), false)
		return line != ""
	}
	var last byte // the last byte of code on this line
	for i := 0; i < len(line); {
		rest := line[i:]
		if s.depth > 0 {
			code = code || !s.in.comment
			n := s.inside(rest)
			s.report(i, i+n, s.in.comment)
			i += n
			continue
		}
		c, size := utf8.DecodeRuneInString(rest)
		if unicode.IsSpace(c) {
			i += size
			continue
		}
		if s.prose && c == '\'' && i > 0 && unicode.IsLetter(rune(line[i-1])) {
			i++
			continue
		}
		if n := s.open(rest, code); n > 0 {
			s.report(i, i+n, s.in.comment)
			if !s.in.comment {
				code, last = true, '"'
			}
			i += n
			continue
		}
		if s.remark(line, i) {
			s.report(i, len(line), true)
			break
		}
		n := s.literal(rest, last)
		s.report(i, i+n, false)
		i += max(size, n)
		code, last = true, line[i-1]
	}
	s.joined = strings.HasSuffix(line, `\`) && code
	if !s.in.long && !s.joined {
		s.depth = 0
	}
	return code
}

// inside returns how much of rest the open span takes.
func (s *scanner) inside(rest string) int {
	for i := 0; i < len(rest); i++ {
		switch {
		case rest[i] == '\\' && !s.in.raw:
			i++
		case strings.HasPrefix(rest[i:], s.in.close):
			s.depth--
			return i + len(s.in.close)
		case s.in.nested && strings.HasPrefix(rest[i:], s.in.open):
			s.depth++
			return i + len(s.in.open)
		}
	}
	return len(rest)
}

// open starts the span that rest begins with, and returns its mark's length.
func (s *scanner) open(rest string, afterCode bool) int {
	for _, sp := range s.spans {
		if sp.open[0] == rest[0] && strings.HasPrefix(rest, sp.open) && (!sp.first || !afterCode) {
			s.in, s.depth = sp, 1
			docString := sp.doc && !afterCode && s.brackets == 0 && !s.joined
			s.in.comment = sp.comment || docString
			return len(sp.open)
		}
	}
	return 0
}

func (s *scanner) remark(line string, i int) bool {
	starts := func(mark string) bool {
		return strings.HasPrefix(line[i:], mark) || line[i:] == strings.TrimSuffix(mark, " ")
	}
	if s.spaced && i > 0 && !strings.ContainsRune(" \t;", rune(line[i-1])) {
		return false
	}
	return slices.ContainsFunc(s.remarks, starts) && !slices.ContainsFunc(s.code, starts)
}

// maxLiteral bounds the look ahead, which keeps a minified line linear.
const maxLiteral = 256

var slashed = regexp.MustCompile(`^/(?:\\.|\[(?:\\.|[^\]\\])*\]|[^/\\\[])+/`)

// literal returns the length of the piece of code at the start of rest whose
// marks mean nothing, or 0. last is the byte of code before it.
func (s *scanner) literal(rest string, last byte) int {
	rest = rest[:min(len(rest), maxLiteral)]
	switch c := rest[0]; {
	case c == '(' || c == '[' || c == '{':
		s.brackets++
	case c == ')' || c == ']' || c == '}':
		s.brackets = max(0, s.brackets-1)
	case c == '\\':
		return min(2, len(rest))
	case c == '\'' && s.token != nil:
		return len(s.token.FindString(rest))
	case c == '/' && s.slashes && (last == 0 || strings.IndexByte("(,=:[!&|?{;~>n", last) >= 0):
		// "n" stands for "return".
		return len(slashed.FindString(rest))
	case c == '<' && last != '<' && s.heredoc != nil:
		if m := s.heredoc.FindStringSubmatch(rest); m != nil {
			s.until = m[1]
			return len(m[0])
		}
	}
	return 0
}
