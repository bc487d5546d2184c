package simulation

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/record/ledger"
	"specwarrant/internal/sandbox/user"
	"specwarrant/internal/server/store"
)

const (
	label = "spec-approved"
	// texts is how many wordings a spec has. They are numbered from 1.
	texts = 3
	// codes is how many versions its code has.
	codes = 2
	// forgery is a signature that nobody made.
	forgery = "Zm9yZ2VkIGZvcmdlZCBmb3JnZWQh"
)

// story is one claim, with the pull requests that hold its spec.
type story struct {
	*world
	id string
	// base is the commit that its branches start from once one of them has merged.
	base   string
	pulls  []*pull
	merged bool
	over   bool
	// played counts its actions, of which the oracle can tell 64 apart.
	played int
	// heads holds every commit that one of its branches has been at.
	heads map[string]*head
	// approved holds the claim files that the App has signed, to be restored later.
	approved []string

	// possible is what the oracle allowed at the last audit, and unaudited what users have done since.
	possible  []state
	unaudited []*action
	// due is when a lost review will have had its effect.
	due     time.Time
	history []string
}

// pull is a pull request as its users know it.
type pull struct {
	// index is its place in the story.
	index, number int
	branch        string
	author        person
	open, merged  bool
	content       content
	// pushes are the users' own, oldest first, and moves counts the branch's audited moves.
	pushes []*action
	moves  int
	// sources holds the decision behind each of the App's commits, and whether the branch still has it.
	sources map[string]bool
	// audited is the last action on its timeline that was audited.
	audited *action
	// reviews are those that nobody has dismissed by hand.
	reviews []*action
}

// head is a commit on a pull request's branch. The App's commits share the push before them.
type head struct {
	push *action
	// replaces is the commit that a forced push was meant to replace.
	replaces string
}

// content is what a branch holds beside its claim. Zero is none.
type content struct {
	text, code int
	// cites is the text that the coverage file quotes.
	cites int
}

func newStory(w *world, n int) *story {
	return &story{world: w, id: fmt.Sprint("s", n), heads: map[string]*head{}, possible: []state{{}}}
}

func (s *story) specPath() string  { return "specs/" + s.id + "/requirements.md" }
func (s *story) claimPath() string { return ".claude/assignment-claims/" + s.id + ".json" }

func (s *story) files(c content) map[string]string {
	then := func(text int) string { return fmt.Sprintf("the %s balance falls within %d days", s.id, text) }
	files := map[string]string{s.specPath(): "# Refunds\n\n## R-B1: Refunds\n\n#### R-B1.1: Refund an order\n" +
		"- given: a paid order\n- when: support refunds it\n- then: " + then(c.text) + "\n"}
	code := "billing/" + s.id + ".go"
	if c.code != 0 {
		files[code] = fmt.Sprintf("package billing\n\nfunc %s(balance int) int {\n\treturn balance - %d\n}\n", s.id, c.code)
	}
	if c.cites != 0 {
		files[".specwarrant/coverage/"+s.id+".json"] = fmt.Sprintf(`[{"verdict": "PASS", "citations": [{"sub_req_id": "R-B1.1", `+
			`"given": "a paid order", "when": "support refunds it", "then": %q, "file_path": %q, "line": 4}]}]`, then(c.cites), code)
	}
	return files
}

// forgedClaim says that it is approved, with a bad warrant or with none.
func (s *story) forgedClaim(p *pull, signed bool) string {
	warrant := ""
	if signed {
		warrant = `, "warrant": {"payloadType": "application/vnd.in-toto+json", "payload": "e30=", "signatures": [{"sig": "` + forgery +
			`"}]}`
	}
	return fmt.Sprintf(`{"branch": %q, "specFile": %q, "subStatus": "implementing", `+
		`"approvedAt": "2026-01-02T03:04:05Z", "approvedBy": "owner"%s}`,
		p.branch, s.specPath(), warrant)
}

// claimAt returns the claim file at a commit, or "" if there is none.
func (s *story) claimAt(sha string) (string, error) {
	file, err := s.client.File(s.ctx, sha, s.claimPath())
	if user.Status(err) == http.StatusNotFound {
		return "", nil
	}
	return file, err
}

func (s *story) tip(branch string) (string, error) {
	var ref struct{ Object struct{ SHA string } }
	err := s.client.Do(s.ctx, http.MethodGet, "git/ref/heads/"+branch, nil, &ref)
	return ref.Object.SHA, err
}

func (s *story) note(at time.Time, format string, args ...any) {
	s.history = append(s.history, at.Format("04:05.000 ")+fmt.Sprintf(format, args...))
}

// failure adds the story so far to an error, and what the App made of it.
func (s *story) failure(err error) error {
	entries, unread := s.ledger()
	for _, e := range entries {
		s.note(e.At, "  ledger: #%d %s %s by %s, on %.7s, of %.14s %s", e.PR, e.Kind, e.Source, e.Actor.Login, e.Head, e.Digest, e.Reason)
	}
	return errors.Join(fmt.Errorf("story %s: %w\n\t%s", s.id, err, strings.Join(s.history, "\n\t")), unread)
}

// ledger is read only to explain a failure.
func (s *story) ledger() (entries []ledger.Entry, err error) {
	var repo struct{ ID int64 }
	if err := s.client.Do(s.ctx, http.MethodGet, "/api/v3/repos/acme/shop", nil, &repo); err != nil {
		return nil, err
	}
	db, err := store.Open(s.ctx, store.Config{Dir: s.Settings.Data, ReadOnly: true})
	if err != nil {
		return nil, err
	}
	for _, p := range s.pulls {
		own, unread := db.Ledger(s.ctx, store.Filter{Repo: repo.ID, PR: p.number})
		entries, err = append(entries, own...), errors.Join(err, unread)
	}
	slices.SortFunc(entries, func(a, b ledger.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	return entries, errors.Join(err, db.Close())
}

func (s *story) digest(text int) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(s.files(content{text: text})[s.specPath()])))
}
