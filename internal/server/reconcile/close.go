package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/github"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/checkrun"
	"specwarrant/internal/server/store"
)

// close records a merge, or cancels the check of a pull request that was closed without one.
func (p *pullSync) close(ctx context.Context) error {
	// A closed pull request is not read again, so a stop that is missed now would be lost.
	if p.pr.Unread != nil {
		return p.pr.Unread
	}
	if err := p.readRules(ctx); err != nil {
		return err
	}
	was := p.row
	p.check().moveTo(checkrun.Place{Head: p.pr.Head, Check: p.checkName()})
	if p.state.Mode != modeIgnore {
		if err := p.recordClose(ctx); err != nil {
			return err
		}
	}
	others, err := p.check().close(ctx)
	if err != nil {
		return err
	}
	p.row.Open, p.row.Base, p.row.Severity = false, p.pr.Base, checkrun.Waiting
	p.state.Inquiries, p.state.Receipt, p.state.complete, p.state.DeferredAt = nil, nil, false, time.Time{}
	p.state.Forgotten = nil
	if err := errors.Join(p.save(ctx), p.Store.Link(ctx, p.gh.ID, p.task.JobKey, nil)); err != nil {
		return err
	}
	if err := p.check().wakeDependents(ctx, was, others); err != nil {
		return err
	}
	if p.pr.State != "merged" || p.state.Mode != modeEnforce {
		return nil
	}
	later, err := publisher{p}.postpone(ctx, conversation{gh: p.gh, pr: p.pr}.sayMerged(ctx))
	if later {
		err = errors.Join(err, p.save(ctx))
	}
	if err != nil {
		return afterVerdictError{err}
	}
	return nil
}

// recordClose records what people decided up to the close or since, because a
// rejection or withdrawal binds other pull requests too, and then the merge.
func (p *pullSync) recordClose(ctx context.Context) error {
	p.describe()
	var err error
	p.facts.Ledger, err = p.Store.Ledger(ctx, p.state.filter(p.gh.ID, p.row.Number))
	if err != nil {
		return err
	}
	recorded := slices.ContainsFunc(p.facts.Ledger, func(e ledger.Entry) bool { return e.Kind == ledger.Merge && e.PR == p.row.Number })
	merged := p.pr.State == "merged" && !recorded
	receipt := p.state.Receipt
	hasReceipt := receipt != nil && receipt.Head == p.pr.Head && receipt.Base == p.pr.Base

	needsReceipt := merged && !hasReceipt
	if needsReceipt || len(unprocessed(p.timeline().signals(p.facts.Policy.Approval.Label), p.facts)) > 0 {
		// Nothing is committed to a closed pull request's branch.
		p.facts.Policy.Approval.WriteBack = false
		d, err := p.evaluate(ctx)
		if err != nil && !errors.Is(err, github.ErrNotFound) && !errors.Is(err, errSetAside) {
			return err
		}
		if !hasReceipt {
			receipt = &d.Receipt
			receipt.PR, receipt.Head, receipt.Base, receipt.Mode = p.pr.Number, p.pr.Head, p.pr.Base, p.state.Mode
		}
	}
	if !merged {
		return nil
	}
	r := *receipt
	r.MergeCommit, r.MergedBy, r.MergedAt = p.pr.MergeCommit, p.pr.MergedBy, p.pr.MergedAt
	if !hasReceipt {
		r.Bypassed = r.Mode == modeEnforce && findRun(p.pr.Runs, p.checkName()).Conclusion != "success"
	}
	for err = store.ErrStale; errors.Is(err, store.ErrStale); {
		err = p.append(ctx, gate.Merged(r, p.target() == p.pr.DefaultBranch, p.facts.Ledger))
	}
	return err
}
