package gate

import (
	"slices"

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
	// merged is true once any text of the claim has reached the default branch.
	merged bool
	// held holds the keys of the criteria that the claim still owes, and delivered those that a merge covered.
	held, delivered map[string]bool
}

func onClaim(e *ledger.Entry, s *change.Spec) bool {
	return e.Claim != "" && (e.Claim == s.ID || slices.Contains(s.Aliases, e.Claim))
}

func (x *ledgerIndex) historyOf(s *change.Spec) specHistory {
	h := specHistory{held: map[string]bool{}, delivered: map[string]bool{}}
	for e := range x.all() {
		sameText := e.Digest == s.Digest
		if !sameText && !onClaim(e, s) {
			continue
		}
		switch e.Kind {
		case ledger.Vote:
			if sameText {
				h.addVote(e, x.withdrawn[e.Source])
			}
		case ledger.Warrant:
			h.addWarrant(e, sameText)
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
			if s.Edited && !sameText && h.lastWarrant != nil && h.lastWarrant.Digest == e.Digest {
				h.supersede()
			}
			h.addDelivery(e, sameText)
		default:
		}
	}
	return h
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
	for _, key := range e.Holds {
		h.held[key] = true
	}
}

// supersede drops the votes that came before the approval of another text which
// has since merged, because putting this text back needs a new approval.
func (h *specHistory) supersede() {
	h.votes = slices.DeleteFunc(h.votes, func(vote ledger.Entry) bool { return vote.Seq < h.lastWarrant.Seq })
	h.warrant = nil
}

func (h *specHistory) addDelivery(e *ledger.Entry, sameText bool) {
	h.merged = true
	for _, key := range e.Delivered {
		delete(h.held, key)
		h.delivered[key] = sameText
	}
	for _, key := range e.Holds {
		h.held[key] = true
	}
	if !e.Finished {
		return
	}
	h.lastWarrant, h.approvedBefore = nil, false
	clear(h.held)
	clear(h.delivered)
	if sameText {
		h.finished, h.votes, h.warrant = true, nil, nil
	}
}
