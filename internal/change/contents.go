package change

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// contents fetches blobs in batches, and holds those that it has read.
type contents struct {
	blobs Blobs
	// head is the commit that an error names.
	head string
	read map[string]Blob
	// ahead holds blobs that join the next round trip.
	ahead []string
}

func newContents(blobs Blobs, head string) *contents {
	return &contents{blobs: blobs, head: head, read: map[string]Blob{}}
}

// uncached reports whether reading a blob is known to take a round trip.
func (c *contents) uncached(sha string) bool {
	cache, ok := c.blobs.(interface{ Cached(sha string) bool })
	return ok && sha != "" && !cache.Cached(sha)
}

func (c *contents) fetch(ctx context.Context, shas []string) error {
	shas = slices.DeleteFunc(shas, func(sha string) bool {
		_, ok := c.read[sha]
		return ok || sha == ""
	})
	if len(shas) == 0 {
		return nil
	}
	if slices.ContainsFunc(shas, c.uncached) {
		shas, c.ahead = append(shas, slices.DeleteFunc(slices.Clone(c.ahead), func(sha string) bool {
			return !c.uncached(sha)
		})...), nil
	}
	slices.Sort(shas)
	got, err := c.blobs.Blobs(ctx, slices.Compact(shas))
	if err != nil {
		return fmt.Errorf("read files at %.12s: %w", c.head, err)
	}
	maps.Copy(c.read, got)
	return nil
}

// content returns a fetched file, or an error for one that is over MaxBlob.
func (c *contents) content(sha string) ([]byte, error) {
	b := c.read[sha]
	if b.Size > MaxBlob {
		return nil, fmt.Errorf("the file is over %d MB", MaxBlob>>20)
	}
	return b.Data, nil
}
