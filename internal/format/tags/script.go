package tags

import (
	"slices"
	"strconv"
	"strings"

	"specwarrant/internal/format/source"
	"specwarrant/internal/format/text"
)

const blanks = " \t\n"

var (
	scriptCall = lazy(`(?:^|[^\w$.])(?:(function\s+)|Deno\.)?([xf]?(?:describe|it|test)|suite|context|specify)\b`)
	modifier   = lazy(`^\.\s*(\w+)`)
	// typeArguments ends at the bracket or template that follows it.
	typeArguments = lazy(`^<[^"]*?>\s*[("]`)

	plainModifiers = strings.Fields("only skip todo concurrent sequential shuffle fails failing fixme describe serial parallel")
	// curriedModifiers take arguments of their own, before the call that has the name.
	curriedModifiers = strings.Fields("each for skipIf runIf prop")
)

// scriptBlocks finds the calls by which Vitest, Jest and their like declare suites and tests.
func scriptBlocks(o outline) []block {
	var blocks []block
	testEnd := -1
	for _, m := range scriptCall().FindAllStringSubmatchIndex(o.code, -1) {
		if declares := m[2] >= 0; declares || m[4] < testEnd {
			continue
		}
		open, describes := o.namingCall(m[5])
		if open < 0 {
			continue
		}
		name := o.firstArgument(open)
		if name == "" {
			continue
		}
		callee := o.code[m[4]:m[5]]
		suite := describes || strings.HasSuffix(callee, "describe") || callee == "suite" || callee == "context"
		b := block{name: name, suite: suite, first: o.lineOf(m[4]), head: o.lineOf(open), last: o.lineOf(o.closes[open])}
		blocks = append(blocks, b)
		if !suite {
			testEnd = o.closes[open]
		}
	}
	return blocks
}

// namingCall follows modifiers such as ".only" and ".each(table)" from at. It returns the offset of the bracket
// that opens the call with the name, or -1. describes is true for Playwright's "test.describe".
func (o outline) namingCall(at int) (open int, describes bool) {
	for {
		at = o.skip(at, blanks)
		if strings.HasPrefix(o.code[at:], "(") {
			return at, describes
		}
		m := modifier().FindStringSubmatch(o.code[at:])
		if m == nil {
			return -1, false
		}
		at, describes = o.skip(at+len(m[0]), blanks), describes || m[1] == "describe"
		if slices.Contains(plainModifiers, m[1]) {
			continue
		}
		if !slices.Contains(curriedModifiers, m[1]) {
			return -1, false
		}
		at += max(0, len(typeArguments().FindString(o.code[at:min(len(o.code), at+maxName)]))-1)
		if end, ok := o.closes[at]; ok {
			at = end + 1
		} else {
			at = o.skip(at, blanks+string(source.Literal))
		}
	}
}

// firstArgument returns the name in the call that opens at open: the value of a string or a sum of strings, or else
// the expression as it is written. It is empty for a call with one argument, which declares no test that runs.
func (o outline) firstArgument(open int) string {
	end := open + 1
	for ; end < o.closes[open] && o.code[end] != ','; end++ {
		if closes, ok := o.closes[end]; ok {
			end = closes
		}
	}
	if end >= o.closes[open] {
		return ""
	}
	end = min(end, open+4*maxName)
	if strings.Trim(o.code[open+1:end], blanks+"+"+string(source.Literal)) != "" {
		return clip(text.Squash(o.text[open+1 : end]))
	}
	var name strings.Builder
	for at := o.skip(open+1, blanks); at < end; {
		to := at + len(o.code[at:end]) - len(strings.TrimLeft(o.code[at:end], "\n"+string(source.Literal)))
		name.WriteString(unquote(strings.TrimSpace(o.text[at:to])))
		at = o.skip(to, blanks+"+")
	}
	return clip(name.String())
}

// unquote returns the value of a string literal. An escape that Go lacks stands for its own letter.
func unquote(literal string) string {
	if len(literal) < 2 {
		return ""
	}
	var value strings.Builder
	for rest := literal[1 : len(literal)-1]; rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, 0)
		switch {
		case err == nil:
			value.WriteRune(r)
			rest = tail
		case len(rest) > 1:
			value.WriteByte(rest[1])
			rest = rest[2:]
		default:
			rest = ""
		}
	}
	return value.String()
}
