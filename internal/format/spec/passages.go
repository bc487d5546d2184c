package spec

import "slices"

// Passage is the text under one heading that is neither a criterion nor part of the work order. An approval covers it too.
type Passage struct {
	File string
	Line int
	// Heading is empty above a file's first heading.
	Heading, Text string
}

// passages returns what the readers have left of a document.
func passages(d *document, r *reading) []Passage {
	var all []Passage
	var heading line
	var body []line
	endSection := func() {
		words, name := joinLines(body), sectionName(heading.text)
		isListed := heading.heading <= 4 && slices.Contains([]string{"risks", "questions", "open questions"}, name)
		if words != "" && words != r.order.Approach && !isListed {
			all = append(all, Passage{File: r.path, Line: body[0].no, Heading: plain(heading.text), Text: words})
		}
	}
	for _, l := range d.lines {
		switch {
		case l.heading > 0:
			endSection()
			heading, body = l, nil
		case !r.taken[l.no]:
			body = append(body, l)
		}
	}
	endSection()
	return all
}
