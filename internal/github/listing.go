package github

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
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
}

type stampNode struct {
	Number                        int
	HeadRefOID, BaseRefName, Body string
	BaseRef                       refNode
	IsDraft                       bool
	UpdatedAt                     time.Time
	Latest                        struct {
		TotalCount int
		Nodes      []struct{ ID string }
	}
}

// stamp hashes more than UpdatedAt, which misses a second change within one second.
func (n stampNode) stamp() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %t %d %d %q %s",
		n.HeadRefOID, n.BaseRefName, n.IsDraft, n.UpdatedAt.Unix(), n.Latest.TotalCount, n.Latest.Nodes, n.Body))
	return hex.EncodeToString(sum[:12])
}

// OpenPulls takes one call for each 100 pull requests.
func (r *Repo) OpenPulls(ctx context.Context) (Listing, error) {
	type reply struct {
		repoNode
		PullRequests connection[stampNode]
	}
	var l Listing
	page := func(cursor *githubv4.String) (connection[Listed], error) {
		data, err := queryFloor[reply](ctx, r, openPullsQuery, variables{"cursor": cursor})
		if err != nil {
			return connection[Listed]{}, err
		}
		repo, pulls := data.Repository.repoNode, data.Repository.PullRequests
		if pulls.Nodes == nil {
			return connection[Listed]{}, errIncomplete
		}
		l.Repo, l.Floor = repo.repository(r.Installation), data.Floor.floor(r.Installation)
		l.DefaultBranch, l.DefaultTip = repo.DefaultBranchRef.Name, repo.DefaultBranchRef.Target.OID
		// Descriptions are dropped page by page, as they can be large.
		listed := make([]Listed, len(pulls.Nodes))
		for i, n := range pulls.Nodes {
			listed[i] = Listed{
				Number: n.Number, Head: n.HeadRefOID, Base: n.BaseRefName, BaseTip: n.BaseRef.Target.OID, Fingerprint: n.stamp(),
			}
		}
		return connection[Listed]{PageInfo: pulls.PageInfo, Nodes: listed}, nil
	}
	pulls, err := collect(page)
	if err != nil {
		return Listing{}, fmt.Errorf("list the pull requests of %s: %w", r.Repository, err)
	}
	l.Pulls = pulls
	return l, nil
}
