package store

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"time"

	"github.com/riverqueue/river"
)

// stopGrace is how long running tasks may go on once Run is told to stop.
const stopGrace = 2 * time.Second

// Run works jobs until ctx ends. Running tasks then get two seconds before they
// are cancelled, and those cut short run again on the next start or on another
// replica. A store has one Run at a time.
func (s *Store) Run(ctx context.Context, handlers map[Kind]Handler) error {
	if s.cfg.ReadOnly {
		return ErrClosed
	}
	w := &worker{store: s, handlers: handlers}
	client, err := w.newClient()
	if err != nil {
		return fmt.Errorf("set up the workers: %w", err)
	}
	// The database may be restarting just as this process starts.
	for err := w.start(ctx, client); err != nil; err = w.start(ctx, client) {
		w.warn(ctx, "cannot start the workers yet", err)
		if !sleep(ctx, time.Second) {
			return nil
		}
	}
	for sleep(ctx, s.cfg.Lease/6) {
		w.warn(ctx, "cannot look for abandoned tasks", w.rescue(ctx, 0))
	}
	<-client.Stopped()
	return nil
}

func (w *worker) start(ctx context.Context, client *river.Client[*sql.Tx]) error {
	// Where no other process can be working, every lease belongs to one that died.
	if w.store.engine.alone {
		if err := w.rescue(ctx, math.MaxInt64); err != nil {
			return err
		}
	}
	// Events may have been missed while nothing served. River's RunOnStart would wait
	// up to 15 s for a killed leader's term to end, where recovery now takes under 7 s.
	if err := w.store.writer.write(ctx, allBookkeeping, w.enqueueSweeps); err != nil {
		return err
	}
	return client.Start(ctx)
}

func riverConfig(cfg Config) *river.Config {
	return &river.Config{
		Logger: bridge(cfg.Log),
		// A busy queue fetches its jobs in batches, at most this often.
		FetchCooldown: 2 * time.Millisecond,
		// Only a poll finds a job whose snooze has ended, so this is how late a retry can be.
		FetchPollInterval: 500 * time.Millisecond,
		// A handler's failure is a snooze, so only the store's own errors count as attempts.
		MaxAttempts:                 3,
		JobTimeout:                  longestTimeout + time.Minute,
		SoftStopTimeout:             stopGrace,
		CompletedJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: time.Hour,
	}
}

// internalJob puts the store's own short jobs first in the queue that is polled most often.
func internalJob() *river.InsertOpts { return &river.InsertOpts{Queue: queueChecks, Priority: urgent} }

func (w *worker) newClient() (*river.Client[*sql.Tx], error) {
	s := w.store
	config := riverConfig(s.cfg)
	config.Queues = map[string]river.QueueConfig{queueChecks: {MaxWorkers: 64, FetchPollInterval: 100 * time.Millisecond}}
	background := map[string]int{queueSweeps: 4, queueJudge: s.cfg.Judges, queueMirror: 8}
	for kind := range w.handlers {
		k, ok := kinds[kind]
		if !ok {
			return nil, fmt.Errorf("handler for %q: %w", kind, errUnknownKind)
		}
		if k.queue != queueChecks {
			config.Queues[k.queue] = river.QueueConfig{MaxWorkers: background[k.queue]}
		}
	}
	config.PeriodicJobs = []*river.PeriodicJob{periodic(sweepArgs{}, s.cfg.SweepEvery, false), periodic(pruneArgs{}, pruneEvery, true)}
	config.Workers = river.NewWorkers()
	river.AddWorker(config.Workers, river.WorkFunc(w.workTask))
	river.AddWorker(config.Workers, river.WorkFunc(w.workTimer))
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[sweepArgs]) error {
		return s.writer.write(ctx, allBookkeeping, w.enqueueSweeps)
	}))
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[pruneArgs]) error {
		return s.writer.write(ctx, allBookkeeping, prune)
	}))
	return river.NewClient(s.engine.driver, config)
}

// warn logs a background failure, unless it is only caused by stopping.
func (w *worker) warn(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil {
		w.store.cfg.Log.WithError(err).Warn(what)
	}
}

// sleep returns false if ctx ends.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// QueueStat is the backlog of one kind, over all replicas.
type QueueStat struct {
	Kind Kind
	// Queued keys wait for a worker or for an earlier key in their lane, and
	// Retrying ones for their next try.
	Queued, Running, Retrying int
	// Oldest is the age of the oldest job that no successful run has served.
	Oldest time.Duration
}

// QueueStats returns a QueueStat for every kind, always in the same order.
func (s *Store) QueueStats(ctx context.Context) ([]QueueStat, error) {
	stats := []QueueStat{
		{Kind: Pull}, {Kind: Group}, {Kind: Sweep}, {Kind: Recover}, {Kind: Judge}, {Kind: Mirror}, {Kind: Base}, {Kind: Access},
	}
	var (
		row   QueueStat
		since int64
	)
	err := s.read.each(ctx, `SELECT kind, count(*) FILTER (WHERE state IN ('queued', 'held')),
			count(*) FILTER (WHERE state = 'running'), count(*) FILTER (WHERE state = 'waiting'), min(since)
		FROM subjects WHERE state IN ('queued', 'held', 'running', 'waiting') GROUP BY kind`, nil,
		[]any{&row.Kind, &row.Queued, &row.Running, &row.Retrying, &since}, func() {
			row.Oldest = max(0, time.Since(fromMillis(since)))
			for i := range stats {
				if stats[i].Kind == row.Kind {
					stats[i] = row
				}
			}
		})
	return stats, err
}
