package browser_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"specwarrant/internal/cli"
	"specwarrant/internal/sandbox/user"
)

// process is a running specwarrant command.
type process struct {
	t       *testing.T
	cmd     *exec.Cmd
	console string
}

func start(t *testing.T, environ []string, args ...string) process {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	return watch(t, exec.Command(self, args...), append(environ, "PATH="+os.Getenv("PATH"))...)
}

// watch starts a command, which is interrupted when the test ends.
func watch(t *testing.T, cmd *exec.Cmd, environ ...string) process {
	t.Helper()
	console, err := os.Create(filepath.Join(t.TempDir(), "console"))
	must(t, err)
	p := process{t, cmd, console.Name()}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = environ, console, console
	must(t, errors.Join(p.cmd.Start(), console.Close()))
	t.Cleanup(p.stop)
	return p
}

func (p process) stop() {
	if p.cmd.ProcessState == nil {
		if err := errors.Join(p.cmd.Process.Signal(os.Interrupt), p.cmd.Wait()); err != nil || p.t.Failed() || testing.Verbose() {
			p.t.Logf("%s printed:\n%s", p.cmd, p.printed())
			must(p.t, err)
		}
	}
}

func (p process) printed() string {
	text, err := os.ReadFile(p.console)
	must(p.t, err)
	return string(text)
}

// prints waits for a match on the console, and returns its group.
func (p process) prints(pattern string) string {
	p.t.Helper()
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(p.printed()); match != nil {
			return match[1]
		}
	}
	p.t.Fatalf("the console lacks %s:\n%s", pattern, p.printed())
	return ""
}

func TestTheTenMinutePath(t *testing.T) {
	b, stranger := newTab(t), newTab(t)
	github := start(t, nil, "sandbox", "--bare", "--listen", "127.0.0.1:0", "--data", t.TempDir()).prints(`sandbox is at (\S+)\n`)
	data := t.TempDir()
	serve := start(t, []string{"SPECWARRANT_GITHUB_URL=" + github, "SPECWARRANT_LOG_LEVEL=debug"},
		"serve", "--listen", "127.0.0.1:0", "--data", data)
	// Under another name the two are different sites, as they are in real use.
	link := strings.Replace(serve.prints(`(http\S+token=\S+)\n`), "127.0.0.1", "localhost", 1)
	app, token, _ := strings.Cut(link, "/setup?token=")

	b.open(link)
	b.shot("setup")
	stranger.open(link)
	stranger.shows("h1", "Open the link from the console")
	const attack = `"><b id=planted>acme`
	b.eval(`() => { document.querySelector("[name=mode][value=enforce]").click(); return "" }`)
	b.fill("[name=organization]", attack)
	b.press("Register on GitHub")
	b.shows("[role=alert]", "name alone")
	kept := b.eval(`() => document.querySelector("#planted") ? "" : document.querySelector("[name=organization]").value`)
	if kept != attack {
		t.Errorf("the field holds %q", kept)
	}
	b.fill("[name=organization]", "acme")
	b.press("Register on GitHub")
	if referrer := b.eval(`() => document.referrer`); referrer != "" {
		t.Errorf("GitHub was told the referrer %q", referrer)
	}
	b.fill("[name=name]", "Gate <i>one</i>")
	b.press("Create GitHub App for acme")
	b.shows("h1", "Gate <i>one</i> is registered")
	b.shot("setup-done")
	address := serve.prints(`msg=listening address="(\S+)"`)
	if logged := serve.prints(`not installed yet.* install="(\S+)"`); logged != github+"/apps/gate-i-one-i/installations/new" {
		t.Errorf("the log says to install it at %s", logged)
	}
	b.reload()
	b.shows("[aria-current]", "Install")
	b.press("Install on acme")
	b.press("Install")
	b.shows("h1", "Installed on acme")
	b.shows("[aria-current]", "Protect")
	b.shows(".next", "specwarrant init", "specwarrant protect acme/REPO", "Open the inbox")
	b.shot("setup-protect")

	t.Setenv("GH_TOKEN", "owner")
	t.Setenv("GITHUB_API_URL", github+"/api/v3")
	t.Setenv("SPECWARRANT_DATA", data)
	var said bytes.Buffer
	if code := cli.Main([]string{"protect", "acme/shop"}, nil, &said, &said); code != 0 {
		t.Fatalf("protect exited %d: %s", code, &said)
	}
	t.Log(&said)

	propose(t, user.New(github, "agent"), user.NewPull{Title: "Refunds"}, specText)
	b.open(github)
	b.press("Refunds")
	b.awaits(".ask", "Approve spec")
	b.press("Merge pull request")
	b.shows("[role=alert]", "GitHub refused", "specwarrant")
	b.press("Approve spec")
	b.awaits(".ask", "Passed")
	b.press("Merge pull request")
	b.shows(".meta", "Merged")

	b.open(link)
	b.shows("body", "Setup is closed")
	serve.stop()
	if n := strings.Count(serve.printed(), token); n != 1 {
		t.Errorf("the console shows the token %d times", n)
	}
	again := start(t, nil, "serve", "--listen", address, "--data", data)
	again.prints(`(GitHub knows the App)" app=gate-i-one-i[\s\S]*listening`)
	b.open(app + "/setup")
	b.shows("body", "Setup is closed")
}
