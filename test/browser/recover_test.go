//go:build unix

package browser_test

import (
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"specwarrant/internal/sandbox/user"
)

// register goes through the first step of setup, and waits for the server that follows it.
func (b tab) register(serve process, organization, account string) {
	b.t.Helper()
	b.open(serve.prints(`(http\S+token=\S+)\n`))
	b.fill("[name=organization]", organization)
	b.press("Register on GitHub")
	b.fill("[name=name]", "gate-of-"+account)
	b.press("Create GitHub App for " + account)
	serve.prints(`(msg=listening)`)
}

func TestSetupOnTheWrongAccountCanStartAgain(t *testing.T) {
	b := newTab(t)
	github := start(t, nil, "sandbox", "--bare", "--in-memory", "--listen", "127.0.0.1:0", "--data", t.TempDir()).prints(`is at (\S+)\n`)
	data, environ := t.TempDir(), []string{"SPECWARRANT_GITHUB_URL=" + github}
	file := filepath.Join(data, "github-app.json")
	serve := start(t, environ, "serve", "--listen", "127.0.0.1:0", "--data", data)
	b.register(serve, "", "owner")
	b.resize(375, 667)
	b.eval(`() => document.querySelector("details").open = true`)
	b.shows("details", "Is owner the wrong account?", "remove github-app.json")
	b.shot("setup-again")
	doctor := start(t, append(environ, "GH_TOKEN=owner", "GITHUB_API_URL="+github+"/api/v3"), "doctor", "acme/shop", "--data", data)
	if err := doctor.cmd.Wait(); err == nil || !strings.Contains(doctor.printed(), "To register one on acme, remove "+file) {
		t.Errorf("doctor ended with %v:\n%s", err, doctor.printed())
	}

	serve.stop()
	must(t, os.Remove(file))
	b.register(start(t, environ, "serve", "--listen", "127.0.0.1:0", "--data", data), "acme", "acme")
	b.press("Install on acme")
	b.press("Install")
	b.shows("h1", "Installed on acme")
	b.shot("setup-protect-phone")
}

func TestASandboxThatLosesItsTerminal(t *testing.T) {
	b := newTab(t)
	// If the tests run under nohup, this keeps the sandbox from inheriting that.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	folder, data := t.TempDir(), t.TempDir()
	box := start(t, nil, "sandbox", "--bare", "--listen", "127.0.0.1:0", "--data", folder)
	address := box.prints(`sandbox is at http://(\S+)\n`)
	serve := func() process {
		return start(t, []string{"SPECWARRANT_GITHUB_URL=http://" + address}, "serve", "--listen", "127.0.0.1:0", "--data", data)
	}
	restart := func() {
		box = start(t, nil, "sandbox", "--bare", "--listen", address, "--data", folder)
		box.prints(`(sandbox is at)`)
	}

	// Killed, it loses the App, and the server says how to go on.
	first := serve()
	b.register(first, "acme", "acme")
	first.stop()
	must(t, box.cmd.Process.Kill())
	if box.cmd.Wait() == nil {
		t.Fatal("the sandbox was not killed")
	}
	restart()
	lost, file := serve(), filepath.Join(data, "github-app.json")
	advice := "killed before it saved them. To register a new one, remove " + file
	if err := lost.cmd.Wait(); err == nil || !strings.Contains(lost.printed(), advice) {
		t.Fatalf("serve ended with %v:\n%s", err, lost.printed())
	}
	must(t, os.Remove(file))
	second := serve()
	b.register(second, "acme", "acme")
	second.stop()

	// A terminal that closes sends two hangups.
	must(t, box.cmd.Process.Signal(syscall.SIGHUP))
	must(t, box.cmd.Process.Signal(syscall.SIGHUP))
	must(t, box.cmd.Wait())
	restart()
	serve().prints(`(GitHub knows the App)[\s\S]*listening`)
}

func TestNohupStillOutlivesItsTerminal(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	box := watch(t, exec.Command("nohup", self, "sandbox", "--bare", "--in-memory", "--listen", "127.0.0.1:0", "--data", t.TempDir()))
	dev := user.New(box.prints(`sandbox is at (\S+)\n`), "dev")
	must(t, box.cmd.Process.Signal(syscall.SIGHUP))
	// A sandbox that stopped would not last through these.
	for range 200 {
		must(t, dev.Do(t.Context(), http.MethodGet, "pulls", nil, nil))
	}
}
