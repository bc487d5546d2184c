package spec

import (
	"slices"
	"strings"
)

// markdownReader reads any Markdown that has an "Acceptance criteria" list.
type markdownReader struct{}

func (markdownReader) format() Format { return Markdown }

func (markdownReader) detect(d *document) bool { return hasAcceptanceLabel(withRecaps(d.lines)) }

// withRecaps lets an "Acceptance criteria checklist" or summary count as criteria
// when the file has no other list.
func withRecaps(lines []line) []line {
	if hasAcceptanceLabel(lines) {
		return lines
	}
	lines = slices.Clone(lines)
	for i, l := range lines {
		if l.heading > 0 && strings.HasPrefix(sectionName(l.text), "acceptance criteria") {
			lines[i].text = "Acceptance criteria"
		}
	}
	return lines
}

func (markdownReader) read(d *document, out *reading) {
	n := numberer{prefix: "AC-", name: func(own string) string {
		if own[0] <= '9' {
			return "AC-" + own
		}
		return own
	}}
	var items []item
	for _, list := range acceptanceLists(withRecaps(d.lines)) {
		items = append(items, splitItems(list)...)
	}
	// With no format to say otherwise, every entry under the label counts.
	for i := range items {
		items[i].aside = false
		if own := items[i].id; own != "" {
			n.last = max(n.last, atoi(scoped("", "")(own)))
		}
	}
	n.addAll(items, out)
}
