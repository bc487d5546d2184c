package hook

import (
	"context"
	"errors"

	"specwarrant/internal/local/checkout"
)

// tiedClaims returns the claims of specs that merged earlier, and that the working tree shows signs of building.
// That takes reading the whole working tree, so it is asked only for an edit that would otherwise be refused.
func (b *branch) tiedClaims(ctx context.Context) (tied []claimState, err error) {
	all, err := b.all()
	if err != nil || len(all) <= len(b.claims) {
		return nil, err
	}
	work, err := checkout.Load(ctx, b.repo.Root, checkout.Options{})
	if err != nil {
		return nil, nil //nolint:nilerr // A clone that lacks the merge base shows no tie, and the refusal stands.
	}
	defer func() { err = errors.Join(err, work.Close()) }()
	for _, tie := range work.Facts.Change.Ties {
		for _, id := range tie.Claims {
			s := fromClaim(all.get(id))
			if err := b.readSpec(&s); err != nil {
				return nil, err
			}
			tied = append(tied, s)
		}
	}
	return tied, nil
}

// unlockedByTie returns nil if an approved spec that merged earlier unlocks the edit. It returns refusal if the branch builds none.
func (b *branch) unlockedByTie(ctx context.Context, refusal *Refusal) error {
	tied, err := b.tiedClaims(ctx)
	if err != nil {
		return err
	}
	for _, s := range tied {
		if err := stopped(s.Scopes, b.now); err != nil {
			return err
		}
		err := b.approved(ctx, s)
		if !errors.As(err, &refusal) {
			return err
		}
	}
	return refusal
}
