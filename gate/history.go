package gate

import (
	"slices"
	"time"

	"specwarrant/internal/change"
	"specwarrant/internal/record/ledger"
)

// specHistory is what the ledger says of one spec.
type specHistory struct {
	// votes are the votes on this text that still count.
	votes []ledger.Entry
	// warrant is this text's latest warrant, unless it was taken back since.
	warrant *ledger.Entry
	// rejections are those of this text that nobody has lifted.
	rejections []ledger.Entry
	// lastWarrant is the claim's latest warrant on any text, until the claim finishes.
	lastWarrant *ledger.Entry
	// approvedBefore is true when no rejection or withdrawal has followed
	// lastWarrant, so that a new text is an amendment.
	approvedBefore bool
	// lastRejection is the claim's latest rejection, until some text is approved.
	lastRejection *ledger.Entry
	// finished is true when merges have delivered this text and nobody has approved it since.
	finished bool
	// finishedAt is the time of the merge that last finished this text.
	finishedAt time.Time
	// held holds the keys of the criteria that the claim still owes, and delivered
	// those that a merge covered under this text. Both start afresh when the claim finishes.
	held, delivered map[string]bool
	// everCovered holds the keys that any merge on the claim has covered.
	everCovered map[string]bool
}

func onClaim(e *ledger.Entry, s *change.Spec) bool {
	return e.Claim != "" && (e.Claim == s.ID || slices.Contains(s.Aliases, e.Claim))
}

// historyOf reads a spec's entries. A warrant for which counts is false was
// given under other owners: it can add to what is owed, and lifts nothing.
func (x *ledgerIndex) historyOf(s *change.Spec, counts func(warrant *ledger.Entry) bool) specHistory {
	h := specHistory{held: map[string]bool{}, delivered: map[string]bool{}, everCovered: map[string]bool{}}
	// A text is superseded on whichever claim it was approved, so a new name does not revive it.
	votedUnder := map[string]bool{}
	approvedAt, onDefaultBranch := map[string]int64{}, map[string]string{}
	for e := range x.all() {
		sameText := e.Digest == s.Digest
		ours := sameText || onClaim(e, s)
		if !ours && !votedUnder[e.Claim] {
			continue
		}
		switch was := onDefaultBranch[e.Claim]; {
		case e.Kind == ledger.Vote && sameText:
			votedUnder[e.Claim] = true
		case e.Kind == ledger.Warrant:
			approvedAt[e.Digest] = e.Seq
		case (e.Kind == ledger.Deliver || e.Code == ledger.MergedAs) && e.Digest != was:
			onDefaultBranch[e.Claim] = e.Digest
			if !sameText {
				h.supersede(s, func(vote ledger.Entry) bool {
					return was == s.Digest || vote.PR == e.PR || vote.Seq < approvedAt[e.Digest]
				})
			}
		}
		if ours {
			h.add(x, e, s, counts)
		}
	}
	return h
}

func (h *specHistory) add(x *ledgerIndex, e *ledger.Entry, s *change.Spec, counts func(*ledger.Entry) bool) {
	switch sameText := e.Digest == s.Digest; e.Kind {
	case ledger.Vote:
		if sameText {
			h.addVote(e, x.withdrawn[e.Source])
		}
	case ledger.Warrant:
		for _, key := range e.Holds {
			h.held[key] = true
		}
		if counts(e) {
			h.addWarrant(e, sameText)
		}
	case ledger.Reject:
		h.lastRejection, h.approvedBefore = e, false
		if sameText {
			h.votes, h.warrant, h.rejections = nil, nil, append(h.rejections, *e)
		}
	case ledger.Withdraw:
		h.approvedBefore = h.approvedBefore && !e.Voids
		if e.Voids && sameText {
			h.warrant = nil
		}
	case ledger.Deliver:
		h.addDelivery(e, s)
	default:
	}
}

func (h *specHistory) addVote(e *ledger.Entry, withdrawn bool) {
	h.rejections = slices.DeleteFunc(h.rejections, func(r ledger.Entry) bool { return e.Overrider || r.Actor.ID == e.Actor.ID })
	if !withdrawn {
		h.votes = append(h.votes, *e)
	}
}

func (h *specHistory) addWarrant(e *ledger.Entry, sameText bool) {
	h.lastWarrant, h.approvedBefore, h.lastRejection = e, true, nil
	if sameText {
		h.warrant, h.finished = e, false
	}
}

// supersede drops the votes that a merged revision has replaced, because putting this text back needs a new approval.
func (h *specHistory) supersede(s *change.Spec, replaced func(vote ledger.Entry) bool) {
	if !slices.ContainsFunc(h.votes, replaced) {
		return
	}
	h.votes, h.warrant = slices.DeleteFunc(h.votes, replaced), nil
	if h.lastWarrant != nil && h.lastWarrant.Digest == s.Digest {
		h.lastWarrant, h.approvedBefore = nil, false
	}
}

func (h *specHistory) addDelivery(e *ledger.Entry, s *change.Spec) {
	sameText := e.Digest == s.Digest
	for _, key := range e.Delivered {
		delete(h.held, key)
		h.delivered[key], h.everCovered[key] = sameText, true
	}
	for _, key := range e.Holds {
		h.held[key] = true
	}
	// Ledgers written by the first release call a claim finished once it holds nothing, even if no merge covered a criterion.
	neverBuilt := len(h.everCovered) == 0 && len(s.Criteria) > len(s.Restated)
	if !e.Finished || neverBuilt {
		return
	}
	h.lastWarrant, h.approvedBefore = nil, false
	clear(h.held)
	clear(h.delivered)
	if sameText {
		h.finished, h.finishedAt, h.votes, h.warrant = true, e.At, nil, nil
	}
}

// ownersApproved reports whether a warrant's approvers are enough for the owners that the files have here.
// One that was earned on a base with laxer CODEOWNERS, or in another team's folder, is not.
func (in inputs) ownersApproved(warrant *ledger.Entry, files []ledger.Blob) bool {
	votes := make([]ledger.Entry, len(warrant.Approvers))
	for i, person := range warrant.Approvers {
		votes[i] = ledger.Entry{Actor: person, Self: warrant.Self}
	}
	return in.people.count(in.people.setsFor(specRoutes(in.Policy, files), needApproval), votes).met()
}
