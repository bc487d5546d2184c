package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/github"
	"specwarrant/internal/server/checkrun"
	"specwarrant/internal/server/store"
)

// checkWriter carries out the plans of package checkrun against GitHub and the store.
type checkWriter struct {
	*trackedPull
	framing, uncommitted, pagesURL string
	// confirmFresh returns an error if a success would be out of date.
	confirmFresh func(context.Context) error
}

func (p *pullSync) check() checkWriter {
	return checkWriter{&p.trackedPull, p.facts.Pull.Framing, p.uncommitted(), p.PagesURL, p.confirmFresh}
}

func severity(d gate.Decision) int {
	switch {
	case d.Report.Verdict == gate.Pass:
		return checkrun.Passing
	case d.Report.Verdict == gate.Pending:
		return checkrun.Waiting
	case d.Report.AuthorMustAct():
		return checkrun.NeedsAuthor
	}
	return checkrun.NeedsPerson
}

func findRun(runs []github.Run, name string) checkrun.Run {
	if i := slices.IndexFunc(runs, func(r github.Run) bool { return r.Name == name }); i >= 0 {
		return checkrun.Run(runs[i])
	}
	return checkrun.Run{}
}

func placeOf(row store.PullState) checkrun.Place {
	return checkrun.Place{Head: row.Head, Check: row.Check}
}

func (c checkWriter) context(name string) checks.Context {
	where := checks.Context{Name: name, RepoURL: c.pr.RepoURL, PR: c.row.Number, Framing: c.framing, Uncommitted: c.uncommitted}
	if c.pagesURL != "" {
		where.PageURL = fmt.Sprintf("%s/repos/%s/%s/pull/%d", c.pagesURL, c.gh.Owner, c.gh.Name, c.row.Number)
	}
	if i := slices.IndexFunc(c.pr.SameHead, func(other github.SameHeadPull) bool { return other.Base == c.pr.Base }); i >= 0 {
		where.Twin = c.pr.SameHead[i].Number
	}
	return where
}

// mayBeGreen reports whether the head may show a pass, according to GitHub or to our record.
func (c checkWriter) mayBeGreen() bool {
	recorded := c.state.Green && c.row.Head == c.pr.Head
	shown := findRun(c.pr.Runs, c.checkName()).AllowsMerge()
	return c.state.Mode != modeObserve && (recorded || shown)
}

func (c checkWriter) revokesSuccess(d gate.Decision) bool {
	return d.Report.Verdict != gate.Pass && c.mayBeGreen()
}

func (c checkWriter) moveTo(at checkrun.Place) {
	c.state.Move(placeOf(c.row), at)
	c.row.Head, c.row.Check = at.Head, at.Check
}

// postVerdict makes the head's check say what the decision says. It calls posted if that took a write.
func (c checkWriter) postVerdict(ctx context.Context, d gate.Decision, posted func(checks.Run)) error {
	if c.revokesSuccess(d) {
		ctx = github.Urgent(ctx)
	} else if c.onlySwept() && c.state.PostedAt.IsZero() {
		ctx = github.Backlog(ctx)
	}
	run, was := checks.Render(d, c.context(c.checkName())), c.row
	c.moveTo(checkrun.Place{Head: c.pr.Head, Check: run.Name})
	c.row.Open, c.row.Base, c.row.Severity = true, c.pr.Base, severity(d)
	d.Receipt.Base = c.pr.Base
	c.state.Receipt = &d.Receipt

	shown, err := c.readShown(ctx)
	if err != nil {
		return err
	}
	self := checkrun.Pull{Number: c.row.Number, Severity: c.row.Severity}
	plan := c.state.PlanVerdict(shown, checkrun.Verdict{For: self, ExternalID: run.ExternalID, Conclusion: run.Conclusion})
	if err := c.apply(ctx, plan, run); err != nil {
		return err
	}
	if plan.Action == checkrun.Post {
		posted(run)
		// A worse pull request may have posted while this write was on its way.
		shown, err = c.readShown(ctx)
		if err != nil {
			return err
		}
		plan.WakeOwner = checkrun.Owner(self, shown.SameHead) != self.Number
	}
	changed := placeOf(was) != placeOf(c.row) || was.Severity != c.row.Severity || !was.Open
	if !changed && !plan.WakeOwner {
		return nil
	}
	return c.wakeDependents(ctx, was, shown.SameHead)
}

// apply stores a plan's intent before it writes, so that the next pass distrusts the check whatever happens to this one.
func (c checkWriter) apply(ctx context.Context, plan checkrun.Plan, run checks.Run) error {
	if plan.Conclusion == checkrun.Success {
		if err := c.confirmFresh(ctx); err != nil {
			return err
		}
	}
	shown := findRun(c.pr.Runs, c.row.Check)
	wasGreen := c.state.Green || shown.AllowsMerge()
	c.state.Begin(plan, run.ExternalID)
	if plan.Action != checkrun.Post {
		return nil
	}
	c.state.Replaces = shown.ExternalID
	if err := c.save(ctx); err != nil {
		return err
	}
	id, err := c.gh.PostRun(ctx, c.row.Head, plan.Update, run)
	if err != nil {
		c.state.Fail()
		// Otherwise the reserve would go on taking away a green that was never posted.
		if writeLimited(err) && plan.Conclusion == checkrun.Success {
			c.state.Refused(wasGreen)
			if !wasGreen {
				c.row.Severity = checkrun.Waiting // so that those that wait for it are woken when it passes
			}
		}
		return fmt.Errorf("post the check: %w", err)
	}
	c.state.Confirm(plan, id, time.Now())
	c.pr.Runs = []github.Run{{ID: id, Name: run.Name, Status: run.Status, Conclusion: run.Conclusion, ExternalID: run.ExternalID}}
	return nil
}

// readShown also counts the pull requests on the head that GitHub lists and the store does not have yet.
func (c checkWriter) readShown(ctx context.Context) (checkrun.Shown, error) {
	others, err := c.sameHeadPulls(ctx, placeOf(c.row))
	for _, listed := range c.pr.SameHead {
		known := slices.ContainsFunc(others, func(o checkrun.Pull) bool { return o.Number == listed.Number })
		if !known && listed.Base == c.pr.Base {
			others = append(others, checkrun.Pull{Number: listed.Number, Severity: checkrun.Waiting})
		}
	}
	shown := checkrun.Shown{Run: findRun(c.pr.Runs, c.row.Check), SameHead: others}
	shown.RunFor, _, _ = checks.ParseExternalID(shown.Run.ExternalID)
	return shown, err
}

// sameHeadPulls returns the other open pull requests that the store has at a place.
func (c checkWriter) sameHeadPulls(ctx context.Context, at checkrun.Place) (others []checkrun.Pull, err error) {
	rows, err := c.db.PullsAt(ctx, c.gh.ID, at.Head)
	for _, row := range rows {
		if row.Check == "" {
			row.Check = checks.Name(row.Base, c.pr.DefaultBranch)
		}
		if row.Number == c.row.Number || row.Check != at.Check {
			continue
		}
		s, unreadable := stateOf(row)
		if unreadable != nil {
			s.PostedAt = c.state.PostedAt.Add(time.Second) // it may have posted after us
		}
		others = append(others, checkrun.Pull{Number: row.Number, Severity: row.Severity, PostedAt: s.PostedAt})
	}
	return others, err
}

// wakeDependents saves the state, and wakes the merge groups, the pull requests that share this head or the last,
// and those stacked on this one.
func (c checkWriter) wakeDependents(ctx context.Context, was store.PullState, others []checkrun.Pull) error {
	if was.Head != "" && placeOf(was) != placeOf(c.row) {
		former, err := c.sameHeadPulls(ctx, placeOf(was))
		if err != nil {
			return err
		}
		others = append(others, former...)
	}
	mayBeQueued := c.state.Passed
	c.state.Passed = c.state.Passed || c.row.Severity == checkrun.Passing
	// One that has passed saves before it looks, so that one which is stacked on it meanwhile reads the new verdict.
	if mayBeQueued {
		if err := c.save(ctx); err != nil {
			return err
		}
	}
	above, err := c.db.StackedOn(ctx, c.gh.ID, c.state.Branch)
	if err != nil {
		return err
	}
	if !mayBeQueued {
		if len(others)+len(above) == 0 {
			return nil
		}
		if err := c.save(ctx); err != nil {
			return err
		}
	}
	var jobs []store.Job
	for _, key := range above {
		jobs = append(jobs, store.Job{JobKey: key})
	}
	for _, other := range others {
		jobs = append(jobs, store.Job{JobKey: store.PullKey(c.gh.ID, other.Number)})
	}
	return errors.Join(c.db.Enqueue(ctx, jobs...), c.db.EnqueueLinked(ctx, c.gh.ID, []string{store.PullLink(c.row.Number)}))
}

func (c checkWriter) cancelStale(ctx context.Context, all bool) error {
	for _, at := range c.state.PlanStale(c.row.Check, all) {
		why := fmt.Sprintf("This result was for #%d as it once was, and no longer counts.", c.row.Number)
		if err := c.cancel(github.Urgent(ctx), at, why); err != nil {
			return revokeError{err}
		}
		c.state.DropStale(at)
	}
	return nil
}

// cancel replaces a run, unless another open pull request has that head.
func (c checkWriter) cancel(ctx context.Context, at checkrun.Place, why string) error {
	others, err := c.sameHeadPulls(ctx, at)
	if err != nil || len(others) > 0 {
		return err
	}
	_, err = c.gh.PostRun(ctx, at.Head, 0, checks.Notice(c.context(at.Check), at.Head, "cancelled", gate.Cancelled(why)))
	if errors.Is(err, github.ErrNotFound) {
		return nil
	}
	if unlessRefused(err) != nil {
		return err
	}
	// One may have been opened on that head meanwhile.
	others, err = c.sameHeadPulls(ctx, at)
	if err != nil || len(others) == 0 {
		return err
	}
	return c.db.Enqueue(ctx, store.Job{JobKey: store.PullKey(c.gh.ID, others[0].Number)})
}

// close cancels what a closed pull request leaves behind, and returns those that still have its head.
func (c checkWriter) close(ctx context.Context) ([]checkrun.Pull, error) {
	at := placeOf(c.row)
	abandoned := c.pr.State == "closed" && c.state.Mode == modeEnforce
	if err := c.cancelStale(ctx, true); err != nil {
		return nil, err
	}
	if abandoned && c.state.PlanClose(findRun(c.pr.Runs, at.Check), c.row.Open).Action == checkrun.Cancel {
		// A run that blocks anyway is not worth the reserve.
		if c.mayBeGreen() {
			ctx = github.Urgent(ctx)
		}
		if err := c.cancel(ctx, at, fmt.Sprintf("#%d was closed without being merged.", c.row.Number)); err != nil {
			return nil, err
		}
	}
	c.state.Close()
	return c.sameHeadPulls(ctx, at)
}
