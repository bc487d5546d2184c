package testrun

import (
	"regexp"
	"slices"
	"strings"
)

// Placeholder finds what a table of cases, or a template string, fills into a test's name.
var Placeholder = regexp.MustCompile(`%[sdifjoOpc#$%]|\$\{[^}]*\}|\$[\w#]+(\.\w+)*`)

// TaggedTest is Test for a name as the source file has it, after its suites and " > ".
// The author cannot respell such a name, and a report has it with the placeholders filled in.
func (r *Report) TaggedTest(file, name string) Status {
	if worst := r.Test(name); worst != Absent || r == nil || len(name) > maxName {
		return worst
	}
	if outer, inner, isNested := strings.Cut(name, " > "); isNested && strings.HasSuffix(file, "_test.go") {
		if !strings.HasPrefix(inner, "Test") {
			return r.Test(outer + "/" + strings.ReplaceAll(inner, " ", "_"))
		}
		// Go reports a suite's method under the function that runs the suite, and not under its type.
		return r.worstMatch(`Test\S* ` + regexp.QuoteMeta(inner))
	}
	fixed := Placeholder.Split(name, -1)
	for i := range fixed {
		fixed[i] = regexp.QuoteMeta(plain(fixed[i]))
	}
	if len(fixed) == 1 || strings.Join(fixed, "") == "" {
		return Absent
	}
	return r.worstMatch(strings.Join(fixed, ".*"))
}

// worstMatch returns the worst status among the tests whose plain names, with an owner or without, end as the pattern says.
func (r *Report) worstMatch(pattern string) Status {
	ending, err := regexp.Compile(`(^| )` + pattern + `$`)
	if err != nil {
		return Absent // The name is not valid UTF-8, so no report has it.
	}
	worst := Absent
	for name, tests := range r.tests {
		matchesAfter := func(owner string) bool { return ending.MatchString(owner + " " + name) }
		for _, t := range tests {
			if t.status > worst && (matchesAfter("") || slices.ContainsFunc(t.owners, matchesAfter)) {
				worst = t.status
			}
		}
	}
	return worst
}
