package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/singleflight"

	"specwarrant/internal/github"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/recovery"
	"specwarrant/internal/server/store"
)

// errCatchingUp holds a pull request with a spec, since a merge that the ledger lacks may have finished that spec.
var errCatchingUp = errors.New("the App is still reading the pull requests that were closed while it was away")

// failuresBeforeSkip is how often a closed pull request may fail before those after it go on without it.
const failuresBeforeSkip = 8

// catchUp finds the pull requests that were closed during the server's gap. They get a pass
// each, one after another, because what a merge delivers depends on the merges before it.
type catchUp struct {
	db  *store.Store
	app *github.App
	gap recovery.Gap
	log logrus.FieldLogger

	// done has the id of each repository that has caught up.
	done     sync.Map
	listings singleflight.Group
	// appCreated is how far back an empty database has to look.
	appCreated atomic.Pointer[time.Time]
}

// resume starts a repository's catching up, or wakes the pull request whose turn it is.
func (c *catchUp) resume(ctx context.Context, gh *github.Repo) error {
	progress, err := c.progress(ctx, gh)
	if err != nil || len(progress.Left) == 0 {
		return err
	}
	return c.db.Enqueue(ctx, store.Job{JobKey: store.PullKey(gh.ID, progress.Left[0].Number)})
}

// admit returns errCatchingUp unless the ledger has all that was closed before the pull request.
func (c *catchUp) admit(ctx context.Context, gh *github.Repo, pr github.Pull) error {
	progress, err := c.progress(ctx, gh)
	itsTurn := pr.State != "open" && progress.IsNext(pr.Number)
	if err != nil || len(progress.Left) == 0 || itsTurn {
		return err
	}
	return errCatchingUp
}

// progress lists the repository's closed pull requests, if that has not been done for this gap.
func (c *catchUp) progress(ctx context.Context, gh *github.Repo) (recovery.Progress, error) {
	if _, done := c.done.Load(gh.ID); done {
		return recovery.Progress{}, nil
	}
	shared, err, _ := c.listings.Do(fmt.Sprint(gh.ID), func() (any, error) {
		progress, err := recovery.ProgressOf(ctx, c.db, gh.ID)
		if err != nil || progress.Covers(c.gap) {
			return progress, err
		}
		return c.list(ctx, gh, progress)
	})
	progress, _ := shared.(recovery.Progress)
	if err == nil && len(progress.Left) == 0 {
		c.done.Store(gh.ID, true)
	}
	return progress, err
}

func (c *catchUp) list(ctx context.Context, gh *github.Repo, progress recovery.Progress) (recovery.Progress, error) {
	since, err := c.orAppCreated(ctx, progress.Since(c.gap))
	if err != nil {
		return progress, err
	}
	// The margin is for a clock that is ahead of GitHub's.
	closed, err := gh.ClosedSince(ctx, since.Add(-5*time.Minute))
	if err != nil {
		return progress, err
	}
	for _, pr := range closed {
		missed, err := c.missed(ctx, gh.ID, pr, since)
		if err != nil {
			return progress, err
		}
		if missed && !slices.ContainsFunc(progress.Left, func(left recovery.Closed) bool { return left.Number == pr.Number }) {
			progress.Left = append(progress.Left, recovery.Closed{Number: pr.Number, At: pr.ClosedAt})
		}
	}
	slices.SortFunc(progress.Left, func(a, b recovery.Closed) int { return cmp.Or(a.At.Compare(b.At), a.Number-b.Number) })
	progress.Listed = c.gap.To
	if err := progress.Save(ctx, c.db, gh.ID); err != nil || len(progress.Left) == 0 {
		return progress, err
	}
	c.log.WithField("repo", gh.String()).WithField("pulls", len(progress.Left)).Info("catching up on closed pull requests")
	return progress, c.db.Enqueue(ctx, store.Job{JobKey: store.PullKey(gh.ID, progress.Left[0].Number)})
}

func (c *catchUp) orAppCreated(ctx context.Context, since time.Time) (time.Time, error) {
	if !since.IsZero() {
		return since, nil
	}
	if created := c.appCreated.Load(); created != nil {
		return *created, nil
	}
	app, err := c.app.Registered(ctx)
	if err != nil {
		return since, fmt.Errorf("read the App: %w", err)
	}
	c.appCreated.Store(&app.CreatedAt)
	return app.CreatedAt, nil
}

// missed reports whether the store may lack a part of a closed pull request's story.
func (c *catchUp) missed(ctx context.Context, repo int64, pr github.ClosedPull, since time.Time) (bool, error) {
	record, err := c.db.Pull(ctx, repo, pr.Number)
	switch {
	case err != nil:
		return false, err
	case record.Open:
		return true, nil
	case !pr.Checked:
		// It is from before the App was installed, or from a repository that was ignored.
		return false, nil
	case !pr.Merged:
		return len(record.Data) == 0 || pr.UpdatedAt.After(since), nil
	}
	entries, err := c.db.Ledger(ctx, store.Filter{Repo: repo, PR: pr.Number})
	return !slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.Kind == ledger.Merge }), err
}

// afterPass gives the turn to the next closed pull request, once a pass has dealt with the first. pr is zero if it could not be read.
func (c *catchUp) afterPass(ctx context.Context, t store.Task, number int, pr github.Pull, result error) error {
	if _, done := c.done.Load(t.Repo.ID); done {
		return nil
	}
	progress, err := recovery.ProgressOf(ctx, c.db, t.Repo.ID)
	if err != nil || !progress.IsNext(number) {
		return err
	}
	_, limited := errors.AsType[*github.RateLimited](result)
	_, recorded := errors.AsType[afterVerdictError](result)
	held := errors.Is(result, errCatchingUp)
	mayYetWork := t.Attempt < failuresBeforeSkip && !errors.Is(result, errSetAside)
	reopened := held && pr.State == "open"
	switch {
	case result == nil || recorded || reopened:
	case held || limited || mayYetWork:
		return nil
	default:
		what := "It was closed while the App was away, and cannot be read: " + result.Error() +
			". Until it is read, a spec that it finished can be approved again."
		if err := c.lose(ctx, t.Repo, number, what); err != nil {
			return err
		}
	}
	return c.advance(ctx, t.Repo, progress)
}

// advance drops the first pull request, and wakes the next or, after the last, those that were held.
func (c *catchUp) advance(ctx context.Context, repo store.Repo, progress recovery.Progress) error {
	progress.Left = progress.Left[1:]
	if err := progress.Save(ctx, c.db, repo.ID); err != nil {
		return err
	}
	if len(progress.Left) > 0 {
		return c.db.Enqueue(ctx, store.Job{JobKey: store.PullKey(repo.ID, progress.Left[0].Number)})
	}
	c.log.WithField("repo", repo.FullName()).Info("caught up")
	rows, err := c.db.OpenPulls(ctx, repo.ID)
	var held []store.Job
	for _, row := range rows {
		if s, unreadable := stateOf(row); unreadable == nil && !s.complete {
			held = append(held, store.Job{JobKey: store.PullKey(repo.ID, row.Number)})
		}
	}
	return errors.Join(err, c.db.Enqueue(ctx, held...))
}

// lose adds to the list that `specwarrant recovery` prints.
func (c *catchUp) lose(ctx context.Context, repo store.Repo, number int, what string) error {
	c.log.WithField("repo", repo.FullName()).WithField("pr", number).Warn("not recovered: ", what)
	return recovery.Loss{Repo: repo.FullName(), PR: number, At: time.Now().UTC(), What: what}.Save(ctx, c.db, repo.ID)
}
