package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/format/coverage"
)

// waitResult is what wait prints last, and then returns.
type waitResult struct {
	say    *screen
	result error
}

func passResult(s checkStatus) *waitResult {
	r := s.report
	switch {
	case r.Verdict == gate.Pass:
		return &waitResult{say: s.describe()}
	case r.Verdict == gate.Blocked && (r.AuthorMustAct() || scopeEnded(r)):
		return cmp.Or(rejection(s), &waitResult{s.describe(), errNo})
	}
	return nil
}

func approvalResult(s checkStatus) *waitResult {
	r := s.report
	inState := func(states ...string) []gate.SpecReport {
		return slices.DeleteFunc(slices.Clone(r.Specs), func(sp gate.SpecReport) bool { return !slices.Contains(states, sp.State) })
	}
	approved := inState(gate.StateImplementing)
	noneApproved := len(approved) == 0 && r.Route == gate.Approve && r.Verdict != gate.Pass
	// The findings count too, because a shortened report may have lost specs.
	open := len(inState(gate.StateImplementing, gate.StateNotRequired, gate.StateFinished)) < len(r.Specs) ||
		len(blockers(r, "approval-")) > 0 || noneApproved
	switch {
	case open:
		if end := rejection(s); end != nil {
			return end
		}
		if (gate.Report{Findings: blockers(r, "spec-", "approval-")}).AuthorMustAct() {
			return &waitResult{s.describe(), errNo}
		}
		return nil
	case scopeEnded(r):
		return &waitResult{s.describe(), errNo}
	case r.Verdict != gate.Pass && slices.ContainsFunc(r.Scopes, func(sc gate.ScopeReport) bool { return sc.State == gate.ScopePaused }):
		return nil
	}
	return &waitResult{say: describeApproval(s, approved)}
}

// blockers returns the blocking findings whose codes start with one of the prefixes.
func blockers(r gate.Report, prefixes ...string) []gate.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f gate.Finding) bool {
		return !f.Blocking || !slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(f.Code, p) })
	})
}

func scopeEnded(r gate.Report) bool { return len(blockers(r, "provenance-authorization-ended")) > 0 }

// rejection is nil unless a spec's text stands rejected.
func rejection(s checkStatus) *waitResult {
	var out screen
	for _, sp := range s.report.Specs {
		if by := sp.Rejection; by != nil {
			out.linef("Spec %s (%s) was rejected by %s at %s.",
				sp.ID, sp.Path, by.By, by.At.UTC().Format(time.RFC3339))
			out.linef("  Reason: %s", cmp.Or(by.Reason, "none was given"))
		}
	}
	if out.Len() == 0 {
		return nil
	}
	out.linef("\nDo not retry this text: it stays rejected on any branch, under any name.")
	out.linef("Next: %srevise the spec, push it and run `specwarrant wait` again.", s.ifWritable("run `git pull`, "))
	s.addCaveats(&out)
	return &waitResult{&out, errNo}
}

// ifWritable returns step only where the App can commit to the branch.
func (s checkStatus) ifWritable(step string) string {
	if s.pull.Fork {
		return ""
	}
	return step
}

func describeApproval(s checkStatus, approved []gate.SpecReport) *screen {
	var out screen
	if len(approved) == 0 {
		out.linef("#%d is on the %s route, and has no spec that needs approval.", s.pull.Number, s.report.Route)
		s.addCaveats(&out)
		return &out
	}
	for _, sp := range approved {
		out.linef("Spec %s (%s) was approved by %s at %s.",
			sp.ID, sp.Path, strings.Join(sp.ApprovedBy, ", "), sp.ApprovedAt.UTC().Format(time.RFC3339))
	}
	var evidence []string
	for _, sp := range approved {
		out.workOrder(sp)
		evidence = append(evidence, coverage.Path(sp.ID))
	}
	for _, sc := range s.report.Scopes {
		out.linef("\nScope of %s: %s", sc.Agent, sc.State)
		out.field("paths", strings.Join(sc.Paths, ", "))
		if !sc.Expires.IsZero() {
			out.field("expires", sc.Expires.UTC().Format(time.RFC3339))
		}
	}
	first := "Run `git pull` first: the App commits the approved claim to " + s.pull.Branch + "."
	switch {
	case s.pull.Merged:
		first = "Run `git pull` on " + s.pull.Target + " first, where this is merged, and start a new branch."
	case s.pull.Fork && s.root != "":
		first = "There is no claim commit to pull, as the App cannot write to a fork. This clone now keeps the warrant."
	case s.pull.Fork:
		first = "Run `specwarrant status` on the branch, to keep the warrant: the App cannot commit it to a fork."
	}
	out.linef("\nNext")
	out.linef("  1. %s", first)
	out.linef("  2. Write the code. Changing the spec ends its approval.")
	if slices.ContainsFunc(approved, func(sp gate.SpecReport) bool { return len(sp.Pins) > 0 }) {
		out.linef("  3. Run `specwarrant prove` until no criterion fails. Changing an approved test takes a new approval.")
	} else {
		out.linef("  3. Tag each criterion's test with `Validates: CLAIM:ID`, or cite its code in %s.", strings.Join(evidence, " and "))
	}
	out.linef("  4. Run `specwarrant check`, push, and run `specwarrant wait --for pass`.")
	s.addCaveats(&out)
	return &out
}

func (s *screen) workOrder(sp gate.SpecReport) {
	s.linef("\nWork order %s", sp.ID)
	s.field("type", sp.Order.Type)
	s.field("risk", sp.Order.Risk)
	s.field("paths", strings.Join(sp.Order.Paths, ", "))
	s.field("approach", sp.Order.Approach)
	s.field("risks", strings.Join(sp.Order.Risks, "; "))
	ids := make([]string, len(sp.Criteria))
	for i, c := range sp.Criteria {
		ids[i] = c.ID
	}
	s.field("criteria", strings.Join(ids, ", "))
}

// field adds a named value, unless it is empty.
func (s *screen) field(name, value string) {
	if value != "" {
		s.linef("  %-9s %s", name+":", value)
	}
}
