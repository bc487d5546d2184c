package pytest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"

	"specwarrant/internal/evidence/prove/process"
)

// probe prints the interpreter's own path, which saves going through a version manager's shim on every run.
const probe = `import importlib.util, sys
print("\nfound", *(importlib.util.find_spec(name) is not None for name in ("pytest", "coverage")), sys.executable)`

// Interpreter returns the first Python that has pytest, for the project in dir.
func Interpreter(ctx context.Context, root, dir string) (string, error) {
	for _, candidate := range candidates(root, dir) {
		python, err := exec.LookPath(candidate)
		if err != nil {
			continue
		}
		result, err := process.Run(ctx, process.Command{
			Args: []string{python, "-B", "-c", probe}, Dir: filepath.Join(root, dir), Limit: time.Minute,
		})
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		_, rest, hasPytest := strings.Cut(result.Output, "\nfound True ")
		if err != nil || !hasPytest {
			continue
		}
		hasCoverage, python, _ := strings.Cut(strings.TrimSpace(rest), " ")
		if hasCoverage != "True" {
			return "", fmt.Errorf("%s has pytest but not coverage.py, which tells what a test runs; "+
				"install it with `%[1]s -m pip install pytest-cov`, or Debian's python3-pytest-cov", python)
		}
		return python, nil
	}
	return "", errors.New("found no Python with pytest in .venv, venv, VIRTUAL_ENV or PATH; " +
		"install it with `python3 -m pip install pytest pytest-cov`, or Debian's python3-pytest and python3-pytest-cov")
}

// candidates lists interpreters, the project's own first. They need not exist.
func candidates(root, dir string) []string {
	var environments, found []string
	for ; ; dir = path.Dir(dir) {
		environments = append(environments, filepath.Join(root, dir, ".venv"), filepath.Join(root, dir, "venv"))
		if dir == "." {
			break
		}
	}
	if active := os.Getenv("VIRTUAL_ENV"); active != "" {
		environments = append(environments, active)
	}
	for _, environment := range environments {
		found = append(found, filepath.Join(environment, "bin", "python"), filepath.Join(environment, "Scripts", "python.exe"))
	}
	if script, err := exec.LookPath("pytest"); err == nil {
		found = append(found, interpreterOf(script))
	}
	return append(found, "python3", "python")
}

// interpreterOf returns the Python that a script's first line names, or else the one beside the script.
func interpreterOf(script string) string {
	beside := filepath.Join(filepath.Dir(script), "python")
	file, err := os.Open(script)
	if err != nil {
		return beside
	}
	defer func() { _ = file.Close() }()
	line, _ := bufio.NewReader(io.LimitReader(file, 1024)).ReadString('\n')
	command, isScript := strings.CutPrefix(line, "#!")
	for word := range strings.FieldsSeq(command) {
		if isScript && strings.HasPrefix(filepath.Base(word), "python") {
			return word
		}
	}
	return beside
}
