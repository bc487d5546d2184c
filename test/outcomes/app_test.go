package outcomes

import (
	"context"
	"slices"
	"strings"
	"sync"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/facts"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/format/testrun"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

var logins = append([]string{agent, visitor, appLogin}, writers...)

func account(login string) ledger.Actor {
	return ledger.Actor{ID: int64(slices.Index(logins, login) + 1), Login: login, Bot: strings.HasSuffix(login, "[bot]")}
}

// app stands in for the server: it gathers facts, calls the real decision, and keeps the ledger.
type app struct {
	w                 *world
	policy            gate.Policy
	owners, laxOwners owners.File
	users             map[string]gate.User
	teams             map[string]gate.Team
	ledger            []ledger.Entry
	changes           map[changeKey]*change.Change
	diffs             map[[2]*commit]change.Diff
	// latest holds each pull request's decision, until anything happens.
	latest   map[*pull]gate.Decision
	latestAt int
	// mu guards the caches while facts.Decide reads earlier heads in parallel.
	mu sync.Mutex
}

type changeKey struct {
	mergeBase, head *commit
	branch, body    string
}

func newApp(w *world) *app {
	a := &app{
		w: w, owners: owners.Parse("CODEOWNERS", []byte(codeOwners)), laxOwners: owners.Parse("CODEOWNERS", []byte("* @dev\n")),
		users: map[string]gate.User{}, teams: map[string]gate.Team{}, changes: map[changeKey]*change.Change{},
		diffs: map[[2]*commit]change.Diff{}, latest: map[*pull]gate.Decision{},
	}
	own, err := config.ReadPolicy([]byte(w.policy.yaml()))
	w.must(err)
	var floor *config.PolicyFile
	if w.policy.floor {
		floor, err = config.ReadPolicy([]byte(floorYAML()))
		w.must(err)
	}
	a.policy = config.Merge(floor, own)
	for _, login := range logins {
		a.users[login] = gate.User{Actor: account(login), Write: login != visitor, Admin: login == admin}
	}
	for name, people := range members {
		team := gate.Team{Write: true}
		for _, login := range people {
			team.Members = append(team.Members, account(login))
		}
		a.teams[strings.TrimPrefix(name, "@")] = team
	}
	return a
}

func (a *app) store(entries []ledger.Entry) {
	for _, e := range entries {
		e.Seq = int64(len(a.ledger) + 1)
		a.ledger = append(a.ledger, e)
	}
}

// decide judges a pull request as things stand, and stores the entries that come of it.
func (a *app) decide(p *pull) gate.Decision {
	if a.latestAt != a.w.events {
		clear(a.latest)
		a.latestAt = a.w.events
	}
	if d, ok := a.latest[p]; ok {
		return d
	}
	base := a.baseOf(p)
	g := a.gather(p)
	g.facts.Base = base
	d, err := facts.Decide(context.Background(), &g.facts, a.diff(a.w.baseTip(p), p.head), a.w.git, g)
	a.w.must(err)
	if len(d.Append) > 0 {
		a.store(d.Append)
		clear(a.latest)
	}
	a.w.counts["verdict "+string(d.Report.Verdict)]++
	a.latest[p], p.unheard = d, false
	return d
}

// coveragePath is where a spec's citations belong: under its claim's id, unless the branch has them under its place's.
func (a *app) coveragePath(p *pull, of gate.SpecReport) string {
	for _, s := range a.changeAt(p, p.head).Specs {
		if s.Path == of.Path && p.head.files[coverage.Path(s.PlaceID)].exists() {
			return coverage.Path(s.PlaceID)
		}
	}
	return coverage.Path(of.ID)
}

// recordMerge adds a merge to the ledger, and returns what it is said to deliver.
func (a *app) recordMerge(p *pull, receipt ledger.Receipt) []ledger.Entry {
	receipt.MergedAt, receipt.MergedBy = a.w.now, account(agent)
	entries := gate.Merged(receipt, true, a.gather(p).facts.Ledger)
	a.store(entries)
	return entries
}

// gathering is the facts of one decision. It is a facts.Remote.
type gathering struct {
	*app
	pull  *pull
	facts gate.Facts
}

func (a *app) gather(p *pull) *gathering {
	g := &gathering{app: a, pull: p, facts: gate.Facts{
		Now: a.w.now, RepoID: 1, App: account(appLogin), Policy: a.policy, Owners: a.owners, Users: a.users, Teams: a.teams,
		Signals: p.signals, Pushes: p.pushes, Checks: a.w.runs[p.head],
		Pull: gate.Pull{
			Number: p.number, Author: account(p.author), Fork: p.fork, Head: p.head.id, Framing: change.Framing(p.baseName(), p.body()),
			OpenedAt: p.openedAt, OpenedHead: p.openedHead.id, ReframedAt: p.reframedAt, ReframedBy: account(p.author),
		},
	}}
	if p.stack()[0].lax {
		g.facts.Owners = a.laxOwners
	}
	g.facts.Change = *a.changeAt(p, p.head)
	a.w.must(g.Subscribe(context.Background()))
	return g
}

// diff is a head against its merge base with a branch's tip.
func (a *app) diff(tip, head *commit) change.Diff {
	git := a.w.git
	base := git.mergeBase(tip, head)
	if d, ok := a.diffs[[2]*commit{base, head}]; ok {
		return d
	}
	d := change.Diff{Head: head.id, MergeBase: base.id, Base: git.treeOf(base), Files: tree.Diff(git.treeOf(base), git.treeOf(head))}
	for _, c := range git.ahead(base, head) {
		d.Commits = append(d.Commits, change.Commit{SHA: c.id, Message: "Work"})
	}
	a.diffs[[2]*commit{base, head}] = d
	return d
}

func (a *app) changeAt(p *pull, head *commit) *change.Change {
	key := changeKey{a.w.git.mergeBase(a.w.baseTip(p), head), head, p.branch, p.body()}
	if a.changes[key] == nil {
		f := gate.Facts{Policy: a.policy}
		a.w.must(facts.LoadHead(context.Background(), &f, a.w.git, a.diff(key.mergeBase, head), key.branch, key.body))
		a.changes[key] = &f.Change
	}
	return a.changes[key]
}

func (g *gathering) User(_ context.Context, login string) (gate.User, error) {
	return g.users[login], nil
}

func (g *gathering) Team(_ context.Context, name string) (gate.Team, error) {
	return g.teams[name], nil
}

func (g *gathering) ChangeAt(_ context.Context, id string) (*change.Change, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.changeAt(g.pull, g.w.git.byID[id]), nil
}

func (g *gathering) ChecksOn(_ context.Context, id string) ([]gate.CheckRun, error) {
	return g.w.runs[g.w.git.byID[id]], nil
}

// ReportsOn finds nothing, since no world's CI uploads reports.
func (*gathering) ReportsOn(context.Context, string) (*testrun.Report, error) { return nil, nil }

func (*gathering) Starts(context.Context) ([]event.Start, error) { return nil, nil }

func (g *gathering) ApprovedText(ctx context.Context, warrant ledger.Entry) (string, error) {
	id := warrant.Blobs[0].SHA
	blobs, err := g.w.git.Blobs(ctx, []string{id})
	return string(blobs[id].Data), err
}

// Subscribe reads what the store would give: the entries on the pull request, and on the claims and digests that it names.
func (g *gathering) Subscribe(context.Context) error {
	for known := -1; known != len(g.facts.Ledger); {
		known = len(g.facts.Ledger)
		claims, digests := gate.Subjects(g.facts)
		var found []*ledger.Entry
		for i := range g.ledger {
			if e := &g.ledger[i]; e.PR == g.pull.number || slices.Contains(claims, e.Claim) || slices.Contains(digests, e.Digest) {
				found = append(found, e)
			}
		}
		if len(found) != known {
			g.facts.Ledger = make([]ledger.Entry, len(found))
			for i, e := range found {
				g.facts.Ledger[i] = *e
			}
		}
	}
	return nil
}
