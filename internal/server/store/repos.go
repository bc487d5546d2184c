package store

import (
	"cmp"
	"context"
	"fmt"
)

// Repo is a repository that the App is, or was, installed on.
type Repo struct {
	ID, Installation int64
	Owner, Name      string
}

// FullName is "owner/name".
func (r Repo) FullName() string { return r.Owner + "/" + r.Name }

const selectRepos = `SELECT id, installation, owner, name FROM repos `

func (r *Repo) fields() []any { return []any{&r.ID, &r.Installation, &r.Owner, &r.Name} }

// Repo returns a repository, active or not, or ErrNotFound.
func (s *Store) Repo(ctx context.Context, id int64) (Repo, error) {
	r, found, err := s.read.repo(ctx, id)
	if err == nil && !found {
		err = fmt.Errorf("repository %d: %w", id, ErrNotFound)
	}
	return r, err
}

// repo returns just the ID of a repository that is not found.
func (q querier) repo(ctx context.Context, id int64) (r Repo, found bool, err error) {
	r.ID = id
	found, err = q.row(ctx, selectRepos+`WHERE id = $1`, args{id}, r.fields()...)
	return r, found, err
}

// Repos returns the active repositories, by ID.
func (s *Store) Repos(ctx context.Context) ([]Repo, error) {
	return list(ctx, s.read, (*Repo).fields, selectRepos+`WHERE active ORDER BY id`)
}

// RepoLoad is a repository, with the number of its open pulls and of those that are green.
type RepoLoad struct {
	Repo
	Open, Green int
}

func (r *RepoLoad) fields() []any { return append(r.Repo.fields(), &r.Open, &r.Green) }

// ReposOf returns an installation's active repositories, by ID.
func (s *Store) ReposOf(ctx context.Context, installation int64) ([]RepoLoad, error) {
	return list(ctx, s.read, (*RepoLoad).fields, `SELECT id, installation, owner, name,
			count(number), count(number) FILTER (WHERE severity = 0)
		FROM repos LEFT JOIN pulls ON repo = id AND open = TRUE
		WHERE installation = $1 AND active GROUP BY id, installation, owner, name ORDER BY id`, installation)
}

// PutRepo records a repository that the App can reach now, and so makes it
// active. Empty fields keep their stored values.
func (s *Store) PutRepo(ctx context.Context, r Repo) error {
	return s.writer.write(ctx, lockRepos(r.ID), func(ctx context.Context, t *tx) error {
		if err := t.noteRepo(ctx, r); err != nil {
			return err
		}
		return t.exec(ctx, `UPDATE repos SET active = TRUE WHERE id = $1 AND NOT active`, r.ID)
	})
}

// noteRepo leaves an inactive repository so unless its installation is new,
// since a webhook may arrive after the removal that followed it.
func (t *tx) noteRepo(ctx context.Context, r Repo) error {
	old, found, err := t.repo(ctx, r.ID)
	r = Repo{r.ID, cmp.Or(r.Installation, old.Installation), cmp.Or(r.Owner, old.Owner), cmp.Or(r.Name, old.Name)}
	unchanged := found && r == old
	if err != nil || unchanged {
		return err
	}
	return t.exec(ctx, `INSERT INTO repos (id, installation, owner, name, active) VALUES ($1, $2, $3, $4, TRUE)
		ON CONFLICT (id) DO UPDATE SET installation = $2, owner = $3, name = $4,
			active = repos.active OR repos.installation <> $2`, r.ID, r.Installation, r.Owner, r.Name)
}

// SetActive says whether known repositories of an installation are swept. A nil
// repoIDs means all of them.
func (s *Store) SetActive(ctx context.Context, installation int64, repoIDs []int64, active bool) error {
	const update = `UPDATE repos SET active = $1 WHERE installation = $2`
	return s.writer.write(ctx, txOptions{all: true}, func(ctx context.Context, t *tx) error {
		if repoIDs == nil {
			return t.exec(ctx, update, active, installation)
		}
		for _, id := range repoIDs {
			if err := t.exec(ctx, update+` AND id = $3`, active, installation, id); err != nil {
				return err
			}
		}
		return nil
	})
}
