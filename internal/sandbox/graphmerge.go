package sandbox

import (
	"slices"
	"strings"

	"specwarrant/internal/sandbox/gitdb"
)

// These fields say what a pull request would merge, and whether it may.

func (n *pullNode) Additions() wideInt {
	additions, _ := n.p.repo.countLines(n.p.changes())
	return wideInt(additions)
}

func (n *pullNode) Deletions() wideInt {
	_, deletions := n.p.repo.countLines(n.p.changes())
	return wideInt(deletions)
}

type fileNode struct {
	Path, ChangeType     string
	Additions, Deletions wideInt
}

func (n *pullNode) Files(w Window) (*connection[*fileNode], error) {
	changes := n.p.changes()
	return connect(w, changes[:min(len(changes), maxPullFiles)], func(c gitdb.Change) *fileNode {
		v := n.p.repo.fileViews(n.p.Head, []gitdb.Change{c})[0]
		changeType := strings.ToUpper(strings.Replace(v.Status, "removed", "deleted", 1))
		return &fileNode{v.Filename, changeType, wideInt(v.Additions), wideInt(v.Deletions)}
	})
}

func (n *pullNode) MergeStateStatus() string {
	return strings.ToUpper(n.in.g.s.mergeAPI.mergeState(n.p))
}

func (n *pullNode) Mergeable() string {
	switch n.MergeStateStatus() {
	case "UNKNOWN":
		return "UNKNOWN"
	case "DIRTY":
		return "CONFLICTING"
	}
	return "MERGEABLE"
}

func (n *pullNode) IsMergeQueueEnabled() bool {
	return n.p.repo.rulesFor(n.p.BaseRef).has(ruleMergeQueue)
}

// ReviewDecision is null unless a rule asks for approvals.
func (n *pullNode) ReviewDecision() *string {
	needed := 0
	for _, rule := range n.p.repo.rulesFor(n.p.finalBase()) {
		needed = max(needed, rule.Settings.Approvals)
	}
	switch merges := n.in.g.s.mergeAPI; {
	case needed == 0:
		return nil
	case merges.verdicts(n.p, stateChanges) > 0:
		return new(stateChanges)
	case merges.verdicts(n.p, stateApproved) >= needed:
		return new(stateApproved)
	}
	return new("REVIEW_REQUIRED")
}

// LatestReviews has each reviewer's last, unless they have been asked again.
func (n *pullNode) LatestReviews(w Window) (*connection[*itemNode], error) {
	var latest []item
	for _, review := range n.p.items(kindReview) {
		if review.State != statePending && !slices.Contains(n.p.Reviewers, review.Actor) {
			latest = append(filter(latest, func(it item) bool { return it.Actor != review.Actor }), review)
		}
	}
	return connect(w, latest, n.item)
}
