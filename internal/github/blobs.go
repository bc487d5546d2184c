package github

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/change"
)

const blobsPerCall = 100

// Blobs returns every blob asked for, by id, or an error.
func (r gitClient) Blobs(ctx context.Context, shas []string) (map[string]change.Blob, error) {
	found := make(map[string]change.Blob, len(shas))
	var missing []string
	for _, sha := range shas {
		if b, ok := r.cachedBlob(sha); ok {
			found[sha] = b
			continue
		}
		if !fullID.MatchString(sha) {
			return nil, fmt.Errorf("read blob %q: not a blob id", sha)
		}
		missing = append(missing, sha)
	}
	slices.Sort(missing)

	var mu sync.Mutex
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(fanOut)
	for batch := range slices.Chunk(slices.Compact(missing), blobsPerCall) {
		g.Go(func() error {
			blobs, err := share(ctx, r.app.flights, r.key("blobs "+strings.Join(batch, "")),
				func(ctx context.Context) ([]change.Blob, error) { return r.fetchBlobs(ctx, batch) })
			mu.Lock()
			defer mu.Unlock()
			for i, b := range blobs {
				found[batch[i]] = b
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, fmt.Errorf("read files of %s: %w", r.Repository, err)
	}
	return found, nil
}

// Cached reports whether Blobs can return a blob without a call.
func (r gitClient) Cached(sha string) bool {
	_, ok := r.cachedBlob(sha)
	return ok
}

type blobNode struct {
	// ByteSize is nil for an object that is missing or is not a blob.
	ByteSize *int64
	Text     string
}

// blobNodes reads those fields of each blob, in one call.
func blobNodes(ctx context.Context, r *repoClient, shas []string, fields string) ([]blobNode, error) {
	vars := variables{}
	for i, sha := range shas {
		vars[blobAlias(i)] = sha
	}
	data, err := query[map[string]blobNode](ctx, r, blobsQuery(len(shas), fields), vars)
	if GaveUp(err) && len(shas) > 1 {
		return blobNodesInHalves(ctx, r, shas, fields)
	}
	if err != nil {
		return nil, err
	}
	nodes := make([]blobNode, len(shas))
	for i := range shas {
		nodes[i] = (*data.Repository)[blobAlias(i)]
	}
	return nodes, nil
}

// blobNodesInHalves is for blobs that GitHub cannot send together in time. One half follows the other, so an outage ends it soon.
func blobNodesInHalves(ctx context.Context, r *repoClient, shas []string, fields string) ([]blobNode, error) {
	first, err := blobNodes(ctx, r, shas[:len(shas)/2], fields)
	if err != nil {
		return nil, err
	}
	second, err := blobNodes(ctx, r, shas[len(shas)/2:], fields)
	return append(first, second...), err
}

func (r gitClient) fetchBlobs(ctx context.Context, shas []string) ([]change.Blob, error) {
	nodes, err := blobNodes(ctx, r.repoClient, shas, "byteSize text")
	if err != nil {
		return nil, err
	}
	blobs := make([]change.Blob, len(shas))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(fanOut)
	for i, sha := range shas {
		g.Go(func() (err error) {
			blobs[i], err = r.blob(ctx, sha, nodes[i])
			return err
		})
	}
	return blobs, g.Wait()
}

// blob uses GraphQL's text only if it hashes to sha. GraphQL withholds
// binary files, cuts long ones and re-encodes others; REST gives their bytes.
func (r gitClient) blob(ctx context.Context, sha string, n blobNode) (change.Blob, error) {
	if n.ByteSize == nil {
		return change.Blob{}, fmt.Errorf("blob %s: %w", sha, ErrNotFound)
	}
	b := change.Blob{Data: []byte(n.Text), Size: *n.ByteSize}
	if b.Size > change.MaxBlob {
		b.Data = nil
	} else if objectID("blob", b.Data) != sha {
		raw := bytes.NewBuffer(make([]byte, 0, b.Size+bytes.MinRead))
		if _, err := r.api.get(ctx, r.path("git/blobs/%s", sha), raw, accept("application/vnd.github.raw+json")); err != nil {
			return change.Blob{}, err
		}
		b.Data = raw.Bytes()
		if objectID("blob", b.Data) != sha {
			return change.Blob{}, fmt.Errorf("blob %s: GitHub sent other content", sha)
		}
	}
	r.app.blobs.Set(r.key(sha), b)
	return b, nil
}

// KnownClaims implements change.ClaimCache.
func (r gitClient) KnownClaims(key string) change.KnownClaims {
	known, _ := r.app.claims.GetIfPresent(r.key(key))
	return known
}

// KeepClaims implements change.ClaimCache.
func (r gitClient) KeepClaims(key string, known change.KnownClaims) {
	r.app.claims.Set(r.key(key), known)
}
