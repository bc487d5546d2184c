package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

// overdue selects the rows whose lease ended by $1, or whose retry was due by $2.
const overdue = ` FROM subjects WHERE state IN ('queued', 'running') AND deadline <= $1 OR state = 'waiting' AND deadline <= $2`

// rescue dispatches again the work whose River job died with its worker. With
// ahead above zero it also takes the leases that end within that time.
//
// River's own rescuer looks every 30 s, and only at jobs that have outrun their
// timeout, which is two minutes for a pull request. With this one, `make bench`
// has every check right within 7 s of the restart after kill -9.
func (w *worker) rescue(ctx context.Context, ahead time.Duration) error {
	// Reading first spares an idle server the lock on all repositories.
	needed, err := w.store.read.row(ctx, `SELECT 1 FROM subjects WHERE state IN ('queued', 'running', 'waiting')
		UNION ALL SELECT 1 FROM timers WHERE at <= $1 LIMIT 1`, args{time.Now().UnixMilli()}, new(int))
	if err != nil || !needed {
		return err
	}
	return w.store.writer.write(ctx, allBookkeeping, func(ctx context.Context, t *tx) error {
		rows, err := list(ctx, t.querier, func(p *jobRow) []any { return append(p.fields(), &p.state, &p.fencingToken) },
			`SELECT repo, kind, key, state, ticket`+overdue, t.shared+ahead.Milliseconds(), t.now)
		if err == nil && len(rows) > 0 {
			err = w.requeueLost(ctx, t, rows)
		}
		if err != nil {
			return err
		}
		return fireTimers(ctx, t)
	})
}

// requeueLost leaves alone the rows whose River job still waits for a worker, so
// that they keep their place. One beyond River's longest list only loses its place.
func (w *worker) requeueLost(ctx context.Context, t *tx, rows []jobRow) error {
	available, err := w.store.writer.river.JobListTx(ctx, t.sqlTx,
		river.NewJobListParams().Kinds(dispatchArgs{}.Kind()).States(rivertype.JobStateAvailable).First(10_000))
	if err != nil {
		return err
	}
	pending := map[int64]bool{}
	for _, job := range available.Jobs {
		var a dispatchArgs
		if err := json.Unmarshal(job.EncodedArgs, &a); err != nil {
			return err
		}
		pending[a.FencingToken] = true
	}
	for _, p := range rows {
		if pending[p.fencingToken] {
			continue
		}
		if err := t.requeue(ctx, p.JobKey, p.state); err != nil {
			return err
		}
	}
	return nil
}
