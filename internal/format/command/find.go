package command

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	mdtext "github.com/yuin/goldmark/text"
)

// invocation holds the words after the prefix: those on its line, and those on
// the later lines of its paragraph.
type invocation struct{ line, more []string }

var (
	start = regexp.MustCompile(`(?im)^[ \t]*(` + prefix + `)(?:[\s\p{Zs}]|$)`)
	// Markdown ends an HTML block at a blank line, but a browser does not.
	quoting = regexp.MustCompile(`(?i)<!--|-->|</?(?:blockquote|pre|code)\b`)
)

// find returns the commands that start a line of the writer's own prose.
func find(body string) []invocation {
	body = strings.ReplaceAll(strings.TrimPrefix(body, "\ufeff"), "\r\n", "\n")
	s := search{src: []byte(body), starts: map[int]bool{}}
	for _, m := range start.FindAllStringSubmatchIndex(body, -1) {
		s.starts[m[2]] = true
	}
	if len(s.starts) == 0 {
		return nil
	}
	s.walk(goldmark.DefaultParser().Parse(mdtext.NewReader(s.src)), 0)
	return s.found
}

type search struct {
	src    []byte
	starts map[int]bool
	found  []invocation
	// open counts the quoting HTML elements around the current node.
	open    int
	comment bool
}

// walk visits n, whose paragraph ends at the offset end.
func (s *search) walk(n ast.Node, end int) {
	switch n := n.(type) {
	case *ast.Blockquote, *ast.CodeSpan, *ast.Image:
		return
	case *ast.HTMLBlock:
		s.html(n.Lines().Value(s.src))
		if n.HasClosure() {
			s.html(n.ClosureLine.Value(s.src))
		}
	case *ast.RawHTML:
		s.html(n.Segments.Value(s.src))
	case *ast.Text:
		if s.starts[n.Segment.Start] && s.open == 0 && !s.comment {
			s.take(n.Segment.Start, end)
		}
	}
	if n.Type() == ast.TypeBlock && n.Lines().Len() > 0 {
		end = n.Lines().At(n.Lines().Len() - 1).Stop
	}
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		s.walk(child, end)
	}
}

func (s *search) take(at, end int) {
	delete(s.starts, at)
	line, more, _ := bytes.Cut(s.src[at+len(prefix):end], []byte("\n"))
	in := invocation{line: strings.Fields(string(line))}
	// Later ones never run, and reading the rest of the paragraph for each would take quadratic time.
	if len(s.found) == 0 {
		in.more = strings.Fields(string(more))
	}
	s.found = append(s.found, in)
}

func (s *search) html(raw []byte) {
	for _, mark := range quoting.FindAllString(string(raw), -1) {
		switch {
		case mark == "<!--" || mark == "-->":
			s.comment = mark == "<!--"
		case s.comment:
		case mark[1] == '/':
			s.open = max(0, s.open-1)
		default:
			s.open++
		}
	}
}
