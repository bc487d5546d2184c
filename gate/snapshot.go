package gate

import (
	"cmp"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
)

// snapshot is the content at one head, read against the policy and the ledger.
// Nothing changes it once it is built, so a new ledger entry calls for a new one.
type snapshot struct {
	inputs
	change *change.Change
	specs  []*specState
	files  []FileRoute
	// code is what the files need; route also counts what the specs need.
	code    needs
	route   Route
	reasons []reason
	// rejection is the rejection that keeps the pull request on the approve route.
	rejection *ledger.Entry
	// noSpecs holds the no-spec decisions that stand.
	noSpecs []ledger.Entry
	// badTags holds a finding for each tag that could not be resolved.
	badTags []Finding
	// proposesTests is true, under coverage.proven, while the only code is tests and some are tagged for a spec.
	proposesTests bool
}

// current is the snapshot of the pull request's head.
func (in inputs) current() *snapshot { return in.snapshotOf(&in.Change) }

func (in inputs) snapshotOf(c *change.Change) *snapshot {
	v := &snapshot{inputs: in, change: c}
	for i := range c.Specs {
		if s := newSpecState(in, in.withOwnClaim(c, c.Specs[i])); !isBystander(c, s) {
			v.specs = append(v.specs, s)
		}
	}
	v.badTags = resolveTags(c, v.specs)
	hasTags := slices.ContainsFunc(v.activeSpecs(), func(s *specState) bool { return len(s.tests) > 0 })
	v.proposesTests = in.Policy.Coverage.Proven && holdsOnlyTests(c) && (hasTags || len(v.badTags) > 0)
	v.rejection = holdingRejection(v)
	if v.rejection == nil {
		v.noSpecs = standingNoSpecs(v)
	}
	r := router{policy: in.Policy, escalation: escalation(v), noSpec: len(v.noSpecs) > 0}
	r.lowers = func(rule Rule, file string) bool { return lowersRule(in, v.noSpecs, rule, file) }
	for _, rule := range in.Policy.Rules {
		r.conditionsMet = append(r.conditionsMet, conditionsMet(rule, v))
	}
	for _, f := range c.Code {
		route := r.route(f)
		if v.proposesTests {
			// Whatever the rules say of test files, these must be approved, and cannot merge until they pass.
			route.Route = Approve
			r.apply(&route, Approve, builtIn("tests are proposed for a spec"))
		}
		v.files = append(v.files, route)
	}
	for _, path := range c.Deleted {
		f := FileRoute{Path: path, Route: Review}
		r.apply(&f, Review, builtIn("a spec is deleted"))
		v.files = append(v.files, f)
	}
	for _, f := range v.files {
		v.code |= f.needs
	}

	all := v.code
	for _, s := range v.activeSpecs() {
		why := approvalCause(v, s, r.escalation)
		s.needsApproval = why != nil || v.code.has(needApproval)
		if why != nil {
			all |= needApproval
			r.addReason(needApproval, *why, s.Path)
		}
		if v.code.has(needCoverage) && !v.isForLater(s) {
			s.oweOpenCriteria()
			s.taken = takenCriteria(v, s)
		}
	}
	all |= routePaper(v, &r)
	if v.rejection != nil && !all.has(needApproval) && len(v.files) > 0 {
		all |= needApproval
		r.addReason(needApproval, *r.escalation, v.rejection.Path)
	}
	slices.SortStableFunc(r.reasons, func(a, b reason) int { return cmp.Compare(a.need, b.need) })
	v.route, v.reasons = all.route(), r.reasons
	return v
}

// approvalCause says why a spec needs approval whatever the code's route. It is nil if it does not.
func approvalCause(v *snapshot, s *specState, escalation *cause) *cause {
	shipsWithCode := !s.finished && v.code.has(needCoverage) && !v.isForLater(s)
	switch {
	case s.Edited:
		return new(builtIn("a spec is changed"))
	case s.Added && !shipsWithCode:
		return new(builtIn("a spec is added"))
	case archiveNeedsApproval(v, s):
		return new(builtIn("a change that was never approved is archived"))
	case s.lastRejection != nil && len(v.files) > 0:
		return escalation
	}
	return nil
}

// escalation says why the pull request goes to approve whatever the rules say. It is nil if it does not.
func escalation(v *snapshot) *cause {
	if v.rejection != nil {
		return new(builtIn("rejected by " + v.rejection.Actor.Login))
	}
	for _, s := range v.specsOfCode() {
		switch o := s.Order; {
		case o.Type == "public-api" || o.Type == "unknown":
			return new(builtIn("the spec's type is " + o.Type))
		case !slices.Contains([]string{"", "low", "medium"}, o.Risk):
			return new(builtIn("the spec's risk is " + o.Risk))
		}
	}
	return nil
}

// holdingRejection returns the rejection, of this pull request or of one of
// its claims, that no approval has followed.
func holdingRejection(v *snapshot) *ledger.Entry {
	approvedAt := int64(0)
	for _, s := range v.specs {
		switch {
		case len(s.rejections) > 0:
			return new(shownRejection(s.rejections))
		case s.lastRejection != nil:
			return s.lastRejection
		case s.lastWarrant != nil:
			approvedAt = max(approvedAt, s.lastWarrant.Seq)
		}
	}
	rejection := v.lastHere(func(e *ledger.Entry) bool { return e.Kind == ledger.Reject })
	if rejection == nil || rejection.Seq < approvedAt {
		return nil
	}
	approvedSince := v.lastHere(func(e *ledger.Entry) bool {
		return e.Kind == ledger.Warrant && e.Seq > rejection.Seq && v.ownersApproved(e, []ledger.Blob{{Path: rejection.Path}})
	})
	if approvedSince != nil {
		return nil
	}
	return rejection
}

// takenCriteria narrows what is owed to the "Covers:" line, where the policy allows one.
func takenCriteria(v *snapshot, s *specState) []spec.Criterion {
	if !v.Policy.Coverage.Partial || len(v.change.Covers) == 0 {
		return s.owed
	}
	covers := map[string]bool{}
	for _, name := range v.change.Covers {
		covers[strings.ToLower(name)] = true
	}
	return filter(slices.Concat(s.owed, s.open), func(c spec.Criterion) bool {
		return slices.ContainsFunc(s.namesOf(c), func(name string) bool { return covers[strings.ToLower(name)] })
	})
}

// activeSpecs leaves out the specs that are delivered and unchanged.
func (v *snapshot) activeSpecs() []*specState {
	return filter(v.specs, func(s *specState) bool { return !s.isDelivered() })
}

// specsBuilt returns the specs of which the code takes a criterion. Only these say what the code may touch.
func (v *snapshot) specsBuilt() []*specState {
	return filter(v.specs, func(s *specState) bool { return len(s.taken) > 0 })
}

func (v *snapshot) pathsWhere(match func(FileRoute) bool) []string {
	var paths []string
	for _, f := range v.files {
		if match(f) {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

func (v *snapshot) needList() []Need {
	var list []Need
	for _, r := range v.reasons {
		list = append(list, Need{Need: r.need.String(), Rule: r.cause.name, File: r.file, Floor: r.cause.floor})
	}
	return list
}

// isApproved reports whether the spec's text stands approved for this pull request.
func (v *snapshot) isApproved(s *specState) bool { return v.authority.isApproved(v, s) }

// awaitsFirstApproval reports whether an approving review would be for a spec or its tests, and not for the code.
func (v *snapshot) awaitsFirstApproval() bool {
	return slices.ContainsFunc(v.specs, func(s *specState) bool {
		firstText := s.needsApproval && !s.approvedBefore && !v.isApproved(s)
		return firstText || v.pinningOf(s).state == pinsAwaited
	})
}

func (v *snapshot) trustedKeys() []string { return slices.Concat(v.Keys, v.Policy.Keys) }

// claimWarrant checks the warrant in a spec's claim file.
func (v *snapshot) claimWarrant(s *specState) (warrant.Statement, error) {
	want := warrant.Expect{RepoID: v.RepoID, Claim: s.ID, Digest: s.Digest, FormerDigest: s.FormerDigest}
	return warrant.Check(s.Claim.Warrant, v.trustedKeys(), want)
}

// carriesWarrant reports whether the spec's claim file holds a valid warrant for this text.
func (v *snapshot) carriesWarrant(s *specState) bool {
	if s.Claim == nil || s.Claim.Warrant == nil {
		return false
	}
	_, err := v.claimWarrant(s)
	return err == nil
}
