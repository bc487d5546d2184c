package checkout

import (
	"context"

	"specwarrant/internal/change/tree"
)

// Uncommitted lists the files in which the working tree differs from HEAD, untracked ones included.
func (w *Work) Uncommitted(ctx context.Context) ([]tree.Change, error) {
	head, err := w.tree(ctx, w.Diff.Head)
	if err != nil {
		return nil, err
	}
	return tree.Diff(head, w.Diff.HeadTree()), nil
}
