package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/facts"
	"specwarrant/internal/github"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
	"specwarrant/internal/server/store"
)

// maxRounds bounds the times that one pass goes back for facts, or to a ledger that has moved.
const maxRounds = 50

// decide gives the gate what it asks for until it has all that it needs.
func (p *pullSync) decide(ctx context.Context) (gate.Decision, error) {
	for range maxRounds {
		d := gate.Decide(p.facts)
		if d.Wants.None() {
			facts.Observe(ctx, p.facts, d)
			return d, nil
		}
		if err := p.supply(ctx, d.Wants); err != nil {
			return d, err
		}
	}
	return gate.Decision{}, errors.New("the decision keeps asking for more facts")
}

func (p *pullSync) supply(ctx context.Context, w gate.Wants) error {
	f := &p.facts
	s := supplier{}
	s.SetLimit(16)
	fill(&s, f.Users, w.Users, func(login string) (gate.User, error) { return p.gh.User(ctx, login, p.record.Epoch) })
	fill(&s, f.Teams, w.Teams, func(name string) (gate.Team, error) { return p.gh.Team(ctx, name, p.record.Epoch) })
	fill(&s, f.Grants, w.Grants, func(sha string) (string, error) { return p.gh.CommitMessage(ctx, sha) })
	fill(&s, f.Past, w.Past, func(head string) (*change.Change, error) {
		_, c, err := p.content(ctx, head)
		return &c, err
	})
	for _, e := range w.Texts {
		fill(&s, f.Texts, []string{e.Digest}, func(string) (string, error) { return p.textOf(ctx, e) })
	}
	if len(w.Sources) > 0 {
		s.Go(func() error { return change.LoadSources(ctx, p.gh, p.diff, &f.Change, w.Sources) })
	}
	if err := s.Wait(); err != nil || len(w.Past) == 0 {
		return err
	}
	return p.follow(ctx)
}

// supplier reads facts in parallel.
type supplier struct {
	errgroup.Group
	mu sync.Mutex
}

// fill reads each key into the map. What GitHub does not have is the zero value.
func fill[T any](s *supplier, into map[string]T, keys []string, read func(string) (T, error)) {
	for _, key := range keys {
		s.Go(func() error {
			value, err := read(key)
			if errors.Is(err, github.ErrNotFound) {
				value = *new(T)
			} else if err != nil {
				return err
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			into[key] = value
			return nil
		})
	}
}

// textOf reads the text that a warrant was issued for.
func (p *pullSync) textOf(ctx context.Context, e ledger.Entry) (string, error) {
	var shas []string
	for _, b := range e.Blobs {
		shas = append(shas, b.SHA)
	}
	blobs, err := p.gh.Blobs(ctx, shas)
	if err != nil {
		return "", err
	}
	return change.ReadSpec(e.Blobs, blobs, true).Text, nil
}

// settle decides until the ledger holds every entry of the decision.
func (p *pullSync) settle(ctx context.Context) (gate.Decision, error) {
	for range maxRounds {
		d, err := p.decide(ctx)
		if err != nil || len(d.Append) == 0 {
			return d, err
		}
		if err := p.append(ctx, d.Append); err != nil && !errors.Is(err, store.ErrStale) {
			return d, err
		}
	}
	return gate.Decision{}, errors.New("the ledger keeps changing")
}

// append signs and stores entries, with their tracker messages, and brings
// the facts up to date. It returns store.ErrStale, and stores nothing, if
// another pull request got there first.
func (p *pullSync) append(ctx context.Context, entries []ledger.Entry) error {
	entries = slices.Clone(entries)
	for i := range entries {
		if err := p.sign(&entries[i]); err != nil {
			return fmt.Errorf("sign %s: %w", entries[i].Key, err)
		}
	}
	outbox, err := p.transitions(entries)
	if err != nil {
		return err
	}
	filter := p.state.filter(p.gh.ID, p.row.Number)
	stored, err := p.Store.Append(ctx, filter, lastSeq(p.facts.Ledger), entries, outbox...)
	if errors.Is(err, store.ErrStale) {
		if p.facts.Ledger, err = p.Store.Ledger(ctx, filter); err == nil {
			err = store.ErrStale
		}
	}
	if err != nil {
		return err
	}
	p.facts.Ledger = append(p.facts.Ledger, stored...)
	for _, e := range stored {
		p.log.WithField("source", e.Source).WithField("claim", e.Claim).WithField("actor", e.Actor.Login).Info("recorded ", e.Kind)
	}
	return nil
}

func (p *pullSync) sign(e *ledger.Entry) (err error) {
	switch repo := p.pr.Repo; e.Kind {
	case ledger.Warrant:
		e.Envelope, err = p.Keys.Sign(warrant.Statement{
			RepoID: repo.ID, Repo: repo.String(), Claim: e.Claim, Path: e.Path, Digest: e.Digest,
			Approvers: e.Approvers, Source: e.Source, At: e.At.UTC(), Self: e.Self,
		})
	case ledger.Merge:
		e.Envelope, err = p.Keys.SignReceipt(repo.ID, repo.String(), *e.Receipt)
	default:
	}
	return err
}
