package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/rogpeppe/go-internal/testscript"

	"specwarrant/internal/sandbox/fixtures"
)

// runActionScript runs a script that has the action as $WORK/action.yml, and the script of its step "Prove" as $WORK/prove.sh.
// actionlint reads no composite action's steps, so $WORK/steps.yml holds them as a workflow.
func runActionScript(t *testing.T, script string) {
	t.Helper()
	action := projectFile(t, "action.yml")
	type step struct{ Name, Run string }
	var parsed struct {
		Inputs map[string]struct{ Default string }
		Runs   struct{ Steps []step }
	}
	if err := yaml.Unmarshal([]byte(action), &parsed); err != nil {
		t.Fatal(err)
	}
	prove := parsed.Runs.Steps[slices.IndexFunc(parsed.Runs.Steps, func(s step) bool { return s.Name == "Prove" })]
	asWorkflow := "on:\n  workflow_call:\n    inputs:\n"
	for name := range parsed.Inputs {
		asWorkflow += "      " + name + ": {type: string}\n"
	}
	_, steps, _ := strings.Cut(action, "\n  steps:\n")
	asWorkflow += "jobs:\n  action:\n    runs-on: ubuntu-latest\n    steps:\n" + steps
	goCache, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files: []string{script}, RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": scriptExits, "commit": scriptCommit, "expand": scriptExpand},
		Setup: func(env *testscript.Env) error {
			env.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
			write := func(name, content string) error {
				return os.WriteFile(filepath.Join(env.WorkDir, name), []byte(content), 0o600)
			}
			return errors.Join(setUpScript(env), write("action.yml", action), write("prove.sh", prove.Run), write("steps.yml", asWorkflow))
		},
	})
}

func TestActionlintAcceptsTheActionAndTheWorkflow(t *testing.T) {
	fixtures.NeedPrograms(t, "actionlint", "shellcheck")
	runActionScript(t, "testdata/actionlint.txtar")
}

func TestTheActionProvesAPullRequest(t *testing.T) {
	fixtures.NeedPrograms(t, "bash")
	runActionScript(t, "testdata/action.txtar")
}
