package prove

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/format/proof"
)

// DefaultLimit is how long a criterion's tests may run, unless Options says otherwise.
const DefaultLimit = 5 * time.Minute

// Criterion is an owed criterion and its evidence.
type Criterion struct {
	Claim, ID, Key string
	Tests          []Test
	// Cited is true when it has evidence other than tests.
	Cited bool
}

// Options says what to prove, and how.
type Options struct {
	// Root is the working tree's absolute path.
	Root     string
	Criteria []Criterion
	// Changed holds the changed lines of code outside tests.
	Changed Lines
	// Runners are asked in order for each test file.
	Runners []Runner
	// Limit bounds one run of a criterion's tests. Jobs bounds the runs at once, and is the number of cores if 0.
	Limit time.Duration
	Jobs  int
	// Progress, if set, is given a line at each step, by one goroutine at a time.
	Progress func(line string)
}

// engine is the state of one proof.
type engine struct {
	Options
	// slots holds a value for each call of a project that is under way.
	slots    chan struct{}
	printing sync.Mutex
	projects []*project
}

// project is a Project that is opened when it is first needed.
type project struct {
	runner    int
	workspace Workspace
	once      sync.Once
	Project
	err error
}

// Run proves the criteria. It leaves Head and Dirty to the caller, and fails only if ctx ends or it cannot clean up.
func Run(ctx context.Context, o Options) (proof.Proof, error) {
	o.Limit, o.Jobs = cmp.Or(o.Limit, DefaultLimit), cmp.Or(o.Jobs, runtime.GOMAXPROCS(0))
	e := &engine{Options: o, slots: make(chan struct{}, o.Jobs)}
	suites, suiteOf := e.plan()
	var group errgroup.Group
	group.SetLimit(o.Jobs)
	for _, s := range suites {
		group.Go(func() error {
			s.prove(ctx)
			return ctx.Err()
		})
	}
	if err := errors.Join(group.Wait(), e.close()); err != nil {
		return proof.Proof{}, err
	}
	p := proof.Proof{Version: proof.Version, Criteria: []proof.Criterion{}}
	for i, c := range o.Criteria {
		p.Criteria = append(p.Criteria, report(c, suiteOf[i]))
	}
	reached := Lines{}
	for _, s := range suites {
		reached.Add(s.ran)
	}
	p.Unreached = o.Changed.without(reached).ranges()
	return p, nil
}

// plan gives each criterion with tests a suite. Criteria with the same tests share one, and so are proved once.
func (e *engine) plan() (suites, suiteOf []*suite) {
	byTests := map[string]*suite{}
	suiteOf = make([]*suite, len(e.Criteria))
	for i, c := range e.Criteria {
		if len(c.Tests) == 0 {
			continue
		}
		key := strings.Join(testNames(c.Tests), "\n")
		if byTests[key] == nil {
			byTests[key] = e.newSuite(c.Tests)
			suites = append(suites, byTests[key])
		}
		suiteOf[i] = byTests[key]
		suiteOf[i].ids = append(suiteOf[i].ids, c.Claim+":"+c.ID)
	}
	return suites, suiteOf
}

func (e *engine) newSuite(tests []Test) *suite {
	s := &suite{engine: e, ran: Lines{}}
	for _, test := range tests {
		p := e.projectOf(test.File)
		if p == nil {
			s.orphan = test.File
			continue
		}
		p.workspace.Tests = append(p.workspace.Tests, test)
		at := slices.IndexFunc(s.parts, func(other *part) bool { return other.project == p })
		if at < 0 {
			at, s.parts = len(s.parts), append(s.parts, &part{project: p})
		}
		s.parts[at].tests = append(s.parts[at].tests, test)
	}
	return s
}

// projectOf returns nil for a file that no runner knows.
func (e *engine) projectOf(file string) *project {
	for runner, r := range e.Runners {
		dir, ok := r.Find(e.Root, file)
		if !ok {
			continue
		}
		for _, p := range e.projects {
			if p.runner == runner && p.workspace.Dir == dir {
				return p
			}
		}
		p := &project{runner: runner, workspace: Workspace{Root: e.Root, Dir: dir, Changed: e.Changed}}
		e.projects = append(e.projects, p)
		return p
	}
	return nil
}

func (e *engine) open(ctx context.Context, p *project) error {
	p.once.Do(func() {
		defer e.takeSlot()()
		p.Project, p.err = e.Runners[p.runner].Open(ctx, p.workspace)
	})
	return p.err
}

func (e *engine) close() (err error) {
	for _, p := range e.projects {
		if p.err == nil && p.Project != nil {
			err = errors.Join(err, p.Close())
		}
	}
	return err
}

// takeSlot waits for a free core.
func (e *engine) takeSlot() (release func()) {
	e.slots <- struct{}{}
	return func() { <-e.slots }
}

func (e *engine) progress(line string) {
	if e.Progress != nil {
		e.printing.Lock()
		defer e.printing.Unlock()
		e.Progress(line)
	}
}

// report takes a nil suite for a criterion that has no test.
func report(c Criterion, s *suite) proof.Criterion {
	r := proof.Criterion{Claim: c.Claim, ID: c.ID, Key: c.Key, Tests: testNames(c.Tests), Lines: []proof.Range{}}
	switch {
	case s != nil:
		r.Status, r.Reason, r.Lines = s.status, s.reason, s.ran.ranges()
		r.Killed, r.Survived, r.Survivors = s.killed, len(s.survivors), s.survivors
	case c.Cited:
		r.Status, r.Reason = proof.Unproven, "It has a citation and no test."
	default:
		r.Status = proof.Missing
		r.Reason = fmt.Sprintf("It has no evidence. Tag a test with `Validates: %s:%s`, in a file that this change edits, "+
			"or cite the code.", c.Claim, c.ID)
	}
	r.Proven = r.Status == proof.Proven
	return r
}

func testNames(tests []Test) []string {
	names := []string{}
	for _, t := range tests {
		names = append(names, t.File+": "+strings.Join(slices.Concat(t.Suites, []string{t.Name}), " > "))
	}
	return names
}
