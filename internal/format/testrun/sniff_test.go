package testrun_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"specwarrant/internal/format/testrun"
)

const (
	npmBanner = "\n> shop@1.0.0 test\n> node --test && echo <done>\n\n"
	failing   = `<testsuite><testcase name="refunds"><failure/></testcase></testsuite>`
	aProof    = `{"version": 1, "head": "abc", "criteria": [{"claim": "c", "id": "R1", "killed": 0, "status": "missing"}], "unreached": []}`
)

// outcome says in a word what became of the only file or artifact.
func outcome(r *testrun.Report) string {
	switch {
	case len(r.Faults) > 0:
		return "refused"
	case len(r.Skipped) > 0:
		return "noted"
	case len(r.Failed()) > 0:
		return "failure"
	case r.HasCoverage():
		return "coverage"
	case len(r.Proofs) > 0:
		return "proof"
	}
	return "ignored"
}

func TestNoReportIsPassedOverInSilence(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"out.xml", npmBanner + `<?xml version="1.0"?>` + failing, "failure"},
		{"out.xml", "\x1b[32mRunning\x1b[0m " + failing + "\nnpm error code 1\n", "failure"},
		{"out", npmBanner + "TN:\nSF:a.js\nDA:1,1\nend_of_record\n", "coverage"},
		{"out.json", npmBanner + aProof, "proof"},
		{"out.json", "\ufeff" + aProof, "proof"},
		{"out.json", `{"criteria": [{"claim": "c", "id": "R1", "killed": 0, "status": "missing"}], "head": "abc", "version": 1}`, "proof"},
		{"out.json", aProof[:60], "refused"},
		{"out.json", strings.Replace(aProof, "1", "2", 1), "refused"},
		{"specwarrant-proof.json", aProof[:20], "refused"},
		{"proof.json", "", "refused"},
		{"mutation.json", `{"files": {"a.js"`, "refused"},
		{"junit.xml", "", "refused"},
		{"junit.xml", `<?xml version="1.0"?><testsu`, "refused"},
		{"junit.xml", npmBanner + "sh: jest: not found\n", "refused"},
		{"junit.xml", strings.Repeat("console.log\n", 2000) + failing, "refused"},
		{"out.xml", strings.Repeat("console.log\n", 2000) + failing, "refused"},
		{"surefire-reports/Refund.xml", "", "refused"},
		{"tests.json", "", "refused"},
		{"TestResult.xml", `<test-run failed="1"/>`, "noted"},
		{"run.trx", `<TestRun/>`, "noted"},
		{"test-results.json", `{"numFailedTests": 0}`, "noted"},
		{"jacoco.xml", `<report name="shop"/>`, "noted"},
		{"lcov.info", "", "noted"},
		{"coverage-final.json", "{}", "noted"},
		{"build.log", "Writing\n" + failing, "ignored"},
		{"layout.xml", "\x03\x00\x08\x00", "ignored"},
		{"check.json", `{"version": 1, "head": "abc", "specs": [{"criteria": []}]}`, "ignored"},
	} {
		var r testrun.Report
		r.AddZip("ci", zipOf(t, map[string]string{c.name: c.content}))
		named := slices.Concat(r.Faults, r.Skipped)
		if got := outcome(&r); got != c.want || (len(named) > 0 && named[0].Name != "ci/"+c.name) {
			t.Errorf("%s with %.60q: %s %v, want %s", c.name, c.content, got, named, c.want)
		}
	}
}

func TestOnlyAnArtifactOfReportsBlocks(t *testing.T) {
	gzip, large := []byte("\x1f\x8b\x08\x00"), append([]byte("PK"), make([]byte, testrun.MaxArtifact)...)
	for _, c := range []struct {
		artifact testrun.Artifact
		data     []byte
		want     string
	}{
		{testrun.Artifact{Name: "acme~shop~1.dockerbuild"}, gzip, "noted"},
		{testrun.Artifact{Name: "dist"}, large, "noted"},
		{testrun.Artifact{Name: "dist"}, bytes.Repeat([]byte("PK\x01\x02"), 20_001), "noted"},
		{testrun.Artifact{Name: "dist", Listed: true}, gzip, "refused"},
		{testrun.Artifact{Name: "dist", Listed: true}, large, "refused"},
		{testrun.Artifact{Name: "test-results-linux"}, large, "refused"},
		{testrun.Artifact{Name: "dist"}, zipOf(t, map[string]string{"a": failing})[:40], "refused"},
		{testrun.Artifact{Name: "out.xml"}, []byte(failing), "failure"},
	} {
		var r testrun.Report
		r.AddArtifact(c.artifact, c.data)
		if got := outcome(&r); got != c.want {
			t.Errorf("%+v of %d bytes: %s, want %s", c.artifact, len(c.data), got, c.want)
		}
	}
}

func TestCharactersThatXMLForbidsAreDropped(t *testing.T) {
	output := strings.Repeat("&#x1B;[32m&#27;&#0;&#xD83D;&#xFFFF;\x1b\x08<![CDATA[\x1b[0m]]>", 500)
	junit := `<testsuite><testcase name="caf&#xE9; &amp; t&#233;a&#x1b;"><system-out>` + output + `</system-out></testcase></testsuite>`
	var r testrun.Report
	r.AddFile("report", iotest.OneByteReader(strings.NewReader(junit)))
	wantTests(t, &r, map[string]testrun.Status{"café & téa": testrun.Passed})
}

func TestATestInASuiteAnswersToItsOwnName(t *testing.T) {
	for tool, cases := range map[string]string{
		"Vitest": `<testcase classname="pay.test.js" name="refunds &gt; in full &gt; zeroes the balance"/>
			<testcase classname="pay.test.js" name="works"/><testcase classname="pay.test.js" name="tax &gt; works"><skipped/></testcase>`,
		"Jest": `<testcase classname="refunds in full zeroes the balance" name="refunds in full zeroes the balance"/>
			<testcase classname=" works" name=" works"/><testcase classname="tax works" name="tax works"><skipped/></testcase>`,
	} {
		t.Run(tool, func(t *testing.T) {
			wantTests(t, read("<testsuite>"+cases+"</testsuite>"), map[string]testrun.Status{
				"zeroes the balance": testrun.Passed, "in full > zeroes the balance": testrun.Passed,
				"refunds > in full > zeroes the balance": testrun.Passed, "works": testrun.Passed, "tax > works": testrun.Skipped,
				"tax > zeroes the balance": testrun.Absent, "lance": testrun.Absent, "refunds": testrun.Absent,
			})
		})
	}
}

func TestCloverAndIstanbul(t *testing.T) {
	for name, content := range map[string]string{
		"Clover": `<?xml version="1.0"?><coverage clover="3.2.0"><project><file name="pay.js" path="/ci/src/pay.js"><class name="Pay"/>
			<line num="1" count="1" type="cond" truecount="0" falsecount="1"/><line num="2" count="0" type="stmt"/>
			<line num="3" count="1" type="method"/><line num="3" type="cond" truecount="1"/></file></project></coverage>`,
		"Istanbul": `{"/ci/src/pay.js": {"path": "/ci/src/pay.js", "statementMap": {
			"0": {"start": {"line": 1, "column": 0}, "end": {"line": 3, "column": null}},
			"1": {"start": {"line": 2, "column": 2}, "end": {"line": 2, "column": 9}}}, "s": {"0": 1, "1": 0}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			wantLines(t, read(content).Resolve(headOf("src/pay.js")), "src/pay.js",
				map[int]testrun.Hit{1: testrun.Ran, 2: testrun.Missed, 3: testrun.NoStatement})
			if got := outcome(read(content[:len(content)-12])); got != "refused" {
				t.Errorf("cut off, it is %s", got)
			}
		})
	}
}
