package store

import (
	"context"
	"time"

	"github.com/riverqueue/river"
)

const (
	day = 24 * time.Hour
	// keepDeliveries outlasts the time for which GitHub can redeliver one.
	keepDeliveries = 8 * day
	// keepClosed is how long a closed pull keeps its signals, pushes, links and report.
	keepClosed = 90 * day
	pruneEvery = time.Hour
)

// sweepArgs and pruneArgs are River's periodic jobs, which one replica inserts for all.
type (
	sweepArgs struct{}
	pruneArgs struct{}
)

func (sweepArgs) Kind() string { return "sweep" }
func (pruneArgs) Kind() string { return "prune" }

func periodic(a river.JobArgs, every time.Duration, runOnStart bool) *river.PeriodicJob {
	return river.NewPeriodicJob(river.PeriodicInterval(every),
		func() (river.JobArgs, *river.InsertOpts) { return a, internalJob() }, &river.PeriodicJobOpts{RunOnStart: runOnStart})
}

// enqueueSweeps enqueues Recover, and a Sweep of each installation that has an active repository.
func (w *worker) enqueueSweeps(ctx context.Context, t *tx) error {
	var keys []JobKey
	if w.handlers[Recover] != nil {
		keys = append(keys, JobKey{Kind: Recover})
	}
	if w.handlers[Sweep] != nil {
		sweeps, err := t.keys(ctx, `SELECT DISTINCT 0, 'sweep', CAST(installation AS TEXT) FROM repos WHERE active`)
		if err != nil {
			return err
		}
		keys = append(keys, sweeps...)
	}
	return t.enqueueAll(ctx, jobsFor(keys), "")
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

	// A report quotes the repository's code, so it also goes once the App has been uninstalled for that long.
	`DELETE FROM reports WHERE (repo, number) IN (SELECT reports.repo, reports.number FROM reports
		JOIN pulls ON pulls.repo = reports.repo AND pulls.number = reports.number
		WHERE touched < $1 AND NOT (open AND pulls.repo IN (SELECT id FROM repos WHERE active)))`,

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
	if err := t.exec(ctx, `DELETE FROM sessions WHERE expires <= $1`, t.now); err != nil {
		return err
	}
	return t.exec(ctx, `DELETE FROM deliveries WHERE at < $1`, t.now-keepDeliveries.Milliseconds())
}
