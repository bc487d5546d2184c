package gate

import (
	"fmt"
	"slices"
	"time"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
)

// approved reports whether the spec's text stands approved for this pull request.
func (j *judgement) approved(v *view, s *standing) bool {
	if j.Local {
		return j.carriesWarrant(s)
	}
	return len(s.rejections) == 0 && j.quorum(v, s, s.votes).met()
}

func (j *judgement) awaitsFirstApproval(v *view) bool {
	return slices.ContainsFunc(v.specs, func(s *standing) bool { return s.needsApproval && !s.amended && !j.approved(v, s) })
}

// claimWarrant checks the warrant in a spec's claim file.
func (j *judgement) claimWarrant(s *standing) (warrant.Statement, error) {
	st, err := warrant.Verify(s.Claim.Warrant, slices.Concat(j.Keys, j.Policy.Keys))
	switch {
	case err != nil:
		return st, err
	case j.RepoID != 0 && st.RepoID != j.RepoID:
		return st, fmt.Errorf("it was signed for the repository %s", st.Repo)
	case st.Claim != s.ID:
		return st, fmt.Errorf("it was signed for the claim `%s`", st.Claim)
	}
	return st, nil
}

func (j *judgement) carriesWarrant(s *standing) bool {
	if s.Claim == nil || s.Claim.Warrant == nil {
		return false
	}
	st, err := j.claimWarrant(s)
	return err == nil && st.Digest == s.Digest
}

// hearApproval hears a label, button or command that approves the spec.
func (j *judgement) hearApproval(a act, channel string) {
	if j.refuseActor(a, j.notAnApprover(a.Actor, a.ViaApp)) || j.overtaken(a) {
		return
	}
	if !j.accepts(channel) {
		j.refuseChannel(a, channel)
		return
	}
	if v := j.sight(a, coverSpecs); v != nil {
		j.vote(a, v, j.pinnedSpecs(a, v), true)
	}
}

func (j *judgement) refuseChannel(a act, channel string) {
	j.refuse(a, "signal-off", "The policy does not let a "+channel+" approve a spec. To approve it, "+j.ways()+".")
}

func (j *judgement) hearApprovingReview(a act) {
	if j.book.withdrawn[a.Source] {
		j.note(a)
		return
	}
	now := j.view(&j.Change)
	if why := j.notAnApprover(a.Actor, a.ViaApp); why != "" {
		if now.route == Exempt {
			j.note(a)
		} else {
			j.refuseActor(a, why)
		}
		return
	}
	covered := coverChange
	if j.awaitsFirstApproval(now) {
		covered = coverSpecs
	}
	if j.overtaken(a) {
		return
	}
	v := j.sight(a, covered)
	if v == nil {
		return
	}
	specOnly := j.awaitsFirstApproval(v) || !a.Bound && j.awaitsFirstApproval(now)
	specs := slices.DeleteFunc(v.live(), func(s *standing) bool { return !s.needsApproval })
	switch {
	case j.accepts("review"):
		j.vote(a, v, specs, specOnly || len(v.files) == 0)
	case specOnly:
		j.refuseChannel(a, "review")
	}
	// An empty Change reviews no code, but still is the person's latest review.
	e := j.entry(a, ledger.Review)
	if !specOnly && len(v.files) > 0 {
		e.Change = v.Digest()
	}
	_, objected := j.book.last(func(o *ledger.Entry) bool {
		return o.Kind == ledger.Changes && o.PR == j.Pull.Number && o.Actor.ID == a.Actor.ID
	})
	if e.Change != "" || objected {
		j.record(e)
	} else if !j.book.sources[a.Source] {
		j.note(a)
	}
}

// vote applies the state table to each spec. With answer, a repeated approval is told so.
func (j *judgement) vote(a act, v *view, specs []*standing, answer bool) {
	var cast []string
	for _, s := range specs {
		e := s.entry(j.entry(a, ledger.Vote), ledger.Vote)
		e.Head = v.Head
		earlier := slices.IndexFunc(s.votes, func(o ledger.Entry) bool { return o.Actor == a.Actor })
		code, why := j.obstacle(a, v, s, earlier >= 0)
		switch {
		case why != "":
			e.Kind, e.Code, e.Reason = ledger.Refusal, code, clip("`"+s.Path+"` is not approved: "+why)
		case earlier >= 0 && len(s.rejections) == 0:
			e.Kind, e.Target = ledger.Noted, s.votes[earlier].Source
			if answer {
				e.Reason = fmt.Sprintf("%s already approved this text of `%s` at %s.", a.Actor.Login, s.Path, stamp(s.votes[earlier].At))
			}
		default:
			e.Overrider = len(s.rejections) > 0 && j.isOverrider(a.Actor)
		}
		if e.Kind != ledger.Refusal {
			cast = append(cast, s.Digest)
		}
		if e.Kind != ledger.Noted || answer {
			j.record(e)
		}
	}
	now := j.view(&j.Change)
	for _, s := range now.live() {
		if slices.Contains(cast, s.Digest) && j.approved(now, s) {
			j.warrantAfter(a, now, s)
		}
	}
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// obstacle says why a vote on the spec is refused, if it is.
func (j *judgement) obstacle(a act, v *view, s *standing, repeated bool) (code, why string) {
	if open := s.p0(); len(open) > 0 {
		return "open-findings", "it has open findings: " + list(open, "; ") + ". Approve it once the author has resolved them."
	}
	if s.spent() {
		return "finished", "merged pull requests already cover all its criteria. New work needs a new or changed spec."
	}
	if repeated && len(s.rejections) == 0 {
		return "", ""
	}
	switch state := j.authorsState(s); state {
	case "":
	case claim.Revising:
		var open []string
		for _, r := range s.reviews() {
			open = append(open, describeReview(r))
		}
		return "open-findings", "its claim says `spec_revising`, so it has open findings. " + list(open, "; ") + " Approve it once the author's review is complete."
	default:
		return "not-reviewed", "it is not reviewed yet: its claim says `" + state + "`. Approve it once the author's review is complete."
	}
	own := slices.ContainsFunc(s.rejections, func(r ledger.Entry) bool { return r.Actor.ID == a.Actor.ID })
	if len(s.rejections) > 0 && !own && !j.isOverrider(a.Actor) {
		by := s.rejections[0].Actor.Login
		return "rejected", by + " rejected this text, and only " + by + " or an overrider can approve it. The author can revise it."
	}
	for _, r := range s.rejections {
		if !a.RunAt.IsZero() && r.At.Unix() > a.RunAt.Unix() {
			return "overtaken", r.Actor.Login + " rejected this text after the check with that button was posted. " +
				"To lift the rejection, " + j.ways() + "."
		}
	}
	if early := j.codeBeforeApproval(v, s); len(early) > 0 {
		return "before-code", "the policy's `before_code` wants it approved before there is code, and this pull request changes " +
			ticked(early) + ". " + howToSplit
	}
	return "", ""
}

const howToSplit = "The author can open a pull request with the spec alone, or take the code out of this one, and bring the code back once the spec is approved."

// codeBeforeApproval lists the approve-route files that keep a first approval from being given.
func (j *judgement) codeBeforeApproval(v *view, s *standing) []string {
	if !j.Policy.Approval.BeforeCode || s.former != nil {
		return nil
	}
	var paths []string
	for _, f := range v.files {
		if f.needs.has(needApproval) {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// warrantAfter issues a warrant if the act completed the quorum, or if the head has lost its own.
func (j *judgement) warrantAfter(a act, v *view, s *standing) {
	others := slices.DeleteFunc(slices.Clone(s.votes), func(e ledger.Entry) bool { return e.Source == a.Source })
	if s.warrant == nil || !j.quorum(v, s, others).met() {
		j.issue(j.entry(a, ledger.Warrant), v, s)
		j.authorizeOnApproval(j.entry(a, ledger.Open), v, s)
		return
	}
	_, unwritten := j.book.last(func(e *ledger.Entry) bool {
		return e.Kind == ledger.Warrant && e.PR == j.Pull.Number && e.Digest == s.Digest && e.Write && j.commitOf(e.Source) == nil
	})
	if j.Policy.Approval.WriteBack && !j.Pull.Fork && !unwritten && !j.carriesWarrant(s) {
		j.issue(j.entry(a, ledger.Warrant), v, s)
	}
}

// issueOwedWarrants covers a quorum that came about with no new vote, as when
// the code that needed another team was taken out.
func (j *judgement) issueOwedWarrants() {
	v := j.view(&j.Change)
	for _, s := range v.live() {
		if s.warrant == nil && len(s.votes) > 0 && len(s.p0()) == 0 && j.approved(v, s) {
			counted := j.quorum(v, s, s.votes).counted
			last := counted[len(counted)-1]
			base := ledger.Entry{Source: "quorum:" + last.Source, At: j.Now, Actor: last.Actor, Head: v.Head}
			j.issue(base, v, s)
			j.authorizeOnApproval(base, v, s)
		}
	}
}

func (j *judgement) issue(base ledger.Entry, v *view, s *standing) {
	t := j.quorum(v, s, s.votes)
	e := s.entry(base, ledger.Warrant)
	e.Approvers, e.Holds, e.Blobs, e.Write = t.people(), keysOf(s.owed), s.Blobs, true
	e.Self = slices.ContainsFunc(t.counted, func(o ledger.Entry) bool { return o.Self })
	if !slices.ContainsFunc(e.Approvers, func(p ledger.Actor) bool { return p.ID == e.Actor.ID }) {
		// Only someone whose vote counts is named as having approved.
		e.Actor = e.Approvers[len(e.Approvers)-1]
	}
	j.record(e)
}

// commitOf returns the entry that says where a source's decision was written, if any.
func (j *judgement) commitOf(source string) *ledger.Entry {
	if e, ok := j.book.last(func(e *ledger.Entry) bool { return e.Kind == ledger.Commit && e.Target == source }); ok {
		return &e
	}
	return nil
}
