package store

import (
	"context"
	"slices"
	"strconv"
)

// PullLink is the name by which a subject follows a pull request's entries.
func PullLink(number int) string { return "pr:" + strconv.Itoa(number) }

// Link replaces the names that a subject follows: claim ids, digests and
// PullLinks. Link before reading the ledger. An entry that the read misses is
// then appended after the link, and wakes the subject.
func (s *Store) Link(ctx context.Context, repo int64, sub JobKey, names []string) error {
	const of = `FROM links WHERE repo = $1 AND kind = $2 AND key = $3`
	names = searchable(names)
	old, err := list(ctx, s.read, column[string], `SELECT name `+of, repo, sub.Kind, sub.Key)
	slices.Sort(old)
	if err != nil || slices.Equal(old, names) {
		return err
	}
	return s.write(ctx, repoScope(repo), func(ctx context.Context, t *tx) error {
		if err := t.exec(ctx, `DELETE `+of, repo, sub.Kind, sub.Key); err != nil {
			return err
		}
		for _, name := range names {
			err := t.exec(ctx, `INSERT INTO links (repo, kind, key, name, at) VALUES ($1, $2, $3, $4, $5)`,
				repo, sub.Kind, sub.Key, name, t.now)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// EnqueueLinked wakes every subject that follows one of the names.
func (s *Store) EnqueueLinked(ctx context.Context, repo int64, names []string) error {
	return s.write(ctx, repoScope(repo), func(ctx context.Context, t *tx) error {
		linked, err := t.linked(ctx, repo, names)
		if err != nil {
			return err
		}
		return t.wakeAll(ctx, wakesOf(linked), "")
	})
}

// linked may name a subject more than once.
func (t *tx) linked(ctx context.Context, repo int64, names []string) ([]JobKey, error) {
	return t.subjects(ctx, `SELECT repo, kind, key FROM links WHERE repo = $1 AND name = ANY($2)`,
		repo, searchable(names))
}
