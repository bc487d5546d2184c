package spec

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// kiroReader reads Kiro's requirements.md, which has numbered requirements with
// lists in EARS, and its bugfix.md.
type kiroReader struct{}

var (
	kiroRequirement = lazy(`^(?i:` + requirementWords + `)\s*[#№]?\s*([A-Za-z]{0,4}-?\d+(?:\.\d+)*[a-zA-Z]?)\b`)
	// numberedHeading is "US-1:", "2. Refunds" or a requirement in any language.
	numberedHeading = lazy(`^(?:([\pL -]{0,30}?)(\d+(?:\.\d+)*[a-z]?))(?:$|[\s:：.)–—-])`)
	shoutedEARS     = lazy(`\bSHALL\b|^\W*(?:WHEN|IF|WHILE|WHERE)\b.*\bTHEN\b`)
	defectName      = lazy(`^current behaviou?r|\bdefect\b`)
	goalName        = lazy(`^(?:expected|unchanged) behaviou?r|regression prevention`)
)

func isEARS(s string) bool {
	return shoutedEARS().MatchString(s) || (earsStart().MatchString(s) && shall().MatchString(s))
}

func (kiroReader) format() Format { return Kiro }

func (kiroReader) detect(d *document) bool {
	if isBugfix(d) {
		return true
	}
	groups, _ := kiroGroups(d)
	inKiro := strings.Contains("/"+d.path, "/.kiro/")
	shapes := map[string]int{}
	for _, g := range groups {
		listed := slices.ContainsFunc(g.lines, func(l line) bool { return l.ordered })
		ears := slices.ContainsFunc(g.lines, func(l line) bool { return !l.code && isEARS(l.text) })
		heading := plain(g.lines[0].text)
		named := kiroRequirement().MatchString(heading)
		worded := heading[0] > '9'
		if labelled := hasAcceptanceLabel(g.lines[1:]); (named && (listed || labelled)) || (worded && labelled) || ears {
			return true
		}
		// In another language, the same subheading above each numbered list.
		if sub := nextHeading(g.lines, 0); listed && worded && sub < len(g.lines) {
			if shapes[g.lines[sub].text]++; shapes[g.lines[sub].text] > 1 {
				return true
			}
		}
	}
	return inKiro
}

// kiroGroups finds the requirements: headings that say so, and other numbered
// headings that have criteria under them.
func kiroGroups(d *document) (groups []group, rest []line) {
	named := slices.ContainsFunc(d.lines, func(l line) bool { return l.heading > 0 && kiroRequirement().MatchString(plain(l.text)) })
	numbers := map[string]string{}
	for i, l := range d.lines {
		if l.heading < 2 {
			continue
		}
		heading := plain(l.text)
		if m := kiroRequirement().FindStringSubmatch(heading); m != nil {
			numbers[heading] = m[1]
			continue
		}
		m := numberedHeading().FindStringSubmatch(heading)
		numbersCriterion := m != nil && m[1] != "" && ownNumber().MatchString(heading)
		if m == nil || numbersCriterion || isAcceptanceLabel(l) || scenarioLabel().MatchString(heading) {
			continue
		}
		body := d.lines[i+1 : sectionEnd(d.lines, i)]
		labelled := hasAcceptanceLabel(body)
		isCriterion := func(l line) bool { return isEARS(l.text) || (l.ordered && m[1] != "") }
		if labelled || (!named && slices.ContainsFunc(body, isCriterion)) {
			numbers[heading] = m[2]
			// Beside "Requirement 1", "NFR-1" needs its letters to be distinct.
			word := strings.ToUpper(slug(m[1]))
			nonFunctional := strings.HasPrefix(word, "N") && len(word) <= 4
			if word != "" && (named || nonFunctional) {
				numbers[heading] = word + "-" + m[2]
			}
		}
	}
	return splitGroups(d.lines, func(heading string) string { return numbers[heading] })
}

func (kiroReader) read(d *document, out *reading) {
	if isBugfix(d) {
		readBugfix(d, out)
		return
	}
	groups, rest := kiroGroups(d)
	for _, g := range groups {
		n := numberer{prefix: g.number + ".", name: scoped(g.number+".", "")}
		g.read(&n, out)
	}
	for i, l := range rest {
		if l.heading > 0 && recapName().MatchString(sectionName(l.text)) {
			out.take(rest[i:nextHeading(rest, i)])
		}
	}
	// Lists outside any numbered requirement, such as non-functional ones.
	n := numberer{prefix: "AC-", name: scoped("AC-", "AC-")}
	for _, list := range acceptanceLists(rest) {
		n.addAll(splitItems(list), out)
	}
	if len(out.criteria) == 0 {
		n.addAll(slices.DeleteFunc(splitItems(rest), func(it item) bool { return !it.isScenario() }), out)
	}
}

// isBugfix reports whether d contrasts a defect with the behaviour wanted.
func isBugfix(d *document) bool {
	var defect, goal, ears, numbered bool
	for _, l := range d.lines {
		if l.heading > 0 {
			name := strings.ToLower(sectionNo().ReplaceAllString(plain(l.text), ""))
			defect, goal = defect || defectName().MatchString(name), goal || goalName().MatchString(name)
			if kiroRequirement().MatchString(name) {
				return false
			}
		} else if !l.code {
			ears = ears || isEARS(l.text)
			numbered = numbered || strings.HasPrefix(l.text, "2.1")
		}
	}
	hinted := strings.EqualFold(path.Base(d.path), "bugfix.md")
	return (defect && goal && (ears || numbered || hinted)) || (hinted && (goal || numbered))
}

// readBugfix reads the expected and the unchanged behaviour. Kiro numbers the
// three sections from 1, and the first describes the defect.
func readBugfix(d *document, out *reading) {
	out.order.Type = "bug"
	section := 1
	for i := 0; i < len(d.lines); i++ {
		l := d.lines[i]
		if l.heading == 0 {
			continue
		}
		name := strings.ToLower(sectionNo().ReplaceAllString(plain(l.text), ""))
		end := nextHeading(d.lines, i)
		if defectName().MatchString(name) || goalName().MatchString(name) {
			end = sectionEnd(d.lines, i)
		}
		items := splitItems(d.lines[i+1 : end])
		own := ""
		if len(items) > 0 {
			own, _, _ = strings.Cut(items[0].id, ".")
		}
		switch {
		case goalName().MatchString(name) || isAcceptanceLabel(l) || (atoi(own) > 1 && !defectName().MatchString(name)):
			section++
			prefix := strconv.Itoa(section) + "."
			n := numberer{prefix: prefix, name: scoped(prefix, "")}
			n.addAll(items, out)
		case defectName().MatchString(name) || own == "1":
			out.take(d.lines[i:end])
		}
		i = end - 1
	}
}
