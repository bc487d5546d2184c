package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"
)

// A migration named *.sqlite.sql or *.postgres.sql runs on that database only.
//
//go:embed migrations/*.sql
var migrations embed.FS

const versionTable = "specwarrant_migration"

// oldestReadable is the first schema with all that a read-only store is asked for: the ledger and the server's values.
const oldestReadable = 2

type migrator struct {
	cfg    Config
	engine *engine
}

// schema is a database's place among this release's migrations.
type schema struct {
	provider     *goose.Provider
	have, latest int64
}

// inspect writes nothing, and refuses the database of a newer release.
func (m migrator) inspect(ctx context.Context) (schema, error) {
	provider, err := m.provider()
	if err != nil {
		return schema{}, fmt.Errorf("load the migrations: %w", err)
	}
	sources := provider.ListSources()
	sc := schema{provider: provider, latest: sources[len(sources)-1].Version}
	var tables int
	_, err = querier{m.engine.reader}.row(ctx, m.engine.hasTableSQL, args{versionTable}, &tables)
	if err == nil && tables > 0 {
		_, err = querier{m.engine.reader}.row(ctx, `SELECT coalesce(max(version_id), 0) FROM `+versionTable, nil, &sc.have)
	}
	if err != nil {
		return sc, fmt.Errorf("cannot read %s (%w): restore it from a backup, or point at another", m.where(), err)
	}
	if sc.have > sc.latest {
		return sc, fmt.Errorf("%s was %w (schema %d, this one knows %d) and is untouched: "+
			"upgrade specwarrant, or restore a backup from before the upgrade", m.where(), ErrNewer, sc.have, sc.latest)
	}
	return sc, nil
}

func (m migrator) provider() (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	dialect, other := goose.DialectSQLite3, "postgres"
	if m.engine.name == "postgres" {
		dialect, other = goose.DialectPostgres, "sqlite"
	}
	foreign, err := fs.Glob(files, "*."+other+".sql")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect, m.engine.writer, files, goose.WithExcludeNames(foreign),
		goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
}

// prepare brings the schema up to date. For a read-only store it only checks that it can be read.
func (m migrator) prepare(ctx context.Context) error {
	// Taking the lock may itself write, so look before it as well as under it.
	switch sc, err := m.inspect(ctx); {
	case err != nil:
		return err
	case m.cfg.ReadOnly && sc.have < oldestReadable:
		return fmt.Errorf("%s is not set up for this release: run `specwarrant serve` on it once", m.where())
	case m.cfg.ReadOnly:
		return nil
	}
	return m.engine.exclusively(ctx, func() error {
		sc, err := m.inspect(ctx)
		if err != nil {
			return err
		}
		jobs, err := rivermigrate.New(m.engine.driver, &rivermigrate.Config{Logger: bridge(m.cfg.Log)})
		if err == nil {
			_, err = jobs.Migrate(ctx, rivermigrate.DirectionUp, nil)
		}
		if err == nil {
			_, err = sc.provider.Up(ctx)
		}
		if err != nil {
			return fmt.Errorf("cannot create the tables in %s (%w): give this user the right to write there",
				m.where(), oneLine(err))
		}
		return nil
	})
}

func (m migrator) where() string {
	if m.cfg.DatabaseURL != "" {
		return "the database at SPECWARRANT_DATABASE_URL"
	}
	return "the database in " + m.cfg.Dir
}

func oneLine(err error) error {
	return errors.New(strings.Join(strings.Fields(err.Error()), " "))
}
