package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-github/v62/github"

	"specwarrant/checks"
	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/record/warrant"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/conform"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
)

const (
	refundPath = "specs/refunds/spec.md"
	refundText = "---\nrisk: medium\napproach: Reverse the charge.\n---\n## Acceptance criteria\n\n" +
		"- Given a paid order, when it is refunded, then the balance is zero\n"
	// patience bounds each wait of a test, on however slow a machine.
	patience = 2 * time.Minute
)

// desk is someone at a terminal, with a sandbox and the App behind it.
type desk struct {
	*testing.T
	harness   *harness.Harness
	me, owner user.Client
	dir       string
	env       []string
	// intercept, if set, may answer the command's calls in the sandbox's place.
	intercept *atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newDesk(t *testing.T, login string) desk {
	t.Parallel()
	data := t.TempDir()
	r, err := harness.Start(t.Context(), harness.Options{Sandbox: sandbox.Options{Dir: data}})
	if err != nil {
		t.Fatal(err)
	}
	d := desk{T: t, harness: r, me: user.New(r.URL(), login), owner: user.New(r.URL(), "owner"), dir: t.TempDir()}
	t.Cleanup(func() { d.must(r.Close()) })
	conform.WatchIfPresent(t, r.Server)

	target, err := url.Parse(r.URL())
	d.must(err)
	d.intercept = new(atomic.Pointer[func(http.ResponseWriter, *http.Request) bool])
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if answer := d.intercept.Load(); answer == nil || !(*answer)(w, req) {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, req)
		}
	}))
	t.Cleanup(front.Close)

	home := t.TempDir()
	d.must(os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitConfig), 0o600))
	d.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(d.dir),
		"GORACE=atexit_sleep_ms=0", "GH_TOKEN=" + login, "GITHUB_API_URL=" + front.URL + "/api/v3",
	}
	ring, err := warrant.Load(data)
	d.must(err)
	d.done(d.owner.Write(t.Context(), "main", map[string]string{
		config.PolicyPath: fmt.Sprintf("version: 1\napproval: {settle: 0s}\nkeys: [%q]\n", ring.Public()[0]),
	}))
	return d
}

func (d desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// done takes the results of a user's act, and lets the App finish with it.
func (d desk) done(_ any, err error) {
	d.Helper()
	d.must(err)
	ctx, cancel := context.WithTimeout(d.Context(), patience)
	defer cancel()
	d.must(d.harness.Settle(ctx))
}

func (d desk) with(env ...string) desk {
	d.env = append(d.env[:len(d.env):len(d.env)], env...)
	return d
}

func (d desk) git(args ...string) string {
	d.Helper()
	cmd := exec.CommandContext(d.Context(), "git", args...)
	cmd.Dir, cmd.Env = d.dir, d.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (d desk) write(path, content string) {
	d.must(os.MkdirAll(filepath.Dir(filepath.Join(d.dir, path)), 0o750))
	d.must(os.WriteFile(filepath.Join(d.dir, path), []byte(content), 0o600))
}

func (d desk) push(path, content string) {
	d.write(path, content)
	d.git("add", "-A")
	d.git("commit", "-q", "-m", "Change "+path)
	d.git("push", "-q", "-u", "origin", "HEAD")
}

// propose clones from, and opens a draft with one file from the branch feat/work.
func (d desk) propose(from user.Client, path, content string) {
	d.git("clone", "-q", from.GitURL(), ".")
	d.git("switch", "-q", "-c", "feat/work")
	d.push(path, content)
	owner, _, _ := strings.Cut(from.Repo, "/")
	d.done(d.me.Open(d.Context(), user.NewPull{Head: owner + ":feat/work", Draft: true}))
}

// job is a running command.
type job struct {
	desk
	cmd    *exec.Cmd
	stdout strings.Builder
	mu     sync.Mutex
	stderr bytes.Buffer
}

func (j *job) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.stderr.Write(p)
}

func (d desk) start(stdin io.Reader, args ...string) *job {
	ctx, cancel := context.WithTimeout(d.Context(), patience)
	d.Cleanup(cancel)
	j := &job{desk: d, cmd: exec.CommandContext(ctx, "specwarrant", args...)}
	j.cmd.Dir, j.cmd.Env, j.cmd.Stdin, j.cmd.Stdout, j.cmd.Stderr = d.dir, d.env, stdin, &j.stdout, j
	d.must(j.cmd.Start())
	return j
}

func (d desk) until(what string, holds func() bool) {
	d.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatalf("never saw %s", what)
		}
	}
}

// says waits for a line of progress.
func (j *job) says(text string) {
	j.Helper()
	j.until(text, func() bool {
		j.mu.Lock()
		defer j.mu.Unlock()
		return strings.Contains(j.stderr.String(), text)
	})
}

// ends wants an exit code and each text, or its absence after a "!". It returns standard output.
func (j *job) ends(code int, texts ...string) string {
	j.Helper()
	err := j.cmd.Wait()
	all := j.stdout.String() + j.stderr.String()
	if j.cmd.ProcessState.ExitCode() != code {
		j.Fatalf("%v: %v, want exit %d\n%s", j.cmd.Args, err, code, all)
	}
	for _, text := range texts {
		if plain, absent := strings.CutPrefix(text, "!"); strings.Contains(all, plain) == absent {
			j.Errorf("%v: want %q in\n%s", j.cmd.Args, text, all)
		}
	}
	return j.stdout.String()
}

func (d desk) run(args ...string) *job { return d.start(nil, args...) }

func (d desk) edit() *job {
	return d.start(strings.NewReader(fmt.Sprintf(`{"tool_name":"Write","tool_input":{"file_path":%q}}`,
		filepath.Join(d.dir, "refund.go"))), "hook")
}

func (d desk) unprotect() {
	var sets []struct{ ID int64 }
	d.must(d.owner.Do(d.Context(), http.MethodGet, "rulesets", nil, &sets))
	for _, set := range sets {
		d.must(d.owner.Do(d.Context(), http.MethodDelete, fmt.Sprint("rulesets/", set.ID), nil, nil))
	}
}

func TestStatusFollowsTheCheck(t *testing.T) {
	d := newDesk(t, "agent")
	d.propose(d.me, refundPath, refundText)
	d.run("status").ends(1, "approval-missing", "Spec refunds")

	run, err := d.me.Check(t.Context(), user.Head(1), "specwarrant")
	d.must(err)
	printed := d.run("status", "--json").ends(1)
	if !json.Valid([]byte(printed)) || !strings.HasSuffix(run.GetOutput().GetText(), "```json\n"+printed+"```") {
		t.Errorf("--json is not the check's own block:\n%s", printed)
	}

	d.done(d.owner.Approve(t.Context(), 1))
	d.git("switch", "-q", "-c", "other", "origin/main")
	d.run("status").ends(2, "no pull request from branch other")
	d.run("status", "#1").ends(0, "approved by owner")
	d.edit().ends(2, "no approved spec")

	d.git("switch", "-q", "feat/work")
	d.git("branch", "-m", "renamed")
	d.run("status").ends(0)
	d.edit().ends(0)

	d.done(nil, d.me.Close(t.Context(), 1))
	d.run("status").ends(1, "closed without being merged")
}

func TestStatusArguments(t *testing.T) {
	d := newDesk(t, "dev")
	d.propose(d.me, "README.md", "Hello\n")
	direct := d.with("GITHUB_API_URL=" + d.harness.URL() + "/api/v3")
	d.with("GH_TOKEN=", "GITHUB_TOKEN=dev").run("status").ends(0, "exempt")

	tools := t.TempDir()
	d.must(os.WriteFile(filepath.Join(tools, "gh"), []byte("#!/bin/sh\ntest \"$1 $2\" = 'auth token' && echo \"$LOGGED_IN\"\n"), 0o700))
	withGH := d.with("GH_TOKEN=", "PATH="+tools+string(os.PathListSeparator)+os.Getenv("PATH"))
	withGH.with("LOGGED_IN=dev").run("status").ends(0)
	withGH.run("status").ends(2, "set GH_TOKEN")
	d.with("GH_TOKEN=nobody").run("wait").ends(2, "refused the token", "!Waiting")

	d.run("wait", "99").ends(2, "acme/shop#99", "!Waiting")
	d.run("status", "one").ends(2, "not a pull request")
	d.run("status", "--repo", "../shop").ends(2, "give OWNER/REPO")
	d.run("wait", "--for", "merge").ends(2, "approval or pass")
	d.run("status", d.harness.URL()+"/acme/shop/pull/1").ends(2, "set GITHUB_API_URL")
	d.git("switch", "-q", "--detach")
	d.run("status").ends(2, "no branch is checked out")

	direct.dir = t.TempDir()
	direct.run("status", "1").ends(2, "--repo")
	direct.run("status", "1", "--repo", "acme/shop").ends(0)
	direct.run("status", d.harness.URL()+"/acme/shop/pull/1/files").ends(0)
}

func TestStatusBelievesOnlyTheApp(t *testing.T) {
	d := newDesk(t, "agent")
	d.propose(d.me, refundPath, refundText)
	head := d.git("rev-parse", "HEAD")
	green := checks.Render(gate.Decision{Report: gate.Report{Version: 1, Verdict: gate.Pass, Route: gate.Exempt, Head: head}},
		checks.Context{PR: 1})
	post := func(externalID string) {
		d.done(d.me.As("verifier").PostCheck(t.Context(), github.CreateCheckRunOptions{
			Name: "specwarrant", HeadSHA: head, Conclusion: &green.Conclusion, ExternalID: &externalID,
			Output: &github.CheckRunOutput{Title: &green.Title, Summary: &green.Summary, Text: &green.Text},
		}))
	}
	post(green.ExternalID)
	d.run("status").ends(1, "approval-missing")
	d.unprotect()
	d.run("status").ends(2, "both post the check", "specwarrant protect acme/shop")
	post("job-7")
	d.run("status").ends(1, "approval-missing")
}

func TestStatusOnAnotherBase(t *testing.T) {
	d := newDesk(t, "dev")
	d.propose(d.me, "README.md", "Hello\n")
	d.done(d.owner.Write(t.Context(), "release", map[string]string{"VERSION": "1\n"}))
	d.must(d.harness.StopApp())
	d.must(d.me.Edit(t.Context(), 1, user.Edit{Base: "release"}))
	d.run("status").ends(2, "has not checked")
	d.must(d.harness.StartApp(t.Context()))
	d.run("wait", "--for", "pass").ends(0, "exempt")
}
