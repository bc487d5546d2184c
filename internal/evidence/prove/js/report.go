package js

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/format/testrun"
)

// report is Jest's JSON report, which Vitest writes too.
type report struct {
	NumFailedTests int
	TestResults    []fileResult
}

type fileResult struct {
	Name, Status, Message string
	AssertionResults      []testResult
}

type testResult struct {
	AncestorTitles  []string
	Title, Status   string
	FailureMessages []string
	Location        struct{ Line int }
}

var (
	// expectedToFail finds a test that both tools report as passed when it fails.
	expectedToFail = regexp.MustCompile(`(?m)^\s*(it|test)(\.\w+)*\.(fails|failing)\b`)
	// assertion starts the message of a failed expect, of node:assert or Chai, or of a Testing Library query.
	assertion = regexp.MustCompile(`^(AssertionError|TestingLibraryElementError|(Error: )?(expect[(.]|assert[(.])` +
		`|Error: (Snapshot .* mismatched|promise resolved .* instead of rejecting))`)
	colour     = regexp.MustCompile("\x1b\\[[0-9;]*m")
	stackFrame = regexp.MustCompile(`(?m)^\s+at .*$`)
)

// namePattern matches a test's suites and name, joined by spaces. It reads the same in Go and in JavaScript.
func namePattern(test prove.Test) string {
	var titles []string
	for _, title := range append(slices.Clone(test.Suites), test.Name) {
		// A title that is an expression, as in it(name, …) or describe(Cart.name, …), can have any value.
		if strings.Contains(test.Text, "("+title+",") || strings.HasSuffix(title, ".name") {
			title = "%s"
		}
		fixed := testrun.Placeholder.Split(title, -1)
		for i := range fixed {
			fixed[i] = regexp.QuoteMeta(fixed[i])
		}
		titles = append(titles, strings.Join(fixed, `[\s\S]*`))
	}
	return `^ ?` + strings.Join(titles, " ") + `$`
}

// resultsOf returns a test's file, and its results there: one for each row of a table.
func (r report) resultsOf(root string, test prove.Test) (file fileResult, results []testResult) {
	name := regexp.MustCompile(strings.ToValidUTF8(namePattern(test), "\uFFFD"))
	var inPlace []testResult
	for _, f := range r.TestResults {
		if filepath.Clean(f.Name) != filepath.Join(root, test.File) {
			continue
		}
		file = f
		for _, result := range f.AssertionResults {
			if !name.MatchString(strings.Join(append(slices.Clone(result.AncestorTitles), result.Title), " ")) {
				continue
			}
			results = append(results, result)
			if test.Line <= result.Location.Line && result.Location.Line <= test.End {
				inPlace = append(inPlace, result)
			}
		}
	}
	// A neighbour's name can fit the pattern too, and its assertions must not count for this test.
	if len(inPlace) > 0 {
		return file, inPlace
	}
	return file, results
}

// outcomeOf says how one test ended, and why unless it passed.
func (r report) outcomeOf(root string, test prove.Test) (prove.Outcome, string) {
	file, results := r.resultsOf(root, test)
	name := fmt.Sprintf("%q in %s", test.Name, test.File)
	if i := slices.IndexFunc(results, func(t testResult) bool { return t.Status == "failed" }); i >= 0 {
		return prove.Failed, name + " failed: " + excerpt(strings.Join(results[i].FailureMessages, "\n"))
	}
	switch {
	case file.Status == "failed" && len(file.AssertionResults) == 0:
		return prove.Unbuilt, test.File + " could not be loaded: " + excerpt(file.Message)
	case len(results) == 0:
		return prove.Skipped, name + " was not found by the test tool"
	case slices.ContainsFunc(results, func(t testResult) bool { return t.Status != "passed" }):
		if file.Status == "failed" && r.NumFailedTests == 0 {
			return prove.Failed, name + " did not run, since its setup failed: " + excerpt(file.Message)
		}
		return prove.Skipped, name + " was skipped"
	case expectedToFail.MatchString(test.Text):
		return prove.Skipped, name + " is expected to fail"
	}
	return prove.Passed, ""
}

// assertionFailed reports whether one of the tests failed an assertion, as opposed to crashing or timing out.
func (r report) assertionFailed(root string, tests []prove.Test) bool {
	for _, test := range tests {
		_, results := r.resultsOf(root, test)
		for _, result := range results {
			if result.Status == "failed" && slices.ContainsFunc(result.FailureMessages, isAssertion) {
				return true
			}
		}
	}
	return false
}

func isAssertion(message string) bool {
	return assertion.MatchString(colour.ReplaceAllString(message, ""))
}

// excerpt returns the start of what a tool said, on one line and without stack frames.
func excerpt(message string) string {
	const limit = 400
	message = stackFrame.ReplaceAllString(colour.ReplaceAllString(message, ""), "")
	text := []rune(strings.Join(strings.Fields(message), " "))
	if len(text) > limit {
		return string(text[:limit]) + "…"
	}
	return string(text)
}
