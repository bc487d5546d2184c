package trace

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/change/tree"
)

// maxLookups bounds the questions about history that are asked at once.
const maxLookups = 8

// origin is the code that a coverage file was written against: the ids of the files that it cites, at one commit.
type origin struct {
	commit string
	blobs  map[string]string
}

func (o *origin) size() int { return 150 * len(o.blobs) }

var origins = sync.OnceValue(newCache[*origin])

// originsOf finds the origins of some citations' coverage files. One that history does not tell is nil.
func (r *reader) originsOf(ctx context.Context, commit string, citations []*citation) (map[*coverageFile]*origin, error) {
	found := map[*coverageFile]*origin{}
	history, ok := r.source.(History)
	if !ok || commit == "" {
		return found, nil
	}
	files := map[*coverageFile]bool{}
	for _, c := range citations {
		files[c.from] = true
	}
	var mu sync.Mutex
	var g errgroup.Group
	g.SetLimit(maxLookups)
	for f := range files {
		g.Go(func() error {
			o, err := originOf(ctx, history, commit, f)
			mu.Lock()
			defer mu.Unlock()
			found[f] = o
			return err
		})
	}
	return found, g.Wait()
}

func originOf(ctx context.Context, history History, commit string, f *coverageFile) (*origin, error) {
	last, err := history.LastChange(ctx, commit, f.path, f.blob)
	if err != nil || last == "" {
		return nil, err
	}
	return remember(origins(), last, f.blob, func() (*origin, error) {
		t, err := history.Tree(ctx, last)
		return originIn(t, last, f), err
	})
}

func originIn(t *tree.Tree, commit string, f *coverageFile) *origin {
	o := &origin{commit: commit, blobs: map[string]string{}}
	for _, c := range f.citations {
		o.blobs[c.File] = t.Blob(c.File)
	}
	return o
}

// blob is the cited file as it was, or "" if that is not known.
func (o *origin) blob(c *citation) string {
	if o == nil {
		return ""
	}
	return o.blobs[c.File]
}

// lineIn returns the cited line in the version of its file that it was written against.
func (c *citation) lineIn(f *codeFile) span {
	if c.Quote == "" {
		return f.spanOf(c.Line, c.Line)
	}
	return f.locate(c.Quote, c.Line)
}
