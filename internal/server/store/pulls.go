package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"specwarrant/internal/record/event"
)

// Unjudged is the Severity of a pull that only a Notice has told of.
const Unjudged = 1

// PullState is what the reconciler last made of a pull request.
type PullState struct {
	Repo              int64
	Number            int
	Open              bool
	Head, Base, Check string
	// Severity is 0 for a green pull, which is served ahead of the others.
	Severity int
	// Data is the reconciler's own.
	Data []byte
}

// PullRecord is all that the store knows of a pull request.
type PullRecord struct {
	PullState
	// Signals are in the order of their arrival.
	Signals []event.Signal
	// Notice is the newest, by UpdatedAt and then by arrival.
	Notice Notice
	// Epoch grows when what is cached about the installation's people goes stale.
	Epoch int64
	// Summary is as the last pass left it, and StoredReport is the digest of the report that is stored.
	Summary      Summary
	StoredReport string
}

func (p *PullState) fields() []any {
	return []any{&p.Repo, &p.Number, &p.Open, &p.Head, &p.Base, &p.Check, &p.Severity, &p.Data}
}

// Pull reads one consistent record. An unknown pull has only Repo and Number in
// its state.
func (s *Store) Pull(ctx context.Context, repo int64, number int) (PullRecord, error) {
	var (
		r        PullRecord
		noticeAt sql.NullInt64
		signals  []byte
		summary  storedSummary
	)
	_, err := s.read.row(ctx, `SELECT asked.repo, asked.number, coalesce(open, FALSE), coalesce(head, ''),
			coalesce(base, ''), coalesce(check_name, ''), coalesce(severity, 0), data,
			notice_at, coalesce(notice_head, ''), coalesce(notice_base, ''), coalesce(notice_stack, ''),
			coalesce((SELECT epoch FROM repos JOIN installations i ON i.id = installation WHERE repos.id = $1), 0),
			(SELECT '[' || string_agg(body, ',' ORDER BY seq) || ']' FROM signals WHERE repo = $1 AND pr = $2),
			coalesce(standing, ''), opened, summary, coalesce((SELECT digest FROM reports WHERE repo = $1 AND number = $2), '')
		FROM (SELECT CAST($1 AS BIGINT) AS repo, CAST($2 AS BIGINT) AS number) AS asked
		LEFT JOIN pulls ON pulls.repo = $1 AND pulls.number = $2`, args{repo, number},
		append(r.fields(), &noticeAt, &r.Notice.Head, &r.Notice.Base, &r.Notice.Stack, &r.Epoch, &signals,
			&summary.standing, &summary.opened, &summary.summary, &r.StoredReport)...)
	if err == nil && signals != nil {
		err = json.Unmarshal(signals, &r.Signals)
	}
	if err != nil {
		return PullRecord{}, fmt.Errorf("read pull %d: %w", number, err)
	}
	r.Summary, _ = summary.decode() // No verdict rests on it, and the pass writes another.
	if noticeAt.Valid {
		r.Notice.PR, r.Notice.UpdatedAt = number, fromMillis(noticeAt.Int64)
	}
	return r, nil
}

// LastTouched returns when any pull was last saved or heard of, or zero if there is none.
func (s *Store) LastTouched(ctx context.Context) (time.Time, error) {
	var last sql.NullInt64
	if _, err := s.read.row(ctx, `SELECT max(touched) FROM pulls`, nil, &last); err != nil || !last.Valid {
		return time.Time{}, err
	}
	return fromMillis(last.Int64), nil
}

const selectOpenPulls = `SELECT repo, number, open, head, base, check_name, severity, data
	FROM pulls WHERE repo = $1 AND open = TRUE `

// The "+ 0" keeps SQLite from walking all of a repository's pulls for their order.
const byNumber = `ORDER BY number + 0`

// OpenPulls returns a repository's open pulls, by number.
func (s *Store) OpenPulls(ctx context.Context, repo int64) ([]PullState, error) {
	return list(ctx, s.read, (*PullState).fields, selectOpenPulls+byNumber, repo)
}

// PullsAt returns the open pulls whose saved head is head, by number.
func (s *Store) PullsAt(ctx context.Context, repo int64, head string) ([]PullState, error) {
	return list(ctx, s.read, (*PullState).fields, selectOpenPulls+`AND head = $2 `+byNumber, repo, head)
}

// StackedOn returns the keys of the open pulls that are in a stack, right above a branch.
func (s *Store) StackedOn(ctx context.Context, repo int64, branch string) ([]JobKey, error) {
	return s.read.keys(ctx, `SELECT repo, 'pull', CAST(number AS TEXT) FROM pulls
		WHERE repo = $1 AND open = TRUE AND notice_base = $2 AND notice_stack NOT IN ('', $2)`, repo, branch)
}

// NoteStack records the stack that a read has shown a pull to be in, or that it is in none, in place of what its last notice said.
func (s *Store) NoteStack(ctx context.Context, repo int64, n Notice) error {
	return s.writer.exec(ctx, lockRepos(repo), `INSERT INTO pulls
			(repo, number, open, head, base, notice_base, notice_stack, severity, touched)
		VALUES ($1, $2, TRUE, $3, $4, $4, $5, $6, $7)
		ON CONFLICT (repo, number) DO UPDATE SET notice_base = $4, notice_stack = $5`,
		repo, n.PR, n.Head, n.Base, n.Stack, Unjudged, time.Now().UnixMilli())
}

func (t *tx) addNotice(ctx context.Context, repo int64, n Notice) error {
	return t.exec(ctx, `INSERT INTO pulls
			(repo, number, open, head, base, notice_head, notice_base, notice_stack, notice_at, severity, touched)
		VALUES ($1, $2, TRUE, $3, $4, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (repo, number) DO UPDATE SET
			notice_head = $3, notice_base = $4, notice_stack = $5, notice_at = $6, touched = $8
		WHERE pulls.notice_at IS NULL OR pulls.notice_at <= $6`,
		repo, n.PR, n.Head, n.Base, n.Stack, n.UpdatedAt.UnixMilli(), Unjudged, t.now)
}

func (t *tx) addSignal(ctx context.Context, repo int64, s PullSignal) error {
	body, err := json.Marshal(s.Signal)
	if err != nil {
		return err
	}
	return t.exec(ctx, `INSERT INTO signals (repo, pr, seq, at, body)
		VALUES ($1, $2, (SELECT coalesce(max(seq), 0) + 1 FROM signals WHERE repo = $1 AND pr = $2), $3, $4)`,
		repo, s.PR, t.now, string(body))
}

func fromMillis(ms int64) time.Time { return time.UnixMilli(ms).UTC() }
