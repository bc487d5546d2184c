package js

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/evidence/prove/process"
)

const (
	instrumenter = "@stryker-mutator/instrumenter"
	planLimit    = 2 * time.Minute
)

//go:embed scripts/*.cjs
var scripts embed.FS

// plan holds the probes and mutants of the changed files, each known by its index. scripts/plan.d.ts describes it.
type plan struct {
	Probes []struct {
		File  string
		Lines []int
	}
	Mutants []mutant
}

type mutant struct {
	File, Kind    string
	Line, Probe   int
	Before, After string
}

type changedFile struct {
	Name    string `json:"name"`
	Path    string `json:"path"`
	Changed []int  `json:"changed"`
}

// makePlan leaves the scripts and the plan in home/scripts, where each test run finds them.
func makePlan(ctx context.Context, home, stryker, root string, changed prove.Lines) (plan, error) {
	if err := os.CopyFS(home, scripts); err != nil {
		return plan{}, err
	}
	files := []changedFile{}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		if sourceFile.MatchString(name) && !strings.HasSuffix(name, ".d.ts") {
			files = append(files, changedFile{Name: name, Path: filepath.Join(root, name), Changed: changed[name]})
		}
	}
	dir := filepath.Join(home, "scripts")
	request, err := json.Marshal(files)
	if err != nil {
		return plan{}, err
	}
	if err := os.WriteFile(filepath.Join(dir, "files.json"), request, 0o600); err != nil {
		return plan{}, err
	}
	args := []string{"node", "analyze.cjs", stryker, "files.json", "plan.json"}
	ended, err := process.Run(ctx, process.Command{Args: args, Dir: dir, Limit: planLimit})
	switch {
	case err != nil:
		return plan{}, err
	case ended.TimedOut:
		return plan{}, fmt.Errorf("listing the mutants with Stryker took more than %s", planLimit)
	case ended.Code != 0:
		return plan{}, fmt.Errorf("list the mutants with Stryker: %s", excerpt(ended.Output))
	}
	var p plan
	err = readJSON(filepath.Join(dir, "plan.json"), &p)
	return p, err
}

func readJSON[T plan | report](name string, into *T) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
