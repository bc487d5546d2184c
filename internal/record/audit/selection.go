package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"specwarrant/internal/record/ledger"
)

// Flaw says why a ledger or an export cannot be trusted. Any other error means
// only that it could not be read.
type Flaw string

func (f Flaw) Error() string { return string(f) }

func flawf(format string, args ...any) error { return Flaw(fmt.Sprintf(format, args...)) }

// Ledger is where entries are stored.
type Ledger interface {
	Chains(ctx context.Context) ([]ledger.Chain, error)
	Records(ctx context.Context, tip ledger.Tip, visit func(ledger.Record) error) error
}

// Selection is the part of the ledger that a Filter chose at one moment. What
// a server appends afterwards is not in it.
type Selection struct {
	Chains []ledger.Chain
	filter Filter
	at     time.Time
	db     Ledger
}

// Select fails if f names a repository that db does not know, since an empty
// answer to a mistyped name would pass for a clean record.
func Select(ctx context.Context, db Ledger, f Filter) (*Selection, error) {
	at := time.Now().UTC().Truncate(time.Second)
	chains, err := db.Chains(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	if f.Repo != "" {
		chains = slices.DeleteFunc(chains, func(c ledger.Chain) bool { return !names(f.Repo, c.Name, c.Repo) })
		if len(chains) == 0 {
			return nil, fmt.Errorf("the ledger knows no repository %s: give its current OWNER/NAME, or its id", f.Repo)
		}
	}
	return &Selection{Chains: chains, filter: f, at: at, db: db}, nil
}

// Each visits the selected entries, by repository and then in order. It checks
// the whole of each chain, selected or not, and stops at the first Flaw.
func (s *Selection) Each(ctx context.Context, visit func(ledger.Entry) error) error {
	for _, c := range s.Chains {
		if err := s.walk(ctx, c, func(e ledger.Entry, _ ledger.Record) error { return visit(e) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *Selection) walk(ctx context.Context, c ledger.Chain, visit func(ledger.Entry, ledger.Record) error) error {
	tip := ledger.Tip{Repo: c.Repo}
	damaged := func(why any) error {
		return flawf("the ledger of %s is damaged at entry %d (%v): keep a copy, and restore a backup",
			repoName(c.Name, c.Repo), tip.Seq+1, why)
	}
	err := s.db.Records(ctx, c.Tip, func(r ledger.Record) error {
		e, err := r.Open()
		if err == nil {
			err = tip.Precedes(e)
		}
		if err == nil && e.Seq == c.Seq && e.Hash != c.Hash {
			return damaged("the last entry was replaced")
		}
		if err != nil {
			return damaged(err)
		}
		tip = e.Tip()
		if !s.filter.matches(e) {
			return nil
		}
		return visit(e, r)
	})
	if err == nil && tip != c.Tip {
		return damaged(fmt.Sprintf("it is cut off, and had %d entries", c.Seq))
	}
	return err
}

func repoName(name string, id int64) string { return cmp.Or(name, fmt.Sprint("repository ", id)) }
