// Package gh_test drives the sandbox with GitHub's real CLI.
package gh_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/conform"
	"specwarrant/internal/sandbox/fixtures"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
)

// version is the one that .ci/run installs. Each release of gh has queries of its own.
const version = "2.102.0"

// terminal is one person's shell in a clone of acme/shop.
type terminal struct {
	t       *testing.T
	box     *harness.Harness
	dir     string
	environ []string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start gives the agent's terminal, on a sandbox whose traffic is held to GitHub's schemas.
func start(t *testing.T) terminal {
	t.Helper()
	fixtures.NeedPrograms(t, "gh", "git")
	t.Parallel()
	box, err := harness.Start(t.Context(), harness.Options{Sandbox: sandbox.Options{Dir: t.TempDir()}})
	must(t, err)
	gh, err := box.ServeGH()
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(gh.Close(), box.Close())) })
	conform.WatchIfPresent(t, box.Server)
	home := t.TempDir()
	agent := terminal{t, box, home, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1",
		"GH_CONFIG_DIR=" + gh.ConfigDir, "GH_NO_UPDATE_NOTIFIER=1", "GH_TELEMETRY=false",
	}}
	if found := agent.run("gh version"); !strings.Contains(found, " "+version) && os.Getenv("CI") != "true" {
		t.Skipf("this test needs gh %s, and found %s", version, found)
	}
	agent.run("gh version", " "+version)
	agent.run("git config --global user.name agent && git config --global user.email agent@example.com")
	agent.run("git config --global maintenance.auto false && git clone " + user.New(box.URL(), "agent").GitURL())
	agent.dir = filepath.Join(home, "shop")
	return agent
}

func (term terminal) as(login string) terminal {
	term.environ = append([]string{"GH_ENTERPRISE_TOKEN=" + login}, term.environ...)
	return term
}

// exits runs a line of shell, checks its status and what it printed, and lets the App answer.
func (term terminal) exits(status int, line string, wants ...string) string {
	term.t.Helper()
	ctx, cancel := context.WithTimeout(term.t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-ec", line)
	cmd.Dir, cmd.Env = term.dir, term.environ
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		term.t.Fatalf("%s: want exit %d, got %v:\n%s", line, status, err, out)
	}
	for _, want := range wants {
		if !strings.Contains(string(out), want) {
			term.t.Errorf("%s did not print %q:\n%s", line, want, out)
		}
	}
	must(term.t, term.box.Settle(ctx))
	return string(out)
}

func (term terminal) run(line string, wants ...string) string {
	term.t.Helper()
	return term.exits(0, line, wants...)
}

// sees checks a jq expression over some fields of the first pull request.
func (term terminal) sees(fields, expression, want string) {
	term.t.Helper()
	if got := term.run("gh pr view 1 --json " + fields + " --jq '" + expression + "'"); got != want+"\n" {
		term.t.Errorf("%s is %s, want %s", expression, got, want)
	}
}

// push commits what the line of shell changes to a branch.
func (term terminal) push(branch, line string) {
	term.t.Helper()
	term.run("git switch -C " + branch + "\n" + line + "\ngit add -A\ngit commit -m 'Do the work' -m Why\ngit push -u origin HEAD")
}
