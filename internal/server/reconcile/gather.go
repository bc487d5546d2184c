package reconcile

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/evidence/judge"
	"specwarrant/internal/facts"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
)

// gather reads the facts that every decision needs. One that fails does not
// stop the others, since an override can do without most.
func (p *pullSync) gather(ctx context.Context) error {
	p.describe()
	if err := p.readLedger(ctx); err != nil {
		return err
	}
	if err := followCI(ctx, p); err != nil {
		return err
	}
	timeline := p.timeline()
	signals := withoutOldBodies(timeline.signals(p.facts.Policy.Approval.Label), p.ReviewBodiesSince)
	fresh := unprocessed(signals, p.facts)
	pushReader := pushReader{p.Store, p.gh, timeline, p.state.NoActivityLog}

	var g errgroup.Group
	g.Go(func() error { return p.readHead(ctx) })
	var pushes []event.Push
	g.Go(func() (err error) { pushes, err = pushReader.read(ctx, fresh); return err })
	g.Go(func() (err error) { signals, err = timeline.resolveViaApp(ctx, p.gh, signals, fresh); return err })
	for _, sig := range fresh {
		if !sig.Actor.Bot && sig.Actor.ID != 0 {
			// Only the cache is warmed: the gate asks for what it needs.
			g.Go(func() error { _, _ = p.gh.User(ctx, sig.Actor.Login, p.record.Epoch); return nil })
		}
	}
	err := g.Wait()
	p.facts.Pushes, p.facts.Signals, p.state.NoActivityLog = pushes, signals, pushReader.noActivityLog
	if err != nil {
		return err
	}
	return p.subscribe(ctx)
}

// describe fills in the facts that take no call.
func (p *pullSync) describe() {
	pr, s := p.pr, &p.state
	framing := change.Framing(pr.Base, pr.Body)
	if framing != s.Framing {
		s.Framing, s.ReframedAt, s.ReframedBy = framing, pr.ReframedAt, pr.ReframedBy
	}
	if !pr.Fork {
		s.Branch = pr.Branch
	}
	f := &p.facts
	f.Now, f.RepoID, f.App, f.Keys = time.Now(), pr.Repo.ID, p.app.Bot, p.Keys.Public()
	graceExpired := !s.DeferredAt.IsZero() && !within(s.DeferredAt, webhookGrace)
	// A closed pull request waits for no webhook.
	f.Overdue = pr.State != "open" || graceExpired
	f.Pull = gate.Pull{
		Number: pr.Number, Author: pr.Author, Draft: pr.Draft, Fork: pr.Fork, Head: pr.Head, Labels: pr.Labels,
		OpenedAt: pr.OpenedAt, OpenedHead: p.timeline().openedHead(), Framing: framing, ReframedAt: s.ReframedAt, ReframedBy: s.ReframedBy,
		RetargetedAt: pr.RetargetedAt, RetargetedBy: pr.RetargetedBy,
	}
	if s.Forgotten != nil {
		f.ShownStop = s.Forgotten.Stop
	}
	f.Past = map[string]*change.Change{}
}

// readHead reads all that belongs to the head.
func (p *pullSync) readHead(ctx context.Context) error {
	if p.state.SetAside != nil {
		return errSetAside
	}
	f, head := &p.facts, p.pr.Head
	var g errgroup.Group
	g.Go(func() (err error) {
		p.diff, err = diffAt(ctx, p.gh, p.pr, head)
		if err != nil {
			return err
		}
		p.state.BaseTip = p.pr.BaseTip
		if err := facts.LoadHead(ctx, f, p.gh, p.diff, p.pr.Branch, p.pr.Body); err != nil {
			return err
		}
		return p.readBase(ctx)
	})
	if policy := f.Policy.Coverage; len(policy.Checks)+len(policy.Verifiers) > 0 {
		g.Go(func() (err error) { f.Checks, err = p.gh.CheckRuns(ctx, head); return err })
	}
	if policy := f.Policy.Coverage; readsReports(policy) {
		g.Go(func() error {
			ci, err := p.gh.TestReports(ctx, head, policy.Artifacts)
			f.Runs, f.Running, f.NotStarted, f.RunAwaitsApproval = ci.Report, ci.Running, ci.NotStarted, ci.AwaitsApproval
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}
	if f.Runs != nil {
		f.Runs = f.Runs.Resolve(p.diff.HeadTree())
	}
	if p.Judge == nil {
		return nil
	}
	// A merge is recorded with what was known when it was made.
	if p.state.AskAgain && p.pr.State == "open" {
		if err := store.ForgetModelErrors(ctx, p.Store, p.gh.ID, f.Change.CodeDigest()); err != nil {
			return err
		}
	}
	var err error
	f.Judge = gate.Judge{Model: p.Judge.Name(), Prompt: judge.PromptVersion, Budget: p.Budget}
	f.Judge.Verdicts, f.Judge.Spent, err = p.Store.Verdicts(ctx, p.gh.ID, p.row.Number, f.Change.CodeDigest())
	return err
}

func readsReports(policy gate.CoveragePolicy) bool { return policy.Executed || policy.Proven }

// subscribe links the pull request to the claims and digests that its facts
// name, and only then reads their entries, so that none can be missed.
func (p *pullSync) subscribe(ctx context.Context) error {
	for linked := p.state.Posted; ; linked = true {
		claims, digests := gate.Subjects(p.facts)
		if linked && slices.Equal(claims, p.state.Claims) && slices.Equal(digests, p.state.Digests) {
			return nil
		}
		if err := p.Store.Link(ctx, p.gh.ID, p.task.JobKey, slices.Concat(claims, digests, ciLinks(p.facts.Policy.Coverage))); err != nil {
			return err
		}
		p.state.Claims, p.state.Digests = claims, digests
		if err := p.readLedger(ctx); err != nil {
			return err
		}
	}
}

func (p *pullSync) readLedger(ctx context.Context) (err error) {
	p.facts.Ledger, err = p.Store.Ledger(ctx, p.state.filter(p.gh.ID, p.row.Number))
	return err
}

// voided reports whether a rejection, a pause or a finished claim has come since the last verdict.
// It voids the successes on earlier heads too.
func (p *pullSync) voided() bool {
	return slices.ContainsFunc(p.facts.Ledger, func(e ledger.Entry) bool {
		return e.Seq > p.state.Seq && (e.Kind.Tightens() || e.Finished)
	})
}

func sorted(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func lastSeq(entries []ledger.Entry) int64 {
	if len(entries) == 0 {
		return 0
	}
	return entries[len(entries)-1].Seq
}
