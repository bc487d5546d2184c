package spec

import (
	"strings"
)

// hoyeonReader reads hoyeon's requirements.md and its sibling dialect, where
// each criterion is a heading with an id such as R-B1.1 or R0.1.
type hoyeonReader struct{}

var hoyeonHeading = lazy(`^((?i:R-?[A-Z]{0,3}-?)\d+((?:\.\d+[a-z]?)*))(?:$|[\s:：.)\]–—-]+(.*))`)

// bookkeeping matches the keys that say nothing of what a criterion demands.
var bookkeeping = lazy(`^\W*(?i:source|priority|fulfills|status|confidence|depends.on)\**\s*:`)

func (hoyeonReader) format() Format { return Hoyeon }

func matchHoyeonHeading(l line) []string {
	if l.heading == 0 {
		return nil
	}
	return hoyeonHeading().FindStringSubmatch(plain(l.text))
}

func (hoyeonReader) detect(d *document) bool {
	for i, l := range d.lines {
		m := matchHoyeonHeading(l)
		if m == nil {
			continue
		}
		body := d.lines[i+1 : nextHeading(d.lines, i)]
		if hasClauseBullet(body) || (m[2] != "" && l.heading == 4 && strings.HasPrefix(m[1], "R-")) {
			return true
		}
	}
	return false
}

// hasClauseBullet looks for a line such as "- then: …" or "- **Given** …".
func hasClauseBullet(lines []line) bool {
	for _, l := range lines {
		m, ok := leadingMark(l.text, l.opens)
		if ok && !l.code && !l.ordered && m.part != andPart && (m.part != whenPart || strings.ContainsAny(l.text[:m.to], ":：")) {
			return true
		}
	}
	return false
}

func (hoyeonReader) read(d *document, out *reading) {
	for i, l := range d.lines {
		m := matchHoyeonHeading(l)
		if m == nil {
			continue
		}
		end := nextHeading(d.lines, i)
		body := d.lines[i+1 : end]
		hasParts := end < len(d.lines) && d.lines[end].heading > l.heading &&
			strings.HasPrefix(plain(d.lines[end].text), m[1]+".")
		if !hasClauseBullet(body) && (m[2] == "" || hasParts) {
			continue
		}
		steps := readSteps(body, func(s statement) bool { return bookkeeping().MatchString(s.text) })
		c := steps.scenario()
		if steps.current == noPart {
			c.Then = ""
		}
		c.ID, c.Title = m[1], m[3]
		out.add(c, d.lines[i:end])
	}
}
