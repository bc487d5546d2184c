package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/github"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
)

// afterVerdictError is a failure after the right verdict was posted. It is tried again, and leaves the check alone.
type afterVerdictError struct{ error }

func (e afterVerdictError) Unwrap() error { return e.error }

// publisher is the last step of a pass. It shows a decision on GitHub, and arranges the work that follows from it.
type publisher struct{ *pullSync }

// publish writes whatever differs from the decision.
func (p publisher) publish(ctx context.Context, d gate.Decision) error {
	check := p.check()
	talk := conversation{p.gh, p.pr, check.context(p.checkName())}
	known, label := p.state.Asked, p.facts.Policy.Approval.Label
	var writes errgroup.Group
	var asked []string
	startWrites := func() {
		writes.Go(func() error { return talk.comment(ctx, d) })
		writes.Go(func() (err error) { asked, err = talk.requestReviews(ctx, d, known); return err })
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
	if err == nil && urgent {
		startWrites()
	}
	failed := writes.Wait()
	p.state.Asked = append(p.state.Asked, asked...)
	if err != nil {
		return err
	}
	// A rejection, a pause or a finished claim since the last verdict also voids the successes on earlier heads.
	voided := slices.ContainsFunc(p.facts.Ledger, func(e ledger.Entry) bool {
		return e.Seq > p.state.Seq && (e.Kind.Tightens() || e.Finished)
	})
	// So does a base or a stack that has moved under the same head, since the earlier heads were not judged against it.
	undermined := p.record.Head == p.pr.Head && d.Report.Verdict != gate.Pass && p.baseChanged()
	failed = errors.Join(failed, check.cancelStale(ctx, voided || undermined || p.historyRewritten()), p.schedule(ctx, d))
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
	_, err := c.gh.PutComment(ctx, c.pr.Number, c.pr.Comment, body)
	return unlessRefused(err)
}

// sayMerged keeps the App's comment from asking for a merge that has happened.
func (c conversation) sayMerged(ctx context.Context) error {
	body := checks.MergedComment(c.pr.CommentBody)
	if c.pr.Comment == 0 || body == c.pr.CommentBody {
		return nil
	}
	_, err := c.gh.PutComment(ctx, c.pr.Number, c.pr.Comment, body)
	return unlessRefused(err)
}

// requestReviews asks each owner for a review once, and returns those who are new.
func (c conversation) requestReviews(ctx context.Context, d gate.Decision, asked []string) ([]string, error) {
	fresh := slices.DeleteFunc(slices.Clone(d.Request), func(name string) bool { return slices.Contains(asked, name) })
	names := slices.DeleteFunc(slices.Clone(fresh), func(name string) bool {
		return slices.Contains(c.pr.Requested, name) || name == "@"+c.pr.Author.Login
	})
	if len(names) > 0 {
		if err := unlessRefused(c.gh.RequestReviews(ctx, c.pr.Number, names)); err != nil {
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
