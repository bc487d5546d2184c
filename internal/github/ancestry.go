package github

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Ancestry is how a head's commits join its base.
type Ancestry struct {
	// Roots holds the head's own commits that have no parent among them. A base that gains any of its commits gains one of these.
	Roots []string
	// CrissCross is true when there are several merge bases, of which GitHub names one.
	CrissCross bool
}

// joints returns the commits that have no parent in the list, and the parents that lie outside it.
func joints(commits []compareCommit) (roots, outside []string) {
	listed := make(map[string]bool, len(commits))
	for _, c := range commits {
		listed[c.SHA] = true
	}
	for _, c := range commits {
		isRoot := true
		for _, parent := range c.Parents {
			if listed[parent.SHA] {
				isRoot = false
			} else {
				outside = append(outside, parent.SHA)
			}
		}
		if isRoot {
			roots = append(roots, c.SHA)
		}
	}
	slices.Sort(outside)
	return roots, slices.Compact(outside)
}

// Ancestry takes two full commit ids. After Diff it makes no call, except one for each time that the head merged its base in.
func (r gitClient) Ancestry(ctx context.Context, tip, head string) (Ancestry, error) {
	c, err := r.comparison(ctx, tip, tip, head)
	if err != nil {
		return Ancestry{}, fmt.Errorf("compare %s with %s: %w", head, tip, err)
	}
	// Every merge base is among the outside parents, so there is only one if it descends from all the others.
	descends := make([]bool, len(c.outside))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(fanOut)
	for i, parent := range c.outside {
		g.Go(func() error {
			a, err := r.advance(ctx, parent, c.mergeBase)
			descends[i] = a.forward
			return err
		})
	}
	err = g.Wait()
	return Ancestry{Roots: c.roots, CrissCross: slices.Contains(descends, false)}, err
}

// advance is the way from one commit to another.
type advance struct {
	// forward is true when the first is an ancestor of the second.
	forward bool
	// gained holds what only the second has. It is nil if GitHub cut the list short.
	gained map[string]bool
}

func (a advance) bytes() int { return 80 * len(a.gained) }

func (r gitClient) advance(ctx context.Context, from, to string) (advance, error) {
	if from == to {
		return advance{forward: true, gained: map[string]bool{}}, nil
	}
	return r.app.advances.load(ctx, r.key(from+to), func(ctx context.Context) (advance, error) {
		var reply compareReply
		_, err := r.api.get(ctx, r.path("compare/%s...%s", from, to), &reply)
		if diffTooSlow(err) {
			// Unless there are none, the commits are then cut short.
			reply, err = r.laterPage(ctx, from, to, 1, 2)
		}
		if errors.Is(err, ErrNotFound) {
			return advance{}, nil // they share no history, or one is lost
		}
		if err == nil && reply.MergeBaseCommit.SHA == "" {
			err = errIncomplete
		}
		if err != nil {
			return advance{}, fmt.Errorf("compare %s with %s: %w", to, from, err)
		}
		a := advance{forward: reply.MergeBaseCommit.SHA == from}
		if len(reply.Commits) == reply.TotalCommits {
			a.gained = make(map[string]bool, len(reply.Commits))
			for _, c := range reply.Commits {
				a.gained[c.SHA] = true
			}
		}
		return a, nil
	})
}

// KeepsMergeBase reports whether a base that moves between two commits surely keeps its merge base with a head that has these roots.
// All the heads that ask about one move share one call.
func (r gitClient) KeepsMergeBase(ctx context.Context, from, to string, roots []string) (bool, error) {
	a, err := r.advance(ctx, from, to)
	return a.forward && a.gained != nil && !slices.ContainsFunc(roots, func(root string) bool { return a.gained[root] }), err
}
