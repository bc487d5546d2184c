package browser_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"specwarrant/internal/sandbox/fixtures"
)

// TestTheTutorial runs the tutorial's commands as they are written, but on free ports.
func TestTheTutorial(t *testing.T) {
	fixtures.NeedPrograms(t, "gh")
	b := newTab(t)
	page, err := os.ReadFile("../../docs/tutorial.md")
	must(t, err)
	var blocks []string
	for _, m := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(string(page), -1) {
		blocks = append(blocks, m[1])
	}
	self, err := os.Executable()
	must(t, err)
	bin, folder := t.TempDir(), t.TempDir()
	must(t, os.Symlink(self, filepath.Join(bin, "specwarrant")))
	terminal := func(script string) process {
		cmd := exec.Command("bash", "-e", "-c", script)
		cmd.Dir = folder
		return watch(t, cmd, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"), "HOME="+folder, "GIT_CONFIG_NOSYSTEM=1",
			"GH_NO_UPDATE_NOTIFIER=1", "GH_TELEMETRY=false")
	}

	github := terminal("exec " + blocks[0] + " --listen 127.0.0.1:0").prints(`sandbox is at http://(\S+)\n`)
	serve := terminal("exec env " + strings.ReplaceAll(blocks[1], "127.0.0.1:7700", github) + " --listen 127.0.0.1:0")
	b.open(serve.prints(`(http\S+token=\S+)\n`))
	b.fill("[name=organization]", "acme")
	b.press("Register on GitHub")
	b.press("Create GitHub App for acme")
	ports := strings.NewReplacer("127.0.0.1:7700", github, "127.0.0.1:8080", serve.prints(`msg=listening address="(\S+)"`))
	b.press("Install on acme")
	b.press("Install")

	last := len(blocks) - 1
	work := terminal(ports.Replace(strings.Join(blocks[2:last], "\n")))
	work.prints(`(Waiting: A code owner must approve)`)
	b.open("http://" + github)
	b.press("Greet customers")
	b.press("Merge pull request")
	b.shows("[role=alert]", "GitHub refused")
	b.press("Approve spec")

	work.prints(`was approved by owner[\s\S]*Greet customers[\s\S]*(Waiting: )`)
	b.awaits(".summary", "@acme/api")
	b.press("api-owner")
	b.shows(".ask", "A code owner must review the code")
	b.shot("other-owners")
	b.shows(".note", "The API greets a customer by name")
	b.press("Approve")
	b.awaits(".ask", "Passed")
	if err := work.cmd.Wait(); err != nil {
		t.Fatalf("%v:\n%s", err, work.printed())
	}
	b.press("Merge pull request")
	b.shows(".meta", "Merged")
	serve.prints(`(recorded merge)`)
	audit := terminal(blocks[last])
	audit.prints(`(1 +passed)`)
	must(t, audit.cmd.Wait())

	b.signIn(ports.Replace("http://127.0.0.1:8080"), "api-owner")
	b.shows("header", "api-owner", "Sign out")
}
