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
	errUnknownKind = errors.New("unknown kind of subject")
	errLeaseLost   = errors.New("the task's lease could not be renewed")
)

// worker turns River's jobs into runs.
type worker struct {
	river.WorkerDefaults[turn]
	store    *Store
	handlers map[Kind]Handler
}

// run is a task under lease.
type run struct {
	Task
	ticket int64
}

func bookkeeping(repo int64) scope { return scope{repos: []int64{repo}, redoable: true} }

// Work returns only the store's own errors. River does not retry those: the
// clock finds the subject that was left queued or running.
func (w *worker) Work(ctx context.Context, job *river.Job[turn]) error {
	key, err := strconv.Unquote(job.Args.Key)
	if err != nil {
		return err
	}
	r := run{Task: Task{JobKey: JobKey{job.Args.Repo, job.Args.Of, key}}, ticket: job.Args.Ticket}
	w.store.rush.yield(ctx, job.CreatedAt)
	// A claim and a finish go through even while the server stops, so that no
	// other replica has to wait for the lease.
	detached := context.WithoutCancel(ctx)
	var claimed bool
	asked := time.Now()
	err = w.store.write(detached, bookkeeping(job.Args.Repo), func(ctx context.Context, t *tx) (err error) {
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
	err = w.store.write(detached, bookkeeping(job.Args.Repo), func(ctx context.Context, t *tx) error {
		return t.finish(ctx, r, result)
	})
	return w.report(r, "cannot record the end of the task", err)
}

func (w *worker) report(r run, what string, err error) error {
	if err != nil {
		w.log(r).WithError(err).Warn(what + "; it will run when its lease ends")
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

// handleLeased runs the handler, and cancels it well before a lease that was
// last asked for at renewed could pass to another replica.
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
		for sleep(alive, lease/6, nil) {
			asked := time.Now()
			switch kept, err := w.store.renew(alive, r); {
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
			err = fmt.Errorf("panic: %v", cause)
			w.log(r).WithField("stack", string(debug.Stack())).Error(err)
		}
	}()
	return handler(ctx, r.Task)
}

func (s *Store) renew(ctx context.Context, r run) (kept bool, err error) {
	err = s.write(ctx, bookkeeping(r.JobKey.Repo), func(ctx context.Context, t *tx) (err error) {
		kept, err = t.changed(ctx, `UPDATE subjects SET deadline = $4`+isSubject+` AND ticket = $5`,
			r.JobKey.Repo, r.Kind, r.Key, t.leaseEnd(), r.ticket)
		return err
	})
	return kept, err
}

// claim fills in r's task and takes the lease, unless r's ticket is void.
func (t *tx) claim(ctx context.Context, r *run) (bool, error) {
	p, _, err := t.load(ctx, r.JobKey)
	if err != nil || p.state != queued || p.ticket != r.ticket {
		return false, err
	}
	if r.Repo, _, err = t.repo(ctx, p.Repo); err != nil {
		return false, err
	}
	r.Generation, r.Attempt, r.Since = p.generation, p.attempt, fromMillis(p.since)
	r.Payload, r.Delivery = p.payload, p.delivery
	p.state, p.deadline = running, t.leaseEnd()
	return true, t.save(ctx, p)
}

// finish does nothing for a run that has lost its lease.
func (t *tx) finish(ctx context.Context, r run, result error) error {
	p, _, err := t.load(ctx, r.JobKey)
	if err != nil || p.ticket != r.ticket {
		return err
	}
	p.ticket, p.attempt = 0, 0
	if failed(result) {
		p.attempt = r.Attempt + 1
	}
	if result == nil {
		p.since = p.rewoken
	}
	switch {
	case p.generation != r.Generation:
		if err := t.enqueue(ctx, p); err != nil {
			return err
		}
	case result != nil:
		p.state, p.deadline, t.rewind = waiting, t.now+kinds[p.Kind].backoff(r.Attempt).Milliseconds(), true
		if again, ok := errors.AsType[*retry](result); ok {
			p.deadline = dueMillis(again.at)
		}
	default:
		p.state, p.deadline = idle, 0
		if kinds[p.Kind].oneOff {
			return t.retire(ctx, p)
		}
	}
	return t.save(ctx, p)
}

// retire deletes a subject that no timer waits for, and lets the next in its
// lane run.
func (t *tx) retire(ctx context.Context, p *progress) error {
	deleted, err := t.changed(ctx, `DELETE FROM subjects`+isSubject+` AND NOT EXISTS (SELECT 1 FROM timers`+isSubject+`)`,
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
