// Package store keeps the server's state, in embedded SQLite or in PostgreSQL,
// and runs its jobs.
//
// Both databases run the same SQL. Every write goes through one committer per
// process, which gathers its callers into one transaction and holds the lock
// of each repository they touch, so a write may read, decide in Go and write
// back. Times are kept to the millisecond.
//
// River hands jobs to workers, and runs the retries, timers and periodic work.
// The store adds what River lacks: requests for one JobKey share a run, a key
// has one run at a time, and a run holds a lease that a fencing token guards.
// For that each key has a row in the subjects table, which says what must run,
// so a River job that is lost or repeated does no harm.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/sirupsen/logrus"
)

// Config says where the store is and how it works its jobs.
type Config struct {
	// Dir is the data folder, which holds the SQLite database.
	Dir string
	// DatabaseURL, when set, chooses PostgreSQL.
	DatabaseURL string
	// ReadOnly opens an existing database beside the server that may be using
	// it. Nothing is created or migrated, and writes fail.
	ReadOnly bool
	// Judges is how many Judge tasks this process runs at once. Default 4.
	Judges int
	// SweepEvery is the time between runs of Recover and of each installation's Sweep. Default 1 minute.
	SweepEvery time.Duration
	// Lease is how long a task stays with a replica that has gone silent.
	// Default 15 seconds.
	Lease time.Duration
	Log   logrus.FieldLogger
}

var (
	// ErrNotFound means that the store has never heard of the repository.
	ErrNotFound = errors.New("not found")
	// ErrNewer means that the database is not this release's to read or write.
	ErrNewer = errors.New("written by a newer release")
	// ErrClosed is the result of a write to a closed or read-only store.
	ErrClosed = errors.New("the store is closed to writes")
)

// engine is what differs between the databases.
type engine struct {
	dialect
	// name is "sqlite" or "postgres", as in the names of migration files.
	name string
	// writer serves the committer and River, so that reads cannot starve them.
	reader, writer *sql.DB
	driver         riverdriver.Driver[*sql.Tx]
	// hasTableSQL counts the tables named $1.
	hasTableSQL string
	// alone is set where no other process can be working jobs.
	alone bool
}

func (e *engine) close() error { return errors.Join(e.reader.Close(), e.writer.Close(), e.release()) }

type dialect interface {
	// exclusively runs migrate while no other process can.
	exclusively(ctx context.Context, migrate func() error) error
	// begin starts a transaction that holds the locks in opts, and returns the
	// time on the clock that all replicas share.
	begin(ctx context.Context, conn *sql.Conn, opts txOptions) (*sql.Tx, time.Time, error)
	commit(ctx context.Context, conn *sql.Conn, tx *sql.Tx) error
	// release frees what the engine holds besides its pools.
	release() error
}

// Store is safe for concurrent use.
type Store struct {
	serverValues
	cfg      Config
	engine   *engine
	read     querier
	writer   *committer
	throttle burstThrottle
	close    func() error
}

// Open connects to the database and brings its schema up to date. Its errors
// are one line that names the fix, and never hold a password.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	cfg.Judges = cmp.Or(cfg.Judges, 4)
	cfg.SweepEvery = cmp.Or(cfg.SweepEvery, time.Minute)
	cfg.Lease = cmp.Or(cfg.Lease, 15*time.Second)
	if cfg.Judges < 0 || cfg.SweepEvery < 0 || cfg.Lease < 0 {
		return nil, errors.New("the number of judges, the sweep interval and the lease must be positive")
	}
	if cfg.Log == nil {
		cfg.Log = logrus.StandardLogger()
	}
	open := openSQLite
	if cfg.DatabaseURL != "" {
		open = openPostgres
	}
	e, err := open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	c := &committer{cfg: cfg, engine: e, writes: make(chan *write), closing: make(chan struct{})}
	err = migrator{cfg, e}.prepare(ctx)
	if err == nil {
		c.river, err = river.NewClient(e.driver, riverConfig(cfg))
	}
	if err != nil {
		return nil, errors.Join(err, e.close())
	}
	var committing sync.WaitGroup
	committing.Go(c.run)
	read := querier{e.reader}
	return &Store{serverValues: serverValues{read, c}, cfg: cfg, engine: e, read: read, writer: c, close: sync.OnceValue(func() error {
		close(c.closing)
		committing.Wait()
		return e.close()
	})}, nil
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	var values int
	_, err := s.read.row(ctx, `SELECT count(*) FROM server_values`, nil, &values)
	return err
}

// Close releases the database. Call it after Run has returned.
func (s *Store) Close() error { return s.close() }
