package pytest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/evidence/prove/pytest"
)

const (
	shop = "services/shop"
	pay  = shop + "/src/shop/pay.py"
)

func must[T any](t testing.TB) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func run(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func python(t testing.TB) string {
	t.Helper()
	found, err := pytest.Interpreter(t.Context(), t.TempDir(), ".")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return found
}

func write(t testing.TB, archive *txtar.Archive) string {
	t.Helper()
	root := t.TempDir()
	if err := txtar.Write(archive, root); err != nil {
		t.Fatal(err)
	}
	return root
}

func span(first, last int) (lines []int) {
	for line := first; line <= last; line++ {
		lines = append(lines, line)
	}
	return lines
}

// open opens a project, and checks at the end that it left nothing in the working tree.
func open(t *testing.T, root, dir string, changed prove.Lines) prove.Project {
	t.Helper()
	python(t)
	run(t, root, "git", "init", "-q")
	run(t, root, "git", "add", "-A")
	p := must[prove.Project](t)(pytest.Runner{}.Open(t.Context(), prove.Workspace{Root: root, Dir: dir, Changed: changed}))
	t.Cleanup(func() {
		left, err := exec.Command("git", "-C", root, "ls-files", "--others", "--modified", "--directory").CombinedOutput()
		if err != nil || len(left) > 0 {
			t.Errorf("the working tree changed: %v\n%s", err, left)
		}
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	})
	return p
}

func openShop(t *testing.T) prove.Project {
	t.Helper()
	return open(t, write(t, must[*txtar.Archive](t)(txtar.ParseFile("testdata/shop.txtar"))), shop, prove.Lines{pay: span(1, 33)})
}

func named(id string) []prove.Test {
	parts := strings.Split(id, "::")
	return []prove.Test{{File: shop + "/tests/" + parts[0], Suites: parts[1 : len(parts)-1], Name: parts[len(parts)-1]}}
}

func TestRunTellsHowTestsEndAndWhatTheyRan(t *testing.T) {
	t.Parallel()
	p := openShop(t)
	for _, c := range []struct {
		test    string
		outcome prove.Outcome
		detail  string
		ran     []int
	}{
		{"test_pay.py::test_value", prove.Passed, "", slices.Concat(span(8, 12), span(14, 17))},
		{"test_lazy.py::test_imports", prove.Passed, "", nil},
		{"test_pay.py::test_wrong", prove.Failed, "test_wrong: AssertionError: assert 4 == 5", nil},
		{"test_pay.py::test_exits", prove.Failed, "Python stopped with exit code 0", nil},
		{"test_pay.py::test_known", prove.Skipped, "expected to fail", nil},
		{"test_pay.py::test_unwritten", prove.Skipped, "not found", nil},
		{"test_broken.py::test_absent", prove.Unbuilt, "cannot import name 'absent'", nil},
		{"test_pay.py::test_hangs", prove.TimedOut, "test_hangs", nil},
	} {
		limit := time.Minute
		if c.outcome == prove.TimedOut {
			limit = time.Second
		}
		got := must[prove.Result](t)(p.Run(t.Context(), named(c.test), limit))
		if got.Outcome != c.outcome || !strings.Contains(got.Detail, c.detail) {
			t.Errorf("%s: %s: %s; want %s: %s", c.test, got.Outcome, got.Detail, c.outcome, c.detail)
		}
		if c.outcome == prove.Passed && !slices.Equal(got.Ran[pay], c.ran) {
			t.Errorf("%s ran %v, want %v", c.test, got.Ran[pay], c.ran)
		}
	}
}

func TestOnlyATestsAssertionOfAValueKills(t *testing.T) {
	t.Parallel()
	p := openShop(t).(prove.Mutator)
	mutants := must[[]prove.Mutant](t)(p.Mutants(t.Context(), prove.Lines{pay: span(8, 33)}))
	const result, guard = "return different(sum(", "if not (amount < 0):"
	for _, c := range []struct {
		test, after string
		want        prove.Verdict
	}{
		{"test_value", result, prove.Killed},
		{"test_helper", result, prove.Killed},
		{"Fees::test_value", result, prove.Killed},
		{"test_raises", guard, prove.Killed},
		{"test_nothing", result, prove.Survived},
		{"test_type", result, prove.Survived},
		{"test_value", guard, prove.Void},
		{"test_no_crash", guard, prove.Void},
		{"test_type", "if not (not name):", prove.Void},
		{"test_nothing", "total = amount - 1", prove.Void},
		{"test_nothing", "return different(object())", prove.Void},
	} {
		i := slices.IndexFunc(mutants, func(m prove.Mutant) bool { return m.After == c.after })
		if i < 0 {
			t.Fatalf("no mutant reads %q", c.after)
		}
		if got := must[prove.Verdict](t)(p.Try(t.Context(), named("test_pay.py::"+c.test), mutants[i], time.Minute)); got != c.want {
			t.Errorf("%s with %q: %s, want %s", c.test, c.after, got, c.want)
		}
	}
}

func TestMutantsKeepToTheLinesAndReadAnyEncoding(t *testing.T) {
	t.Parallel()
	const source = "LIMIT = 1 + 2\ndef f(o, n: int = 4):\n    o.é = 'é' + n\n    while n:\n        n -= 1\n" +
		"    if n > 2: return[n]\n    return 9\n"
	want := []string{
		"if n > 2: return different([n])", "o.é = different('é' + n)", "if not (n > 2): return[n]", "if n >= 2: return[n]",
		"if n > 3: return[n]", "o.é = 'é' - n", "n -= 2",
	}
	archive := &txtar.Archive{Files: []txtar.File{
		{Name: "plain.py", Data: []byte(source)},
		{Name: "windows.py", Data: []byte("\uFEFF" + strings.ReplaceAll(source, "\n", "\r\n"))},
		{Name: "latin.py", Data: []byte(strings.NewReplacer("é", "\xe9", "LIMIT = 1 + 2", "# coding: latin-1").Replace(source))},
	}}
	p := open(t, write(t, archive), ".", nil).(prove.Mutator)
	for _, file := range archive.Files {
		var got []string
		for _, m := range must[[]prove.Mutant](t)(p.Mutants(t.Context(), prove.Lines{file.Name: span(1, 6), "other.go": {1}})) {
			got = append(got, m.After)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", file.Name, diff)
		}
	}
}

func TestADifferentValueKeepsItsTypes(t *testing.T) {
	t.Parallel()
	const script = `
import collections, dataclasses, datetime, decimal, enum
from specwarrant_values import Changer
Point, Side = collections.namedtuple("Point", "x"), enum.IntEnum("Side", "LEFT RIGHT")
Order = dataclasses.make_dataclass("Order", ["total"], frozen=True)
for v in [-1, 0.5, True, "", [1], (1, "a"), {"k": [b""]}, {1}, Point(1), Order(decimal.Decimal(2)), Side.LEFT, datetime.date.min, []]:
    print(repr(Changer().different(v)), end="; ")`
	const want = "-2; 2.0; False; 'x'; [2, 2]; (2, 'ax'); {'k': [b'x', b'x']}; {2}; Point(x=2); Order(total=Decimal('3')); " +
		"<Side.RIGHT: 2>; datetime.date(1, 1, 2); [];"
	if got := run(t, "python", python(t), "-B", "-c", script); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAnEditableInstallIsMutatedDespiteItsBytecode(t *testing.T) {
	t.Parallel()
	root := write(t, txtar.Parse([]byte("-- lib/price.py --\ndef price():\n    return 1\n"+
		"-- test_price.py --\nfrom price import price\ndef test_price():\n    assert price() == 7\n")))
	run(t, root, python(t), "-m", "venv", "--without-pip", ".venv")
	own, code := filepath.Join(root, ".venv", "bin", "python"), filepath.Join(root, "lib", "price.py")
	if _, err := os.Stat(own); err != nil {
		t.Skip("this system lays out a virtual environment differently")
	}
	// Only this environment can import lib, so the test passes only if it is preferred to PATH.
	paths := filepath.Join(root, "lib") + "\n" + run(t, root, python(t), "-c", `import sys; print(*sys.path[1:], sep="\n")`)
	packages := run(t, root, own, "-c", "import site; print(site.getsitepackages()[0])")
	run(t, root, own, "-m", "compileall", "--invalidation-mode", "unchecked-hash", code)
	for name, text := range map[string]string{filepath.Join(packages, "price.pth"): paths, code: "def price():\n    return 7\n"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// Git lists an empty folder as untracked.
	run(t, root, "find", ".venv", "-type", "d", "-empty", "-delete")

	tests := []prove.Test{{File: "test_price.py", Name: "test_price"}}
	p := open(t, root, ".", prove.Lines{"lib/price.py": {1, 2}})
	result := must[prove.Result](t)(p.Run(t.Context(), tests, time.Minute))
	if result.Outcome != prove.Passed {
		t.Fatal(result)
	}
	mutator := p.(prove.Mutator)
	mutants := must[[]prove.Mutant](t)(mutator.Mutants(t.Context(), result.Ran))
	if got := must[prove.Verdict](t)(mutator.Try(t.Context(), tests, mutants[0], time.Minute)); got != prove.Killed {
		t.Errorf("%s: %s", mutants[0].After, got)
	}
}

func TestFindGivesTheNearestProject(t *testing.T) {
	root := write(t, txtar.Parse([]byte("-- a/setup.cfg --\n-- a/tests/requirements.txt --\n-- a/b/requirements.txt --\n")))
	for file, want := range map[string]string{"a/tests/test_x.py": "a", "a/b/c/test_x.py": "a/b", "z/test_x.py": ".", "a/x_test.go": ""} {
		if dir, ok := (pytest.Runner{}).Find(root, file); dir != want || ok != (want != "") {
			t.Errorf("Find(%s) = %q, %v", file, dir, ok)
		}
	}
}

func TestOpenSaysWhatToInstall(t *testing.T) {
	root := t.TempDir()
	run(t, root, python(t), "-m", "venv", "--without-pip", ".venv")
	t.Setenv("PATH", "")
	t.Setenv("VIRTUAL_ENV", "")
	onlyPytest := write(t, txtar.Parse([]byte("-- pytest.py --\n")))
	for modules, want := range map[string]string{"": "found no Python with pytest", onlyPytest: "-m pip install pytest-cov"} {
		t.Setenv("PYTHONPATH", modules)
		_, err := pytest.Runner{}.Open(t.Context(), prove.Workspace{Root: root, Dir: "."})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
