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
	"specwarrant/internal/server/store"
)

// maxLeft is how many successes on earlier heads are left standing before the oldest is cancelled.
const maxLeft = 10

func severity(d gate.Decision) int {
	switch {
	case d.Report.Verdict == gate.Pass:
		return passing
	case d.Report.Verdict == gate.Pending:
		return waiting
	case d.Report.AuthorMustAct():
		return needsAuthor
	}
	return needsPerson
}

func passes(conclusion string) bool { return conclusion == "success" || conclusion == "neutral" }

func findRun(runs []github.Run, name string) github.Run {
	if i := slices.IndexFunc(runs, func(r github.Run) bool { return r.Name == name }); i >= 0 {
		return runs[i]
	}
	return github.Run{}
}

// mayBeGreen reports whether the head may show a pass, by GitHub's word or by our own.
func (p *pullSync) mayBeGreen() bool {
	return p.state.Mode != modeObserve && (p.state.Green && p.row.Head == p.pr.Head || passes(findRun(p.pr.Runs, p.checkName()).Conclusion))
}

// moveTo records that the pull request now has its check at another place.
func (p *pullSync) moveTo(now result) {
	if was := (result{p.row.Head, p.row.Check}); was != now {
		if p.state.Green {
			p.state.Left = append(p.state.Left, was)
		}
		p.state.Green, p.state.Posted = slices.Contains(p.state.Left, now), false
		p.state.Left = slices.DeleteFunc(p.state.Left, func(r result) bool { return r == now })
	}
	p.row.Head, p.row.Check = now.Head, now.Check
}

// postVerdict makes the head's check say what the decision says.
func (p *pullSync) postVerdict(ctx context.Context, d gate.Decision) error {
	run := checks.Render(d, p.context(p.checkName()))
	shown := findRun(p.pr.Runs, run.Name)
	if p.mayBeGreen() && d.Report.Verdict != gate.Pass {
		ctx = github.Urgent(ctx)
	}
	was := p.row
	p.moveTo(result{p.pr.Head, run.Name})
	p.row.Open, p.row.Base, p.row.Severity = true, p.pr.Base, severity(d)
	moved := was.Head != p.row.Head || was.Check != p.row.Check || was.Severity != p.row.Severity || !was.Open
	d.Receipt.Base = p.pr.Base
	p.state.Receipt, p.state.Fault = &d.Receipt, ""

	twins, err := p.twins(ctx)
	if err != nil {
		return err
	}
	// A read may lag, and a write may fail after it took effect, so both sides must agree.
	current := p.state.Posted && p.state.Run == run.ExternalID && shown.ExternalID == run.ExternalID && !twins.postedSince(p.state.RunAt)
	switch speaker := twins.worseThan(p.row); {
	case speaker != 0:
		p.state.Run, p.state.Posted, p.state.Green = "", true, false
		if pr, _, _ := checks.ParseExternalID(shown.ExternalID); pr != speaker {
			moved = true
		}
	case !current:
		if err := p.post(ctx, run, shown); err != nil {
			return err
		}
		p.metrics.posted(d.Report, p.task.Since)
		p.log.WithField("head", p.pr.Head).WithField("verdict", d.Report.Verdict).Info(run.Title)
		// A worse twin may have posted while this write was on its way.
		if twins, err = p.twins(ctx); err != nil {
			return err
		}
		moved = moved || twins.worseThan(p.row) != 0
	}
	if !moved {
		return nil
	}
	return p.tellOthers(ctx, was, twins)
}

// post writes a run on the head. What it is about to do is stored first, so
// that the next pass distrusts the check whatever happens to this one.
func (p *pullSync) post(ctx context.Context, run checks.Run, shown github.Run) error {
	green := run.Conclusion == "success"
	if green {
		// An event that came during this pass may be the one that ends the approval.
		if superseded, err := p.superseded(ctx); err != nil || superseded {
			return errors.Join(err, errSuperseded)
		}
	}
	p.state.Run, p.state.Posted, p.state.Green = run.ExternalID, false, p.state.Green || green
	if err := p.save(ctx); err != nil {
		return err
	}
	// GitHub cannot reopen a completed run, and a button must stay with what its run showed.
	var update int64
	if shown.Status != "completed" && p.state.Open == shown.ID {
		update = shown.ID
	}
	p.state.Open = 0
	id, err := p.gh.PostRun(ctx, p.row.Head, update, run)
	if err != nil {
		return fmt.Errorf("post the check: %w", err)
	}
	if run.Conclusion == "" {
		p.state.Open = id
	}
	p.state.Posted, p.state.Green, p.state.RunAt = true, green, time.Now()
	p.pr.Runs = []github.Run{{ID: id, Name: run.Name, Status: run.Status, Conclusion: run.Conclusion, ExternalID: run.ExternalID}}
	return nil
}

// errSuperseded ends a pass whose success may be out of date. Another pass follows at once.
var errSuperseded = errors.New("a newer event has come")

// superseded reports whether something has been heard, since the facts were read, that they do not show.
func (p *pullSync) superseded(ctx context.Context) (bool, error) {
	if woken, err := p.Store.Superseded(ctx, p.task); err != nil || !woken {
		return false, err
	}
	// The App's own commit wakes the pull request too, and is no reason to start again.
	now, err := p.Store.Pull(ctx, p.gh.ID, p.row.Number)
	if err != nil {
		return false, err
	}
	entries, err := p.Store.Ledger(ctx, p.state.filter(p.gh.ID, p.row.Number))
	if err != nil {
		return false, err
	}
	ownCommit := now.Notice.Head == p.pr.Head && p.record.Notice.Head != p.pr.Head
	unchanged := len(now.Signals) == len(p.record.Signals) && now.Epoch == p.record.Epoch && lastSeq(entries) == lastSeq(p.facts.Ledger)
	// A stream of events that change nothing must not hold a success back for ever.
	return !unchanged || !ownCommit && within(p.task.Since, 5*time.Second), nil
}

// twinSet holds the other open pull requests whose check has the same name and head.
type twinSet []store.PullState

func (p *pullSync) twins(ctx context.Context) (twinSet, error) {
	twins, err := p.sharing(ctx, result{p.row.Head, p.row.Check})
	for _, t := range p.pr.Twins {
		known := slices.ContainsFunc(twins, func(o store.PullState) bool { return o.Number == t.Number })
		if !known && t.Base == p.pr.Base {
			twins = append(twins, store.PullState{Number: t.Number, Severity: store.Unjudged})
		}
	}
	return twins, err
}

func (p *pullSync) sharing(ctx context.Context, at result) (twinSet, error) {
	rows, err := p.Store.PullsAt(ctx, p.gh.ID, at.Head)
	return slices.DeleteFunc(rows, func(o store.PullState) bool {
		return o.Number == p.row.Number || o.Check != at.Check && (o.Check != "" || checks.Name(o.Base, p.pr.DefaultBranch) != at.Check)
	}), err
}

// worseThan returns the number of the twin that speaks for the head, or 0 if row does.
func (twins twinSet) worseThan(row store.PullState) int {
	worst := row
	for _, t := range twins {
		if t.Severity > worst.Severity || t.Severity == worst.Severity && t.Number < worst.Number {
			worst = t
		}
	}
	if worst.Number == row.Number {
		return 0
	}
	return worst.Number
}

func (twins twinSet) postedSince(t time.Time) bool {
	return slices.ContainsFunc(twins, func(o store.PullState) bool {
		s, err := stateOf(o)
		return err != nil || s.RunAt.After(t)
	})
}

// tellOthers wakes the twins, past and present, and the merge groups, once they can read the new state.
func (p *pullSync) tellOthers(ctx context.Context, was store.PullState, twins twinSet) error {
	if was.Head != "" && (was.Head != p.row.Head || was.Check != p.row.Check) {
		former, err := p.sharing(ctx, result{was.Head, was.Check})
		if err != nil {
			return err
		}
		twins = append(twins, former...)
	}
	// Only a pull request that has passed can be in a merge queue.
	queued := p.state.Passed
	p.state.Passed = p.state.Passed || p.row.Severity == passing
	if len(twins) == 0 && !queued {
		return nil
	}
	if err := p.save(ctx); err != nil {
		return err
	}
	var wakes []store.Job
	for _, t := range twins {
		wakes = append(wakes, store.Job{JobKey: store.PullKey(p.gh.ID, t.Number)})
	}
	return errors.Join(p.Store.Enqueue(ctx, wakes...), p.Store.EnqueueLinked(ctx, p.gh.ID, []string{store.PullLink(p.row.Number)}))
}

// cancelLeft cancels successes that the pull request has left behind, so that
// going back to one cannot merge. Unless all is set, those under the present
// name may stand: nothing has been said against them.
func (p *pullSync) cancelLeft(ctx context.Context, all bool) error {
	for i := 0; i < len(p.state.Left); {
		at := p.state.Left[i]
		if !all && at.Check == p.row.Check && len(p.state.Left) <= maxLeft {
			i++
			continue
		}
		if err := p.cancel(ctx, at, fmt.Sprintf("This result was for #%d as it once was, and no longer counts.", p.row.Number)); err != nil {
			return err
		}
		p.state.Left = slices.Delete(p.state.Left, i, i+1)
	}
	return nil
}

// cancel replaces a result, unless another open pull request speaks for that head.
func (p *pullSync) cancel(ctx context.Context, at result, why string) error {
	others, err := p.sharing(ctx, at)
	if err != nil || len(others) > 0 {
		return err
	}
	run := checks.Notice(p.context(at.Check), at.Head, "cancelled", gate.Cancelled(why))
	if _, err = p.gh.PostRun(github.Urgent(ctx), at.Head, 0, run); errors.Is(err, github.ErrNotFound) {
		return nil
	}
	if err = unlessRefused(err); err != nil {
		return err
	}
	// One may have been opened on that head meanwhile.
	if others, err = p.sharing(ctx, at); err != nil || len(others) == 0 {
		return err
	}
	return p.Store.Enqueue(ctx, store.Job{JobKey: store.PullKey(p.gh.ID, others[0].Number)})
}
