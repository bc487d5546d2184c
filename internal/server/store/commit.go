package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
)

const (
	maxBatch     = 128
	batchTimeout = time.Minute
)

// txOptions are what a write needs of its transaction.
type txOptions struct {
	// repos are locked against every other replica. The server's own state
	// counts as repository 0.
	repos []int64
	// all locks every repository.
	all bool
	// redoable marks the queue's own bookkeeping. If a power cut loses it a
	// task only runs again, so it need not wait for the disk.
	redoable bool
}

func lockRepos(repos ...int64) txOptions { return txOptions{repos: repos} }

// tx is the transaction that a batch of writes shares.
type tx struct {
	querier
	sqlTx *sql.Tx
	// now is this process's clock and shared is the database's, in Unix
	// milliseconds. Leases use shared, so that skew cannot end one early.
	now, shared int64
	lease       time.Duration
	riverJobs   []river.InsertManyParams
}

// committer gathers concurrent writes into one transaction, so that they share one flush to disk.
type committer struct {
	cfg     Config
	engine  *engine
	river   *river.Client[*sql.Tx] // inserts only; Run has a client of its own
	writes  chan *write
	closing chan struct{}
	// doubted is set by a write that fails, and makes Store.Writable look harder.
	doubted atomic.Bool
}

type write struct {
	opts  txOptions
	apply func(context.Context, *tx) error
	done  chan error
}

// write returns once apply is committed or has failed. apply runs again when a
// neighbour in its batch fails, so it must set its results afresh each time.
// ctx only bounds the wait for a batch: a write that has joined one waits for its result.
func (c *committer) write(ctx context.Context, opts txOptions, apply func(context.Context, *tx) error) error {
	if c.cfg.ReadOnly {
		return ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	w := &write{opts: opts, apply: apply, done: make(chan error, 1)}
	select {
	case c.writes <- w:
		return <-w.done
	case <-c.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// exec is write for a single statement.
func (c *committer) exec(ctx context.Context, opts txOptions, query string, a ...any) error {
	return c.write(ctx, opts, func(ctx context.Context, t *tx) error { return t.exec(ctx, query, a...) })
}

// run never waits to fill a batch: whoever arrived during one commit
// shares the next.
func (c *committer) run() {
	for {
		select {
		case <-c.closing:
			return
		case first := <-c.writes:
			c.commitBatch(c.gather(first))
		}
	}
}

func (c *committer) gather(first *write) []*write {
	batch := []*write{first}
	for len(batch) < maxBatch {
		select {
		case w := <-c.writes:
			batch = append(batch, w)
		default:
			return batch
		}
	}
	return batch
}

// commitBatch answers every write. One that fails is dropped, and the others start
// over without it: failures are rare, and savepoints would slow every write.
func (c *committer) commitBatch(batch []*write) {
	for len(batch) > 0 {
		culprit, err := c.commit(batch)
		if err != nil {
			c.doubted.Store(true)
		}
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
func (c *committer) commit(batch []*write) (culprit int, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), batchTimeout)
	defer cancel()
	conn, err := c.engine.writer.Conn(ctx)
	if err != nil {
		return -1, fmt.Errorf("reach the database: %w", err)
	}
	defer conn.Close() //nolint:errcheck // only hands the connection back

	sqlTx, shared, err := c.engine.begin(ctx, conn, mergeOptions(batch))
	if err != nil {
		return -1, fmt.Errorf("begin a transaction: %w", err)
	}
	t := &tx{querier: querier{sqlTx}, sqlTx: sqlTx, now: time.Now().UnixMilli(), shared: shared.UnixMilli(), lease: c.cfg.Lease}
	for i, w := range batch {
		if err := w.apply(ctx, t); err != nil {
			return i, abort(sqlTx, err)
		}
	}
	if len(t.riverJobs) > 0 {
		if _, err := c.river.InsertManyFastTx(ctx, sqlTx, t.riverJobs); err != nil {
			return -1, abort(sqlTx, fmt.Errorf("queue jobs: %w", err))
		}
	}
	if err := c.engine.commit(ctx, conn, sqlTx); err != nil {
		return -1, fmt.Errorf("commit: %w", err)
	}
	return -1, nil
}

// mergeOptions sorts the repositories. Every transaction takes all its locks first,
// and in that order, so none can deadlock.
func mergeOptions(batch []*write) txOptions {
	opts := txOptions{redoable: true}
	for _, w := range batch {
		opts.repos = append(opts.repos, w.opts.repos...)
		opts.all = opts.all || w.opts.all
		opts.redoable = opts.redoable && w.opts.redoable
	}
	slices.Sort(opts.repos)
	opts.repos = slices.Compact(opts.repos)
	return opts
}

func abort(t *sql.Tx, cause error) error {
	if err := t.Rollback(); err != nil && !errors.Is(err, sql.ErrTxDone) {
		return fmt.Errorf("%w (and the rollback failed: %w)", cause, err)
	}
	return cause
}
