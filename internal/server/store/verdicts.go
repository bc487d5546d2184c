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
	type row struct {
		body  []byte
		spent int64
	}
	// One statement reads both, so that a verdict is never seen apart from its tokens.
	rows, err := list(ctx, s.read, func(r *row) []any { return []any{&r.body, &r.spent} }, `SELECT body, spent FROM (
			SELECT at, key, body, CAST(0 AS BIGINT) AS spent FROM verdicts WHERE repo = $1 AND pr = $2
			UNION ALL SELECT at, key, body, 0 FROM verdicts WHERE repo = $1 AND code = $3 AND pr <> $2
			UNION ALL SELECT 0, '', NULL, spent FROM tokens WHERE repo = $1 AND pr = $2
		) AS found ORDER BY at, key`, repo, pr, code)
	if err != nil {
		return nil, 0, fmt.Errorf("read verdicts: %w", err)
	}
	verdicts = make([]coverage.Verdict, 0, len(rows))
	for _, r := range rows {
		spent += r.spent
		if r.body == nil {
			continue
		}
		var v coverage.Verdict
		if err := json.Unmarshal(r.body, &v); err != nil {
			return nil, 0, fmt.Errorf("read verdicts: %w", err)
		}
		verdicts = append(verdicts, v)
	}
	return verdicts, spent, nil
}

const addTokens = `INSERT INTO tokens (repo, pr, spent) VALUES ($1, $2, $3)
	ON CONFLICT (repo, pr) DO UPDATE SET spent = tokens.spent + $3`

// PutVerdict keeps the first verdict for each Key, and counts the verdict's tokens in the same write.
func (s *Store) PutVerdict(ctx context.Context, repo int64, v coverage.Verdict) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return s.writer.write(ctx, lockRepos(repo), func(ctx context.Context, t *tx) error {
		if err := t.exec(ctx, addTokens, repo, v.PR, v.Tokens); err != nil {
			return err
		}
		return t.exec(ctx, `INSERT INTO verdicts (repo, key, pr, code, at, body)
			VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
			repo, indexable(v.Key), v.PR, v.Code, time.Now().UnixMilli(), string(body))
	})
}

// ForgetModelErrors removes the record of each review of a code change that gave no answer, so that
// the model can be asked again. Its answers stay, and so does the count of tokens.
func ForgetModelErrors(ctx context.Context, s *Store, repo int64, code string) error {
	// JSON escapes the quotes inside a string, so no reason or citation can match.
	errored := `%"outcome":"` + string(coverage.Errored) + `"%`
	return s.writer.exec(ctx, lockRepos(repo), `DELETE FROM verdicts WHERE repo = $1 AND code = $2 AND body LIKE $3`, repo, code, errored)
}

// AddTokens counts what a pull request has spent on a review that gave no verdict.
func (s *Store) AddTokens(ctx context.Context, repo int64, pr int, n int64) error {
	return s.writer.exec(ctx, lockRepos(repo), addTokens, repo, pr, n)
}
