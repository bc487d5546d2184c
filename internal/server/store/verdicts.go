package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"specwarrant/internal/format/coverage"
)

// Verdicts returns, oldest first, the verdicts given on a pull request or on the
// same code change elsewhere, and the tokens that the pull request has spent.
func (s *Store) Verdicts(ctx context.Context, repo int64, pr int, code string) (verdicts []coverage.Verdict, spent int64, err error) {
	bodies, err := list(ctx, s.read, column[[]byte], `SELECT body FROM (
			SELECT at, key, body FROM verdicts WHERE repo = $1 AND pr = $2
			UNION ALL SELECT at, key, body FROM verdicts WHERE repo = $1 AND code = $3 AND pr <> $2
		) AS found ORDER BY at, key`, repo, pr, code)
	if err != nil {
		return nil, 0, fmt.Errorf("read verdicts: %w", err)
	}
	verdicts = make([]coverage.Verdict, len(bodies))
	for i, body := range bodies {
		if err := json.Unmarshal(body, &verdicts[i]); err != nil {
			return nil, 0, fmt.Errorf("read verdicts: %w", err)
		}
	}
	_, err = s.read.row(ctx, `SELECT spent FROM tokens WHERE repo = $1 AND pr = $2`, args{repo, pr}, &spent)
	return verdicts, spent, err
}

// PutVerdict keeps the first verdict for each Key. It does not count the
// verdict's tokens: AddTokens does.
func (s *Store) PutVerdict(ctx context.Context, repo int64, v coverage.Verdict) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return s.writeOne(ctx, repoScope(repo), `INSERT INTO verdicts (repo, key, pr, code, at, body)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		repo, indexable(v.Key), v.PR, v.Code, time.Now().UnixMilli(), string(body))
}

// AddTokens adds to what a pull request has spent on the model.
func (s *Store) AddTokens(ctx context.Context, repo int64, pr int, n int64) error {
	return s.writeOne(ctx, repoScope(repo), `INSERT INTO tokens (repo, pr, spent) VALUES ($1, $2, $3)
		ON CONFLICT (repo, pr) DO UPDATE SET spent = tokens.spent + $3`, repo, pr, n)
}
