package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/github"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
)

// group reports on a merge group, which holds its own pull request and those ahead of it.
func (r *Reconciler) group(ctx context.Context, t store.Task) error {
	var payload github.GroupPayload
	if err := json.Unmarshal(t.Payload, &payload); err != nil {
		return fmt.Errorf("read the merge group: %w", err)
	}
	gh := r.repo(t.Repo)
	queue, err := gh.MergeQueue(ctx, payload.Base)
	if err != nil {
		return err
	}
	last := slices.IndexFunc(queue, func(e github.QueueEntry) bool { return e.Head == t.Key })
	if last < 0 {
		if !payload.Destroyed && within(t.Since, maxReorder) {
			return lagError("the merge group")
		}
		return r.Store.Link(ctx, gh.ID, t.JobKey, nil)
	}
	queue = queue[:last+1]
	var links []string
	for _, e := range queue {
		links = append(links, store.PullLink(e.PR))
	}
	if err := r.Store.Link(ctx, gh.ID, t.JobKey, links); err != nil {
		return err
	}
	listing, err := gh.OpenPulls(ctx)
	if err != nil {
		return err
	}

	// This is read before the ledger, so a pull request that the store has closed already has its merge in the ledger.
	closed, err := r.justClosed(ctx, gh.ID, listing)
	if err != nil {
		return err
	}

	var receipts []ledger.Receipt
	var behind []store.Job
	mode := ""
	for _, e := range queue {
		s, current, err := r.queuedState(ctx, gh, listing, e)
		if err != nil {
			return err
		}
		// One that was ahead may have been merged, and have used up this one's approval.
		for number, other := range closed {
			if s.shares(other) {
				current, behind = false, append(behind, store.Job{JobKey: store.PullKey(gh.ID, number)})
			}
		}
		mode = s.Mode
		if !current {
			s.Receipt = &ledger.Receipt{PR: e.PR, Verdict: string(gate.Pending)}
			behind = append(behind, store.Job{JobKey: store.PullKey(gh.ID, e.PR)})
		}
		receipts = append(receipts, *s.Receipt)
	}
	if mode == modeIgnore {
		return nil
	}
	if err := r.postGroup(ctx, gh, t.Key, checks.Name(payload.Base, listing.DefaultBranch), mode, receipts); err != nil || behind == nil {
		return err
	}
	return errors.Join(r.Store.Enqueue(ctx, behind...), store.RetryAt(time.Now().Add(time.Second+time.Since(t.Since)/4), nil))
}

// justClosed returns the pull requests that GitHub has closed and the store still has open.
func (r *Reconciler) justClosed(ctx context.Context, repo int64, listing github.Listing) (map[int]state, error) {
	open := make(map[int]bool, len(listing.Pulls))
	for _, l := range listing.Pulls {
		open[l.Number] = true
	}
	rows, err := r.Store.OpenPulls(ctx, repo)
	closed := map[int]state{}
	for _, row := range rows {
		if !open[row.Number] && err == nil {
			closed[row.Number], err = stateOf(row)
		}
	}
	return closed, err
}

// queuedState returns a queued pull request's state, and whether its verdict is of the pull request as it is now.
func (r *Reconciler) queuedState(ctx context.Context, gh *github.Repo, listing github.Listing, e github.QueueEntry) (state, bool, error) {
	record, err := r.Store.Pull(ctx, gh.ID, e.PR)
	if err != nil {
		return state{}, false, err
	}
	s, err := stateOf(record.PullState)
	if err != nil {
		return s, false, err
	}
	entries, err := r.Store.Ledger(ctx, s.filter(gh.ID, e.PR))
	unchanged := slices.ContainsFunc(listing.Pulls, func(l github.Listed) bool { return l.Number == e.PR && l.Fingerprint == s.Pull })
	hasReceipt := s.Receipt != nil && s.Receipt.Head == e.PullHead
	return s, s.complete && unchanged && hasReceipt && lastSeq(entries) <= s.Seq, err
}

func (r *Reconciler) postGroup(ctx context.Context, gh *github.Repo, head, name, mode string, receipts []ledger.Receipt) error {
	verdict, finding := gate.Queued(receipts)
	conclusion := ""
	switch {
	case mode == modeObserve:
		conclusion = "neutral"
	case verdict == gate.Pass:
		conclusion = "success"
	case verdict == gate.Blocked:
		conclusion, ctx = "failure", github.Urgent(ctx)
	}
	run := checks.Notice(checks.Context{Name: name}, head, conclusion, finding)
	runs, err := gh.Runs(ctx, head)
	// A failure is posted whatever a read says, since the read may lag behind a success.
	skip := err != nil || findRun(runs, name).ExternalID == run.ExternalID
	if skip && conclusion != "failure" {
		return err
	}
	_, err = gh.PostRun(ctx, head, 0, run)
	return err
}
