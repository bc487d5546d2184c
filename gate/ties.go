package gate

import (
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/format/spec"
)

// isBystander reports whether only a tie brings s in, and the ledger says that merges have built what the tie points at.
// So a regression test for a delivered criterion does not make its pull request owe the rest of the spec.
func isBystander(c *change.Change, s *specState) bool {
	i := slices.IndexFunc(c.Ties, func(t change.Tie) bool { return t.Path == s.Path })
	if i < 0 || len(c.Ties[i].Tagged) == 0 {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(s.owed, s.open), func(open spec.Criterion) bool {
		return slices.Contains(c.Ties[i].Tagged, open.ID)
	})
}

// isForLater reports whether a spec is a proposal that only travels with the pull request's code.
func (v *snapshot) isForLater(s *specState) bool { return s.Unstarted && len(v.change.Code) > 0 }

// specsOfCode returns the specs that the code answers to. A proposal for later neither asks anything of the code nor unlocks it.
func (v *snapshot) specsOfCode() []*specState {
	return filter(v.activeSpecs(), func(s *specState) bool { return !v.isForLater(s) })
}

// lacksSpec reports whether a pull request whose code answers to no spec needs one.
// The approval that a proposal for later needs is its own, and asks nothing of the code.
func lacksSpec(v *snapshot) bool {
	if len(v.activeSpecs()) > 0 {
		return v.code.route().needsSpec()
	}
	return v.route.needsSpec()
}

// blameProposal says why a spec that the pull request holds does not count for its code.
func blameProposal(v *snapshot, f Finding) Finding {
	if later := filter(v.specs, v.isForLater); len(later) > 0 {
		f.Message += " `" + later[0].Path + "` is read as a proposal for later, since none of its tasks is ticked and nothing cites it."
		f.Next = "If this code builds it, tick its tasks, tag its tests or cite its criteria. If not: " + f.Next
	}
	return f
}
