// Package pytest proves criteria whose tests pytest runs. A mutant replaces its file as Python imports it, so nothing is
// copied, and it takes effect however the project is installed. The folder python holds that side of the work.
package pytest

import (
	"context"
	"embed"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/evidence/prove/scratch"
)

//go:embed python/*.py
var scripts embed.FS

// projectFiles mark the folder of a Python project.
var projectFiles = []string{"pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg", "setup.py", "Pipfile"}

// Runner is the prove.Runner for pytest, which also runs unittest's tests.
type Runner struct{}

// Find takes every Python file.
func (Runner) Find(root, testFile string) (string, bool) {
	if path.Ext(testFile) != ".py" {
		return "", false
	}
	dir := path.Dir(testFile)
	for dir != "." && !isProject(filepath.Join(root, dir)) {
		dir = path.Dir(dir)
	}
	return dir, true
}

func isProject(dir string) bool {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	// A folder of tests may list requirements of its own.
	holdsTests := filepath.Base(dir) == "tests" || filepath.Base(dir) == "test"
	return slices.ContainsFunc(projectFiles, has) || (has("requirements.txt") && !holdsTests)
}

// Open finds the project's interpreter.
func (Runner) Open(ctx context.Context, w prove.Workspace) (prove.Project, error) {
	python, err := Interpreter(ctx, w.Root, w.Dir)
	if err != nil {
		return nil, err
	}
	dir, err := scratch.NewDir()
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(dir.Path, scripts); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return &project{Workspace: w, python: python, scratch: dir}, nil
}
