// Package gotest proves criteria with `go test`. Mutants reach the compiler through -overlay, so nothing is copied.
package gotest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/evidence/prove/scratch"
)

// Runner takes a module as a project.
type Runner struct{}

// Find implements prove.Runner.
func (Runner) Find(root, testFile string) (dir string, ok bool) {
	if !strings.HasSuffix(testFile, "_test.go") {
		return "", false
	}
	dir, _, ok = moduleOf(root, testFile)
	return dir, ok
}

// moduleOf returns the folder and the name of the nearest module above a file.
func moduleOf(root, file string) (dir, name string, ok bool) {
	for dir = path.Dir(file); ; dir = path.Dir(dir) {
		if data, err := os.ReadFile(filepath.Join(root, dir, "go.mod")); err == nil {
			return dir, modfile.ModulePath(data), true
		}
		if dir == "." {
			return "", "", false
		}
	}
}

// module is an open project.
type module struct {
	prove.Workspace
	scratch *scratch.Dir
	// packageOf holds the import path of each changed Go file, in this module or in another that it may use.
	packageOf map[string]string

	covered memo[*coveredBinary]
	mutants memo[[]candidate]
	// took holds how long each test last ran without a mutant, by its file and full name.
	took sync.Map
}

// Open implements prove.Runner.
func (Runner) Open(_ context.Context, w prove.Workspace) (prove.Project, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, errors.New("go is not on the PATH; install it from https://go.dev/dl")
	}
	dir, err := scratch.NewDir()
	if err != nil {
		return nil, fmt.Errorf("make a scratch folder: %w", err)
	}
	m := &module{Workspace: w, scratch: dir, packageOf: map[string]string{}}
	for file := range w.Changed {
		if path.Ext(file) != ".go" {
			continue
		}
		if home, name, ok := moduleOf(w.Root, file); ok {
			inside := path.Dir(file)
			if home != "." {
				inside = strings.TrimPrefix(inside, home)
			}
			m.packageOf[file] = path.Join(name, inside)
		}
	}
	return m, nil
}

func (m *module) Close() error { return m.scratch.Close() }

func (m *module) abs(name string) string { return filepath.Join(m.Root, filepath.FromSlash(name)) }

// memo computes the value of each key once, however many goroutines ask.
type memo[V any] struct{ values sync.Map }

func (m *memo[V]) get(key string, compute func() (V, error)) (V, error) {
	once, _ := m.values.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}
