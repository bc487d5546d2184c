package spec

import (
	"slices"
	"strings"
)

// specKitReader reads Spec Kit's spec.md: prioritised user stories, each with a
// list of acceptance scenarios, or the one list of its old template.
type specKitReader struct{}

var (
	userStory = lazy(`^(?i:user stor(?:y|ies))\s*#?(\d+(?:\.\d+)?[a-zA-Z]?)\b`)
	// prioritised is a story's heading in any language: a number, and P1 in brackets.
	prioritised  = lazy(`^[^\d(（]{0,40}?(\d+(?:\.\d+)?[a-z]?)\b.*[(（][^()（）]*\bP\d\b`)
	specKitTitle = lazy(`^(?:feature specification|user scenarios (?:&|and) testing|primary user story)`)
	requirementN = lazy(`^\W*(?:FR|SC)-\d+`)
)

// storyHeading returns the number of the user story that a heading opens.
func storyHeading(heading string) string {
	if m := userStory().FindStringSubmatch(heading); m != nil {
		return m[1]
	}
	m := prioritised().FindStringSubmatch(heading)
	if m != nil && !kiroRequirement().MatchString(heading) && !requirementN().MatchString(heading) {
		return m[1]
	}
	return ""
}

func (specKitReader) format() Format { return SpecKit }

func (specKitReader) detect(d *document) bool {
	var scenarios, numbered, stories, ears bool
	for _, l := range d.lines {
		switch {
		case l.code:
		case l.heading > 0:
			heading := plain(l.text)
			if specKitTitle().MatchString(strings.ToLower(heading)) {
				return true
			}
			stories = stories || storyHeading(heading) != ""
			scenarios = scenarios || strings.HasPrefix(sectionName(heading), "acceptance scenarios")
		case l.item:
			numbered = numbered || requirementN().MatchString(l.text)
			ears = ears || isEARS(l.text)
		}
	}
	if stories {
		return numbered || !ears
	}
	return scenarios || (numbered && slices.ContainsFunc(d.lines, isScenarioItem))
}

// isScenarioItem reports whether a line starts a Given, When, Then list item.
func isScenarioItem(l line) bool {
	if !l.item || l.code {
		return false
	}
	if m, ok := leadingMark(l.text, true); ok && m.part == givenPart {
		return true
	}
	_, ok := byPosition(l.text)
	return ok && l.ordered
}

func (specKitReader) read(d *document, out *reading) {
	stories, rest := splitGroups(d.lines, storyHeading)
	for _, story := range stories {
		prefix := "US" + story.number + "."
		n := numberer{prefix: prefix, name: scoped(prefix, "US")}
		story.read(&n, out)
	}
	// The old template has one story, which is not numbered.
	n := numberer{prefix: "US1.", name: scoped("US1.", "US")}
	if len(stories) > 0 {
		n = numberer{prefix: "AC-", name: scoped("AC-", "AC-")}
	}
	lists := acceptanceLists(rest)
	for _, list := range lists {
		n.addAll(splitItems(list), out)
	}
	if len(out.criteria) == 0 {
		n.addAll(slices.DeleteFunc(splitItems(rest), func(it item) bool { return !it.isScenario() }), out)
	}
}

var numberedRequirement = lazy(`^[*_\[]{0,2}((?:N?FR|SC)-\d+(?:\.\d+)*[a-z]?)\b[*_\]]{0,2}\s*[:：.–—-]?[*_]{0,2}\s*`)

// readRequirements returns the numbered requirements and success criteria, each with what is nested under it.
func readRequirements(d *document, r *reading) []Requirement {
	var all []Requirement
	for i, l := range d.lines {
		m := numberedRequirement().FindStringSubmatch(l.text)
		if m == nil || l.code || r.taken[l.no] || len(all) == MaxCriteria {
			continue
		}
		isDefinition := strings.ContainsAny(m[0], ":：*_") || l.heading > 0
		if !isDefinition {
			continue
		}
		end := i + 1
		for ; end < len(d.lines); end++ {
			next := d.lines[end]
			isBelow := l.heading > 0 || !next.opens || next.depth > l.depth
			if !isBelow || next.heading > 0 || numberedRequirement().MatchString(next.text) {
				break
			}
		}
		r.take(d.lines[i:end])
		l.text = l.text[len(m[0]):]
		all = append(all, Requirement{ID: m[1], Text: joinLines(append([]line{l}, d.lines[i+1:end]...)), Line: l.no})
	}
	return all
}

// isScenario reports whether an entry is a criterion even outside an acceptance list.
func (it item) isScenario() bool {
	if requirementN().MatchString(it.lines[0].text) {
		return false
	}
	if it.titled || isScenarioItem(it.lines[0]) || isEARS(joinLines(it.lines)) {
		return true
	}
	c := it.criterion()
	return c.Given != "" && c.Then != ""
}

// group is a numbered user story or requirement.
type group struct {
	number string
	lines  []line // the heading first
}

// splitGroups cuts out the sections whose headings have a number, and returns
// the other lines too.
func splitGroups(lines []line, numberOf func(heading string) string) (groups []group, rest []line) {
	number := func(l line) string {
		if l.heading == 0 {
			return ""
		}
		return numberOf(plain(l.text))
	}
	for i := 0; i < len(lines); {
		n := number(lines[i])
		if n == "" {
			rest = append(rest, lines[i])
			i++
			continue
		}
		end := i + 1
		for ; end < len(lines); end++ {
			l := lines[end]
			// Authors put the acceptance heading at the story's own level, too.
			sibling := l.heading == lines[i].heading && l.heading > 2 && isAcceptanceLabel(l)
			if number(l) != "" || (l.heading > 0 && l.heading <= lines[i].heading && !sibling) {
				break
			}
		}
		groups = append(groups, group{n, lines[i:end]})
		i = end
	}
	return groups, rest
}

// read records a group's criteria: what lies under its acceptance label, or,
// in a language that is not known, its scenarios or else its numbered list.
func (g group) read(n *numberer, out *reading) {
	body := g.lines[1:]
	before := len(out.criteria)
	for _, list := range acceptanceLists(body) {
		n.addAll(splitItems(list), out)
	}
	if len(out.criteria) == before {
		items := splitItems(body)
		keyed := slices.ContainsFunc(items, item.isScenario)
		ordered := slices.ContainsFunc(items, func(it item) bool { return it.lines[0].ordered && it.isScenario() })
		n.addAll(slices.DeleteFunc(items, func(it item) bool {
			return !it.isScenario() && (!it.lines[0].ordered || (keyed && !ordered))
		}), out)
	}
	if len(out.criteria) == before && len(body) > 0 {
		out.report(criterionUnread, g.lines[0].no, quote(plain(g.lines[0].text))+" has no criteria, so nothing checks it",
			howToWrite[out.format])
	}
}
