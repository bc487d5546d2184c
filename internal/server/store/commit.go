package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riverqueue/river"
)

const (
	maxBatch     = 128
	batchTimeout = time.Minute
)

// scope is what a write needs of its transaction.
type scope struct {
	// repos are locked against every other replica. The server's own state
	// counts as repository 0.
	repos []int64
	// all locks every repository.
	all bool
	// redoable marks the queue's own bookkeeping. If a power cut loses it a
	// task only runs again, so it need not wait for the disk.
	redoable bool
}

func repoScope(repos ...int64) scope { return scope{repos: repos} }

// tx is the transaction that a batch of writes shares.
type tx struct {
	querier
	// now is this process's clock and shared is the database's, in Unix
	// milliseconds. Leases use shared, so that skew cannot end one early.
	now, shared int64
	lease       time.Duration
	jobs        []river.InsertManyParams
	// rewind is set by a write that adds a timer or a retry.
	rewind bool
}

type write struct {
	scope scope
	apply func(context.Context, *tx) error
	done  chan error
}

// write returns once apply is committed or has failed. apply runs again when a
// neighbour in its batch fails, so it must set its results afresh each time.
// ctx only bounds the wait for a batch: a write that has joined one sees it out.
func (s *Store) write(ctx context.Context, sc scope, apply func(context.Context, *tx) error) error {
	if s.cfg.ReadOnly {
		return ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	w := &write{scope: sc, apply: apply, done: make(chan error, 1)}
	select {
	case s.writes <- w:
		return <-w.done
	case <-s.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// writeOne is write for a single statement.
func (s *Store) writeOne(ctx context.Context, sc scope, query string, a ...any) error {
	return s.write(ctx, sc, func(ctx context.Context, t *tx) error { return t.exec(ctx, query, a...) })
}

// commitLoop never waits to fill a batch: whoever arrived during one commit
// shares the next.
func (s *Store) commitLoop() {
	for {
		select {
		case <-s.closing:
			return
		case first := <-s.writes:
			s.settle(s.gather(first))
		}
	}
}

func (s *Store) gather(first *write) []*write {
	batch := []*write{first}
	for len(batch) < maxBatch {
		select {
		case w := <-s.writes:
			batch = append(batch, w)
		default:
			return batch
		}
	}
	return batch
}

// settle answers every write. One that fails is dropped, and the others start
// over without it: failures are rare, and savepoints would tax every write.
func (s *Store) settle(batch []*write) {
	for len(batch) > 0 {
		culprit, err := s.commit(batch)
		if culprit < 0 {
			for _, w := range batch {
				w.done <- err
			}
			return
		}
		batch[culprit].done <- err
		batch = slices.Delete(batch, culprit, culprit+1)
	}
}

// commit returns the index of the write that failed, or -1 when the result is
// that of the whole batch.
func (s *Store) commit(batch []*write) (culprit int, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), batchTimeout)
	defer cancel()
	_, writer := s.engine.pools()
	conn, err := writer.Conn(ctx)
	if err != nil {
		return -1, fmt.Errorf("reach the database: %w", err)
	}
	defer conn.Close() //nolint:errcheck // only hands the connection back

	sqlTx, shared, err := s.engine.begin(ctx, conn, scopeOf(batch))
	if err != nil {
		return -1, fmt.Errorf("begin a transaction: %w", err)
	}
	t := &tx{querier: querier{sqlTx}, now: time.Now().UnixMilli(), shared: shared.UnixMilli(), lease: s.cfg.Lease}
	for i, w := range batch {
		if err := w.apply(ctx, t); err != nil {
			return i, abort(sqlTx, err)
		}
	}
	var queues []string
	if len(t.jobs) > 0 {
		if _, err := s.jobs.InsertManyFastTx(ctx, sqlTx, t.jobs); err != nil {
			return -1, abort(sqlTx, fmt.Errorf("queue jobs: %w", err))
		}
		for _, job := range t.jobs {
			if !slices.Contains(queues, job.InsertOpts.Queue) {
				queues = append(queues, job.InsertOpts.Queue)
			}
		}
	}
	if err := s.engine.commit(ctx, conn, sqlTx, queues); err != nil {
		return -1, fmt.Errorf("commit: %w", err)
	}
	if t.rewind {
		select {
		case s.rewind <- struct{}{}:
		default:
		}
	}
	return -1, nil
}

// scopeOf sorts the repositories. Every transaction takes all its locks first,
// and in that order, so none can deadlock.
func scopeOf(batch []*write) scope {
	sc := scope{redoable: true}
	for _, w := range batch {
		sc.repos = append(sc.repos, w.scope.repos...)
		sc.all = sc.all || w.scope.all
		sc.redoable = sc.redoable && w.scope.redoable
	}
	slices.Sort(sc.repos)
	sc.repos = slices.Compact(sc.repos)
	return sc
}

func abort(t *sql.Tx, cause error) error {
	if err := t.Rollback(); err != nil && !errors.Is(err, sql.ErrTxDone) {
		return fmt.Errorf("%w (and the rollback failed: %w)", cause, err)
	}
	return cause
}
