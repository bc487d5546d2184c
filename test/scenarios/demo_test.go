package scenarios

import (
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
	for _, want := range []string{"was approved by owner", "R1.2 has no citation", "is paused", "Check: success"} {
		if err != nil || !strings.Contains(string(out), want) {
			t.Fatalf("the demo lacks %q (%v):\n%s", want, err, out)
		}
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
