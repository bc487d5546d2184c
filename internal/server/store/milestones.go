package store

import (
	"context"
	"fmt"
	"time"

	"specwarrant/internal/record/audit"
	"specwarrant/internal/record/ledger"
)

// The kinds of milestone. They are stored.
const (
	milestoneApproval   = "approval"
	milestoneOverride   = "override"
	milestoneWaiver     = "waiver"
	milestoneNoSpec     = "no-spec"
	milestoneWouldPass  = "would-pass"
	milestoneWouldBlock = "would-block"
)

// milestoneOf returns "" for an entry that is not counted.
func milestoneOf(e ledger.Entry) string {
	switch {
	case e.Kind == ledger.Warrant:
		return milestoneApproval
	case e.Kind == ledger.Override:
		return milestoneOverride
	case e.Kind == ledger.Waive:
		return milestoneWaiver
	case e.Kind == ledger.NoSpec:
		return milestoneNoSpec
	case e.Receipt == nil || e.Receipt.Mode != "observe":
		return ""
	case audit.OutcomeOf(e.Receipt) == audit.WouldBlock:
		return milestoneWouldBlock
	}
	return milestoneWouldPass
}

// Totals is what some repositories' ledgers hold for a period.
type Totals struct {
	// ToApproval holds, in no order, the time from the opening of a pull request to its first
	// approved spec. It leaves out a pull request that was closed before there were summaries.
	ToApproval                  []time.Duration
	Overrides, Waivers, NoSpecs int
	// Observed counts the merges in observe mode, and WouldBlock those of them that did not pass.
	Observed, WouldBlock int
}

// Totals counts the decisions made since a time.
func (r Reports) Totals(ctx context.Context, repos []Repo, since time.Time) (Totals, error) {
	var (
		t     Totals
		kind  string
		n     int
		taken int64
	)
	ids := repoIDs(repos)
	if err := r.indexLedgers(ctx, ids); err != nil {
		return t, fmt.Errorf("index the ledger: %w", err)
	}
	counts, period := map[string]int{}, args{ids, since.UnixMilli()}
	err := r.s.read.each(ctx, `SELECT kind, count(*) FROM milestones WHERE `+r.inRepos("repo")+` AND at >= $2 GROUP BY kind`,
		period, []any{&kind, &n}, func() { counts[kind] = n })
	if err == nil {
		err = r.s.read.each(ctx, `SELECT m.at - p.opened FROM milestones m JOIN pulls p ON p.repo = m.repo AND p.number = m.pr
			WHERE `+r.inRepos("m.repo")+` AND m.at >= $2 AND m.kind = 'approval' AND p.opened IS NOT NULL`,
			period, []any{&taken}, func() { t.ToApproval = append(t.ToApproval, time.Duration(max(taken, 0))*time.Millisecond) })
	}
	if err != nil {
		return Totals{}, fmt.Errorf("count the decisions: %w", err)
	}
	t.Overrides, t.Waivers, t.NoSpecs = counts[milestoneOverride], counts[milestoneWaiver], counts[milestoneNoSpec]
	t.WouldBlock, t.Observed = counts[milestoneWouldBlock], counts[milestoneWouldBlock]+counts[milestoneWouldPass]
	return t, nil
}

// indexPage is how many entries one write indexes, which bounds the time that it keeps a pass's write waiting.
const indexPage = 500

// indexLedgers reads the entries that are newer than their milestones. It is left to the reader, so that
// no verdict pays for it, and so that an earlier release's entries are counted like any others.
func (r Reports) indexLedgers(ctx context.Context, ids string) error {
	type unread struct{ repo, after, tip int64 }
	behind, err := list(ctx, r.s.read, func(u *unread) []any { return []any{&u.repo, &u.after, &u.tip} },
		`SELECT tips.repo, coalesce(done.seq, 0), tips.seq FROM tips LEFT JOIN milestone_tips done ON done.repo = tips.repo
		WHERE `+r.inRepos("tips.repo")+` AND tips.seq > coalesce(done.seq, 0)`, ids)
	if err != nil {
		return err
	}
	for _, u := range behind {
		for after := u.after; after < u.tip; after += indexPage {
			if err := r.indexEntries(ctx, u.repo, after, min(after+indexPage, u.tip)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r Reports) indexEntries(ctx context.Context, repo, after, last int64) error {
	records, err := list(ctx, r.s.read, recordFields,
		`SELECT body, hash FROM ledger WHERE repo = $1 AND seq > $2 AND seq <= $3 ORDER BY seq`, repo, after, last)
	if err != nil {
		return err
	}
	var counted []ledger.Entry
	for _, record := range records {
		e, err := record.Open()
		if err != nil {
			return fmt.Errorf("%w (`specwarrant audit` names it)", err)
		}
		if milestoneOf(e) != "" {
			counted = append(counted, e)
		}
	}
	// What a power cut loses is read again, so the write does not wait for the disk.
	return r.s.writer.write(ctx, txOptions{repos: []int64{repo}, redoable: true}, func(ctx context.Context, t *tx) error {
		for _, e := range counted {
			err := t.exec(ctx, `INSERT INTO milestones (repo, seq, kind, pr, at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
				repo, e.Seq, milestoneOf(e), e.PR, e.At.UnixMilli())
			if err != nil {
				return err
			}
		}
		return t.exec(ctx, `INSERT INTO milestone_tips (repo, seq) VALUES ($1, $2)
			ON CONFLICT (repo) DO UPDATE SET seq = $2 WHERE milestone_tips.seq < $2`, repo, last)
	})
}
