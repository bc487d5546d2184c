package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"modernc.org/sqlite"
)

// DatabaseFile is the SQLite database's name in the data folder. The names of
// its journal and its lock start with it.
const DatabaseFile = "specwarrant.db"

type sqliteDialect struct {
	dir    string
	writer *sql.DB
	lock   *flock.Flock
}

func openSQLite(_ context.Context, cfg Config) (*engine, error) {
	if cfg.Dir == "" {
		return nil, errors.New("no database is set: give a data folder with --data, or set SPECWARRANT_DATABASE_URL")
	}
	if !cfg.ReadOnly {
		if err := createPrivate(filepath.Join(cfg.Dir, DatabaseFile)); err != nil {
			return nil, unwritable(cfg.Dir, err)
		}
	}
	path, err := existingDatabase(cfg.Dir)
	if err != nil {
		return nil, err
	}
	reader, err := sqlitePool(path, 2, "query_only(1)", "cache_size(-1024)")
	if err != nil {
		return nil, err
	}
	// River shares the one writing connection, so nobody waits on SQLite's own lock, whose waiters poll.
	writer, err := sqlitePool(path, 1, "synchronous(FULL)", "cache_size(-2048)", "journal_size_limit(16777216)")
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	return &engine{
		name: "sqlite", reader: reader, writer: writer, alone: true, hasTableSQL: `SELECT count(*) FROM sqlite_schema WHERE name = $1`,
		// This driver polls for new jobs every 50 ms, which adds about 20 ms to an event.
		driver:  riversqlite.New(writer),
		dialect: &sqliteDialect{dir: cfg.Dir, writer: writer, lock: flock.New(path + ".lock")},
	}, nil
}

// existingDatabase returns the database's absolute path.
func existingDatabase(dir string) (string, error) {
	path := filepath.Join(dir, DatabaseFile)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("no database in %s (%w): give --data the folder that `specwarrant serve` uses", dir, errors.Unwrap(err))
	}
	return filepath.Abs(path)
}

// createPrivate makes an empty database that only its owner can read. It never
// opens an existing one, since closing that would drop this process's locks on it.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}

func unwritable(dir string, err error) error {
	return fmt.Errorf("cannot write to the data folder %s (%w): make it a folder that this user can write to, "+
		"or give another with --data", dir, err)
}

func sqlitePool(path string, conns int, pragmas ...string) (*sql.DB, error) {
	options := url.Values{"mode": {"rw"}, "_txlock": {"immediate"}, "_pragma": append(pragmas, "busy_timeout(10000)")}
	// A Windows path needs the leading slash too.
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	connector, err := sqlite.NewConnector(dsn.String())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	db := sql.OpenDB(preparingConnector{connector})
	db.SetMaxOpenConns(conns)
	db.SetMaxIdleConns(conns)
	return db, nil
}

// exclusively keeps the folder's lock until release. The system releases it when
// the process dies, however it dies.
func (e *sqliteDialect) exclusively(ctx context.Context, migrate func() error) error {
	locked, err := e.lock.TryLock()
	if err != nil {
		return unwritable(e.dir, err)
	}
	if !locked {
		return fmt.Errorf("another specwarrant is serving from %s: stop it, give another folder with --data, "+
			"or set SPECWARRANT_DATABASE_URL to run replicas", e.dir)
	}
	if _, err := e.writer.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
		return unwritable(e.dir, err)
	}
	return migrate()
}

// begin chooses whether the commit waits for the disk. One that does also
// flushes all that came before it in the log.
func (e *sqliteDialect) begin(ctx context.Context, conn *sql.Conn, opts txOptions) (*sql.Tx, time.Time, error) {
	if !opts.redoable {
		if _, err := conn.ExecContext(ctx, `PRAGMA synchronous = FULL`); err != nil {
			return nil, time.Time{}, err
		}
	}
	t, err := conn.BeginTx(ctx, nil)
	return t, time.Now(), err
}

// commit leaves the connection as River should find it: fetching and completing
// a job are redoable, and need not wait for the disk.
func (e *sqliteDialect) commit(ctx context.Context, conn *sql.Conn, t *sql.Tx) error {
	if err := t.Commit(); err != nil {
		return err
	}
	_, err := conn.ExecContext(ctx, `PRAGMA synchronous = NORMAL`)
	return err
}

func (e *sqliteDialect) release() error { return e.lock.Close() }

// Snapshot writes a consistent copy of the SQLite database in dir, of whichever
// release, to a new file that only its owner can read. A server may keep writing.
func Snapshot(ctx context.Context, dir, file string) (err error) {
	path, err := existingDatabase(dir)
	if err != nil {
		return err
	}
	// SQLite would take a relative name that starts with "file:" for a URI.
	file, err = filepath.Abs(file)
	if err != nil {
		return err
	}
	if err := createPrivate(file); err != nil {
		return err
	}
	// VACUUM INTO only reads its source, but query_only forbids it all the same.
	db, err := sqlitePool(path, 1)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if _, err := db.ExecContext(ctx, `VACUUM INTO $1`, file); err != nil {
		return fmt.Errorf("copy the database in %s: %w", dir, err)
	}
	return nil
}
