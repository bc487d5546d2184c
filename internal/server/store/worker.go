package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/sirupsen/logrus"
)

var (
	errUnknownKind = errors.New("unknown kind of job")
	errLeaseLost   = errors.New("the task's lease could not be renewed")
)

// worker works River's jobs.
type worker struct {
	store    *Store
	handlers map[Kind]Handler
}

// run is a task under lease.
type run struct {
	Task
	fencingToken int64
}

var allBookkeeping = txOptions{all: true, redoable: true}

func bookkeeping(repo int64) txOptions { return txOptions{repos: []int64{repo}, redoable: true} }

// workTask runs a handler. It retries by snoozing, because the count of failures
// belongs to the key and must outlast the River job, which a new event replaces.
func (w *worker) workTask(ctx context.Context, job *river.Job[dispatchArgs]) error {
	key, err := strconv.Unquote(job.Args.Key)
	if err != nil {
		return err
	}
	r := run{Task: Task{JobKey: JobKey{job.Args.Repo, job.Args.Of, key}}, fencingToken: job.Args.FencingToken}
	w.store.throttle.wait(ctx, job.CreatedAt)
	// A claim and a finish go through even while the server stops, so that no
	// other replica has to wait for the lease.
	detached := context.WithoutCancel(ctx)
	var claimed bool
	asked := time.Now()
	err = w.store.writer.write(detached, bookkeeping(job.Args.Repo), func(ctx context.Context, t *tx) (err error) {
		claimed, err = t.claim(ctx, &r)
		return err
	})
	if err != nil || !claimed {
		return w.report(r, "cannot start the task", err)
	}

	result := w.handleLeased(ctx, r, asked)
	if result != nil && ctx.Err() != nil {
		result = RetryAt(time.Now(), nil)
	}
	if failed(result) {
		w.log(r).WithError(result).Warn("task failed, and will be tried again")
	}
	var retryAt time.Time
	err = w.store.writer.write(detached, bookkeeping(job.Args.Repo), func(ctx context.Context, t *tx) (err error) {
		retryAt, err = t.finish(ctx, r, result)
		return err
	})
	if err == nil && !retryAt.IsZero() {
		return river.JobSnooze(max(0, time.Until(retryAt)))
	}
	return w.report(r, "cannot record the end of the task", err)
}

func (w *worker) report(r run, what string, err error) error {
	if err != nil {
		w.log(r).WithError(err).Warn(what + "; it will run again")
	}
	return err
}

func (w *worker) log(r run) *logrus.Entry {
	fields := logrus.Fields{"kind": r.Kind, "key": r.Key, "attempt": r.Attempt}
	if r.Repo.Name != "" {
		fields["repo"] = r.Repo.FullName()
	}
	if r.Delivery != "" {
		fields["delivery"] = r.Delivery
	}
	return w.store.cfg.Log.WithFields(fields)
}

// handleLeased runs the handler, and renews its lease, which was taken at renewed.
// If renewals fail, it cancels the handler well before another replica can take over.
func (w *worker) handleLeased(ctx context.Context, r run, renewed time.Time) error {
	lease := w.store.cfg.Lease
	trusted := lease * 2 / 3
	// Renewals outlive a cancelled handler, for as long as it takes to return.
	alive, stop := context.WithCancel(context.WithoutCancel(ctx))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	lose := func() { cancel(errLeaseLost) }
	if time.Since(renewed) >= trusted {
		stop()
		return errLeaseLost
	}
	expiry := time.AfterFunc(trusted-time.Since(renewed), lose)
	defer expiry.Stop()

	var heartbeat sync.WaitGroup
	defer heartbeat.Wait()
	defer stop()
	heartbeat.Go(func() {
		for sleep(alive, lease/6) {
			asked := time.Now()
			switch kept, err := w.renew(alive, r); {
			case err != nil:
				w.log(r).WithError(err).Debug("cannot renew the lease")
			case kept:
				expiry.Reset(trusted - time.Since(asked))
			default:
				lose()
			}
		}
	})
	return w.handle(ctx, r)
}

func (w *worker) handle(ctx context.Context, r run) (err error) {
	handler := w.handlers[r.Kind]
	if handler == nil {
		return fmt.Errorf("no handler for %s tasks", r.Kind)
	}
	ctx, cancel := context.WithTimeout(ctx, kinds[r.Kind].timeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: panic: %v", errCrashed, cause)
			w.log(r).WithField("stack", string(debug.Stack())).Error(err)
		}
	}()
	err = handler(ctx, r.Task)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("%w in time: %w", errCrashed, err)
	}
	return err
}

func (w *worker) renew(ctx context.Context, r run) (kept bool, err error) {
	err = w.store.writer.write(ctx, bookkeeping(r.JobKey.Repo), func(ctx context.Context, t *tx) (err error) {
		kept, err = t.changed(ctx, `UPDATE subjects SET deadline = $4`+byKey+` AND ticket = $5`,
			r.JobKey.Repo, r.Kind, r.Key, t.leaseEnd(), r.fencingToken)
		return err
	})
	return kept, err
}

// claim fills in r's task and takes the lease, unless r's fencing token is void.
func (t *tx) claim(ctx context.Context, r *run) (bool, error) {
	p, _, err := t.load(ctx, r.JobKey)
	startable := p.state == queued || p.state == waiting
	if err != nil || !startable || p.fencingToken != r.fencingToken {
		return false, err
	}
	r.Repo, _, err = t.repo(ctx, p.Repo)
	if err != nil {
		return false, err
	}
	r.Crashes, err = t.crashes(ctx, p)
	if err != nil {
		return false, err
	}
	r.Generation, r.Attempt, r.Since = p.generation, p.attempt, fromMillis(p.since)
	r.Payload, r.Delivery = p.payload, p.delivery
	p.state, p.deadline = running, t.leaseEnd()
	return true, t.save(ctx, p)
}

// finish records a run's result, unless the run has lost its lease. It returns
// when the same River job must run again, or the zero time if it need not.
func (t *tx) finish(ctx context.Context, r run, result error) (retryAt time.Time, err error) {
	p, _, err := t.load(ctx, r.JobKey)
	if err != nil || p.fencingToken != r.fencingToken {
		return retryAt, err
	}
	if err := t.countResult(ctx, p, r, result); err != nil {
		return retryAt, err
	}
	if result == nil {
		p.since = p.dirtySince
	}
	switch {
	case p.generation != r.Generation:
		if err := t.dispatch(ctx, p); err != nil {
			return retryAt, err
		}
	case result != nil:
		p.state, p.deadline = waiting, t.now+r.Backoff().Milliseconds()
		if again, ok := errors.AsType[*retry](result); ok {
			p.deadline = max(t.now, dueMillis(again.at))
		}
		retryAt = fromMillis(p.deadline)
	default:
		p.state, p.deadline, p.fencingToken = idle, 0, 0
		if kinds[p.Kind].oneOff {
			return retryAt, t.retire(ctx, p)
		}
	}
	return retryAt, t.save(ctx, p)
}

// retire deletes a key that no timer waits for, and lets the next in its
// lane run.
func (t *tx) retire(ctx context.Context, p *jobRow) error {
	deleted, err := t.changed(ctx, `DELETE FROM subjects`+byKey+` AND NOT EXISTS (SELECT 1 FROM timers`+byKey+`)`,
		p.Repo, p.Kind, p.Key)
	switch {
	case err != nil:
		return err
	case !deleted:
		return t.save(ctx, p)
	case p.lane == "":
		return nil
	}
	next, found, err := t.firstInLane(ctx, p)
	if err != nil || !found {
		return err
	}
	return t.requeue(ctx, next, held)
}
