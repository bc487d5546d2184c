package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

// Advisory locks. Those on repositories take one 64-bit key, the id, and so
// cannot collide with these pairs.
const (
	lockMigrations = "1936749431, 1"
	lockAllRepos   = "1936749431, 2"
)

type postgresDialect struct {
	reader   *sql.DB
	listener *pgxpool.Pool
	lease    time.Duration
}

func openPostgres(ctx context.Context, cfg Config) (*engine, error) {
	pc, err := pgxpool.ParseConfig(cfg.DatabaseURL)
	if err != nil {
		// The parser's message quotes the URL, and cannot find the password in a broken one.
		return nil, errors.New("SPECWARRANT_DATABASE_URL is not a valid PostgreSQL URL: write it as " +
			"postgres://USER:PASSWORD@HOST:5432/DATABASE, with special characters percent-encoded")
	}
	pc.ConnConfig.ConnectTimeout = cmp.Or(pc.ConnConfig.ConnectTimeout, 5*time.Second)
	pc.MaxConns, pc.MinConns = 1, 0
	listener, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), pc)
	if err != nil {
		return nil, unreachable(err)
	}
	pool := func() *sql.DB {
		db := stdlib.OpenDB(*pc.ConnConfig)
		db.SetMaxOpenConns(4)
		db.SetMaxIdleConns(4)
		db.SetConnMaxIdleTime(5 * time.Minute)
		return db
	}
	reader, writer := pool(), pool()
	e := &engine{
		name: "postgres", reader: reader, writer: writer, hasTableSQL: `SELECT count(to_regclass($1))`,
		// This driver shares database/sql's transactions, so that a job is inserted together with its cause.
		driver:  riverdatabasesql.NewWithPgxListener(writer, listener),
		dialect: &postgresDialect{reader: reader, listener: listener, lease: cfg.Lease},
	}
	if err := e.reader.PingContext(ctx); err != nil {
		return nil, errors.Join(unreachable(err), e.close())
	}
	return e, nil
}

// unreachable repeats nothing of the URL, since a password with a stray "@" or
// "/" in it is parsed as part of the host or the database's name.
func unreachable(err error) error {
	cause := "no server answers there: check the host, the port and sslmode, and that PostgreSQL is running"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch refusal.Code {
		case "28P01", "28000":
			cause = "the login was refused: check the user, the password, sslmode and pg_hba.conf"
		case "3D000":
			cause = "that database does not exist: create it with createdb, or correct its name"
		default:
			cause = "the server refused with SQLSTATE " + refusal.Code + ": its log says why"
		}
	}
	return errors.New("cannot connect to SPECWARRANT_DATABASE_URL: " + cause)
}

func (e *postgresDialect) exclusively(ctx context.Context, migrate func() error) error {
	holder, err := e.reader.BeginTx(ctx, nil)
	if err != nil {
		return unreachable(err)
	}
	if _, err := holder.ExecContext(ctx, `SELECT pg_advisory_xact_lock(`+lockMigrations+`)`); err != nil {
		return abort(holder, fmt.Errorf("wait for another replica's migration: %w", err))
	}
	return abort(holder, migrate())
}

// The timeout frees the locks of a replica that hangs in mid-transaction.
const lockSQL = `SELECT set_config('idle_in_transaction_session_timeout', $3, true),
	CASE WHEN $1 THEN pg_advisory_xact_lock(` + lockAllRepos + `)::text
	     ELSE pg_advisory_xact_lock_shared(` + lockAllRepos + `)::text END,
	(SELECT count(pg_advisory_xact_lock(repo)) FROM unnest($2::bigint[]) AS repo),
	clock_timestamp()`

// begin asks for READ COMMITTED whatever the server's default, so that the
// statements after the locks see all that their last holder wrote.
func (e *postgresDialect) begin(ctx context.Context, conn *sql.Conn, opts txOptions) (*sql.Tx, time.Time, error) {
	t, err := conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return nil, time.Time{}, err
	}
	var (
		now     time.Time
		ignored sql.NullString
	)
	timeout := strconv.FormatInt(e.lease.Milliseconds(), 10)
	if err := t.QueryRowContext(ctx, lockSQL, opts.all, opts.repos, timeout).Scan(&ignored, &ignored, &ignored, &now); err != nil {
		return nil, now, abort(t, err)
	}
	return t, now, nil
}

func (e *postgresDialect) commit(_ context.Context, _ *sql.Conn, t *sql.Tx) error { return t.Commit() }

func (e *postgresDialect) release() error {
	e.listener.Close()
	return nil
}
