package clients_test

import (
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
)

const (
	codeFile = "api/refund.go"
	code     = "package api\n"
	specFile = "specs/refunds/spec.md"
	specText = "# Refunds\n\n## Acceptance criteria\n\n- Given a paid order, when it is refunded, then the balance is zero\n"
	policy   = "version: 1\ndefault_route: review\nrules:\n  - {name: public-api, paths: [\"api/**\"], route: approve}\n"
	reason   = codeFile + " is on the approve route (public-api), and this branch has no approved spec. Next: write the spec"
	// commandLimit only ends a hang. An agent takes a few seconds on an idle machine.
	commandLimit = 5 * time.Minute
)

func TestAnAgentWritesCodeOnlyAfterApproval(t *testing.T) {
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			program := findAgent(t, a.command[0])
			onLoopbackOnly(t, func() { playStory(newDesk(t, a, program)) })
		})
	}
}

func playStory(d *desk) {
	t, ctx := d.t, d.t.Context()
	app, err := harness.Start(ctx, harness.Options{Sandbox: sandbox.Options{Dir: t.TempDir(), Listen: "127.0.0.1:0"}})
	must(t, err)
	defer func() { must(t, app.Close()) }()
	owner, author := user.New(app.URL(), "owner"), user.New(app.URL(), "agent")

	d.run("git", "clone", "-q", owner.GitURL(), ".")
	key := strings.TrimSpace(d.run(d.specwarrant(), "keys", "--data", app.Settings.Data))
	d.write(d.path(".github/specwarrant.yml"), policy+"keys: ['"+key+"']\n")
	d.write(d.path("api/order.go"), code)
	d.write(d.path("specs/refunds/.keep"), "")
	d.run(d.specwarrant(), "init", "--agent", d.agent.wiredAs)
	d.push("main", ":!specs")
	d.run("git", "remote", "set-url", "origin", author.GitURL())
	d.run("git", "switch", "-q", "-c", "refunds")

	requests := d.prompt(d.agent.create(d.path(codeFile), code), d.agent.create(d.path(specFile), specText))
	d.expect("before approval", codeFile, "")
	d.expect("before approval", specFile, specText)
	if !strings.Contains(requests[1], reason) {
		t.Fatalf("the model was not told %q:\n%s", reason, d.printed)
	}

	d.push("refunds", specFile)
	number, err := author.Open(ctx, user.NewPull{Head: "refunds", Title: "Refund an order", Draft: true})
	must(t, err)
	must(t, app.Settle(ctx))
	_, err = owner.Approve(ctx, number)
	must(t, err)
	must(t, app.Settle(ctx))
	d.run("git", "pull", "-q", "--ff-only", "origin", "refunds")
	must(t, os.RemoveAll(d.path("notes.txt")))
	d.prompt(d.agent.create(d.path(codeFile), code))
	d.expect("after approval", codeFile, code)

	// On main nothing is approved, so only the lack of the binary lets this edit through.
	d.run("git", "switch", "-q", "main")
	must(t, os.RemoveAll(d.path("notes.txt")))
	must(t, os.Remove(d.specwarrant()))
	d.prompt(d.agent.create(d.path("api/teammate.go"), code))
	d.expect("without specwarrant", "api/teammate.go", code)
}

// desk is one user's machine: a new home folder, a checkout, an agent and its model.
type desk struct {
	t                  *testing.T
	agent              agent
	program, repo, bin string
	env                []string
	model              *model
	// printed is the output of the agent's last run.
	printed string
}

func newDesk(t *testing.T, a agent, program string) *desk {
	d := &desk{t: t, agent: a, program: program, repo: t.TempDir(), bin: t.TempDir(), model: &model{}}
	server := httptest.NewServer(d.model)
	t.Cleanup(server.Close)
	self, err := os.Executable()
	must(t, err)
	must(t, os.Symlink(self, d.specwarrant()))

	// An agent may leave a process that still writes here, which would fail the removal of a t.TempDir.
	home, err := os.MkdirTemp("", "agent-home-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	fill := strings.NewReplacer("$URL", server.URL, "$REPO", d.repo).Replace
	for path, content := range a.home {
		d.write(filepath.Join(home, path), fill(content))
	}
	d.write(filepath.Join(home, ".gitconfig"), "[user]\nname = dev\nemail = dev@example.com\n[maintenance]\nauto = false\n")

	path := d.bin + ":" + strings.Join(slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "specwarrant"))
		return err == nil
	}), ":")
	// Codex runs its hooks in a login shell, which resets PATH.
	d.write(filepath.Join(home, ".profile"), "PATH='"+path+"'\n")
	d.env = []string{"HOME=" + home, "PATH=" + path, "GIT_CONFIG_NOSYSTEM=1"}
	for _, setting := range a.env {
		d.env = append(d.env, fill(setting))
	}
	return d
}

func (d *desk) specwarrant() string { return filepath.Join(d.bin, "specwarrant") }

func (d *desk) path(file string) string { return filepath.Join(d.repo, file) }

func (d *desk) write(path, content string) {
	d.t.Helper()
	must(d.t, os.MkdirAll(filepath.Dir(path), 0o750))
	must(d.t, os.WriteFile(path, []byte(content), 0o600))
}

func (d *desk) run(program string, args ...string) string {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), commandLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = d.repo, d.env, time.Minute
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func (d *desk) push(branch, pathspec string) {
	d.t.Helper()
	d.run("git", "add", "--", pathspec)
	d.run("git", "commit", "-q", "-m", "Change "+branch)
	d.run("git", "push", "-q", "origin", branch)
}

// prompt runs the agent once, and returns what it sent to the model.
func (d *desk) prompt(script ...toolCall) []string {
	d.t.Helper()
	d.model.play(script)
	d.printed = d.run(d.program, d.agent.command[1:]...)
	requests := d.model.play(nil)
	if len(requests) <= len(script) {
		d.t.Fatalf("the agent made %d requests for a script of %d calls:\n%s", len(requests), len(script), d.printed)
	}
	return requests
}

// expect wants a file to have that content, or with none to be absent.
func (d *desk) expect(when, file, want string) {
	d.t.Helper()
	got, err := os.ReadFile(d.path(file))
	if string(got) != want || (want == "" && err == nil) {
		d.t.Fatalf("%s, %s holds %q (%v), want %q:\n%s", when, file, got, err, want, d.printed)
	}
}
