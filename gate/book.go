package gate

import (
	"iter"
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/record/ledger"
)

// book answers questions about the ledger. Its entries' Seq are their places
// in it, so that stored and new entries compare alike.
type book struct {
	entries []ledger.Entry
	sources map[string]bool
	keys    map[string]bool
	// withdrawn holds the sources whose approval was taken back.
	withdrawn map[string]bool
}

func newBook(entries []ledger.Entry) book {
	b := book{sources: map[string]bool{}, keys: map[string]bool{}, withdrawn: map[string]bool{}}
	for _, e := range entries {
		b.add(e)
	}
	return b
}

func (b *book) add(e ledger.Entry) {
	e.Seq = int64(len(b.entries) + 1)
	b.entries = append(b.entries, e)
	b.sources[e.Source], b.keys[e.Key] = true, true
	if e.Kind == ledger.Withdraw {
		b.withdrawn[e.Target] = true
	}
}

func (b *book) all() iter.Seq[*ledger.Entry] {
	return func(yield func(*ledger.Entry) bool) {
		for i := range b.entries {
			if !yield(&b.entries[i]) {
				return
			}
		}
	}
}

func (b *book) last(match func(*ledger.Entry) bool) (ledger.Entry, bool) {
	for i := len(b.entries) - 1; i >= 0; i-- {
		if match(&b.entries[i]) {
			return b.entries[i], true
		}
	}
	return ledger.Entry{}, false
}

// stoppedSince reports whether a person has said stop after e.
func (b *book) stoppedSince(e ledger.Entry) bool {
	_, ok := b.last(func(later *ledger.Entry) bool { return later.Seq > e.Seq && later.Kind.Tightens() })
	return ok
}

// record adds an entry to the decision, unless the ledger has it.
func (j *judgement) record(e ledger.Entry) {
	e.PR = j.Pull.Number
	e.Key = ledger.KeyOf(e)
	e.Write = e.Write && j.Policy.Approval.WriteBack && !j.Policy.Observe
	if !j.book.keys[e.Key] {
		j.book.add(e)
		j.out.Append = append(j.out.Append, e)
	}
}

func onClaim(e *ledger.Entry, s *change.Spec) bool {
	return e.Claim != "" && (e.Claim == s.ID || slices.Contains(s.Aliases, e.Claim))
}

// history is what the ledger says of one spec.
type history struct {
	// votes are the standing votes on this text.
	votes []ledger.Entry
	// warrant is this text's latest warrant, unless it was taken back since.
	warrant *ledger.Entry
	// rejections are those of this text that nobody has lifted.
	rejections []ledger.Entry
	// former is the claim's latest warrant on any text, until the claim finishes.
	former *ledger.Entry
	// amended is true when no rejection or withdrawal has followed former.
	amended bool
	// rejected is the claim's latest rejection, until some text is approved.
	rejected *ledger.Entry
	// finished is true when merges have delivered this text and nobody has approved it since.
	finished bool
	// merged is true once any text of the claim has reached the default branch.
	merged bool
	// held and delivered hold criterion keys.
	held, delivered map[string]bool
}

func (b *book) history(s *change.Spec) history {
	h := history{held: map[string]bool{}, delivered: map[string]bool{}}
	for e := range b.all() {
		text := e.Digest == s.Digest
		if !text && !onClaim(e, s) {
			continue
		}
		switch e.Kind {
		case ledger.Vote:
			if text {
				h.vote(e, b.withdrawn[e.Source])
			}
		case ledger.Warrant:
			h.former, h.amended, h.rejected = e, true, nil
			if text {
				h.warrant, h.finished = e, false
			}
			for _, key := range e.Holds {
				h.held[key] = true
			}
		case ledger.Reject:
			h.rejected, h.amended = e, false
			if text {
				h.votes, h.warrant, h.rejections = nil, nil, append(h.rejections, *e)
			}
		case ledger.Withdraw:
			if e.Voids {
				h.amended = false
				if text {
					h.warrant = nil
				}
			}
		case ledger.Deliver:
			if s.Edited && !text && h.former != nil && h.former.Digest == e.Digest {
				h.supersede()
			}
			h.deliver(e, text)
		default:
		}
	}
	return h
}

func (h *history) vote(e *ledger.Entry, withdrawn bool) {
	h.rejections = slices.DeleteFunc(h.rejections, func(r ledger.Entry) bool { return e.Overrider || r.Actor.ID == e.Actor.ID })
	if !withdrawn {
		h.votes = append(h.votes, *e)
	}
}

// supersede drops what was decided before the approval of another text that has
// since merged. Putting this text back in its place is a new question.
func (h *history) supersede() {
	h.votes = slices.DeleteFunc(h.votes, func(vote ledger.Entry) bool { return vote.Seq < h.former.Seq })
	h.warrant = nil
}

func (h *history) deliver(e *ledger.Entry, text bool) {
	h.merged = true
	for _, key := range e.Delivered {
		delete(h.held, key)
		h.delivered[key] = text
	}
	for _, key := range e.Holds {
		h.held[key] = true
	}
	if !e.Finished {
		return
	}
	h.former, h.amended = nil, false
	clear(h.held)
	clear(h.delivered)
	if text {
		h.finished, h.votes, h.warrant = true, nil, nil
	}
}
