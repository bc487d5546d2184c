package specs

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/facts/trace"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
)

// delivery is a merge that brought a spec, or code for it, to the default branch.
type delivery struct {
	ledger.ReceiptSpec
	pr     int
	commit string
	at     time.Time
	// approved is true if its approvers reached quorum. A merge that was overridden can have too few.
	approved bool
	// files holds the paths of its evidence, and of the tests that were approved with it.
	files []string
}

// deliveriesOf reads a repository's deliveries from the ledger, oldest first.
func deliveriesOf(ctx context.Context, db *store.Store, repo int64) ([]delivery, error) {
	receipts, err := store.MergesOf(db).WithSpecs(ctx, repo)
	if err != nil {
		return nil, err
	}
	claims := map[string]bool{}
	for _, r := range receipts {
		for _, s := range r.Specs {
			claims[s.Claim] = true
		}
	}
	entries, err := db.Ledger(ctx, store.Filter{Repo: repo, Claims: slices.Sorted(maps.Keys(claims))})
	if err != nil {
		return nil, err
	}
	byClaim := map[string][]ledger.Entry{}
	for _, e := range entries {
		byClaim[e.Claim] = append(byClaim[e.Claim], e)
	}
	var all []delivery
	for _, r := range receipts {
		for _, s := range r.Specs {
			if d, ok := deliveryOf(r, s, byClaim[s.Claim]); ok {
				all = append(all, d)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b delivery) int { return a.at.Compare(b.at) })
	return all, nil
}

// deliveryOf takes the entries on the spec's claim. It reports false for a merge into another branch than the default.
func deliveryOf(r ledger.Receipt, s ledger.ReceiptSpec, entries []ledger.Entry) (delivery, bool) {
	d := delivery{ReceiptSpec: s, pr: r.PR, commit: r.MergeCommit, at: r.MergedAt}
	for _, c := range s.Criteria {
		for _, position := range c.Citations {
			d.files = append(d.files, position[:max(strings.LastIndex(position, ":"), 0)])
		}
	}
	lacksApproval := slices.ContainsFunc(r.Blocking, func(code string) bool { return strings.HasPrefix(code, "approval-") })
	for _, e := range entries {
		switch {
		case e.Kind == ledger.Deliver && e.PR == r.PR:
			return d, true
		case e.Digest != s.Digest:
		case e.Kind == ledger.Warrant:
			d.approved = len(s.Approvers) > 0 && !lacksApproval
			if e.Tests != nil {
				for _, pin := range e.Tests.Pins {
					d.files = append(d.files, pin.Path)
				}
			}
		case e.Kind == ledger.Reject, e.Kind == ledger.Withdraw && e.Voids:
			d.approved = false
		}
	}
	return d, false
}

// approval is what the ledger says of a spec.
type approval struct {
	// PR is the pull request that merged it, and 0 if the ledger has none.
	PR int
	// By is empty if it merged with no approval.
	By []string
	// Edited is true if its text is no longer the one that merged.
	Edited bool
}

// approvalOf takes the deliveries on a spec's claim. It prefers the latest approval of the present text, then a merge of that text.
func approvalOf(s trace.Spec, deliveries []delivery) approval {
	var best approval
	for _, d := range deliveries {
		a := approval{PR: d.pr, Edited: !slices.Contains(s.Digests, d.Digest)}
		if d.approved {
			for _, who := range d.Approvers {
				a.By = append(a.By, who.Login)
			}
		}
		if a.rank() >= best.rank() {
			best = a
		}
	}
	return best
}

func (a approval) rank() int {
	switch {
	case a.PR == 0 || a.Edited:
		return 0
	case len(a.By) == 0:
		return 1
	}
	return 2
}
