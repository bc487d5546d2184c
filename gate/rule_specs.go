package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/glob"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
)

// specResult says whether the pull request has the specs that it needs, and whether they are approved.
type specResult struct {
	findings []Finding
	// reports is in the order of the snapshot's specs. Their criteria are left to checkCoverage.
	reports    []SpecReport
	exceptions []ledger.Exception
	buttons    []string
	// request names the owners to ask for a review.
	request []string
	awaited []Wait
	// unknownOwners holds the names that findings has a note on.
	unknownOwners []string
	removeLabel   bool
}

func checkSpecs(v *snapshot) specResult {
	var r specResult
	allApproved := len(v.specs) > 0
	for _, s := range v.specs {
		report := r.addSpec(v, s)
		allApproved = allApproved && report.State == StateImplementing
		r.reports = append(r.reports, report)
	}
	r.removeLabel = labelMisleads(v, allApproved)
	for _, e := range v.noSpecs {
		r.exceptions = append(r.exceptions, ledger.Exception{Kind: ledger.NoSpec, By: e.Actor, Reason: e.Reason})
	}
	if len(v.specsOfCode()) > 0 {
		r.add(checkDeclaredPaths(v)...)
	} else if lacksSpec(v) {
		r.add(blameProposal(v, blameProse(v, missingSpec(v))))
	}
	return r
}

func (r *specResult) add(found ...Finding) { r.findings = append(r.findings, found...) }

func (r *specResult) addUnknownOwners(v *snapshot, sets []ownerSet) {
	found, names := v.people.unknownOwners(sets, r.unknownOwners)
	r.findings, r.unknownOwners = append(r.findings, found...), names
}

func (r *specResult) addSpec(v *snapshot, s *specState) SpecReport {
	report := SpecReport{
		ID: s.ID, Path: s.Path, Format: s.Format, Digest: s.Digest, Order: s.Order, State: StateNotRequired, ApprovedBy: []string{},
	}
	if s.isDelivered() {
		report.State = StateFinished
		return report
	}
	// A spec that is only named or moved blocks nothing that does not need it.
	r.add(lintFindings(s, s.needsApproval || v.code.has(needCoverage))...)
	if len(s.votes) > 0 {
		report.ApprovedBy = v.quorum(s, s.votes).logins()
	}
	switch {
	case s.isInvalid():
		report.State = StateInvalid
	case len(s.rejections) > 0:
		by := shownRejection(s.rejections)
		report.State, report.Rejection = StateRejected, &Rejection{By: by.Actor.Login, At: by.At, Reason: by.Reason}
		rejectedHere := slices.ContainsFunc(s.rejections, func(e ledger.Entry) bool { return e.PR == v.Pull.Number })
		orTests := ""
		if len(v.change.Pins) > 0 {
			orTests = " If the objection is to the tests, correct them and ask " + by.Actor.Login + " to approve."
		}
		r.add(Finding{
			Code: codeApprovalRejected, Blocking: s.needsApproval || rejectedHere, Who: Author, File: s.Blobs[0].Path, Line: 1,
			Message: fmt.Sprintf("%s rejected this text of `%s`: %s", by.Actor.Login, s.Path, by.Reason),
			Next: "Revise the spec, and do not send this text again. " +
				"Only " + by.Actor.Login + " or an overrider can approve it as it is." + orTests,
		})
		if (s.needsApproval || rejectedHere) && v.Policy.Approval.accepts("button") {
			r.buttons = appendNew(r.buttons, event.ApproveSpec)
		}
	case v.isApproved(s):
		approved := v.authority.approvalOf(v, s)
		report.State, report.ApprovedBy, report.ApprovedAt, report.Warrant = StateImplementing, approved.by, approved.at, approved.warrant
		r.addUnknownOwners(v, approved.sets)
	case s.needsApproval:
		r.askForApproval(v, s, &report)
	}
	r.addPins(v, s, &report)
	r.add(checkClaim(v, s, report.State)...)
	return report
}

func (r *specResult) askForApproval(v *snapshot, s *specState, report *SpecReport) {
	policy, t := v.Policy.Approval, v.quorum(s, s.votes)
	r.addUnknownOwners(v, t.sets)
	report.State, report.Waiting = StateAwaiting, t.waiting()
	f := Finding{
		Code: codeApprovalMissing, Blocking: true, Who: Human, File: s.Blobs[0].Path, Line: 1,
		Message: fmt.Sprintf("Spec `%s` needs approval by %s.", s.ID, joinCapped(report.Waiting, " and ")) + v.authority.approvalHint(v, s),
		Next:    "Read the spec, then " + policy.help() + "." + v.people.adviceIfTooFew(t),
	}
	if s.lastWarrant != nil && s.lastWarrant.Digest != s.Digest {
		f.Code = codeApprovalStale
		f.Message = fmt.Sprintf("The spec has changed since %s approved it. %s", s.lastWarrant.Actor.Login, f.Message)
		report.Diff = textDiff(v.lazy.approvedText(s.lastWarrant), s.Text)
	}
	if len(v.change.Pins) > 0 {
		f.Next = "Read the spec and its tests, then " + policy.help() + "." + v.people.adviceIfTooFew(t)
	}
	if s.finished {
		f.Message = "This text has been delivered before, which used up its approval. " + f.Message
	}
	r.add(f)

	if state := v.draftState(s); state != "" {
		report.State = state
		r.add(Finding{
			Code: codeSpecNotReviewed, Blocking: true, Who: Author, File: claim.Path(s.ID), Line: 1,
			Message: "The claim says `" + state + "`, so the spec cannot be approved yet.",
			Next:    "Finish the spec's own review, so that the claim says `" + claim.ReviewComplete + "`, and push.",
		})
		return
	}
	if early := v.authority.earlyCode(v, s); len(early) > 0 {
		r.add(Finding{
			Code: codeBeforeCode, Blocking: true, Who: Author, File: early[0], Line: 1, Next: howToSplit,
			Message: "The policy's `before_code` wants the spec approved before there is code, and this pull request changes " +
				codeList(early) + ".",
		})
		return
	}
	if policy.accepts("button") {
		r.buttons = appendNew(r.buttons, event.ApproveSpec)
	}
	r.buttons = appendNew(r.buttons, event.RejectSpec)
	r.awaited = append(r.awaited, v.people.waits(TaskApprove, t)...)
	for _, set := range t.missing {
		if policy.RequestReview {
			r.request = appendNew(r.request, set.names...)
		}
	}
}

// describeRest adds what an approval covers besides the criteria that the report lists.
func describeRest(v *snapshot, s *specState, report *SpecReport) {
	if s.isDelivered() {
		return
	}
	for _, b := range s.Blobs {
		report.Files = append(report.Files, b.Path)
	}
	listed := map[string]bool{}
	for _, c := range report.Criteria {
		listed[c.ID] = true
	}
	for _, c := range s.owed {
		if !listed[c.ID] {
			report.Later = append(report.Later, CriterionReport{ID: c.ID, ShortID: s.short[c.ID], Rung: RungNone, Criterion: c})
		}
	}
	report.Unlisted = len(s.Criteria) - len(report.Criteria) - len(report.Later)
	report.Requirements, report.Passages, report.Plan = s.Requirements, s.Passages, v.change.Plan(s.Spec)
}

// labelMisleads reports whether the label is on though it was refused, or
// though a vote is missing, which someone may want to give by adding it.
func labelMisleads(v *snapshot, allApproved bool) bool {
	label := v.Policy.Approval.Label
	if !named(v.Pull.Labels, label) {
		return false
	}
	for _, sig := range slices.Backward(v.Signals) {
		if sig.Kind == event.Labeled && strings.EqualFold(sig.Text, label) {
			return v.index.sources[sig.Source] && (v.index.has(sig.Source, ledger.Refusal) || !allApproved)
		}
	}
	return false
}

func missingSpec(v *snapshot) Finding {
	first := v.reasons[0]
	f := Finding{
		Code: codeSpecMissing, Blocking: true, Who: Author,
		Message: fmt.Sprintf("`%s` is on the %s route (%s), and this pull request has no spec.", first.file, v.route, first.cause.label()),
		Next:    "Add a spec, such as `specs/NAME/requirements.md`, or name one in the description with `Spec: PATH`.",
	}
	if len(v.specs) > 0 && len(v.activeSpecs()) == 0 {
		f.Code, f.File, f.Line = codeApprovalFinished, v.specs[0].Blobs[0].Path, 1
		f.Message = fmt.Sprintf("Merged pull requests cover all of `%s`, so it unlocks no more code.", v.specs[0].Path)
		f.Next = "Write a new spec, or add criteria to this one."
	}
	if v.rejection != nil {
		f.Message += fmt.Sprintf(" %s rejected its earlier spec: %s", v.rejection.Actor.Login, v.rejection.Reason)
	} else {
		f.Message += whyNoSpecFailed(v)
		f.Next += noSpecAdvice(v)
	}
	return f
}

// checkDeclaredPaths holds the code to the paths that its specs declare.
// A spec that declares none lifts the bound only if the code builds it.
func checkDeclaredPaths(v *snapshot) []Finding {
	specs := v.specsBuilt()
	if slices.ContainsFunc(specs, func(s *specState) bool { return len(s.Order.Paths) == 0 }) {
		return nil
	}
	if len(specs) == 0 {
		specs = v.specsOfCode()
	}
	var globs []string
	for _, s := range specs {
		globs = append(globs, s.Order.Paths...)
	}
	if len(globs) == 0 {
		return nil
	}
	outside := v.pathsWhere(func(f FileRoute) bool { return f.boundBySpec() && !glob.Match(globs, f.Path) })
	if len(outside) == 0 {
		return nil
	}
	return []Finding{{
		Code: codeSpecPaths, Blocking: true, Who: Author, File: outside[0], Line: 1,
		Message: fmt.Sprintf("The spec declares the paths %s, and the change reaches %s.", codeList(globs), codeList(outside)),
		Next:    "Take those files out, or add them to the spec's `paths`, which makes it a new text to approve.",
	}}
}

// lintFindings reports what is wrong in a spec's text and claim. Its P0s block only if the spec is needed.
func lintFindings(s *specState, needed bool) []Finding {
	var found []Finding
	for _, f := range s.Findings {
		found = append(found, Finding{
			Code: f.Code, Blocking: needed && f.Level == spec.P0, Who: Author,
			Message: string(f.Level) + ": " + f.Message, Next: f.Next, File: f.File, Line: f.Line,
		})
	}
	for _, r := range s.claimReviews() {
		if r.P0+r.P1+r.P2 > 0 {
			found = append(found, Finding{
				Code: codeClaimFindings, Blocking: needed && r.P0 > 0, Who: Author, File: claim.Path(s.ID), Line: 1,
				Message: describeReview(r) + ".", Next: "Resolve each P0, run that review again, and push the claim.",
			})
		}
	}
	if d := s.Order.Disposition; d != "" && d != "proceed" {
		message := fmt.Sprintf("The spec's disposition is `%s`.", d)
		if len(s.Order.Questions) > 0 {
			message += " It asks: " + strings.Join(s.Order.Questions, " ")
		}
		found = append(found, Finding{
			Code: codeSpecDisposition, Blocking: true, Who: Author, File: s.Blobs[0].Path, Line: 1, Message: message,
			Next: "Get the answers into the spec and set `disposition: proceed`, or close the pull request.",
		})
	}
	return found
}

// checkClaim reports a claim that says more than the ledger does.
func checkClaim(v *snapshot, s *specState, state string) []Finding {
	if s.Claim == nil {
		return nil
	}
	f := Finding{File: claim.Path(s.ID), Line: 1, Who: Human}
	if s.Claim.Warrant == nil {
		if s.Claim.ApprovedAt == "" || state != StateAwaiting {
			return nil
		}
		f.Code, f.Message = codeApprovalUnsigned, "The claim says that it is approved, but holds no warrant."
		f.Next = "A code owner must approve the spec on GitHub."
		return []Finding{f}
	}
	_, err := v.claimWarrant(s)
	// A warrant for an earlier text is genuine, and the changed text has a finding of its own.
	if err == nil || errors.Is(err, warrant.ErrOtherText) || len(v.trustedKeys()) == 0 {
		return nil
	}
	f.Code, f.Blocking = codeApprovalForged, s.ClaimChanged
	f.Message = "The claim's warrant is not valid: " + err.Error() + "."
	f.Next = "Set the claim's `warrant` to null, or have a code owner approve the spec, which writes a new one."
	if state != StateAwaiting {
		f.Who = Author
	}
	return []Finding{f}
}
