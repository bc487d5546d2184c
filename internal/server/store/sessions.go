package store

import (
	"context"
	"time"
)

// Sessions keeps the sessions of the pages, for all replicas. Expired ones are pruned.
type Sessions struct{ store *Store }

// SessionsOf returns the sessions in a store.
func SessionsOf(s *Store) Sessions { return Sessions{s} }

// Find does not find a session that has expired.
func (s Sessions) Find(ctx context.Context, id string) (data []byte, found bool, err error) {
	found, err = s.store.read.row(ctx, `SELECT data FROM sessions WHERE id = $1 AND expires > $2`, args{id, time.Now().UnixMilli()}, &data)
	return data, found, err
}

// Put adds or replaces a session.
func (s Sessions) Put(ctx context.Context, id string, data []byte, expires time.Time) error {
	return s.store.writer.exec(ctx, lockRepos(0), `INSERT INTO sessions (id, data, expires) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET data = $2, expires = $3`, id, data, expires.UnixMilli())
}

// Delete ends a session, if there is one.
func (s Sessions) Delete(ctx context.Context, id string) error {
	return s.store.writer.exec(ctx, lockRepos(0), `DELETE FROM sessions WHERE id = $1`, id)
}
