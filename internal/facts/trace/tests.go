package trace

import (
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/format/tags"
)

// taggedTest is one tag on one test.
type taggedTest struct {
	claim, id, name, file string
	line                  int
	// code is the test's flat text.
	code string
	// seenLate is true if the test may have been edited between its tagging and this version.
	seenLate bool
}

// testsIn returns the tags of a fetched file that name a claim.
func (r *reader) testsIn(path, sha string) []taggedTest {
	var found []taggedTest
	for _, test := range tags.Read(path, change.SplitLines(r.blobs[sha].Data)) {
		for _, tag := range test.Tags {
			if tag.Claim != "" && test.Name != "" {
				found = append(found, taggedTest{
					claim: tag.Claim, id: tag.ID, file: path, line: test.Line,
					name: strings.Join(append(slices.Clone(test.Suites), test.Name), " > "),
					code: r.file(path, sha).spanOf(test.Line, test.End).text(),
				})
			}
		}
	}
	return found
}

func (t taggedTest) evidence(status Status) Evidence {
	return Evidence{Status: status, File: t.file, Line: t.line, Test: t.name}
}

// fate says what has become of a test, given the tests that its criterion had with it, and those that it has now.
func (t taggedTest) fate(was, now []taggedTest) (taggedTest, Status) {
	if i := slices.IndexFunc(now, func(o taggedTest) bool { return o.code == t.code }); i >= 0 {
		return now[i], Intact
	}
	if i := slices.IndexFunc(now, func(o taggedTest) bool { return o.name == t.name }); i >= 0 {
		return now[i], Changed
	}
	// A test under a new name is taken to replace one that is lost.
	for _, heir := range now {
		if !slices.ContainsFunc(was, func(o taggedTest) bool { return o.name == heir.name }) {
			return heir, Changed
		}
	}
	return t, Gone
}

// criterionKey identifies a criterion within a tree.
type criterionKey struct{ root, id string }

func (t target) key() criterionKey { return criterionKey{t.place.root, t.ID} }

// byCriterion groups tests under the criteria that their tags name.
func byCriterion(tests []taggedTest, claims map[string][]target) map[criterionKey][]taggedTest {
	groups := map[criterionKey][]taggedTest{}
	for _, test := range tests {
		if t, ok := taggedBy(test.id, claims[test.claim]); ok {
			groups[t.key()] = append(groups[t.key()], test)
		}
	}
	return groups
}

func claimsOf(tests []taggedTest) []string {
	var ids []string
	for _, t := range tests {
		ids = append(ids, t.claim)
	}
	return ids
}
