package js

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/evidence/prove/process"
	"specwarrant/internal/evidence/prove/scratch"
)

const noMutant = -1

var configFlag = regexp.MustCompile(`(?:--config|\s-c)[= ]["']?([^\s"']+)`)

type project struct {
	tool Runner
	// root, dir and home are the absolute paths of the repository, the project and the tool's package.
	root, dir, home string
	testScript      string
	scratch         *scratch.Dir
	plan            plan

	mu sync.Mutex
	// originals holds the last run of each set of tests with no mutant.
	originals map[string]run
}

// run is one run of the test tool.
type run struct {
	process.Result
	report report
	trace  trace
	took   time.Duration
}

// Open finds the installed tools, and lists the mutants of the changed files.
func (r Runner) Open(ctx context.Context, w prove.Workspace) (prove.Project, error) {
	if _, err := exec.LookPath("node"); err != nil {
		return nil, errors.New("node is not on PATH; install Node.js")
	}
	root, err := filepath.EvalSymlinks(w.Root)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(root, w.Dir)
	home, ok := installed(dir, string(r))
	if !ok {
		return nil, fmt.Errorf("%s is not installed; run `npm install` in %s", r, dir)
	}
	stryker, ok := installedInstrumenter(dir)
	if !ok {
		return nil, fmt.Errorf("the mutants come from Stryker, which is not installed; run `npm install --save-dev %s@8` in %s",
			instrumenter, dir)
	}
	p := &project{tool: r, root: root, dir: dir, home: home, testScript: readManifest(dir).Scripts.Test, originals: map[string]run{}}
	p.scratch, err = scratch.NewDir()
	if err != nil {
		return nil, err
	}
	p.plan, err = makePlan(ctx, p.scratch.Path, stryker, root, w.Changed)
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *project) Close() error { return p.scratch.Close() }

func (p *project) Run(ctx context.Context, tests []prove.Test, limit time.Duration) (prove.Result, error) {
	r, err := p.run(ctx, tests, noMutant, limit)
	if err != nil {
		return prove.Result{}, err
	}
	p.mu.Lock()
	p.originals[keyOf(tests)] = r
	p.mu.Unlock()
	outcome, detail := p.outcomeOf(r, tests)
	return prove.Result{Outcome: outcome, Detail: detail, Ran: r.trace.lines(p.plan)}, nil
}

func keyOf(tests []prove.Test) string { return fmt.Sprintf("%#v", tests) }

func (p *project) outcomeOf(r run, tests []prove.Test) (prove.Outcome, string) {
	if r.TimedOut {
		return prove.TimedOut, fmt.Sprintf("%s did not finish %q in %s", p.tool, tests[0].Name, tests[0].File)
	}
	if r.report.TestResults == nil {
		return prove.Unbuilt, fmt.Sprintf("%s ended with no report: %s", p.tool, excerpt(r.Output))
	}
	outcome, detail := prove.Passed, ""
	for _, test := range tests {
		o, d := r.report.outcomeOf(p.root, test)
		if o == prove.Failed {
			return o, d
		}
		if outcome == prove.Passed {
			outcome, detail = o, d
		}
	}
	if outcome == prove.Passed && r.Code != 0 && r.report.NumFailedTests == 0 {
		return prove.Failed, fmt.Sprintf("%s reported an error outside the tests, such as an unhandled rejection", p.tool)
	}
	return outcome, detail
}

// run runs the tests with the plan's mutant of this index, or with noMutant.
func (p *project) run(ctx context.Context, tests []prove.Test, mutant int, limit time.Duration) (run, error) {
	out, err := os.MkdirTemp(p.scratch.Path, "run")
	if err != nil {
		return run{}, err
	}
	reportFile, eventsFile := filepath.Join(out, "report.json"), filepath.Join(out, "events")
	options := os.Getenv("NODE_OPTIONS") + " --require " + strconv.Quote(filepath.Join(p.scratch.Path, "scripts", "preload.cjs"))
	if strings.Contains(p.testScript, "--experimental-vm-modules") {
		options += " --experimental-vm-modules"
	}
	env := []string{
		"NODE_OPTIONS=" + options, "SPECWARRANT_PROVE_EVENTS=" + eventsFile, "SPECWARRANT_PROVE_MUTANT=" + strconv.Itoa(mutant),
		"CI=true",               // Neither tool then writes a snapshot.
		"BABEL_DISABLE_CACHE=1", // @babel/register would keep the mutant under node_modules.
		"NO_COLOR=1",
	}
	started := time.Now()
	ended, err := process.Run(ctx, process.Command{Args: p.command(tests, reportFile), Dir: p.dir, Env: env, Limit: limit})
	if err != nil {
		return run{}, err
	}
	r := run{Result: ended, took: time.Since(started)}
	if readJSON(reportFile, &r.report) != nil {
		r.report = report{} // The tool was stopped or could not start, which outcomeOf tells.
	}
	events, err := os.ReadFile(eventsFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return run{}, err
	}
	r.trace = parseTrace(events)
	return r, nil
}

// command turns off the project's own reporters, coverage and caches, since they write in the working tree.
func (p *project) command(tests []prove.Test, reportFile string) []string {
	var args, files, names []string
	if p.tool == Vitest {
		args = []string{
			"node", filepath.Join(p.home, "vitest.mjs"), "run", "--reporter=json", "--includeTaskLocation",
			"--coverage.enabled=false", "--typecheck.enabled=false", "--no-cache", "--no-file-parallelism", "--retry=0",
		}
	} else {
		args = []string{
			"node", filepath.Join(p.home, "bin", "jest.js"), "--json", "--reporters=default", "--testResultsProcessor=",
			"--testLocationInResults", "--coverage=false", "--cacheDirectory=" + filepath.Join(p.scratch.Path, "cache"),
			"--ci", "--runInBand", "--forceExit", "--watchman=false", "--runTestsByPath",
		}
	}
	_, toolFlags, _ := strings.Cut(p.testScript, string(p.tool))
	toolFlags, _, _ = strings.Cut(toolFlags, "&&")
	if config := configFlag.FindStringSubmatch(toolFlags); config != nil {
		args = append(args, "--config="+config[1])
	}
	for _, test := range tests {
		files = append(files, filepath.Join(p.root, test.File))
		names = append(names, namePattern(test))
	}
	slices.Sort(files)
	args = append(args, "--bail=0", "--passWithNoTests", "--outputFile="+reportFile, "--testNamePattern="+strings.Join(names, "|"))
	return append(args, slices.Compact(files)...)
}
