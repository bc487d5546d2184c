package reconcile

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"specwarrant/gate"
)

// fingerprint digests the facts that a verdict rests on and that can change
// without a webhook. A pass records it, and a sweep compares it. A test fails
// for a field of gate.Facts that nothing keeps fresh.
type fingerprint struct {
	// Pull covers the head, base, stack, description, draft state and timeline.
	Pull string `json:"stamp,omitempty"`
	// Model names the model reviewer, and Rules the blobs of the policy, the floor and CODEOWNERS.
	Model string `json:"model,omitempty"`
	Rules string `json:"rules,omitempty"`
	// Mode is the policy's mode, or "ignore".
	Mode string `json:"mode,omitempty"`
	// Stack is the pull request below a stacked one, and its verdict. Base covers the merge base and the footing: see baseWatch.
	Stack string            `json:"stack,omitempty"`
	Base  string            `json:"base,omitempty"`
	Teams map[string]uint64 `json:"teams,omitempty"`
	Users map[string]uint64 `json:"users,omitempty"`
}

// factReader gives the present value of each part of a fingerprint. A pass
// answers from what it has read, and a sweep from its listing and GitHub.
type factReader interface {
	pull() (string, error)
	model() (string, error)
	rules() (string, error)
	mode() (string, error)
	stack() (string, error)
	base() (string, error)
	team(name string) (gate.Team, error)
	user(login string) (gate.User, error)
}

// refresh reads each part again, cheapest first, and reports whether any has
// changed. With untilChange it stops there, which spares a sweep the later calls.
func (f *fingerprint) refresh(r factReader, untilChange bool) (changed bool, err error) {
	u := &refresher{untilChange: untilChange}
	refreshPart(u, &f.Pull, r.pull)
	refreshPart(u, &f.Model, r.model)
	refreshPart(u, &f.Rules, r.rules)
	refreshPart(u, &f.Mode, r.mode)
	refreshPart(u, &f.Stack, r.stack)
	refreshPart(u, &f.Base, r.base)
	refreshEach(u, f.Teams, r.team)
	refreshEach(u, f.Users, r.user)
	return u.changed, u.err
}

type refresher struct {
	untilChange, changed bool
	err                  error
}

func refreshPart[T comparable](u *refresher, part *T, read func() (T, error)) {
	if stopped := u.changed && u.untilChange; stopped || u.err != nil {
		return
	}
	was := *part
	*part, u.err = read()
	u.changed = u.changed || *part != was
}

func refreshEach[T gate.Team | gate.User](u *refresher, digests map[string]uint64, read func(string) (T, error)) {
	for name, digest := range digests {
		refreshPart(u, &digest, func() (uint64, error) {
			answer, err := read(name)
			h := fnv.New64a()
			h.Write(fmt.Append(nil, answer))
			return h.Sum64(), err
		})
		digests[name] = digest
	}
}

// passFacts is the factReader of a finished pass.
type passFacts struct{ p *pullSync }

func (r passFacts) pull() (string, error)                { return r.p.pr.Fingerprint, nil }
func (r passFacts) model() (string, error)               { return r.p.modelName(), nil }
func (r passFacts) rules() (string, error)               { return r.p.state.Rules, nil }
func (r passFacts) mode() (string, error)                { return r.p.state.Mode, nil }
func (r passFacts) stack() (string, error)               { return stackDigest(r.p.facts.Base.Stack), nil }
func (r passFacts) base() (string, error)                { return judgedBases(r.p.state.Bases), nil }
func (r passFacts) team(name string) (gate.Team, error)  { return r.p.facts.Teams[name], nil }
func (r passFacts) user(login string) (gate.User, error) { return r.p.facts.Users[login], nil }

func keysOf[T any](m map[string]T) map[string]uint64 {
	keys := make(map[string]uint64, len(m))
	for key := range m {
		keys[key] = 0
	}
	return keys
}

// recordFingerprint notes what a pass saw, once all its writes are done.
func (p *pullSync) recordFingerprint() error {
	s, coverage := &p.state, p.facts.Policy.Coverage
	s.Teams, s.Users = keysOf(p.facts.Teams), keysOf(p.facts.Users)
	s.Writers = slices.DeleteFunc(slices.Sorted(maps.Keys(s.Users)), func(login string) bool { return !p.facts.Users[login].Write })
	s.JudgedAt = time.Now()
	if s.Pull != p.pr.Fingerprint || p.row.Severity != p.record.Severity || s.SteadySince.IsZero() {
		s.SteadySince = s.JudgedAt
	}
	_, err := s.refresh(passFacts{p}, false)
	s.Seq, s.Signals = lastSeq(p.facts.Ledger), len(p.record.Signals)
	s.ReadsOtherRuns = len(ciLinks(coverage)) > 0
	s.complete = err == nil && p.facts.Unreadable == ""
	if err == nil && p.facts.Unreadable != "" {
		s.Overridden = &unreadOverride{Pull: s.Pull}
	}
	return err
}

// errSuperseded ends a pass whose success may be out of date. Another pass follows at once.
var errSuperseded = errors.New("a newer event has come")

// confirmFresh returns errSuperseded if an event has come since the facts were read, as it may end the approval.
func (p *pullSync) confirmFresh(ctx context.Context) error {
	if superseded, err := p.superseded(ctx); err != nil || superseded {
		return errors.Join(err, errSuperseded)
	}
	return nil
}

func (p *pullSync) superseded(ctx context.Context) (bool, error) {
	if woken, err := p.Store.Superseded(ctx, p.task); err != nil || !woken {
		return false, err
	}
	now, err := p.Store.Pull(ctx, p.gh.ID, p.row.Number)
	if err != nil {
		return false, err
	}
	entries, err := p.Store.Ledger(ctx, p.state.filter(p.gh.ID, p.row.Number))
	if err != nil {
		return false, err
	}
	if len(now.Signals) != len(p.record.Signals) || now.Epoch != p.record.Epoch || lastSeq(entries) != lastSeq(p.facts.Ledger) {
		return true, nil
	}
	// The App's own commit is no reason to start again, and events that change nothing must not hold a success back for ever.
	ownCommit := now.Notice.Head == p.pr.Head && p.record.Notice.Head != p.pr.Head
	return !ownCommit && within(p.task.Since, 5*time.Second), nil
}
