package handlers

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/server/store"
)

// repositoryEvent may change a name or the default branch. The delivery itself
// carries the new name to the store.
type repositoryEvent struct{ envelope }

func (e repositoryEvent) effect(in *intake) bool {
	in.EnqueueAll = true
	return in.Repo.ID != 0 && slices.Contains([]string{"renamed", "transferred", "edited", "unarchived"}, e.Action)
}

// collaboratorEvent changes who has access to one repository.
type collaboratorEvent struct{ envelope }

func (collaboratorEvent) effect(in *intake) bool {
	in.InvalidateAccess, in.EnqueueAll = true, true
	return true
}

// peopleEvent changes a team or the organization, and so maybe any repository.
type peopleEvent struct{ envelope }

func (peopleEvent) effect(in *intake) bool {
	in.InvalidateAccess = true
	in.wakeInstallation()
	return true
}

type listedRepo struct {
	ID       int64
	FullName string `json:"full_name"`
}

type installationEvent struct {
	envelope
	Repositories []listedRepo
	Added        []listedRepo `json:"repositories_added"`
	Removed      []listedRepo `json:"repositories_removed"`
}

func (e installationEvent) effect(in *intake) bool {
	id := e.Installation.ID
	in.Repo = store.Repo{Installation: id}
	switch e.Action {
	case "deleted", "suspend":
		in.before = func(ctx context.Context, s Store) error { return s.SetActive(ctx, id, nil, false) }
	case "removed":
		// Not nil, which would mean all.
		ids := make([]int64, len(e.Removed))
		for i, r := range e.Removed {
			ids[i] = r.ID
		}
		in.before = func(ctx context.Context, s Store) error { return s.SetActive(ctx, id, ids, false) }
	default:
		var repos []store.Repo
		for _, r := range slices.Concat(e.Repositories, e.Added) {
			owner, name, _ := strings.Cut(r.FullName, "/")
			repos = append(repos, store.Repo{ID: r.ID, Installation: id, Owner: owner, Name: name})
			in.Jobs = append(in.Jobs, store.Job{JobKey: store.JobKey{Repo: r.ID, Kind: store.Sweep}})
		}
		in.before = func(ctx context.Context, s Store) error { return putRepos(ctx, s, repos) }
		// The payload's list may be absent or partial; recovery asks for the whole.
		in.Jobs = append(in.Jobs, store.Job{JobKey: store.JobKey{Kind: store.Recover}})
		// What was decided while the App was shut out may be stale.
		in.InvalidateAccess = true
		in.EnqueueAll = e.Action != "added"
	}
	return true
}

// putRepos writes concurrently, so that the store commits them in groups.
func putRepos(ctx context.Context, s Store, repos []store.Repo) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(128)
	for _, r := range repos {
		g.Go(func() error { return s.PutRepo(ctx, r) })
	}
	return g.Wait()
}
