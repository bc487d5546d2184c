package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"specwarrant/gate"
	"specwarrant/internal/facts"
	"specwarrant/internal/github"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
	"specwarrant/internal/server/store"
)

// maxRounds bounds the times that one pass goes back to a ledger that has moved.
const maxRounds = 50

// decideAndStore decides until the ledger holds every entry of the decision.
func (p *pullSync) decideAndStore(ctx context.Context) (gate.Decision, error) {
	for range maxRounds {
		d, err := facts.Decide(ctx, &p.facts, p.diff, githubSource{p.gh}, pullRemote{p})
		d.Append = p.withoutSpentWarrants(d, p.facts.Ledger)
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
		if err := sign(p.Keys, p.pr.Repo, &entries[i]); err != nil {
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
		return cmp.Or(p.readLedger(ctx), err)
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

func sign(keys *warrant.Keyring, repo github.Repository, e *ledger.Entry) (err error) {
	switch e.Kind {
	case ledger.Warrant:
		e.Envelope, err = keys.Sign(warrant.Statement{
			RepoID: repo.ID, Repo: repo.String(), Claim: e.Claim, Path: e.Path, Digest: e.Digest,
			Approvers: e.Approvers, Source: e.Source, At: e.At.UTC(), Self: e.Self, Tests: e.Tests,
		})
	case ledger.Merge:
		e.Envelope, err = keys.SignReceipt(repo.ID, repo.String(), *e.Receipt)
	default:
	}
	return err
}
