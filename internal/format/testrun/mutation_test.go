package testrun_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/format/proof"
	"specwarrant/internal/format/testrun"
)

const payTests = "web/test/pay.test.js"

// mutationReport has one mutant, of the minus in line 2, with these fields.
func mutationReport(fields string) string {
	return `{"files": {"src/pay.js": {"language": "javascript", "mutants": [{"id": "0", ` + fields + `, "replacement": "a + b",
		"location": {"start": {"line": 2, "column": 17}, "end": {"line": 2, "column": 22}}}],
		"source": "function left(a, b) {\r\n  /*😀*/ return a - b;\r\n}\r\n"}},
	"schemaVersion": "1.0", "thresholds": {"high": 80, "low": 60}, "projectRoot": "/ci/shop/web", "config": {"disableBail": true},
	"testFiles": {
		"test/pay.test.js": {"tests": [{"id": "1", "name": "refunds subtracts"}, {"id": "2", "name": "refunds runs"},
			{"id": "3", "name": "tax runs"}]},
		"test/other.test.js": {"tests": [{"id": "4", "name": "subtracts"}]},
		"Shop.PayTests": {"tests": [{"id": "5", "name": "Shop.PayTests.Left(a: 1)"}, {"id": "6", "name": "Shop.PayTests.Left(a: 2)"}]}}}`
}

func resolved(content string) *testrun.Report {
	return read(content).Resolve(headOf("web/src/pay.js", "admin/src/pay.js", payTests, "admin/test/pay.test.js", "web/test/other.test.js"))
}

func TestMutantsOfATest(t *testing.T) {
	const killed = `"status": "Killed", "killedBy": ["1", "6"], "coveredBy": ["1", "2", "5", "6"]`
	change := proof.Mutant{File: "web/src/pay.js", Line: 2, Before: "  /*😀*/ return a - b;", After: "  /*😀*/ return a + b;"}
	noticed, missed := []testrun.Mutant{{Mutant: change, Killed: true}}, []testrun.Mutant{{Mutant: change}}
	bailing := strings.Replace(mutationReport(killed), `Bail": true`, `Bail": false`, 1)
	with := func(field string) string { return mutationReport(killed + ", " + field) }
	for name, c := range map[string]struct {
		report, file, test string
		known              bool
		want               []testrun.Mutant
	}{
		"killed":              {mutationReport(killed), payTests, "refunds > subtracts", true, noticed},
		"by its own name":     {mutationReport(killed), payTests, "subtracts", true, noticed},
		"killed by another":   {mutationReport(killed), payTests, "refunds runs", true, missed},
		"survived":            {mutationReport(`"status": "Survived", "coveredBy": ["1"]`), payTests, "subtracts", true, missed},
		"a class's cases":     {mutationReport(killed), "web/PayTests.cs", "Left", true, noticed},
		"a namesake":          {mutationReport(killed), "web/test/other.test.js", "subtracts", true, nil},
		"another package":     {mutationReport(killed), "admin/test/pay.test.js", "subtracts", false, nil},
		"one of two":          {mutationReport(killed), payTests, "runs", false, nil},
		"never had its turn":  {bailing, payTests, "refunds runs", true, nil},
		"timed out":           {mutationReport(`"status": "Timeout", "coveredBy": ["1"]`), payTests, "subtracts", true, nil},
		"did not build":       {mutationReport(`"status": "CompileError", "coveredBy": ["1"]`), payTests, "subtracts", true, nil},
		"broke the run":       {mutationReport(`"status": "RuntimeError", "coveredBy": ["1"]`), payTests, "subtracts", true, nil},
		"crashed in the test": {with(`"statusReason": "TypeError: a is not a function"`), payTests, "subtracts", true, nil},
		"an emptied body":     {with(`"mutatorName": "BlockStatement"`), payTests, "subtracts", true, nil},
		"static":              {with(`"static": true`), payTests, "subtracts", true, nil},
	} {
		r := resolved(c.report)
		if known := r.MutationTest(c.file, c.test); known != c.known || len(r.Faults) > 0 {
			t.Errorf("%s: MutationTest = %t, faults %v", name, known, r.Faults)
		}
		if diff := cmp.Diff(c.want, r.MutantsOf(c.file, c.test)); diff != "" {
			t.Errorf("%s: -want, +got:\n%s", name, diff)
		}
	}
}

func TestBadMutationReportsAreRefusedWhole(t *testing.T) {
	good := mutationReport(`"status": "Killed", "killedBy": ["1"]`)
	for _, c := range []struct{ old, replacement, want string }{
		{`]}}}`, ``, "cut off"},
		{`"1.0"`, `"3"`, `schemaVersion is "3"`},
		{`"Killed"`, `"Survived"`, "yet a test killed it"},
		{`"Killed"`, `"Dead"`, "status"},
		{`"line": 2, "column": 22`, `"line": 9, "column": 22`, "outside the report's own source"},
		{`"id": "2"`, `"id": "1"`, "two tests have the id"},
	} {
		r := resolved(strings.Replace(good, c.old, c.replacement, 1))
		if !strings.Contains(fmt.Sprint(r.Faults), c.want) || r.HasMutations() {
			t.Errorf("with %s: faults %v, want %q", c.replacement, r.Faults, c.want)
		}
	}
}
