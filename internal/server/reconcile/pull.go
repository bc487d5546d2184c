package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/github"
	"specwarrant/internal/server/checkrun"
	"specwarrant/internal/server/store"
)

// webhookGrace is how long a review's webhook may trail the review before it counts as lost.
const webhookGrace = 20 * time.Second

// pullSync is one reconcile of one pull request.
type pullSync struct {
	*Reconciler
	trackedPull
	task store.Task
	log  logrus.FieldLogger

	app   github.Identity
	diff  change.Diff
	facts gate.Facts
	// commitFailing is true when the verdict goes out ahead of a claim commit that keeps failing.
	commitFailing bool
}

func (r *Reconciler) pull(ctx context.Context, t store.Task) error {
	number, err := strconv.Atoi(t.Key)
	if err != nil {
		return err
	}
	p := &pullSync{Reconciler: r, task: t, log: r.logger(t), trackedPull: trackedPull{db: r.Store, gh: r.repo(t.Repo)}}
	p.record, err = r.Store.Pull(ctx, t.Repo.ID, number)
	if err != nil {
		return err
	}
	p.row, p.summary = p.record.PullState, p.record.Summary
	p.state, err = stateOf(p.row)
	if err != nil {
		return err
	}
	if rerun := string(t.Payload); rerun != "" && rerun != p.state.Rerun {
		p.state.Rerun, p.state.SetAside, p.state.AskAgain = rerun, nil, r.Judge != nil
		p.state.Rerequest()
	}
	p.state.Waiting, p.state.Overridden = waiting{}, nil
	result := p.guardedRun(ctx)
	if result != nil {
		err = p.fail(ctx, result)
	}
	if errors.Is(result, errCatchingUp) && p.pr.State == "merged" {
		// Waiting for its turn is no failure, and it is woken when that comes.
		err = store.RetryAt(time.Now().Add(15*time.Second), nil)
	}
	return cmp.Or(r.catchUp.afterPass(ctx, t, number, p.pr, result), err)
}

func (p *pullSync) run(ctx context.Context) error {
	if err := p.read(ctx); err != nil {
		return err
	}
	p.reviewSetAside()
	if err := p.noteForgottenRun(ctx, p.Gap.To); err != nil {
		return err
	}
	if err := p.timeline().lagging(p.record.Notice, p.task.Since); err != nil {
		return err
	}
	if p.pr.State != "open" {
		return p.close(ctx)
	}
	if err := p.noteStack(ctx); err != nil {
		return err
	}
	if err := p.readRules(ctx); err != nil {
		return err
	}
	if p.state.Mode == modeIgnore {
		p.row.Open, p.row.Head, p.row.Base, p.row.Check = true, p.pr.Head, p.pr.Base, p.checkName()
		p.row.Severity, p.state.Bases, p.state.StackedOn = checkrun.Waiting, nil, ""
		p.summary = store.Summary{Standing: store.Ignored}
		return errors.Join(p.recordFingerprint(), p.save(ctx))
	}
	if p.summary.Standing == store.Ignored {
		p.summary.Standing = store.NotJudged
	}
	d, err := p.evaluate(ctx)
	if err != nil {
		return p.publishOverride(ctx, err)
	}
	if d.Deferred {
		if wait, err := p.awaitWebhook(ctx); wait || err != nil {
			return err
		}
	} else {
		p.state.DeferredAt = time.Time{}
	}
	return publisher{p}.commitAndPublish(ctx, d)
}

// read is the first round trip. Beside the pull request, it asks for what the
// webhooks suggest will be needed next; those answers only warm the caches.
func (p *pullSync) read(ctx context.Context) error {
	var wg sync.WaitGroup
	defer wg.Wait()
	hint := p.record.Notice
	head, base := cmp.Or(hint.Head, p.row.Head), cmp.Or(hint.Base, p.row.Base)
	if head != "" && p.row.Open && p.state.Mode != modeIgnore && p.state.SetAside == nil {
		wg.Go(func() { _, _, _ = p.gh.Diff(ctx, base, p.state.BaseTip, head) })
	}
	for _, sig := range p.record.Signals[min(p.state.Signals, len(p.record.Signals)):] {
		if sig.Actor.ID != 0 && !sig.Actor.Bot && isDecision(sig.Kind) {
			wg.Go(func() { _, _ = p.gh.User(ctx, sig.Actor.Login, p.record.Epoch) })
		}
	}
	var err error
	p.app, err = p.App.Identity(ctx)
	if err != nil {
		return err
	}
	p.pr, err = p.gh.Pull(ctx, p.row.Number)
	// One time-out is most often chance, and another try costs less than the parts do.
	if github.GaveUp(err) && p.task.Attempt > 0 {
		p.pr, err = p.gh.PullInParts(ctx, p.row.Number)
	}
	if err != nil {
		return err
	}
	if p.pr.Repo != p.gh.Repository {
		wg.Wait()
		p.gh = p.App.Repo(p.pr.Repo)
		return p.Store.PutRepo(ctx, store.Repo(p.pr.Repo))
	}
	return nil
}

// evaluate gathers the facts, decides, and stores the decision's entries.
func (p *pullSync) evaluate(ctx context.Context) (gate.Decision, error) {
	if err := cmp.Or(p.gather(ctx), p.pr.Unread); err != nil {
		return gate.Decision{}, err
	}
	if len(p.facts.Change.Specs) > 0 {
		if err := p.catchUp.admit(ctx, p.gh, p.pr); err != nil {
			return gate.Decision{}, err
		}
	}
	d, err := p.decideAndStore(ctx)
	if err != nil {
		return d, err
	}
	return d, p.settleForgottenRun(ctx, p.catchUp, d)
}

// publishOverride passes an overridden pull request whose other facts cannot be read. Otherwise it returns cause.
func (p *pullSync) publishOverride(ctx context.Context, cause error) error {
	if _, lag := errors.AsType[lagError](cause); lag || !mayBeOverridden(p.facts, p.pr.Head) {
		return cause
	}
	p.facts.Unreadable = cause.Error()
	d, err := p.decideAndStore(ctx)
	if err != nil {
		return cause
	}
	if d.Report.Verdict != gate.Pass {
		// The check shows only the fault, so the comment must say why the override did not count.
		talk := conversation{gh: p.gh, pr: p.pr, context: p.check().context(p.checkName())}
		if answersCommand(d) {
			return errors.Join(cause, talk.comment(ctx, d))
		}
		return cause
	}
	if err := (publisher{p}).publish(ctx, d); err != nil {
		return err
	}
	return afterVerdictError{cause}
}

// awaitWebhook arranges to look again once a review's webhook is overdue. It
// reports whether the pass can end here, which it can when there is no success to revoke.
func (p *pullSync) awaitWebhook(ctx context.Context) (bool, error) {
	if p.state.DeferredAt.IsZero() {
		p.state.DeferredAt = time.Now()
		err := p.Store.Enqueue(ctx,
			store.Job{JobKey: p.task.JobKey, At: p.state.DeferredAt.Add(webhookGrace)},
			store.Job{JobKey: store.JobKey{Kind: store.Recover}, At: p.state.DeferredAt.Truncate(time.Second).Add(3 * time.Second)},
		)
		if err != nil {
			return false, fmt.Errorf("set a timer: %w", err)
		}
	}
	if p.check().mayBeGreen() {
		return false, nil
	}
	return true, p.save(ctx)
}
