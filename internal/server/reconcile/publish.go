package reconcile

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
)

// afterVerdictError is a failure that leaves no wrong verdict showing. It is tried again, and leaves the check alone.
type afterVerdictError struct{ error }

func (e afterVerdictError) Unwrap() error { return e.error }

// publisher is the last step of a pass. It shows a decision on GitHub, and arranges the work that follows from it.
type publisher struct{ *pullSync }

// commitAndPublish makes the claim commits that are owed, and publishes the decision on the head that results.
func (p publisher) commitAndPublish(ctx context.Context, d gate.Decision) error {
	d, unwritten := p.writeClaims(ctx, d)
	passes, uncommitted := d.Report.Verdict == gate.Pass, errors.Is(unwritten, errCommit)
	// A commit that keeps failing must not hold the verdict back: the ledger counts without it.
	p.commitFailing = uncommitted && !writeLimited(unwritten) && p.task.Attempt >= failuresBeforeReport
	// Nor may one that waits for a limit hold back a stop, which cancels the successes on earlier heads.
	stopWaits := uncommitted && writeLimited(unwritten) && !passes && p.voided()
	err := unwritten
	if unwritten == nil || p.commitFailing || stopWaits {
		err = p.publish(ctx, d)
		if err == nil && unwritten != nil {
			return afterVerdictError{unwritten}
		}
	}
	// The verdict is known, so a green that is showing is right, and can stay while the write waits.
	if passes && writeLimited(err) {
		return afterVerdictError{err}
	}
	return err
}

// publish writes whatever differs from the decision.
func (p publisher) publish(ctx context.Context, d gate.Decision) error {
	check := p.check()
	talk := conversation{p.gh, p.pr, check.context(p.checkName()), p.onlySwept()}
	known, label := p.state.Asked, p.facts.Policy.Approval.Label
	var writes errgroup.Group
	var asked []string
	var uncommented, unasked error
	startWrites := func() {
		writes.Go(func() error { uncommented = talk.comment(ctx, d); return nil })
		writes.Go(func() error { asked, unasked = talk.requestReviews(ctx, d, known); return nil })
		if d.RemoveLabel {
			writes.Go(func() error { return unlessRefused(talk.gh.RemoveLabel(ctx, talk.pr.Number, label)) })
		}
	}
	// Revoking a success comes before all else. Any other run is posted beside the rest.
	urgent := check.revokesSuccess(d)
	if !urgent {
		startWrites()
	}
	err := p.postVerdict(ctx, d)
	// A base or a stack that has moved under the same head voids the earlier heads, which were not judged against it.
	undermined := p.record.Head == p.pr.Head && d.Report.Verdict != gate.Pass && p.baseChanged()
	// Their successes go even if this head's verdict has to wait.
	unrevoked := check.cancelStale(ctx, p.voided() || undermined || p.historyRewritten())
	if err == nil && urgent {
		startWrites()
	}
	failed := writes.Wait()
	p.state.Asked = append(p.state.Asked, asked...)
	for _, courtesy := range []error{uncommented, unasked} {
		_, left := p.postpone(ctx, courtesy)
		failed = errors.Join(failed, left)
	}
	if err != nil {
		return errors.Join(err, unrevoked)
	}
	p.summarize(d)
	failed = errors.Join(unrevoked, failed, p.schedule(ctx, d))
	if failed == nil {
		failed = p.recordFingerprint()
	}
	if err := errors.Join(failed, p.save(ctx)); err != nil {
		return afterVerdictError{err}
	}
	if err := p.recheckBases(ctx); err != nil {
		return afterVerdictError{err}
	}
	return nil
}

// postpone sets a timer for a courtesy that met a rate limit, which is no fault of the pass. It returns any other error.
func (p publisher) postpone(ctx context.Context, result error) (postponed bool, err error) {
	limit, ok := errors.AsType[*github.RateLimited](result)
	if !ok {
		return false, result
	}
	if time.Now().Before(p.state.CourtesyAt) {
		return true, nil
	}
	if err := p.Store.Enqueue(ctx, store.Job{JobKey: p.task.JobKey, At: limit.Until}); err != nil {
		return false, err
	}
	p.state.CourtesyAt = limit.Until
	return true, nil
}

func (p publisher) postVerdict(ctx context.Context, d gate.Decision) error {
	return p.check().postVerdict(ctx, d, func(run checks.Run) {
		p.metrics.posted(d.Report, p.task.Since)
		p.log.WithField("head", p.pr.Head).WithField("verdict", d.Report.Verdict).Info(run.Title)
	})
}

// conversation writes to a pull request's page. It has its own copy of the pull request, since it runs beside the check's write.
type conversation struct {
	gh      *github.Repo
	pr      github.Pull
	context checks.Context
	// quiet is true when nobody has touched the pull request in the App's sight. Installing the App must not mail everyone.
	quiet bool
}

// answersSomebody reports whether the latest reply is to a command, or is a refusal that still stands.
func answersSomebody(d gate.Decision) bool {
	if len(d.Replies) == 0 {
		return false
	}
	return d.Replies[len(d.Replies)-1].Standing || answersCommand(d)
}

func answersCommand(d gate.Decision) bool {
	return len(d.Replies) > 0 && strings.HasPrefix(d.Replies[len(d.Replies)-1].Source, "comment:")
}

func (c conversation) comment(ctx context.Context, d gate.Decision) error {
	body := checks.Comment(d, c.context)
	if body == "" && c.pr.Comment != 0 && !d.Observe {
		body = "## specwarrant: this change is exempt\n"
	}
	// Where the comments are unread, the App's own may be among them.
	mayDouble := c.pr.Unread != nil && c.pr.Comment == 0
	if body == "" || body == c.pr.CommentBody || mayDouble {
		return nil
	}
	if c.quiet && c.pr.Comment == 0 && !answersCommand(d) {
		return nil
	}
	if !answersSomebody(d) {
		ctx = github.Courtesy(ctx)
	}
	_, err := c.gh.PutComment(ctx, c.pr.Number, c.pr.Comment, body)
	return unlessRefused(err)
}

// sayMerged keeps the App's comment from asking for a merge that has happened.
func (c conversation) sayMerged(ctx context.Context) error {
	body := checks.MergedComment(c.pr.CommentBody)
	if c.pr.Comment == 0 || body == c.pr.CommentBody {
		return nil
	}
	_, err := c.gh.PutComment(github.Courtesy(ctx), c.pr.Number, c.pr.Comment, body)
	return unlessRefused(err)
}

// requestReviews asks each owner for a review once, and returns those who are new.
func (c conversation) requestReviews(ctx context.Context, d gate.Decision, asked []string) ([]string, error) {
	if c.quiet {
		return nil, nil
	}
	fresh := slices.DeleteFunc(slices.Clone(d.Request), func(name string) bool { return slices.Contains(asked, name) })
	names := slices.DeleteFunc(slices.Clone(fresh), func(name string) bool {
		return slices.Contains(c.pr.Requested, name) || name == "@"+c.pr.Author.Login
	})
	if len(names) > 0 {
		if err := unlessRefused(c.gh.RequestReviews(github.Courtesy(ctx), c.pr.Number, names)); err != nil {
			return nil, err
		}
	}
	return fresh, nil
}

// unlessRefused drops the error of an optional write that GitHub will never allow, as on a locked conversation.
func unlessRefused(err error) error {
	if _, refused := errors.AsType[*github.Refused](err); refused {
		return nil
	}
	return err
}

// schedule sets the timer on which the decision lapses, and starts the model's work.
func (p publisher) schedule(ctx context.Context, d gate.Decision) error {
	if !d.Recheck.IsZero() && !d.Recheck.Equal(p.state.Recheck) {
		if err := p.Store.Enqueue(ctx, store.Job{JobKey: p.task.JobKey, At: d.Recheck.Add(10 * time.Millisecond)}); err != nil {
			return err
		}
	}
	p.state.Recheck = d.Recheck
	return p.startModelReviews(ctx, d.Inquiries)
}
