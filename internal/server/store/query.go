package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// args are a statement's $1, $2 and so on. A []string goes with "= ANY($n)".
type args []any

// querier runs statements on a pool or in a transaction. Any Go string passes
// through it unchanged, though PostgreSQL's text holds neither NUL nor invalid
// UTF-8.
type querier struct {
	db interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
}

func (q querier) exec(ctx context.Context, query string, a ...any) error {
	_, err := q.changed(ctx, query, a...)
	return err
}

// changed reports whether the statement wrote any row.
func (q querier) changed(ctx context.Context, query string, a ...any) (bool, error) {
	result, err := q.db.ExecContext(ctx, query, args(a).escaped()...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// row scans the one row that the query may find.
func (q querier) row(ctx context.Context, query string, a args, dest ...any) (found bool, err error) {
	err = q.each(ctx, query, a, dest, func() { found = true })
	return found, err
}

// each scans every row into dest, and calls visit after each.
func (q querier) each(ctx context.Context, query string, a args, dest []any, visit func()) (err error) {
	rows, err := q.db.QueryContext(ctx, query, a.escaped()...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		for _, d := range dest {
			if s, ok := d.(*string); ok && strings.HasPrefix(*s, `"`) {
				*s, err = strconv.Unquote(*s)
				if err != nil {
					return err
				}
			}
		}
		visit()
	}
	return rows.Err()
}

// list returns one T for each row, whose columns go where fields points.
func list[T any](ctx context.Context, q querier, fields func(*T) []any, query string, a ...any) ([]T, error) {
	var (
		all []T
		one T
	)
	if err := q.each(ctx, query, a, fields(&one), func() { all = append(all, one) }); err != nil {
		return nil, err
	}
	return all, nil
}

// column is list's fields for a query of one column.
func column[T any](v *T) []any { return []any{v} }

func (a args) escaped() []any {
	out := make([]any, len(a))
	for i, arg := range a {
		switch v := arg.(type) {
		case string:
			out[i] = escape(v)
		case []string:
			all := make([]string, len(v))
			for j, s := range v {
				all[j] = escape(s)
			}
			out[i] = all
		default:
			out[i] = arg
		}
	}
	return out
}

func escape(s string) string {
	if strings.HasPrefix(s, `"`) || strings.ContainsRune(s, 0) || !utf8.ValidString(s) {
		return strconv.Quote(s)
	}
	return s
}

// indexable stands in for a name that is searched for but never read back, and
// that could outgrow a row of a PostgreSQL index.
func indexable(name string) string {
	if len(name) <= 256 {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return "long:" + hex.EncodeToString(sum[:])
}

// searchable returns the distinct names that are not empty, each indexable.
func searchable(names []string) []string {
	out := make([]string, 0, len(names))
	for _, name := range names {
		if name != "" {
			out = append(out, indexable(name))
		}
	}
	slices.Sort(out)
	return slices.Compact(out)
}
