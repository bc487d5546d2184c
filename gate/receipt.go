package gate

import (
	"fmt"
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// receiptSpecs lists the specs that a merge would deliver, with the evidence for each criterion.
func receiptSpecs(v *snapshot, covered coverageResult) []ledger.ReceiptSpec {
	var specs []ledger.ReceiptSpec
	for _, s := range v.activeSpecs() {
		// A spec that is only named or moved, with no code for it, is not delivered.
		if !s.Added && !s.Edited && len(s.taken) == 0 {
			continue
		}
		rs := ledger.ReceiptSpec{Claim: s.ID, Path: s.Path, Digest: s.Digest}
		rs.FormerClaims = filter(s.Aliases, func(id string) bool {
			return v.index.last(func(e *ledger.Entry) bool { return e.Kind == ledger.Vote && e.Claim == id }) != nil
		})
		if len(s.votes) > 0 {
			rs.Approvers = v.quorum(s, s.votes).actors()
		}
		taken := map[string]bool{}
		if v.code.has(needCoverage) && !v.isForLater(s) {
			for _, c := range covered.criteria[s] {
				taken[c.ID] = true
				rs.Criteria = append(rs.Criteria, receiptCriterion(c))
			}
		}
		rs.Holds = keysOf(filter(s.owed, func(c spec.Criterion) bool { return !taken[c.ID] }))
		rs.Open = keysOf(filter(s.open, func(c spec.Criterion) bool { return !taken[c.ID] }))
		specs = append(specs, rs)
	}
	return specs
}

func receiptCriterion(c CriterionReport) ledger.ReceiptCriterion {
	rc := ledger.ReceiptCriterion{ID: c.ID, Key: c.Criterion.Key(), Rung: string(c.Rung), Judge: c.Judge, Failed: c.Failed}
	for _, l := range c.Citations {
		rc.Citations = append(rc.Citations, fmt.Sprintf("%s:%d", l.File, l.Line))
	}
	return rc
}

// completeReceipt adds the parts that are known only once there is a verdict.
func completeReceipt(r ledger.Receipt, f *Facts, report Report) ledger.Receipt {
	r.PR, r.Head, r.Author, r.Policy = f.Pull.Number, f.Pull.Head, f.Pull.Author, f.Policy.Digest
	r.Route, r.Verdict, r.Exceptions, r.Mode = string(report.Route), string(report.Verdict), report.Exceptions, "enforce"
	if f.Policy.Observe {
		r.Mode = "observe"
	}
	r.Bypassed = report.Verdict != Pass && !f.Policy.Observe
	for _, finding := range report.Findings {
		if finding.Blocking {
			r.Blocking = appendNew(r.Blocking, finding.Code)
		}
	}
	return r
}

// deliveriesOf is the history of a receipt's spec, as far as merges go.
func (x *ledgerIndex) deliveriesOf(rs ledger.ReceiptSpec) specHistory {
	return x.historyOf(&change.Spec{ID: rs.Claim, Spec: spec.Spec{Digest: rs.Digest}}, func(*ledger.Entry) bool { return true })
}

// Merged returns the entries that record a merge, given its receipt and the
// entries on its claims and digests. Only a merge into the default branch
// delivers criteria, and so can finish a claim.
func Merged(r ledger.Receipt, intoDefault bool, past []ledger.Entry) []ledger.Entry {
	source := fmt.Sprintf("merge:%d", r.PR)
	base := ledger.Entry{Source: source, Kind: ledger.Merge, At: r.MergedAt, Actor: r.MergedBy, PR: r.PR, Head: r.Head}
	entries := []ledger.Entry{base}
	entries[0].Receipt = &r
	index := newLedgerIndex(past)
	for _, rs := range r.Specs {
		if !intoDefault {
			break
		}
		// Another pull request may have delivered some since the receipt was drawn up.
		h := index.deliveriesOf(rs)
		e := base
		e.Kind, e.Claim, e.Path, e.Digest = ledger.Deliver, rs.Claim, rs.Path, rs.Digest
		e.Holds = slices.Clone(rs.Holds)
		for _, c := range rs.Criteria {
			// A merge that was overridden or that bypassed the check covers only what it showed evidence for.
			if c.Rung != string(RungNone) && !c.Failed {
				e.Delivered = append(e.Delivered, c.Key)
			} else {
				e.Holds = append(e.Holds, c.Key)
			}
		}
		e.Holds = slices.DeleteFunc(e.Holds, func(key string) bool { return h.finished || h.delivered[key] })
		held := setOf(e.Holds)
		e.Delivered = slices.DeleteFunc(e.Delivered, func(key string) bool { return held[key] })
		stillOpen := slices.ContainsFunc(rs.Open, func(key string) bool { return !h.everCovered[key] })
		e.Finished = len(e.Holds) == 0 && !stillOpen
		entries = append(entries, e)
		for _, id := range rs.FormerClaims {
			note := base
			note.Kind, note.Code, note.Claim, note.Path, note.Digest = ledger.Noted, ledger.MergedAs, id, rs.Path, rs.Digest
			entries = append(entries, note)
		}
	}
	for i := range entries {
		entries[i].Key = ledger.KeyOf(entries[i])
	}
	return entries
}

// Queued judges a merge group: the receipts of its pull requests, front first.
// Each passed alone, so one may rest on an approval that one ahead uses up.
func Queued(group []ledger.Receipt) (Verdict, Finding) {
	verdict := Pass
	found := Finding{Code: codeQueue, Message: "Each pull request in this merge group passes.", Next: "Nothing."}
	var ahead []ledger.Entry
	for _, r := range group {
		stop := Finding{Code: codeQueue, Blocking: true, Who: Author, Next: fmt.Sprintf("See the check on #%d, then queue it again.", r.PR)}
		switch Verdict(r.Verdict) {
		case Pass:
		case Pending:
			stop.Who, stop.Message, stop.Next = Machine, fmt.Sprintf("The check on #%d is not complete.", r.PR), "Wait for it."
			verdict, found = Pending, stop
		default:
			stop.Message = fmt.Sprintf("The check on #%d does not pass.", r.PR)
			return Blocked, stop
		}
		index := newLedgerIndex(ahead)
		for _, rs := range r.Specs {
			h := index.deliveriesOf(rs)
			revised := index.last(func(e *ledger.Entry) bool {
				return e.Kind == ledger.Deliver && e.Path == rs.Path && e.Digest != rs.Digest
			})
			if revised != nil {
				stop.Message = fmt.Sprintf("#%d is ahead of #%d, and holds another text of `%s`.", revised.PR, r.PR, rs.Path)
				return Blocked, stop
			}
			owes := slices.ContainsFunc(rs.Criteria, func(c ledger.ReceiptCriterion) bool { return !h.delivered[c.Key] })
			if len(rs.Criteria) > 0 && (h.finished || !owes) {
				stop.Message = fmt.Sprintf("A pull request ahead of #%d already covers its criteria of `%s`.", r.PR, rs.Path)
				return Blocked, stop
			}
		}
		ahead = append(ahead, Merged(r, true, ahead)...)
	}
	return verdict, found
}
