package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/server/checkrun"
	"specwarrant/internal/server/store"
)

// accessChanged wakes the pull requests whose verdicts rest on a team or a person that has changed. It reads
// only what the event can have touched, once for each repository. The store wakes the passes that were running.
func (r *Reconciler) accessChanged(ctx context.Context, t store.Task) error {
	var c accessChange
	if err := json.Unmarshal(t.Payload, &c.AccessChange); err != nil {
		return fmt.Errorf("read the change of access: %w", err)
	}
	c.teams = sync.OnceValues(func() ([]string, error) { return r.App.TeamAndParents(ctx, c.Installation, c.Org, c.Team) })
	repos, err := r.Store.ReposOf(ctx, c.Installation)
	if err != nil {
		return err
	}
	slices.SortStableFunc(repos, func(a, b store.RepoLoad) int { return b.Green - a.Green })
	var g errgroup.Group
	g.SetLimit(sweepWorkers)
	for _, repo := range repos {
		if concerned := c.Repo == 0 || c.Repo == repo.ID; concerned && repo.Open > 0 {
			g.Go(func() error { return c.wake(ctx, r, repo.Repo) })
		}
	}
	return g.Wait()
}

type accessChange struct {
	store.AccessChange
	// teams returns those whose members include the members of Team.
	teams func() ([]string, error)
}

// touched returns the part of a state's fingerprint that the change can have reached.
func (c accessChange) touched(s state) fingerprint {
	f := fingerprint{Teams: s.Teams, Users: s.Users}
	if c.Team == "" && c.User == "" {
		return f
	}
	maps.DeleteFunc(f.Users, func(login string, _ uint64) bool {
		return !strings.EqualFold(login, c.User) || c.Joined && slices.Contains(s.Writers, login)
	})
	switch {
	case c.AnyTeam || len(f.Teams) == 0:
	case c.Team == "":
		f.Teams = nil
	default:
		// If the team cannot be read, as when it has been renamed or deleted since, all are compared.
		if names, err := c.teams(); err == nil {
			maps.DeleteFunc(f.Teams, func(name string, _ uint64) bool { return !slices.Contains(names, name) })
		}
	}
	return f
}

func (c accessChange) wake(ctx context.Context, r *Reconciler, repo store.Repo) error {
	rows, err := r.Store.OpenPulls(ctx, repo.ID)
	if err != nil || len(rows) == 0 {
		return err
	}
	// Only the epoch is taken from the record, and all share it.
	record := sync.OnceValues(func() (store.PullRecord, error) { return r.Store.Pull(ctx, repo.ID, rows[0].Number) })
	people := sweepFacts{ctx: ctx, gh: r.repo(repo), record: record}
	var jobs []store.Job
	var failed error
	for _, row := range rows {
		s, err := stateOf(row)
		u := &refresher{untilChange: true, err: failed}
		if err == nil && s.complete {
			f := c.touched(s)
			if len(f.Teams)+len(f.Users) == 0 {
				continue
			}
			refreshEach(u, f.Teams, people.team)
			refreshEach(u, f.Users, people.user)
			failed = u.err
		}
		// A success in doubt gets a pass, which takes it away if GitHub still cannot be read. Any other incomplete pass is repeated anyway.
		inDoubt := (u.err != nil || !s.complete) && row.Severity == checkrun.Passing
		if ended := u.changed && u.err == nil; ended || inDoubt {
			jobs = append(jobs, store.Job{JobKey: store.PullKey(repo.ID, row.Number)})
		}
	}
	return errors.Join(r.Store.Enqueue(ctx, jobs...), failed)
}
