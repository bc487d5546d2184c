package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
)

// patience is the number of failures in a row, about four seconds of them, before a check shows the cause.
const patience = 4

// fail makes the check tell the truth about a pass that could not finish, as
// far as GitHub allows, and returns the error by which the pass is repeated.
func (p *pullSync) fail(ctx context.Context, cause error) error {
	if errors.Is(cause, errSuperseded) {
		return store.RetryAt(time.Now(), nil)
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
	if !lag {
		p.metrics.faults.Inc()
	}
	// The pass may have failed by running out of time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 25*time.Second)
	defer cancel()
	p.state.Stamp = ""
	var err error
	if _, stands := errors.AsType[verdictStands](cause); !stands {
		err = p.showFault(ctx, cause, lag)
	}
	if err := errors.Join(err, p.save(ctx)); err != nil {
		p.log.WithError(err).Warn("could not show the failure on the check")
		// A green that still stands must not wait for a rate limit on something else.
		if _, limited := errors.AsType[*github.RateLimited](err); !limited && p.state.Green {
			return errors.New(cause.Error())
		}
	}
	return cause
}

// showFault takes a green away at once, since the event that could not be
// read may have ended it, and names the cause once failures persist.
func (p *pullSync) showFault(ctx context.Context, cause error, lag bool) error {
	mode := cmp.Or(p.state.Mode, p.unconfigured())
	if mode == modeIgnore || !p.row.Open && p.pr.State != "open" || p.pr.State == "merged" {
		return nil
	}
	at := result{Head: cmp.Or(p.pr.Head, p.record.Notice.Head, p.row.Head), Check: p.row.Check}
	switch {
	case p.pr.Number != 0:
		at.Check = p.checkName()
	case p.state.Green:
		at.Head = p.row.Head
	case at.Check == "":
		base, err := p.Store.Value(ctx, defaultBranchKey(p.gh.ID))
		if err != nil {
			return err
		}
		// A blocking run under the wrong name does no harm.
		at.Check = checks.Name(p.record.Notice.Base, cmp.Or(string(base), p.record.Notice.Base))
	}
	if at.Head == "" {
		return nil
	}
	was := p.row
	p.moveTo(at)
	twins, err := p.sharing(ctx, at)
	if err != nil {
		return err
	}
	green := mode == modeEnforce && (p.state.Green || passes(findRun(p.pr.Runs, at.Check).Conclusion) ||
		p.state.Fault != at.Head && p.state.Open == 0 && slices.ContainsFunc(twins, func(t store.PullState) bool { return t.Severity == passing }))
	_, limited := errors.AsType[*github.RateLimited](cause)
	persistent := limited || p.task.Attempt >= patience && (!lag || !within(p.task.Since, time.Minute))
	if !green && (!persistent || p.state.Fault == at.Head) {
		return nil
	}

	conclusion := ""
	switch {
	case mode == modeObserve:
		conclusion = "neutral"
	case persistent:
		conclusion = "action_required"
	}
	if green {
		ctx = github.Urgent(ctx)
	}
	p.row.Open, p.row.Severity, p.state.Green = true, max(p.row.Severity, waiting), green
	run := checks.Notice(p.context(at.Check), at.Head, conclusion, gate.Unreadable(cause.Error()))
	if err := p.post(ctx, run, findRun(p.pr.Runs, at.Check)); err != nil {
		return err
	}
	if persistent {
		p.state.Fault = at.Head
	}
	return p.tellOthers(ctx, was, nil)
}
