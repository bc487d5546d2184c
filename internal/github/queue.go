package github

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/shurcooL/githubv4"
)

// GroupPayload is what a merge group's webhook tells its job.
type GroupPayload struct {
	// Base is the branch that the queue merges into, and Ref the group's own
	// branch. Neither starts with "refs/heads/".
	Base      string `json:"base"`
	Ref       string `json:"ref"`
	Destroyed bool   `json:"destroyed,omitempty"`
	// Rerun is the delivery that asked for the group's check to be run again, if one did.
	Rerun string `json:"rerun,omitempty"`
}

var groupBranch = regexp.MustCompile(`^gh-readonly-queue/(.+)/pr-\d+-[0-9a-f]+$`)

// GroupOn returns the merge group whose branch has that name, and false for any other branch.
func GroupOn(branch string) (GroupPayload, bool) {
	parts := groupBranch.FindStringSubmatch(branch)
	if parts == nil {
		return GroupPayload{}, false
	}
	return GroupPayload{Base: parts[1], Ref: branch}, true
}

// QueueEntry is a pull request in a merge queue.
type QueueEntry struct {
	Position, PR int
	// Head is the group's commit, which holds the entries ahead too. It is
	// empty until GitHub has built it.
	Head     string
	PullHead string
}

// MergeQueue returns a branch's queue, front first. It is empty if the branch has none.
func (r *Repo) MergeQueue(ctx context.Context, branch string) ([]QueueEntry, error) {
	type entry struct {
		Position    int
		HeadCommit  objectNode
		PullRequest stampNode
	}
	type reply struct {
		MergeQueue *struct{ Entries connection[entry] }
	}
	entries, err := collect(func(cursor *githubv4.String) (connection[entry], error) {
		data, err := query[reply](ctx, r.repoClient, mergeQueueQuery, variables{"branch": branch, "cursor": cursor})
		if err != nil || data.Repository.MergeQueue == nil {
			return connection[entry]{Nodes: []entry{}}, err
		}
		return data.Repository.MergeQueue.Entries, nil
	})
	if err == nil && slices.ContainsFunc(entries, func(e entry) bool { return e.PullRequest.Number == 0 }) {
		err = errIncomplete
	}
	if err != nil {
		return nil, fmt.Errorf("read the merge queue of %s: %w", branch, err)
	}
	var queue []QueueEntry
	for _, e := range entries {
		queue = append(queue, QueueEntry{
			Position: e.Position, PR: e.PullRequest.Number, Head: e.HeadCommit.OID, PullHead: e.PullRequest.HeadRefOID,
		})
	}
	slices.SortFunc(queue, func(a, b QueueEntry) int { return a.Position - b.Position })
	return queue, nil
}
