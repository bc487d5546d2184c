package js

import (
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"specwarrant/internal/evidence/prove"
)

func TestFind(t *testing.T) {
	root := t.TempDir()
	must(t, txtar.Write(txtar.Parse([]byte(`
-- js/package.json --
{"devDependencies": {"jest": "29", "vitest": "3"}}
-- js/plain/package.json --
{"name": "plain"}
-- js/plain/imports.test.ts --
import { test } from 'vitest'
-- js/plain/node.test.js --
const test = require("node:test")
-- js/script/package.json --
{"scripts": {"test": "vitest run"}, "devDependencies": {"jest": "29"}}
-- js/config/vitest.config.mts --
`)), root))
	for file, want := range map[string]string{
		"js/plain/globals.test.js":  "jest in js",
		"js/plain/imports.test.ts":  "vitest in js",
		"js/script/a/b.spec.tsx":    "vitest in js/script",
		"js/config/a.test.mjs":      "vitest in js/config",
		"js/plain/node.test.js":     "",
		"js/test_a.py":              "",
		"elsewhere/outside.test.js": "",
	} {
		got := ""
		for _, tool := range []Runner{Vitest, Jest} {
			if dir, ok := tool.Find(root, file); ok {
				got += string(tool) + " in " + dir
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}

func TestNamePattern(t *testing.T) {
	for _, c := range []struct {
		test       prove.Test
		fits, miss string
	}{
		{prove.Test{Suites: []string{"a (b)"}, Name: "c"}, "a (b) c", "a (b) c d"},
		{prove.Test{Name: "$a.b + ${c} is %i"}, "1 + 2 is 3", "1 - 2 is 3"},
		{prove.Test{Suites: []string{"Cart.name"}, Name: "adds"}, "Cart adds", "Cart drops"},
		{prove.Test{Suites: []string{"cart"}, Name: "title", Text: "it(title, () => {})"}, "cart adds", "tax adds"},
	} {
		if name := regexp.MustCompile(namePattern(c.test)); !name.MatchString(c.fits) || name.MatchString(c.miss) {
			t.Errorf("%s must match %q and not %q", name, c.fits, c.miss)
		}
	}
}

func TestOnlyAnAssertionKills(t *testing.T) {
	for message, want := range map[string]bool{
		"AssertionError: expected 1 to be 2":                          true,
		"Error: \x1b[2mexpect(\x1b[22mreceived).toBe(expected)":       true,
		"assert.strictEqual(received, expected)":                      true,
		"Error: Snapshot `total 1` mismatched":                        true,
		`Error: promise resolved "1" instead of rejecting`:            true,
		"TypeError: Cannot read properties of undefined":              false,
		"Error: Test timed out in 5000ms.":                            false,
		`Error: thrown: "Exceeded timeout of 5000 ms for a test.`:     false,
		"Error: expected a number\n    at parse (src/parse.js:3:9)":   false,
		"Error: overdrawn\n    at expect(node_modules/expect.js:1:1)": false,
	} {
		if got := isAssertion(message); got != want {
			t.Errorf("isAssertion(%q) = %v", message, got)
		}
	}
}

func TestAMutantKeepsTheTypes(t *testing.T) {
	const (
		number = `{"event":"type","probe":1,"type":"number"}` + "\n"
		null   = `{"event":"type","probe":1,"type":"null"}` + "\n"
		field  = `{"event":"type","probe":1,"field":"total","type":"number"}` + "\n"
		lost   = `{"event":"type","probe":1,"field":"total","type":"undefined"}` + "\n"
		threw  = `{"event":"threw","probe":1,"type":"RangeError"}` + "\n"
	)
	for _, c := range []struct {
		name, original, mutant string
		want                   bool
	}{
		{"one of the types seen", number + null, null, true},
		{"another type", number, null, false},
		{"another type in a field", field, lost, false},
		{"a value in place of null", null, number, true},
		{"a value in place of an error", threw, number, true},
		{"a new error", number, threw, false},
		{"an error that the tests expect elsewhere", number + threw, threw, true},
	} {
		if got := parseTrace([]byte(c.mutant)).keepsTypesOf(parseTrace([]byte(c.original))); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestATestThatIsExpectedToFailDoesNotPass(t *testing.T) {
	r := report{TestResults: []fileResult{{Name: "a.test.js", AssertionResults: []testResult{{Title: "adds", Status: "passed"}}}}}
	for text, want := range map[string]prove.Outcome{
		`test("adds", () => {})`:         prove.Passed,
		`test.failing("adds", () => {})`: prove.Skipped,
		`it.fails("adds", () => {})`:     prove.Skipped,
	} {
		if got, _ := r.outcomeOf(".", prove.Test{File: "a.test.js", Name: "adds", Text: text}); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
