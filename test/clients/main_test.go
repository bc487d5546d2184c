// Package clients_test runs real coding agents against the hook. A scripted model
// drives each, with no account, in a network namespace that has only loopback.
package clients_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"specwarrant/internal/cli"
)

const (
	// agentsVariable names the folder of the agents' commands. Those on PATH are not used, since their versions are not pinned.
	agentsVariable = "SPECWARRANT_TEST_AGENTS"
	insideVariable = "SPECWARRANT_TEST_IN_NAMESPACE"
)

// TestMain makes the test binary serve as specwarrant when it is called by that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "specwarrant" {
		os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cannotRun skips the test, or fails it in CI.
func cannotRun(t *testing.T, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

func findAgent(t *testing.T, command string) string {
	t.Helper()
	dir := os.Getenv(agentsVariable)
	if _, err := os.Stat(filepath.Join(dir, command)); dir == "" || err != nil {
		cannotRun(t, "%s is absent; set %s to a node_modules/.bin with the packages of test/clients/package.json", command, agentsVariable)
	}
	return filepath.Join(dir, command)
}

// onLoopbackOnly runs the test again in a new network namespace, and calls body there.
func onLoopbackOnly(t *testing.T, body func()) {
	t.Helper()
	if os.Getenv(insideVariable) != "" {
		interfaces, err := net.Interfaces()
		must(t, err)
		for _, i := range interfaces {
			if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
				t.Fatalf("the namespace has the interface %s", i.Name)
			}
		}
		body()
		return
	}
	isolated := func(command ...string) *exec.Cmd {
		args := []string{"--net", "sh", "-c", `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"`, "sh"}
		if os.Geteuid() != 0 {
			args = append([]string{"--map-root-user"}, args...)
		}
		return exec.CommandContext(t.Context(), "unshare", append(args, command...)...)
	}
	if out, err := isolated("true").CombinedOutput(); err != nil {
		cannotRun(t, "unshare and ip cannot make a network namespace on this %s: %v %s", runtime.GOOS, err, out)
	}
	self, err := os.Executable()
	must(t, err)
	cmd := isolated(self, "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	cmd.Env = append(os.Environ(), insideVariable+"=1")
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("in the namespace: %v\n%s", err, out)
	}
}
