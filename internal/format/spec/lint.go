package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Code describes one kind of finding.
type Code struct {
	Name    string `json:"name"`
	Level   Level  `json:"level"`
	Meaning string `json:"meaning"`
}

var (
	noCriteria         = Code{"spec-no-criteria", P0, "The spec has no criteria."}
	noOutcome          = Code{"spec-no-outcome", P0, "A criterion does not say what must happen."}
	duplicateID        = Code{"spec-duplicate-id", P0, "Two criteria have one id."}
	needsClarification = Code{"spec-needs-clarification", P0, "A NEEDS CLARIFICATION marker is still open."}
	unreadable         = Code{"spec-unreadable", P0, "The file, its front matter or its Gherkin cannot be read, or it holds a conflict."}
	tooLarge           = Code{"spec-too-large", P0, "The spec is past a limit."}
	criterionUnread    = Code{"spec-criterion-unread", P1, "Text that looks like a criterion was not counted as one."}
	missingClause      = Code{"spec-missing-clause", P1, "A criterion lacks a clause that its format asks for."}
	placeholder        = Code{"spec-placeholder", P1, "A criterion still holds a template's placeholder."}
	orderUnclear       = Code{"spec-order-unclear", P1, "A value of the work order was not understood."}
	strayMarkup        = Code{"spec-stray-markup", P1, "A comment is left open, or a code block holds conflict markers."}
	deltaMismatch      = Code{"spec-delta-mismatch", P1, "An OpenSpec delta does not fit its main spec, so it cannot be archived."}
	misplaced          = Code{"spec-misplaced", P1, "A file looks like an OpenSpec delta, but lies where none is read."}
	vague              = Code{"spec-vague", P2, "An outcome uses a word that cannot be checked."}
	repeated           = Code{"spec-repeated-criterion", P2, "Two criteria say the same."}
)

// Codes lists every finding that lint can give, the gravest first.
func Codes() []Code {
	return []Code{
		noCriteria, noOutcome, duplicateID, needsClarification, unreadable, tooLarge,
		criterionUnread, missingClause, placeholder, orderUnclear, strayMarkup, deltaMismatch, misplaced, vague, repeated,
	}
}

func (c Code) at(file string, line int, message, next string) Finding {
	return Finding{Code: c.Name, Level: c.Level, Message: message, Next: next, File: file, Line: line}
}

var howToWrite = map[Format]string{
	Hoyeon:   `Write each criterion as "#### R-B1.1: TITLE" with "- given:", "- when:" and "- then:" lines.`,
	SpecKit:  `List each criterion under a user story's "**Acceptance Scenarios**:", with Given, When and Then.`,
	OpenSpec: `Write each criterion as "#### Scenario: NAME" under its requirement, with WHEN and THEN lines.`,
	Kiro:     `List each criterion under a requirement's "#### Acceptance Criteria".`,
	Gherkin:  `Write each criterion as "Scenario: NAME" with its steps.`,
	Markdown: `List each criterion under a heading "## Acceptance criteria".`,
}

var (
	placeholderText = lazy(`\b(?:TBD|TBC|FIXME)\b|\bTODO(?::|$)|\?\?\?|^(?:\.\.\.|…)$|` +
		`(?i:\[(?:initial state|action|expected outcome|event|condition|precondition|response|system|trigger)\])|` +
		`^(?:\{[\pL ]+\}|<[\pL]+ [\pL ]+>)$`)
	vagueWord = lazy(`(?i)\b(?:appropriate(?:ly)?|properly|as expected|as needed|user-friendly|intuitive|` +
		`quickly|reasonabl[ey]|adequate(?:ly)?|seamless(?:ly)?|and so on)\b`)
	openMarker = lazy(`(?i)\[\s*\**needs[ _-]+clarification\**\s*([:：–—-][^\]]*|\]|$)`)
	// talkOfMarkers is how the templates, and authors who sign off their
	// checklists, mention the marker without asking anything.
	talkOfMarkers = lazy(`(?i)clarification: specific question\]|` +
		`clarification\]\W{0,4}(?:markers?|tags?|items?|マーカー|标记|標記|마커)|` +
		`\b(?:no|any|all|zero|without|with|use|marcadore?s?|marqueurs?)\W{1,4}\[needs clarification\]`)
	criterionLike = lazy(`(?i:^\W*given\b.*\bthen\b)|^\W*(?:WHEN|IF|WHILE|WHERE)\b.*\b(?:THEN|SHALL)\b|` +
		`^\W*(?:THEN\b|(?i:then)\**:|\*\*Then\*\*)`)
	headingLike = lazy(`^#*\s*(?:\**(?i:scenario)\b[\s\d.]*:|R-?[A-Z]?\d+\.\d+\b)`)
)

// lintCriteria checks the criteria of a whole spec.
func lintCriteria(format Format, criteria []Criterion) []Finding {
	var found []Finding
	ids, keys := map[string]Criterion{}, map[string]string{}
	for _, c := range criteria {
		report := func(code Code, problem, next string) {
			found = append(found, code.at(c.File, c.Line, c.ID+" "+problem, next))
		}
		if first, ok := ids[strings.ToLower(c.ID)]; ok {
			report(duplicateID, fmt.Sprintf("is also the id of the criterion at line %d", first.Line),
				"Give each criterion an id of its own.")
		} else {
			ids[strings.ToLower(c.ID)] = c
		}
		if !strings.ContainsFunc(c.Then, func(r rune) bool { return !strings.ContainsRune(" .,;:-–—…*_。", r) }) {
			report(noOutcome, "has no outcome", `Add a "then" that says what must be true afterwards.`)
			continue
		}
		if lacks := missingClauses(format, c); lacks != "" {
			report(missingClause, "has no "+lacks, "Say in which state, and after which action, the outcome holds.")
		}
		for _, clause := range []string{c.Given, c.When, c.Then} {
			if m := placeholderText().FindString(maskCode(clause)); m != "" {
				report(placeholder, "holds the placeholder "+quote(m), "Replace it with what is meant.")
				break
			}
		}
		if m := vagueWord().FindString(maskCode(c.Then)); m != "" {
			report(vague, "says "+quote(m)+", which cannot be checked", "Name the result that can be observed.")
		}
		key := c.Key()
		if first, ok := keys[key]; ok {
			report(repeated, "says the same as "+first, "Remove one, or say how they differ.")
		} else {
			keys[key] = c.ID
		}
	}
	return found
}

func missingClauses(format Format, c Criterion) string {
	var lacks []string
	if c.Given == "" && (format == Hoyeon || format == SpecKit) {
		lacks = append(lacks, `"given"`)
	}
	if c.When == "" && (format == Hoyeon || format == SpecKit || format == OpenSpec) {
		lacks = append(lacks, `"when"`)
	}
	return strings.Join(lacks, " and no ")
}

// lintDocument checks a Markdown file for open questions, and for criteria
// that its reader did not take.
func lintDocument(d *document, r *reading) {
	for _, s := range statements(d.lines) {
		if s.code {
			continue
		}
		lintMarkers(s.text, s.no, r)
		isHeader := isRow(s.line) && slices.ContainsFunc(cells(s.text), isThenColumn)
		if !r.taken[s.no] && !isHeader && looksLikeCriterion(s.text) {
			r.report(criterionUnread, s.no, quote(s.text)+" looks like a criterion, but is not counted where it stands",
				howToWrite[r.format])
		}
	}
	lintLettered(d, r)
	lintUnclosed(d, r)
}

func looksLikeCriterion(s string) bool {
	return headingLike().MatchString(s) || criterionLike().MatchString(s)
}

// lintMarkers reports an open question in s, which starts at line no.
func lintMarkers(s string, no int, r *reading) {
	if !strings.Contains(s, "[") {
		return
	}
	masked := talkOfMarkers().ReplaceAllStringFunc(maskCode(s), func(m string) string { return strings.Repeat("#", len(m)) })
	if m := openMarker().FindStringSubmatchIndex(masked); m != nil {
		message := "a question is still open"
		if question := strings.Trim(s[m[2]:m[3]], ":：–—-] "); question != "" {
			message += ": " + quote(question)
		}
		r.report(needsClarification, no, message, "Write the answer in place of the NEEDS CLARIFICATION marker.")
	}
}

// maxAlike is how many findings of one code a spec lists.
const maxAlike = 100

// tidy sorts findings, the gravest first, and cuts long runs of one code short.
func tidy(found []Finding) []Finding {
	slices.SortStableFunc(found, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	total, seen := map[string]int{}, map[string]int{}
	for _, f := range found {
		total[f.Code]++
	}
	kept := []Finding{}
	for _, f := range found {
		seen[f.Code]++
		if more := total[f.Code] - maxAlike; seen[f.Code] == maxAlike && more > 0 {
			f.Message += fmt.Sprintf(" (and %d more like it)", more)
		}
		if seen[f.Code] <= maxAlike {
			kept = append(kept, f)
		}
	}
	return kept
}
