package spec

import (
	"slices"
	"strconv"
	"strings"
)

var (
	acceptanceName = lazy(`acceptance (?:criteri|scenario|test)|^acceptance$|` +
		`受け?入れ?(?:基準|条件|シナリオ|テスト)|受理基準|[验驗]收(?:标准|標準|场景|場景|情境|条件|條件|准则|準則)|(?:수락|수용|인수|승인|허용) ?(?:기준|조건|시나리오)|` +
		`(?:criterios?|escenarios?) de aceptaci[oó]n|(?:crit[ée]rios?|cen[áa]rios?) de aceit|(?:critères?|scénarios?) d.acceptation|` +
		`(?:akzeptanz|abnahme)(?:kriterien|szenarien)|(?:criteri|scenari) di accettazione|acceptatiecriteria|kryteria akceptacji|` +
		`(?:критерии|сценарии) при[её]мки|tiêu chí chấp nhận`)
	// recapName marks a section that repeats the criteria or reviews the spec.
	recapName = lazy(`summary|checklist|traceability|mapping|matrix|coverage|まとめ|总结|總結`)
	boldLine  = lazy(`^(?:\*\*|__)[^*]+(?:\*\*|__)\s*(?:\*?[(（][^)）]*[)）]\*?)?\s*[:：]?$`)
	// ownNumber is an item's number where Markdown sees none: "2.1.", "AC-3:".
	ownNumber = lazy(`^[*\[]{0,2}(?:((?i:AC|AS|CA)[-_ ]?\d+(?:[.-]\d+)*[a-z]?)|(\d+(?:\.\d+)+[a-z]?)|(\d{1,3})[.．、)])` +
		`[.:：)\]]?(?:\*\*)?(?:[.:：]|\s+[-–—]\s)?(?:\s+|$)`)
	glossaryName = lazy(`\b(?:glossary|entities|terminology|terms|definitions|vocabulary)$|用語|术语|術語`)
	// bareOutcome is the second half of a sentence in EARS.
	bareOutcome = lazy(`^\**(?i:the)\b[^,.;]{0,80}\b(?i:shall)\b|^\**(?:[\pL-]+ ){0,3}SHALL\b`)
	asideName   = lazy(`edge case|notes?$|out of scope|non-goal|assumption|dependenc|rationale|example|independent test|priority`)
)

// isLabel reports whether a line heads what follows it: a heading, or a line
// that is all bold or is short and ends in a colon.
func isLabel(l line) bool {
	if l.heading > 0 {
		return true
	}
	if l.code || l.item || len(l.text) > 240 || opensWithKeyword(l.text) {
		return false
	}
	return boldLine().MatchString(l.text) ||
		(l.depth == 0 && (strings.HasSuffix(l.text, ":") || strings.HasSuffix(l.text, "：")) && len(strings.Fields(l.text)) <= 4)
}

func isAcceptanceLabel(l line) bool {
	if l.code {
		return false
	}
	if label, _, ok := inlineLabel(l); ok {
		l.text = label
	}
	if len(l.text) > 240 {
		return false
	}
	// A label may be a bullet, or bare words, if it is nothing but the name.
	name := strings.ToLower(plain(l.text))
	short := sectionName(l.text)
	if !acceptanceName().MatchString(name) && !acceptanceName().MatchString(short) {
		return false
	}
	return !recapName().MatchString(short) && (isLabel(l) || (!l.box && len(short)-len(acceptanceName().FindString(short)) <= 2))
}

// inlineLabel splits a line such as "**Acceptance**: the build passes".
func inlineLabel(l line) (label, rest string, ok bool) {
	if l.heading > 0 || !strings.HasPrefix(l.text, "**") {
		return "", "", false
	}
	label = fieldLabel().FindString(l.text)
	rest = strings.TrimSpace(l.text[len(label):])
	return label, rest, label != "" && rest != "" && (l.depth == 0 || l.item) && !l.ordered
}

func hasAcceptanceLabel(lines []line) bool { return slices.ContainsFunc(lines, isAcceptanceLabel) }

// acceptanceLists returns the lines under each acceptance label.
func acceptanceLists(lines []line) [][]line {
	var lists [][]line
	level, inGlossary := 0, false
	for i := 0; i < len(lines); i++ {
		l := lines[i]
		if l.heading > 0 {
			level, inGlossary = l.heading, glossaryName().MatchString(sectionName(l.text))
		}
		if _, _, defines := inlineLabel(l); defines && inGlossary {
			continue
		}
		if !isAcceptanceLabel(l) || (l.heading == 1 && hasAcceptanceLabel(lines[i+1:])) {
			continue
		}
		end := i + 1
		for ; end < len(lines); end++ {
			next := lines[end]
			below := next.heading > level && (l.heading > 0 || scenarioLabel().MatchString(plain(next.text)))
			if (next.heading > 0 && !below) || (l.item && next.depth <= l.depth && next.opens) {
				break
			}
		}
		list := lines[i+1 : end]
		// Text on the label's own line is the criterion, unless a list follows.
		if _, rest, ok := inlineLabel(l); ok && (len(list) == 0 || !list[0].item) {
			for end = i + 1; end < len(lines) && !lines[end].opens && !fieldLabel().MatchString(lines[end].text); {
				end++
			}
			l.text, l.item = rest, true
			list = append([]line{l}, lines[i+1:end]...)
		}
		lists = append(lists, list)
		i = end - 1
	}
	return lists
}

// item is one entry of a list of criteria.
type item struct {
	lines []line
	// id is the entry's own id, and number its own place in the list, if any.
	id     string
	number int
	title  string
	// titled is set for a scenario with a label above its steps.
	titled bool
	// aside is set for an entry under a later label, which may be a mere note.
	aside bool
}

// splitItems cuts a list of criteria into its entries: list items, numbered or
// keyworded lines, labelled scenarios and table rows.
func splitItems(lines []line) []item {
	var items []item
	aside, noted := false, false
	for i := 0; i < len(lines); {
		l, end := lines[i], i+1
		switch {
		case isScenarioStart(lines, i):
			for end < len(lines) && lines[end].heading == 0 && !isScenarioStart(lines, end) && !isLabel(lines[end]) {
				end++
			}
			it := newItem(lines[i:end])
			it.title, it.titled = scenarioTitle(it.lines[0].text), true
			items = append(items, it)
		case isLabel(l) && !ownNumber().MatchString(l.text):
			noted = asideName().MatchString(sectionName(l.text))
			aside = noted || (len(items) > 0 && (aside || !isLabel(lines[0])))
		case l.code:
			if n := len(items) - 1; n >= 0 && lastLine(items[n].lines) == lines[i-1].no {
				items[n].lines = append(items[n].lines, l)
			}
		case isRow(l):
			for end < len(lines) && isRow(lines[end]) {
				end++
			}
			items = append(items, tableItems(lines[i:end], len(items) > 0)...)
		case l.item || ownNumber().MatchString(l.text) || opensCriterion(l.text):
			end = itemEnd(lines, i)
			if groupsItems(lines[i:end]) {
				end = i + 1
				break
			}
			it := newItem(lines[i:end])
			it.aside = noted || (aside && !l.ordered && !l.box && it.id == "")
			items = append(items, it)
		}
		i = end
	}
	return items
}

func lastLine(lines []line) int { return lines[len(lines)-1].no }

// newItem copies lines, taking the entry's number off the first.
func newItem(lines []line) item {
	it := item{lines: slices.Clone(lines), number: lines[0].number}
	first := &it.lines[0]
	m := ownNumber().FindStringSubmatch(first.text)
	// In "- 2.5 seconds is the limit" the number is part of the sentence.
	if m == nil || (m[2] != "" && first.item && !opensUpper(first.text[len(m[0]):])) {
		return it
	}
	it.id = strings.ReplaceAll(m[1], " ", "-") + m[2]
	if m[3] != "" {
		it.number = atoi(m[3])
	}
	first.text = first.text[len(m[0]):]
	if strings.Count(m[0], "**") == 1 {
		first.text = "**" + first.text
	}
	return it
}

func opensUpper(s string) bool { return s != "" && (s[0] < 'a' || s[0] > 'z') }

var criterionStart = lazy(`^(?:\*\*)?(?:(?:WHEN|IF|WHILE|WHERE|GIVEN|Given)\b|When\b.*\b(?i:then|shall)\b|(?:THE|The)\b.*\b(?i:shall)\b)`)

// opensCriterion reports whether a line that is no list item starts a criterion.
func opensCriterion(s string) bool {
	m, ok := leadingMark(s, false)
	return (ok && m.part <= whenPart) || criterionStart().MatchString(s)
}

// itemEnd returns the index past the entry that starts at i. Steps written as
// sibling bullets or lines stay together until one of them has an outcome.
func itemEnd(lines []line, i int) int {
	first := lines[i]
	stepwise := opensCriterion(first.text) || opensWithKeyword(strings.ToUpper(shorten(first.text, 12)))
	complete := hasOutcome(first.text)
	end := i + 1
	for ; end < len(lines); end++ {
		l := lines[end]
		m, keyed := leadingMark(l.text, l.opens)
		continues := keyed && !l.ordered && (m.part >= thenPart || (stepwise && !complete && m.part == whenPart))
		switch {
		case l.heading > 0:
			return end
		case l.code || l.depth > first.depth || (isRow(l) && l.depth > 0):
		case !l.item && ownNumber().MatchString(l.text) && opensUpper(ownNumber().ReplaceAllString(l.text, "")):
			return end
		case continues && (stepwise || !l.item):
		case stepwise && !complete && l.opens && suppliesOutcome(lines[i:end], l):
		case l.item || l.depth < first.depth || (!l.opens && isAcceptanceLabel(l)):
			return end
		case first.depth == 0 && (l.opens || isLabel(l) || (complete && opensCriterion(l.text))):
			return end
		}
		complete = complete || hasOutcome(l.text)
	}
	return end
}

// suppliesOutcome reports whether next is the "THE SYSTEM SHALL" that the conditions above it lack.
func suppliesOutcome(conditions []line, next line) bool {
	return bareOutcome().MatchString(next.text) && !earsStart().MatchString(plain(next.text)) &&
		item{lines: conditions}.criterion().Then == ""
}

var outcomeWord = lazy(`(?i)\b(?:then|shall)\b`)

func hasOutcome(s string) bool {
	return outcomeWord().MatchString(s) || slices.ContainsFunc(findMarks(s, false), func(m mark) bool { return m.part == thenPart })
}

// groupsItems reports whether a list item only names a group of the criteria
// nested in it.
func groupsItems(lines []line) bool {
	if len(lines) < 2 || !lines[1].item || lines[1].depth <= lines[0].depth || hasOutcome(lines[0].text) || opensCriterion(lines[0].text) {
		return false
	}
	whole := 0
	for _, l := range lines[1:] {
		if l.item && l.depth == lines[1].depth && ((l.box && !lines[0].box) || (opensCriterion(l.text) && hasOutcome(l.text))) {
			whole++
		}
	}
	return whole > 1
}

// isScenarioStart reports whether the line at i is the label of one scenario.
func isScenarioStart(lines []line, i int) bool {
	l := lines[i]
	if l.item {
		return false
	}
	if scenarioLabel().MatchString(plain(l.text)) {
		return !l.code || i == 0 || !isLabel(lines[i-1]) || !scenarioLabel().MatchString(plain(lines[i-1].text))
	}
	if !isLabel(l) || i+1 == len(lines) || lines[i+1].ordered || isAcceptanceLabel(l) {
		return false
	}
	// Any other label needs steps below it, where a group has whole criteria.
	m, keyed := leadingMark(lines[i+1].text, true)
	if keyed && m.part <= whenPart && !hasOutcome(lines[i+1].text) {
		return true
	}
	own := ownNumber().FindStringSubmatch(l.text)
	return own != nil && own[1] != "" && !lines[i+1].item && lines[i+1].heading == 0
}

func scenarioTitle(label string) string {
	title := strings.TrimRight(plain(label), ":： ")
	if m := scenarioLabel().FindStringSubmatch(title); m != nil {
		return m[1]
	}
	return title
}

// numberer gives the entries of one story or requirement their ids.
type numberer struct {
	prefix string
	last   int
	// name turns an entry's own id into the spec's.
	name func(own string) string
}

// addAll records the criteria among items. An entry keeps its written number
// while the numbers rise, so that ids agree with what its reader sees.
func (n *numberer) addAll(items []item, out *reading) {
	warned := false
	for _, it := range items {
		c := it.criterion()
		if it.aside && c.Given == "" && c.When == "" && !isEARS(c.Then) {
			if !warned {
				out.report(criterionUnread, it.lines[0].no, quote(c.Then)+" is read as a note, not as a criterion",
					"If it is a criterion, number it or move it into the list above.")
			}
			warned = true
			continue
		}
		n.last = max(n.last+1, it.number)
		c.ID = n.prefix + strconv.Itoa(n.last)
		if it.id != "" {
			c.ID = n.name(it.id)
		}
		out.add(c, it.lines)
	}
}

// scoped returns a name function that keeps an id such as "2.1", and puts one
// such as "AC1", which each story may repeat, after the prefix.
func scoped(prefix, dotted string) func(string) string {
	return func(own string) string {
		digits := strings.TrimLeftFunc(own, func(r rune) bool { return r < '0' || r > '9' })
		if strings.ContainsAny(digits, ".-") {
			return dotted + digits
		}
		return prefix + digits
	}
}
