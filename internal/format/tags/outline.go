package tags

import (
	"sort"
	"strings"

	"specwarrant/internal/format/source"
)

// outline is a file as one text, with its brackets paired.
type outline struct {
	// text and code have the same offsets. In code, comments are blank and literals are masked.
	text, code string
	starts     []int
	// closes holds the offset at which each bracket closes, by the offset at which it opens.
	closes map[int]int
}

func newOutline(lines []string, split []source.Line) outline {
	var text, code strings.Builder
	o := outline{closes: map[int]int{}}
	for i, line := range split {
		o.starts = append(o.starts, code.Len())
		text.WriteString(lines[i][:len(line.Code)] + "\n")
		code.WriteString(line.Code + "\n")
	}
	o.text, o.code = text.String(), code.String()
	var open []int
	pop := func(at int) byte {
		from := open[len(open)-1]
		open, o.closes[from] = open[:len(open)-1], at
		return o.code[from]
	}
	for i := range len(o.code) {
		switch c := o.code[i]; c {
		case '(', '[', '{':
			open = append(open, i)
		case ')', ']':
			if len(open) > 0 && o.code[open[len(open)-1]] != '{' {
				pop(i)
			}
		case '}':
			// Text in JSX may hold a lone bracket, so a brace closes whatever is still open inside it.
			for len(open) > 0 {
				if pop(i) == '{' {
					break
				}
			}
		}
	}
	for len(open) > 0 {
		pop(len(o.code) - 1)
	}
	return o
}

func (o outline) lineOf(offset int) int { return sort.SearchInts(o.starts, offset+1) - 1 }

// skip returns the first offset from at whose byte of code is not in set.
func (o outline) skip(at int, set string) int {
	return len(o.code) - len(strings.TrimLeft(o.code[at:], set))
}

var goTest = lazy(`(?m)^func[ \t]+(?:\((?:\w+ +)?\*?(\w+)\) *)?((?:Test|Fuzz|Example)(?:[^\p{Ll}\s(][\pL\pN_]*)?) *\([^(){}]*\)\s*\{`)

// goBlocks finds the top-level test functions. The method of a suite comes inside a suite named for its type.
func goBlocks(o outline) []block {
	var blocks []block
	end := -1
	for _, m := range goTest().FindAllStringSubmatchIndex(o.code, -1) {
		name := o.code[m[4]:m[5]]
		if name == "TestMain" || m[0] < end {
			continue
		}
		end = o.closes[m[1]-1]
		b := block{name: clip(name), first: o.lineOf(m[0]), head: o.lineOf(m[0]), last: o.lineOf(end)}
		if m[2] >= 0 {
			blocks = append(blocks, block{name: clip(o.code[m[2]:m[3]]), suite: true, first: b.first, head: b.head, last: b.last})
		}
		blocks = append(blocks, b)
	}
	return blocks
}
