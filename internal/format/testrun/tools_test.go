package testrun_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/testrun"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func headOf(paths ...string) *tree.Tree {
	items := make([]tree.Item, len(paths))
	for i, p := range paths {
		items[i] = tree.Item{Path: p, Mode: "100644", SHA: "blob"}
	}
	return tree.Build("", items)
}

func zipOf(t *testing.T, files map[string]string) []byte {
	t.Helper()
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for name, content := range files {
		f, err := w.Create(name)
		must(t, err)
		_, err = io.WriteString(f, content)
		must(t, err)
	}
	must(t, w.Close())
	return buf.Bytes()
}

// runTool runs a test tool, which may fail, in a folder that holds the files.
func runTool(t *testing.T, files map[string]string, tool string, args ...string) (dir, stdout string) {
	t.Helper()
	if _, err := exec.LookPath(tool); err != nil {
		t.Skipf("%s is not installed", tool)
	}
	dir = t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	cmd := exec.CommandContext(t.Context(), tool, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOFLAGS=", "GOWORK=off")
	out, err := cmd.Output()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return dir, string(out)
}

func wantTests(t *testing.T, r *testrun.Report, want map[string]testrun.Status) {
	t.Helper()
	if len(r.Faults) > 0 {
		t.Errorf("faults: %v", r.Faults)
	}
	for name, status := range want {
		if got := r.Test(name); got != status {
			t.Errorf("Test(%q) = %v, want %v", name, got, status)
		}
	}
}

func wantLines(t *testing.T, r *testrun.Report, file string, want map[int]testrun.Hit) {
	t.Helper()
	for line, hit := range want {
		if got := r.Line(file, line); got != hit {
			t.Errorf("Line(%q, %d) = %v, want %v", file, line, got, hit)
		}
	}
}

func TestReportsFromGoTest(t *testing.T) {
	t.Parallel()
	dir, events := runTool(t, map[string]string{
		"go.mod": "module example.com/shop\n\ngo 1.24\n",
		"pay/refund.go": `package pay

func Refund(paid int) int {
	if paid < 0 {
		return -1
	}
	return 0
}
`,
		"pay/refund_test.go": `package pay

import "testing"

func TestRefund(t *testing.T) { t.Run("in full", func(*testing.T) { Refund(5) }) }
func TestLater(t *testing.T)  { t.Skip() }
func TestWrong(t *testing.T)  { t.Fail() }
`,
		"broken/b_test.go": "package broken\n\nvar _ int = \"\"\n",
		"exits/e_test.go":  "package exits\n\nimport (\"os\"; \"testing\")\n\nfunc TestExit(*testing.T) { os.Exit(3) }\n",
	}, "go", "test", "-json", "-vet=off", "-coverprofile=cover.out", "./...")
	profile, err := os.ReadFile(filepath.Join(dir, "cover.out"))
	must(t, err)

	var r testrun.Report
	r.AddZip("reports", zipOf(t, map[string]string{"a": "go: downloading x\n" + events, "b": string(profile), "notes.txt": "hello"}))
	wantTests(t, &r, map[string]testrun.Status{
		"TestRefund": testrun.Passed, "pay.TestRefund": testrun.Passed, "example.com/shop/pay.TestRefund": testrun.Passed,
		"TestRefund/in_full": testrun.Passed, "TestRefund/in full": testrun.Passed,
		"ay.TestRefund": testrun.Absent, "exits.TestRefund": testrun.Absent, "TestRef": testrun.Absent, "": testrun.Absent,
		"TestLater": testrun.Skipped, "TestWrong": testrun.Failed, "TestExit": testrun.Failed,
	})
	want := []string{"example.com/shop/broken", "example.com/shop/exits.TestExit", "example.com/shop/pay.TestWrong"}
	if got := r.Failed(); !slices.Equal(got, want) {
		t.Errorf("Failed() = %q", got)
	}
	for _, top := range []string{"", "backend/"} {
		wantLines(t, r.Resolve(headOf(top+"go.mod", top+"pay/refund.go")), top+"pay/refund.go",
			map[int]testrun.Hit{1: testrun.NoStatement, 4: testrun.Ran, 5: testrun.Missed, 7: testrun.Ran})
	}

	lastLine := strings.LastIndex(strings.TrimSpace(events), "\n")
	for _, cut := range []int{lastLine + 1, lastLine + 20} {
		var r testrun.Report
		r.AddFile("cut.json", strings.NewReader(events[:cut]))
		if len(r.Faults) != 1 || !strings.Contains(r.Faults[0].Message, "cut off") || r.HasTests() {
			t.Errorf("a run cut at byte %d: faults %v, HasTests %v", cut, r.Faults, r.HasTests())
		}
	}
}

func TestReportsFromNode(t *testing.T) {
	t.Parallel()
	dir, junit := runTool(t, map[string]string{
		"src/refund.js": `exports.refund = function (paid) {
  if (paid < 0) {
    return -1;
  }
  return 0;
};
`,
		"refund.test.js": `const { test, describe, it } = require("node:test");
const { refund } = require("./src/refund.js");
describe("refunds", () => { it("zeroes the balance", () => { refund(5); }); });
test("goes wrong", () => { throw new Error("no"); });
test("later", { skip: true }, () => {});
`,
	}, "node", "--test", "--experimental-test-coverage", "--test-reporter=junit", "--test-reporter-destination=stdout",
		"--test-reporter=lcov", "--test-reporter-destination=lcov.info")
	lcov, err := os.ReadFile(filepath.Join(dir, "lcov.info"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("this Node has no lcov reporter")
	}
	must(t, err)

	var r testrun.Report
	r.AddZip("reports", zipOf(t, map[string]string{"junit.xml": junit, "lcov.info": string(lcov)}))
	wantTests(t, &r, map[string]testrun.Status{
		"zeroes the balance": testrun.Passed, "refunds > zeroes the balance": testrun.Passed, "refunds zeroes the balance": testrun.Passed,
		"the balance": testrun.Absent, "goes wrong": testrun.Failed, "later": testrun.Skipped,
	})
	wantLines(t, r.Resolve(headOf("src/refund.js", "refund.test.js")),
		"src/refund.js", map[int]testrun.Hit{3: testrun.Missed, 5: testrun.Ran})
}
