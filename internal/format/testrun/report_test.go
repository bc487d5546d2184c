package testrun_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"specwarrant/internal/format/testrun"
)

func read(files ...string) *testrun.Report {
	var r testrun.Report
	for _, content := range files {
		r.AddFile("report", strings.NewReader(content))
	}
	return &r
}

func TestJUnitNamesAndEncodings(t *testing.T) {
	const junit = `<?xml version="1.0" encoding="UTF-16"?>
<testsuites>
<testsuite name="pytest" failures="1">
<testcase classname="tests.test_pay.TestRefund" name="test_full[1]"/>
<testcase classname="tests.test_pay.TestRefund" name="test_full[2]"><failure/></testcase>
<testcase classname="com.acme.RefundTest" name="zeroes()"><system-out>&lt;failure/&gt;</system-out></testcase>
<testcase classname="com.acme.OtherTest" name="zeroes()"><skipped/></testcase>
<testcase classname="Pay" name="Off" status="notrun"/>
</testsuite>
<testsuite name="setup" errors="1"/>
</testsuites>`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(junit)
	must(t, err)
	for _, content := range []string{junit, "\ufeff" + strings.ReplaceAll(junit, "\n", "\r\n"), utf16} {
		r := read(content)
		wantTests(t, r, map[string]testrun.Status{
			"test_full[1]": testrun.Passed, "test_full": testrun.Failed, "tests/test_pay.py::TestRefund::test_full[1]": testrun.Passed,
			"RefundTest#zeroes": testrun.Passed, "com.acme.RefundTest.zeroes": testrun.Passed, "zeroes": testrun.Skipped,
			"Test.zeroes": testrun.Absent, "Pay.Off": testrun.Skipped,
		})
		if got := r.Failed(); !slices.Equal(got, []string{"setup", "tests.test_pay.TestRefund.test_full[2]"}) {
			t.Errorf("Failed() = %q", got)
		}
	}
}

func TestCoberturaAndMergedReports(t *testing.T) {
	const cobertura = `<?xml version="1.0"?><!DOCTYPE coverage SYSTEM "coverage-04.dtd">
<coverage line-rate="0.3"><sources><source>/app/src</source></sources><packages><package><classes>
<class filename="pay/refund.py"><lines><line number="1" hits="2"/><line number="2" hits="0"/><line number="3" hits="0"/></lines></class>
</classes></package></packages></coverage>`
	r := read(cobertura, "TN:\r\nSF:src/pay/refund.py\r\nDA:1,0\r\nDA:3,1e+21,abc\r\nend_of_record\r\n").
		Resolve(headOf("src/pay/refund.py"))
	wantLines(t, r, "src/pay/refund.py", map[int]testrun.Hit{1: testrun.Ran, 2: testrun.Missed, 3: testrun.Ran, 4: testrun.NoStatement})
}

func TestReportedPathsFindTheirFiles(t *testing.T) {
	// In each case only the first reported path ran.
	for name, c := range map[string]struct{ reported, head, ran string }{
		"absolute":                   {"/ci/shop/a/util.js", "a/util.js c/util.js", "a/util.js"},
		"windows":                    {`D:\a\shop\src\util.cs`, "src/util.cs", "src/util.cs"},
		"below a source root":        {"./pay/util.py", "src/pay/util.py", "src/pay/util.py"},
		"part of a segment":          {"/ci/data/util.js", "a/util.js", ""},
		"ambiguous, longer":          {"m/b/a/util.js", "a/util.js b/a/util.js", ""},
		"ambiguous, shorter":         {"a/util.js", "a/util.js b/a/util.js", ""},
		"settled by a neighbour":     {"m/b/a/util.js m/a/util.js", "a/util.js b/a/util.js", "b/a/util.js"},
		"settled in a subproject":    {"a/util.js a/only.js", "a/util.js b/a/util.js b/a/only.js", "b/a/util.js"},
		"two source roots":           {"util.js x.js y.js", "a/util.js a/x.js b/util.js b/y.js", ""},
		"folder named as the repo":   {"/w/shop/shop/util.py /w/shop/shop/main.py", "util.py main.py shop/util.py", "util.py"},
		"namesake that isn't in git": {"/r/node_modules/x/index.js /r/src/a.js", "index.js src/a.js", ""},
	} {
		var lcov strings.Builder
		for i, p := range strings.Fields(c.reported) {
			fmt.Fprintf(&lcov, "SF:%s\nDA:1,%d\nend_of_record\n", p, 1-min(i, 1))
		}
		files := strings.Fields(c.head)
		r := read(lcov.String()).Resolve(headOf(files...))
		ran := slices.DeleteFunc(files, func(f string) bool { return r.Line(f, 1) != testrun.Ran })
		if got := strings.Join(ran, " "); got != c.ran {
			t.Errorf("%s: ran %q, want %q", name, got, c.ran)
		}
	}
	generated := read("mode: set\nm/gen/main.go:1.1,1.9 1 1\nm/a.go:1.1,1.9 1 1\n").Resolve(headOf("a.go", "tools/go.mod", "tools/main.go"))
	wantLines(t, generated, "tools/main.go", map[int]testrun.Hit{1: testrun.NoFile})
	unresolved := read("SF:b/a/util.js\nDA:1,1\nend_of_record\n")
	wantLines(t, unresolved, "a/util.js", map[int]testrun.Hit{1: testrun.NoFile})
	wantLines(t, unresolved, "b/a/util.js", map[int]testrun.Hit{1: testrun.Ran})
}

func TestBadReportsAreRefusedWhole(t *testing.T) {
	const passing = `<testsuite><testcase name="ok"/>`
	for _, c := range []struct{ content, want string }{
		{passing, "unexpected EOF"},
		{`<!DOCTYPE t [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>` + passing + "&b;</testsuite>", "entity"},
		{passing + strings.Repeat("<a>", 1000), "nested"},
		{passing + "<a " + strings.Repeat(`xmlns:a="" `, 1000) + ">", "attributes"},
		{passing + strings.Repeat("x", 5<<20), "larger than 4 MiB"},
		{`<testsuite name="` + strings.Repeat("x", 4000) + `">` + strings.Repeat("<testcase/>", 20_000), "too many tests"},
		{`<coverage><class filename="a"><line number="x" hits="1"/></class></coverage>`, "line number"},
		{"SF:a\nDA:1,1\n", "end_of_record"},
		{"SF:a\nDA:1,1\nSF:b\nend_of_record\n", "line 3"},
		{"SF:a\nDA:1,1\n" + strings.Repeat("x", 5<<20), "line 3 is larger"},
		{"SF:a\nDA:4294967297,1\nend_of_record\n", "no range"},
		{"SF:" + strings.Repeat("a/", 5000) + "\nDA:1,1\nend_of_record\n", "path is longer"},
		{"mode: set\nm/a.go:1.1,1000000000.2 1 1\n", "no range"},
		{"mode: set\nm/a.go:1.1,2.2 1 1\nm/a.go:3.1,", "not a whole Go cover profile"},
	} {
		var r testrun.Report
		r.AddZip("ci", zipOf(t, map[string]string{"out/report": c.content}))
		if len(r.Faults) != 1 || r.Faults[0].Name != "ci/out/report" || !strings.Contains(r.Faults[0].Message, c.want) {
			t.Errorf("%.60q: faults %v, want %q", c.content, r.Faults, c.want)
		}
		if r.HasTests() || r.HasCoverage() {
			t.Errorf("%.60q: some of it counted", c.content)
		}
	}
}

func TestBadArchivesAreRefused(t *testing.T) {
	many := map[string]string{}
	for i := range 20_001 {
		many[strconv.Itoa(i)+"/"] = ""
	}
	bomb := "SF:a\n" + strings.Repeat(strings.Repeat("x", 1023)+"\n", 65<<10)
	for want, data := range map[string][]byte{
		"not a whole zip":       zipOf(t, map[string]string{"a": "b"})[:40],
		"larger than 32 MiB":    make([]byte, testrun.MaxArtifact+1),
		"more than 20000 files": zipOf(t, many),
		"larger than 64 MiB":    zipOf(t, map[string]string{"bomb": bomb}),
	} {
		var r testrun.Report
		r.AddZip("ci", data)
		if len(r.Faults) != 1 || !strings.HasPrefix(r.Faults[0].Name, "ci") || !strings.Contains(r.Faults[0].Message, want) {
			t.Errorf("faults %v, want %q", r.Faults, want)
		}
	}
}

func TestUnrelatedFilesAreIgnored(t *testing.T) {
	files := map[string]string{
		"empty": "", "app": "\x7fELF\x00\xff\xfe", "index.html": "<!doctype html><html><testsuite>",
		"policy.json": `{"Action": "s3:GetObject"}`, "config.yml": "mode: fast\n",
		"README.md": "Like this:\n<testsuite>", "package.json": `{"version": "1", "files": ["a"]}`, "pom.xml": "<project/>",
	}
	var r testrun.Report
	r.AddZip("build", zipOf(t, files))
	if !r.Empty() {
		t.Errorf("%v gave %+v", slices.Sorted(maps.Keys(files)), r)
	}
}
