package owners

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"specwarrant/internal/format/text"
)

type rule struct {
	// everything marks "*", the most common pattern, which needs no regexp.
	everything bool
	line       int
	owners     []string
	// pattern is compiled at first use, since most rules of a large file are never tried.
	pattern func() *regexp.Regexp
	// names are the pattern's segments that hold no wildcard, and literal is
	// its longest run without one. A path that lacks them cannot match.
	names   []string
	literal string
}

// maxPattern is the longest path that Linux allows.
const maxPattern = 4096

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
	for run := range strings.FieldsFuncSeq(pattern, func(c rune) bool { return strings.ContainsRune(`*?/\`, c) }) {
		if len(run) > len(r.literal) {
			r.literal = run
		}
	}
	if strings.Contains(pattern, "***") {
		return rule{}, errors.New("pattern cannot contain three consecutive asterisks; correct the pattern")
	}
	r.pattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(translate(pattern)) })
	return r, nil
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

// wildcards works on a segment that regexp.QuoteMeta has escaped. The first
// three pairs are the characters that the pattern itself escapes.
var wildcards = strings.NewReplacer(`\\\\`, `\\`, `\\\*`, `\*`, `\\\?`, `\?`, `\*`, `[^/]*`, `\?`, `[^/]`)

// translate returns a regexp for the paths that pattern owns, each with a slash in front.
func translate(pattern string) string {
	if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") && pattern != "**" {
		pattern = "**/" + pattern // A lone name matches at any depth.
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	segments := strings.Split(strings.TrimPrefix(pattern, "/"), "/")
	if len(segments) > 1 && segments[0] == "**" && segments[1] == "**" {
		return `^$` // "/", "**/" and patterns that start with "**/**" own nothing.
	}
	expr := `(?s)^`
	for i, segment := range segments {
		last := i == len(segments)-1
		switch {
		case segment == "**" && last:
			expr += `/.*`
		case segment == "**":
			expr += `(/.+)?`
		case segment == "*":
			expr += `/[^/]+` // Unlike a name, a final "*" does not reach into folders.
		case last:
			expr += "/" + wildcards.Replace(regexp.QuoteMeta(segment)) + `(/.*)?`
		default:
			expr += "/" + wildcards.Replace(regexp.QuoteMeta(segment))
		}
	}
	return expr + "$"
}

func (r *rule) matches(path string) bool {
	return r.everything || (strings.Contains(path, r.literal) && r.pattern().MatchString("/"+path))
}

func located(err error, line int) text.Error {
	if at, ok := errors.AsType[*text.Error](err); ok {
		return *at
	}
	return text.Error{Line: line, Message: err.Error()}
}
