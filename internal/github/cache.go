package github

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/github/cache"
)

// The caches' sizes in bytes. They add up to about 56 MiB.
const (
	blobBytes   = 10 << 20
	claimBytes  = 16 << 20
	treeBytes   = 16 << 20
	diffBytes   = 6 << 20
	patchBytes  = 2 << 20
	reportBytes = 4 << 20
	replyBytes  = 4 << 20
	smallBytes  = 1 << 20

	// entryBytes is roughly what an entry costs besides its value.
	entryBytes = 200
	// maxPeopleTTL bounds how long a change of access goes unseen if its webhook is lost.
	maxPeopleTTL = 2 * time.Minute
)

// key starts with the repository, so that knowing an id is not enough to read
// another repository's content.
type key struct {
	repo int64
	name string
}

type caches struct {
	identity *fetchCache[Identity]
	blobs    *fetchCache[change.Blob]
	claims   *fetchCache[change.KnownClaims]
	patches  *fetchCache[filePatch]
	trees    *fetchCache[recentTrees]
	// treesMu makes reading and replacing an entry of trees one step.
	treesMu    *sync.Mutex
	diffs      *fetchCache[*comparison]
	advances   *fetchCache[advance]
	messages   *fetchCache[string]
	reports    *fetchCache[testReport]
	users      *fetchCache[gate.User]
	rosters    *fetchCache[roster]
	teamWrites *fetchCache[bool]
	replies    *fetchCache[tagged]
	pageSizes  *fetchCache[int]
	// unknownFields expire, because a server can be upgraded.
	unknownFields *fetchCache[struct{}]
	flights       *singleflight.Group
}

func newCaches(peopleTTL time.Duration) caches {
	peopleTTL = min(cmp.Or(peopleTTL, maxPeopleTTL), maxPeopleTTL)
	return caches{
		claims:        newCache(claimBytes, 0, change.KnownClaims.Bytes),
		identity:      newCache(smallBytes, 0, weightless[Identity]),
		blobs:         newCache(blobBytes, 0, func(b change.Blob) int { return len(b.Data) }),
		patches:       newCache(patchBytes, 0, func(p filePatch) int { return len(p.hunks) }),
		trees:         newCache(treeBytes, 0, func(t recentTrees) int { return t.bytes }),
		treesMu:       &sync.Mutex{},
		diffs:         newCache(diffBytes, 0, (*comparison).bytes),
		advances:      newCache(smallBytes, 0, advance.bytes),
		messages:      newCache(smallBytes, 0, func(m string) int { return len(m) }),
		reports:       newCache(reportBytes, 0, func(r testReport) int { return r.bytes }),
		users:         newCache(smallBytes, peopleTTL, weightless[gate.User]),
		rosters:       newCache(smallBytes, peopleTTL, func(t roster) int { return 48 * len(t.members) }),
		teamWrites:    newCache(smallBytes, peopleTTL, weightless[bool]),
		replies:       newCache(replyBytes, 0, func(t tagged) int { return len(t.etag) + len(t.body) }),
		pageSizes:     newCache(smallBytes, smallPagesLast, weightless[int]),
		unknownFields: newCache(smallBytes, time.Hour, weightless[struct{}]),
		flights:       &singleflight.Group{},
	}
}

func weightless[V any](V) int { return 0 }

type fetchCache[V any] struct {
	*cache.Cache[key, V]
	flights singleflight.Group
}

// newCache keeps values for ttl, or until they are evicted if ttl is 0. A value
// larger than the cache counts as 90% of it, so that it is kept too: its reader
// has it in memory anyway, and it costs the most to fetch again.
func newCache[V any](bytes int, ttl time.Duration, weigh func(V) int) *fetchCache[V] {
	weight := func(k key, v V) int { return min(entryBytes+len(k.name)+weigh(v), bytes*9/10) }
	return &fetchCache[V]{Cache: cache.Weighted(bytes, ttl, weight)}
}

// load returns the cached value, or else fetches and keeps it. Errors are not kept.
func (c *fetchCache[V]) load(ctx context.Context, k key, fetch func(context.Context) (V, error)) (V, error) {
	if v, ok := c.GetIfPresent(k); ok {
		return v, nil
	}
	return share(ctx, &c.flights, k, func(ctx context.Context) (V, error) {
		if v, ok := c.GetIfPresent(k); ok {
			return v, nil
		}
		v, err := fetch(ctx)
		if err == nil {
			c.Set(k, v)
		}
		return v, err
	})
}

// share lets concurrent callers with one key wait for one fetch. A caller that
// gives up leaves the fetch running for the others.
func share[V any](ctx context.Context, g *singleflight.Group, k key, fetch func(context.Context) (V, error)) (V, error) {
	done := g.DoChan(fmt.Sprint(k.repo, isUrgent(ctx), " ", k.name), func() (any, error) {
		return fetch(context.WithoutCancel(ctx))
	})
	select {
	case result := <-done:
		v, _ := result.Val.(V)
		return v, result.Err
	case <-ctx.Done():
		var none V
		return none, ctx.Err()
	}
}
