package source

import (
	"regexp"
	"strings"
)

var (
	importLine = regexp.MustCompile(`^(?:` +
		`(?:import|package|using|namespace|use|require|require_relative|include|#include|extern crate)\s+[^=(\s]|import\s*[({"']|` +
		`from\s+\S+\s+import\b|export\s*(?:type\s*)?[{*]|\}\s*from\s|` +
		`(?:const|let|var)\s.*=\s*require\(["'][^"']*["']\);?$)`)
	importOpening = regexp.MustCompile(`^(?:import\b|from\s+\S+\s+import\b|export\s*(?:type\s*)?\{|use\s)`)
	declaration   = regexp.MustCompile(`^(?:(?:async\s+)?def\s.*[:(,]$|class\s|@\w)`)
)

// maxStatement bounds the lines that are searched for a statement's start.
const maxStatement = 100

// IsImport reports whether line n, from 1, is an import or a package line, or lies in a list of imports.
func IsImport(lines []string, n int) bool {
	if importLine.MatchString(strings.TrimSpace(lines[n-1])) {
		return true
	}
	opening := enclosingLine(lines, n)
	return opening > 0 && importOpening.MatchString(strings.TrimSpace(lines[opening-1]))
}

// IsBracket reports whether a line only opens or closes a block.
func IsBracket(line string) bool {
	rest := strings.Trim(line, " \t{}()[];,")
	return rest == "" || rest == "end"
}

// IsDeclaration reports whether a line only names a function or a class, which runs when its module is loaded.
func IsDeclaration(line string) bool { return declaration.MatchString(strings.TrimSpace(line)) }

// ContinuedFrom returns the line whose call or literal line n continues, or 0 if n starts a statement.
// Coverage tools count a statement at its first line only.
func ContinuedFrom(lines []string, n int) int {
	opening := enclosingLine(lines, n)
	if opening == 0 {
		return 0
	}
	// A brace after these opens a value. Any other opens a block, whose lines may not have run.
	before, isBrace := strings.CutSuffix(strings.TrimSpace(lines[opening-1]), "{")
	before = strings.TrimSpace(before)
	opensValue := before == "" || strings.ContainsAny(before[len(before)-1:], "=(,[") || strings.HasSuffix(before, "return")
	isProperty := strings.HasSuffix(before, ":") && !strings.HasPrefix(before, "case ") && !strings.HasPrefix(before, "default")
	if isBrace && !opensValue && !isProperty {
		return 0
	}
	return opening
}

// enclosingLine returns the nearest line above n with a bracket that is still open at n, or 0.
func enclosingLine(lines []string, n int) int {
	depth := 0
	for above := n - 1; above >= max(1, n-maxStatement); above-- {
		line := lines[above-1]
		for i := len(line) - 1; i >= 0; i-- {
			switch line[i] {
			case ')', ']', '}':
				depth++
			case '(', '[', '{':
				depth--
			}
			if depth < 0 {
				return above
			}
		}
	}
	return 0
}
