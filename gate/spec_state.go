package gate

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// specState is a spec, its history, and what this pull request needs of it.
type specState struct {
	*change.Spec
	specHistory
	needsApproval bool
	// owed holds the criteria still to be covered, and taken those of them that this pull request's code takes on.
	owed, taken []spec.Criterion
	// open holds the others that no merge has covered, such as those that were written before the App was installed.
	open []spec.Criterion
	// tests holds the tagged tests, by the criterion's id.
	tests map[string][]change.Test
	// short holds the short form of each id that has one.
	short map[string]string
}

func newSpecState(in inputs, from *change.Spec) *specState {
	counts := func(warrant *ledger.Entry) bool { return in.ownersApproved(warrant, from.Blobs) }
	s := &specState{Spec: from, specHistory: in.index.historyOf(from, counts)}
	s.short = shortIDs(from.Criteria)
	if s.isDelivered() {
		return s
	}
	fresh, restated := setOf(s.Fresh), setOf(s.Restated)
	for _, c := range s.Criteria {
		key := c.Key()
		isNew := fresh[key] && !s.delivered[key]
		if s.held[key] || isNew {
			s.owed = append(s.owed, c)
		} else if !s.everCovered[key] && !restated[key] {
			s.open = append(s.open, c)
		}
	}
	if !s.Edited {
		s.oweOpenCriteria()
	}
	if s.lastRejection == nil && in.Policy.hasVerifyRoute() {
		s.lastRejection = rejectionOfCriteria(in.index, s)
	}
	return s
}

// oweOpenCriteria makes a spec that owes nothing else owe its open criteria, since they are all that its code can be for.
func (s *specState) oweOpenCriteria() {
	if len(s.owed) == 0 {
		s.owed, s.open = s.open, nil
	}
}

// rejectionOfCriteria finds a rejection, under any name, whose criteria this spec repeats, unless this text was approved since.
// The approval of another text lifts nothing, or the rejected criteria could be put back after it.
func rejectionOfCriteria(index *ledgerIndex, s *specState) *ledger.Entry {
	keys := setOf(looseKeysOf(s.Criteria))
	e := index.last(func(e *ledger.Entry) bool {
		return e.Code == ledger.RejectedCriteria && !slices.ContainsFunc(e.Holds, func(key string) bool { return !keys[key] })
	})
	if e == nil || (s.warrant != nil && s.warrant.Seq > e.Seq) {
		return nil
	}
	return e
}

// isDelivered reports whether the spec is finished and the pull request leaves it as it is.
func (s *specState) isDelivered() bool { return s.finished && !s.Added && !s.Edited }

// namesOf lists the ways to write a criterion's id, with its claim's and without.
func (s *specState) namesOf(c spec.Criterion) []string {
	names := []string{c.ID, s.ID + ":" + c.ID, s.ID + "/" + c.ID}
	if short := s.short[c.ID]; short != "" {
		// Every longer tail is as clear, and may have been the short form before the spec lost a namesake.
		for _, tail := range tailsOf(c.ID)[1:] {
			if len(tail) >= len(short) {
				names = append(names, tail, s.ID+":"+tail)
			}
		}
	}
	return names
}

func (s *specState) isNamed(c spec.Criterion, name string) bool {
	return slices.ContainsFunc(s.namesOf(c), func(n string) bool { return strings.EqualFold(n, name) })
}

// blockers lists the open P0 findings, which keep the spec from being approved.
func (s *specState) blockers() []string {
	var open []string
	for _, f := range s.Findings {
		if f.Level == spec.P0 {
			open = append(open, fmt.Sprintf("line %d: %s", f.Line, f.Message))
		}
	}
	if s.Broken {
		open = append(open, "`"+claim.Path(s.ID)+"` cannot be read")
	}
	for _, r := range s.claimReviews() {
		if r.P0 > 0 {
			open = append(open, describeReview(r))
		}
	}
	return open
}

func (s *specState) isInvalid() bool { return len(s.blockers()) > 0 }

func (s *specState) claimReviews() []claim.Review {
	if s.Claim == nil {
		return nil
	}
	return s.Claim.Reviews
}

func describeReview(r claim.Review) string {
	text := fmt.Sprintf("%s found %d P0, %d P1, %d P2", r.Kind, r.P0, r.P1, r.P2)
	if len(r.Details) > 0 {
		text += " (" + joinCapped(r.Details, "; ") + ")"
	}
	return text
}

// draftState returns the claim's subStatus while the author's own tools are at work on the spec.
func (v *snapshot) draftState(s *specState) string {
	if s.Claim == nil {
		return ""
	}
	state := s.Claim.SubStatus
	revising := state == claim.Revising && v.authority.authorIsRevising(v, s)
	if revising || state == claim.Drafting || state == claim.ReviewRequested {
		return state
	}
	return ""
}

// entry makes base an entry of the kind about this spec.
func (s *specState) entry(base ledger.Entry, kind ledger.Kind) ledger.Entry {
	base.Kind, base.Claim, base.Path, base.Digest = kind, s.ID, s.Path, s.Digest
	if s.Claim != nil {
		base.Iteration = s.Claim.Iteration
	}
	return base
}

func keysOf(criteria []spec.Criterion) []string {
	keys := make([]string, len(criteria))
	for i, c := range criteria {
		keys[i] = c.Key()
	}
	return keys
}
