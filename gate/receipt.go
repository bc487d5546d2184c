package gate

import (
	"fmt"
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

func (j *judgement) fillReceipt(v *view) {
	j.out.Receipt.Change = v.Digest()
	for i, s := range v.specs {
		// A spec that is only named, or only moved, is not delivered by paper.
		if s.spent() || !s.Added && !s.Edited && len(s.taken) == 0 {
			continue
		}
		rs := ledger.ReceiptSpec{Claim: s.ID, Path: s.Path, Digest: s.Digest}
		if len(s.votes) > 0 {
			rs.Approvers = j.quorum(v, s, s.votes).people()
		}
		taken := map[string]bool{}
		for _, c := range j.out.Report.Specs[i].Criteria[:len(s.taken)] {
			taken[c.ID] = true
			rc := ledger.ReceiptCriterion{ID: c.ID, Key: c.Criterion.Key(), Rung: string(c.Rung), Judge: c.Judge}
			for _, l := range c.Citations {
				rc.Citations = append(rc.Citations, fmt.Sprintf("%s:%d", l.File, l.Line))
			}
			rs.Criteria = append(rs.Criteria, rc)
		}
		rs.Holds = keysOf(slices.DeleteFunc(slices.Clone(s.owed), func(c spec.Criterion) bool { return taken[c.ID] }))
		j.out.Receipt.Specs = append(j.out.Receipt.Specs, rs)
	}
}

func (j *judgement) finishReceipt() {
	r, report := &j.out.Receipt, j.out.Report
	r.PR, r.Head, r.Author, r.Policy = j.Pull.Number, j.Pull.Head, j.Pull.Author, j.Policy.Digest
	r.Route, r.Verdict, r.Exceptions = string(report.Route), string(report.Verdict), report.Exceptions
	if r.Mode = "enforce"; j.Policy.Observe {
		r.Mode = "observe"
	}
	r.Bypassed = report.Verdict != Pass && !j.Policy.Observe
	for _, f := range report.Findings {
		if f.Blocking && !slices.Contains(r.Blocking, f.Code) {
			r.Blocking = append(r.Blocking, f.Code)
		}
	}
}

// Merged returns the entries that record a merge, given its receipt and the
// entries on its claims and digests. Only a merge into the default branch
// delivers criteria, and so can finish a claim.
func Merged(r ledger.Receipt, intoDefault bool, past []ledger.Entry) []ledger.Entry {
	base := ledger.Entry{Source: fmt.Sprintf("merge:%d", r.PR), Kind: ledger.Merge, At: r.MergedAt, Actor: r.MergedBy, PR: r.PR, Head: r.Head}
	entries := []ledger.Entry{base}
	entries[0].Receipt = &r
	b := newBook(past)
	for _, rs := range r.Specs {
		if !intoDefault {
			break
		}
		// Another pull request may have delivered some since the receipt was drawn up.
		h := b.history(&change.Spec{ID: rs.Claim, Spec: spec.Spec{Digest: rs.Digest}})
		e := base
		e.Kind, e.Claim, e.Path, e.Digest = ledger.Deliver, rs.Claim, rs.Path, rs.Digest
		e.Holds = slices.Clone(rs.Holds)
		for _, c := range rs.Criteria {
			// A merge past the check covers only what it showed some evidence for.
			if r.Verdict == string(Pass) || c.Rung != string(RungNone) {
				e.Delivered = append(e.Delivered, c.Key)
			} else {
				e.Holds = append(e.Holds, c.Key)
			}
		}
		e.Holds = slices.DeleteFunc(e.Holds, func(key string) bool { return h.finished || h.delivered[key] })
		held := set(e.Holds)
		e.Delivered = slices.DeleteFunc(e.Delivered, func(key string) bool { return held[key] })
		e.Finished = len(e.Holds) == 0
		entries = append(entries, e)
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
		b := newBook(ahead)
		for _, rs := range r.Specs {
			h := b.history(&change.Spec{ID: rs.Claim, Spec: spec.Spec{Digest: rs.Digest}})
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
