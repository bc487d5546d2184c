package storetest

import (
	"context"

	"specwarrant/internal/server/store"
)

// SavePull replaces a pull's state as a pass with no new verdict does, which keeps its summary.
func SavePull(ctx context.Context, s *store.Store, p store.PullState) error {
	record, err := s.Pull(ctx, p.Repo, p.Number)
	if err != nil {
		return err
	}
	return store.ReportsOf(s).Save(ctx, p, record.Summary, nil)
}
