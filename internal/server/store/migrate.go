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

// schema is a database's place among this release's migrations.
type schema struct {
	provider     *goose.Provider
	have, latest int64
}

// inspect writes nothing, and refuses the database of a newer release.
func (s *Store) inspect(ctx context.Context) (schema, error) {
	provider, err := s.migrator()
	if err != nil {
		return schema{}, fmt.Errorf("load the migrations: %w", err)
	}
	sources := provider.ListSources()
	sc := schema{provider: provider, latest: sources[len(sources)-1].Version}
	var tables int
	_, err = s.read.row(ctx, s.engine.hasTableSQL(), args{versionTable}, &tables)
	if err == nil && tables > 0 {
		_, err = s.read.row(ctx, `SELECT coalesce(max(version_id), 0) FROM `+versionTable, nil, &sc.have)
	}
	if err != nil {
		return sc, fmt.Errorf("cannot read %s (%w): restore it from a backup, or point at another", s.where(), err)
	}
	if sc.have > sc.latest {
		return sc, fmt.Errorf("%s was %w (schema %d, this one knows %d) and is untouched: "+
			"upgrade specwarrant, or restore a backup from before the upgrade", s.where(), ErrNewer, sc.have, sc.latest)
	}
	return sc, nil
}

func (s *Store) migrator() (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	dialect, other := goose.DialectSQLite3, "postgres"
	if s.engine.name() == "postgres" {
		dialect, other = goose.DialectPostgres, "sqlite"
	}
	foreign, err := fs.Glob(files, "*."+other+".sql")
	if err != nil {
		return nil, err
	}
	_, writer := s.engine.pools()
	return goose.NewProvider(dialect, writer, files, goose.WithExcludeNames(foreign),
		goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
}

func (s *Store) requireSchema(ctx context.Context) error {
	sc, err := s.inspect(ctx)
	if err == nil && sc.have < sc.latest {
		return fmt.Errorf("%s is not set up for this release: run `specwarrant serve` on it once", s.where())
	}
	return err
}

func (s *Store) migrate(ctx context.Context) error {
	// Taking the lock may itself write, so look before it as well as under it.
	if _, err := s.inspect(ctx); err != nil {
		return err
	}
	return s.engine.exclusively(ctx, func() error {
		sc, err := s.inspect(ctx)
		if err != nil {
			return err
		}
		jobs, err := rivermigrate.New(s.engine.driver(), &rivermigrate.Config{Logger: bridge(s.cfg.Log)})
		if err == nil {
			_, err = jobs.Migrate(ctx, rivermigrate.DirectionUp, nil)
		}
		if err == nil {
			_, err = sc.provider.Up(ctx)
		}
		if err != nil {
			return fmt.Errorf("cannot create the tables in %s (%w): give this user the right to write there",
				s.where(), oneLine(err))
		}
		return nil
	})
}

func (s *Store) where() string {
	if s.cfg.DatabaseURL != "" {
		return "the database at SPECWARRANT_DATABASE_URL"
	}
	return "the database in " + s.cfg.Dir
}

func oneLine(err error) error {
	return errors.New(strings.Join(strings.Fields(err.Error()), " "))
}
