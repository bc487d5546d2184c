package gate

import (
	"cmp"
	"fmt"
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/record/ledger"
)

// applyApproval handles a label, button or command that approves the spec.
func applyApproval(r *recorder, sig signal, channel string) *refusal {
	if refused := cmp.Or(looseningRefusal(r.inputs, sig), channelRefusal(r.Policy.Approval, channel)); refused != nil {
		return refused
	}
	v, specs, refused := reviewedSpecs(r.inputs, sig, approvalFingerprint)
	if refused == nil {
		castVotes(r, sig, v, specs, true)
	}
	return refused
}

func channelRefusal(policy ApprovalPolicy, channel string) *refusal {
	if policy.accepts(channel) {
		return nil
	}
	return refuse("signal-off", "The policy does not let a "+channel+" approve a spec. To approve it, "+policy.help()+".")
}

// applyApprovingReview approves the spec while it awaits its first approval, and otherwise the code with it.
func applyApprovingReview(r *recorder, sig signal) *refusal {
	if r.index.withdrawn[sig.Source] {
		r.recordNote(sig)
		return nil
	}
	now := r.current()
	if now.route == Exempt && approverRefusal(r.inputs, sig) != nil {
		// Nothing was asked of anyone, so a refusal would only be noise.
		r.recordNote(sig)
		return nil
	}
	if refused := looseningRefusal(r.inputs, sig); refused != nil {
		return refused
	}
	awaitedNow := now.awaitsFirstApproval()
	subject := (*change.Change).Digest
	if awaitedNow {
		subject = approvalFingerprint
	}
	v, refused := reviewedSnapshot(r.inputs, sig, subject)
	if refused != nil {
		return refused
	}
	// The description can bring in a spec that is not in the diff, so the reviewer must have had time to see that.
	decidesOnNamedSpec := slices.ContainsFunc(v.specs, func(s *specState) bool { return s.Named && s.needsApproval && !v.isApproved(s) })
	if reason := recentReframing(r.inputs, sig); decidesOnNamedSpec && reason != "" {
		return unseenRefusal(r.inputs, sig, reason)
	}
	mayBeForSpec := !sig.Bound && awaitedNow
	reviewsCode := !v.awaitsFirstApproval() && !mayBeForSpec
	if off := channelRefusal(r.Policy.Approval, "review"); off == nil {
		specs := filter(v.activeSpecs(), func(s *specState) bool {
			return s.needsApproval || len(s.rejections) > 0 || v.pinningOf(s).needsVote()
		})
		castVotes(r, sig, v, specs, !reviewsCode || len(v.files) == 0)
	} else if !reviewsCode {
		r.recordRefusal(sig, off)
	}
	// A review with no Change approves no code, but still replaces the person's request for changes.
	e := r.entryFor(sig, ledger.Review)
	// Where a review casts no vote, it is still how a second person approves a spec that comes alone.
	secondsSpec := r.Policy.Approval.SecondPerson && !r.Policy.Approval.accepts("review")
	if reviewsCode && (len(v.files) > 0 || secondsSpec) {
		e.Change = v.change.Digest()
	}
	if r.liftObjections(&e) || e.Change != "" {
		r.record(e)
	}
	r.recordNote(sig)
	return nil
}

func applyCodeButton(r *recorder, sig signal) *refusal {
	why := r.people.whyNotWriter(sig.Actor, sig.ViaApp)
	switch policy := r.Policy.Approval; {
	case why != "" || policy.AllowSelf:
	case !policy.SecondPerson:
		why = cmp.Or(r.people.whyNotApprover(sig.Actor, sig.ViaApp), "the button stands in for a review only under `approval.allow_self`")
	case !r.people.isAuthor(sig.Actor):
		why = "the button is for the pull request's author, from whom GitHub takes no review"
	}
	if refused := cmp.Or(actorRefusal(r.inputs, sig, why), lateRefusal(r.inputs, sig)); refused != nil {
		return refused
	}
	v, refused := reviewedSnapshot(r.inputs, sig, (*change.Change).Digest)
	if refused != nil {
		return refused
	}
	if v.awaitsFirstApproval() {
		return refuse("spec-first", "The spec must be approved before its code. To approve it, "+r.Policy.Approval.help()+".")
	}
	e := r.entryFor(sig, ledger.Review)
	e.Change = v.change.Digest()
	r.liftObjections(&e)
	r.record(e)
	return nil
}

// liftObjections reports whether a review answers its sender's own objection. It then gives the review
// the objection's digest, so that other pull requests with that code see it too.
func (r *recorder) liftObjections(review *ledger.Entry) bool {
	own := objectionsBy(r.inputs, review.Actor.Login)
	if len(own) > 0 {
		review.Digest = own[len(own)-1].Digest
	}
	return len(own) > 0
}

// castVotes records a vote on each spec, and a warrant for each that now has
// its quorum. With answerRepeats, a person who had voted already is told so.
func castVotes(r *recorder, sig signal, v *snapshot, specs []*specState, answerRepeats bool) {
	var voted []string
	for _, s := range specs {
		e := s.entry(r.entryFor(sig, ledger.Vote), ledger.Vote)
		e.Head = v.change.Head
		earlier := slices.IndexFunc(s.votes, func(o ledger.Entry) bool { return o.Actor == sig.Actor })
		tests := testsToPin(v, s, sig)
		repeated := earlier >= 0 && len(s.rejections) == 0 && tests == nil
		switch blocker := voteBlocker(v, s, sig, repeated); {
		case blocker != nil:
			e.Kind, e.Code, e.Reason = ledger.Refusal, blocker.code, clip("`"+s.Path+"` is not approved: "+blocker.why)
		case repeated:
			first := s.votes[earlier]
			e.Kind, e.Target = ledger.Noted, first.Source
			e.Reason = fmt.Sprintf("%s already approved this text of `%s` at %s.", sig.Actor.Login, s.Path, timestamp(first.At))
		default:
			e.Blobs = s.Blobs
			e.Overrider, e.Tests = len(s.rejections) > 0 && r.people.isOverrider(sig.Actor), tests
		}
		if e.Kind != ledger.Refusal {
			voted = append(voted, s.Digest)
		}
		if e.Kind != ledger.Noted || answerRepeats {
			r.record(e)
		}
	}
	now := r.current()
	for _, s := range now.activeSpecs() {
		if slices.Contains(voted, s.Digest) && now.isApproved(s) {
			issueAfterVote(r, sig, now, s)
		}
	}
}

// voteBlocker says why a vote on the spec is refused. It is nil if it is not.
func voteBlocker(v *snapshot, s *specState, sig signal, repeated bool) *refusal {
	const afterReview = " Approve it once the author's review is complete."
	state := v.draftState(s)
	switch {
	case s.isInvalid():
		return refuse("open-findings", "it has open findings: "+joinCapped(s.blockers(), "; ")+
			". Approve it once the author has resolved them.")
	case s.isDelivered():
		return refuse("finished", "merged pull requests already cover all its criteria. New work needs a new or changed spec.")
	case sig.At.Before(s.finishedAt):
		return refuse("finished", "this came before the merge that finished the text. Approve it again if it still holds.")
	case repeated:
		return nil
	case whyNotPinned(v.change) != "":
		return refuse("too-many-tests", whyNotPinned(v.change)+". "+splitTests)
	case state == claim.Revising:
		var open []string
		for _, r := range s.claimReviews() {
			open = append(open, describeReview(r))
		}
		return refuse("open-findings", "its claim says `spec_revising`, so it has open findings. "+joinCapped(open, "; ")+afterReview)
	case state != "":
		return refuse("not-reviewed", "it is not reviewed yet: its claim says `"+state+"`."+afterReview)
	}
	rejectedIt := slices.ContainsFunc(s.rejections, func(r ledger.Entry) bool { return r.Actor.ID == sig.Actor.ID })
	if len(s.rejections) > 0 && !rejectedIt && !v.people.isOverrider(sig.Actor) {
		by := s.rejections[0].Actor.Login
		return refuse("rejected", by+" rejected this text, and only "+by+" or an overrider can approve it. The author can revise it.")
	}
	for _, r := range s.rejections {
		if tie := tieRefusal(v.inputs, sig, &r); tie != nil {
			return tie
		}
		if !sig.RunAt.IsZero() && r.At.Unix() > sig.RunAt.Unix() {
			return refuse("overtaken", r.Actor.Login+" rejected this text after the check with that button was posted. "+
				"To lift the rejection, "+v.Policy.Approval.help()+".")
		}
	}
	if early := v.authority.earlyCode(v, s); len(early) > 0 {
		return refuse("before-code", "the policy's `before_code` wants it approved before there is code, and this pull request changes "+
			codeList(early)+". "+howToSplit)
	}
	return nil
}

// issueAfterVote issues a warrant if the signal completed the quorum, or if the head has lost its copy.
func issueAfterVote(r *recorder, sig signal, v *snapshot, s *specState) {
	base := r.entryFor(sig, ledger.Warrant)
	otherVotes := filter(s.votes, func(e ledger.Entry) bool { return e.Source != sig.Source })
	// After another text was rejected, approving this one again says that work on it can go on.
	confirms := s.lastRejection != nil && hasActor(v.quorum(s, s.votes).actors(), sig.Actor)
	if s.warrant == nil || confirms || !v.quorum(s, otherVotes).met() {
		r.record(warrantEntry(base, v, s))
		authorizeOnApproval(r, base, v, s)
		return
	}
	pinnedNow := slices.ContainsFunc(s.votes, func(e ledger.Entry) bool { return e.Source == sig.Source && e.Tests != nil })
	if pinnedNow && v.pinningOf(s).state == pinsApproved && hasActor(v.quorum(s, s.votes).actors(), sig.Actor) {
		r.record(warrantEntry(base, v, s))
		if s.warrant.PR != r.Pull.Number {
			// Approving the tests of a spec that merged earlier starts the work here, as its approval would have.
			authorizeOnApproval(r, base, v, s)
		}
		return
	}
	unwritten := r.lastHere(func(e *ledger.Entry) bool {
		return e.Kind == ledger.Warrant && e.Digest == s.Digest && e.Write && r.index.commitOf(e.Source) == nil
	})
	if r.Policy.Approval.WriteBack && !r.Pull.Fork && unwritten == nil && !v.carriesWarrant(s) {
		r.record(warrantEntry(base, v, s))
	}
}

// issueOwedWarrants covers a quorum that came about with no new vote, as when
// the code that needed another team was taken out.
func issueOwedWarrants(r *recorder) {
	v := r.current()
	for _, s := range v.activeSpecs() {
		if s.warrant != nil || s.isInvalid() || !v.isApproved(s) {
			continue
		}
		counted := v.quorum(s, s.votes).counted
		last := counted[len(counted)-1]
		base := ledger.Entry{Source: "quorum:" + last.Source, At: r.Now, Actor: last.Actor, Head: v.change.Head}
		r.record(warrantEntry(base, v, s))
		authorizeOnApproval(r, base, v, s)
	}
}

func warrantEntry(base ledger.Entry, v *snapshot, s *specState) ledger.Entry {
	t := v.quorum(s, s.votes)
	e := s.entry(base, ledger.Warrant)
	e.Approvers, e.Holds, e.Blobs, e.Write = t.actors(), keysOf(s.owed), s.Blobs, true
	e.Self = slices.ContainsFunc(t.counted, func(o ledger.Entry) bool { return o.Self })
	if s.asksPathOwners() {
		e.Code = ledger.PathOwners
	}
	if p := v.pinningOf(s); p.state == pinsApproved || p.state == pinsChanged {
		e.Tests = &p.tests
	}
	if !hasActor(e.Approvers, e.Actor) {
		// Only someone whose vote counts is named as having approved.
		e.Actor = e.Approvers[len(e.Approvers)-1]
	}
	return e
}
