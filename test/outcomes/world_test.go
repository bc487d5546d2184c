package outcomes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/record/event"
)

const (
	mainBranch = "main"
	// laxBranch has a CODEOWNERS of its own, in which dev owns everything.
	laxBranch = "lax"
	// A world is kept short, since the faults lie in how a few pull requests meet.
	eventsPerWorld = 100
	maxOpen        = 4
)

// world is one repository, all that happens to it, and one App.
type world struct {
	rng    *rand.Rand
	policy policy
	now    time.Time
	// serial numbers all that must be unique.
	serial int

	git       *repository
	main, lax *commit
	pulls     []*pull
	queue     []*pull
	// runs holds the other Apps' check runs, which belong to a commit and not to a pull request.
	runs map[*commit][]gate.CheckRun
	// criteria holds each criterion's words by its key, and citations each coverage file's by its text.
	criteria  map[string]string
	citations map[string][]coverage.Citation
	// drafts holds every text that a spec has had.
	drafts []draft

	text   texts
	author author
	people people
	honest honestParty
	merger merger
	app    *app
	oracle *oracle

	events  int
	counts  counts
	story   []storyLine
	failure *failure
	// prompt is the finding that the next event answers.
	prompt string
}

type draft struct {
	path string
	file file
}

type pull struct {
	number         int
	author, branch string
	fork, open     bool
	// The base is the branch of below if that is set, and otherwise main or lax. stacked makes the two a GitHub stack.
	below        *pull
	lax, stacked bool
	head         *commit
	// named and covers are the description's "Spec:" and "Covers:" lines.
	named, covers []string

	openedAt, reframedAt time.Time
	openedHead           *commit
	pushes               []event.Push
	signals              []event.Signal
	// unheard is true from a signal or a check run until the next decision.
	unheard bool
}

func (p *pull) String() string { return fmt.Sprintf("#%d", p.number) }

func (p *pull) body() string {
	body := ""
	for _, name := range p.named {
		body += "Spec: " + name + "\n"
	}
	if len(p.covers) > 0 {
		body += "Covers: " + strings.Join(p.covers, ", ")
	}
	return body
}

func (p *pull) baseName() string {
	switch {
	case p.below != nil:
		return p.below.branch
	case p.lax:
		return laxBranch
	}
	return mainBranch
}

// stack returns the pull requests that merging this one lands, the lowest first.
func (p *pull) stack() []*pull {
	if p.stacked {
		return append(p.below.stack(), p)
	}
	return []*pull{p}
}

func (p *pull) targetsMain() bool { return p.stack()[0].baseName() == mainBranch }

func newWorld(seed uint64) *world {
	rng := rand.New(rand.NewPCG(seed, 0))
	w := &world{
		rng: rng, policy: randomPolicy(rng), now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), git: newRepository(),
		runs: map[*commit][]gate.CheckRun{}, criteria: map[string]string{}, citations: map[string][]coverage.Citation{}, counts: counts{},
	}
	w.text, w.author, w.people, w.honest, w.merger = texts{w}, author{w}, people{w}, honestParty{w}, merger{w}
	w.main = w.git.commit(w.text.firstTree())
	w.lax = w.main
	w.app, w.oracle = newApp(w), newOracle(w)
	return w
}

// play runs the world to its end or its first failure.
func (w *world) play() {
	for w.events < eventsPerWorld && w.failure == nil {
		w.step()
	}
	for _, p := range w.openPulls() {
		if w.failure == nil && p.open {
			w.honest.seeThrough(p)
		}
	}
}

func (w *world) step() {
	open := w.openPulls()
	if len(open) < 2 || w.chance(12) {
		if len(open) >= maxOpen {
			w.close(pick(w.rng, open))
		}
		w.merger.mergeIfGreen(w.author.openSomething())
		return
	}
	p := pick(w.rng, open)
	if w.runs[p.head] == nil && w.chance(30) {
		w.people.runMachines(p)
		w.people.deliver(p)
	}
	switch n := w.rng.IntN(100); {
	case n < 7:
		w.author.dodge(p)
	case n < 34:
		for range 1 + w.rng.IntN(2) {
			w.author.cutCorner(p)
			w.people.deliver(p)
		}
	case n < 52:
		w.people.meddle(p)
		w.people.deliver(p)
	case n < 90:
		w.honest.takeNextStep(p)
	case n < 95:
		w.honest.seeThrough(p)
	default:
		w.merger.runQueue()
	}
	// Some green pull requests are left to wait while the repository changes around them.
	if w.chance(65) {
		w.merger.mergeIfGreen(p)
	}
}

func (w *world) openPulls() []*pull {
	return slices.DeleteFunc(slices.Clone(w.pulls), func(p *pull) bool { return !p.open })
}

func (w *world) baseTip(p *pull) *commit {
	switch {
	case p.below != nil:
		return p.below.head
	case p.lax:
		return w.lax
	}
	return w.main
}

// mergeBase is the commit from which GitHub shows the pull request's diff.
func (w *world) mergeBase(p *pull) *commit { return w.git.mergeBase(w.baseTip(p), p.head) }

func (w *world) newPull(author string, head *commit) *pull {
	p := &pull{number: len(w.pulls) + 1, author: author, branch: w.text.unique("work%d"), fork: author == visitor, open: true, head: head}
	w.pulls = append(w.pulls, p)
	return p
}

// announce opens a pull request whose branch is ready.
func (w *world) announce(p *pull, how string) *pull {
	diff := describeDiff(w.mergeBase(p).files, p.head.files)
	w.record(p, "%s opens it against %s, %s: %s %q", p.author, p.baseName(), how, diff, p.body())
	p.openedAt, p.openedHead = w.now, p.head
	p.pushes = []event.Push{{After: p.head.id, By: account(p.author), At: w.now}}
	w.keepDrafts(p)
	return p
}

// push moves the branch as its author. GitHub takes a pull request that changes out of the merge queue.
func (w *world) push(p *pull, head *commit, what string) {
	w.record(p, "%s %s: %s", p.author, what, describeDiff(p.head.files, head.files))
	p.pushes = append(p.pushes, event.Push{Before: p.head.id, After: head.id, By: account(p.author), At: w.now})
	p.head = head
	w.dequeue(p)
	w.keepDrafts(p)
}

func (w *world) edit(p *pull, edits files, what string) {
	w.push(p, w.git.commit(p.head.files.with(edits), p.head), what)
}

func (w *world) keepDrafts(p *pull) {
	for _, name := range p.head.files.paths(isSpec) {
		if d := (draft{name, p.head.files[name]}); !slices.Contains(w.drafts, d) {
			w.drafts = append(w.drafts, d)
		}
	}
}

func (w *world) describe(p *pull, named, covers []string) {
	p.named, p.covers = named, covers
	w.record(p, "%s sets the description to %q", p.author, p.body())
	p.reframedAt = w.now
}

func (w *world) retarget(p, below *pull, lax bool) {
	p.below, p.lax, p.stacked = below, lax, false
	w.record(p, "its base becomes %s", p.baseName())
	p.reframedAt = w.now
	w.dequeue(p)
}

func (w *world) close(p *pull) {
	w.record(p, "it is closed")
	w.retire(p)
}

// retire ends a pull request. Those that were based on it move to its base.
func (w *world) retire(p *pull) {
	p.open = false
	w.dequeue(p)
	for _, above := range w.openPulls() {
		if above.below == p {
			w.retarget(above, p.below, p.lax)
		}
	}
}

func (w *world) dequeue(p *pull) {
	w.queue = slices.DeleteFunc(w.queue, func(queued *pull) bool { return queued == p })
}

func (w *world) chance(percent int) bool { return w.rng.IntN(100) < percent }

// pick returns the zero value if there is nothing to choose from.
func pick[T any](rng *rand.Rand, from []T) (chosen T) {
	if len(from) > 0 {
		chosen = from[rng.IntN(len(from))]
	}
	return chosen
}
