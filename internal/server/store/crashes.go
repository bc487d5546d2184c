package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// errCrashed marks a run that panicked or used up its time.
var errCrashed = errors.New("the task did not finish")

// Few keys ever crash, so the count is a value of its own and no column. Each crash is a failed attempt too,
// which spares all other runs the read.
func crashesName(key JobKey) string {
	return fmt.Sprintf("crashes:%d:%s:%q", key.Repo, key.Kind, key.Key)
}

func (t *tx) crashes(ctx context.Context, p *jobRow) (int, error) {
	if p.attempt == 0 {
		return 0, nil
	}
	count, err := t.value(ctx, crashesName(p.JobKey))
	if err != nil || count == nil {
		return 0, err
	}
	return strconv.Atoi(string(count))
}

// addCrash counts a crash, and with it a failed attempt. The caller saves p.
func (t *tx) addCrash(ctx context.Context, p *jobRow) error {
	count, err := t.crashes(ctx, p)
	if err != nil {
		return err
	}
	p.attempt++
	return t.exec(ctx, insertValue+`DO UPDATE SET value = $2`, crashesName(p.JobKey), []byte(strconv.Itoa(count+1)))
}

// countResult brings the counts of failures and crashes up to date with a run's result. The caller saves p.
func (t *tx) countResult(ctx context.Context, p *jobRow, r run, result error) error {
	postponed := result != nil && !failed(result)
	switch {
	case errors.Is(result, errCrashed):
		return t.addCrash(ctx, p)
	case postponed && r.Crashes > 0:
		return nil // it has not shown that it can finish
	case failed(result):
		p.attempt++
	default:
		p.attempt = 0
	}
	if r.Crashes == 0 {
		return nil
	}
	return t.exec(ctx, `DELETE FROM server_values WHERE name = $1`, crashesName(p.JobKey))
}
