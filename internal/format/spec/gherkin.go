package spec

import (
	"cmp"
	"path"
	"slices"
	"strings"

	gherkin "github.com/cucumber/gherkin/go/v42"
	messages "github.com/cucumber/messages/go/v34"

	"specwarrant/internal/format/text"
)

// maxExpanded bounds a feature's criteria once each has its backgrounds.
const maxExpanded = 8 * MaxBytes

// gherkinReader reads a feature file with Cucumber's parser.
type gherkinReader struct{}

var (
	languageLine = lazy(`^#\s*language\s*:\s*([\w-]+)$`)
	featureLine  = lazy(`(?im)^[ \t]*feature[ \t]*[:：]`)
	scenarioLine = lazy(`(?im)^[ \t]*(?:scenario(?: outline| template)?|background)[ \t]*[:：]`)
	parserFault  = lazy(`(?m)^\((\d+):\d+\): (.*)`)
	explicitID   = lazy(`^@(?i:id)[:=(_-]([^\s()]+)\)?$`)
	idShape      = lazy(`^@((?:[A-Z][A-Z0-9]*[-_:])+[A-Z]?|(?i:ac|tc|req|sc|us|fr)[-_:]?)\d[\w.-]*$`)
)

func (gherkinReader) format() Format { return Gherkin }

func (gherkinReader) detect(d *document) bool {
	if opensFeature(d.source) {
		return true
	}
	// Anything else may be a broken feature file, so let the parser report the error.
	return !slices.ContainsFunc(markdownReaders, func(r reader) bool { return r.detect(d) }) &&
		(strings.EqualFold(path.Ext(d.path), ".feature") ||
			(featureLine().MatchString(d.source) && scenarioLine().MatchString(d.source) && !strings.Contains(d.source, "```")))
}

// opensFeature reports whether source starts as a feature does and has a
// scenario outside any fence. "Feature:" may also open a Markdown page.
func opensFeature(source string) bool {
	dialect, opened := gherkin.DialectsBuiltin().GetDialect(gherkin.DefaultDialect), false
	for l := range strings.Lines(source) {
		l = strings.TrimSpace(l)
		keyword, _, titled := strings.Cut(l, ":")
		switch {
		case opened:
			if strings.HasPrefix(l, "```") || (strings.HasPrefix(l, "##") && acceptanceName().MatchString(sectionName(l))) {
				return false
			}
			opensSteps := slices.Contains(dialect.ScenarioKeywords(), keyword) ||
				slices.Contains(dialect.ScenarioOutlineKeywords(), keyword) || slices.Contains(dialect.BackgroundKeywords(), keyword)
			if titled && opensSteps {
				return true
			}
		case languageLine().MatchString(l):
			return true
		case l == "" || l[0] == '#' || l[0] == '@':
		case titled && slices.Contains(dialect.FeatureKeywords(), keyword):
			opened = true
		default:
			return false
		}
	}
	return false
}

// lineScanner feeds the parser, whose own scanner gives up on a line of 64 KB.
type lineScanner struct {
	rest string
	no   int
	// numbers holds the number to give each line, for a feature that was translated from Markdown.
	numbers []int
}

func (s *lineScanner) Scan() (*gherkin.Line, bool, error) {
	var row string
	atEnd := s.rest == ""
	row, s.rest, _ = strings.Cut(s.rest, "\n")
	s.no++
	if len(s.numbers) > 0 {
		s.no, s.numbers = s.numbers[0], s.numbers[1:]
	}
	return &gherkin.Line{
		LineText: row, LineNumber: s.no, TrimmedLineText: strings.TrimLeft(row, " \t\u00a0\u3000"), AtEof: atEnd,
	}, atEnd, nil
}

func parseFeature(source *lineScanner) (*messages.Feature, *text.Error) {
	last := strings.Count(source.rest, "\n")
	if len(source.numbers) > 0 {
		last = slices.Max(source.numbers)
	}
	builder := gherkin.NewAstBuilder(func() string { return "" })
	parser := gherkin.NewParser(builder)
	parser.StopAtFirstError(true)
	err := parser.Parse(source, gherkin.NewMatcher(gherkin.DialectsBuiltin()))
	if err == nil {
		return builder.GetGherkinDocument().Feature, nil
	}
	m := parserFault().FindStringSubmatch(err.Error())
	if m == nil {
		return nil, &text.Error{Line: 1, Message: shorten(text.Squash(err.Error()), 200)}
	}
	fault := &text.Error{Line: min(atoi(m[1]), last), Message: shorten(m[2], 200)}
	if expected, got, ok := strings.Cut(m[2], ", got '"); ok {
		fault.Message = quote(strings.TrimSpace(strings.TrimSuffix(got, "'"))) + " is no step, table row or keyword that may stand here"
		if strings.Contains(expected, "#FeatureLine") {
			fault.Message += `; only comments and tags may come before "Feature:"`
		}
	} else if strings.Contains(m[2], "end of file") {
		fault.Message = "the file ends after a tag or inside a doc string"
	}
	return nil, fault
}

const spellGherkin = `Spell keywords as Cucumber does ("Scenario:", "Given"), ` +
	`and name another language in a first line such as "# language: fr".`

// feature reads the scenarios of one file.
type feature struct {
	out      *reading
	tagged   map[string]int // how many scenarios have each tag
	slugs    names
	expanded int
}

// placed is a scenario with the background that precedes it.
type placed struct {
	*messages.Scenario
	background *Criterion
}

func (gherkinReader) read(d *document, out *reading) { readFeature(&lineScanner{rest: d.source}, out) }

func readFeature(source *lineScanner, out *reading) {
	parsed, fault := parseFeature(source)
	if fault != nil {
		out.fail(unreadable, fault.Line, "the Gherkin cannot be read: "+fault.Message, spellGherkin)
		return
	}
	if parsed == nil {
		return
	}
	f := &feature{out: out, tagged: map[string]int{}, slugs: names{}}
	scenarios := f.scenarios(parsed)
	for _, s := range scenarios {
		for _, tag := range s.Tags {
			f.tagged[tag.Name]++
		}
	}
	for _, s := range scenarios {
		f.expanded += len(s.background.Given) + len(s.background.Detail)
		if f.expanded > maxExpanded {
			break
		}
		out.add(f.criterion(s), []line{{no: int(s.Location.Line)}})
	}
	if f.expanded > maxExpanded {
		out.criteria = nil
		out.fail(tooLarge, 1, "the scenarios come to more than 8 MB with their backgrounds",
			"Shorten the background, or split the feature.")
	}
}

func (f *feature) scenarios(parsed *messages.Feature) []placed {
	var all []placed
	f.checkProse(parsed.Name, parsed.Description, parsed.Location, false)
	shared := &Criterion{}
	for _, child := range parsed.Children {
		switch {
		case child.Background != nil:
			shared = f.background(shared, child.Background)
		case child.Scenario != nil:
			all = append(all, placed{child.Scenario, shared})
		case child.Rule != nil:
			f.checkProse(child.Rule.Name, child.Rule.Description, child.Rule.Location, false)
			own := shared
			for _, c := range child.Rule.Children {
				if c.Background != nil {
					own = f.background(shared, c.Background)
				} else if c.Scenario != nil {
					all = append(all, placed{c.Scenario, own})
				}
			}
		}
	}
	return all
}

// background returns outer followed by b, whose steps are all givens.
func (f *feature) background(outer *Criterion, b *messages.Background) *Criterion {
	f.checkProse(b.Name, b.Description, b.Location, true)
	f.expanded += len(outer.Given) + len(outer.Detail)
	if f.expanded > maxExpanded {
		return outer
	}
	c := after(outer)
	for _, step := range b.Steps {
		f.addStep(c, givenPart, step)
	}
	return new(c.criterion())
}

func after(background *Criterion) *clauses {
	c := &clauses{current: givenPart}
	c.write(background.Given)
	if background.Detail != "" {
		c.detail = []string{background.Detail}
	}
	return c
}

var stepParts = map[messages.StepKeywordType]part{
	messages.StepKeywordType_CONTEXT: givenPart,
	messages.StepKeywordType_ACTION:  whenPart,
	messages.StepKeywordType_OUTCOME: thenPart,
}

func (f *feature) criterion(s placed) Criterion {
	f.checkProse(s.Name, s.Description, s.Location, true)
	c := after(s.background)
	// A scenario of "*" steps alone is a script that ends in its outcome.
	starred := !slices.ContainsFunc(s.Steps, func(step *messages.Step) bool { return stepParts[step.KeywordType] != noPart })
	for i, step := range s.Steps {
		p := cmp.Or(stepParts[step.KeywordType], andPart)
		if starred && i == len(s.Steps)-1 {
			p = thenPart
		}
		f.addStep(c, p, step)
	}
	for _, examples := range s.Examples {
		f.checkProse(examples.Name, examples.Description, examples.Location, false)
		if examples.TableHeader != nil {
			c.addRows(append([]*messages.TableRow{examples.TableHeader}, examples.TableBody...))
		}
	}
	got := c.criterion()
	got.ID, got.Title = f.id(s.Scenario), s.Name
	return got
}

func (f *feature) addStep(c *clauses, p part, step *messages.Step) {
	word := "and"
	if step.KeywordType == messages.StepKeywordType_CONJUNCTION {
		word = strings.ToLower(strings.TrimSpace(step.Keyword))
		if p == c.current {
			p = andPart
		}
	}
	c.open(p, word)
	c.write(step.Text)
	lintMarkers(step.Text, int(step.Location.Line), f.out)
	if step.DocString != nil {
		c.detail = append(c.detail, `"""`, step.DocString.Content, `"""`)
	}
	if step.DataTable != nil {
		c.addRows(step.DataTable.Rows)
	}
}

func (c *clauses) addRows(rows []*messages.TableRow) {
	for _, row := range rows {
		values := make([]string, len(row.Cells))
		for i, cell := range row.Cells {
			values[i] = strings.ReplaceAll(cell.Value, "|", `\|`)
		}
		c.detail = append(c.detail, "| "+strings.Join(values, " | ")+" |")
	}
}

// id prefers an @id tag, then a tag shaped like an id that no other scenario
// shares, as a ticket's number would be.
func (f *feature) id(s *messages.Scenario) string {
	for _, tag := range s.Tags {
		if m := explicitID().FindStringSubmatch(tag.Name); m != nil && !idShape().MatchString(tag.Name) {
			return m[1]
		}
	}
	for _, tag := range s.Tags {
		if idShape().MatchString(tag.Name) && (f.tagged[tag.Name] == 1 || explicitID().MatchString(tag.Name)) {
			return tag.Name[1:]
		}
	}
	return f.slugs.unique(s.Name, "scenario")
}

var misspeltStep = lazy(`^(?:GIVEN|WHEN|THEN|given|(?:Given|When|Then):)(?:\s|$)`)

// checkProse looks at free text, where the parser also puts any line whose
// keyword it does not know.
func (f *feature) checkProse(name, description string, at *messages.Location, hasSteps bool) {
	lintMarkers(name+" "+description, int(at.Line), f.out)
	for l := range strings.Lines(description) {
		l = strings.TrimSpace(l)
		if scenarioLine().MatchString(l) {
			f.out.fail(unreadable, int(at.Line), "below this line, Cucumber takes "+quote(l)+" for a description", spellGherkin)
			return
		}
		if hasSteps && misspeltStep().MatchString(l) {
			f.out.report(criterionUnread, int(at.Line), "below this line, Cucumber takes "+quote(l)+" for a description", spellGherkin)
			return
		}
	}
}
