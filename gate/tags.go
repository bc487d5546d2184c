package gate

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/tags"
)

// tagTarget is a criterion that a tag can mean.
type tagTarget struct {
	spec      *specState
	criterion spec.Criterion
}

// resolveTags gives each spec its tagged tests, and returns a finding for each tag that this change has made unclear.
func resolveTags(c *change.Change, specs []*specState) []Finding {
	var found []Finding
	for _, test := range c.Tests {
		for _, tag := range test.Tags {
			target, problem := resolveTag(test, tag, specs)
			if problem.Message != "" {
				problem.Code, problem.Blocking, problem.Who, problem.File, problem.Line = codeTagInvalid, true, Author, test.File, tag.Line
				found = append(found, problem)
			} else if target != nil {
				target.spec.addTest(target.criterion.ID, test)
			}
		}
	}
	return found
}

func (s *specState) addTest(id string, test change.Test) {
	isSame := func(other change.Test) bool { return other.File == test.File && other.Line == test.Line }
	if s.tests == nil {
		s.tests = map[string][]change.Test{}
	}
	if !slices.ContainsFunc(s.tests[id], isSame) {
		s.tests[id] = append(s.tests[id], test)
	}
}

// resolveTag returns neither a target nor a problem for a tag that is no concern of this pull request.
func resolveTag(test change.Test, tag change.Tag, specs []*specState) (*tagTarget, Finding) {
	claimed := filter(specs, func(s *specState) bool { return named(append([]string{s.ID}, s.Aliases...), tag.Claim) })
	targets := tagTargets(tag.ID, claimed)
	if len(targets) == 1 && test.Name != "" {
		if problem := renumbering(tag, test, targets[0]); problem.Message != "" {
			return nil, problem
		}
		return &targets[0], Finding{}
	}
	switch {
	case !tag.Added:
		return nil, Finding{}
	case tag.Claim == "":
		fixes := qualifiedIDs(tagTargets(tag.ID, specs))
		if len(fixes) == 0 {
			return nil, Finding{} // It is some other tool's comment.
		}
		return nil, Finding{
			Message: "The tag `" + tag.ID + "` names no claim.",
			Next:    "Write `Validates: " + fixes[0] + "`, or put a `Spec: CLAIM` comment in the file.",
		}
	case len(claimed) == 0:
		return nil, Finding{} // It is for a spec that this pull request does not build.
	case test.Name == "":
		return nil, Finding{Message: "The tag `" + tag.ID + "` is on no test.", Next: "Put the comment on a test, or inside one."}
	case len(targets) == 0:
		return nil, Finding{
			Message: fmt.Sprintf("The tag `%s` is not a criterion of `%s`.", tag.ID, claimed[0].Path),
			Next:    "Use an id that `specwarrant spec " + claimed[0].Path + "` prints.",
		}
	}
	return nil, Finding{
		Message: fmt.Sprintf("The tag `%s` matches %d criteria.", tag.ID, len(targets)),
		Next:    "Write one of " + codeList(qualifiedIDs(targets)) + ".",
	}
}

func tagTargets(written string, specs []*specState) []tagTarget {
	var targets []tagTarget
	for _, s := range specs {
		ids := make([]string, len(s.Criteria))
		for i, c := range s.Criteria {
			ids[i] = c.ID
		}
		for _, id := range tags.Match(written, ids) {
			targets = append(targets, tagTarget{s, s.Criteria[slices.Index(ids, id)]})
		}
	}
	return targets
}

func qualifiedIDs(targets []tagTarget) []string {
	var ids []string
	for _, t := range targets {
		ids = append(ids, t.spec.ID+":"+t.criterion.ID)
	}
	return ids
}

// renumbering reports an old tag whose id this change gives to other words.
func renumbering(tag change.Tag, test change.Test, target tagTarget) Finding {
	was, known := target.spec.BaseKeys[target.criterion.ID]
	if tag.Added || !known || was == target.criterion.Key() {
		return Finding{}
	}
	f := Finding{Message: fmt.Sprintf("The tag `%s` was written for other words than that id has now.", tag.ID)}
	moved := slices.IndexFunc(target.spec.Criteria, func(c spec.Criterion) bool { return c.Key() == was })
	switch {
	case moved >= 0:
		f.Next = "Its criterion has a new id. Write `Validates: " + target.spec.ID + ":" + target.spec.Criteria[moved].ID + "`."
	case test.Changed:
		return Finding{} // The criterion was reworded, and its test with it.
	default:
		f.Next = "Bring the test up to date with the criterion, or remove the tag."
	}
	return f
}

func taggedTests(tests []change.Test) []TaggedTest {
	var out []TaggedTest
	for _, t := range tests {
		out = append(out, TaggedTest{File: t.File, Name: t.Name, Suites: t.Suites, Line: t.Line, End: t.End, Text: t.Text})
	}
	return out
}

// testCitations lets each tagged test stand as a citation for every clause.
func testCitations(tests []change.Test) []CitedLine {
	var lines []CitedLine
	for _, t := range tests {
		name := strings.Join(append(slices.Clone(t.Suites), t.Name), " > ")
		lines = append(lines, CitedLine{File: t.File, Line: t.Line, Test: name, Tagged: true, Outside: !t.Changed})
	}
	return lines
}
