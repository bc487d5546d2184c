package hook

import (
	"context"
	"errors"

	"specwarrant/internal/local/checkout"
)

const fetchDefault = "run `git remote set-branches origin '*'`, `git fetch origin` and `git remote set-head origin --auto`"

// workspace is a checkout, with the policy in force there.
type workspace struct {
	repo   *checkout.Repo
	base   checkout.Base
	claims func() (claimFiles, error)
	// headOnly is true in a clone that lacks the default branch, where the last commit stands in for it.
	headOnly bool
}

// openWorkspace returns nil for a folder that is in no working tree.
func openWorkspace(ctx context.Context, dir string) (*workspace, error) {
	repo, err := checkout.Open(ctx, dir)
	if errors.Is(err, checkout.ErrNoRepository) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	w := &workspace{repo: repo, claims: inBackground(func() (claimFiles, error) { return readClaims(repo.Root) })}
	w.base, err = repo.Base(ctx, "")
	if !errors.Is(err, checkout.ErrNoDefaultBranch) {
		return w, err
	}
	// A repository with no commit yet has no policy anywhere. A fault of git's own would have shown above.
	if _, err := repo.Resolve(ctx, "HEAD"); err == nil {
		w.headOnly = true
	}
	if !w.headOnly {
		return w, nil
	}
	w.base, err = repo.Base(ctx, "HEAD")
	return w, err
}

// explain adds to a refusal that it rests on the branch alone, which cannot show a spec that merged earlier or a no-spec.
func (w *workspace) explain(verdict error) error {
	if refusal, ok := errors.AsType[*Refusal](verdict); ok && w.headOnly {
		refusal.Next += " This clone lacks the default branch, so the policy is the last commit's. To get that branch, " +
			fetchDefault + "."
	}
	return verdict
}
