package cli

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestProve runs the command on real repositories. The scripts share this user's build cache, as they would else
// compile the standard library.
func TestProve(t *testing.T) {
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/prove", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GOCACHE", strings.TrimSpace(string(cache)))
			return setUpScript(env)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": scriptExits, "commit": scriptCommit, "expand": scriptExpand},
	})
}
