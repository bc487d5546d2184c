package spec

import "slices"

// Passage is the text under one heading that is neither a criterion nor part of the work order. An approval covers it too.
type Passage struct {
	File string
	Line int
	// Heading is empty above a file's first heading.
	Heading, Text string
	// Outline is Text in its parts, if it holds a list.
	Outline []Block
}

// Block is a paragraph or a list item.
type Block struct {
	Text string
	// Depth is how many lists enclose it, and is 0 for a paragraph.
	Depth int
	// Number is the one written before an ordered item, and otherwise 0.
	Number int
}

// blocksOf returns nil for lines that hold no list. The later paragraphs of an item stay with it.
func blocksOf(body []line) []Block {
	if !slices.ContainsFunc(body, func(l line) bool { return l.item }) {
		return nil
	}
	startsBlock := func(l line) bool { return l.item || (l.opens && l.depth == 0) }
	var blocks []Block
	for start := 0; start < len(body); {
		end := start + 1
		for end < len(body) && !startsBlock(body[end]) {
			end++
		}
		block := Block{Text: joinLines(body[start:end])}
		if first := body[start]; first.item {
			block.Depth, block.Number = first.depth, first.number
		}
		if block.Text != "" {
			blocks = append(blocks, block)
		}
		start = end
	}
	return blocks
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
			all = append(all, Passage{File: r.path, Line: body[0].no, Heading: plain(heading.text), Text: words, Outline: blocksOf(body)})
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
