package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	jt "specwarrant/internal/evidence/judge/judgetest"
	"specwarrant/internal/format/coverage"
)

const (
	reviewedDir      = ".hoyeon/specs/refunds/"
	reviewedCoverage = ".specwarrant/coverage/refunds.json"
	reviewedSpec     = `## R-B1: Refunds
#### R-B1.1: Full refund
- given: a paid order
- when: support refunds it
- then: the balance is zero
#### R-B1.2: Status
- given: a refunded order
- when: it is shown
- then: it reads refunded
`
	reviewedCode = "package pay\n\n// Refund zeroes the balance.\nfunc Refund(o *Order) {\n\to.Balance = 0\n}\n"
)

var reviewedLine = jt.Cite{File: "pay/refund.go", Line: 5}

// reviewBench is a checkout with an uncommitted spec and code, and a scripted model.
type reviewBench struct {
	*jt.Server
	t *testing.T
}

func newReviewBench(t *testing.T) reviewBench {
	t.Helper()
	b := reviewBench{jt.New(jt.Turns(jt.Pass(reviewedLine))), t}
	t.Cleanup(b.Close)
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("SPECWARRANT_MODEL", jt.OpenAI)
	t.Setenv("SPECWARRANT_MODEL_URL", b.URL)
	for _, args := range []string{"init -b main",
		"-c user.name=dev -c user.email=dev@example.com commit --allow-empty -m Start", "switch -c refunds"} {
		if out, err := exec.CommandContext(t.Context(), "git", strings.Fields(args)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v: %s", args, err, out)
		}
	}
	b.write(reviewedDir+"requirements.md", reviewedSpec)
	b.write(reviewedDir+"contracts.md", "Money is in cents.\n")
	b.write("pay/refund.go", reviewedCode)
	return b
}

func (b reviewBench) write(path, content string) {
	b.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		b.t.Fatal(err)
	}
}

// run checks a review's exit code and that its output has each text. It returns stdout.
func (b reviewBench) run(args string, code int, texts ...string) string {
	b.t.Helper()
	var stdout strings.Builder
	cmd := reviewCommand()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetArgs(strings.Fields(args))
	cmd.SetOut(&stdout)
	err := cmd.ExecuteContext(b.t.Context())
	got, all := 0, fmt.Sprint(stdout.String(), err)
	if errors.Is(err, errNo) {
		got = 1
	} else if err != nil {
		got = 2
	}
	if got != code {
		b.t.Errorf("review %s exited %d, want %d:\n%s", args, got, code, all)
	}
	for _, want := range texts {
		if !strings.Contains(all, want) {
			b.t.Errorf("review %s did not say %q:\n%s", args, want, all)
		}
	}
	return stdout.String()
}

func (b reviewBench) written() (string, []coverage.Result) {
	b.t.Helper()
	data, err := os.ReadFile(reviewedCoverage)
	results, bad := coverage.Parse(data)
	if err := errors.Join(err, bad); err != nil {
		b.t.Fatal(err)
	}
	return string(data), results
}

func TestReviewWritesEvidenceThatCheckAccepts(t *testing.T) {
	b := newReviewBench(t)
	b.run("--write", 0, "R-B1.2: PASS", "pay/refund.go:5", "2 passed", "2000 tokens")
	if prompt := b.Calls()[0].Prompt; !strings.Contains(prompt, "Money is in cents.") || !strings.Contains(prompt, "+\to.Balance = 0") {
		t.Errorf("prompt:\n%s", prompt)
	}
	var out strings.Builder
	Main([]string{"check", "--json"}, strings.NewReader(""), &out, &out)
	if strings.Count(out.String(), `"rung": "cited"`) != 2 {
		t.Errorf("check said:\n%s", out.String())
	}
}

func TestReviewKeepsTheAuthorsWork(t *testing.T) {
	b := newReviewBench(t)
	b.write(reviewedCoverage, "\ufeff"+`[{"verdict":"PASS","citations":[{"sub_req_id":"R-B1.1","then":"x",`+
		`"file_path":"old.go","line":1,"test":"TestRefund"}]},
		{"verdict":"FAIL","sub_req_id":"R-B9.9","reason":"later","note":"mine"}]`)
	b.run("--write --criterion R-B1.1", 0, "1 passed")
	b.SetScript(jt.Turns(jt.Fail("then", "Nothing does it.")))
	b.run("--write", 1, `R-B1.1: FAIL at its "then" clause`)
	raw, results := b.written()
	if len(results) != 3 || !strings.Contains(raw, `"note": "mine"`) || results[2].ID != "R-B1.2" || results[2].Verdict != coverage.Fail {
		t.Fatal(raw)
	}
	if c := results[0].Citations[0]; c.File != "pay/refund.go" || c.Test != "TestRefund" || c.Quote != "o.Balance = 0" {
		t.Error(raw)
	}

	calls := len(b.Calls())
	b.write(reviewedCoverage, "[{")
	b.run("--write", 2, "refunds.json: line 1")
	if len(b.Calls()) != calls {
		t.Error("tokens were spent on results that could not be kept")
	}
}

func TestReviewPassesNothingItCannotStandBehind(t *testing.T) {
	b := newReviewBench(t)
	for _, cite := range []jt.Cite{
		{File: "pay/refund.go", Line: 3},
		{File: "pay/refund.go", Line: 99},
		{File: "pay/refund.go", Line: 5, Clause: "then"},
		{File: reviewedDir + "requirements.md", Line: 5},
	} {
		b.SetScript(jt.Turns(jt.Pass(cite)))
		b.run("--write --criterion R-B1.1", 2, "CANNOT_TELL", "0 passed")
	}
	if _, err := os.Stat(reviewedCoverage); err == nil {
		t.Error("a coverage file was written")
	}
	b.SetScript(jt.Turns(jt.Status(http.StatusBadGateway, "")))
	b.run("", 2, "R-B1.1 is not verified", "502")
	b.run("--criterion R9", 2, "it owes R-B1.1, R-B1.2")
	t.Setenv("SPECWARRANT_MODEL_BUDGET", "100")
	b.run("", 2, "budget")
	t.Setenv("SPECWARRANT_MODEL", "")
	b.run("", 2, "set SPECWARRANT_MODEL")
}

func TestReviewAnswersAVerifyRequest(t *testing.T) {
	b := newReviewBench(t)
	ask := func(id, dir string, code int, want string) coverage.Result {
		t.Helper()
		b.write("request.json", fmt.Sprintf(`{"sub_req_id":%q,"plan_path":%q,"contracts_path":null,"diff":"+the diff given"}`,
			id, dir+"plan.json"))
		var r coverage.Result
		if err := json.Unmarshal([]byte(b.run("--request request.json", code, want)), &r); err != nil {
			t.Fatal(err)
		}
		return r
	}
	for _, r := range []coverage.Result{
		ask("R-B7.7", reviewedDir, 1, "exactly one criterion"),
		ask("R-B1.1", "nowhere/", 1, "found no requirements.md"),
		ask("", reviewedDir, 1, "needs a sub_req_id"),
	} {
		if r.Verdict != coverage.Fail || len(b.Calls()) > 0 {
			t.Errorf("%+v after %d calls", r, len(b.Calls()))
		}
	}
	// The diff given does not show the cited file, so the model must read it.
	b.SetScript(jt.Turns(jt.Tool("read_file", `{"path": "pay/refund.go"}`), jt.Pass(reviewedLine)))
	r := ask("R-B1.1", reviewedDir, 0, `"given": "a paid order"`)
	if r.Verdict != coverage.Pass || !strings.Contains(b.Calls()[0].Prompt, "+the diff given") {
		t.Errorf("%+v", r)
	}
	b.SetScript(jt.Turns(jt.CannotTell("It is generated.")))
	if r := ask("R-B1.1", reviewedDir, 1, "cannot tell: It is generated."); r.Verdict != coverage.Fail {
		t.Errorf("%+v", r)
	}
	b.write("request.json", "[]")
	b.run("--request request.json", 2, "request.json: expected a JSON object")
}
