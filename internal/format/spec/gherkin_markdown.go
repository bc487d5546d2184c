package spec

import (
	"cmp"
	"slices"
	"strings"

	gherkin "github.com/cucumber/gherkin/go/v42"
)

// Markdown with Gherkin has keywords in headings and steps in bullets. Cucumber's
// Go parser does not know it, so it is rewritten as a plain feature, line by line.

var (
	quotedTags   = lazy("^(?:`@[^`\\s]+`\\s*)+$")
	boldKeyword  = lazy(`^(?:\*\*|__)([^*_:]+):?(?:\*\*|__):?`)
	tableDivider = lazy(`^\|(?:\s*:?-+:?\s*\|)+$`)
)

// translation is a plain feature, and the line of the Markdown that each of its lines came from.
type translation struct {
	dialect *gherkin.Dialect
	text    strings.Builder
	numbers []int
	// taken holds the lines of the Markdown that were used.
	taken             []line
	titled, scenarios bool
}

func (t *translation) isFeature(path string) bool {
	return t.scenarios && (t.titled || strings.HasSuffix(strings.ToLower(path), ".feature.md"))
}

// readMarkdownFeature reads nothing unless d is Markdown with Gherkin.
func readMarkdownFeature(d *document, out *reading) {
	t := translate(d)
	if !t.isFeature(d.path) {
		return
	}
	out.format, out.findings, out.failed = Gherkin, nil, false
	readFeature(&lineScanner{rest: t.text.String(), numbers: t.numbers}, out)
	out.take(t.taken)
	// The lint of the Markdown finds every open question, in prose too.
	out.findings = slices.DeleteFunc(out.findings, func(f Finding) bool { return f.Code == needsClarification.Name })
}

func translate(d *document) *translation {
	t := &translation{dialect: gherkin.DialectsBuiltin().GetDialect(gherkin.DefaultDialect)}
	firstRow, _, _ := strings.Cut(d.source, "\n")
	if m := languageLine().FindStringSubmatch(firstRow); m != nil {
		t.dialect = cmp.Or(gherkin.DialectsBuiltin().GetDialect(m[1]), t.dialect)
	}
	t.write(1, "# language: "+t.dialect.Language)
	t.write(1, t.dialect.FeatureKeywords()[0]+":")
	for i, l := range d.lines {
		if l.heading == 0 {
			continue
		}
		keyword, name, titled := strings.Cut(plain(l.text), ":")
		keyword = strings.TrimSpace(keyword)
		is := func(keywords ...[]string) bool { return titled && slices.Contains(slices.Concat(keywords...), keyword) }
		isScenario := is(t.dialect.ScenarioKeywords(), t.dialect.ScenarioOutlineKeywords())
		isBackground := is(t.dialect.BackgroundKeywords())
		t.titled, t.scenarios = t.titled || is(t.dialect.FeatureKeywords()), t.scenarios || isScenario
		if !isScenario && !isBackground && !is(t.dialect.RuleKeywords(), t.dialect.ExamplesKeywords()) {
			continue
		}
		if i > 0 && !isBackground && quotedTags().MatchString(d.lines[i-1].text) {
			t.write(d.lines[i-1].no, strings.ReplaceAll(d.lines[i-1].text, "`", " "))
		}
		t.write(l.no, keyword+":"+name)
		t.taken = append(t.taken, l)
		if !is(t.dialect.RuleKeywords()) {
			t.writeBody(d.lines[i+1:nextHeading(d.lines, i)], isScenario || isBackground)
		}
	}
	return t
}

func (t *translation) write(no int, row string) {
	t.text.WriteString(row + "\n")
	t.numbers = append(t.numbers, no)
}

// writeBody writes the steps under a heading with their tables and doc strings, or the table of its examples. The rest is prose.
func (t *translation) writeBody(lines []line, hasSteps bool) {
	takesData := !hasSteps
	for i := 0; i < len(lines); {
		l, end := lines[i], i+1
		for end < len(lines) && !lines[end].opens && (l.code || isRow(lines[end]) == isRow(l)) {
			end++
		}
		block := lines[i:end]
		i = end
		step := boldKeyword().ReplaceAllString(joinLines(block), "$1")
		switch {
		case hasSteps && l.item && !l.code && t.isStep(step):
			t.write(l.no, step)
			takesData = true
		case takesData && hasSteps && l.code:
			t.write(l.no, `"""`)
			for _, row := range block {
				t.write(row.no, strings.ReplaceAll(row.text, `"""`, `\"\"\"`))
			}
			t.write(lastLine(block), `"""`)
			takesData = false
		case takesData && !l.code && isRow(l):
			for _, row := range block {
				if !tableDivider().MatchString(row.text) {
					t.write(row.no, row.text)
				}
			}
			takesData = false
		default:
			continue
		}
		t.taken = append(t.taken, block...)
	}
}

func (t *translation) isStep(s string) bool {
	return slices.ContainsFunc(t.dialect.StepKeywords(), func(keyword string) bool { return strings.HasPrefix(s, keyword) })
}
