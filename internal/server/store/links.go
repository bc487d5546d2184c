package store

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// PullLink is the name by which a job key follows a pull request's entries.
func PullLink(number int) string { return "pr:" + strconv.Itoa(number) }

// The names by which a pull follows other Apps' runs on its heads. One that follows any of them also follows CILink.
const (
	CILink       = "ci:"
	WorkflowLink = "ci:workflows"
)

// CheckLink follows the runs of that name, from any App.
func CheckLink(name string) string { return "ci:check:" + name }

// AppLink follows all the runs of an App, given by its slug, its bot's login or its id.
func AppLink(app string) string { return "ci:app:" + strings.ToLower(strings.TrimSuffix(app, "[bot]")) }

// Followed reports whether any job key follows the name.
func (s *Store) Followed(ctx context.Context, repo int64, name string) (bool, error) {
	return s.read.row(ctx, `SELECT 1 FROM links WHERE repo = $1 AND name = $2 LIMIT 1`, args{repo, indexable(name)}, new(int))
}

// Link replaces the names that a job key follows: claim ids, digests and
// the links above. Link before reading the ledger. An entry that the read misses is
// then appended after the link, and enqueues the key.
func (s *Store) Link(ctx context.Context, repo int64, key JobKey, names []string) error {
	const of = `FROM links WHERE repo = $1 AND kind = $2 AND key = $3`
	names = searchable(names)
	old, err := list(ctx, s.read, column[string], `SELECT name `+of, repo, key.Kind, key.Key)
	slices.Sort(old)
	if err != nil || slices.Equal(old, names) {
		return err
	}
	return s.writer.write(ctx, lockRepos(repo), func(ctx context.Context, t *tx) error {
		if err := t.exec(ctx, `DELETE `+of, repo, key.Kind, key.Key); err != nil {
			return err
		}
		for _, name := range names {
			err := t.exec(ctx, `INSERT INTO links (repo, kind, key, name, at) VALUES ($1, $2, $3, $4, $5)`,
				repo, key.Kind, key.Key, name, t.now)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// EnqueueLinked enqueues every key that follows one of the names.
func (s *Store) EnqueueLinked(ctx context.Context, repo int64, names []string) error {
	return s.writer.write(ctx, lockRepos(repo), func(ctx context.Context, t *tx) error {
		linked, err := t.linked(ctx, repo, names)
		if err != nil {
			return err
		}
		return t.enqueueAll(ctx, jobsFor(linked), "")
	})
}

// linked may name a key more than once.
func (t *tx) linked(ctx context.Context, repo int64, names []string) ([]JobKey, error) {
	return t.keys(ctx, `SELECT repo, kind, key FROM links WHERE repo = $1 AND name = ANY($2)`,
		repo, searchable(names))
}
