package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/evidence/judge"
	"specwarrant/internal/facts"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
)

const (
	// modelTries is how often one criterion is put to a model that fails, before a person gets it.
	modelTries = 3
	// outageTries takes its place while a server is down or busy. The waits between them add up to about eight minutes.
	outageTries = 11
	// maxModelWait bounds one wait, even if the model's server asks for more.
	maxModelWait = 2 * time.Minute
)

// inquiry is a Judge task's payload.
type inquiry struct {
	gate.Inquiry
	PR        int
	Base      string
	Head      string
	Code      string
	SpecGlobs []string
}

func (r *Reconciler) modelName() string {
	if r.Judge == nil {
		return ""
	}
	return r.Judge.Name()
}

// startModelReviews gives each new criterion a task. A task whose key has left the state stops.
func (p publisher) startModelReviews(ctx context.Context, open []gate.Inquiry) error {
	started := p.state.Inquiries
	// Tasks that an unfinished pass meant to start may never have been.
	if before, err := stateOf(p.record.PullState); err != nil || !before.complete || p.state.AskAgain {
		started = nil
	}
	p.state.Inquiries, p.state.AskAgain = nil, false
	var wakes []store.Job
	for _, q := range open {
		p.state.Inquiries = append(p.state.Inquiries, q.Key)
		if slices.Contains(started, q.Key) {
			continue
		}
		payload, err := json.Marshal(inquiry{
			Inquiry: q, PR: p.row.Number, Base: p.pr.BaseTip, Head: p.pr.Head,
			Code: p.facts.Change.CodeDigest(), SpecGlobs: p.facts.Policy.Specs,
		})
		if err != nil {
			return err
		}
		key := fmt.Sprintf("%d/%s", p.row.Number, q.Key)
		wakes = append(wakes, store.Job{JobKey: store.JobKey{Repo: p.gh.ID, Kind: store.Judge, Key: key}, Payload: payload})
	}
	if len(wakes) == 0 {
		return nil
	}
	p.state.complete = false
	if err := p.save(ctx); err != nil {
		return err
	}
	return p.Store.Enqueue(ctx, wakes...)
}

// open returns the keys of the verdicts that a pull request waits for.
func (r *Reconciler) open(ctx context.Context, repo int64, number int) ([]string, error) {
	record, err := r.Store.Pull(ctx, repo, number)
	if err != nil {
		return nil, err
	}
	s, err := stateOf(record.PullState)
	return s.Inquiries, err
}

// runModelReview puts one criterion to the model and keeps the verdict.
func (r *Reconciler) runModelReview(ctx context.Context, t store.Task) error {
	var q inquiry
	if err := json.Unmarshal(t.Payload, &q); err != nil {
		return fmt.Errorf("read the inquiry: %w", err)
	}
	open, err := r.open(ctx, t.Repo.ID, q.PR)
	if err != nil || !slices.Contains(open, q.Key) {
		return err
	}
	kept, spent, err := r.Store.Verdicts(ctx, t.Repo.ID, q.PR, q.Code)
	if err != nil {
		return err
	}
	done := store.Job{JobKey: store.PullKey(t.Repo.ID, q.PR)}
	if r.Judge == nil || spent >= r.Budget || slices.ContainsFunc(kept, func(v coverage.Verdict) bool { return v.Key == q.Key }) {
		return r.Store.Enqueue(ctx, done)
	}
	budget := budgetShare(r.Budget-spent, open, kept, r.Judges)

	wanted, stop := r.whileWanted(ctx, t.Repo.ID, q)
	verdict, failure := r.review(wanted, r.repo(t.Repo), q, budget)
	dropped := wanted.Err() != nil && ctx.Err() == nil
	stop()
	r.metrics.tokens.Add(float64(verdict.Tokens))
	// Tokens count even if the server is stopping.
	keep := context.WithoutCancel(ctx)
	if failure != nil {
		if dropped {
			return r.Store.AddTokens(keep, t.Repo.ID, q.PR, verdict.Tokens)
		}
		if again := retry(ctx, t, failure); again != nil {
			return cmp.Or(r.Store.AddTokens(keep, t.Repo.ID, q.PR, verdict.Tokens), again)
		}
		r.logger(t).WithError(failure).Warn("the model gave no answer, so a person must judge")
		verdict.Outcome, verdict.Reason = coverage.Errored, failure.Error()+". Re-run the check to ask it again."
	}
	verdict.Key, verdict.Criterion, verdict.Code, verdict.PR, verdict.Model = q.Key, q.Criterion.Key(), q.Code, q.PR, r.Judge.Name()
	if err := r.Store.PutVerdict(keep, t.Repo.ID, verdict); err != nil {
		return err
	}
	// Progress on a long list is worth one write every few seconds, not one for each criterion.
	if len(open) > 20 {
		done.At = time.Now().Truncate(3 * time.Second).Add(3 * time.Second)
	}
	return r.Store.Enqueue(ctx, done)
}

// budgetShare divides the tokens that are left among the reviews that may run at once.
// A key stays in open until the next pass, so those that have a verdict are not counted.
func budgetShare(left int64, open []string, kept []coverage.Verdict, parallel int) int64 {
	waiting := slices.DeleteFunc(slices.Clone(open), func(key string) bool {
		return slices.ContainsFunc(kept, func(v coverage.Verdict) bool { return v.Key == key })
	})
	return max(left/int64(max(min(len(waiting), parallel), 1)), 1)
}

// retry returns the error by which a failed review is run again, or nil once it is a person's turn.
func retry(ctx context.Context, t store.Task, failure error) error {
	if _, ours := errors.AsType[*github.RateLimited](failure); ours || errors.Is(ctx.Err(), context.Canceled) {
		return failure
	}
	wait, again := modelWait(t.Attempt, failure)
	if !again {
		return nil
	}
	return store.RetryAt(time.Now().Add(wait), failure)
}

// modelWait says whether a failure that followed so many others is worth another try, and how soon.
func modelWait(earlier int, failure error) (wait time.Duration, again bool) {
	tries := modelTries
	if outage, ok := errors.AsType[*judge.Outage](failure); ok {
		tries, wait = outageTries, outage.After
	}
	if errors.Is(failure, judge.ErrBudget) || earlier+1 >= tries {
		return 0, false
	}
	return min(max(wait, time.Second<<earlier), maxModelWait), true
}

// whileWanted returns a context that ends when the pull request, on any
// replica, stops waiting for the verdict, as when its code changes.
func (r *Reconciler) whileWanted(ctx context.Context, repo int64, q inquiry) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		tick := time.NewTicker(500 * time.Millisecond)
		defer tick.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-tick.C:
			}
			if open, err := r.open(ctx, repo, q.PR); err == nil && !slices.Contains(open, q.Key) {
				cancel()
			}
		}
	}()
	return ctx, cancel
}

func (r *Reconciler) review(ctx context.Context, gh *github.Repo, q inquiry, budget int64) (coverage.Verdict, error) {
	req, err := modelRequest(ctx, gh, q, budget)
	if err != nil {
		// A pass has just read the same change, so the likely cause is that GitHub is down.
		return coverage.Verdict{}, &judge.Outage{Cause: err}
	}
	return r.Judge.Review(ctx, req)
}

func modelRequest(ctx context.Context, gh *github.Repo, q inquiry, budget int64) (judge.Request, error) {
	diff, _, err := gh.Diff(ctx, q.Base, q.Base, q.Head)
	if err != nil {
		return judge.Request{}, err
	}
	c, err := change.Load(ctx, gh, diff, change.Options{SpecGlobs: q.SpecGlobs})
	if err != nil {
		return judge.Request{}, err
	}
	in := facts.ModelInput{Blobs: gh, Diff: diff, Change: c}
	if err := in.LoadPatch(ctx); err != nil {
		return judge.Request{}, err
	}
	return in.Request(ctx, q.Criterion, facts.ContractsPath(q.Criterion), budget)
}
