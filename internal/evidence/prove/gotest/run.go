package gotest

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/evidence/prove/process"
)

const (
	buildLimit = 15 * time.Minute
	// The engine's limit for a mutant allows for a build. These give a tighter one, from the test's own time, since a
	// mutant that loops may fill the memory as it goes.
	runSlack  = 2 * time.Second
	runFactor = 10
)

// build compiles the tests of the package in dir. If they do not build, it returns what the compiler said.
func (m *module) build(ctx context.Context, dir, binary string, flags ...string) (fault string, err error) {
	// Leaving out the debugger's tables about halves the time to link.
	args := slices.Concat([]string{"go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-o", binary}, flags, []string{"."})
	// The go command's own temporary files go in the scratch folder too, since it cannot remove them once killed.
	env := []string{"GOTMPDIR=" + m.scratch.Path}
	r, err := process.Run(ctx, process.Command{Args: args, Dir: m.abs(dir), Env: env, Limit: buildLimit})
	switch {
	case err != nil:
		return "", err
	case r.TimedOut:
		return fmt.Sprintf("%s took over %s to compile", dir, buildLimit), nil
	case r.Code != 0:
		return compilerErrors(r.Output), nil
	}
	if _, err := os.Stat(binary); err != nil {
		return "build constraints exclude the tests in " + dir + "; " + tagsAdvice, nil
	}
	return "", nil
}

// execute runs a test binary as `go test` would, in its package's folder.
func (m *module) execute(ctx context.Context, dir string, limit time.Duration, env []string, args ...string) (process.Result, error) {
	args = append(args, "-test.v=test2json", "-test.paniconexit0")
	return process.Run(ctx, process.Command{Args: args, Dir: m.abs(dir), Env: env, Limit: limit})
}

// Run gives each test a process of its own, so that a crash or a flood of output in one hides nothing of another.
func (m *module) Run(ctx context.Context, tests []prove.Test, limit time.Duration) (prove.Result, error) {
	all := prove.Result{Outcome: prove.Passed, Ran: prove.Lines{}}
	for _, test := range tests {
		one, took, err := m.runOne(ctx, test, limit)
		if err != nil {
			return all, err
		}
		all.Ran.Add(one.Ran)
		if all.Outcome == prove.Passed || one.Outcome == prove.Failed {
			all.Outcome, all.Detail = one.Outcome, one.Detail
		}
		if one.Outcome == prove.TimedOut {
			break
		}
		limit -= took
	}
	return all, nil
}

func (m *module) runOne(ctx context.Context, test prove.Test, limit time.Duration) (prove.Result, time.Duration, error) {
	dir := path.Dir(test.File)
	binary, err := m.covered.get(dir, func() (*coveredBinary, error) { return m.buildCovered(ctx, dir, limit) })
	if err != nil {
		return prove.Result{}, 0, err
	}
	if binary.fault.Outcome != "" {
		return binary.fault, 0, nil
	}
	start := time.Now()
	r, counted, err := m.runCovered(ctx, binary, runPattern(test), limit)
	if err != nil {
		return prove.Result{}, 0, err
	}
	took := time.Since(start)
	m.took.Store(test.File+fullName(test), took)
	result := outcomeOf(test, r)
	result.Ran, err = m.linesRun(counted, binary.atStart)
	return result, took, err
}

// Try implements prove.Mutator.
func (m *module) Try(ctx context.Context, tests []prove.Test, mutant prove.Mutant, limit time.Duration) (prove.Verdict, error) {
	// The engine tries a killed mutant again, so its folder stays, named after the mutant and the tests.
	id := sha256.Sum256(fmt.Append(nil, mutant.File, tests, string(mutant.Source)))
	folder := filepath.Join(m.scratch.Path, fmt.Sprintf("mutant-%x", id[:12]))
	verdict, err := m.tryIn(ctx, folder, tests, mutant, limit)
	if verdict != prove.Killed {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	return verdict, err
}

func (m *module) tryIn(ctx context.Context, folder string, tests []prove.Test, mutant prove.Mutant, limit time.Duration) (
	prove.Verdict, error,
) {
	overlay, err := m.writeOverlay(folder, mutant)
	if err != nil {
		return prove.Void, err
	}
	verdict := prove.Survived
	for _, test := range tests {
		dir := path.Dir(test.File)
		binary := filepath.Join(folder, fmt.Sprintf("%.8x.test.exe", sha256.Sum256([]byte(dir))))
		if _, err := os.Stat(binary); err != nil {
			if fault, err := m.build(ctx, dir, binary, "-overlay", overlay); err != nil || fault != "" {
				return prove.Void, err
			}
		}
		own := limit
		if took, ok := m.took.Load(test.File + fullName(test)); ok {
			own = min(limit, runSlack+runFactor*took.(time.Duration))
		}
		r, err := m.execute(ctx, dir, own, nil, binary, runPattern(test))
		if err != nil {
			return prove.Void, err
		}
		switch verdictOf(test, r, m.abs(dir)) {
		case prove.Killed:
			return prove.Killed, nil
		case prove.Void:
			verdict = prove.Void
		}
	}
	return verdict, nil
}

// writeOverlay returns the file that tells the go command to compile the mutant in place of the original.
func (m *module) writeOverlay(folder string, mutant prove.Mutant) (string, error) {
	source, overlay := filepath.Join(folder, "mutant.go"), filepath.Join(folder, "overlay.json")
	data, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{m.abs(mutant.File): source}})
	if err := errors.Join(err, os.MkdirAll(folder, 0o700)); err != nil {
		return "", err
	}
	return overlay, errors.Join(os.WriteFile(source, mutant.Source, 0o600), os.WriteFile(overlay, data, 0o600))
}
