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
	"specwarrant/internal/facts"
	"specwarrant/internal/github"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/checkrun"
	"specwarrant/internal/server/store"
)

// group reports on a merge group, which holds its own pull request and those ahead of it.
func (r *Reconciler) group(ctx context.Context, t store.Task) error {
	var payload github.GroupPayload
	if err := json.Unmarshal(t.Payload, &payload); err != nil {
		return fmt.Errorf("read the merge group: %w", err)
	}
	err := r.judgeGroup(ctx, t, payload)
	_, posted := errors.AsType[afterVerdictError](err)
	_, unlisted := errors.AsType[lagError](err)
	stopped := errors.Is(err, github.ErrGone) || errors.Is(ctx.Err(), context.Canceled)
	// A group that has left the queue may be the base's tip by now. A write that met a limit was urgent if it had to be.
	if err == nil || posted || stopped || unlisted || payload.Destroyed || writeLimited(err) {
		return err
	}
	if unrevoked := revokeGroup(ctx, r.repo(t.Repo), t.Key, err); unrevoked != nil {
		// As text, so that the cause's rate limit does not set the next try.
		return store.RetryAt(nextTry(t, err, unrevoked, time.Now()), errors.New(errors.Join(err, unrevoked).Error()))
	}
	return err
}

// revokeGroup takes the success of a group that could not be judged, since what woke it may have been a stop.
// It uses only REST, which has a budget of its own.
func revokeGroup(ctx context.Context, gh *github.Repo, head string, cause error) error {
	ctx, cancel := context.WithTimeout(github.Urgent(context.WithoutCancel(ctx)), faultTimeout)
	defer cancel()
	runs, err := gh.OwnRuns(ctx, head)
	for _, run := range runs {
		if err == nil && run.Conclusion == checkrun.Success {
			_, err = gh.PostRun(ctx, head, 0, checks.Notice(checks.Context{Name: run.Name}, head, "", gate.Unreadable(cause.Error())))
		}
	}
	if errors.Is(err, github.ErrNotFound) {
		return nil
	}
	return err
}

func (r *Reconciler) judgeGroup(ctx context.Context, t store.Task, payload github.GroupPayload) error {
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
	numbers, err := r.bearingOn(ctx, gh.ID, queue)
	if err != nil {
		return err
	}
	listing, err := gh.OpenAmong(ctx, numbers)
	if err != nil {
		return err
	}

	// This is read before the ledger, so a pull request that the store has closed already has its merge in the ledger.
	closed, err := r.justClosed(ctx, gh.ID, numbers, listing)
	if err != nil {
		return err
	}

	var receipts []ledger.Receipt
	var behind []store.Job
	var unseen []gate.Finding
	mode, waits := "", false
	tips := listedTips(ctx, gh, listing)
	onto, err := tips(payload.Base)
	if err != nil {
		return err
	}
	for i, e := range queue {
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
		// Where the change cannot be read there is nothing to compare, and the override answers for it as in a direct merge.
		fits := current && s.Overridden != nil
		if current && !fits {
			var found []gate.Finding
			fits, found, err = r.fitsOnto(ctx, gh, s, e, payload.Base, onto)
			if err != nil {
				return err
			}
			unseen = append(unseen, found...)
		}
		// One that does not fit on those ahead is judged again once they have merged.
		if outdated := !fits && i == 0; outdated || !current {
			behind = append(behind, store.Job{JobKey: store.PullKey(gh.ID, e.PR)})
		}
		if !fits {
			s.Receipt, waits = &ledger.Receipt{PR: e.PR, Verdict: string(gate.Pending)}, true
		}
		mode, onto, receipts = s.Mode, e.Head, append(receipts, *s.Receipt)
	}
	if mode == modeIgnore {
		return nil
	}
	verdict, finding := gate.Queued(receipts)
	if verdict == gate.Pass && len(unseen) > 0 {
		verdict, finding = gate.Blocked, unseen[0]
	}
	// A group has no framing. A re-run's delivery takes its place, so that the run differs from the one that is shown.
	where := checks.Context{Name: checks.Name(payload.Base, listing.DefaultBranch), Framing: payload.Rerun}
	if err := r.postGroup(ctx, gh, t.Key, where, mode, verdict, finding); err != nil || !waits {
		return err
	}
	again := store.RetryAt(time.Now().Add(time.Second+time.Since(t.Since)/4), nil)
	return afterVerdictError{errors.Join(r.Store.Enqueue(ctx, behind...), again)}
}

// bearingOn returns the queued pull requests, and the open ones that have a claim or a text in common with one of them.
func (r *Reconciler) bearingOn(ctx context.Context, repo int64, queue []github.QueueEntry) ([]int, error) {
	rows, err := r.Store.OpenPulls(ctx, repo)
	if err != nil {
		return nil, err
	}
	states := make(map[int]state, len(rows))
	for _, row := range rows {
		states[row.Number], err = stateOf(row)
		if err != nil {
			return nil, err
		}
	}
	var numbers []int
	for _, e := range queue {
		numbers = append(numbers, e.PR)
		for number, other := range states {
			if states[e.PR].shares(other) {
				numbers = append(numbers, number)
			}
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

// justClosed returns those of the pull requests that GitHub has closed and the store still has open.
func (r *Reconciler) justClosed(ctx context.Context, repo int64, numbers []int, listing github.Listing) (map[int]state, error) {
	open := make(map[int]bool, len(listing.Pulls))
	for _, l := range listing.Pulls {
		open[l.Number] = true
	}
	rows, err := r.Store.OpenPulls(ctx, repo)
	closed := map[int]state{}
	for _, row := range rows {
		if slices.Contains(numbers, row.Number) && !open[row.Number] && err == nil {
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
	unchanged := slices.ContainsFunc(listing.Pulls, func(l github.Listed) bool { return l.Number == e.PR && s.judged(l.Fingerprint) })
	hasReceipt := s.Receipt != nil && s.Receipt.Head == e.PullHead
	return s, unchanged && hasReceipt && lastSeq(entries) <= s.Seq, err
}

// fitsOnto reports whether a verdict holds for the commit that the queue merges its pull request onto. If so, it
// also compares the group's real tree with the files that the verdict saw, and returns a finding if there are others.
func (r *Reconciler) fitsOnto(
	ctx context.Context, gh *github.Repo, s state, e github.QueueEntry, branch, onto string,
) (bool, []gate.Finding, error) {
	watches := slices.DeleteFunc(slices.Clone(s.Bases), func(w baseWatch) bool { return w.Branch != branch })
	if len(watches) == 0 || onto == "" || e.Head == "" {
		return false, nil, nil
	}
	judged, _, err := gh.Diff(ctx, s.BaseTip, s.BaseTip, e.PullHead)
	if err != nil {
		return false, nil, err
	}
	digest, err := r.baseDigest(ctx, gh, watches, func(string) (string, error) { return onto, nil })
	if err != nil || digest != judgedBases(watches) {
		return false, nil, err
	}
	before, err := gh.Tree(ctx, onto)
	if err != nil {
		return false, nil, err
	}
	after, err := gh.Tree(ctx, e.Head)
	if err != nil {
		return false, nil, err
	}
	if unseen := facts.Unseen(judged, before, after); len(unseen) > 0 {
		return true, []gate.Finding{gate.QueuedUnseen(e.PR, unseen)}, nil
	}
	return true, nil, nil
}

func (r *Reconciler) postGroup(
	ctx context.Context, gh *github.Repo, head string, where checks.Context, mode string, verdict gate.Verdict, finding gate.Finding,
) error {
	conclusion := ""
	switch {
	case mode == modeObserve:
		conclusion = "neutral"
	case verdict == gate.Pass:
		conclusion = "success"
	case verdict == gate.Blocked:
		conclusion = "failure"
	}
	run := checks.Notice(where, head, conclusion, finding)
	urgent := ctx
	if conclusion == "failure" {
		urgent = github.Urgent(ctx)
	}
	runs, err := gh.Runs(urgent, head)
	shown := findRun(runs, where.Name)
	switch {
	case conclusion == "" && shown.AllowsMerge():
		ctx = github.Urgent(ctx)
	// A retry that only repeats a failure is not worth the reserve.
	case shown.ExternalID != run.ExternalID:
		ctx = urgent
	}
	// A failure is posted whatever a read says, since the read may lag behind a success.
	skip := err != nil || shown.ExternalID == run.ExternalID
	if skip && conclusion != "failure" {
		return err
	}
	_, err = gh.PostRun(ctx, head, 0, run)
	return err
}
