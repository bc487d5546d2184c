package js

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"specwarrant/internal/evidence/prove"
)

const limit = 2 * time.Minute

func nodeModules(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("SPECWARRANT_TEST_NODE_MODULES")
	if dir == "" {
		const message = "set SPECWARRANT_TEST_NODE_MODULES to a node_modules with the packages of test/tools/package.json"
		if os.Getenv("CI") == "true" {
			t.Fatal(message)
		}
		t.Skip(message)
	}
	return dir
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func git(t testing.TB, root string, args ...string) string {
	t.Helper()
	out, err := exec.Command("git", append([]string{"-C", root}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v: %s", args, err, out)
	}
	return string(out)
}

// checkout makes a repository in which every line of code is changed. The test fails if anything writes in it.
func checkout(t testing.TB, fixture string) prove.Workspace {
	t.Helper()
	modules := nodeModules(t)
	archive, err := txtar.ParseFile(filepath.Join("testdata", fixture+".txtar"))
	must(t, err)
	w := prove.Workspace{Root: filepath.Join(t.TempDir(), "my repo"), Changed: prove.Lines{}}
	must(t, txtar.Write(archive, w.Root))
	must(t, os.Symlink(modules, filepath.Join(w.Root, "node_modules")))
	for _, file := range archive.Files {
		for i := range strings.Count(string(file.Data), "\n") {
			if !strings.Contains(file.Name, ".test.") {
				w.Changed[file.Name] = append(w.Changed[file.Name], i+1)
			}
		}
	}
	git(t, w.Root, "init", "-q")
	git(t, w.Root, "add", "-A")
	before := git(t, w.Root, "status", "--porcelain", "--ignored")
	t.Cleanup(func() {
		if after := git(t, w.Root, "status", "--porcelain", "--ignored"); after != before {
			t.Errorf("the working tree changed:\n%s", after)
		}
	})
	return w
}

func open(t testing.TB, tool Runner, w prove.Workspace, testFile string) *project {
	t.Helper()
	dir, ok := tool.Find(w.Root, testFile)
	if !ok {
		t.Fatalf("%s does not run %s", tool, testFile)
	}
	w.Dir = dir
	p, err := tool.Open(t.Context(), w)
	must(t, err)
	t.Cleanup(func() { must(t, p.Close()) })
	return p.(*project)
}

type story struct {
	name    string
	test    prove.Test
	outcome prove.Outcome
	detail  string
	ran     prove.Lines
	// trials holds each mutant's verdict and changed line.
	trials []string
}

func play(t *testing.T, p *project, stories []story) {
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			tests := []prove.Test{s.test}
			result, err := p.Run(t.Context(), tests, limit)
			must(t, err)
			if result.Outcome != s.outcome || !strings.Contains(result.Detail, s.detail) {
				t.Fatalf("got %s (%s), want %s (%s)", result.Outcome, result.Detail, s.outcome, s.detail)
			}
			if s.outcome != prove.Passed {
				return
			}
			if !reflect.DeepEqual(result.Ran, s.ran) {
				t.Errorf("ran %v, want %v", result.Ran, s.ran)
			}
			trials, err := p.TryAll(t.Context(), tests, result.Ran, limit)
			must(t, err)
			var got []string
			for _, trial := range trials {
				got = append(got, string(trial.Verdict)+": "+trial.Mutant.After)
			}
			if !slices.Equal(got, s.trials) {
				t.Errorf("tried\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(s.trials, "\n"))
			}
		})
	}
}

func TestVitestWithTypeScript(t *testing.T) {
	t.Parallel()
	const code, file = "src/refund.ts", "src/refund.test.ts"
	p := open(t, Vitest, checkout(t, "shop"), file)
	play(t, p, []story{
		{
			name:    "an assigned value, beside a failing test",
			test:    prove.Test{File: file, Suites: []string{"refund (full)"}, Name: "zeroes"},
			outcome: prove.Passed, ran: prove.Lines{code: {7, 8, 9, 10}}, trials: []string{"killed: order.balance = different(0);"},
		},
		{
			name: "a table, and an object that is awaited", test: prove.Test{File: file, Name: "totals %i"},
			outcome: prove.Passed, ran: prove.Lines{code: {18, 19, 20, 21, 22}},
			trials: []string{"killed: return different({ total: order.balance, });"},
		},
		{
			name: "an expected error", test: prove.Test{File: file, Name: "refuses"},
			outcome: prove.Passed, ran: prove.Lines{code: {7, 8, 10}},
			trials: []string{
				`survived: if (true) throw new RangeError("overdrawn");`,
				`killed: if (false) throw new RangeError("overdrawn");`,
			},
		},
		{
			name: "a test of the type kills nothing", test: prove.Test{File: file, Name: "only a type"},
			outcome: prove.Passed, ran: prove.Lines{code: {12, 13, 14, 15, 16}},
			trials: []string{
				`survived: return different(name + "!");`, "survived: if (true) {", "void: if (false) {",
				`survived: return name + "!" + "X";`,
			},
		},
		{name: "code that runs only at import", test: prove.Test{File: file, Name: "constant"}, outcome: prove.Passed, ran: prove.Lines{}},
		{name: "a skipped test", test: prove.Test{File: file, Name: "skipped"}, outcome: prove.Skipped, detail: "was skipped"},
	})
	result, err := p.Run(t.Context(), []prove.Test{{File: file, Name: "hangs"}}, 2*time.Second)
	if err != nil || result.Outcome != prove.TimedOut {
		t.Errorf("a test that hangs gave %+v, %v", result, err)
	}
}

func TestJestInAMonorepo(t *testing.T) {
	t.Parallel()
	const code, file = "packages/cart/cart.js", "packages/cart/cart.test.js"
	play(t, open(t, Jest, checkout(t, "monorepo"), file), []story{
		{
			name: "code in two packages", test: prove.Test{File: file, Suites: []string{"in %s"}, Name: "adds"},
			outcome: prove.Passed, ran: prove.Lines{code: {3, 4, 5, 6}, "packages/money/cents.js": {1}},
			trials: []string{"killed: return different(cents(prices.reduce((sum, price) => sum + price)))"},
		},
		{
			name: "a crash is no kill, even inside expect", test: prove.Test{File: file, Name: "does not crash"},
			outcome: prove.Passed, ran: prove.Lines{code: {7, 8, 9}},
			trials: []string{"survived: return different(items[items.length - 1].name)", "void: return items[items.length + 1].name"},
		},
		{
			name: "a hollow test whose name fits its neighbour", test: prove.Test{File: file, Name: "runs %s", Line: 11, End: 13},
			outcome: prove.Passed, ran: prove.Lines{code: {3, 4, 6}},
			trials: []string{
				"survived: if (prices.length === 0) return different(0)", "survived: if (true) return 0",
				"void: if (false) return 0", "void: if (prices.length !== 0) return 0",
			},
		},
		{name: "no such test", test: prove.Test{File: file, Name: "absent"}, outcome: prove.Skipped, detail: "not found"},
		{
			name: "a missing import", test: prove.Test{File: "packages/cart/broken.test.js", Name: "loads"},
			outcome: prove.Unbuilt, detail: "Cannot find module './absent'",
		},
	})
}

func TestJestChecksTheTypesOfTestsAsUsual(t *testing.T) {
	t.Parallel()
	const file = "packages/tax/tax.test.ts"
	play(t, open(t, Jest, checkout(t, "monorepo"), file), []story{{
		name: "inferred types", test: prove.Test{File: file, Name: "taxes"},
		outcome: prove.Passed, ran: prove.Lines{"packages/tax/tax.ts": {2, 5, 6, 7, 8}},
		trials: []string{"killed: on = (prices: number[]) => different(prices.map((price) => (price * this.percent) / 100));"},
	}})
}

func TestADifferentValueKeepsItsType(t *testing.T) {
	nodeModules(t)
	for _, c := range [][2]string{
		{`[0, -1, NaN, 2n]`, `[1, -2, 1, 3n, 2n]`},
		{`[]`, `["X"]`},
		{`Object.freeze({ a: 1 })`, `{ a: 2 }`},
		{`{ ok: true, note: "", rest: null, at: new Date(0) }`, `{ ok: false, note: "X", rest: null, at: new Date(86400000) }`},
		{`{ set: new Set([1, 2]), map: new Map() }`, `{ set: new Set([2]), map: new Map([["X", "X"]]) }`},
	} {
		script := `assert.deepStrictEqual(require("./scripts/values.cjs").different(` + c[0] + `, () => {}), ` + c[1] + `)`
		if out, err := exec.Command("node", "-e", script).CombinedOutput(); err != nil {
			t.Errorf("%s: %s", c[0], excerpt(string(out)))
		}
	}
}

func TestOpenNamesWhatToInstall(t *testing.T) {
	nodeModules(t)
	w := prove.Workspace{Root: t.TempDir(), Dir: "."}
	if _, err := Jest.Open(t.Context(), w); err == nil || !strings.Contains(err.Error(), "jest is not installed; run `npm install`") {
		t.Errorf("with no Jest: %v", err)
	}
	must(t, os.MkdirAll(filepath.Join(w.Root, "node_modules", "jest"), 0o700))
	if _, err := Jest.Open(t.Context(), w); err == nil || !strings.Contains(err.Error(), "--save-dev @stryker-mutator/instrumenter@8") {
		t.Errorf("with no Stryker: %v", err)
	}
	t.Setenv("PATH", "")
	if _, err := Jest.Open(t.Context(), w); err == nil || !strings.Contains(err.Error(), "install Node.js") {
		t.Errorf("with no Node: %v", err)
	}
}

// BenchmarkProof reports the cost of proving a criterion, in plain runs of its tests.
func BenchmarkProof(b *testing.B) {
	for _, c := range []struct {
		tool    Runner
		fixture string
		test    prove.Test
	}{
		{Vitest, "shop", prove.Test{File: "src/refund.test.ts", Name: "totals %i"}},
		{Jest, "monorepo", prove.Test{File: "packages/cart/cart.test.js", Suites: []string{"in %s"}, Name: "adds"}},
	} {
		b.Run(string(c.tool), func(b *testing.B) {
			w, tests := checkout(b, c.fixture), []prove.Test{c.test}
			p := open(b, c.tool, w, c.test.File)
			options := prove.Options{
				Root: w.Root, Changed: w.Changed, Criteria: []prove.Criterion{{Tests: tests}}, Runners: []prove.Runner{c.tool},
			}
			// The plain runs have a warm cache, as a developer's do.
			_, err := p.Run(b.Context(), tests, limit)
			must(b, err)
			var plain time.Duration
			for b.Loop() {
				got, err := prove.Run(b.Context(), options)
				if err != nil || !got.Criteria[0].Proven {
					b.Fatal(got, err)
				}

				b.StopTimer()
				args := p.command(tests, filepath.Join(b.TempDir(), "report.json"))
				cmd := exec.Command(args[0], args[1:]...)
				cmd.Dir = p.dir
				started := time.Now()
				must(b, cmd.Run())
				plain += time.Since(started)
				b.StartTimer()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(plain), "runs/proof")
		})
	}
}
