package pytest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/evidence/prove/process"
	"specwarrant/internal/evidence/prove/scratch"
	"specwarrant/internal/format/tags"
)

type project struct {
	prove.Workspace
	python  string
	scratch *scratch.Dir
}

// request is what both scripts read. Each takes the fields that it needs.
type request struct {
	Root    string      `json:"root"`
	Lines   prove.Lines `json:"lines"`
	Tests   []string    `json:"tests"`
	Files   []string    `json:"files"`
	Mutated string      `json:"mutated"`
	Source  string      `json:"source"`
	Cache   string      `json:"cache"`
}

// answer is what specwarrant_run.py writes.
type answer struct {
	Problems []problem   `json:"problems"`
	Ran      prove.Lines `json:"ran"`
	Applied  bool        `json:"applied"`
}

// problem is a test that did not pass.
type problem struct {
	Outcome prove.Outcome `json:"outcome"`
	Detail  string        `json:"detail"`
	// AssertedIn is the file whose assertion of a value failed, if one did.
	AssertedIn string `json:"asserted_in"`
}

func (p *project) Close() error { return p.scratch.Close() }

func (p *project) Run(ctx context.Context, tests []prove.Test, limit time.Duration) (prove.Result, error) {
	a, ended, err := call[answer](ctx, p, "specwarrant_run.py", p.runRequest(tests), limit)
	names := strings.Join(p.nodeIDs(tests), ", ")
	switch {
	case err != nil:
		return prove.Result{}, err
	case ended.TimedOut:
		return prove.Result{Outcome: prove.TimedOut, Detail: names}, nil
	case a == nil:
		detail := fmt.Sprintf("%s: Python stopped with exit code %d: %s", names, ended.Code, lastLines(ended.Output))
		return prove.Result{Outcome: prove.Failed, Detail: detail}, nil
	case len(a.Problems) == 0:
		return prove.Result{Outcome: prove.Passed, Ran: a.Ran}, nil
	}
	failed := slices.IndexFunc(a.Problems, func(found problem) bool { return found.Outcome == prove.Failed })
	worst := a.Problems[max(failed, 0)]
	return prove.Result{Outcome: worst.Outcome, Detail: cmp.Or(worst.Detail, names+": "+lastLines(ended.Output)), Ran: a.Ran}, nil
}

func (p *project) Mutants(ctx context.Context, lines prove.Lines) ([]prove.Mutant, error) {
	type proposal struct {
		File, Before, After, Source string
		Line                        int
	}
	r := request{Root: p.Root, Lines: pythonOnly(lines)}
	proposals, ended, err := call[[]proposal](ctx, p, "specwarrant_mutants.py", r, time.Minute)
	if err != nil {
		return nil, err
	}
	if proposals == nil {
		return nil, fmt.Errorf("%s could not make mutants: %s", p.python, lastLines(ended.Output))
	}
	var mutants []prove.Mutant
	for _, m := range *proposals {
		mutants = append(mutants, prove.Mutant{File: m.File, Line: m.Line, Before: m.Before, After: m.After, Source: []byte(m.Source)})
	}
	return mutants, nil
}

func (p *project) Try(ctx context.Context, tests []prove.Test, m prove.Mutant, limit time.Duration) (prove.Verdict, error) {
	r := p.runRequest(tests)
	r.Mutated, r.Source = m.File, string(m.Source)
	a, _, err := call[answer](ctx, p, "specwarrant_run.py", r, limit)
	if err != nil || a == nil || !a.Applied {
		return prove.Void, err
	}
	for _, found := range a.Problems {
		// An assert in the code under test is a crash like any other.
		tagged := slices.ContainsFunc(tests, func(t prove.Test) bool { return t.File == found.AssertedIn })
		if tagged || tags.IsTest(found.AssertedIn) {
			return prove.Killed, nil
		}
	}
	if len(a.Problems) > 0 {
		return prove.Void, nil
	}
	return prove.Survived, nil
}

func (p *project) runRequest(tests []prove.Test) request {
	return request{Root: p.Root, Tests: p.nodeIDs(tests), Files: slices.AppendSeq([]string{}, maps.Keys(pythonOnly(p.Changed)))}
}

// nodeIDs names tests as pytest does. The leading "./" keeps a file's name from being read as an option.
func (p *project) nodeIDs(tests []prove.Test) []string {
	var ids []string
	for _, t := range tests {
		file := "./" + strings.TrimPrefix(t.File, p.Dir+"/")
		ids = append(ids, strings.Join(slices.Concat([]string{file}, t.Suites, []string{t.Name}), "::"))
	}
	return ids
}

func pythonOnly(lines prove.Lines) prove.Lines {
	kept := prove.Lines{}
	for file, numbers := range lines {
		if path.Ext(file) == ".py" && len(numbers) > 0 {
			kept[file] = numbers
		}
	}
	return kept
}

// call runs a script in the project's folder. The answer is nil if the script ended without writing one.
func call[T any](ctx context.Context, p *project, script string, r request, limit time.Duration) (*T, process.Result, error) {
	dir, err := os.MkdirTemp(p.scratch.Path, "run")
	if err != nil {
		return nil, process.Result{}, err
	}
	in, out := filepath.Join(dir, "request.json"), filepath.Join(dir, "answer.json")
	r.Cache = filepath.Join(dir, "cache")
	data, err := json.Marshal(r)
	if err := cmp.Or(err, os.WriteFile(in, data, 0o600)); err != nil {
		return nil, process.Result{}, err
	}
	ended, err := process.Run(ctx, process.Command{
		Args: []string{p.python, filepath.Join(p.scratch.Path, "python", script), in, out},
		Dir:  filepath.Join(p.Root, p.Dir),
		Env: []string{
			"PYTHONDONTWRITEBYTECODE=1",
			"PYTHONOPTIMIZE=",      // -O would drop the asserts of test helpers.
			"COVERAGE_CORE=ctrace", // The default on Python 3.14 has no contexts.
			"HYPOTHESIS_STORAGE_DIRECTORY=" + filepath.Join(dir, "hypothesis"),
			"PYTEST_DEBUG_TEMPROOT=" + dir,
		},
		Limit: limit,
	})
	if err != nil || ended.TimedOut {
		return nil, ended, err
	}
	data, err = os.ReadFile(out)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ended, nil
	}
	var parsed T
	if err := cmp.Or(err, json.Unmarshal(data, &parsed)); err != nil {
		return nil, ended, fmt.Errorf("read the answer of %s: %w", script, err)
	}
	return &parsed, ended, nil
}

// lastLines returns the end of a program's output, where Python and pytest give the cause.
func lastLines(output string) string {
	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
	return strings.Join(lines[max(len(lines)-4, 0):], "\n")
}
