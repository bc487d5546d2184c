package store

import (
	"context"
	"time"
)

const (
	day = 24 * time.Hour
	// keepDeliveries outlasts the time for which GitHub can redeliver one.
	keepDeliveries = 8 * day
	// keepClosed is how long a closed pull keeps its signals, pushes and links.
	keepClosed = 90 * day
	pruneEvery = time.Hour
)

// keepHouse wakes the sweeps as it starts, since events may have been missed
// while nothing served, and then takes turns with the other replicas.
func (s *Store) keepHouse(ctx context.Context, handlers map[Kind]Handler) {
	sweep := func(ctx context.Context, t *tx) error {
		var subjects []JobKey
		if handlers[Recover] != nil {
			subjects = append(subjects, JobKey{Kind: Recover})
		}
		if handlers[Sweep] != nil {
			repos, err := t.activeRepos(ctx)
			if err != nil {
				return err
			}
			for _, r := range repos {
				subjects = append(subjects, JobKey{Repo: r.ID, Kind: Sweep})
			}
		}
		return t.wakeAll(ctx, wakesOf(subjects), "")
	}
	var every time.Duration
	for {
		last, err := s.chore(ctx, "sweep", every, sweep)
		s.warn(ctx, "cannot wake the sweeps", err)
		pause := min(s.cfg.SweepEvery, clockTick)
		if err == nil {
			every, pause = s.cfg.SweepEvery, s.cfg.SweepEvery-last
			_, err = s.chore(ctx, "prune", pruneEvery, prune)
			s.warn(ctx, "cannot prune old rows", err)
		}
		if !sleep(ctx, pause, nil) {
			return
		}
	}
}

// chore calls do unless a replica has done so within every, and returns how long
// ago the chore was last done.
func (s *Store) chore(ctx context.Context, name string, every time.Duration, do func(context.Context, *tx) error) (ago time.Duration, err error) {
	err = s.write(ctx, scope{all: true, redoable: true}, func(ctx context.Context, t *tx) error {
		var last int64
		if _, err := t.row(ctx, `SELECT at FROM chores WHERE name = $1`, args{name}, &last); err != nil {
			return err
		}
		// A chore that lies in the future means that the clock was set back.
		if ago = time.Duration(t.shared-last) * time.Millisecond; ago >= 0 && ago < every {
			return nil
		}
		ago = 0
		if err := do(ctx, t); err != nil {
			return err
		}
		return t.exec(ctx, `INSERT INTO chores (name, at) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET at = $2`,
			name, t.shared)
	})
	return ago, err
}

// livePulls are open, or were touched since $1.
const livePulls = ` FROM pulls WHERE (open OR touched >= $1)`

// pruneClosed run in order, each with the time before which a row is old.
var pruneClosed = []string{
	`DELETE FROM signals WHERE at < $1
		AND NOT EXISTS (SELECT 1` + livePulls + ` AND pulls.repo = signals.repo AND number = pr)`,

	// A branch's pushes go together or not at all, and stay while any of them
	// made the head of a live pull, in whichever repository.
	`DELETE FROM pushes WHERE (repo, branch) IN (
		SELECT repo, branch FROM pushes GROUP BY repo, branch HAVING max(stored) < $1
		EXCEPT SELECT repo, branch FROM pushes
			WHERE after_sha IN (SELECT head` + livePulls + ` UNION SELECT notice_head` + livePulls + `))`,

	`DELETE FROM subjects WHERE (repo, kind, key) IN (
		SELECT repo, kind, key FROM subjects WHERE state = 'idle' AND touched < $1
		EXCEPT SELECT repo, kind, key FROM timers
		EXCEPT SELECT repo, 'pull', CAST(number AS TEXT)` + livePulls + `)`,

	`DELETE FROM links WHERE at < $1 AND NOT EXISTS
		(SELECT 1 FROM subjects s WHERE s.repo = links.repo AND s.kind = links.kind AND s.key = links.key)`,
}

// prune leaves finished jobs to River.
func prune(ctx context.Context, t *tx) error {
	for _, statement := range pruneClosed {
		if err := t.exec(ctx, statement, t.now-keepClosed.Milliseconds()); err != nil {
			return err
		}
	}
	return t.exec(ctx, `DELETE FROM deliveries WHERE at < $1`, t.now-keepDeliveries.Milliseconds())
}
