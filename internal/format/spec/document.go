package spec

import (
	"sort"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// maxNesting bounds lists and quotes within each other, since goldmark's cost
// for a line grows with its depth.
const maxNesting = 20

// line is one visible line of a Markdown file, with what its place in the
// syntax tree says about it. Readers work on lines because authors separate
// clauses by line breaks that Markdown itself ignores.
type line struct {
	no      int
	text    string // trimmed, without list marker, task box or comments
	heading int    // the level, or 0
	depth   int    // how many lists enclose it
	number  int    // the number written before an ordered item
	opens   bool   // it is the first line of its block
	item    bool   // it is the first line of a list item
	ordered bool
	box     bool
	code    bool
}

// document is one file of a spec.
type document struct {
	path   string
	source string
	text   string // source with its ticked boxes cleared
	lines  []line
	front  frontMatter
	// tooDeep is the first line nested past maxNesting.
	tooDeep int
	// unclosed is the first line of a fence or comment that runs to the end of
	// the file, and hidden is what it swallows.
	unclosed int
	hidden   string
	// openComment is the first line of a comment that lacks an end of its own, wherever that leaves it to stop.
	openComment int
}

// guard lets a block parser open a block only where allow says so.
type guard struct {
	parser.BlockParser
	allow func(parent ast.Node, r mdtext.Reader) bool
}

func (g guard) Open(parent ast.Node, r mdtext.Reader, pc parser.Context) (ast.Node, parser.State) {
	if !g.allow(parent, r) {
		return nil, parser.NoChildren
	}
	return g.BlockParser.Open(parent, r, pc)
}

// fences notes the fenced block, if any, that no closing fence has ended.
type fences struct {
	parser.BlockParser
	closed ast.Node
}

func (f *fences) Continue(n ast.Node, r mdtext.Reader, pc parser.Context) parser.State {
	state := f.BlockParser.Continue(n, r, pc)
	if state&parser.Continue == 0 {
		f.closed = n
	}
	return state
}

// flattener turns goldmark's tree into a document's lines.
type flattener struct {
	*document
	bytes  []byte // what goldmark reads: the source, less its front matter
	starts []int  // the offset of each line
	ticks  []int  // the offset of each ticked box's mark
	item   *ast.ListItem
}

var stuckMarker = lazy(`(?m)^[ \t>]*(?:#{1,6}|[-*+]|\d+[.)])\x{a0}`)

// parseMarkdown reads the blocks of text. Inline markup is left as written:
// clauses are quoted from the source, and goldmark's inline parsers have
// quadratic cases.
func parseMarkdown(path, text string) *document {
	d := &document{path: path, source: text, front: findFrontMatter(text)}
	f := &flattener{document: d, bytes: []byte(text), starts: []int{0}}
	for i, c := range f.bytes {
		if c == '\n' {
			f.starts = append(f.starts, i+1)
		} else if i >= d.front.start && i < d.front.end {
			f.bytes[i] = ' '
		}
	}
	// A no-break space, as pasted from a web page, still ends a marker. Two spaces keep the offsets.
	if strings.Contains(text, "\u00a0") {
		for _, at := range stuckMarker().FindAllIndex(f.bytes, -1) {
			copy(f.bytes[at[1]-2:], "  ")
		}
	}
	fence := &fences{BlockParser: parser.NewFencedCodeBlockParser()}
	root := parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 100),
		util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(guard{parser.NewListParser(), f.shallow}, 300),
		util.Prioritized(parser.NewListItemParser(), 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(fence, 700),
		util.Prioritized(guard{parser.NewBlockquoteParser(), f.shallow}, 800),
		// Other HTML, such as <details>, would swallow the Markdown after it.
		util.Prioritized(guard{parser.NewHTMLBlockParser(), atComment}, 900),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	)).Parse(mdtext.NewReader(f.bytes))
	f.walk(root, 0)

	switch last := root.LastChild().(type) {
	case *ast.FencedCodeBlock:
		if fence.closed != ast.Node(last) && last.Lines().Len() > 0 {
			d.unclosed, d.hidden = f.lineAt(last.Lines().At(0).Start)-1, string(last.Lines().Value(f.bytes))
		}
	case *ast.HTMLBlock:
		if body := string(last.Lines().Value(f.bytes)); !last.HasClosure() && !strings.Contains(body, "-->") {
			d.unclosed, d.hidden = f.lineAt(last.Lines().At(0).Start), body
		}
	}
	cleared := []byte(text)
	for _, at := range f.ticks {
		cleared[at] = ' '
	}
	d.text = string(cleared)
	return d
}

func (f *flattener) lineAt(offset int) int { return sort.SearchInts(f.starts, offset+1) }

func (f *flattener) shallow(parent ast.Node, r mdtext.Reader) bool {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		if n.Kind() != ast.KindList {
			depth++
		}
	}
	if depth > maxNesting && f.tooDeep == 0 {
		_, at := r.Position()
		f.tooDeep = f.lineAt(at.Start)
	}
	return depth <= maxNesting
}

func atComment(_ ast.Node, r mdtext.Reader) bool {
	rest, _ := r.PeekLine()
	return strings.HasPrefix(strings.TrimLeft(string(rest), " \t"), "<!--")
}

func (f *flattener) walk(parent ast.Node, depth int) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.ListItem:
			f.item = n
			f.walk(n, depth+1)
			f.item = nil
		case *ast.List, *ast.Blockquote:
			f.walk(n, depth)
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			f.add(n, line{depth: depth, code: true})
		case *ast.Heading:
			f.add(n, line{depth: depth, heading: f.level(n, depth)})
		default:
			f.add(n, line{depth: depth})
		}
	}
}

// level is 0 for a paragraph that became a heading only because its author
// drew a rule right under it.
func (f *flattener) level(h *ast.Heading, depth int) int {
	if h.Lines().Len() != 1 {
		return 0
	}
	at := h.Lines().At(0)
	if strings.Contains(string(f.bytes[f.starts[f.lineAt(at.Start)-1]:at.Start]), "#") {
		return h.Level
	}
	if depth > 0 || opensWithKeyword(string(at.Value(f.bytes))) {
		return 0
	}
	return h.Level
}

var (
	taskBox    = lazy(`^\[([ xX])\](?:\*?\s|\*?$)`)
	itemNumber = lazy(`(\d+)[.)]\s*$`)
)

// add appends the lines of a leaf block, each starting from the template.
func (f *flattener) add(n ast.Node, template line) {
	segments := n.Lines().Sliced(0, n.Lines().Len())
	if html, ok := n.(*ast.HTMLBlock); ok && html.HasClosure() {
		segments = append(segments[:len(segments):len(segments)], html.ClosureLine)
	}
	texts := make([]string, len(segments))
	for i, s := range segments {
		texts[i] = string(f.bytes[s.Start:s.Stop])
	}
	_, isHTML := n.(*ast.HTMLBlock)
	if isHTML && f.openComment == 0 && isLeftOpen(strings.Join(texts, "")) {
		f.openComment = f.lineAt(segments[0].Start)
	}
	boxed := f.item != nil && n.Parent() == ast.Node(f.item) && n.PreviousSibling() == nil &&
		!template.code && template.heading == 0 && len(texts) > 0 && taskBox().MatchString(texts[0])
	if boxed {
		f.ticks = append(f.ticks, segments[0].Start+1)
		texts[0] = taskBox().ReplaceAllString(texts[0], "")
	}
	if !template.code {
		stripComments(texts, isHTML)
	}
	template.opens = true
	for i, s := range segments {
		l := template
		l.no, l.text = f.lineAt(s.Start), strings.TrimSpace(texts[i])
		if l.text == "" {
			continue
		}
		if f.item != nil {
			list, _ := f.item.Parent().(*ast.List)
			l.item, l.box, l.ordered = true, boxed, list != nil && list.IsOrdered()
			if m := itemNumber().FindSubmatch(f.bytes[f.starts[l.no-1]:s.Start]); m != nil {
				l.number = atoi(string(m[1]))
			}
			f.item = nil
		}
		f.lines = append(f.lines, l)
		template.opens = false
	}
}

// stripComments removes HTML comments from the lines of one block. Within a
// paragraph, a "<!--" that is never closed is plain text.
func stripComments(texts []string, isHTML bool) {
	joined := strings.Join(texts, "\x00")
	if !strings.Contains(joined, "<!--") {
		return
	}
	masked := maskCode(joined)
	var out strings.Builder
	for {
		from := strings.Index(masked, "<!--")
		if from < 0 {
			break
		}
		length := strings.Index(joined[from+2:], "-->") + 5
		if length < 5 {
			if !isHTML {
				break
			}
			length = len(joined) - from
		}
		out.WriteString(joined[:from])
		out.WriteString(strings.Repeat("\x00", strings.Count(joined[from:from+length], "\x00")))
		joined, masked = joined[from+length:], masked[from+length:]
	}
	copy(texts, strings.Split(out.String()+joined, "\x00"))
}

// maskCode returns s at the same length with its code spans blotted out, so
// that a keyword in backticks is not taken for one.
func maskCode(s string) string {
	if !strings.Contains(s, "`") {
		return s
	}
	type run struct{ at, length, partner int }
	var runs []run
	last := map[int]int{}
	for i := 0; i < len(s); i++ {
		if s[i] != '`' {
			continue
		}
		length := len(s[i:]) - len(strings.TrimLeft(s[i:], "`"))
		if before, ok := last[length]; ok {
			runs[before].partner = len(runs)
		}
		last[length] = len(runs)
		runs = append(runs, run{at: i, length: length})
		i += length
	}
	out := []byte(s)
	for i := 0; i < len(runs); i++ {
		if p := runs[i].partner; p > 0 {
			for j := runs[i].at; j < runs[p].at+runs[p].length; j++ {
				out[j] = '`'
			}
			i = p
		}
	}
	return string(out)
}

// sectionEnd returns the index of the line that ends the section under the
// heading at i.
func sectionEnd(lines []line, i int) int {
	end := i + 1
	for end < len(lines) && (lines[end].heading == 0 || lines[end].heading > lines[i].heading) {
		end++
	}
	return end
}

// nextHeading returns the index of the first heading after i, or the length.
func nextHeading(lines []line, i int) int {
	for i++; i < len(lines) && lines[i].heading == 0; {
		i++
	}
	return i
}

// atoi is 0 for digits that make no reasonable number.
func atoi(digits string) int {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0
	}
	return int(n)
}
