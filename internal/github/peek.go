package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/change"
)

// peekReplyBytes is where a reply with the text of files of unknown size is given up, and only their sizes are asked for.
const peekReplyBytes = 2 << 20

type replyLimitKey struct{}

// limitReply makes reading more than a context allows fail with a *http.MaxBytesError.
func limitReply(ctx context.Context, body io.ReadCloser) io.ReadCloser {
	if limit, ok := ctx.Value(replyLimitKey{}).(int64); ok {
		return http.MaxBytesReader(nil, body, limit)
	}
	return body
}

// Peek implements change.Peeker. It takes the calls that Blobs would, unless the files are large.
func (r gitClient) Peek(ctx context.Context, shas []string, maxBytes int) (map[string]change.Blob, error) {
	found := make(map[string]change.Blob, len(shas))
	var mu sync.Mutex
	add := func(sha string, b change.Blob) {
		mu.Lock()
		defer mu.Unlock()
		if len(b.Data) > maxBytes {
			b.Data = nil
		}
		found[sha], maxBytes = b, maxBytes-len(b.Data)
	}
	var missing []string
	for _, sha := range shas {
		b, ok := r.cachedBlob(sha)
		switch {
		case ok:
			add(sha, b)
		case fullID.MatchString(sha):
			missing = append(missing, sha)
		default:
			return nil, fmt.Errorf("read blob %q: not a blob id", sha)
		}
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(fanOut)
	for batch := range slices.Chunk(missing, blobsPerCall) {
		g.Go(func() error { return r.peekAt(ctx, batch, add) })
	}
	if err := g.Wait(); err != nil {
		return nil, fmt.Errorf("read files of %s: %w", r.Repository, err)
	}
	return found, nil
}

func (r gitClient) peekAt(ctx context.Context, shas []string, add func(string, change.Blob)) error {
	limited := context.WithValue(ctx, replyLimitKey{}, int64(peekReplyBytes))
	nodes, err := blobNodes(limited, r.repoClient, shas, "byteSize text")
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		nodes, err = blobNodes(ctx, r.repoClient, shas, "byteSize")
	}
	if err != nil {
		return err
	}
	for i, n := range nodes {
		if n.ByteSize == nil {
			return fmt.Errorf("blob %s: %w", shas[i], ErrNotFound)
		}
		b := change.Blob{Size: *n.ByteSize}
		if data := []byte(n.Text); b.Size <= change.MaxBlob && objectID("blob", data) == shas[i] {
			b.Data = data
		}
		if b.IsWhole() {
			r.app.blobs.Set(r.key(shas[i]), b)
		}
		add(shas[i], b)
	}
	return nil
}
