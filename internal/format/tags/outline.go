package tags

import (
	"slices"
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

// goBlocks finds the top-level test functions and their subtests. The method of a suite comes inside a suite named for its type.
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
		if m[2] < 0 && strings.HasPrefix(name, "Test") {
			blocks = append(blocks, goSubtests(o, b, m[1], end)...)
		}
	}
	return blocks
}

var goSubtest = lazy(`^\.Run\(\s*"([^"\\/#\n]+)"\s*,`)

// goSubtests finds the subtests that a test's body, between two offsets, starts by a fixed name and outside any loop.
// Those can be run alone, so that one does not get the credit for what its neighbour asserts.
func goSubtests(o outline, test block, from, to int) []block {
	var blocks []block
	uses := map[string]int{}
	reported := func(b block) string { return strings.ReplaceAll(b.name, " ", "_") }
	for at := from; at < to; at = max(at, o.closes[at]) + 1 {
		if !strings.HasPrefix(o.code[at:], ".Run(") {
			continue
		}
		if m := goSubtest().FindStringSubmatch(o.text[at:min(at+maxName, to)]); m != nil && o.lineOf(at) > test.head {
			b := block{name: m[1], parent: test.name, first: o.lineOf(at), head: o.lineOf(at), last: o.lineOf(o.closes[at+len(".Run")])}
			blocks = append(blocks, b)
			uses[reported(b)]++
		}
	}
	// Go numbers the subtests that share a name, so the name would find only the first.
	return slices.DeleteFunc(blocks, func(b block) bool { return uses[reported(b)] > 1 })
}
