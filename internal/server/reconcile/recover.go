package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/server/store"
)

const (
	recoveredKey = "recovered-until"
	listedKey    = "repositories-listed"
	// listEvery is the time between lists of the installations' repositories.
	listEvery = 4 * time.Minute
)

// recoverLost asks GitHub to send again the webhooks that did not arrive,
// which it never does unasked, and finds repositories that none told of.
// For an installation that is back it only lists the repositories, however recent the last list is.
func (r *Reconciler) recoverLost(ctx context.Context, t store.Task) error {
	if t.Key != "" {
		_, err := r.listRepos(ctx, time.Now().Add(-listEvery))
		return err
	}
	var g errgroup.Group
	g.Go(func() error { return r.since(ctx, recoveredKey, r.redeliver) })
	g.Go(func() error { return r.since(ctx, listedKey, r.listRepos) })
	return g.Wait()
}

// since runs a chore, and gives it the start time of its last run that finished.
func (r *Reconciler) since(ctx context.Context, key string, chore func(context.Context, time.Time) (done bool, err error)) error {
	stored, err := r.Store.Value(ctx, key)
	if err != nil {
		return err
	}
	var last time.Time
	if stored != nil {
		if err := last.UnmarshalText(stored); err != nil {
			return fmt.Errorf("read %s: %w", key, err)
		}
	}
	began := time.Now()
	if done, err := chore(ctx, last); err != nil || !done {
		return err
	}
	return r.Store.SetValue(ctx, key, []byte(began.UTC().Format(time.RFC3339Nano)))
}

func (r *Reconciler) listRepos(ctx context.Context, last time.Time) (bool, error) {
	if within(last, listEvery) {
		return false, nil
	}
	known, err := r.Store.Repos(ctx)
	if err != nil {
		return false, err
	}
	gone := make(map[int64]store.Repo, len(known))
	for _, repo := range known {
		gone[repo.ID] = repo
	}
	repos, partial := r.App.Repositories(ctx)
	for _, found := range repos {
		repo := store.Repo(found)
		// In a new database a webhook may have named the repository first, and nothing has swept it.
		if gone[repo.ID] != repo || last.IsZero() {
			// The installation's sweep takes a repository that it has never listed at once.
			sweep := store.Job{JobKey: store.JobKey{Kind: store.Sweep, Key: fmt.Sprint(repo.Installation)}}
			err = errors.Join(err, r.Store.PutRepo(ctx, repo), r.Store.Enqueue(ctx, sweep))
		}
		delete(gone, repo.ID)
	}
	if err := errors.Join(err, partial); err != nil {
		return false, fmt.Errorf("list repositories: %w", err)
	}
	for _, repo := range gone {
		err = errors.Join(err, r.Store.SetActive(ctx, repo.Installation, []int64{repo.ID}, false))
	}
	return true, err
}
