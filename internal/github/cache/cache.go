// Package cache is a bounded in-memory cache that is safe for concurrent use.
//
// It wraps otter for the sake of build time. Go compiles a generic type again
// in each package that can see it, and otter's is large. So otter is
// instantiated once, behind an interface, and importers compile only the thin
// typed methods of Cache.
package cache

import (
	"context"
	"time"

	"github.com/maypok86/otter/v2"
)

// Cache maps keys to values, and evicts the least useful entries when it is full.
type Cache[K comparable, V any] struct {
	store store
	weigh func(K, V) int
}

// New returns a cache of at most size entries.
func New[K comparable, V any](size int) *Cache[K, V] {
	return Weighted(size, 0, func(K, V) int { return 1 })
}

// Weighted returns a cache whose entries' weights add up to at most capacity.
// An entry expires ttl after it was written, or never if ttl is 0.
func Weighted[K comparable, V any](capacity int, ttl time.Duration, weigh func(K, V) int) *Cache[K, V] {
	return &Cache[K, V]{store: newStore(capacity, ttl), weigh: weigh}
}

// GetIfPresent returns the value for key, and whether there is one.
func (c *Cache[K, V]) GetIfPresent(key K) (V, bool) {
	e, ok := c.store.GetIfPresent(key)
	value, _ := e.value.(V)
	return value, ok
}

// Set adds or replaces the value for key.
func (c *Cache[K, V]) Set(key K, value V) { c.store.Set(key, entry{value, c.weigh(key, value)}) }

// Get returns the value for key, and loads it if there is none. Concurrent
// callers with one key share one load. A failed load is not kept.
func (c *Cache[K, V]) Get(ctx context.Context, key K, load func() (V, error)) (V, error) {
	e, err := c.store.load(ctx, key, func() (entry, error) {
		value, err := load()
		if err != nil {
			return entry{}, err
		}
		return entry{value, c.weigh(key, value)}, nil
	})
	value, _ := e.value.(V)
	return value, err
}

type entry struct {
	value  any
	weight int
}

type store interface {
	GetIfPresent(key any) (entry, bool)
	Set(key any, e entry) (entry, bool)
	load(ctx context.Context, key any, load func() (entry, error)) (entry, error)
}

type otterStore struct{ *otter.Cache[any, entry] }

// Inlining newStore would show otter's types to importers.
//
//go:noinline
func newStore(capacity int, ttl time.Duration) store {
	options := otter.Options[any, entry]{
		MaximumWeight: uint64(capacity),
		Weigher:       func(_ any, e entry) uint32 { return uint32(e.weight) },
	}
	if ttl > 0 {
		options.ExpiryCalculator = otter.ExpiryWriting[any, entry](ttl)
	}
	return otterStore{otter.Must(&options)}
}

func (s otterStore) load(ctx context.Context, key any, load func() (entry, error)) (entry, error) {
	return s.Get(ctx, key, otter.LoaderFunc[any, entry](func(context.Context, any) (entry, error) { return load() }))
}
