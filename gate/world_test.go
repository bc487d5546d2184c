package gate_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

var (
	owner   = gate.User{Actor: ledger.Actor{ID: 1, Login: "owner"}, Write: true, Admin: true}
	dev     = gate.User{Actor: ledger.Actor{ID: 2, Login: "dev"}, Write: true}
	triager = gate.User{Actor: ledger.Actor{ID: 3, Login: "triager"}}
	author  = gate.User{Actor: ledger.Actor{ID: 4, Login: "author"}, Write: true}
	bot     = gate.User{Actor: ledger.Actor{ID: 5, Login: "agent[bot]", Bot: true}, Write: true}
	people  = []gate.User{owner, dev, triager, author, bot}
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world is one pull request, whose author is in the owning team with the owner and a bot.
type world struct {
	t     failer
	facts gate.Facts
	blobs blobs
	heads map[string]*change.Change
}

type blobs map[string]change.Blob

func (b blobs) Blobs(context.Context, []string) (map[string]change.Blob, error) { return b, nil }

func newWorld(t failer, files map[string]string) *world {
	w := &world{t: t, blobs: blobs{}, heads: map[string]*change.Change{}, facts: gate.Facts{
		Now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Policy: config.Merge(nil, nil),
		Owners: owners.Parse("CODEOWNERS", []byte("* @acme/leads\n")),
		Pull:   gate.Pull{Number: 1, Author: author.Actor, Framing: change.Framing("main", "")},
	}}
	w.push(files)
	w.facts.Pull.OpenedAt, w.facts.Pull.OpenedHead = w.facts.Now, w.facts.Pull.Head
	return w
}

func id(text string) string { return fmt.Sprintf("%.20x", sha256.Sum256([]byte(text))) }

// push makes a new head that adds exactly these files to an empty base.
func (w *world) push(files map[string]string) {
	d := change.Diff{Head: id(fmt.Sprint(len(w.heads))), Base: tree.Build(id("base"), nil)}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		w.blobs[id(files[path])] = change.Blob{Data: []byte(files[path]), Size: int64(len(files[path]))}
		d.Files = append(d.Files, tree.Change{Path: path, Head: id(files[path])})
	}
	c, err := change.Load(context.Background(), w.blobs, d, change.Options{})
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	f := &w.facts
	f.Pushes = append(f.Pushes, event.Push{Before: f.Pull.Head, After: d.Head, By: author.Actor, At: f.Now})
	f.Change, f.Pull.Head, w.heads[d.Head] = c, d.Head, &c
}

// signal returns the signal's source.
func (w *world) signal(s event.Signal) string {
	s.Source, s.At, s.Framing = fmt.Sprint(s.Kind, ":", len(w.facts.Signals)), w.facts.Now, w.facts.Pull.Framing
	w.facts.Signals = append(w.facts.Signals, s)
	return s.Source
}

func (w *world) review(by gate.User, head string) string {
	return w.signal(event.Signal{Kind: event.Approved, Actor: by.Actor, Head: head, Bound: true})
}

// decide gives the gate only what it asks for, and stores its entries.
func (w *world) decide() gate.Decision {
	w.t.Helper()
	f := w.facts
	f.Users, f.Teams, f.Past, f.Texts = map[string]gate.User{}, map[string]gate.Team{}, map[string]*change.Change{}, map[string]string{}
	for range 100 {
		d := gate.Decide(f)
		if d.Wants.None() {
			for _, e := range d.Append {
				e.Seq = int64(len(w.facts.Ledger) + 1)
				w.facts.Ledger = append(w.facts.Ledger, e)
			}
			return d
		}
		if d.Report.Verdict == gate.Pass || len(d.Append) > 0 {
			w.t.Fatalf("a decision that wants %v has the verdict %s and %d entries", d.Wants, d.Report.Verdict, len(d.Append))
		}
		for _, login := range d.Wants.Users {
			f.Users[login] = people[slices.IndexFunc(people, func(u gate.User) bool { return u.Login == login })]
		}
		for _, name := range d.Wants.Teams {
			f.Teams[name] = gate.Team{Write: true, Members: []ledger.Actor{owner.Actor, author.Actor, bot.Actor}}
		}
		for _, head := range d.Wants.Past {
			f.Past[head] = w.heads[head]
		}
		for _, e := range d.Wants.Texts {
			f.Texts[e.Digest] = string(w.blobs[e.Blobs[0].SHA].Data)
		}
	}
	w.t.Fatalf("the gate keeps asking for facts")
	return gate.Decision{}
}

// proposal is a spec with one criterion and, unless code is empty, cited code.
func proposal(outcome, code string) map[string]string {
	files := map[string]string{"specs/refunds/spec.md": "## Acceptance criteria\n\n- " + outcome + "\n"}
	if code != "" {
		files["refund.go"] = code + "\n"
		files[".specwarrant/coverage/refunds.json"] = fmt.Sprintf(
			`[{"verdict": "PASS", "citations": [{"sub_req_id": "AC-1", "then": %q, "file_path": "refund.go", "line": 1}]}]`, outcome)
	}
	return files
}
