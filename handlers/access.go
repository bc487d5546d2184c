package handlers

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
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

// changeAccess leaves it to one job to find the pull requests that rest on the people in question, which are most often none.
func (in *intake) changeAccess(c store.AccessChange) {
	c.Installation, in.InvalidateAccess = in.Repo.Installation, true
	payload, _ := json.Marshal(c) // strings, numbers and flags always encode
	in.Jobs = append(in.Jobs, store.Job{JobKey: store.JobKey{Kind: store.Access, Key: in.GUID}, Payload: payload})
}

// collaboratorEvent changes the access that a person or a team has to one repository.
type collaboratorEvent struct {
	envelope
	Member account
}

func (e collaboratorEvent) effect(in *intake) bool {
	in.changeAccess(store.AccessChange{Repo: in.Repo.ID, User: e.Member.Login})
	return true
}

type teamEvent struct {
	envelope
	Organization, Member account
	Team                 struct{ Slug string }
	Changes              map[string]json.RawMessage
}

func (e teamEvent) effect(in *intake) bool {
	switch e.Action {
	case "added", "removed":
		// The event for a team that is deleted has no slug.
		in.changeAccess(store.AccessChange{
			Org: e.Organization.Login, Team: e.Team.Slug, AnyTeam: e.Team.Slug == "", User: e.Member.Login, Joined: e.Action == "added",
		})
	case "created":
		// A new team has access only through its parent, and matters only if it is named already.
		in.changeAccess(store.AccessChange{Org: e.Organization.Login, Team: e.Team.Slug})
	default:
		listed := len(e.Changes)
		delete(e.Changes, "description")
		delete(e.Changes, "notification_setting")
		if cosmetic := listed > 0 && len(e.Changes) == 0; cosmetic {
			return false
		}
		in.changeAccess(store.AccessChange{Repo: in.Repo.ID})
	}
	return true
}

type organizationEvent struct {
	envelope
	Membership struct{ User account }
}

func (e organizationEvent) effect(in *intake) bool {
	switch e.Action {
	case "member_invited":
		return false
	case "member_added":
		in.changeAccess(store.AccessChange{User: e.Membership.User.Login, Joined: true})
	case "member_removed":
		in.changeAccess(store.AccessChange{User: e.Membership.User.Login, AnyTeam: true})
	default:
		in.InvalidateAccess = true
		in.wakeInstallation()
	}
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
		if e.Action == "unsuspend" {
			// Its repositories are neither swept nor shown until they are listed, so that must not wait for its turn.
			in.Jobs = append(in.Jobs, store.Job{JobKey: store.JobKey{Kind: store.Recover, Key: strconv.FormatInt(id, 10)}})
		}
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
