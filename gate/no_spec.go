package gate

import (
	"slices"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// A no-spec decision lowers files to the review route: those on a default
// route, and those under a rule with no_spec whose code its sender may review.

// NoSpecGrant is a no-spec decision as a checkout knows it, from the App's report.
type NoSpecGrant struct {
	By     ledger.Actor `json:"by"`
	Reason string       `json:"reason"`
	// Unlowered names the rules that still asked for a spec.
	Unlowered []string `json:"unlowered,omitempty"`
}

// NoSpecGrant returns the report's no-spec decision, or nil if it has none.
func (r Report) NoSpecGrant() *NoSpecGrant {
	i := slices.IndexFunc(r.Exceptions, func(e ledger.Exception) bool { return e.Kind == ledger.NoSpec })
	if i < 0 {
		return nil
	}
	grant := &NoSpecGrant{By: r.Exceptions[i].By, Reason: r.Exceptions[i].Reason}
	for _, n := range r.Needs {
		if n.Need == needCoverage.String() {
			grant.Unlowered = append(grant.Unlowered, n.Rule)
		}
	}
	return grant
}

// standingNoSpecs returns each person's latest no-spec decision that holds for the snapshot's content.
func standingNoSpecs(v *snapshot) []ledger.Entry {
	if v.NoSpec != nil {
		return []ledger.Entry{{Kind: ledger.NoSpec, Actor: v.NoSpec.By, Reason: v.NoSpec.Reason}}
	}
	var standing []ledger.Entry
	for e := range v.index.all() {
		if e.PR == v.Pull.Number && e.Kind == ledger.NoSpec && !hasLapsed(v, e) {
			standing = append(slices.DeleteFunc(standing, func(o ledger.Entry) bool { return o.Actor.ID == e.Actor.ID }), *e)
		}
	}
	return standing
}

// hasLapsed reports whether a no-spec decision came in a review that no longer stands.
func hasLapsed(v *snapshot, e *ledger.Entry) bool {
	review, inReview := reviewBehind(e.Source)
	if !inReview {
		return false
	}
	objection := v.lastHere(func(later *ledger.Entry) bool {
		return later.Seq > e.Seq && later.Actor.ID == e.Actor.ID && (later.Kind == ledger.Changes || later.Kind == ledger.Reject)
	})
	return v.index.withdrawn[review] || objection != nil || e.Change != v.change.Digest()
}

// lowersRule reports whether one of the decisions lowers a rule for a file.
func lowersRule(in inputs, decisions []ledger.Entry, rule Rule, file string) bool {
	switch {
	case len(decisions) == 0 || !rule.NoSpec || !rule.Route.needsSpec():
		return false
	case in.NoSpec != nil:
		return !slices.Contains(in.NoSpec.Unlowered, rule.Name)
	}
	return len(countForLowered(in, decisions, rule, file).counted) > 0
}

// countForLowered counts people against those who would review a file once its rule is lowered.
func countForLowered(in inputs, decisions []ledger.Entry, rule Rule, file string) tally {
	rule.Route = Review
	lowered := FileRoute{Path: file, needs: needReview, matched: []Rule{rule}}
	return in.people.count(in.people.setsFor([]FileRoute{lowered}, needReview), decisions)
}

// whoCanLower describes the people whose no-spec the first file that waits for one needs. It is empty if no rule's file does.
func whoCanLower(v *snapshot) string {
	for _, f := range v.files {
		for _, rule := range f.matched {
			if rule.NoSpec && rule.Route.needsSpec() {
				return joinCapped(countForLowered(v.inputs, nil, rule, f.Path).waiting(), " or ")
			}
		}
	}
	return ""
}

// firstUnlowerable returns a reason for a spec that no no-spec decision can lift, or nil.
// The approval that a spec needs for itself is none, since it asks nothing of the code.
func firstUnlowerable(v *snapshot) *reason {
	i := slices.IndexFunc(v.reasons, func(r reason) bool {
		isForSpec := slices.ContainsFunc(v.specs, func(s *specState) bool { return s.Path == r.file })
		return r.need != needReview && !r.cause.lowerable && !isForSpec
	})
	if i < 0 {
		return nil
	}
	return &v.reasons[i]
}

func noSpecWouldWork(v *snapshot) bool { return v.rejection == nil && firstUnlowerable(v) == nil }

// noSpecAdvice adds to the next step of a finding that asks for a spec. It is empty where no-spec would not help.
func noSpecAdvice(v *snapshot) string {
	if !noSpecWouldWork(v) {
		return ""
	}
	const inReview = "approve with `/specwarrant no-spec REASON` on its own line in the review's text"
	var how string
	switch policy := v.Policy.Approval; {
	case policy.accepts("command") && policy.accepts("button"):
		how = inReview + ", comment `/specwarrant no-spec REASON`, or press No spec on the check"
	case policy.accepts("command"):
		how = inReview + ", or comment `/specwarrant no-spec REASON`"
	case policy.accepts("button"):
		how = "press No spec on the check"
	default:
		return ""
	}
	who := whoCanLower(v)
	if who == "" {
		who = "an approver"
	}
	return " For a fix or a revert, " + who + " can " + how + "."
}

// whyNoSpecFailed adds to the message of a finding that asks for a spec though someone said no-spec.
func whyNoSpecFailed(v *snapshot) string {
	if held := firstUnlowerable(v); held != nil && len(v.noSpecs) > 0 {
		return " `no-spec` cannot lower a file that a rule routes, unless the rule has `no_spec: true`: `" +
			held.file + "` is held by " + held.cause.label() + "."
	}
	if len(v.noSpecs) > 0 {
		return " The `no-spec` of " + v.noSpecs[0].Actor.Login + " lowers only the files whose code they may review."
	}
	if lapsed := v.lastHere(func(e *ledger.Entry) bool { return e.Kind == ledger.NoSpec }); lapsed != nil {
		return " The review in which " + lapsed.Actor.Login + " said `no-spec` no longer stands."
	}
	return ""
}

// noSpecButton offers the button where one of the findings asks for a spec that no-spec can spare.
func noSpecButton(v *snapshot, found []Finding) []string {
	asksForSpec := slices.ContainsFunc(found, func(f Finding) bool { return f.Blocking && f.Code == codeNothingOwed }) ||
		(len(v.specsOfCode()) == 0 && lacksSpec(v))
	// A check has room for three buttons, and those that settle a spec come first.
	awaitsSpec := slices.ContainsFunc(v.activeSpecs(), func(s *specState) bool { return s.needsApproval && !v.isApproved(s) })
	if asksForSpec && !awaitsSpec && noSpecWouldWork(v) && v.Policy.Approval.accepts("button") {
		return []string{event.NoSpec}
	}
	return nil
}
