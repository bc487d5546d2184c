package store

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
)

// maxPrepared is well above the number of statements that the store and River
// repeat.
const maxPrepared = 128

// anyOf finds PostgreSQL's test for a list, which SQLite lacks. Both can run a
// subquery on json_each, but for that PostgreSQL scans a ledger of 3,000 entries
// where it should use the index.
var anyOf = regexp.MustCompile(`= ANY\((\$\d+)\)`)

// boundLimit finds a LIMIT that is an argument, as in the query that fetches jobs. SQLite plans
// such a statement again each time that it runs, unless the argument is part of an expression.
var boundLimit = regexp.MustCompile(`LIMIT ([?$]\d+)`)

// preparingConnector gives SQLite what pgx gives PostgreSQL: lists as
// arguments, and statements that are parsed once for each connection. Without
// the latter, BenchmarkAccept takes about two and a half times the CPU.
type preparingConnector struct{ driver.Connector }

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
	driver.Validator
}

type sqliteStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (p preparingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	full, ok := conn.(sqliteConn)
	if !ok {
		return nil, errors.Join(fmt.Errorf("unsupported SQLite connection %T", conn), conn.Close())
	}
	return &preparingConn{sqliteConn: full, prepared: map[string]sqliteStmt{}}, nil
}

// preparingConn does not pass on a cancellation, because SQLite's interrupt
// costs the connection that others are waiting for. The rows of a query must be
// closed before the same query runs again.
type preparingConn struct {
	sqliteConn
	prepared map[string]sqliteStmt
}

func (c *preparingConn) statement(query string) (sqliteStmt, error) {
	if stmt, ok := c.prepared[query]; ok {
		return stmt, nil
	}
	if len(c.prepared) >= maxPrepared {
		if err := c.closeStatements(); err != nil {
			return nil, err
		}
	}
	translated := anyOf.ReplaceAllString(query, `IN (SELECT value FROM json_each($1))`)
	stmt, err := c.Prepare(boundLimit.ReplaceAllString(translated, `LIMIT $1 + 0`))
	if err != nil {
		return nil, err
	}
	full, ok := stmt.(sqliteStmt)
	if !ok {
		return nil, errors.Join(fmt.Errorf("unsupported SQLite statement %T", stmt), stmt.Close())
	}
	c.prepared[query] = full
	return full, nil
}

func (c *preparingConn) ExecContext(ctx context.Context, query string, a []driver.NamedValue) (driver.Result, error) {
	if len(a) == 0 { // a migration or a pragma, not worth keeping
		return c.sqliteConn.ExecContext(context.WithoutCancel(ctx), query, a)
	}
	stmt, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(context.WithoutCancel(ctx), a)
}

func (c *preparingConn) QueryContext(ctx context.Context, query string, a []driver.NamedValue) (driver.Rows, error) {
	stmt, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(context.WithoutCancel(ctx), a)
}

func (c *preparingConn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	return c.sqliteConn.BeginTx(context.WithoutCancel(ctx), opts)
}

// CheckNamedValue turns a list into the JSON that json_each reads.
func (c *preparingConn) CheckNamedValue(v *driver.NamedValue) error {
	names, ok := v.Value.([]string)
	if !ok {
		return driver.ErrSkip
	}
	encoded, err := json.Marshal(names)
	v.Value = string(encoded)
	return err
}

func (c *preparingConn) closeStatements() (err error) {
	for _, stmt := range c.prepared {
		err = errors.Join(err, stmt.Close())
	}
	clear(c.prepared)
	return err
}

func (c *preparingConn) Close() error { return errors.Join(c.closeStatements(), c.sqliteConn.Close()) }
