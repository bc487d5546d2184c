package scenarios

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/demo"
	"specwarrant/internal/sandbox/harness"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "specwarrant", "demo")
	cmd.Dir = t.TempDir()
	// A user's own repository, token and settings have no part in it.
	cmd.Env = append(cmd.Environ(), "GIT_DIR=nowhere", "GH_TOKEN=mine", "SPECWARRANT_DATABASE_URL=nonsense", "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	for _, want := range []string{
		"was approved by owner", "R1.2 is not proven", "R1.1 is proven", "approval-tests-changed", "is paused", "Check: success",
	} {
		if err != nil || !strings.Contains(string(out), want) {
			t.Fatalf("the demo lacks %q (%v):\n%s", want, err, out)
		}
	}
}

func TestDemoWithoutGo(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	git, err := exec.LookPath("git")
	if err := errors.Join(err, os.Symlink(git, filepath.Join(bin, "git"))); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "specwarrant", "demo")
	cmd.Env = append(cmd.Environ(), "PATH="+bin, "GORACE=atexit_sleep_ms=0")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "R1.2 is cited at billing/refund.go:6") {
		t.Fatalf("%v:\n%s", err, out)
	}
}

func TestDemoFailsWhenAStepGoesOtherwise(t *testing.T) {
	t.Parallel()
	program, err := exec.LookPath("specwarrant")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	r, err := harness.Start(t.Context(), harness.Options{Sandbox: sandbox.Options{Dir: filepath.Join(dir, "data")}})
	if err != nil {
		t.Fatal(err)
	}
	r.SetFaults(sandbox.Faults{LoseWebhooks: 1})
	err = demo.Play(t.Context(), r, demo.Options{Program: program, Dir: dir, Print: func(string) {}})
	if err == nil || !strings.Contains(err.Error(), "step 3") {
		t.Errorf("with no webhooks, the demo ended with %v", err)
	}
	if err := r.Close(); err != nil {
		t.Error(err)
	}
}
