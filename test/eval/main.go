// Eval measures how often specwarrant accepts buggy code, and refuses correct code. docs/accuracy.md gives the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

type options struct {
	binary, nodeModules string
	resume              string
	languages           []string
	evidence            []evidence
	buggyOnly           bool
	sample, jobs        int
	seed                uint64
	timeout             time.Duration
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(2)
	}
}

// run prints the table to out, and each pull request's result to log as a line of JSON.
func run(ctx context.Context, args []string, out, log io.Writer) error {
	o, err := parseFlags(args)
	if err != nil {
		return err
	}
	pulls, err := plan(o)
	if err != nil {
		return err
	}
	if o.resume != "" {
		if err := restore(pulls, o.resume); err != nil {
			return err
		}
	}
	var logging sync.Mutex
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(o.jobs)
	for i := range pulls {
		if pulls[i].judged {
			continue
		}
		group.Go(func() error {
			p := &pulls[i]
			if err := p.judge(running, o); err != nil {
				return fmt.Errorf("%s, %s: %w", p.Task, p.Evidence, err)
			}
			p.judged = true
			logging.Lock()
			defer logging.Unlock()
			return json.NewEncoder(log).Encode(p)
		})
	}
	if err := group.Wait(); err != nil && ctx.Err() == nil {
		return err
	}
	// After Ctrl-C only the tasks before the first unfinished one count, so that slow tasks are not left out of the sample.
	if at := slices.IndexFunc(pulls, func(p pull) bool { return !p.judged }); at >= 0 {
		pulls = pulls[:slices.IndexFunc(pulls, func(p pull) bool { return p.Task == pulls[at].Task })]
	}
	_, err = io.WriteString(out, table(pulls, o))
	return err
}

func parseFlags(args []string) (o options, err error) {
	kinds := "citation,no-assertion,type-only,examples"
	if os.Getenv("SPECWARRANT_MODEL") != "" {
		kinds += ",model"
	}
	flags := flag.NewFlagSet("eval", flag.ExitOnError)
	flags.StringVar(&o.binary, "binary", "specwarrant", "the `program` to measure")
	flags.StringVar(&o.nodeModules, "node-modules", os.Getenv("SPECWARRANT_TEST_NODE_MODULES"), "a node_modules `folder` that has Jest")
	names := flags.String("languages", "python,go,js", "the languages, with commas")
	flags.StringVar(&kinds, "evidence", kinds, "the kinds of evidence, with commas")
	flags.StringVar(&o.resume, "resume", "", "`file` with an earlier run's standard error, whose results are kept")
	flags.BoolVar(&o.buggyOnly, "buggy-only", false, "leave out the correct pull requests")
	flags.IntVar(&o.sample, "sample", 0, "the number of tasks in each language (default: all)")
	flags.Uint64Var(&o.seed, "seed", 1, "picks the sample")
	flags.IntVar(&o.jobs, "jobs", runtime.GOMAXPROCS(0), "pull requests at once")
	flags.DurationVar(&o.timeout, "timeout", 30*time.Second, "bounds one run of the tests, as some bugs loop forever")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 || o.sample < 0 || o.jobs < 1 {
		return o, errors.New("give only flags, with a -sample of 0 or more and -jobs of 1 or more")
	}
	for kind := range strings.SplitSeq(kinds, ",") {
		if !slices.Contains([]evidence{citation, noAssertion, typeOnly, examples, model}, evidence(kind)) {
			return o, fmt.Errorf("no evidence %q; choose from citation, no-assertion, type-only, examples and model", kind)
		}
		o.evidence = append(o.evidence, evidence(kind))
	}
	o.languages = strings.Split(*names, ",")
	for _, name := range o.languages {
		if _, known := languages[name]; !known {
			return o, fmt.Errorf("no language %q; choose from python, go and js", name)
		}
	}
	if _, err := os.Stat(filepath.Join(o.nodeModules, "jest")); err != nil && slices.Contains(o.languages, "js") {
		return o, errors.New("js needs Jest; give -node-modules a folder that has it, or leave js out of -languages")
	}
	// The binary and Jest are used from other folders.
	o.nodeModules, err = filepath.Abs(o.nodeModules)
	if err != nil {
		return o, err
	}
	found, err := exec.LookPath(o.binary)
	if err != nil {
		return o, err
	}
	o.binary, err = filepath.Abs(found)
	return o, err
}

func plan(o options) ([]pull, error) {
	var pulls []pull
	for _, language := range o.languages {
		tasks, err := loadTasks(language, o.seed)
		if err != nil {
			return nil, err
		}
		if o.sample > 0 {
			tasks = tasks[:min(o.sample, len(tasks))]
		}
		for _, t := range tasks {
			for _, kind := range o.evidence {
				p := pull{task: t, Task: t.ID, Language: language, Evidence: kind}
				if !o.buggyOnly {
					pulls = append(pulls, p)
				}
				p.Buggy = true
				pulls = append(pulls, p)
			}
		}
	}
	return pulls, nil
}

// restore fills in the results that a log holds. Its other lines are messages.
func restore(pulls []pull, log string) error {
	data, err := os.ReadFile(log)
	for line := range strings.Lines(string(data)) {
		var old pull
		if json.Unmarshal([]byte(line), &old) != nil {
			continue
		}
		same := func(p pull) bool { return p.Task == old.Task && p.Evidence == old.Evidence && p.Buggy == old.Buggy }
		if at := slices.IndexFunc(pulls, same); at >= 0 {
			old.task, old.judged = pulls[at].task, true
			pulls[at] = old
		}
	}
	return err
}
