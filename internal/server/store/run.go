package store

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/riverqueue/river"
)

// stopGrace is how long running tasks may go on once Run is told to stop.
const stopGrace = 2 * time.Second

// Run works jobs and keeps house until ctx ends. Running tasks then get two
// seconds before they are cancelled, and those cut short run again on the next
// start or on another replica. A store has one Run at a time.
func (s *Store) Run(ctx context.Context, handlers map[Kind]Handler) error {
	config, err := s.riverConfig(handlers)
	if err != nil {
		return err
	}
	client, err := river.NewClient(s.engine.driver(), config)
	if err != nil {
		return fmt.Errorf("set up the workers: %w", err)
	}
	// The database may be restarting just as this process starts.
	for {
		if err = s.resume(ctx); err == nil {
			err = client.Start(ctx)
		}
		if err == nil {
			break
		}
		s.warn(ctx, "cannot start the workers yet", err)
		if !sleep(ctx, time.Second, nil) {
			return nil
		}
	}
	var chores sync.WaitGroup
	chores.Go(func() { s.keepTime(ctx) })
	chores.Go(func() { s.keepHouse(ctx, handlers) })
	chores.Wait()
	<-client.Stopped()
	return nil
}

func (s *Store) riverConfig(handlers map[Kind]Handler) (*river.Config, error) {
	if s.cfg.ReadOnly {
		return nil, ErrClosed
	}
	sizes := map[string]int{queueChecks: 64, queueSweeps: 4, queueJudge: s.cfg.Judges, queueMirror: 8}
	queues := map[string]river.QueueConfig{}
	for kind := range handlers {
		k, ok := kinds[kind]
		if !ok {
			return nil, fmt.Errorf("handler for %q: %w", kind, errUnknownKind)
		}
		queues[k.queue] = river.QueueConfig{MaxWorkers: sizes[k.queue]}
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, &worker{store: s, handlers: handlers})
	return &river.Config{
		Queues:  queues,
		Workers: workers,
		Logger:  bridge(s.cfg.Log),
		// A busy queue fetches its jobs in batches, at most this often.
		FetchCooldown:               2 * time.Millisecond,
		JobTimeout:                  longestTimeout + time.Minute,
		SoftStopTimeout:             stopGrace,
		CompletedJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: time.Hour,
	}, nil
}

// warn logs a background failure, unless it only comes of stopping.
func (s *Store) warn(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil {
		s.cfg.Log.WithError(err).Warn(what)
	}
}

// sleep returns false if ctx ends. A value on early cuts it short.
func sleep(ctx context.Context, d time.Duration, early <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-early:
	}
	return ctx.Err() == nil
}

// QueueStat is the backlog of one kind, over all replicas.
type QueueStat struct {
	Kind Kind
	// Queued subjects wait for a worker or for their turn in a lane, and
	// Retrying ones for their next try.
	Queued, Running, Retrying int
	// Oldest is the age of the oldest wake that no successful run has served.
	Oldest time.Duration
}

// QueueStats returns a QueueStat for every kind, always in the same order.
func (s *Store) QueueStats(ctx context.Context) ([]QueueStat, error) {
	stats := []QueueStat{{Kind: Pull}, {Kind: Group}, {Kind: Sweep}, {Kind: Recover}, {Kind: Judge}, {Kind: Mirror}}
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
