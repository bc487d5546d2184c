package cli

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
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
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "commit": scriptCommit, "expand": scriptExpand, "unlocked": scriptUnlocked,
		},
	})
}

// unlocked FILE waits for the process that has locked the file to end.
func scriptUnlocked(ts *testscript.TestScript, _ bool, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	lock := flock.New(args[0], flock.SetFlag(os.O_RDONLY))
	_, err := lock.TryLockContext(ctx, 10*time.Millisecond)
	ts.Check(err)
	ts.Check(lock.Close())
	ts.Check(os.Remove(args[0]))
}
