package change

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	// Templates keep their examples in comments and fences.
	hidden   = regexp.MustCompile("(?ms)<!--.*?(?:-->|\\z)|^ {0,3}```.*?(?:^ {0,3}```|\\z)|^ {0,3}~~~.*?(?:^ {0,3}~~~|\\z)")
	labelled = regexp.MustCompile(`(?im)^[ \t*_+-]*(specs?|covers)[*_]*:[*_]*(.*)$`)
	link     = regexp.MustCompile(`\[([^\]]*)\]\(([^)]*)\)`)
)

// directives returns the values on a description's "Spec:" and "Covers:"
// lines, each sorted.
func directives(body string) (specs, covers []string) {
	for _, m := range labelled.FindAllStringSubmatch(hidden.ReplaceAllString(body, ""), -1) {
		line := strings.TrimSpace(link.ReplaceAllStringFunc(m[2], linked))
		words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;`*\"'<>“”", r) })
		for i, w := range words {
			words[i] = strings.TrimRight(w, ".")
		}
		if strings.EqualFold(m[1], "covers") {
			covers = append(covers, slices.DeleteFunc(words, func(w string) bool { return w == "" || w == "and" })...)
			continue
		}
		for _, w := range words {
			if file, _, _ := strings.Cut(w, "#"); readable(file) {
				w = file
			}
			// A lone word may be a claim's id. Among others it is prose.
			if w != "" && !strings.Contains(w, "://") && (len(words) == 1 || pathLike(w)) {
				specs = append(specs, strings.TrimPrefix(path.Clean(w), "/"))
			}
		}
	}
	slices.Sort(specs)
	slices.Sort(covers)
	return slices.Compact(specs), slices.Compact(covers)
}

// linked returns a link's target if that is a spec file in the repository, and else its text.
func linked(markdown string) string {
	m := link.FindStringSubmatch(markdown)
	if file, _, _ := strings.Cut(m[2], "#"); readable(file) && !pathLike(m[1]) && !strings.Contains(file, "://") {
		return file
	}
	return m[1]
}

func pathLike(word string) bool {
	hasFolder := strings.Contains(word, "/") && !strings.EqualFold(word, "n/a")
	return hasFolder || readable(word)
}

// readable reports whether a file's name lets it be a spec.
func readable(name string) bool {
	return slices.Contains([]string{".md", ".markdown", ".feature"}, strings.ToLower(path.Ext(name)))
}

// Framing identifies what, besides its head, decides a pull request's content:
// its base and the "Spec:" and "Covers:" lines of its description.
func Framing(base, body string) string {
	specs, covers := directives(body)
	var h hasher
	h.add(base)
	h.add(specs...)
	h.add(covers...)
	return h.hex()[:16]
}
