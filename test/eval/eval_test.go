package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "specwarrant/internal/cli" // The import tells the test cache what the binary is made of.
	"specwarrant/internal/evidence/judge/judgetest"
	"specwarrant/internal/evidence/prove/pytest"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/sandbox/fixtures"
)

func TestRatesHaveWilsonIntervals(t *testing.T) {
	for r, want := range map[rate]string{
		{0, 10}:   "0/10, 0.0% (0.0–27.8)",
		{81, 263}: "81/263, 30.8% (25.5–36.6)",
		{29, 29}:  "29/29, 100.0% (88.3–100.0)",
		{}:        "not run",
	} {
		if got := r.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCallsAreCutFromTheExamples(t *testing.T) {
	got := callsOf("f", "assert f(')\\'', (1,)) == off(2)\n  # f(3)\nassert abs(f(f(4))) < 1")
	if want := []string{`f(')\'', (1,))`, "f(f(4))"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryTaskHasAValidSpecAndACallToTest(t *testing.T) {
	fixtures.Path(t, "humanevalpack")
	for name, want := range map[string]int{"python": 158, "go": 158, "js": 157} {
		tasks, err := loadTasks(name, 1)
		if err != nil || len(tasks) != want {
			t.Fatalf("%s has %d tasks: %v", name, len(tasks), err)
		}
		for _, task := range tasks {
			s := spec.Read(spec.File{Path: "spec.md", Data: []byte(task.spec())})
			if len(s.Criteria) != 1 || slices.ContainsFunc(s.Findings, func(f spec.Finding) bool { return f.Level == spec.P0 }) {
				t.Errorf("%s has %d criteria, and the findings %v", task.ID, len(s.Criteria), s.Findings)
			}
			if len(task.exampleCalls()) == 0 {
				t.Errorf("%s has no call of %s", task.ID, task.Function)
			}
		}
	}
}

func TestResultsAreRestoredAndScored(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	const lines = `{"task":"a","buggy":true,"criterion":{"proven":true},"unreached":[{"line":1}]}
eval: stopped
{"task":"a","exit":0,"criterion":{"proven":false}}
`
	if err := os.WriteFile(log, []byte(lines), 0o600); err != nil {
		t.Fatal(err)
	}
	pulls := []pull{{Task: "a"}, {Task: "a", Buggy: true}, {Task: "b"}}
	if err := restore(pulls, log); err != nil || !pulls[0].judged || pulls[2].judged {
		t.Fatalf("got %v and %v", pulls, err)
	}
	for _, c := range []struct {
		rule          rule
		passes, fails int
	}{{proven, 1, 1}, {exitZero, 1, 0}, {stricter[0], 0, 1}} {
		if passes, fails := score(pulls[:2], c.rule); passes != (rate{c.passes, 1}) || fails != (rate{c.fails, 1}) {
			t.Errorf("%s: got %v and %v", c.rule.name, passes, fails)
		}
	}
}

func needs(t *testing.T, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

// The sample's tasks are ones whose examples catch the bug.
func TestASample(t *testing.T) {
	fixtures.Path(t, "humanevalpack")
	binary := filepath.Join(t.TempDir(), "specwarrant.exe")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "specwarrant/cmd/app").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	const none, all = "0/1, 0.0% (0.0–79.3)", "1/1, 100.0% (20.7–100.0)"
	expect := func(t *testing.T, language, kinds string, rows ...[]string) {
		t.Helper()
		var out, log bytes.Buffer
		args := []string{"-binary", binary, "-sample", "1", "-languages", language, "-evidence", kinds}
		if err := run(t.Context(), args, &out, &log); err != nil {
			t.Fatal(err)
		}
		for _, cells := range rows {
			if row := "| " + language + " | " + strings.Join(cells, " | ") + " |"; !strings.Contains(out.String(), row) {
				t.Errorf("no row %s in\n%s%s", row, &out, &log)
			}
		}
	}
	caught, hollow := []string{"examples", "proven", none, none}, []string{"type-only", "exit 0", none, all}

	t.Run("python", func(t *testing.T) {
		_, err := pytest.Interpreter(t.Context(), t.TempDir(), ".")
		needs(t, err)
		expect(t, "python", "citation,no-assertion,type-only,examples", caught, hollow, []string{"no-assertion", "exit 0", none, all},
			[]string{"citation", "exit 0", all, none}, []string{"citation", "proven", none, all})
	})
	t.Run("go", func(t *testing.T) { expect(t, "go", "examples", caught) })
	t.Run("js", func(t *testing.T) {
		_, err := parseFlags([]string{"-binary", binary, "-languages", "js"})
		needs(t, err)
		expect(t, "js", "examples", caught)
	})
	t.Run("model", func(t *testing.T) {
		server := judgetest.New(judgetest.Turns(judgetest.Pass(judgetest.Cite{File: "task.py", Line: 2})))
		defer server.Close()
		t.Setenv("SPECWARRANT_MODEL", judgetest.OpenAI)
		t.Setenv("SPECWARRANT_MODEL_URL", server.URL)
		t.Setenv("SPECWARRANT_MODEL_API_KEY", "scripted")
		expect(t, "python", "model", []string{"model", "exit 0", all, none})
		server.SetScript(judgetest.Turns(judgetest.Fail("then", "It is wrong.")))
		expect(t, "python", "model", []string{"model", "exit 0", none, all})

		// A model that is down must not be scored as one that refuses.
		server.SetScript(judgetest.Turns(judgetest.Status(400, "{}")))
		var out bytes.Buffer
		err := run(t.Context(), []string{"-binary", binary, "-sample", "1", "-languages", "python", "-evidence", "model"}, &out, &out)
		if err == nil || !strings.Contains(err.Error(), "the model gave no verdict") {
			t.Errorf("got %v and %s", err, &out)
		}
	})
}
