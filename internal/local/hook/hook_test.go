package hook_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/local/checkout"
	"specwarrant/internal/local/hook"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
)

// The hook's behaviour is tested through the command, in internal/cli.

type panicking struct{ io.Reader }

func TestPanicBlocks(t *testing.T) {
	if err := hook.Run(t.Context(), panicking{}, time.Now()).Err; err == nil || !strings.Contains(err.Error(), "blocked") {
		t.Errorf("got %v", err)
	}
}

func TestAnInputThatStaysOpenDoesNotHang(t *testing.T) {
	for sent, want := range map[string]string{
		``:                     "no tool call came",
		`{"tool_name":`:        "never ended",
		`{"tool_name":"Read"}`: "<nil>",
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			open, writer := io.Pipe()
			context.AfterFunc(t.Context(), func() { _ = writer.Close() })
			answer := hook.Run(ctx, io.MultiReader(strings.NewReader(sent), open), time.Now())
			if got := fmt.Sprint(answer.Err); !strings.Contains(got, want) {
				t.Errorf("after %q got %s, want %s", sent, got, want)
			}
		})
	}
}

// BenchmarkProcess times the whole binary in a repository of 50,000 files and
// 100 delivered specs.
func BenchmarkProcess(b *testing.B) {
	binary, dir := filepath.Join(b.TempDir(), "specwarrant"), b.TempDir()
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	run := func(in string, args ...string) {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = in
		if in != "" {
			cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v: %v\n%s", args, err, out)
		}
	}
	write := func(path, content string) {
		must(os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o750))
		must(os.WriteFile(filepath.Join(dir, path), []byte(content), 0o600))
	}
	run("", "go", "build", "-o", binary, "specwarrant/cmd/app")
	ring, err := warrant.Open(b.TempDir())
	must(err)
	write(".github/specwarrant.yml", fmt.Sprintf(
		"version: 1\nrules: [{name: fixes, paths: [\"lib/**\"], types: [bug], route: verify}]\nkeys: [%q]\n", ring.Public()[0]))
	for i := range 50000 {
		write(fmt.Sprintf("src/%d/%d.go", i/100, i), "package p\n")
	}
	for i := range 100 {
		id := fmt.Sprint("old-", i)
		write(claim.Path(id), string(claim.New(id, id, "specs/"+id+".md", "agent[bot]", time.Now())))
		write("specs/"+id+".md", "## Acceptance criteria\n\n- Given an order, when it is refunded, then the balance is zero\n")
		write(coverage.Path(id), `[{"verdict": "PASS", "citations": [{"sub_req_id": "AC-1", "given": "an order",
			"when": "it is refunded", "then": "the balance is zero", "file_path": "src/0/0.go", "line": 1}]}]`)
	}
	run(dir, "git", "init", "-q", "-b", "main")
	run(dir, "git", "add", "-A")
	run(dir, "git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", "-c", "gc.auto=0", "commit", "-q", "-m", "start")

	const path = "specs/fix/spec.md"
	write(path, "---\ntype: bug\n---\n## Acceptance criteria\n\n- When it is refunded, then the balance is zero\n")
	s, _, err := checkout.ClaimedSpec(dir, path)
	must(err)
	signed, err := ring.Sign(warrant.Statement{
		RepoID: 1, Repo: "acme/shop", Claim: "fix", Path: path, Digest: s.Digest,
		Approvers: []ledger.Actor{{ID: 2, Login: "owner"}}, At: time.Now(),
	})
	must(err)
	approved, err := claim.Approve(claim.New("fix", "approved", path, "agent[bot]", time.Now()),
		claim.Approval{At: time.Now(), By: "owner", SpecFile: path, Warrant: signed})
	must(err)
	write(claim.Path("fix"), string(approved))

	for _, tt := range []struct {
		branch, tool, file string
		code               int
	}{
		// A tool that writes nothing shows what starting the binary costs.
		{"start", "Read", "src/1/new.go", 0},
		{"blocked", "Write", "src/1/new.go", 2},
		{"approved", "Write", "src/1/new.go", 0},
		{"bug", "Write", "lib/new.go", 0},
	} {
		run(dir, "git", "switch", "-q", "-c", tt.branch)
		b.Run(tt.branch, func(b *testing.B) {
			var took []time.Duration
			var cpu time.Duration
			for b.Loop() {
				cmd := exec.Command(binary, "hook")
				cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"tool_name":%q,"tool_input":{"file_path":%q}}`,
					tt.tool, filepath.Join(dir, tt.file)))
				start := time.Now()
				out, err := cmd.CombinedOutput()
				took = append(took, time.Since(start))
				cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
				if cmd.ProcessState.ExitCode() != tt.code || strings.Contains(string(out), "could not judge") {
					b.Fatalf("%v: %s", err, out)
				}
			}
			slices.Sort(took)
			b.ReportMetric(took[len(took)*95/100].Seconds()*1000, "p95-ms")
			// With git's share. Unlike the clock, it says something on a busy machine too.
			b.ReportMetric(cpu.Seconds()*1000/float64(len(took)), "cpu-ms")
		})
	}
}
