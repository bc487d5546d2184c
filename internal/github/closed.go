package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/shurcooL/githubv4"
)

// closedPullsQuery has pages of 25, which cost one point.
const closedPullsQuery = `query ClosedPulls($owner: String!, $name: String!, $app: Int!, $cursor: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(first: 25, after: $cursor, states: [CLOSED, MERGED], orderBy: {field: UPDATED_AT, direction: DESC}) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number state headRefOid updatedAt closedAt
        commits(last: 1) {
          nodes { commit { oid checkSuites(first: 2, filterBy: {appId: $app}) { nodes { checkRuns(first: 1) { nodes { name } } } } } }
        }
      }
    }
  }
}`

// plainClosedPullsQuery leaves out the commits and their checks, which are the part that can fail or take too long.
const plainClosedPullsQuery = `query PlainClosedPulls($owner: String!, $name: String!, $cursor: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(first: 25, after: $cursor, states: [CLOSED, MERGED], orderBy: {field: UPDATED_AT, direction: DESC}) {
      pageInfo { hasNextPage endCursor }
      nodes { number state headRefOid updatedAt closedAt }
    }
  }
}`

// ClosedPull is a pull request that is merged, or closed without a merge.
type ClosedPull struct {
	Number              int
	Merged              bool
	UpdatedAt, ClosedAt time.Time
	// Checked is false if the App is known to have posted no check on its head.
	Checked bool
}

type closedNode struct {
	Number              int
	State, HeadRefOID   string
	UpdatedAt, ClosedAt time.Time
	Commits             connection[struct {
		Commit struct {
			OID         string
			CheckSuites connection[runNames]
		}
	}]
}

type runNames struct {
	CheckRuns connection[struct{ Name string }]
}

func (n closedNode) pull() ClosedPull {
	p := ClosedPull{Number: n.Number, Merged: n.State == "MERGED", UpdatedAt: n.UpdatedAt, ClosedAt: n.ClosedAt, Checked: true}
	// The last commit listed is not the head when there are none, or over 250.
	if c := n.Commits.Nodes; len(c) == 1 && c[0].Commit.OID == n.HeadRefOID {
		p.Checked = slices.ContainsFunc(c[0].Commit.CheckSuites.Nodes, func(s runNames) bool { return len(s.CheckRuns.Nodes) > 0 })
	}
	return p
}

// ClosedSince lists the closed pull requests that have changed since a time, the latest first.
// That time bounds the list, so it has no limit on pages.
func (r checksClient) ClosedSince(ctx context.Context, since time.Time) ([]ClosedPull, error) {
	type reply struct{ PullRequests connection[closedNode] }
	var pulls []ClosedPull
	var cursor *githubv4.String
	for {
		data, err := query[reply](ctx, r.repoClient, closedPullsQuery, variables{"cursor": cursor, "app": r.app.config.AppID})
		// Every pull request with a spec waits for this list, so one odd closed pull request must not fail it.
		_, partial := errors.AsType[*graphError](err)
		plain := partial || GaveUp(err)
		if plain {
			data, err = query[reply](ctx, r.repoClient, plainClosedPullsQuery, variables{"cursor": cursor})
		}
		if err == nil && data.Repository.PullRequests.Nodes == nil {
			err = errIncomplete
		}
		if err != nil {
			return nil, fmt.Errorf("list the closed pull requests of %s: %w", r.Repository, err)
		}
		page := data.Repository.PullRequests
		for _, n := range page.Nodes {
			if n.Number == 0 {
				continue // a null node says nothing of the order
			}
			if n.UpdatedAt.Before(since) {
				return pulls, nil
			}
			pull := n.pull()
			if plain {
				runs, err := r.OwnRuns(ctx, n.HeadRefOID)
				unknown := errors.Is(err, ErrNotFound) || statusOf(err) == http.StatusUnprocessableEntity
				if err != nil && !unknown {
					return nil, err
				}
				pull.Checked = unknown || len(runs) > 0
			}
			pulls = append(pulls, pull)
		}
		if !page.PageInfo.HasNextPage {
			return pulls, nil
		}
		cursor = page.PageInfo.EndCursor
	}
}
