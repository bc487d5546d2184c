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

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
)

// webhookGrace is how long a review's webhook may trail the review before it counts as lost.
const webhookGrace = 20 * time.Second

// pullSync is one reconcile of one pull request.
type pullSync struct {
	*Reconciler
	task store.Task
	log  logrus.FieldLogger
	gh   *github.Repo
	// record is the store's as the pass found it; row and state are as it will leave them.
	record store.PullRecord
	row    store.PullState
	state  state

	app   github.Identity
	pr    github.Pull
	diff  change.Diff
	facts gate.Facts
}

func (r *Reconciler) pull(ctx context.Context, t store.Task) error {
	number, err := strconv.Atoi(t.Key)
	if err != nil {
		return err
	}
	p := &pullSync{Reconciler: r, task: t, log: r.logger(t), gh: r.repo(t.Repo)}
	if p.record, err = r.Store.Pull(ctx, t.Repo.ID, number); err != nil {
		return err
	}
	p.row = p.record.PullState
	if p.state, err = stateOf(p.row); err != nil {
		return err
	}
	if err := p.run(ctx); err != nil {
		return p.fail(ctx, err)
	}
	return nil
}

func (p *pullSync) run(ctx context.Context) error {
	if err := p.read(ctx); err != nil {
		return err
	}
	if err := p.lagging(); err != nil {
		return err
	}
	if p.pr.State != "open" {
		return p.close(ctx)
	}
	if err := p.readRules(ctx); err != nil {
		return err
	}
	if p.state.Mode == modeIgnore {
		p.row.Open, p.row.Head, p.row.Base, p.row.Check = true, p.pr.Head, p.pr.Base, p.checkName()
		p.row.Severity = waiting
		p.remember()
		return p.save(ctx)
	}
	d, err := p.judge(ctx)
	if err != nil {
		return p.overridden(ctx, err)
	}
	if d.Deferred {
		if wait, err := p.awaitWebhook(ctx); wait || err != nil {
			return err
		}
	} else {
		p.state.DeferredAt = time.Time{}
	}
	d, unwritten := p.writeClaims(ctx, d)
	// A commit that keeps failing must not hold the verdict back: the ledger counts without it.
	if unwritten != nil && (p.task.Attempt < patience || !errors.Is(unwritten, errCommit)) {
		return unwritten
	}
	if err := p.publish(ctx, d); err != nil {
		return err
	}
	if unwritten != nil {
		return verdictStands{unwritten}
	}
	return nil
}

// read is the first round trip. Beside the pull request, it asks for what the
// webhooks suggest will be needed next; those answers only warm the caches.
func (p *pullSync) read(ctx context.Context) error {
	var wg sync.WaitGroup
	defer wg.Wait()
	hint := p.record.Notice
	if head, base := cmp.Or(hint.Head, p.row.Head), cmp.Or(hint.Base, p.row.Base); head != "" && p.row.Open && p.state.Mode != modeIgnore {
		wg.Go(func() { _, _, _ = p.gh.Diff(ctx, base, p.state.BaseTip, head) })
	}
	for _, sig := range p.record.Signals[min(p.state.Signals, len(p.record.Signals)):] {
		if sig.Actor.ID != 0 && !sig.Actor.Bot && decides(sig.Kind) {
			wg.Go(func() { _, _ = p.gh.User(ctx, sig.Actor.Login, p.record.Epoch) })
		}
	}
	var err error
	if p.app, err = p.App.Identity(ctx); err != nil {
		return err
	}
	if p.pr, err = p.gh.Pull(ctx, p.row.Number); err != nil {
		return err
	}
	if p.pr.Repo != p.gh.Repository {
		wg.Wait()
		p.gh = p.App.Repo(p.pr.Repo)
		return p.Store.PutRepo(ctx, store.Repo(p.pr.Repo))
	}
	return nil
}

// target is the branch whose rules the pull request must meet: for one in a stack, the stack's base.
func (p *pullSync) target() string {
	if n := p.record.Notice; n.Stack != "" && n.Base == p.pr.Base {
		return n.Stack
	}
	return p.pr.Base
}

func (p *pullSync) checkName() string { return checks.Name(p.target(), p.pr.DefaultBranch) }

func (p *pullSync) context(name string) checks.Context {
	return checks.Context{Name: name, RepoURL: p.pr.RepoURL, PR: p.row.Number, Framing: p.facts.Pull.Framing}
}

// judge gathers the facts, decides, and stores the decision's entries.
func (p *pullSync) judge(ctx context.Context) (gate.Decision, error) {
	if err := p.gather(ctx); err != nil {
		return gate.Decision{}, err
	}
	return p.settle(ctx)
}

// overridden lets an overrider's word stand when the rest cannot be read. Otherwise it returns cause.
func (p *pullSync) overridden(ctx context.Context, cause error) error {
	if _, lag := errors.AsType[lagError](cause); lag || !p.mayBeOverridden() {
		return cause
	}
	p.facts.Unreadable = cause.Error()
	d, err := p.settle(ctx)
	if err != nil || d.Report.Verdict != gate.Pass {
		return cause
	}
	if err := p.publish(ctx, d); err != nil {
		return err
	}
	return verdictStands{cause}
}

// awaitWebhook arranges to look again once a review's webhook is overdue. It
// reports whether the pass can end here, with nothing green to take away.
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
	if p.mayBeGreen() {
		return false, nil
	}
	return true, p.save(ctx)
}
