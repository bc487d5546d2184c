package store

import (
	"context"
	"math"
	"time"
)

// clockTick bounds how late a replica notices what another left due.
const clockTick = time.Second

// keepTime fires timers and retries, which River's scheduler would hold for up
// to five seconds, and takes back the work of replicas that died.
func (s *Store) keepTime(ctx context.Context) {
	rescued := time.Now()
	for {
		pause, err := s.fireDue(ctx)
		s.warn(ctx, "cannot fire timers", err)
		if time.Since(rescued) >= s.cfg.Lease/6 {
			rescued = time.Now()
			s.warn(ctx, "cannot look for abandoned tasks", s.rescueExpired(ctx))
		}
		if !sleep(ctx, min(pause, s.cfg.Lease/6), s.rewind) {
			return
		}
	}
}

// dueMillis rounds up, so that nothing fires before its time.
func dueMillis(t time.Time) int64 { return t.Add(time.Millisecond - 1).UnixMilli() }

// fireDue returns how long it is until more is due.
func (s *Store) fireDue(ctx context.Context) (time.Duration, error) {
	var next int64
	now := time.Now()
	_, err := s.read.row(ctx, `SELECT min(at) FROM (SELECT min(at) AS at FROM timers
		UNION ALL SELECT min(deadline) FROM subjects WHERE state = 'waiting'
		UNION ALL SELECT CAST($1 AS BIGINT)) AS due`, args{now.Add(clockTick).UnixMilli()}, &next)
	if err != nil {
		return clockTick, err
	}
	if next > now.UnixMilli() {
		return time.Until(fromMillis(next)), nil
	}
	if err := s.write(ctx, scope{all: true, redoable: true}, fire); err != nil {
		return clockTick, err
	}
	return 0, nil
}

func fire(ctx context.Context, t *tx) error {
	timers, err := t.subjects(ctx, `DELETE FROM timers WHERE at <= $1 RETURNING repo, kind, key`, t.now)
	if err != nil {
		return err
	}
	if err := t.wakeAll(ctx, wakesOf(timers), ""); err != nil {
		return err
	}
	return t.requeueAll(ctx, waiting, t.now, "")
}

// requeueAll gives a new turn to the subjects in a state whose deadline is not
// after until, and which meet the further condition.
func (t *tx) requeueAll(ctx context.Context, from state, until int64, further string) error {
	overdue, err := t.subjects(ctx, `SELECT repo, kind, key FROM subjects WHERE state = $1 AND deadline <= $2 `+further,
		from, until)
	if err != nil {
		return err
	}
	for _, sub := range overdue {
		if err := t.requeue(ctx, sub, from); err != nil {
			return err
		}
	}
	return nil
}

// jobless is true of a queued subject whose job a worker has taken. If that
// worker still lives, the new ticket merely voids its claim.
const jobless = `AND ticket NOT IN
	(SELECT CAST(args ->> 'ticket' AS BIGINT) FROM river_job WHERE state = 'available' AND kind = 'turn')`

func (t *tx) rescue(ctx context.Context, until int64) error {
	if err := t.requeueAll(ctx, queued, until, jobless); err != nil {
		return err
	}
	return t.requeueAll(ctx, running, until, "")
}

func (s *Store) rescueExpired(ctx context.Context) error {
	var busy int
	found, err := s.read.row(ctx, `SELECT 1 FROM subjects WHERE state IN ('queued', 'running') LIMIT 1`, nil, &busy)
	if err != nil || !found {
		return err
	}
	return s.write(ctx, scope{all: true, redoable: true}, func(ctx context.Context, t *tx) error {
		return t.rescue(ctx, t.shared)
	})
}

// resume takes back at once what an earlier process left unfinished, where no
// other process can be working on it.
func (s *Store) resume(ctx context.Context) error {
	if !s.engine.alone() {
		return nil
	}
	return s.write(ctx, scope{all: true, redoable: true}, func(ctx context.Context, t *tx) error {
		return t.rescue(ctx, math.MaxInt64)
	})
}
