package gate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"specwarrant/internal/record/ledger"
)

// Decide gives the verdict on a pull request. It first turns new signals into
// ledger entries, then judges the head against the whole ledger, so calling it
// again with those entries stored gives the same report and no new entry.
func Decide(f Facts) Decision {
	f.Signals = withReviewCommands(f.Signals)
	in := newInputs(&f)
	recorded := in.authority.recordSignals(in)
	d := Decision{Observe: f.Policy.Observe, Append: recorded.entries, Deferred: recorded.deferred}
	d.Report = Report{Version: 1, Route: Approve, Head: f.Pull.Head, Specs: []SpecReport{}}
	d.Report.Findings = append([]Finding{}, recorded.findings...)
	if f.Unreadable != "" {
		d.Report.Findings = append(d.Report.Findings, Unreadable(f.Unreadable))
	} else {
		d.applyRules(in.current())
	}
	if override := standingOverride(in); override != nil {
		d.applyOverride(override)
	}
	d.applyWants(in.lazy.wants)
	d.applyVerdict()
	d.applyAwaited(f.Pull.Author.Login)
	d.applyReplies(replyTo(in))
	d.Receipt = completeReceipt(d.Receipt, &f, d.Report)
	if f.Policy.Observe {
		d.Buttons, d.Request, d.RemoveLabel = nil, nil, false
	}
	return d
}

// applyRules runs every rule on the head. A rule that needs another's result
// takes it as an argument, so the compiler keeps them in a valid order.
func (d *Decision) applyRules(v *snapshot) {
	specs := checkSpecs(v)
	scopes := v.authority.checkScopes(v)
	found := slices.Concat(checkBase(v.Base), checkFiles(v), checkFloor(v), specs.findings, scopes.findings, checkTrailers(v, scopes))
	found = slices.Concat(found, checkOtherRuns(v), checkObjections(v))
	found = append(found, checkLostStop(v, found)...)
	covered := checkCoverage(v, d.Deferred || blocks(found))
	review := checkReview(v, covered, specs.unknownOwners)

	specs.buttons = askForOneReview(v, found, review.findings, specs.buttons)

	r := &d.Report
	r.Findings = append(r.Findings, slices.Concat(found, covered.findings, checkDrift(v), review.findings)...)
	var second secondPersonResult
	if !blocks(r.Findings) {
		// Until then more may be pushed, and those who are yet to approve may settle it.
		second = checkSecondPerson(v, review.reviewers, covered.exceptions)
	}
	r.Findings = append(r.Findings, second.findings...)
	r.Route, r.Needs = v.route, v.needList()
	for i, report := range specs.reports {
		report.Criteria = covered.criteria[v.specs[i]]
		describeRest(v, v.specs[i], &report)
		r.Specs = append(r.Specs, report)
	}
	r.Scopes, r.ReviewedBy, r.Model, r.Unreached = scopes.reports, review.logins, covered.model, covered.unreached
	r.Exceptions = slices.Concat(specs.exceptions, covered.exceptions)

	d.Title, d.Files, d.Recheck, d.Inquiries = passTitle(v, covered), v.files, earliest(scopes.recheck, covered.recheck), covered.inquiries
	d.Buttons = slices.Concat(specs.buttons, noSpecButton(v, covered.findings), review.buttons, second.buttons)
	d.Request, d.RemoveLabel, d.Replies = specs.request, specs.removeLabel, review.replies
	d.Awaited = slices.Concat(specs.awaited, review.awaited, second.awaited)
	if blocks(r.Findings) {
		d.Revisions = append(specRevisions(v, specs.reports), review.revisions...)
	}
	d.Receipt = ledger.Receipt{
		Change: v.change.Digest(), Specs: receiptSpecs(v, covered), Reviewers: review.reviewers, Scopes: scopes.receipts,
		NoSecondPerson: second.alone, UnknownStarters: second.unknownStarters,
	}
}

// passTitle is the check's title if nothing blocks. It claims only what the route had checked.
func passTitle(v *snapshot, covered coverageResult) string {
	evidence := "an owner reviewed the code"
	switch {
	case v.route == Exempt:
		return "Nothing is needed: this change is exempt"
	case v.code == 0:
		return "The spec is approved: code can follow"
	case v.code.has(needCoverage):
		evidence = "each criterion is covered"
		if slices.ContainsFunc(v.specs, func(s *specState) bool { return len(s.taken) < len(s.owed) }) {
			evidence = "each criterion that it takes on is covered"
		}
		if len(covered.exceptions) > 0 {
			evidence += " or waived"
		}
	}
	if v.route == Approve {
		return "Ready to merge: the spec is approved and " + evidence
	}
	return "Ready to merge: " + evidence
}

// applyOverride turns blocking findings into notes, except those which say that a merge would do more than the overrider saw.
func (d *Decision) applyOverride(e *ledger.Entry) {
	r := &d.Report
	for i, f := range r.Findings {
		r.Findings[i].Blocking = f.Code == codeOutdated || f.Code == codeStack
	}
	r.Exceptions = append(r.Exceptions, ledger.Exception{Kind: e.Kind, By: e.Actor, Reason: e.Reason})
	r.Findings = append(r.Findings, Finding{
		Code: codeOverridden, Message: fmt.Sprintf("%s passed this head: %s", e.Actor.Login, e.Reason),
		Next: "Nothing. A new push is judged afresh.",
	})
	d.Title, d.Inquiries, d.Request, d.Awaited = "Overridden by "+e.Actor.Login, nil, nil, nil
}

// applyWants keeps a decision that lacks facts from passing, and from storing anything.
func (d *Decision) applyWants(w Wants) {
	if w.None() {
		return
	}
	d.Wants, d.Append, d.Inquiries = w, nil, nil
	d.Report.Findings = append(d.Report.Findings, incomplete("Some facts are still being read."))
}

func (d *Decision) applyVerdict() {
	r := &d.Report
	// What blocks comes first, and of that what the author can do now.
	weight := func(f Finding) int {
		if !f.Blocking {
			return 3
		}
		return slices.Index([]Who{Author, Human, Machine}, f.Who)
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(weight(a), weight(b)) })

	switch {
	case !blocks(r.Findings):
		r.Verdict = Pass
	case len(d.Inquiries) > 0:
		r.Verdict, d.Title = Pending, fmt.Sprintf("The model reviewer has judged %d of %d criteria", r.Model.Judged, r.Model.Total)
	case r.Findings[0].Who == Machine:
		r.Verdict, d.Title = Pending, titleOf(r.Findings)
	default:
		r.Verdict, d.Title = Blocked, titleOf(r.Findings)
	}
}

func (d *Decision) applyReplies(r replyResult) {
	// A rule's answer to a signal knows more than the ledger's, and replaces it.
	fromLedger := filter(r.replies, func(reply Reply) bool {
		return !slices.ContainsFunc(d.Replies, func(other Reply) bool { return other.Source == reply.Source })
	})
	d.Replies, d.Show = append(fromLedger, d.Replies...), r.show
	if r.lastRefusal != nil && d.Report.Verdict != Pass {
		d.Report.Findings = append(d.Report.Findings, Finding{
			Code: codeApprovalRefused, Who: Human, Message: "To " + r.lastRefusal.Actor.Login + ": " + r.lastRefusal.Reason,
			Next: "A refused signal stays refused. Give it again once the cause is gone.",
		})
	}
}

// earliest passes over a time that is not set.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func blocks(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Blocking })
}
