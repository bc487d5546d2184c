// Package owners reads CODEOWNERS as GitHub does: a bad line is skipped, and
// the last line that matches a path names its owners.
package owners

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/format/text"
)

// MaxBytes is the size from which GitHub ignores the file.
const MaxBytes = 3 << 20

// Paths lists where GitHub looks for the file. The first one found is used.
var Paths = []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"}

// File is a CODEOWNERS file. The zero File owns nothing. It is safe for
// concurrent use.
type File struct {
	Path string
	// Source is what Parse read the file from.
	Source []byte
	// Errors lists the lines that were skipped, or says why the whole file was.
	Errors []text.Error

	// Each rule is filed, in the order of the lines, under one name that every
	// path it matches must hold. A rule with no such name is under "".
	rules map[string][]rule
}

// Parse reads the file at path. Its faults are in Errors.
func Parse(path string, data []byte) File {
	if len(data) >= MaxBytes {
		return Oversized(path)
	}
	f := File{Path: path, Source: data, rules: map[string][]rule{}}
	src, err := text.Decode(data)
	if err != nil {
		f.Errors = append(f.Errors, located(err, 1))
		return f
	}
	for i, line := range strings.Split(src, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		r, err := parseRule(line)
		if err != nil {
			f.Errors = append(f.Errors, located(fmt.Errorf("GitHub skips this line: %w", err), i+1))
			continue
		}
		r.line = i + 1
		name := f.rarest(r.names)
		f.rules[name] = append(f.rules[name], r)
	}
	return f
}

// Oversized stands for a file of MaxBytes or more, which need not be fetched.
func Oversized(path string) File {
	return File{Path: path, Errors: []text.Error{{
		Line:    1,
		Message: "GitHub ignores a CODEOWNERS file of 3 MB or more; shorten it with wildcards",
	}}}
}

func (f File) rarest(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return slices.MinFunc(names, func(a, b string) int { return len(f.rules[a]) - len(f.rules[b]) })
}

// Of returns the owners of path as written ("@user", "@org/team" or an e-mail
// address) and the line that names them. The line is 0 when none matches; a
// line without owners gives its number and no names.
func (f File) Of(path string) (names []string, line int) {
	for name := range strings.SplitSeq("/"+path, "/") {
		for _, r := range slices.Backward(f.rules[name]) {
			if r.line <= line {
				break
			}
			if r.matches(path) {
				names, line = r.owners, r.line
			}
		}
	}
	return slices.Clone(names), line
}
