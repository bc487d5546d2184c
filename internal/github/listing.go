package github

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shurcooL/githubv4"
)

// Listing is enough about a repository's open pull requests to tell which have changed.
type Listing struct {
	// Repo has the repository's present name.
	Repo Repository
	// DefaultBranch and DefaultTip are empty for a repository with no commits.
	DefaultBranch, DefaultTip string
	Floor                     Floor
	Pulls                     []Listed
}

// Listed is an open pull request. Its fields mean what Pull's do.
type Listed struct {
	Number                           int
	Head, Base, BaseTip, Fingerprint string
	// Queued is true while it is in a merge queue.
	Queued bool
}

type stampNode struct {
	Number                        int
	HeadRefOID, BaseRefName, Body string
	BaseRef                       refNode
	Stack                         struct{ BaseRefName string }
	IsDraft, IsInMergeQueue       bool
	UpdatedAt                     time.Time
	Latest                        struct {
		TotalCount int
		Nodes      []struct{ ID string }
	}
}

// stamp hashes more than UpdatedAt, which misses a second change within one second.
func (n stampNode) stamp() string {
	// No branch has a colon in its name. One that is in no stack keeps the stamp that earlier releases stored.
	bases := strings.TrimSuffix(n.BaseRefName+":"+n.Stack.BaseRefName, ":")
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %t %d %d %q %s",
		n.HeadRefOID, bases, n.IsDraft, n.UpdatedAt.Unix(), n.Latest.TotalCount, n.Latest.Nodes, n.Body))
	return hex.EncodeToString(sum[:12])
}

// listed drops the descriptions, as they can be large.
func listed(nodes []stampNode) []Listed {
	pulls := make([]Listed, len(nodes))
	for i, n := range nodes {
		pulls[i] = Listed{
			Number: n.Number, Head: n.HeadRefOID, Base: n.BaseRefName, BaseTip: n.BaseRef.Target.OID,
			Fingerprint: n.stamp(), Queued: n.IsInMergeQueue,
		}
	}
	return pulls
}

type listingNode struct {
	repoNode
	PullRequests connection[stampNode]
}

// listing has no pull requests yet.
func (n repoNode) listing(floor *floorNode, installation int64) Listing {
	return Listing{
		Repo: n.repository(installation), Floor: floor.floor(installation),
		DefaultBranch: n.DefaultBranchRef.Name, DefaultTip: n.DefaultBranchRef.Target.OID,
	}
}

// OpenPulls takes one call for each 100 pull requests, and more where GitHub cannot list so many in time.
func (r *Repo) OpenPulls(ctx context.Context) (Listing, error) {
	var l Listing
	pulls, err := collect(func(cursor *githubv4.String) (connection[Listed], error) {
		var data inRepository[listingNode]
		err := r.api.withPageSize(func(size int) (err error) {
			data, err = queryFloor[listingNode](ctx, r, openPullsQuery, variables{"first": size, "cursor": cursor})
			return err
		})
		if err != nil {
			return connection[Listed]{}, err
		}
		page := data.Repository.PullRequests
		if page.Nodes == nil {
			return connection[Listed]{}, errIncomplete
		}
		l = data.Repository.listing(data.Floor, r.Installation)
		return connection[Listed]{PageInfo: page.PageInfo, Nodes: listed(page.Nodes)}, nil
	})
	if err != nil {
		return Listing{}, fmt.Errorf("list the pull requests of %s: %w", r.Repository, err)
	}
	l.Pulls = pulls
	return l, nil
}

// OpenAmong is OpenPulls for some pull requests, at least one. Its cost does not grow with the others.
func (r *Repo) OpenAmong(ctx context.Context, numbers []int) (Listing, error) {
	type chosenNode struct {
		stampNode
		State string
	}
	type reply struct {
		inRepository[repoNode]
		Chosen map[string]chosenNode
	}
	var l Listing
	var open []stampNode
	for some := range slices.Chunk(numbers, smallestPage) {
		data, err := graphAsServed[reply](ctx, r.api, chosenPullsQuery(some), variables{"owner": r.Owner, "name": r.Name})
		missing := slices.ContainsFunc(some, func(number int) bool { return data.Chosen[pullAlias(number)].State == "" })
		if err == nil && (data.Repository == nil || data.Repository.DatabaseID != r.ID || missing) {
			err = errIncomplete
		}
		if err != nil {
			return Listing{}, fmt.Errorf("read the pull requests %v of %s: %w", some, r.Repository, err)
		}
		l = data.Repository.listing(data.Floor, r.Installation)
		for _, number := range some {
			if n := data.Chosen[pullAlias(number)]; n.State == "OPEN" {
				open = append(open, n.stampNode)
			}
		}
	}
	l.Pulls = listed(open)
	return l, nil
}
