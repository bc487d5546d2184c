// Package storetest gives tests a fresh database of either kind.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/sirupsen/logrus"

	"specwarrant/internal/server/store"
)

// URLVariable names a PostgreSQL server, as a postgres:// URL whose user may
// create databases.
const URLVariable = "SPECWARRANT_TEST_DATABASE_URL"

// Each runs test on SQLite and on PostgreSQL, with the Config of an empty database.
func Each(t *testing.T, test func(t *testing.T, cfg store.Config)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, store.Config{Dir: t.TempDir()}) })
	t.Run("postgres", func(t *testing.T) { test(t, store.Config{DatabaseURL: PostgresURL(t)}) })
}

// Open opens a store that closes with the test and, by default, logs to it.
func Open(tb testing.TB, cfg store.Config) *store.Store {
	tb.Helper()
	if cfg.Log == nil {
		log := logrus.New()
		log.SetOutput(tb.Output())
		cfg.Log = log
	}
	s, err := store.Open(tb.Context(), cfg)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := s.Close(); err != nil {
			tb.Error(err)
		}
	})
	return s
}

// PostgresURL creates a database that is dropped with the test. It skips the
// test when URLVariable is not set.
func PostgresURL(tb testing.TB) string {
	tb.Helper()
	server := os.Getenv(URLVariable)
	if server == "" {
		tb.Skip("set " + URLVariable + " to test on PostgreSQL")
	}
	u, err := url.Parse(server)
	if err != nil {
		tb.Fatal(URLVariable + " must be a postgres:// URL")
	}
	name := "specwarrant_test_" + strings.ToLower(rand.Text())
	administer(tb, server, "CREATE DATABASE "+name)
	tb.Cleanup(func() { administer(tb, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	u.Path = "/" + name
	return u.String()
}

func administer(tb testing.TB, server, statement string) {
	tb.Helper()
	ctx := context.WithoutCancel(tb.Context()) // which has ended when cleanups run
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		tb.Fatal(err)
	}
	if _, err := conn.Exec(ctx, statement); err != nil {
		tb.Errorf("%s: %v", statement, err)
	}
	if err := conn.Close(ctx); err != nil {
		tb.Error(err)
	}
}
