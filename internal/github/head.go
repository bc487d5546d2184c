package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shurcooL/githubv4"
)

// Run is one of the App's own check runs. Status and Conclusion are in lower
// case, as REST spells them.
type Run struct {
	ID                                   int64
	Name, Status, Conclusion, ExternalID string
}

// SameHeadPull is another open pull request of the repository with the same head.
type SameHeadPull struct {
	Number int
	Base   string
}

type headNode struct {
	OID         string
	CheckSuites connection[struct {
		CheckRuns connection[struct {
			DatabaseID                           int64
			Name, Status, Conclusion, ExternalID string
		}]
	}]
	AssociatedPullRequests connection[associatedNode]
}

type associatedNode struct {
	Number                  int
	State                   githubv4.PullRequestState
	HeadRefOID, BaseRefName string
	Repository              nameNode
}

// Runs returns the App's newest run of each name on a commit.
func (r checksClient) Runs(ctx context.Context, head string) ([]Run, error) {
	n, err := r.head(ctx, head, nil)
	if err != nil {
		return nil, fmt.Errorf("read the runs on %s: %w", head, err)
	}
	return n.runs()
}

func (r checksClient) head(ctx context.Context, sha string, cursor *githubv4.String) (headNode, error) {
	data, err := query[struct{ Object headNode }](ctx, r.repoClient, headQuery,
		variables{"head": sha, "app": r.app.config.AppID, "cursor": cursor})
	if err != nil {
		return headNode{}, err
	}
	// Not ErrNotFound: a commit that GitHub has only just named may not be readable yet.
	if data.Repository.Object.OID != sha {
		return headNode{}, fmt.Errorf("GitHub does not show commit %s", sha)
	}
	return data.Repository.Object, nil
}

func (n headNode) runs() ([]Run, error) {
	var runs []Run
	complete := !n.CheckSuites.PageInfo.HasNextPage
	for _, suite := range n.CheckSuites.Nodes {
		complete = complete && !suite.CheckRuns.PageInfo.HasNextPage
		for _, c := range suite.CheckRuns.Nodes {
			runs = append(runs, Run{
				ID: c.DatabaseID, Name: c.Name, ExternalID: c.ExternalID,
				Status: strings.ToLower(c.Status), Conclusion: strings.ToLower(c.Conclusion),
			})
		}
	}
	if !complete {
		return nil, errIncomplete
	}
	return newest(runs, func(r Run) (string, int64) { return r.Name, r.ID }), nil
}

func (r *Repo) sameHeadPulls(ctx context.Context, head headNode, number int) ([]SameHeadPull, error) {
	pulls, err := head.AssociatedPullRequests.all(func(cursor *githubv4.String) (connection[associatedNode], error) {
		page, err := r.head(ctx, head.OID, cursor)
		return page.AssociatedPullRequests, err
	})
	var same []SameHeadPull
	for _, p := range pulls {
		if p.Number != number && p.State == githubv4.PullRequestStateOpen && p.HeadRefOID == head.OID && p.Repository.DatabaseID == r.ID {
			same = append(same, SameHeadPull{Number: p.Number, Base: p.BaseRefName})
		}
	}
	return same, err
}

// newest keeps the item with the highest id in each group, and sorts by group.
func newest[T any](items []T, identify func(T) (group string, id int64)) []T {
	slices.SortFunc(items, func(a, b T) int {
		groupA, idA := identify(a)
		groupB, idB := identify(b)
		return cmp.Or(cmp.Compare(groupA, groupB), cmp.Compare(idB, idA))
	})
	return slices.CompactFunc(items, func(a, b T) bool {
		groupA, _ := identify(a)
		groupB, _ := identify(b)
		return groupA == groupB
	})
}
