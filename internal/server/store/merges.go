package store

import (
	"context"
	"fmt"

	"specwarrant/internal/record/ledger"
)

// Merges reads the ledger's Merge entries.
type Merges struct{ read querier }

// MergesOf reads the merges in a store.
func MergesOf(s *Store) Merges { return Merges{s.read} }

// fromMerges selects by the key that ledger.KeyOf gives a merge, as the ledger has no column for the kind.
const fromMerges = `FROM ledger WHERE repo = $1 AND key LIKE '% merge:% merge'`

// Count says how many merges a repository's ledger holds.
func (m Merges) Count(ctx context.Context, repo int64) (count int, err error) {
	if _, err := m.read.row(ctx, `SELECT count(*) `+fromMerges, args{repo}, &count); err != nil {
		return 0, fmt.Errorf("count the ledger's merges: %w", err)
	}
	return count, nil
}

// WithSpecs returns the receipts of the merges that held a spec, in the order in which they were recorded.
func (m Merges) WithSpecs(ctx context.Context, repo int64) ([]ledger.Receipt, error) {
	var (
		receipts []ledger.Receipt
		record   ledger.Record
		damage   error
	)
	err := m.read.each(ctx, `SELECT body, hash `+fromMerges+` ORDER BY seq`, args{repo}, recordFields(&record), func() {
		e, err := record.Open()
		if err != nil {
			damage = err
		} else if e.Receipt != nil && len(e.Receipt.Specs) > 0 {
			receipts = append(receipts, *e.Receipt)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("read the ledger's merges: %w", err)
	}
	if damage != nil {
		return nil, fmt.Errorf("read the ledger (`specwarrant audit` names the damaged entry): %w", damage)
	}
	return receipts, nil
}
