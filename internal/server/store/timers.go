package store

import (
	"context"
	"time"

	"github.com/riverqueue/river"
)

// dueMillis rounds up, so that nothing fires before its time.
func dueMillis(t time.Time) int64 { return t.Add(time.Millisecond - 1).UnixMilli() }

// timerArgs is the River job that fires the timers that are due At. It starts at
// once and snoozes, because River may hold a newly scheduled job for five seconds.
type timerArgs struct {
	At int64 `json:"at"`
}

func (timerArgs) Kind() string { return "timer" }

// addTimer keeps a row beside the River job, so that equal timers fire once and
// rescue can find one whose job died with its worker.
func (t *tx) addTimer(ctx context.Context, key JobKey, at int64) error {
	added, err := t.changed(ctx, `INSERT INTO timers (repo, kind, key, at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		key.Repo, key.Kind, key.Key, at)
	if added {
		t.riverJobs = append(t.riverJobs, river.InsertManyParams{Args: timerArgs{at}, InsertOpts: internalJob()})
	}
	return err
}

func (w *worker) workTimer(ctx context.Context, job *river.Job[timerArgs]) error {
	if wait := time.Until(fromMillis(job.Args.At)); wait > 0 {
		return river.JobSnooze(wait)
	}
	return w.store.writer.write(ctx, allBookkeeping, fireTimers)
}

func fireTimers(ctx context.Context, t *tx) error {
	due, err := t.keys(ctx, `DELETE FROM timers WHERE at <= $1 RETURNING repo, kind, key`, t.now)
	if err != nil {
		return err
	}
	return t.enqueueAll(ctx, jobsFor(due), "")
}
