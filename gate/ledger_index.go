package gate

import (
	"iter"

	"specwarrant/internal/record/ledger"
)

// ledgerIndex answers questions about the ledger. It numbers the entries again
// from 1, so that stored and new entries can be compared by Seq.
type ledgerIndex struct {
	entries []ledger.Entry
	// sources holds the signals that have been processed.
	sources map[string]bool
	keys    map[string]bool
	// withdrawn holds the sources whose decision was taken back.
	withdrawn map[string]bool
}

func newLedgerIndex(entries []ledger.Entry) *ledgerIndex {
	x := &ledgerIndex{sources: map[string]bool{}, keys: map[string]bool{}, withdrawn: map[string]bool{}}
	for _, e := range entries {
		x.add(e)
	}
	return x
}

func (x *ledgerIndex) add(e ledger.Entry) {
	e.Seq = int64(len(x.entries) + 1)
	x.entries = append(x.entries, e)
	x.sources[e.Source], x.keys[e.Key] = true, true
	if e.Kind == ledger.Withdraw {
		x.withdrawn[e.Target] = true
	}
}

func (x *ledgerIndex) all() iter.Seq[*ledger.Entry] {
	return func(yield func(*ledger.Entry) bool) {
		for i := range x.entries {
			if !yield(&x.entries[i]) {
				return
			}
		}
	}
}

// last returns the latest entry that matches, or nil.
func (x *ledgerIndex) last(match func(*ledger.Entry) bool) *ledger.Entry {
	for i := len(x.entries) - 1; i >= 0; i-- {
		if match(&x.entries[i]) {
			return &x.entries[i]
		}
	}
	return nil
}

// has reports whether a signal led to an entry of the kind.
func (x *ledgerIndex) has(source string, kind ledger.Kind) bool {
	return x.last(func(e *ledger.Entry) bool { return e.Source == source && e.Kind == kind }) != nil
}

// commitOf returns the entry that says where a source's decision was written, or nil.
func (x *ledgerIndex) commitOf(source string) *ledger.Entry {
	return x.last(func(e *ledger.Entry) bool { return e.Kind == ledger.Commit && e.Target == source })
}
