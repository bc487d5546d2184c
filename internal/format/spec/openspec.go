package spec

import (
	"path"
	"strings"
)

// openSpecReader reads OpenSpec's main specs and deltas: named requirements,
// each with scenarios under headings of their own.
type openSpecReader struct{}

// operation is what a section of a delta does to its requirements.
type operation int

const (
	stated operation = iota // a main spec's section, or one that is not known
	added
	modified
	removed
	renamed
)

var (
	operations = map[operation]pattern{
		added:    operationHeading("added", "新增|添加|追加|추가된?"),
		modified: operationHeading("modified", "修改|变更|變更|変更|수정된?"),
		removed:  operationHeading("removed", "移除|删除|刪除|削除|삭제된?|제거된?"),
		renamed:  operationHeading("renamed", "重命名|重新命名|名称変更|名前変更"),
	}
	namedRequirement = lazy(`^(?i:` + requirementWords + `)\s*[:：]\s*(.*)`)
	scenarioLabel    = lazy(`^(?i:scenario|scénario|szenario|escenario|cenário|сценарий|场景|場景|情境|情景|シナリオ|시나리오)` +
		`(?:\s*[\w.-]*\d[\w.-]*)?\s*(?:[:：–—]|- |$)\s*(.*)`)
	anyLabel   = lazy(`^[\pL ]{1,24}[:：]\s*(.+)`)
	renameLine = lazy(`^\W*(?i:(from|从|從)|to|到)[*_]*\s*[:：][*_]*\s*(.+)`)
)

const requirementWords = `requirement|requisito|exigence|anforderung|требование|wymaganie|vereiste|yêu cầu|需求项?|要求|要件|요구\s?사항`

func operationHeading(english, translated string) pattern {
	return lazy(`^(?:` + english + `(?:$| (?:` + requirementWords + `))|(?:` + translated + `)(?:的|された)?\s*(?:` + requirementWords + `))`)
}

func operationOf(heading string) operation {
	name := sectionName(heading)
	for op, form := range operations {
		if form().MatchString(name) {
			return op
		}
	}
	return stated
}

// requirement is a requirement's heading and all that lies under it.
type requirement struct {
	name    string
	op      operation
	section string // the heading above it
	lines   []line
}

// outline is the structure of a main spec or a delta.
type outline struct {
	requirements []requirement
	// removals and renames come from lines that name a requirement.
	removals []string
	renames  [][2]string
}

func outlineOf(d *document) outline {
	var o outline
	op, section, from := stated, "", ""
	for i, l := range d.lines {
		if l.code {
			continue
		}
		if name, ok := requirementAt(d.lines, i); ok {
			end := i + 1
			for end < len(d.lines) && !endsRequirement(d.lines, end, l.heading) {
				end++
			}
			o.requirements = append(o.requirements, requirement{name, op, section, d.lines[i:end]})
			if op == removed {
				o.removals = append(o.removals, name)
			}
			continue
		}
		switch {
		case l.heading == 1 || l.heading == 2:
			op, section = operationOf(l.text), l.text
		case op == removed && l.item && strings.HasPrefix(strings.TrimLeft(l.text, "`"), "###"):
			o.removals = append(o.removals, requirementName(l.text))
		case op == removed && l.item && l.heading == 3:
			o.removals = append(o.removals, requirementName(l.text))
		case op == renamed:
			if m := renameLine().FindStringSubmatch(l.text); m != nil && m[1] != "" {
				from = requirementName(m[2])
			} else if m != nil && from != "" {
				o.renames, from = append(o.renames, [2]string{from, requirementName(m[2])}), ""
			}
		}
	}
	return o
}

// requirementAt returns the name in a requirement's heading. In a language
// that is not known, that is a labelled heading with a scenario below it.
func requirementAt(lines []line, i int) (string, bool) {
	l := lines[i]
	if l.heading < 2 || l.heading > 4 {
		return "", false
	}
	if namedRequirement().MatchString(plain(l.text)) {
		return requirementName(l.text), true
	}
	next := nextHeading(lines, i)
	if l.heading != 3 || next == len(lines) || lines[next].heading != 4 {
		return "", false
	}
	if scenarioLabel().MatchString(plain(lines[next].text)) {
		return l.text, true
	}
	m := anyLabel().FindStringSubmatch(l.text)
	if m == nil || !anyLabel().MatchString(lines[next].text) || readSteps(lines[next+1:nextHeading(lines, next)], nil).current != thenPart {
		return "", false
	}
	return m[1], true
}

func endsRequirement(lines []line, i, level int) bool {
	if h := lines[i].heading; h > 0 && h < level {
		return true
	}
	_, ok := requirementAt(lines, i)
	return ok
}

// requirementName takes the name from a heading, or from a mention of one.
func requirementName(s string) string {
	if strings.HasPrefix(s, "`") && strings.HasSuffix(s, "`") {
		s = strings.TrimSuffix(s[1:], "`")
	}
	s = strings.TrimLeft(s, "# ")
	if m := namedRequirement().FindStringSubmatch(s); m != nil {
		s = m[1]
	} else if m := namedRequirement().FindStringSubmatch(plain(s)); m != nil {
		s = m[1]
	}
	return strings.TrimSpace(s)
}

func (openSpecReader) format() Format { return OpenSpec }

func (openSpecReader) detect(d *document) bool {
	o := outlineOf(d)
	if len(o.removals)+len(o.renames) > 0 {
		return true
	}
	for _, req := range o.requirements {
		if req.op != stated {
			return true
		}
		heading := plain(req.lines[0].text)
		onlyAcceptanceList := hasAcceptanceLabel(req.lines) && !hasScenarioHeading(req.lines)
		if storyHeading(heading) != "" || onlyAcceptanceList {
			continue
		}
		if anyLabel().MatchString(heading) || strings.Contains(d.path, "openspec/") || sectionName(req.section) == "requirements" {
			return true
		}
	}
	return false
}

func hasScenarioHeading(lines []line) bool {
	for _, l := range lines {
		if l.heading > 0 && scenarioLabel().MatchString(plain(l.text)) {
			return true
		}
	}
	return false
}

func (openSpecReader) read(d *document, out *reading) {
	o := outlineOf(d)
	out.retires = len(o.removals)+len(o.renames) > 0
	prefix := capability(d.path)
	slugs, slugOf := names{}, map[string]string{}
	for _, req := range o.requirements {
		if req.op == removed {
			out.take(req.lines)
			continue
		}
		// A name that is used twice keeps its slug, so that lint sees the clash.
		if slugOf[req.name] == "" {
			slugOf[req.name] = slugs.unique(req.name, "requirement")
		}
		if readScenarios(req.lines, prefix+slugOf[req.name]+"/", out) == 0 && req.op != renamed {
			out.report(criterionUnread, req.lines[0].no, "the requirement "+quote(req.name)+" has no scenario, so nothing checks it",
				howToWrite[OpenSpec])
		}
	}
}

// readScenarios reads the scenarios of one requirement and counts them.
func readScenarios(lines []line, prefix string, out *reading) int {
	level := lines[0].heading + 1
	var starts []int
	for i, l := range lines[1:] {
		labelled := (l.heading > 0 || (l.opens && !l.code && strings.HasPrefix(l.text, "**"))) && scenarioLabel().MatchString(plain(l.text))
		if labelled || (l.heading > 0 && l.heading <= level) {
			starts = append(starts, i+1)
		}
	}
	starts = append(starts, len(lines))
	slugs, count := names{}, 0
	for n, start := range starts[:len(starts)-1] {
		head, body := lines[start], lines[start+1:starts[n+1]]
		title := plain(head.text)
		m := scenarioLabel().FindStringSubmatch(title)
		steps := readSteps(body, nil)
		if m == nil && (head.heading != level || len(body) == 0) {
			continue
		}
		if m != nil {
			title = m[1]
		} else if m := anyLabel().FindStringSubmatch(title); m != nil {
			title = m[1]
		}
		c := steps.scenario()
		if steps.current == noPart && c.Then == "" {
			c.Then, c.Detail = strings.Join(strings.Fields(c.Detail), " "), ""
		}
		c.ID, c.Title = prefix+slugs.unique(title, "scenario"), title
		out.add(c, lines[start:starts[n+1]])
		count++
	}
	return count
}

// capability returns the start of a file's ids: its folders under specs/, or
// failing that its own folder or name.
func capability(file string) string {
	inner := strings.TrimPrefix(innerPath(file), "specs/")
	if name := path.Base(inner); strings.EqualFold(name, "spec.md") {
		inner = path.Dir(inner)
	} else {
		inner = strings.TrimSuffix(name, path.Ext(name))
	}
	var prefix strings.Builder
	for folder := range strings.SplitSeq(inner, "/") {
		if s := slug(folder); s != "" {
			prefix.WriteString(s + "/")
		}
	}
	return prefix.String()
}
