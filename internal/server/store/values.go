package store

import "context"

// serverValues is the part of a Store that keeps the server's own state, by name.
type serverValues struct {
	read   querier
	writer *committer
}

const insertValue = `INSERT INTO server_values (name, value) VALUES ($1, $2) ON CONFLICT (name) `

// Value returns a piece of the server's own state, or nil if it was never set.
func (s serverValues) Value(ctx context.Context, name string) ([]byte, error) {
	return s.read.value(ctx, name)
}

func (q querier) value(ctx context.Context, name string) (value []byte, err error) {
	_, err = q.row(ctx, `SELECT value FROM server_values WHERE name = $1`, args{name}, &value)
	return value, err
}

// ValuesUnder returns the values whose names begin with a prefix, by name. The prefix must hold no "%" or "_".
func (s serverValues) ValuesUnder(ctx context.Context, prefix string) ([][]byte, error) {
	return list(ctx, s.read, column[[]byte], `SELECT value FROM server_values WHERE name LIKE $1 ORDER BY name`, prefix+"%")
}

// SetValue replaces a value for all replicas.
func (s serverValues) SetValue(ctx context.Context, name string, value []byte) error {
	return s.writer.exec(ctx, lockRepos(0), insertValue+`DO UPDATE SET value = $2`, name, value)
}

// SetValueOnce sets a value unless it has one, and returns the stored one.
func (s serverValues) SetValueOnce(ctx context.Context, name string, value []byte) (stored []byte, err error) {
	err = s.writer.write(ctx, lockRepos(0), func(ctx context.Context, t *tx) (err error) {
		if err := t.exec(ctx, insertValue+`DO NOTHING`, name, value); err != nil {
			return err
		}
		stored, err = t.value(ctx, name)
		return err
	})
	if err != nil {
		return nil, err
	}
	return stored, nil
}
