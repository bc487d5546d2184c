package tags

import (
	"strings"

	"specwarrant/internal/format/source"
)

// nesting follows the blocks of a file by their indentation.
type nesting struct {
	blocks []block
	open   []level
	// decorated is the line of the first decorator above the next statement, or -1.
	decorated int
}

// level is an open block. Its index is -1 for a function that is no test.
type level struct{ indent, index int }

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// closeTo ends, at line last, the blocks that are indented at least this far.
func (n *nesting) closeTo(indent, last int) {
	for len(n.open) > 0 && n.open[len(n.open)-1].indent >= indent {
		if i := n.open[len(n.open)-1].index; i >= 0 {
			n.blocks[i].last = max(last, n.blocks[i].head)
		}
		n.open = n.open[:len(n.open)-1]
	}
}

// inFunction reports whether the innermost block is a test or another function, in which nothing is a test of its own.
func (n *nesting) inFunction() bool {
	if len(n.open) == 0 {
		return false
	}
	i := n.open[len(n.open)-1].index
	return i < 0 || !n.blocks[i].suite
}

func (n *nesting) start(name string, suite bool, line, indent int) {
	b := block{name: clip(name), suite: suite, first: line, head: line}
	if n.decorated >= 0 {
		b.first = n.decorated
	}
	n.open, n.blocks = append(n.open, level{indent, len(n.blocks)}), append(n.blocks, b)
}

func (n *nesting) decorate(line int) {
	if n.decorated < 0 {
		n.decorated = line
	}
}

// balance returns how many more brackets the code opens than it closes.
func balance(code string) (n int) {
	for i := range len(code) {
		switch code[i] {
		case '(', '[', '{':
			n++
		case ')', ']', '}':
			n--
		}
	}
	return n
}

var pythonHeader = lazy(`^(?:(class)|(?:async\s+)?def)\s+([\pL\pN_]+)`)

// pythonBlocks finds the classes, and the functions that pytest collects.
func pythonBlocks(split []source.Line) []block {
	n := nesting{decorated: -1}
	brackets, last := 0, 0
	for i, line := range split {
		code, indent := strings.TrimSpace(line.Code), indentOf(line.Code)
		continues := line.Continues || brackets > 0
		brackets = max(0, brackets+balance(code))
		if code == "" && !continues {
			// A comment belongs to the body that it is indented like.
			indent = len(line.Code) - len(line.Comment)
			inBody := len(n.open) > 0 && indent > n.open[len(n.open)-1].indent
			if line.Comment != "" && inBody {
				last = i
			}
			continue
		}
		if continues {
			last = i
			continue
		}
		n.closeTo(indent, last)
		last = i
		if code[0] == '@' {
			n.decorate(i)
			continue
		}
		switch m := pythonHeader().FindStringSubmatch(code); {
		case m == nil || n.inFunction():
		case m[1] != "" || strings.HasPrefix(m[2], "test"):
			n.start(m[2], m[1] != "", i, indent)
		default:
			n.open = append(n.open, level{indent, -1})
		}
		n.decorated = -1
	}
	n.closeTo(0, last)
	return n.blocks
}

var (
	// attributes matches those of Rust, PHP, Java and C# at the start of a line.
	attributes    = lazy(`^(?:(?:#?\[[A-Za-z](?:[^\[\]]|\[[^\[\]]*\])*\]?|@[\w.:]+(?:\((?:[^()]|\([^()]*\))*\)?)?)\s*)+`)
	testAttribute = lazy(`(?:[\[@:.]|,\s*)(?:test|rstest|test_case|\w*Test|TestMethod|TestCase\w*|TestFactory|Fact|Theory|Property)\b`)
	functionName  = lazy(`([\pL_][\pL\pN_]*|\x60[^\x60]+\x60)\s*(?:<[^()]*>)?\(`)
	namedTest     = lazy(`^(?:(?:[a-z]+\s+)*(?:def|func|function|fun|void|sub)\s+([tT]est\w*)|(test\w*)\s*\(\)\s*\{)`)
	macroTest     = lazy(`^(?:TYPED_)?TEST(?:_[FP])?\(\s*(\w+)\s*,\s*(\w+)`)
	quotedBlock   = lazy(`^(?:RSpec\.)?(?:(describe|context|group|feature|Describe|Context)|` +
		`it|It|@?test|testWidgets|specify|scenario|property|TEST_CASE|SCENARIO)[\s(]+(?:("+)|([A-Z][\w:.]*))`)
	container = lazy(`^(?:[a-z]+(?:\([a-z]+\))?\s+)*(?:class|mod|module|defmodule|object)\s+([\pL_][\pL\pN_.:]*)`)
	closer    = lazy(`^(?:\}|end\b|\)[;\s]*$)`)
)

// otherBlocks finds tests in any language whose code is indented as usual. A test is a function with a test
// attribute or a name that starts with "test", or a block such as `it "works" do`.
func otherBlocks(lines []string, split []source.Line) []block {
	n := nesting{decorated: -1}
	last, unclosed, marked := 0, 0, false
	for i, line := range split {
		code, indent := strings.TrimSpace(line.Code), indentOf(line.Code)
		if code == "" {
			continue
		}
		before := last
		last = i
		switch {
		case unclosed > 0:
			unclosed += balance(code)
			continue
		case closer().MatchString(code):
			n.closeTo(indent, i)
			continue
		case line.Continues || code[0] == '{' || code[0] == ')':
			continue
		}
		n.closeTo(indent, before)
		if n.inFunction() {
			continue
		}
		if found := attributes().FindString(code); found != "" && !quotedBlock().MatchString(code) {
			n.decorate(i)
			marked, unclosed = marked || testAttribute().MatchString(found), balance(found)
			if len(found) == len(code) {
				continue
			}
			code = code[len(found):]
		}
		end := len(strings.TrimRight(line.Code, " \t"))
		if name, suite := header(code, lines[i][:end], marked); name != "" {
			n.start(name, suite, i, indent)
		}
		n.decorated, marked = -1, false
	}
	n.closeTo(0, last)
	return n.blocks
}

// header returns the name of the test or suite that code starts, if any. line is the source text, and ends where code does.
func header(code, line string, marked bool) (name string, suite bool) {
	if m := container().FindStringSubmatch(code); m != nil {
		return strings.TrimRight(m[1], ":"), true
	}
	if m := quotedBlock().FindStringSubmatchIndex(code); m != nil {
		if m[4] >= 0 {
			return unquote(line[len(line)-len(code):][m[4]:m[5]]), m[2] >= 0
		}
		if m[2] >= 0 {
			return code[m[6]:m[7]], true
		}
	}
	if m := macroTest().FindStringSubmatch(code); m != nil {
		return m[1] + "." + m[2], false
	}
	if m := namedTest().FindStringSubmatch(code); m != nil {
		return m[1] + m[2], false
	}
	if m := functionName().FindStringSubmatch(code); m != nil && marked {
		return strings.Trim(m[1], "`"), false
	}
	return "", false
}
