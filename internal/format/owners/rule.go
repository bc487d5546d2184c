package owners

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/hmarr/codeowners"

	"specwarrant/internal/format/text"
)

type rule struct {
	// everything marks "*", which most files fall to, and spares it the matcher.
	everything bool
	line       int
	owners     []string
	pattern    codeowners.Rule
	// names are the pattern's segments that hold no wildcard, and literal is
	// its longest run without one. A path that lacks them cannot match.
	names   []string
	literal string
	// swap exchanges the characters that the library refuses in a pattern with
	// ones that the pattern does not use. Paths go through the same exchange,
	// so every match comes out as it would have.
	swap map[rune]rune
}

const (
	plain    = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.@_+-()"
	operator = "*?/"
	// maxPattern is the longest path that Linux allows.
	maxPattern = 4096
)

// The library's own pattern for addresses refuses long top-level domains.
var ownerForm = regexp.MustCompile(`^(@[\w-]+(/[\w-]+)?|[^@\s,]+@[\w-]+(\.[\w-]+)+)$`)

func parseRule(line string) (rule, error) {
	pattern, rest, err := cutPattern(line)
	if err != nil {
		return rule{}, err
	}
	r := rule{everything: pattern == "*"}
	rest, _, _ = strings.Cut(rest, "#")
	for name := range strings.FieldsSeq(rest) {
		if !ownerForm.MatchString(name) {
			return rule{}, fmt.Errorf("%.60q is not an owner; write @user, @org/team or an e-mail address, "+
				"with spaces between them", name)
		}
		r.owners = append(r.owners, name)
	}
	for name := range strings.SplitSeq(pattern, "/") {
		if name != "" && !strings.ContainsAny(name, `*?\`) {
			r.names = append(r.names, name)
		}
	}
	for run := range strings.FieldsFuncSeq(pattern, func(c rune) bool { return strings.ContainsRune(operator+`\`, c) }) {
		if len(run) > len(r.literal) {
			r.literal = run
		}
	}
	return r, r.compile(pattern)
}

// cutPattern splits a line at its first unescaped blank. In the pattern, only
// wildcards and the backslash itself stay escaped.
func cutPattern(line string) (pattern, rest string, err error) {
	switch {
	case line[0] == '!':
		return "", "", errors.New(`"!" does not negate here; to leave a path unowned, list it later with no owners`)
	case strings.HasPrefix(line, `\#`):
		return "", "", errors.New(`a pattern cannot start with "\#"; start it with "/" or "**/"`)
	}
	var b strings.Builder
	escaped := false
	for i, c := range line {
		switch {
		case i > maxPattern:
			return "", "", fmt.Errorf("the pattern is longer than %d bytes; shorten it", maxPattern)
		case escaped:
			if strings.ContainsRune(`*?\`, c) {
				b.WriteByte('\\')
			}
			b.WriteRune(c)
			escaped = false
		case c == '\\':
			escaped = true
		case c == ' ' || c == '\t':
			return b.String(), line[i:], nil
		case c == '[' || c == ']':
			return "", "", errors.New(`"[ ]" is not a range here; use "?" or "*", or write "\[" for the character`)
		default:
			b.WriteRune(c)
		}
	}
	if escaped {
		return "", "", errors.New("the pattern ends in a backslash; remove it")
	}
	return b.String(), "", nil
}

func (r *rule) compile(pattern string) error {
	if pattern == "/" {
		// It matches nothing, and the library's shortcut for literals panics on it.
		pattern = `/\.`
	}
	spare := plain
	for _, c := range pattern {
		if _, done := r.swap[c]; done || strings.ContainsRune(plain+operator+`\`, c) {
			continue
		}
		i := strings.IndexFunc(spare, func(s rune) bool { return !strings.ContainsRune(pattern, s) })
		if i < 0 {
			return fmt.Errorf("the pattern has more than %d different characters; shorten it with a wildcard", len(plain))
		}
		if r.swap == nil {
			r.swap = map[rune]rune{}
		}
		r.swap[c], r.swap[rune(spare[i])] = rune(spare[i]), c
		spare = spare[i+1:]
	}
	set, err := codeowners.ParseFile(strings.NewReader(strings.Map(r.exchange, pattern)))
	if err != nil {
		return fmt.Errorf("%w; correct the pattern", errors.Unwrap(err))
	}
	r.pattern = set[0]
	return nil
}

func (r *rule) exchange(c rune) rune {
	if other, ok := r.swap[c]; ok {
		return other
	}
	if c == '\n' {
		// The library's "**" stops at a line break, which would let a file escape its folder's owners.
		return '\r'
	}
	return c
}

func (r *rule) matches(path string) bool {
	if r.everything || !strings.Contains(path, r.literal) {
		return r.everything
	}
	ok, err := r.pattern.Match(strings.Map(r.exchange, path))
	return ok && err == nil
}

func located(err error, line int) text.Error {
	if at, ok := errors.AsType[*text.Error](err); ok {
		return *at
	}
	return text.Error{Line: line, Message: err.Error()}
}
