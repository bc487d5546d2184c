package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"specwarrant/internal/sandbox/fixtures"
)

// TestCosignVerifiesAWarrant runs the manual's recipe as it is written, from $WORK/recipe.sh.
func TestCosignVerifiesAWarrant(t *testing.T) {
	fixtures.NeedPrograms(t, "cosign", "jq")
	_, section, _ := strings.Cut(projectFile(t, "docs/formats.md"), "## Verify with cosign")
	_, recipe, _ := strings.Cut(section, "```sh\n")
	recipe, _, _ = strings.Cut(recipe, "```")
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/cosign.txtar"}, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			return errors.Join(setUpScript(env), os.WriteFile(filepath.Join(env.WorkDir, "recipe.sh"), []byte(recipe), 0o600))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"approve": scriptApprove, "expand": scriptExpand, "exits": scriptExits,
		},
	})
}
