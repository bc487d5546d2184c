package gate_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/format/testrun"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

var (
	owner    = gate.User{Actor: ledger.Actor{ID: 1, Login: "owner"}, Write: true, Admin: true}
	dev      = gate.User{Actor: ledger.Actor{ID: 2, Login: "dev"}, Write: true}
	triager  = gate.User{Actor: ledger.Actor{ID: 3, Login: "triager"}}
	author   = gate.User{Actor: ledger.Actor{ID: 4, Login: "author"}, Write: true}
	bot      = gate.User{Actor: ledger.Actor{ID: 5, Login: "agent[bot]", Bot: true}, Write: true}
	apiOwner = gate.User{Actor: ledger.Actor{ID: 6, Login: "api-owner"}, Write: true}
	// copilot is spelled as REST spells it where its id is not github.com's.
	copilot = gate.User{Actor: ledger.Actor{ID: 7, Login: "Copilot", Bot: true}}
	people  = []gate.User{owner, dev, triager, author, bot, apiOwner}

	teams = map[string]gate.Team{
		"acme/leads": {Write: true, Members: []ledger.Actor{owner.Actor, author.Actor, bot.Actor}},
		"acme/api":   {Write: true, Members: []ledger.Actor{apiOwner.Actor}},
	}
)

const (
	specPath     = "specs/refunds/spec.md"
	coveragePath = ".specwarrant/coverage/refunds.json"
	claimPath    = ".claude/assignment-claims/refunds.json"
	falls, rises = "The balance falls", "The balance rises"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// files maps paths to their text. In a push, an empty text removes the file.
type files map[string]string

// A text that starts with one of these has that mode.
const executable, linkTo, submodule = "100755 ", "120000 ", "160000 "

func (f files) with(more files) files {
	all := files{}
	maps.Copy(all, f)
	maps.Copy(all, more)
	return all
}

type blobs map[string]change.Blob

func (b blobs) Blobs(context.Context, []string) (map[string]change.Blob, error) { return b, nil }

func id(text string) string { return fmt.Sprintf("%.20x", sha256.Sum256([]byte(text))) }

// repo is what pull requests share. Its owners are @acme/leads, and @acme/api under api/.
type repo struct {
	t      failer
	now    time.Time
	policy gate.Policy
	main   files
	ledger []ledger.Entry
	blobs  blobs
	// serial numbers the heads and signals.
	serial, pulls int
}

func newRepo(t failer, policy string) *repo {
	t.Helper()
	file, err := config.ReadPolicy([]byte("version: 1\n" + policy + "\n"))
	if err != nil {
		t.Fatalf("policy: %v", err)
	}
	return &repo{t: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), policy: config.Merge(nil, file), main: files{}, blobs: blobs{}}
}

func (r *repo) wait(d time.Duration) { r.now = r.now.Add(d) }

func (r *repo) store(entries []ledger.Entry) {
	for _, e := range entries {
		e.Seq = int64(len(r.ledger) + 1)
		r.ledger = append(r.ledger, e)
	}
}

func (r *repo) treeOf(content files) *tree.Tree {
	var items []tree.Item
	for _, path := range slices.Sorted(maps.Keys(content)) {
		if text := content[path]; text != "" {
			mode := tree.ModeFile
			for _, prefix := range []string{executable, linkTo, submodule} {
				if rest, ok := strings.CutPrefix(text, prefix); ok {
					mode, text = strings.TrimSpace(prefix), rest
				}
			}
			r.blobs[id(text)] = change.Blob{Data: []byte(text), Size: int64(len(text))}
			items = append(items, tree.Item{Path: path, Mode: mode, SHA: id(text)})
		}
	}
	return tree.Build("", items)
}

// pull is one pull request against main as it was when the pull request was opened.
type pull struct {
	*repo
	facts      gate.Facts
	base, diff files
	body       string
	commits    []change.Commit
	heads      map[string]*change.Change
	latest     change.Diff
	// runs holds the other Apps' runs on earlier heads.
	runs   map[string][]gate.CheckRun
	starts []event.Start
}

func (r *repo) open(by gate.User, diff files, body string) *pull {
	r.pulls++
	p := &pull{repo: r, base: r.main, body: body, heads: map[string]*change.Change{}, facts: gate.Facts{
		Owners: owners.Parse("CODEOWNERS", []byte("* @acme/leads\n/api/ @acme/api\n")),
		Pull:   gate.Pull{Number: r.pulls, Author: by.Actor, Framing: change.Framing("main", body)},
	}}
	p.runs, p.facts.PastRuns = map[string][]gate.CheckRun{}, map[string]*testrun.Report{}
	p.push(diff)
	p.facts.Pull.OpenedAt, p.facts.Pull.OpenedHead = r.now, p.facts.Pull.Head
	return p
}

// push makes a new head, by the author, that differs from the base in exactly these files.
func (p *pull) push(diff files) *pull { return p.pushAs(p.facts.Pull.Author, diff, "Work") }

func (p *pull) pushAs(by ledger.Actor, diff files, message string) *pull {
	p.serial++
	head, base := id(fmt.Sprint(p.serial)), p.treeOf(p.base)
	p.diff, p.commits = diff, append(p.commits, change.Commit{SHA: head, Message: message})
	p.latest = change.Diff{Head: head, Base: base, Files: tree.Diff(base, p.treeOf(p.base.with(diff))), Commits: p.commits}
	opts := change.Options{Body: p.body, SpecGlobs: p.policy.Specs, LineLimits: p.policy.LineLimits(), PinTests: p.policy.Coverage.Proven}
	opts.CompareAPI = p.policy.ComparesAPI
	c, err := change.Load(context.Background(), p.blobs, p.latest, opts)
	if err != nil {
		p.t.Fatalf("%v", err)
	}
	f := &p.facts
	f.Pushes = append(f.Pushes, event.Push{Before: f.Pull.Head, After: head, By: by, At: p.now})
	p.runs[f.Pull.Head], f.Checks = f.Checks, nil
	f.PastRuns[f.Pull.Head], f.Runs = f.Runs, nil
	f.Change, f.Pull.Head, p.heads[head] = c, head, &c
	return p
}

// signal returns the signal's source.
func (p *pull) signal(s event.Signal) string {
	p.serial++
	s.Source, s.At, s.Framing = fmt.Sprint(s.Kind, ":", p.serial), p.now, p.facts.Pull.Framing
	p.facts.Signals = append(p.facts.Signals, s)
	return s.Source
}

func (p *pull) review(by gate.User, head string) string {
	return p.signal(event.Signal{Kind: event.Approved, Actor: by.Actor, Head: head, Bound: true})
}

func (p *pull) press(by gate.User, button, head string) {
	p.signal(event.Signal{Kind: event.Button, Text: button, Actor: by.Actor, Head: head, Bound: true, RunAt: p.now})
}

// act gives a signal an hour after what came before, and has the gate record it.
func (p *pull) act(s event.Signal) *pull {
	p.wait(time.Hour)
	p.signal(s)
	p.decide()
	return p
}

func (p *pull) approve(by gate.User) *pull {
	return p.act(event.Signal{Kind: event.Approved, Actor: by.Actor, Head: p.facts.Pull.Head, Bound: true})
}

func (p *pull) requestChanges(by gate.User) *pull {
	return p.act(event.Signal{Kind: event.Changes, Actor: by.Actor, Head: p.facts.Pull.Head, Bound: true, Text: "Not yet"})
}

func (p *pull) dismissLast(by gate.User) *pull {
	return p.act(event.Signal{Kind: event.Dismissed, Actor: by.Actor, Target: p.facts.Signals[len(p.facts.Signals)-1].Source})
}

func (p *pull) command(by gate.User, words string) *pull {
	return p.act(event.Signal{Kind: event.Comment, Actor: by.Actor, Text: "/specwarrant " + words})
}

// set changes the facts that the other methods do not cover.
func (p *pull) set(edit func(*gate.Facts)) *pull {
	edit(&p.facts)
	return p
}

// merge merges the pull request, whatever its verdict.
func (p *pull) merge() {
	receipt := p.decide().Receipt
	receipt.MergedAt = p.now
	p.store(gate.Merged(receipt, true, p.ledger))
	p.main = p.main.with(p.diff)
}

// decide gives the gate only what it asks for, and stores its entries.
func (p *pull) decide() gate.Decision {
	p.t.Helper()
	f := p.facts
	f.Now, f.Policy, f.PastChecks = p.now, p.policy, p.runs
	f.Users, f.Teams, f.Past = map[string]gate.User{}, map[string]gate.Team{}, map[string]*change.Change{}
	f.Texts, f.Grants, f.Blobs = map[string]string{}, map[string]string{}, map[string]string{}
	for range 100 {
		p.readLedger(&f)
		d := gate.Decide(f)
		if d.Wants.None() {
			p.store(d.Append)
			return d
		}
		if d.Report.Verdict == gate.Pass || len(d.Append) > 0 {
			p.t.Fatalf("a decision that wants %v has the verdict %s and %d entries", d.Wants, d.Report.Verdict, len(d.Append))
		}
		p.supply(&f, d.Wants)
	}
	p.t.Fatalf("the gate keeps asking for facts")
	return gate.Decision{}
}

// readLedger gives the gate only the entries that the store would.
func (p *pull) readLedger(f *gate.Facts) {
	for read := -1; read != len(f.Ledger); {
		read = len(f.Ledger)
		claims, digests := gate.Subjects(*f)
		f.Ledger = slices.DeleteFunc(slices.Clone(p.ledger), func(e ledger.Entry) bool {
			return e.PR != f.Pull.Number && !slices.Contains(claims, e.Claim) && !slices.Contains(digests, e.Digest)
		})
	}
}

func (p *pull) supply(f *gate.Facts, w gate.Wants) {
	for _, login := range w.Users {
		f.Users[login] = gate.User{}
		if i := slices.IndexFunc(people, func(u gate.User) bool { return u.Login == login }); i >= 0 {
			f.Users[login] = people[i]
		}
	}
	if w.Starts {
		f.Starts = &p.starts
	}
	for _, name := range w.Teams {
		f.Teams[name] = teams[name]
	}
	for _, head := range w.Past {
		f.Past[head] = p.heads[head]
	}
	for _, e := range w.Texts {
		f.Texts[e.Digest] = string(p.blobs[e.Blobs[0].SHA].Data)
	}
	for _, sha := range w.Blobs {
		f.Blobs[sha] = string(p.blobs[sha].Data)
	}
	for _, sha := range w.Grants {
		f.Grants[sha] = ""
	}
	if err := change.LoadSources(context.Background(), p.blobs, p.latest, &f.Change, w.Sources); err != nil {
		p.t.Fatalf("%v", err)
	}
}

func specText(outcomes ...string) string {
	text := "## Acceptance criteria\n\n"
	for _, outcome := range outcomes {
		text += "- " + outcome + "\n"
	}
	return text
}

// citation is a coverage file that cites one line for AC-1.
func citation(outcome, file string, line int) string {
	return fmt.Sprintf(`[{"verdict": "PASS", "citations": [{"sub_req_id": "AC-1", "then": %q, "file_path": %q, "line": %d}]}]`,
		outcome, file, line)
}

// proposal is a spec with one criterion and, unless code is empty, cited code.
func proposal(outcome, code string) files {
	f := files{specPath: specText(outcome)}
	if code != "" {
		f["refund.go"], f[coveragePath] = code+"\n", citation(outcome, "refund.go", 1)
	}
	return f
}
