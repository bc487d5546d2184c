package store

import "context"

// Exec runs any SQL as a write of its own.
func (s *Store) Exec(ctx context.Context, query string, a ...any) error {
	return s.writeOne(ctx, scope{all: true}, query, a...)
}

// Count runs a query for one number.
func (s *Store) Count(ctx context.Context, query string) (n int, err error) {
	_, err = s.read.row(ctx, query, nil, &n)
	return n, err
}

// Prune prunes as if days had passed.
func (s *Store) Prune(ctx context.Context, days int64) error {
	return s.write(ctx, scope{all: true}, func(ctx context.Context, t *tx) error {
		later := *t
		later.now += days * day.Milliseconds()
		return prune(ctx, &later)
	})
}

// Abandon leaves the queued subjects as a killed process would: their jobs are
// taken, and those named key were claimed too.
func (s *Store) Abandon(ctx context.Context, key string) error {
	return s.write(ctx, scope{all: true}, func(ctx context.Context, t *tx) error {
		if err := t.exec(ctx, `UPDATE subjects SET state = 'running' WHERE key = $1`, key); err != nil {
			return err
		}
		return t.exec(ctx, `UPDATE river_job SET state = 'running'`)
	})
}

// Sever stops the store's writes, as a lost network would, and leaves Run going.
func (s *Store) Sever() {
	close(s.closing)
	s.close = s.engine.close
}
