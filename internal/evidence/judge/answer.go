package judge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/text"
)

const maxCitations = 20

// answer is a verdict as the model gave it: a hoyeon VerifyResult, with a
// charter and a failed clause.
type answer struct {
	coverage.Result
	Charter string `json:"charter"`
	Clause  string `json:"clause"`
	// flaw says why the verdict could not be read at all.
	flaw string
}

// answerIn finds a reply's verdict. It reports false for a reply that only reads.
func answerIn(r reply) (answer, bool) {
	var given [][]byte
	for _, call := range r.calls {
		if call.name == verdictTool {
			given = append(given, call.args)
		}
	}
	prose := r.text
	if len(r.calls) == 0 {
		var object string
		prose, object = cutFinalObject(r.text)
		given = append(given, []byte(object))
	}
	if len(given) == 0 {
		return answer{}, false
	}
	var a answer
	if len(given) > 1 || len(given[0]) == 0 {
		return answer{flaw: "give exactly one verdict, in the form of the verdict tool: call it, or end your answer with its JSON"}, true
	}
	if err := json.Unmarshal(given[0], &a); err != nil {
		return answer{flaw: decodingFlaw(err)}, true
	}
	a.Charter = strings.TrimSpace(cmp.Or(a.Charter, strings.TrimPrefix(strings.TrimSpace(prose), "CHARTER_CHECK:")))
	return a, true
}

// decodingFlaw says why a verdict's JSON could not be read, in the terms of the tool's schema.
func decodingFlaw(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return "the verdict is not valid JSON: " + err.Error()
	}
	kinds := map[reflect.Kind]string{reflect.Slice: "an array", reflect.Struct: "an object", reflect.Int: "an integer"}
	field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
	return fmt.Sprintf("%q holds a JSON %s where %s belongs", cmp.Or(field, verdictTool), wrong.Value,
		cmp.Or(kinds[wrong.Type.Kind()], "a string"))
}

var objectStart = regexp.MustCompile(`\{\s*"`)

// cutFinalObject splits off the JSON object that ends s. One in the midst of
// the prose may be a quotation from the code, and is no verdict.
func cutFinalObject(s string) (prose, object string) {
	s = strings.TrimRight(s, "` \t\r\n")
	for _, at := range objectStart.FindAllStringIndex(s, 200) {
		if json.Valid([]byte(s[at[0]:])) {
			prose = strings.TrimSuffix(strings.TrimSpace(s[:at[0]]), "```json")
			return strings.TrimSuffix(prose, "```"), s[at[0]:]
		}
	}
	return s, ""
}

// validate returns an answer's problems, and the verdict to use if they are never
// corrected. That verdict has no Outcome if the answer is unusable.
func (s *session) validate(ctx context.Context, a answer) (coverage.Verdict, []string, error) {
	if a.flaw != "" {
		return coverage.Verdict{}, []string{a.flaw}, nil
	}
	outcome := strings.ReplaceAll(strings.ToUpper(text.Squash(string(a.Verdict))), " ", "_")
	v := coverage.Verdict{Outcome: coverage.Outcome(outcome), Charter: a.Charter, Reason: strings.TrimSpace(a.Reason)}
	var problems []string
	if v.Charter == "" {
		problems = append(problems, "state your charter first: clarity, limits and assumptions")
	}
	if v.Reason == "" && v.Outcome != coverage.Pass {
		problems = append(problems, "give a reason")
	}
	switch v.Outcome {
	case coverage.CannotTell:
	case coverage.Fail:
		v.Clause = failedClause(a, s.req.Criterion)
		if v.Clause == "" {
			problems = append(problems, `a FAIL names the first of the criterion's clauses that failed, as "clause"`)
		}
	case coverage.Pass:
		citations, found, err := s.cite(ctx, a.Citations)
		if err != nil {
			return coverage.Verdict{}, nil, fmt.Errorf("check the model's citations: %w", err)
		}
		problems = append(problems, found...)
		if len(problems) == 0 {
			v.Citations = citations
		} else {
			v.Outcome, v.Reason = coverage.CannotTell, "The model's PASS did not hold: "+strings.Join(problems, "; ")
		}
	default:
		return coverage.Verdict{}, []string{"the verdict must be PASS, FAIL or CANNOT_TELL"}, nil
	}
	return v, problems, nil
}

// A VerifyResult has no field for the clause, so its reason may name it.
var namedClause = regexp.MustCompile(`(?i)^\W*(given|when|then)\W*:|\b(given|when|then)\W+clause|\bclause\W+(given|when|then)\b`)

func failedClause(a answer, c spec.Criterion) string {
	name := a.Clause
	if m := namedClause.FindStringSubmatch(a.Reason); name == "" && m != nil {
		name = cmp.Or(m[1:]...)
	}
	switch name = strings.ToLower(strings.TrimSpace(name)); {
	case name == "given" && c.Given != "", name == "when" && c.When != "", name == "then":
		return name
	case c.Given == "" && c.When == "":
		return "then"
	}
	return ""
}

// cite completes and checks the citations of a PASS. A quote is always the
// real line: the model's own could move a wrong citation to a right line.
func (s *session) cite(ctx context.Context, given []coverage.Citation) ([]coverage.Citation, []string, error) {
	if len(given) == 0 || len(given) > maxCitations {
		return nil, []string{fmt.Sprintf("a PASS needs a citation for each clause, and at most %d", maxCitations)}, nil
	}
	c := s.req.Criterion
	var problems []string
	for i := range given {
		cited := &given[i]
		cited.ID, cited.Clause, cited.Quote, cited.Test = cmp.Or(cited.ID, c.ID), strings.ToLower(cited.Clause), "", ""
		if cited.Given+cited.When+cited.Then == "" {
			cited.Given, cited.When, cited.Then = c.Given, c.When, c.Then
		}
		cited.File = strings.TrimPrefix(cited.File, "./")
		lines, err := s.head.lines(ctx, cited.File)
		switch {
		case errors.As(err, new(refusal)):
			problems = append(problems, err.Error())
		case err != nil:
			return nil, nil, err
		case cited.Line < 1 || cited.Line > len(lines):
			problems = append(problems, fmt.Sprintf("%q has no line %d", cited.File, cited.Line))
		// The quote is what ends a stored PASS when a rebase changes the line, so there is no citation without one.
		case len(lines[cited.Line-1]) > maxLineBytes || !utf8.ValidString(lines[cited.Line-1]):
			problems = append(problems, fmt.Sprintf("line %d of %q is too long to quote, or is not UTF-8", cited.Line, cited.File))
		case !s.head.seen[cited.File]:
			problems = append(problems, fmt.Sprintf("%q is not in the diff shown, and was not read; read it before citing it", cited.File))
		default:
			cited.Quote = strings.TrimSpace(lines[cited.Line-1])
		}
	}
	if len(problems) > 0 {
		return nil, problems, nil
	}
	problems, err := s.req.Check(ctx, given)
	// Whatever else the model wrote there, the record holds the criterion's own words.
	for i := range given {
		given[i].ID, given[i].Given, given[i].When, given[i].Then = c.ID, c.Given, c.When, c.Then
	}
	return given, problems, err
}
