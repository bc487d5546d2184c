package hook

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/local/checkout"
)

// tiedClaims returns the claims of specs that merged earlier, and that the working tree shows signs of building.
// That takes reading the whole working tree, so it is asked only for an edit that would otherwise be refused.
func (b *branch) tiedClaims(ctx context.Context) (tied []claimState, err error) {
	all, err := b.all()
	if err != nil || len(all) <= len(b.claims) || b.headOnly {
		return nil, err
	}
	if possible, err := b.mayBeTied(ctx, all); !possible {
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

// mayBeTied reports whether any claim but the branch's own could be tied. A no takes reading
// every merged spec, so it is noted, and stands until the default branch or a claim changes.
func (b *branch) mayBeTied(ctx context.Context, all claimFiles) (bool, error) {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(id string) bool {
		return slices.ContainsFunc(b.claims, func(s claimState) bool { return s.ID == id })
	})
	state := []byte(b.base.Commit)
	for _, id := range others {
		state = fmt.Appendf(state, "\n%s %x", id, sha256.Sum256(all[id]))
	}
	path, note := filepath.Join(b.repo.CommonDir, checkout.NotesDir, "all-built"), fmt.Appendf(nil, "%x\n", sha256.Sum256(state))
	if noted, _ := os.ReadFile(path); bytes.Equal(noted, note) {
		return false, nil
	}
	unbuilt, err := b.hasUnbuiltSpec(ctx, all, others)
	if !unbuilt && err == nil {
		// Where the git folder cannot be written, the next refusal is only slower.
		_ = checkout.WriteNote(path, note)
	}
	return unbuilt, err
}

// hasUnbuiltSpec reports whether the default branch holds one of those claims, with a criterion that is not cited there.
func (b *branch) hasUnbuiltSpec(ctx context.Context, all claimFiles, ids []string) (bool, error) {
	var paths []string
	for _, id := range ids {
		paths = append(paths, claim.Path(id), coverage.Path(id))
	}
	merged, err := b.repo.FilesAt(ctx, b.base.Commit, paths...)
	if err != nil {
		return false, err
	}
	for _, id := range ids {
		if _, ok := merged[claim.Path(id)]; !ok {
			continue
		}
		s := fromClaim(all.get(id))
		if b.readSpec(&s) != nil {
			// Whether a spec that cannot be read matters is for the full reading to say.
			return true, nil
		}
		results, _ := coverage.Parse(merged[coverage.Path(id)].Data)
		if len(uncited(s.Criteria, results)) > 0 {
			return true, nil
		}
	}
	return false, nil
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
