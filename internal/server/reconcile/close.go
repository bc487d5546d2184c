package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/github"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
)

// close records a merge, or cancels the check of a pull request that was closed without one.
func (p *pullSync) close(ctx context.Context) error {
	if err := p.readRules(ctx); err != nil {
		return err
	}
	was := p.row
	at := result{p.pr.Head, p.checkName()}
	p.moveTo(at)
	if p.state.Mode != modeIgnore {
		if err := p.hearLast(ctx); err != nil {
			return err
		}
	}
	shown := findRun(p.pr.Runs, at.Check)
	if p.pr.State == "closed" && p.state.Mode == modeEnforce && (p.state.Run != "" || shown.ID != 0 && shown.Conclusion != "cancelled" && was.Open) {
		if err := p.cancel(ctx, at, fmt.Sprintf("#%d was closed without being merged.", p.row.Number)); err != nil {
			return err
		}
	}
	p.state.Run, p.state.Posted, p.state.Green, p.state.Open = "", false, false, 0
	if err := p.cancelLeft(ctx, true); err != nil {
		return err
	}
	twins, err := p.sharing(ctx, at)
	if err != nil {
		return err
	}
	p.row.Open, p.row.Base, p.row.Severity = false, p.pr.Base, waiting
	p.state.Inquiries, p.state.Receipt, p.state.Stamp, p.state.DeferredAt = nil, nil, "", time.Time{}
	if err := errors.Join(p.save(ctx), p.Store.Link(ctx, p.gh.ID, p.task.JobKey, nil)); err != nil {
		return err
	}
	return p.tellOthers(ctx, was, twins)
}

// hearLast records what people decided up to the close or since, because a
// rejection or withdrawal binds other pull requests too, and then the merge.
func (p *pullSync) hearLast(ctx context.Context) error {
	p.describe()
	var err error
	if p.facts.Ledger, err = p.Store.Ledger(ctx, p.state.filter(p.gh.ID, p.row.Number)); err != nil {
		return err
	}
	recorded := slices.ContainsFunc(p.facts.Ledger, func(e ledger.Entry) bool { return e.Kind == ledger.Merge && e.PR == p.row.Number })
	merged := p.pr.State == "merged" && !recorded
	receipt := p.state.Receipt
	judged := receipt != nil && receipt.Head == p.pr.Head && receipt.Base == p.pr.Base

	if len(p.unheard(p.signals())) > 0 || merged && !judged {
		// Nothing is committed to a closed pull request's branch.
		p.facts.Policy.Approval.WriteBack = false
		d, err := p.judge(ctx)
		if err != nil && !errors.Is(err, github.ErrNotFound) {
			return err
		}
		if !judged {
			receipt = &d.Receipt
			receipt.PR, receipt.Head, receipt.Base, receipt.Mode = p.pr.Number, p.pr.Head, p.pr.Base, p.state.Mode
		}
	}
	if !merged {
		return nil
	}
	r := *receipt
	r.MergeCommit, r.MergedBy, r.MergedAt = p.pr.MergeCommit, p.pr.MergedBy, p.pr.MergedAt
	if !judged {
		r.Bypassed = r.Mode == modeEnforce && findRun(p.pr.Runs, p.checkName()).Conclusion != "success"
	}
	for err = store.ErrStale; errors.Is(err, store.ErrStale); {
		err = p.append(ctx, gate.Merged(r, p.target() == p.pr.DefaultBranch, p.facts.Ledger))
	}
	return err
}
