package checkout

import (
	"context"
	"slices"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/facts"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/record/warrant"
)

// Outcome says what a past change would have lacked, besides people's approval.
type Outcome string

// The outcomes, from least work to most.
const (
	// Passed lacked nothing.
	Passed Outcome = "passed"
	// NeededNoSpec had no spec, and no-spec would have let it through.
	NeededNoSpec Outcome = "needed-no-spec"
	// NeededEvidence had a spec, which lacked tags or citations or had a flaw.
	NeededEvidence Outcome = "needed-evidence"
	// NeededSpec had no spec, and nothing else would have done.
	NeededSpec Outcome = "needed-spec"
)

// Forecast is what a past change would have cost.
type Forecast struct {
	// Decision is on the change as it was. Only its route, needs and files mean anything.
	Decision gate.Decision
	Outcome  Outcome
	// Actions counts the approvals, reviews and comments on the cheapest way to merge, where one person may give them all.
	Actions int
}

// forecaster asks the gate what it would have said had people approved all that they were asked to.
type forecaster struct {
	repo *Repo
	// keys signs those approvals. Nothing outside a replay trusts it.
	keys *warrant.Keyring
}

func (c forecaster) forecast(ctx context.Context, f gate.Facts, diff change.Diff) (Forecast, error) {
	if err := c.approveSpecs(&f); err != nil {
		return Forecast{}, err
	}
	d, err := facts.Decide(ctx, &f, diff, c.repo, nil)
	if err != nil {
		return Forecast{}, err
	}
	// A text that merged earlier was approved then, and is not counted again.
	newText := slices.ContainsFunc(f.Change.Specs, func(s change.Spec) bool { return s.Added || s.Edited })
	if !d.Report.AuthorMustAct() {
		return Forecast{d, Passed, actions(d.Report, newText)}, nil
	}
	buildsSpec := slices.ContainsFunc(d.Report.Specs, func(s gate.SpecReport) bool {
		return len(s.Criteria) > 0 || s.State == gate.StateInvalid
	})
	if buildsSpec || (d.Report.Route != gate.Approve && d.Report.Route != gate.Verify) {
		return Forecast{d, NeededEvidence, actions(d.Report, newText)}, nil
	}
	if extra, ok := noSpecActions(f.Policy.Approval); ok {
		f.NoSpec = &gate.NoSpecGrant{}
		lowered, err := facts.Decide(ctx, &f, diff, c.repo, nil)
		if err != nil || !lowered.Report.AuthorMustAct() {
			return Forecast{d, NeededNoSpec, extra + actions(lowered.Report, newText)}, err
		}
	}
	return Forecast{d, NeededSpec, actions(d.Report, true)}, nil
}

// approveSpecs gives each spec a warrant. Otherwise building or archiving a spec would seem to need a second approval.
func (c forecaster) approveSpecs(f *gate.Facts) (err error) {
	f.Keys = c.keys.Public()
	for i := range f.Change.Specs {
		s := &f.Change.Specs[i]
		if s.Digest == "" {
			continue
		}
		s.Claim = &claim.Claim{ID: s.ID, SubStatus: claim.Implementing}
		s.Claim.Warrant, err = c.keys.Sign(warrant.Statement{Claim: s.ID, Path: s.Path, Digest: s.Digest, At: f.Now})
		if err != nil {
			return err
		}
	}
	return nil
}

// actions counts one for a spec's approval, and one for the review of the code and its evidence.
func actions(r gate.Report, newText bool) int {
	n := 0
	if newText && slices.ContainsFunc(r.Needs, func(need gate.Need) bool { return need.Need == "approval" }) {
		n++
	}
	if slices.ContainsFunc(r.Needs, func(need gate.Need) bool { return need.Need != "approval" }) {
		n++
	}
	return n
}

// noSpecActions says whether the policy's signals can carry no-spec, and how many actions that adds to the code review.
func noSpecActions(p gate.ApprovalPolicy) (extra int, ok bool) {
	byButton := slices.Contains(p.Signals, "button")
	if slices.Contains(p.Signals, "command") || (byButton && p.AllowSelf) {
		return 0, true
	}
	return 1, byButton
}
