package github

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// GitHub charges a query one point for each 100 connections that it may have to read, and each listed pull
// request has one. So small repositories share a query, and each asks for only as many as it is thought to have.

// maxShared bounds the repositories in one query. With a full page of pull requests, that still rounds to one point.
const maxShared = 25

// Expected is a repository, and how many pull requests it had open when last seen.
type Expected struct {
	Repository
	Pulls int
}

func (e Expected) places() int { return max(e.Pulls, 1) }

// fitting counts the repositories at the front that can share a query. It is 0 if the first needs pages of its own.
func fitting(repos []Expected, pageSize int) int {
	for i, e := range repos {
		pageSize -= e.places()
		if pageSize < 0 || i == maxShared || e.Owner != repos[0].Owner {
			return i
		}
	}
	return len(repos)
}

// ListingCalls is how many calls Listings will take for repositories of one installation. Each costs one point.
func (a *App) ListingCalls(repos []Expected) (calls int) {
	for len(repos) > 0 {
		size := a.installation(repos[0].Installation).pageSize()
		calls += (repos[0].places() + size - 1) / size
		repos = repos[max(fitting(repos, size), 1):]
	}
	return calls
}

// RepoListing is the outcome of OpenPulls for one repository.
type RepoListing struct {
	// Asked has the name that the repository was asked for by.
	Asked Repository
	Listing
	Err error
}

// Listings gives OpenPulls of each repository of one installation, in few calls. It ends early, with an
// error, only for a fault that is not one repository's own.
func (a *App) Listings(ctx context.Context, repos []Expected) iter.Seq2[RepoListing, error] {
	return func(yield func(RepoListing, error) bool) {
		for left := repos; len(left) > 0; {
			taken, shared, err := a.installation(left[0].Installation).listTogether(ctx, left)
			if err != nil {
				yield(RepoListing{}, fmt.Errorf("list the pull requests of %d repositories: %w", len(left), err))
				return
			}
			for _, e := range left[:taken] {
				result, listed := RepoListing{Asked: e.Repository}, false
				result.Listing, listed = shared[e.ID]
				if !listed {
					result.Listing, result.Err = a.Repo(e.Repository).OpenPulls(ctx)
				}
				if !yield(result, nil) {
					return
				}
			}
			left = left[taken:]
		}
	}
}

// listTogether takes some repositories from the front. Those that it leaves out of listings must be read alone.
func (s *session) listTogether(ctx context.Context, repos []Expected) (taken int, listings map[int64]Listing, err error) {
	err = s.withPageSize(func(size int) (err error) {
		taken = fitting(repos, size)
		listings, err = s.listShared(ctx, repos[:taken])
		return err
	})
	if _, ofTheQuery := errors.AsType[*graphError](err); ofTheQuery {
		err = nil
	}
	return max(taken, 1), listings, err
}

// sharedNode is any top field of the shared query: a repository, or the floor.
type sharedNode struct {
	listingNode
	Nested, Top objectNode
}

func (s *session) listShared(ctx context.Context, repos []Expected) (map[int64]Listing, error) {
	if len(repos) == 0 {
		return map[int64]Listing{}, nil
	}
	vars := variables{"owner": repos[0].Owner}
	for i, e := range repos {
		vars[repoAlias(i)] = e.Name
	}
	data, err := graphAsServed[map[string]sharedNode](ctx, s, sharedListingQuery(repos), vars)
	if fault, ok := errors.AsType[*graphError](err); ok && len(fault.Path) > 0 {
		// One repository that is gone or broken must not cost the others their shared query.
		for i := range repos {
			if fault.Path[0] == repoAlias(i) {
				return s.listShared(ctx, slices.Delete(slices.Clone(repos), i, i+1))
			}
		}
	}
	if err != nil {
		return nil, err
	}
	holder := data["floor"]
	floor := &floorNode{holder.nameNode, holder.Nested, holder.Top}
	listings := make(map[int64]Listing, len(repos))
	for i, e := range repos {
		n := data[repoAlias(i)]
		// Under another owner the repository has another floor.
		same := n.DatabaseID == e.ID && strings.EqualFold(n.Owner.Login, e.Owner)
		if whole := n.PullRequests.Nodes != nil && !n.PullRequests.PageInfo.HasNextPage; same && whole {
			l := n.listing(floor, s.id)
			l.Pulls = listed(n.PullRequests.Nodes)
			listings[e.ID] = l
		}
	}
	return listings, nil
}

func repoAlias(i int) string { return fmt.Sprintf("r%d", i) }

func sharedListingQuery(repos []Expected) string {
	var params, fields strings.Builder
	for i, e := range repos {
		fmt.Fprintf(&params, ", $%s: String!", repoAlias(i))
		fmt.Fprintf(&fields, `  %[1]s: repository(owner: $owner, name: $%[1]s) {
    ...repo pullRequests(first: %[2]d, states: [OPEN]) { pageInfo { hasNextPage } nodes { ...listed } }
  }
`, repoAlias(i), e.places())
	}
	return "query Listings($owner: String!" + params.String() + ") {\n" + fields.String() + "  " + floorField + "\n}" +
		repoFragments + listedFragment
}
