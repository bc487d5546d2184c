package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/github"
	"specwarrant/internal/server/checkrun"
	"specwarrant/internal/server/store"
)

// failuresBeforeReport is the number of failures in a row, about four seconds of them, before a check shows the cause.
const failuresBeforeReport = 4

// faultTimeout is the time that showing a failure gets, after the pass has had its own.
const faultTimeout = 25 * time.Second

// fail shows on the check that a pass could not finish, as
// far as GitHub allows, and returns the error by which the pass is repeated.
func (p *pullSync) fail(ctx context.Context, cause error) error {
	if errors.Is(cause, errSuperseded) {
		return store.RetryAt(time.Now(), nil)
	}
	if errors.Is(cause, errNotNow) {
		return postponeSuspect()
	}
	if errors.Is(cause, github.ErrGone) || errors.Is(ctx.Err(), context.Canceled) {
		return cause
	}
	if errors.Is(cause, github.ErrNotFound) && p.pr.Number == 0 && !within(p.task.Since, maxLag) {
		// The repository is deleted or out of the App's reach. A sweep finds the pull request if it returns.
		p.row.Open = false
		return p.save(ctx)
	}
	_, lag := errors.AsType[lagError](cause)
	if !lag && !errors.Is(cause, errSetAside) {
		p.metrics.faults.Inc()
	}
	// The pass may have failed by running out of time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), faultTimeout)
	defer cancel()
	p.state.complete = false
	p.summarizeFault(p.task, cause)
	_, posted := errors.AsType[afterVerdictError](cause)
	var unshown error
	if !posted {
		unshown = p.check().showFault(ctx, cause, cmp.Or(p.state.Mode, p.unconfigured()), persistent(p.task, cause))
	}
	if unshown != nil {
		p.log.WithError(unshown).Warn("could not show the failure on the check")
	}
	var unrevoked error
	if stale, ok := errors.AsType[revokeError](cause); ok {
		unrevoked = stale
	}
	if unshown != nil && p.state.Green {
		unrevoked = unshown
	}
	at := nextTry(p.task, cause, unrevoked, time.Now())
	// Only an event can change anything for one that is set aside, once its check says so.
	parked := errors.Is(cause, errSetAside) && unshown == nil
	if parked {
		at = time.Now().Add(24 * time.Hour)
	}
	// Sweeps go on waking a green, since they would not notice all that can end it.
	if !p.state.Green && unrevoked == nil {
		p.state.Waiting = waiting{Until: at, Pull: p.pr.Fingerprint}
	}
	if err := p.save(ctx); err != nil {
		return fmt.Errorf("%v; and then: %w", cause, err) //nolint:errorlint // the cause's rate limit must not set the next try
	}
	if parked {
		return nil
	}
	return store.RetryAt(at, errors.New(cause.Error())) // as text, for the same reason
}

// persistent reports whether a failure is worth a write to show it.
func persistent(t store.Task, cause error) bool {
	if limit, ok := errors.AsType[*github.RateLimited](cause); ok {
		// A notice would take the very write that the verdict waits for.
		return !limit.Write
	}
	_, lag := errors.AsType[lagError](cause)
	briefLag := lag && within(t.Since, time.Minute)
	return errors.Is(cause, errSetAside) || (t.Attempt >= failuresBeforeReport && !briefLag)
}

// showFault posts a notice in place of the verdict, where checkrun plans one.
func (c checkWriter) showFault(ctx context.Context, cause error, mode string, persistent bool) error {
	closed := !c.row.Open && c.pr.State != "open"
	if mode == modeIgnore || closed || c.pr.State == "merged" {
		return nil
	}
	at, err := c.faultPlace(ctx)
	if err != nil || at.Head == "" {
		return err
	}
	was := c.row
	c.moveTo(at)
	others, err := c.sameHeadPulls(ctx, at)
	if err != nil {
		return err
	}
	shown := checkrun.Shown{Run: findRun(c.pr.Runs, at.Check), SameHead: others}
	plan := c.state.PlanFault(shown, checkrun.Fault{Head: at.Head, Observe: mode == modeObserve, Persistent: persistent})
	if plan.Action == checkrun.Keep {
		return nil
	}
	if plan.Revokes {
		ctx = github.Urgent(ctx)
	}
	c.row.Open, c.row.Severity = true, max(c.row.Severity, checkrun.Waiting)
	finding := gate.Unreadable(cause.Error())
	if errors.Is(cause, errSetAside) {
		finding = gate.SetAside()
	}
	if err := c.apply(ctx, plan, checks.Notice(c.context(at.Check), at.Head, plan.Conclusion, finding)); err != nil {
		return err
	}
	return c.wakeDependents(ctx, was, nil)
}

// faultPlace finds where the check is, from the store if the pull request could not be read.
func (c checkWriter) faultPlace(ctx context.Context) (checkrun.Place, error) {
	notice := c.record.Notice
	at := checkrun.Place{Head: cmp.Or(c.pr.Head, notice.Head, c.row.Head), Check: c.row.Check}
	switch {
	case c.pr.Number != 0:
		at.Check = c.checkName()
	case c.state.Green:
		at.Head = c.row.Head
	case at.Check == "":
		defaultBranch, err := c.db.Value(ctx, defaultBranchKey(c.gh.ID))
		// A blocking run under the wrong name does no harm.
		at.Check = checks.Name(notice.Base, cmp.Or(string(defaultBranch), notice.Base))
		return at, err
	}
	return at, nil
}
