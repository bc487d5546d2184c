package gate

import (
	"cmp"
	"fmt"
	"slices"

	"specwarrant/internal/record/ledger"
)

// judgement is one call of Decide.
type judgement struct {
	Facts
	// book is the ledger with this decision's own entries.
	book book
	out  Decision
	// wanted keeps each want from being listed twice.
	wanted map[string]bool
}

// Decide gives the verdict on a pull request. It first turns new signals into
// ledger entries, then judges the head against the whole ledger, so calling it
// again with those entries stored gives the same report and no new entry.
func Decide(f Facts) Decision {
	j := &judgement{Facts: f, book: newBook(f.Ledger), wanted: map[string]bool{}}
	j.out.Observe = f.Policy.Observe
	j.out.Report = Report{Version: 1, Route: Approve, Head: f.Pull.Head, Specs: []SpecReport{}, Findings: []Finding{}}
	if !f.Local {
		j.hearSignals()
	}
	if f.Unreadable != "" {
		j.add(Unreadable(f.Unreadable))
	} else {
		j.judge()
	}
	j.applyOverride()
	j.conclude()
	return j.out
}

// judge asks the four questions of the head.
func (j *judgement) judge() {
	// A review that is put off came first, and may reject.
	if !j.Local && !j.out.Deferred {
		j.issueOwedWarrants()
	}
	v := j.view(&j.Change)
	j.out.Files = v.files
	j.out.Report.Route, j.out.Report.Needs = v.route, v.reasons
	j.checkFiles(v)
	j.checkSpecs(v)
	j.checkScopes(v)
	j.checkTrailers(v)
	j.checkOtherRuns(v)
	needsJudge := j.checkCoverage(v)
	j.checkReview(v, needsJudge)
	j.fillReceipt(v)
}

func (j *judgement) add(f Finding) {
	j.out.Report.Findings = append(j.out.Report.Findings, f)
}

func (j *judgement) blocked() bool {
	return slices.ContainsFunc(j.out.Report.Findings, func(f Finding) bool { return f.Blocking })
}

func (j *judgement) want(list *[]string, kind, name string) {
	if !j.wanted[kind+name] {
		j.wanted[kind+name] = true
		*list = append(*list, name)
	}
}

// applyOverride turns every blocking finding into a note, if an overrider passed this head.
func (j *judgement) applyOverride() {
	e, ok := j.book.last(func(e *ledger.Entry) bool {
		return e.Kind == ledger.Override && e.PR == j.Pull.Number && e.Head == j.Pull.Head && e.Change == j.Pull.Framing
	})
	if !ok || j.book.stoppedSince(e) || !j.isOverrider(e.Actor) {
		return
	}
	for i := range j.out.Report.Findings {
		j.out.Report.Findings[i].Blocking = false
	}
	j.out.Inquiries, j.out.Request = nil, nil
	j.out.Report.Exceptions = append(j.out.Report.Exceptions, ledger.Exception{Kind: e.Kind, By: e.Actor, Reason: e.Reason})
	j.out.Title = "Overridden by " + e.Actor.Login
	j.add(Finding{
		Code: codeOverridden, Message: fmt.Sprintf("%s passed this head: %s", e.Actor.Login, e.Reason),
		Next: "Nothing. A new push is judged afresh.",
	})
}

func (j *judgement) conclude() {
	r := &j.out.Report
	if !j.out.Wants.None() {
		// Half-informed entries must never be stored, nor a half-informed pass posted.
		j.out.Append, j.out.Inquiries = nil, nil
		j.add(Finding{Code: codeIncomplete, Blocking: true, Who: Machine, Message: "Some facts are still being read.", Next: "Wait for the App."})
	}
	// What blocks comes first, and of that what the author can do now.
	weight := func(f Finding) int {
		if !f.Blocking {
			return 3
		}
		return slices.Index([]Who{Author, Human, Machine}, f.Who)
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(weight(a), weight(b)) })

	switch {
	case !j.blocked():
		r.Verdict = Pass
		j.out.Title = cmp.Or(j.out.Title, j.passTitle())
	case len(j.out.Inquiries) > 0:
		r.Verdict = Pending
		j.out.Title = fmt.Sprintf("The model reviewer has judged %d of %d criteria", r.Model.Judged, r.Model.Total)
	case r.Findings[0].Who == Machine:
		r.Verdict, j.out.Title = Pending, titleOf(r.Findings)
	default:
		r.Verdict, j.out.Title = Blocked, titleOf(r.Findings)
	}
	j.reply()
	j.finishReceipt()
	if j.Policy.Observe {
		j.out.Buttons, j.out.Request, j.out.RemoveLabel = nil, nil, false
	}
}

func (j *judgement) passTitle() string {
	r := j.out.Report
	switch {
	case r.Route == Exempt:
		return "Nothing is needed: this change is exempt"
	case r.Route == Review:
		return "Ready to merge: an owner reviewed the code"
	case !slices.ContainsFunc(r.Needs, func(n Need) bool { return n.Need != needApproval.String() }):
		return "The spec is approved: code can follow"
	case r.Route == Verify:
		return "Ready to merge: each criterion is covered"
	}
	return "Ready to merge: the spec is approved and each criterion is covered"
}
