package store

import (
	"context"
	"time"

	"specwarrant/internal/record/event"
)

// samePush is how far apart two reports of one push may be dated.
const samePush = 5 * time.Minute

// Pushes returns a branch's pushes, by At and then by arrival.
func (s *Store) Pushes(ctx context.Context, headRepo int64, branch string) ([]event.Push, error) {
	var (
		all []event.Push
		p   event.Push
		at  int64
	)
	err := s.read.each(ctx, `SELECT before_sha, after_sha, by_id, by_login, by_bot, at FROM pushes
		WHERE repo = $1 AND branch = $2 ORDER BY at, seq`, args{headRepo, indexable(branch)},
		[]any{&p.Before, &p.After, &p.By.ID, &p.By.Login, &p.By.Bot, &at}, func() {
			p.At = fromMillis(at)
			all = append(all, p)
		})
	return all, err
}

// AddPushes records pushes. Reports of the same Before and After within five
// minutes are one push, unless they name different pushers: no pusher is ever
// hidden behind another. It gets the latest At, since a push that is dated too
// early could pass for one that an approver saw.
func (s *Store) AddPushes(ctx context.Context, headRepo int64, branch string, pushes []event.Push) error {
	return s.writer.write(ctx, lockRepos(headRepo), func(ctx context.Context, t *tx) error {
		for _, p := range pushes {
			if err := t.addPush(ctx, BranchPush{headRepo, branch, p}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *tx) addPush(ctx context.Context, p BranchPush) error {
	var (
		branch, at = indexable(p.Branch), p.At.UnixMilli()
		window     = samePush.Milliseconds()
		seq, first int64
		by         = p.By
	)
	known, err := t.row(ctx, `SELECT seq, at, by_id, by_login, by_bot FROM pushes
		WHERE repo = $1 AND branch = $2 AND after_sha = $3 AND before_sha = $4 AND at BETWEEN $5 AND $6
			AND (by_id IN (0, CAST($7 AS BIGINT)) OR CAST($7 AS BIGINT) = 0)
		ORDER BY at LIMIT 1`, args{p.HeadRepo, branch, p.After, p.Before, at - window, at + window, p.By.ID},
		&seq, &first, &by.ID, &by.Login, &by.Bot)
	if err != nil {
		return err
	}
	if !known {
		return t.exec(ctx, `INSERT INTO pushes
				(repo, branch, seq, before_sha, after_sha, by_id, by_login, by_bot, at, stored)
			VALUES ($1, $2, (SELECT coalesce(max(seq), 0) + 1 FROM pushes WHERE repo = $1 AND branch = $2),
				$3, $4, $5, $6, $7, $8, $9)`,
			p.HeadRepo, branch, p.Before, p.After, by.ID, by.Login, by.Bot, at, t.now)
	}
	if by.ID == 0 {
		by = p.By
	}
	return t.exec(ctx, `UPDATE pushes SET at = $4, by_id = $5, by_login = $6, by_bot = $7
		WHERE repo = $1 AND branch = $2 AND seq = $3`, p.HeadRepo, branch, seq, max(at, first), by.ID, by.Login, by.Bot)
}
