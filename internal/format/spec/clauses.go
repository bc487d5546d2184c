package spec

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"specwarrant/internal/format/text"
)

// part says which clause a keyword opens.
type part int

const (
	noPart part = iota
	givenPart
	whenPart
	thenPart
	andPart // continues the clause before it
)

// keywords holds clause keywords in lower case. Those of other languages count
// only in bold, in capitals or as a label, being everyday words too.
var keywords = func() map[string]part {
	all := map[string]part{}
	for p, words := range map[part]string{
		givenPart: "given,前提,前提条件,假设,假設,假如,假定,给定,給定,已知,조건,주어진,전제,dado,dada,dados,dadas,dado que," +
			"étant donné,étant donnée,étant donnés,étant donné que,soit,gegeben,gegeben sei,angenommen,dato,dato che," +
			"gegeven,zakładając,дано,допустим,пусть,cho",
		whenPart: "when,if,当,當,如果,もし,実行,操作,만약,만일,언제,cuando,quando,quand,lorsque,wenn,wanneer,gdy,kiedy,когда,если,khi",
		thenPart: "then,则,則,那么,那麼,预期,預期,結果,结果,期待結果,ならば,그러면,결과,entonces,então,entao,alors,dann,allora,dan,wtedy,тогда,то,thì",
		andPart:  "and,but,且,并且,並且,而且,同时,同時,但是,かつ,そして,그리고,y,e,et,mais,und,aber,pero,mas,oraz,и,но,và",
	} {
		for word := range strings.SplitSeq(words, ",") {
			all[word] = p
		}
	}
	return all
}()

var (
	boldWord   = lazy(`(?:\*{1,3}|__)([\pL][\pL' ]{0,23})[:：,]?(?:\*{1,3}|__)[:：]?`)
	leadWord   = lazy(`^(\pL{1,12})(\s*[:：]|[\s,]|$)`)
	leadPlain  = lazy(`^(?:(?i:given|when|then|and|but)(?:\s*[:：]|[\s,]|$)|(?:GIVEN|WHEN|THEN|AND|IF)\b)`)
	innerPlain = lazy(`(?i)\b(given|when|then)\b[:：]?`)
	fieldLabel = lazy(`^(?:\*\*[^*]{1,40}(?:[:：]\*\*|\*\*\s*[:：])|[a-z_]{2,24}:(?:\s|$))`)
)

// mark is a keyword at text[from:to].
type mark struct {
	from, to int
	part     part
	word     string
}

func keywordOf(word string) (part, string) {
	word = strings.ToLower(strings.TrimSpace(word))
	return keywords[word], word
}

// leadingMark finds a keyword at the start of s. A sentence that wraps before
// a lower-case "when" opens no clause, so that case needs atStart.
func leadingMark(s string, atStart bool) (mark, bool) {
	head := s[:min(len(s), 96)]
	if strings.HasPrefix(head, "*") || strings.HasPrefix(head, "_") {
		m := boldWord().FindStringSubmatchIndex(head)
		if m == nil || m[0] != 0 {
			return mark{}, false
		}
		p, word := keywordOf(head[m[2]:m[3]])
		return mark{0, m[1], p, word}, p != noPart
	}
	if m := leadPlain().FindString(head); m != "" {
		p, word := keywordOf(strings.TrimRight(m, " \t:：,"))
		return mark{0, len(m), p, word}, atStart || m[0] < 'a' || strings.ContainsAny(m, ":：")
	}
	m := leadWord().FindStringSubmatch(head)
	if m == nil {
		return mark{}, false
	}
	p, word := keywordOf(m[1])
	distinct := strings.ContainsAny(m[2], ":：") || m[1] == strings.ToUpper(m[1]) || (word != "if" && len(word) > 3 && m[1] != word)
	return mark{0, len(m[0]), p, word}, p != noPart && atStart && distinct
}

func opensWithKeyword(s string) bool {
	_, ok := leadingMark(s, false)
	return ok
}

func opensWithAnd(s string) bool {
	m, ok := leadingMark(s, true)
	return ok && m.part == andPart
}

// clauses collects a criterion's text part by part.
type clauses struct {
	parts   [andPart][]string // noPart holds the text before any keyword
	current part
	detail  []string
}

// open starts the clause of a keyword, or continues one with a conjunction.
func (c *clauses) open(p part, word string) {
	if p != andPart {
		c.current, word = p, "and"
	}
	if words := c.parts[c.current]; len(words) > 0 {
		words[len(words)-1] = trimSeparator(words[len(words)-1])
		c.parts[c.current] = append(words, word)
	}
}

func (c *clauses) write(s string) {
	s = strings.TrimSpace(s)
	if s != "" {
		c.parts[c.current] = append(c.parts[c.current], s)
	}
}

func (c *clauses) text(p part) string {
	s := text.Squash(strings.Join(c.parts[p], " "))
	if p == thenPart {
		return s
	}
	return trimSeparator(s)
}

func (c *clauses) criterion() Criterion {
	return Criterion{
		Given: c.text(givenPart), When: c.text(whenPart), Then: c.text(thenPart),
		Detail: strings.Join(c.detail, "\n"),
	}
}

func trimSeparator(s string) string {
	return strings.TrimRightFunc(s, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;，、；→", r) })
}

// split files one statement under its keywords. With inline set, plain
// keywords within the sentence count as well as bold and leading ones.
func (c *clauses) split(s string, inline bool) {
	at := 0
	for _, m := range findMarks(s, inline) {
		c.write(s[at:m.from])
		c.open(m.part, m.word)
		at = len(s) - len(strings.TrimLeft(s[m.to:], " ,，、"))
	}
	c.write(s[at:])
}

func findMarks(s string, inline bool) []mark {
	masked := maskCode(s)
	var marks []mark
	reached := noPart
	if m, ok := leadingMark(masked, true); ok {
		marks, reached = append(marks, m), m.part
	}
	led := len(marks)
	if !strings.ContainsAny(masked, "*_") && (!inline || led == 0) {
		return marks
	}
	for _, m := range boldWord().FindAllStringSubmatchIndex(masked, -1) {
		p, word := keywordOf(masked[m[2]:m[3]])
		if p == noPart || word == "if" || (led > 0 && m[0] < marks[0].to) {
			continue
		}
		// In mid-sentence, a bold word that opens no later clause is mere stress.
		advances := p != andPart && p > reached && (reached != noPart || p == givenPart || word == "when")
		if advances || afterSeparator(masked, m[0]) || (reached != noPart && (word == "and" || word == "but")) {
			marks = append(marks, mark{m[0], m[1], p, word})
			if p != andPart {
				reached = p
			}
		}
	}
	if inline && len(marks) > 0 {
		return withPlainMarks(masked, marks)
	}
	return marks
}

func afterSeparator(s string, at int) bool {
	r, _ := utf8.DecodeLastRuneInString(strings.TrimRight(s[:at], " "))
	return strings.ContainsRune(",;.:，、；。→", r)
}

// withPlainMarks adds the "when" and "then" that marks lack, from unmarked
// words, preferring one that has a capital or follows a comma.
func withPlainMarks(s string, marks []mark) []mark {
	for _, want := range []part{thenPart, whenPart} {
		next := 0
		for next < len(marks) && (marks[next].part < want || marks[next].part == andPart) {
			next++
		}
		if next == 0 || (next < len(marks) && marks[next].part == want) {
			continue
		}
		from, to := marks[next-1].to, len(s)
		if next < len(marks) {
			to = marks[next].from
		}
		best, bestScore := mark{}, -1
		for _, m := range innerPlain().FindAllStringSubmatchIndex(s[from:to], -1) {
			p, word := keywordOf(s[from+m[2] : from+m[3]])
			score := 0
			if s[from+m[0]] < 'a' {
				score += 2
			}
			if afterSeparator(s, from+m[0]) {
				score++
			}
			if p == want && score > bestScore {
				best, bestScore = mark{from + m[0], from + m[1], p, word}, score
			}
		}
		if bestScore >= 0 {
			marks = append(marks[:next:next], append([]mark{best}, marks[next:]...)...)
		}
	}
	return marks
}

// statement is a list item or paragraph, or the part of one that starts at a
// line with a keyword, with its wrapped lines joined.
type statement struct {
	line
	keyed bool // it starts with a keyword
}

func statements(lines []line) []statement {
	var all []statement
	for i := 0; i < len(lines); {
		end := i + 1
		for end < len(lines) && !lines[end].opens && !lines[i].code && !isRow(lines[i]) && !isRow(lines[end]) &&
			!opensWithKeyword(lines[end].text) {
			end++
		}
		s := statement{line: lines[i]}
		s.text = joinLines(lines[i:end])
		_, s.keyed = leadingMark(s.text, true)
		all = append(all, s)
		i = end
	}
	return all
}

func isRow(l line) bool { return strings.HasPrefix(l.text, "|") }

// readSteps reads a scenario that has a heading of its own and a step on each
// line. Nested bullets continue a step; code, tables and notes are its detail.
// Items for which skip holds, and what is nested in them, are left out.
func readSteps(lines []line, skip func(statement) bool) *clauses {
	c := &clauses{}
	all := statements(lines)
	keyed, fenced := 0, 0
	for _, s := range all {
		if s.keyed && s.code {
			fenced++
		} else if s.keyed {
			keyed++
		}
	}
	// Some authors fence the steps themselves, as Gherkin.
	fencedSteps := keyed == 0 && fenced > 1
	if keyed+fenced == 0 {
		labelSteps(all)
	}
	stepDepth, skipDepth, inStep := 0, -1, false
	for _, s := range all {
		if skipDepth >= 0 && s.depth > skipDepth {
			continue
		}
		skipDepth = -1
		switch {
		case inStep && c.current == thenPart && s.depth > stepDepth && s.item && s.keyed && !opensWithAnd(s.text):
			c.write(s.text) // a case of the outcome: "- When offline, it waits"
		case s.keyed && (!s.code || fencedSteps):
			c.split(s.text, keyed == 1)
			stepDepth, inStep = s.depth, true
		case s.code || isRow(s.line) || s.heading > 0:
			c.detail = append(c.detail, s.text)
		case skip != nil && s.depth <= max(stepDepth, 1) && skip(s):
			skipDepth, inStep = s.depth, false
		case inStep && (s.depth > stepDepth || (s.item && !fieldLabel().MatchString(s.text)) || len(c.parts[c.current]) == 0):
			c.write(s.text)
		case c.current == noPart:
			c.split(s.text, false)
			stepDepth, inStep = s.depth, c.current != noPart
		default:
			c.detail, inStep = append(c.detail, s.text), false
		}
	}
	return c
}

// labelSteps gives English keywords to two or three bullets that each start
// with a bold word of a language that the keyword table lacks.
func labelSteps(all []statement) {
	if len(all) < 2 || len(all) > 3 {
		return
	}
	for _, s := range all {
		if m := boldWord().FindStringIndex(s.text); m == nil || m[0] != 0 || !s.item {
			return
		}
	}
	for i, word := range []string{"GIVEN ", "WHEN ", "THEN "}[3-len(all):] {
		all[i].text, all[i].keyed = word+all[i].text[len(boldWord().FindString(all[i].text)):], true
	}
}

// scenario is the criterion of readSteps. Text with no keyword at all is taken
// as the outcome; before a keyword it is detail.
func (c *clauses) scenario() Criterion {
	got, lead := c.criterion(), c.text(noPart)
	switch {
	case c.current == noPart:
		got.Then = lead
	case lead != "":
		got.Detail = strings.TrimSpace(lead + "\n" + got.Detail)
	}
	return got
}
