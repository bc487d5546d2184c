package spec

import (
	"regexp"
	"slices"
	"strings"
)

var (
	modal      = lazy(`(?i)\b(?:shall|must|should|will)\b`)
	shall      = lazy(`(?i)\bshall\b`)
	earsStart  = lazy(`^(?i:while|where|when|if)\b`)
	earsWord   = lazy(`\b(WHILE|WHERE|WHEN|IF)\b|(?:^|[,，、]\s*(?:and )?)(?i:(while|where|when|if))\b`)
	earsBold   = lazy(`(?:\*\*|__)((?i:while|where|when|if|then|the|and|shall(?: not)?))[:：]?(?:\*\*|__)[:：]?`)
	upperThen  = lazy(`\bTHEN\b[,:：]?`)
	commaThen  = lazy(`[,，、]\s*(?i:then)\b[,:：]?`)
	anyThen    = lazy(`(?i)\bthen\b[,:：]?`)
	upperThe   = lazy(`\bTHE\b`)
	commaThe   = lazy(`[,，、]\s*(?i:the)\b`)
	anyThe     = lazy(`(?i)\b(?:the|system)\b`)
	comma      = lazy(`,\s|[，、→]`)
	labelledAt = lazy(`(?:^|[,，、;；]\s*)\*\*[\pL' ]{1,24}[:：]?\*\*[:：]?`)
	// leadIn is a title, tag or sign before a criterion's first keyword.
	leadIn = lazy(`^(?:\*\*[^*]+\*\*|\[[^\]]{1,40}\]|\([^)]{1,40}\)|[\p{So}\x{fe0f}]+|[\pL\d _.-]{1,40}:)\s*[:：–—-]?\s*`)
)

// criterion reads an entry's clauses, whether it says Given, When and Then,
// follows EARS or is a plain sentence.
func (it item) criterion() Criterion {
	if it.titled {
		body := slices.Clone(it.lines[1:])
		for i := range body {
			body[i].code = body[i].code && !it.lines[0].code
			body[i].opens = body[i].opens || it.lines[0].code
		}
		c := readSteps(body, nil).scenario()
		c.Title = it.title
		if len(body) == 0 {
			c = readSentence(it.title)
		}
		return c
	}
	var prose []line
	var detail []string
	for i, l := range it.lines {
		if l.code || (i > 0 && isRow(l)) {
			detail = append(detail, l.text)
		} else {
			prose = append(prose, l)
		}
	}
	var c Criterion
	steps := statements(prose)
	if len(steps) > 1 && slices.ContainsFunc(steps[1:], opensOutcome) && !shall().MatchString(joinLines(prose)) {
		c = readSteps(prose, nil).scenario()
	} else {
		c = readSentence(joinLines(prose))
	}
	c.Detail = strings.TrimSpace(c.Detail + "\n" + strings.Join(detail, "\n"))
	return c
}

func opensOutcome(s statement) bool {
	m, ok := leadingMark(s.text, true)
	return ok && m.part == thenPart
}

// readSentence splits a criterion that is written as one sentence.
func readSentence(s string) Criterion {
	if lead := leadIn().FindString(s); lead != "" && !opensCriterion(s) && !opensWithKeyword(s) && opensCriterion(s[len(lead):]) {
		c := splitSentence(s[len(lead):])
		c.Title = strings.TrimRight(plain(lead), " :：.–—-])")
		return c
	}
	return splitSentence(s)
}

func splitSentence(s string) Criterion {
	bare := earsBold().ReplaceAllString(s, "$1")
	if earsStart().MatchString(bare) && (shall().MatchString(bare) || !strings.HasPrefix(s, "**")) {
		return readEARS(bare)
	}
	c := &clauses{}
	c.split(s, true)
	if len(c.parts[thenPart]) == 0 {
		if got, ok := byPosition(s); ok {
			return got
		}
	}
	got := c.scenario()
	switch {
	case c.current == noPart:
		got.Then = s
	case c.current == givenPart && got.Then == "":
		got.Given, got.Then = cutOutcome(got.Given)
	case c.current == whenPart && got.Then == "":
		got.When, got.Then = cutOutcome(got.When)
	}
	return got
}

// byPosition reads three bold keywords of a language that the table lacks.
func byPosition(s string) (Criterion, bool) {
	m := labelledAt().FindAllStringIndex(maskCode(s), 4)
	if len(m) != 3 || m[0][0] != 0 {
		return Criterion{}, false
	}
	if last, ok := leadingMark(strings.TrimLeft(s[m[2][0]:], ",，、;； "), true); ok && last.part != thenPart {
		return Criterion{}, false
	}
	return Criterion{
		Given: strings.TrimSpace(s[m[0][1]:m[1][0]]),
		When:  strings.TrimSpace(s[m[1][1]:m[2][0]]),
		Then:  strings.TrimSpace(s[m[2][1]:]),
	}, true
}

// readEARS reads "WHILE state, WHEN event, THE system SHALL respond".
func readEARS(s string) Criterion {
	conditions, outcome := cutOutcome(s)
	if outcome == "" && modal().MatchString(s) {
		return Criterion{Then: s}
	}
	c := &clauses{}
	at := 0
	for _, m := range earsWord().FindAllStringSubmatchIndex(maskCode(conditions), -1) {
		c.write(strings.TrimSuffix(strings.TrimSpace(conditions[at:m[0]]), " AND"))
		word := strings.ToLower(conditions[max(m[2], m[4]):m[1]])
		if word == "while" || word == "where" {
			c.open(givenPart, word)
		} else {
			c.open(whenPart, word)
		}
		at = m[1]
	}
	c.write(conditions[at:])
	got := c.criterion()
	got.Then = outcome
	return got
}

// cutOutcome splits s where its outcome starts: after THEN, or else at the
// subject of its SHALL, or else at a comma.
func cutOutcome(s string) (conditions, outcome string) {
	masked := maskCode(s)
	verb := shall().FindStringIndex(masked)
	if verb == nil {
		verb = modal().FindStringIndex(masked)
	}
	head := masked
	if verb != nil {
		head = masked[:verb[0]]
	}
	cut := func(from, to int) (string, string) {
		return trimSeparator(s[:from]), strings.TrimLeft(s[to:], " ,，、→")
	}
	// An outcome may hold a THEN of its own, so the search ends at its SHALL.
	scope := masked
	if shall().MatchString(masked) {
		scope = head
	}
	for _, then := range []*regexp.Regexp{upperThen(), commaThen(), anyThen()} {
		if m := then.FindStringIndex(scope); m != nil {
			return cut(m[0], m[1])
		}
	}
	subjects := []*regexp.Regexp{upperThe(), commaThe(), comma()}
	if verb != nil {
		subjects = append(subjects, anyThe())
	}
	for _, subject := range subjects {
		all := subject.FindAllStringIndex(head, -1)
		if len(all) == 0 {
			continue
		}
		m := all[0]
		if verb != nil {
			m = all[len(all)-1]
			if n := len(all); n > 1 && subject == anyThe() && all[n-2][1]+1 == m[0] {
				m = all[n-2]
			}
		}
		if m[0] > len("when ") || (m[0] > 0 && subject != anyThe()) {
			return cut(m[0], m[0])
		}
	}
	return s, ""
}
