// Package conform holds a sandbox's traffic to GitHub's published schemas. It
// is for tests.
package conform

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/fixtures"
)

const folder = "github"

// Watch fails t for each exchange of s that breaks a schema, from now until
// the test ends. Where the schemas are absent it skips the test, as
// fixtures.Path does; WatchIfPresent lets the test go on.
func Watch(t testing.TB, s *sandbox.Server) {
	t.Helper()
	fixtures.Path(t, folder)
	// Validation waits for the end, so that it cannot change the test's timing.
	var mu sync.Mutex
	var seen []sandbox.Exchange
	s.Observe(func(e sandbox.Exchange) {
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, e)
	})
	t.Cleanup(func() {
		mu.Lock()
		all := seen
		mu.Unlock()
		reported := map[string]bool{}
		for _, e := range all {
			if err := Check(e); err != nil && !reported[err.Error()] {
				reported[err.Error()] = true
				t.Error(err)
			}
		}
	})
}

// WatchIfPresent is Watch for tests that are worth running without the schemas.
func WatchIfPresent(t testing.TB, s *sandbox.Server) {
	t.Helper()
	if _, ok := fixtures.Find(folder); ok {
		Watch(t, s)
	} else {
		t.Log("GitHub's schemas are absent, so this test's traffic is not validated")
	}
}

// Check validates a webhook's payload, a REST reply, and a request if the App
// sent it or the sandbox accepted it: a user's bad request may be the point of
// a test. It is safe for concurrent use.
func Check(e sandbox.Exchange) error {
	var err error
	name := e.Method + " " + e.Route
	switch e.Kind {
	case sandbox.REST:
		err = checkREST(e)
	case sandbox.GraphQL:
		name, err = "GraphQL", checkGraphQL(e)
	case sandbox.Webhook:
		name, err = "webhook "+e.Event, checkWebhook(e)
	default:
		err = fmt.Errorf("unknown kind %q", e.Kind)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func read(name string) (data []byte, err error) {
	dir, _ := fixtures.Find(folder)
	f, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name(), err)
	}
	return io.ReadAll(unzipped)
}

// lazy builds each key's value once, one at a time.
type lazy[V any] struct {
	build  func(key string) (V, error)
	mu     sync.Mutex
	values map[string]V
}

func (l *lazy[V]) get(key string) (V, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	v, ok := l.values[key]
	if ok {
		return v, nil
	}
	v, err := l.build(key)
	if err == nil {
		if l.values == nil {
			l.values = map[string]V{}
		}
		l.values[key] = v
	}
	return v, err
}
