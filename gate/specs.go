package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"specwarrant/internal/change"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// checkFiles reports the files that could not be read.
func (j *judgement) checkFiles(v *view) {
	for _, fault := range j.Faults {
		f := Finding{Code: codePolicyInvalid, Blocking: true, Who: Author, Message: fault.Message, File: fault.File, Line: fault.Line, Next: "Fix that line and push."}
		isOwners := slices.Contains(owners.Paths, fault.File)
		switch {
		case isOwners:
			f.Code = codeOwnersInvalid
			if f.Blocking = fault.Proposed; !f.Blocking {
				f.Who, f.Next = Human, "The line is skipped, as on GitHub. Fix it in a pull request."
			}
		case fault.Fatal:
			f.Who, f.Next = Human, "No version of the file is valid. Open a pull request that fixes it: that one can merge."
		case !fault.Proposed:
			f.Code, f.Blocking, f.Who = codePolicyFallback, false, Human
			f.Next = "The last good version applies for now. Fix the file in a pull request."
		}
		j.add(f)
	}
	for _, fault := range v.Faults {
		f := Finding{Blocking: true, Who: Author, Message: fault.Message, File: fault.File, Line: fault.Line, Next: "Fix that line and push."}
		switch fault.Kind {
		case change.MissingSpec:
			f.Code, f.Blocking = codeSpecNotFound, v.route == Approve || v.route == Verify
			f.Next = "Give the spec's path from the root of the repository, or push the spec."
		case change.BadClaim:
			f.Code = codeClaimInvalid
		case change.BadCoverage:
			f.Code = codeCoverageInvalid
		case change.TooManySpecs:
			f.Code, f.Message, f.Next = codeSpecTooMany, "This pull request cannot be judged: "+fault.Message+".", "Split it into smaller ones."
		}
		j.add(f)
	}
}

func (j *judgement) checkSpecs(v *view) {
	allApproved := len(v.specs) > 0
	for _, s := range v.specs {
		r := j.reportSpec(v, s)
		allApproved = allApproved && r.State == StateImplementing
		j.out.Report.Specs = append(j.out.Report.Specs, r)
	}
	j.out.RemoveLabel = j.labelMisleads(allApproved)
	if v.noSpec != nil {
		j.out.Report.Exceptions = append(j.out.Report.Exceptions, ledger.Exception{Kind: ledger.NoSpec, By: v.noSpec.Actor, Reason: v.noSpec.Reason})
	}
	if len(v.live()) > 0 {
		j.checkPaths(v)
	} else if v.route == Approve || v.route == Verify {
		j.askForSpec(v)
	}
}

// labelMisleads reports whether the label is on though it was refused, or
// though a vote is missing, which someone may want to give by adding it.
func (j *judgement) labelMisleads(allApproved bool) bool {
	if !named(j.Pull.Labels, j.Policy.Approval.Label) {
		return false
	}
	for _, sig := range slices.Backward(j.Signals) {
		if sig.Kind == event.Labeled && strings.EqualFold(sig.Text, j.Policy.Approval.Label) {
			_, refused := j.book.last(func(e *ledger.Entry) bool { return e.Source == sig.Source && e.Kind == ledger.Refusal })
			return j.book.sources[sig.Source] && (refused || !allApproved)
		}
	}
	return false
}

func (j *judgement) askForSpec(v *view) {
	need := v.reasons[0]
	f := Finding{
		Code: codeSpecMissing, Blocking: true, Who: Author,
		Message: fmt.Sprintf("`%s` is on the %s route (%s), and this pull request has no spec.", need.File, v.route, need.Rule),
		Next:    "Add a spec, such as `specs/NAME/requirements.md`, or name one in the description with `Spec: PATH`.",
	}
	if len(v.specs) > 0 {
		f.Code, f.File, f.Line = codeApprovalFinished, v.specs[0].Blobs[0].Path, 1
		f.Message = fmt.Sprintf("Merged pull requests cover all of `%s`, so it unlocks no more code.", v.specs[0].Path)
		f.Next = "Write a new spec, or add criteria to this one."
	}
	switch {
	case v.rejected != nil:
		f.Message += fmt.Sprintf(" %s rejected its earlier spec: %s", v.rejected.Actor.Login, v.rejected.Reason)
	case v.noSpec != nil:
		f.Message += " `no-spec` cannot lower a file that a rule routes."
	case strings.HasSuffix(need.Rule, "default_route") && j.accepts("command"):
		f.Next += " For a fix or a revert, an approver can comment `/specwarrant no-spec REASON`."
	}
	j.add(f)
}

// checkPaths holds the code to the paths that the specs declare. One spec that declares none lifts the bound.
func (j *judgement) checkPaths(v *view) {
	var globs, outside []string
	for _, s := range v.live() {
		if len(s.Order.Paths) == 0 {
			return
		}
		globs = append(globs, s.Order.Paths...)
	}
	for _, f := range v.files {
		if f.boundBySpec() && !matches(globs, f.Path) {
			outside = append(outside, f.Path)
		}
	}
	if len(outside) > 0 {
		j.add(Finding{
			Code: codeSpecPaths, Blocking: true, Who: Author, File: outside[0], Line: 1,
			Message: fmt.Sprintf("The spec declares the paths %s, and the change reaches %s.", ticked(globs), ticked(outside)),
			Next:    "Take those files out, or add them to the spec's `paths`, which makes it a new text to approve.",
		})
	}
}

func (j *judgement) reportSpec(v *view, s *standing) SpecReport {
	r := SpecReport{
		ID: s.ID, Path: s.Path, Format: s.Format, Digest: s.Digest, Order: s.Order,
		State: StateNotRequired, ApprovedBy: []string{}, Criteria: []CriterionReport{},
	}
	if s.spent() {
		r.State = StateFinished
		return r
	}
	shown := s.owed
	if v.code.has(needCoverage) {
		shown = s.taken
	}
	for _, c := range shown {
		r.Criteria = append(r.Criteria, CriterionReport{ID: c.ID, Rung: RungNone, Criterion: c})
	}
	// A spec that is only named or moved holds up nothing that does not need it.
	binding := s.needsApproval || v.code.has(needCoverage)
	j.lint(s, binding)
	if len(s.votes) > 0 {
		r.ApprovedBy = j.quorum(v, s, s.votes).logins()
	}
	switch {
	case len(s.p0()) > 0:
		r.State = StateInvalid
	case len(s.rejections) > 0:
		by := s.rejections[0]
		r.State, r.Rejection = StateRejected, &Rejection{By: by.Actor.Login, At: by.At, Reason: by.Reason}
		j.add(Finding{
			Code: codeApprovalRejected, Blocking: s.needsApproval, Who: Author, File: s.Blobs[0].Path, Line: 1,
			Message: fmt.Sprintf("%s rejected this text of `%s`: %s", by.Actor.Login, s.Path, by.Reason),
			Next:    "Revise the spec, and do not send this text again. Only " + by.Actor.Login + " or an overrider can approve it as it is.",
		})
		if s.needsApproval && j.accepts("button") {
			j.offer(event.ApproveSpec)
		}
	case (j.Local || len(s.votes) > 0) && j.approved(v, s):
		j.reportApproved(v, s, &r)
	case s.needsApproval:
		j.askForApproval(v, s, &r)
	}
	j.checkClaim(s, r.State)
	return r
}

func (j *judgement) offer(buttons ...string) {
	for _, b := range buttons {
		if !slices.Contains(j.out.Buttons, b) {
			j.out.Buttons = append(j.out.Buttons, b)
		}
	}
}

func (j *judgement) reportApproved(v *view, s *standing, r *SpecReport) {
	r.State = StateImplementing
	if j.Local {
		st, _ := j.claimWarrant(s)
		for _, p := range st.Approvers {
			r.ApprovedBy = append(r.ApprovedBy, p.Login)
		}
		r.ApprovedAt, r.Warrant = st.At, s.Claim.Warrant
		return
	}
	j.reportOwners(j.quorum(v, s, s.votes).sets)
	if s.warrant != nil {
		r.ApprovedAt, r.Warrant = s.warrant.At, s.warrant.Envelope
	}
}

func (j *judgement) askForApproval(v *view, s *standing, r *SpecReport) {
	t := j.quorum(v, s, s.votes)
	j.reportOwners(t.sets)
	r.State, r.Waiting = StateAwaiting, t.waiting()
	file := s.Blobs[0].Path
	f := Finding{
		Code: codeApprovalMissing, Blocking: true, Who: Human, File: file, Line: 1,
		Message: fmt.Sprintf("Spec `%s` needs approval by %s.", s.ID, list(r.Waiting, " and ")),
		Next:    "Read the spec, then " + j.ways() + "." + j.ifTooFew(t),
	}
	if s.former != nil && s.former.Digest != s.Digest {
		f.Code = codeApprovalStale
		f.Message = fmt.Sprintf("The spec has changed since %s approved it. %s", s.former.Actor.Login, f.Message)
		r.Diff = j.changeSince(s)
	}
	if j.Local && len(j.Keys)+len(j.Policy.Keys) == 0 && s.Claim != nil && s.Claim.Warrant != nil {
		f.Message += " Its claim has a warrant, which cannot be checked here until the policy's `keys` lists the App's key."
	}
	if s.finished {
		f.Message = "This text has been delivered before, which used up its approval. " + f.Message
	}
	j.add(f)

	if state := j.authorsState(s); state != "" {
		r.State = state
		j.add(Finding{
			Code: codeSpecNotReviewed, Blocking: true, Who: Author, File: claim.Path(s.ID), Line: 1,
			Message: "The claim says `" + state + "`, so the spec cannot be approved yet.",
			Next:    "Finish the spec's own review, so that the claim says `" + claim.ReviewComplete + "`, and push.",
		})
		return
	}
	if early := j.codeBeforeApproval(v, s); len(early) > 0 && !j.Local {
		j.add(Finding{
			Code: codeBeforeCode, Blocking: true, Who: Author, File: early[0], Line: 1, Next: howToSplit,
			Message: "The policy's `before_code` wants the spec approved before there is code, and this pull request changes " + ticked(early) + ".",
		})
		return
	}
	if j.accepts("button") {
		j.offer(event.ApproveSpec)
	}
	j.offer(event.RejectSpec)
	for _, set := range t.missing {
		for _, name := range set.names {
			if j.Policy.Approval.RequestReview && !slices.Contains(j.out.Request, name) {
				j.out.Request = append(j.out.Request, name)
			}
		}
	}
}

// changeSince is the diff from the text that was last approved.
func (j *judgement) changeSince(s *standing) string {
	old, ok := j.Texts[s.former.Digest]
	if !ok && !j.wanted["text"+s.former.Digest] {
		j.wanted["text"+s.former.Digest] = true
		j.out.Wants.Texts = append(j.out.Wants.Texts, *s.former)
	}
	if old == "" {
		return ""
	}
	ended := func(text string) []byte { return []byte(strings.TrimSuffix(text, "\n") + "\n") }
	_, unified, _ := strings.Cut(string(diff.Diff("approved", ended(old), "now", ended(s.Text))), "\n")
	return unified
}

func (j *judgement) lint(s *standing, binding bool) {
	for _, f := range s.Findings {
		j.add(Finding{
			Code: f.Code, Blocking: binding && f.Level == spec.P0, Who: Author,
			Message: string(f.Level) + ": " + f.Message, Next: f.Next, File: f.File, Line: f.Line,
		})
	}
	for _, r := range s.reviews() {
		if r.P0+r.P1+r.P2 > 0 {
			j.add(Finding{
				Code: codeClaimFindings, Blocking: binding && r.P0 > 0, Who: Author, File: claim.Path(s.ID), Line: 1,
				Message: describeReview(r) + ".", Next: "Resolve each P0, run that review again, and push the claim.",
			})
		}
	}
	if d := s.Order.Disposition; d != "" && d != "proceed" {
		message := fmt.Sprintf("The spec's disposition is `%s`.", d)
		if len(s.Order.Questions) > 0 {
			message += " It asks: " + strings.Join(s.Order.Questions, " ")
		}
		j.add(Finding{
			Code: codeSpecDisposition, Blocking: true, Who: Author, File: s.Blobs[0].Path, Line: 1, Message: message,
			Next: "Get the answers into the spec and set `disposition: proceed`, or close the pull request.",
		})
	}
}

// checkClaim reports a claim that says more than the ledger does.
func (j *judgement) checkClaim(s *standing, state string) {
	if s.Claim == nil {
		return
	}
	f := Finding{File: claim.Path(s.ID), Line: 1, Who: Human}
	if s.Claim.Warrant == nil {
		if s.Claim.ApprovedAt != "" && state == StateAwaiting {
			f.Code, f.Message = codeApprovalUnsigned, "The claim says that it is approved, but holds no warrant."
			f.Next = "A code owner must approve the spec on GitHub."
			j.add(f)
		}
		return
	}
	if _, err := j.claimWarrant(s); err != nil && len(j.Keys)+len(j.Policy.Keys) > 0 {
		f.Code, f.Blocking = codeApprovalForged, s.ClaimChanged
		f.Message = "The claim's warrant is not valid: " + err.Error() + "."
		f.Next = "Set the claim's `warrant` to null, or have a code owner approve the spec, which writes a new one."
		if state != StateAwaiting {
			f.Who = Author
		}
		j.add(f)
	}
}
