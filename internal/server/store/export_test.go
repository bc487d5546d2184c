package store

import (
	"context"
	"time"
)

// Exec runs any SQL as a write of its own.
func Exec(ctx context.Context, s *Store, query string, a ...any) error {
	return s.writer.exec(ctx, txOptions{all: true}, query, a...)
}

// Count runs a query for one number.
func Count(ctx context.Context, s *Store, query string) (n int, err error) {
	_, err = s.read.row(ctx, query, nil, &n)
	return n, err
}

// Prune prunes as if days had passed.
func Prune(ctx context.Context, s *Store, days int64) error {
	return s.writer.write(ctx, txOptions{all: true}, func(ctx context.Context, t *tx) error {
		later := *t
		later.now += days * day.Milliseconds()
		return prune(ctx, &later)
	})
}

// Abandon leaves the queued keys as a killed process would: their jobs are
// taken, and those named key were claimed too.
func Abandon(ctx context.Context, s *Store, key string) error {
	return s.writer.write(ctx, txOptions{all: true}, func(ctx context.Context, t *tx) error {
		if err := t.exec(ctx, `UPDATE subjects SET state = 'running' WHERE key = $1`, key); err != nil {
			return err
		}
		return t.exec(ctx, `UPDATE river_job SET state = 'running'`)
	})
}

// Sever stops the store's writes, as a lost network would, and leaves Run going.
func Sever(s *Store) {
	close(s.writer.closing)
	s.close = s.engine.close
}

// Rescue rescues as if the leases were shorter by ahead.
func Rescue(ctx context.Context, s *Store, ahead time.Duration) error {
	return (&worker{store: s}).rescue(ctx, ahead)
}
