package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"specwarrant/internal/record/ledger"
)

// ErrStale means that the ledger has moved on since it was read: read it again,
// and decide again.
var ErrStale = errors.New("the ledger has changed since it was read")

// Filter selects a repository's entries that have the PR, or one of the Claims,
// or one of the Digests. Zero and empty values match nothing.
type Filter struct {
	Repo            int64
	PR              int
	Claims, Digests []string
}

// matching lists the Seqs above $5 that a Filter selects, from three indexes.
const matching = `SELECT seq FROM ledger WHERE repo = $1 AND pr = $2 AND pr <> 0 AND seq > $5
	UNION ALL SELECT seq FROM ledger WHERE repo = $1 AND claim = ANY($3) AND seq > $5
	UNION ALL SELECT seq FROM ledger WHERE repo = $1 AND digest = ANY($4) AND seq > $5`

func (f Filter) after(seq int64) args {
	return args{f.Repo, f.PR, searchable(f.Claims), searchable(f.Digests), seq}
}

func recordFields(r *ledger.Record) []any { return []any{&r.Body, &r.Hash} }

// Ledger returns the entries that f selects, by Seq. It fails rather than
// return one that no longer matches its hash.
func (s *Store) Ledger(ctx context.Context, f Filter) ([]ledger.Entry, error) {
	records, err := list(ctx, s.read, recordFields,
		`SELECT body, hash FROM ledger WHERE repo = $1 AND seq IN (`+matching+`) ORDER BY seq`, f.after(0)...)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	entries := make([]ledger.Entry, len(records))
	for i, r := range records {
		entries[i], err = r.Open()
		if err != nil {
			return nil, fmt.Errorf("read the ledger (`specwarrant audit` names the damaged entry): %w", err)
		}
	}
	return entries, nil
}

// Append chains the entries whose Keys are new, and returns those as Ledger
// would. It fails with ErrStale if f selects an entry after seen. The same
// transaction enqueues the jobs in also, and every key but f's own pull that is
// linked to a new entry's Claim, Digest or PR.
func (s *Store) Append(ctx context.Context, f Filter, seen int64, entries []ledger.Entry, also ...Job) ([]ledger.Entry, error) {
	var (
		added []ledger.Entry
		stale bool
	)
	err := s.writer.write(ctx, lockJobs(also, f.Repo), func(ctx context.Context, t *tx) (err error) {
		var newer int64
		stale, err = t.row(ctx, matching+` LIMIT 1`, f.after(seen), &newer)
		if err != nil || stale {
			return err
		}
		added, err = t.chain(ctx, f.Repo, entries)
		if err != nil {
			return err
		}
		var names []string
		for _, e := range added {
			names = append(names, e.Claim, e.Digest, PullLink(e.PR))
		}
		linked, err := t.linked(ctx, f.Repo, names)
		if err != nil {
			return err
		}
		own := PullKey(f.Repo, f.PR)
		linked = slices.DeleteFunc(linked, func(key JobKey) bool { return key == own })
		return t.enqueueAll(ctx, slices.Concat(also, jobsFor(linked)), "")
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("append to the ledger: %w", err)
	case stale:
		return nil, ErrStale
	}
	return added, nil
}

func (t *tx) chain(ctx context.Context, repoID int64, entries []ledger.Entry) (added []ledger.Entry, err error) {
	repo, named, err := t.repo(ctx, repoID)
	if err != nil {
		return nil, err
	}
	tip := ledger.Tip{Repo: repoID}
	if _, err := t.row(ctx, `SELECT seq, hash FROM tips WHERE repo = $1`, args{repoID}, &tip.Seq, &tip.Hash); err != nil {
		return nil, err
	}
	for _, e := range entries {
		if named {
			e.RepoName = repo.FullName()
		}
		stored, fresh, err := t.addEntry(ctx, tip, e)
		if err != nil {
			return nil, err
		}
		if fresh {
			added, tip = append(added, stored), stored.Tip()
		}
	}
	if len(added) == 0 {
		return nil, nil
	}
	return added, t.exec(ctx, `INSERT INTO tips (repo, seq, hash) VALUES ($1, $2, $3)
		ON CONFLICT (repo) DO UPDATE SET seq = $2, hash = $3`, repoID, tip.Seq, tip.Hash)
}

func (t *tx) addEntry(ctx context.Context, tip ledger.Tip, e ledger.Entry) (stored ledger.Entry, fresh bool, err error) {
	if e.Key == "" {
		return stored, false, fmt.Errorf("a %s entry has no key", e.Kind)
	}
	key := indexable(e.Key)
	var seq int64
	known, err := t.row(ctx, `SELECT seq FROM ledger WHERE repo = $1 AND key = $2`, args{tip.Repo, key}, &seq)
	if err != nil || known {
		return stored, false, err
	}
	record, err := tip.Seal(e)
	if err != nil {
		return stored, false, err
	}
	stored, err = record.Open()
	if err != nil {
		return stored, false, err
	}
	return stored, true, t.exec(ctx, `INSERT INTO ledger (repo, seq, key, pr, claim, digest, hash, body)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		tip.Repo, stored.Seq, key, e.PR, indexable(e.Claim), indexable(e.Digest), record.Hash, record.Body)
}

// Chain is a repository's ledger as it stood at one moment.
type Chain = ledger.Chain

// Chains lists the repositories that are known or have a ledger, by ID.
func (s *Store) Chains(ctx context.Context) ([]Chain, error) {
	return list(ctx, s.read, func(c *Chain) []any { return []any{&c.Repo, &c.Seq, &c.Hash, &c.Name} },
		`SELECT known.id, coalesce(seq, 0), coalesce(hash, ''), coalesce(owner || '/' || name, '')
		FROM (SELECT id FROM repos UNION SELECT repo FROM tips) AS known
		LEFT JOIN tips ON tips.repo = known.id LEFT JOIN repos ON repos.id = known.id ORDER BY known.id`)
}

// Records visits a chain's records in order, up to tip, without checking them.
// It reads a page at a time, and holds nothing open while visit runs.
func (s *Store) Records(ctx context.Context, tip ledger.Tip, visit func(ledger.Record) error) error {
	const page = 500
	for after := int64(0); after < tip.Seq; after += page {
		records, err := list(ctx, s.read, recordFields, `SELECT body, hash FROM ledger
			WHERE repo = $1 AND seq > $2 AND seq <= $3 ORDER BY seq`, tip.Repo, after, min(after+page, tip.Seq))
		if err != nil {
			return fmt.Errorf("read the ledger: %w", err)
		}
		for _, r := range records {
			if err := visit(r); err != nil {
				return err
			}
		}
	}
	return nil
}
