package gate

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/text"
)

type clause struct{ name, text, quoted string }

func clauses(c spec.Criterion, cite coverage.Citation) []clause {
	return []clause{{"given", c.Given, cite.Given}, {"when", c.When, cite.When}, {"then", c.Then, cite.Then}}
}

// CheckCitations is the first rung: the mechanical checks on one criterion's
// citations. The criterion is cited when there are no findings. A finding's
// Line is the citation's own line, in whatever text held it.
func CheckCitations(c spec.Criterion, cites []coverage.Citation, sources map[string]change.Source) ([]CitedLine, []Finding) {
	return checkCitations(c, cites, func(path string) change.Source { return sources[path] })
}

func checkCitations(c spec.Criterion, cites []coverage.Citation, source func(path string) change.Source) ([]CitedLine, []Finding) {
	var lines []CitedLine
	seen := map[CitedLine]bool{}
	var found []Finding
	for _, cite := range cites {
		line, f := checkCitation(c, cite, source(cite.File))
		if f.Code != "" {
			f.Blocking, f.Who, f.Line = true, Author, cite.At
			found = append(found, f)
		} else if !seen[line] {
			seen[line] = true
			lines = append(lines, line)
		}
	}
	if len(found) > 0 {
		return nil, found
	}
	for _, cl := range clauses(c, coverage.Citation{}) {
		if cl.text != "" && !slices.ContainsFunc(lines, func(l CitedLine) bool { return l.Clause == "" || l.Clause == cl.name }) {
			f := Finding{
				Code: codeClauseUncited, Blocking: true, Who: Author,
				Message: fmt.Sprintf("%s: no citation is for its %s clause: %s", c.ID, cl.name, cl.text),
				Next:    fmt.Sprintf("Add a citation with `\"clause\": %q`.", cl.name),
			}
			if len(cites) > 0 {
				f.Line = cites[0].At
			}
			return nil, []Finding{f}
		}
	}
	return lines, nil
}

func checkCitation(c spec.Criterion, cite coverage.Citation, src change.Source) (CitedLine, Finding) {
	fail := func(code, next string, message ...string) (CitedLine, Finding) {
		return CitedLine{}, Finding{Code: code, Message: c.ID + ": " + strings.Join(message, ""), Next: next}
	}
	const quoteExactly = "Quote the spec word for word. `specwarrant spec PATH --skeleton` prints the clauses."
	if cite.ID != c.ID {
		return fail(codeMixed, "Give each criterion a result of its own.", "a citation is for `", cite.ID, "`.")
	}
	which := strings.ToLower(cite.Clause)
	known := which == ""
	for _, cl := range clauses(c, cite) {
		known = known || which == cl.name
		switch quoted := text.Squash(cl.quoted); {
		case quoted == cl.text, quoted == "" && which != "" && which != cl.name:
		case quoted == "":
			return fail(codeClauseUncited, quoteExactly, "the citation leaves out the ", cl.name, " clause: ", cl.text)
		case cl.text == "":
			return fail(codeMisquoted, quoteExactly, "the citation quotes a ", cl.name, " clause, and the spec has none.")
		default:
			return fail(codeMisquoted, quoteExactly, "the ", cl.name, " clause is quoted as “", quoted,
				"”, and the spec says “", cl.text, "”.")
		}
	}
	if !known {
		return fail(codeClauseUncited, "Set `clause` to given, when or then, or leave it out.", "`", cite.Clause, "` is not a clause.")
	}
	if src.Oversized {
		return fail(codeBadFile, "Cite a line in a smaller text file, or tag a test. Or a code owner can waive the criterion.",
			"`", cite.File, "` ", src.Unusable, ".")
	}
	if src.Unusable != "" {
		return fail(codeBadFile, "Cite a code file by its path from the root of the repository.", "`", cite.File, "` ", src.Unusable, ".")
	}
	n, why := locate(cite, src)
	if why != "" {
		return fail(codeBadLine, "Cite the line of code that does what the clause says, as it is at this head.",
			fmt.Sprintf("`%s:%d` %s.", cite.File, cite.Line, why))
	}
	return CitedLine{
		File: change.CleanPath(cite.File), Line: n, Clause: which, Test: cite.Test,
		Outside: !src.Changed[n-1], Hollow: whyHollow(src, n), Quote: strings.TrimSpace(src.Lines[n-1]),
	}, Finding{}
}

// locate returns the cited line's number, or why there is none. A quote finds
// a line that has moved: the nearest line of code with that text.
func locate(cite coverage.Citation, src change.Source) (n int, why string) {
	n = cite.Line
	exists := n >= 1 && n <= len(src.Lines)
	if quote := text.Squash(cite.Quote); quote != "" && (!exists || text.Squash(src.Lines[n-1]) != quote) {
		best := src.Nearest(quote, n)
		if best == 0 {
			return 0, "is not the quoted line, and no line of code in the file is"
		}
		return best, ""
	}
	switch {
	case !exists:
		return 0, fmt.Sprintf("does not exist: the file has %d lines", len(src.Lines))
	case strings.TrimSpace(src.Lines[n-1]) == "":
		return 0, "is a blank line"
	case !src.Code[n-1]:
		return 0, "holds only a comment"
	}
	return n, ""
}

// results is a list of VerifyResults, by criterion.
type results struct {
	cites map[string][]coverage.Citation
	fails map[string]coverage.Result
}

// groupResults groups results under the spec's criteria, and returns findings for those that fit none.
func groupResults(s *specState, all []coverage.Result) (results, []Finding) {
	ids := map[string]string{}
	for _, c := range s.Criteria {
		for _, name := range s.namesOf(c) {
			ids[strings.ToLower(name)] = c.ID
		}
	}
	sorted := results{cites: map[string][]coverage.Citation{}, fails: map[string]coverage.Result{}}
	var found []Finding
	for _, r := range all {
		names := []string{r.ID}
		for _, c := range r.Citations {
			names = append(names, c.ID)
		}
		names = slices.CompactFunc(slices.DeleteFunc(names, func(n string) bool { return n == "" }), strings.EqualFold)
		f := Finding{Code: codeUnknownID, Blocking: true, Who: Author, Line: r.At}
		f.Next = "Use the ids that `specwarrant spec " + s.Path + "` prints."
		switch {
		case len(names) == 0:
			f.Message = "A result names no criterion: it has no `sub_req_id`."
		case len(names) > 1:
			f.Code, f.Message, f.Next = codeMixed, "One result speaks of "+codeList(names)+".", "Give each criterion a result of its own."
		case ids[strings.ToLower(names[0])] == "":
			f.Message = fmt.Sprintf("`%s` is not a criterion of `%s`.", names[0], s.Path)
		default:
			id := ids[strings.ToLower(names[0])]
			if r.Verdict != coverage.Pass {
				sorted.fails[id] = r
				continue
			}
			for _, c := range r.Citations {
				c.ID = id
				sorted.cites[id] = append(sorted.cites[id], c)
			}
			continue
		}
		found = append(found, f)
	}
	return sorted, found
}
