// Package js proves with Vitest and Jest, in JavaScript and TypeScript.
//
// Stryker's instrumenter lists the mutants, and the project's own test tool runs them. Stryker's runner is not used: it
// copies the project, and cannot tell a failed assertion from a crash. A script preloaded into Node gives the tool each
// changed file with probes and one mutant in it, so nothing is written in the working tree.
package js

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Runner is a prove.Runner. Its value is the tool's name on npm.
type Runner string

// The runners.
const (
	Vitest Runner = "vitest"
	Jest   Runner = "jest"
)

var (
	sourceFile = regexp.MustCompile(`\.([cm]?[jt]s|[jt]sx)$`)
	toolImport = regexp.MustCompile(`(?:from|require\()\s*["'](vitest|@jest/globals|node:test|bun:test|@playwright/test)["']`)
)

// manifest is a package.json.
type manifest struct {
	Scripts         struct{ Test string }
	Dependencies    map[string]string
	DevDependencies map[string]string
	Jest            json.RawMessage
}

// readManifest returns nothing for a missing or broken file, which the test tool will report better.
func readManifest(dir string) (m manifest) {
	data, _ := os.ReadFile(filepath.Join(dir, "package.json"))
	_ = json.Unmarshal([]byte(strings.TrimPrefix(string(data), "\uFEFF")), &m)
	return m
}

// Find returns the nearest folder above the test file that names this tool, unless a nearer one names the other.
func (r Runner) Find(root, testFile string) (string, bool) {
	if !sourceFile.MatchString(testFile) {
		return "", false
	}
	candidates := candidatesFor(filepath.Join(root, testFile))
	for dir := path.Dir(testFile); ; dir = path.Dir(dir) {
		if tool, ok := namedIn(filepath.Join(root, dir), candidates); ok {
			return dir, tool == r
		}
		if dir == "." {
			return "", false
		}
	}
}

// candidatesFor narrows the tools by what a test file imports.
func candidatesFor(testFile string) []Runner {
	text, _ := os.ReadFile(testFile)
	match := toolImport.FindSubmatch(text)
	switch {
	case match == nil:
		return []Runner{Jest, Vitest} // Vitest's tests import it, unless its settings say otherwise.
	case string(match[1]) == "vitest":
		return []Runner{Vitest}
	case string(match[1]) == "@jest/globals":
		return []Runner{Jest}
	}
	return nil
}

// namedIn returns the tool that a folder names in its test script, or else has settings for, or else depends on.
func namedIn(dir string, candidates []Runner) (Runner, bool) {
	m := readManifest(dir)
	entries, _ := os.ReadDir(dir)
	inScript := func(r Runner) bool { return strings.Contains(m.Scripts.Test, string(r)) }
	hasSettings := func(r Runner) bool {
		isConfig := func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), string(r)+".config.") }
		inManifest := r == Jest && m.Jest != nil
		return inManifest || slices.ContainsFunc(entries, isConfig)
	}
	isDependency := func(r Runner) bool { return m.DevDependencies[string(r)] != "" || m.Dependencies[string(r)] != "" }
	for _, names := range []func(Runner) bool{inScript, hasSettings, isDependency} {
		if i := slices.IndexFunc(candidates, names); i >= 0 {
			return candidates[i], true
		}
	}
	return "", false
}

// installed looks for a package as Node does, in the node_modules of dir and of each folder above it.
func installed(dir, name string) (string, bool) {
	for {
		if home, err := filepath.EvalSymlinks(filepath.Join(dir, "node_modules", name)); err == nil {
			return home, true
		}
		if dir == filepath.Dir(dir) {
			return "", false
		}
		dir = filepath.Dir(dir)
	}
}

// installedInstrumenter also looks beside Stryker's main package, which is the only place where pnpm puts it.
func installedInstrumenter(dir string) (string, bool) {
	if core, ok := installed(dir, "@stryker-mutator/core"); ok {
		dir = core
	}
	return installed(dir, instrumenter)
}
