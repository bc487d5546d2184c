package gotest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/format/proof"
)

func writeTree(t testing.TB, archive *txtar.Archive) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	files, err := txtar.FS(archive)
	if err == nil {
		err = os.CopyFS(root, files)
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func firstLines(n int) (lines []int) {
	for i := range n {
		lines = append(lines, i+1)
	}
	return lines
}

// criterion takes a test's name as `go test` prints it.
func criterion(file, name string) prove.Criterion {
	names := strings.Split(name, "/")
	test := prove.Test{File: file, Suites: names[:len(names)-1], Name: names[len(names)-1]}
	return prove.Criterion{Claim: "shop", ID: name, Tests: []prove.Test{test}}
}

func proveMonorepo(t *testing.T, limit time.Duration, criteria ...prove.Criterion) []proof.Criterion {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/monorepo.txtar")
	if err != nil {
		t.Fatal(err)
	}
	p, err := prove.Run(t.Context(), prove.Options{
		Root: writeTree(t, archive), Criteria: criteria, Runners: []prove.Runner{Runner{}}, Limit: limit,
		Changed: prove.Lines{"lib/lib.go": firstLines(3), "shop/price/price.go": firstLines(20)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return p.Criteria
}

func TestWithGoTest(t *testing.T) {
	const api = "shop/api/api_test.go"
	cases := []struct {
		file, test    string
		status        proof.Status
		reason, lines string
	}{
		{api, "TestOtherModule", proof.Proven, "", "3-3"},
		{api, "TestSubtests/keeps (all)", proof.Proven, "", "11-14 16-17 20-20"},
		{api, "TestSubtests", proof.Failed, "api_test.go:24: no", "11-14 16-17 20-20"},
		{api, "TestHollow", proof.Failed, "Every mutant survived", "7-7"},
		{api, "TestAtStart", proof.Unproven, "run no changed line", ""},
		{api, "TestCrash", proof.Unproven, "No mutant counted", "7-7"},
		{api, "TestLoop", proof.Unproven, "No mutant counted", "9-9"},
		{api, "TestOnlyNoError", proof.Unproven, "No mutant counted", "7-7"},
		{api, "TestFlaky", proof.Unknown, "flaky", "7-7"},
		{api, "TestPanics", proof.Failed, "panic: always", ""},
		{api, "TestSkips", proof.Unknown, "no database", ""},
		{api, "TestAbsent", proof.Unknown, "did not run TestAbsent", ""},
		{"shop/broken/broken_test.go", "TestBroken", proof.Unknown, "undefined: missing", ""},
		{"loose_test.go", "TestOutsideAModule", proof.Unknown, "no runner", ""},
	}
	var criteria []prove.Criterion
	for _, c := range cases {
		criteria = append(criteria, criterion(c.file, c.test))
	}
	for i, got := range proveMonorepo(t, time.Minute, criteria...) {
		var lines []string
		for _, r := range got.Lines {
			lines = append(lines, fmt.Sprint(r.Line, "-", r.End))
		}
		want := cases[i]
		if got.Status != want.status || !strings.Contains(got.Reason, want.reason) || !slices.Equal(lines, strings.Fields(want.lines)) {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	}
}

func TestATestThatHangs(t *testing.T) {
	got := proveMonorepo(t, 300*time.Millisecond, criterion("shop/slow/slow_test.go", "TestHangs"))[0]
	if got.Status != proof.Unknown || !strings.Contains(got.Reason, "hangs") {
		t.Errorf("got %+v", got)
	}
}
