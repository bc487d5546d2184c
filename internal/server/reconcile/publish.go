package reconcile

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/github"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
)

// verdictStands is a failure after the right verdict was posted. It is tried
// again, and leaves the check alone.
type verdictStands struct{ error }

func (e verdictStands) Unwrap() error { return e.error }

// publish writes whatever differs from the decision.
func (p *pullSync) publish(ctx context.Context, d gate.Decision) error {
	// Taking a green away comes before all else. Otherwise the rest goes beside the check.
	var rest errgroup.Group
	var asked []string
	known := p.state.Asked
	others := func() {
		rest.Go(func() error { return p.comment(ctx, d) })
		rest.Go(func() (err error) { asked, err = p.request(ctx, d, known); return err })
		if d.RemoveLabel {
			rest.Go(func() error { return p.gh.RemoveLabel(ctx, p.pr.Number, p.facts.Policy.Approval.Label) })
		}
	}
	urgent := p.mayBeGreen() && d.Report.Verdict != gate.Pass
	if !urgent {
		others()
	}
	err := p.postVerdict(ctx, d)
	if err == nil && urgent {
		others()
	}
	failed := rest.Wait()
	p.state.Asked = append(p.state.Asked, asked...)
	if err != nil {
		return err
	}
	if failed = errors.Join(failed, p.cancelLeft(ctx, p.stopped()), p.schedule(ctx, d)); failed == nil {
		p.remember()
	}
	if err := errors.Join(failed, p.save(ctx)); err != nil {
		return verdictStands{err}
	}
	return nil
}

// stopped reports whether a person has said stop, or a claim has finished, since the last verdict.
func (p *pullSync) stopped() bool {
	return slices.ContainsFunc(p.facts.Ledger, func(e ledger.Entry) bool { return e.Seq > p.state.Seq && (e.Kind.Tightens() || e.Finished) })
}

// remember notes what a complete pass saw.
func (p *pullSync) remember() {
	s := &p.state
	s.Stamp, s.Seq, s.Signals = p.pr.Stamp, lastSeq(p.facts.Ledger), len(p.record.Signals)
	policy := p.facts.Policy.Coverage
	s.Model, s.Awaits = p.modelName(), policy.Executed || len(policy.Checks)+len(policy.Verifiers) > 0
	s.Teams, s.Users = map[string]uint64{}, map[string]uint64{}
	for name, team := range p.facts.Teams {
		s.Teams[name] = fingerprint(team)
	}
	for login, user := range p.facts.Users {
		s.Users[login] = fingerprint(user)
	}
	if p.facts.Unreadable != "" {
		s.Stamp = ""
	}
}

func fingerprint[T gate.Team | gate.User](answer T) uint64 {
	h := fnv.New64a()
	h.Write(fmt.Append(nil, answer))
	return h.Sum64()
}

func (p *pullSync) comment(ctx context.Context, d gate.Decision) error {
	body := checks.Comment(d, p.context(p.checkName()))
	if body == "" && p.pr.Comment != 0 && !d.Observe {
		body = "## specwarrant: this change is exempt\n"
	}
	if body == "" || body == p.pr.CommentBody {
		return nil
	}
	_, err := p.gh.PutComment(ctx, p.pr.Number, p.pr.Comment, body)
	return unlessRefused(err)
}

// request asks each owner for a review once.
func (p *pullSync) request(ctx context.Context, d gate.Decision, asked []string) ([]string, error) {
	fresh := slices.DeleteFunc(slices.Clone(d.Request), func(name string) bool { return slices.Contains(asked, name) })
	names := slices.DeleteFunc(slices.Clone(fresh), func(name string) bool {
		return slices.Contains(p.pr.Requested, name) || name == "@"+p.pr.Author.Login
	})
	if len(names) > 0 {
		if err := unlessRefused(p.gh.RequestReviews(ctx, p.pr.Number, names)); err != nil {
			return nil, err
		}
	}
	return fresh, nil
}

// unlessRefused drops the error of a courtesy that GitHub will never allow, as on a locked conversation.
func unlessRefused(err error) error {
	if _, refused := errors.AsType[*github.Refused](err); refused {
		return nil
	}
	return err
}

// schedule sets the timer on which the decision lapses, and starts the model's work.
func (p *pullSync) schedule(ctx context.Context, d gate.Decision) error {
	if !d.Recheck.IsZero() && !d.Recheck.Equal(p.state.Recheck) {
		if err := p.Store.Enqueue(ctx, store.Job{JobKey: p.task.JobKey, At: d.Recheck.Add(10 * time.Millisecond)}); err != nil {
			return err
		}
	}
	p.state.Recheck = d.Recheck
	return p.startInquiries(ctx, d.Inquiries)
}
