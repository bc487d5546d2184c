package spec

import "strings"

// These checks find marks of an accident, after which the criteria that are read may not be those that were meant.

var (
	conflictMarker = lazy(`(?m)^(?:<{7}(?: .*)?|>{7} [^>\s].*)$`)
	letteredNumber = lazy(`^\**\d{1,3}\.?[a-z][.)]\**\s`)
)

// lintConflict reports what a merge left behind. In a code block, the markers may be an example.
func lintConflict(d *document, r *reading) {
	if !strings.Contains(d.source, "<<<<<<<") && !strings.Contains(d.source, ">>>>>>>") {
		return
	}
	code := map[int]bool{}
	for _, l := range d.lines {
		code[l.no] = l.code
	}
	inCode := 0
	for i, row := range strings.Split(d.source, "\n") {
		switch {
		case !conflictMarker().MatchString(row):
		case !code[i+1]:
			r.criteria, r.findings = nil, nil
			r.fail(unreadable, i+1, "the file holds the markers of a merge conflict", "Keep the right text, and remove the markers.")
			return
		case inCode == 0:
			inCode = i + 1
		}
	}
	if inCode > 0 {
		r.report(strayMarkup, inCode, "a code block holds the markers of a merge conflict",
			"Unless they are an example, resolve the conflict.")
	}
}

// lintUnclosed reports a fence or comment that is left open. It blocks if there would be more criteria without it.
func lintUnclosed(d *document, r *reading) {
	hides := func(no int) bool {
		rows := strings.Split(d.source, "\n")
		rows[no-1] = ""
		return len(readCriteria(parseMarkdown(d.path, strings.Join(rows, "\n"))).criteria) > len(r.criteria)
	}
	const message = "a code fence or comment is never closed, and hides the criteria after it"
	looksHidden := false
	for l := range strings.Lines(d.hidden) {
		looksHidden = looksHidden || looksLikeCriterion(l)
	}
	switch {
	case looksHidden || (d.unclosed > 0 && hides(d.unclosed)):
		r.fail(unreadable, d.unclosed, message, "Close it.")
	case d.openComment == 0:
	case hides(d.openComment):
		r.fail(unreadable, d.openComment, message, "Close it.")
	default:
		r.report(strayMarkup, d.openComment, "a comment is not closed, so GitHub hides the text after it", `Close it with "-->".`)
	}
}

// isLeftOpen reports whether a comment has no end, or none before the next comment starts.
func isLeftOpen(comment string) bool {
	body, _, closed := strings.Cut(comment, "-->")
	return !closed || strings.Count(body, "<!--") > 1
}

// lintLettered reports an entry such as "1a." among criteria. To Markdown it is no list item.
func lintLettered(d *document, r *reading) {
	starts := map[int]bool{}
	for _, c := range r.criteria {
		starts[c.Line] = true
	}
	for i, l := range d.lines {
		amongCriteria := r.taken[l.no] || (i > 0 && r.taken[d.lines[i-1].no])
		if amongCriteria && !l.code && !l.item && l.heading == 0 && !starts[l.no] && letteredNumber().MatchString(l.text) {
			r.report(criterionUnread, l.no, quote(l.text)+" is not counted as a criterion of its own, because Markdown has no such number",
				"Give it a whole number, as the other items have.")
		}
	}
}
