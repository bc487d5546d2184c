package gotest

import (
	"regexp"
	"slices"
	"strings"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/evidence/prove/process"
)

const tagsAdvice = "give build tags in GOFLAGS"

var (
	// With -test.v=test2json, the testing package starts each of its own lines with ^V.
	resultLine = regexp.MustCompile(`\x16\s*--- (PASS|FAIL|SKIP): (\S+)`)
	// crash also matches a panic that a test or its library recovered and reported.
	crash = regexp.MustCompile(`(?m)^panic: |^fatal error: |runtime error: |should not panic|test panicked`)
	noise = regexp.MustCompile(`(?m)\x16.*|^(#|coverage: |warning: no packages being tested|FAIL\b).*|^goroutine \d+ (?s:.*)`)
)

// fullName is the name that `go test` prints for a test or a subtest.
func fullName(test prove.Test) string {
	return strings.ReplaceAll(strings.Join(slices.Concat(test.Suites, []string{test.Name}), "/"), " ", "_")
}

func runPattern(test prove.Test) string {
	return "-test.run=^" + strings.ReplaceAll(regexp.QuoteMeta(fullName(test)), "/", "$/^") + "$"
}

// resultOf returns PASS, FAIL or SKIP, or "" if the test did not end. A test whose subtests all skip is skipped.
func resultOf(test prove.Test, output string) string {
	name := fullName(test)
	var own string
	var skipped, ended []string
	for _, match := range resultLine.FindAllStringSubmatch(output, -1) {
		switch {
		case match[2] == name:
			own = match[1]
		case !strings.HasPrefix(match[2], name+"/"):
		case match[1] == "SKIP":
			skipped = append(skipped, match[2])
		default:
			ended = append(ended, match[2])
		}
	}
	holdsSkipped := func(parent string) bool {
		return slices.ContainsFunc(skipped, func(sub string) bool { return strings.HasPrefix(sub, parent+"/") })
	}
	if own == "PASS" && len(skipped) > 0 && len(slices.DeleteFunc(ended, holdsSkipped)) == 0 {
		return "SKIP"
	}
	return own
}

// outcomeOf reads a run on the code as it is.
func outcomeOf(test prove.Test, r process.Result) prove.Result {
	name, result := fullName(test), resultOf(test, r.Output)
	said := strings.TrimSuffix(name+": "+strings.TrimSpace(noise.ReplaceAllString(r.Output, "")), ": ")
	switch {
	case r.TimedOut:
		return prove.Result{Outcome: prove.TimedOut, Detail: name}
	case r.Code != 0 || result == "FAIL":
		return prove.Result{Outcome: prove.Failed, Detail: said}
	case result == "SKIP":
		return prove.Result{Outcome: prove.Skipped, Detail: said}
	case result == "":
		return prove.Result{Outcome: prove.Skipped, Detail: "go test did not run " + name + "; tag a Test function, and " + tagsAdvice}
	}
	return prove.Result{Outcome: prove.Passed}
}

// verdictOf reads a run on a mutant. The test's package is in the folder dir.
func verdictOf(test prove.Test, r process.Result, dir string) prove.Verdict {
	result := resultOf(test, r.Output)
	if r.Code == 0 && result == "PASS" {
		return prove.Survived
	}
	// A failed test exits 1, and a panic exits 2.
	failedCleanly := r.Code == 1 && result == "FAIL" && !crash.MatchString(r.Output)
	if failedCleanly && !onlyWeakChecksFailed(r.Output, dir) {
		return prove.Killed
	}
	return prove.Void
}

func compilerErrors(output string) string {
	return "go test: " + strings.TrimSpace(noise.ReplaceAllString(output, ""))
}
