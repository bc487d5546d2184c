package trace

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/change/tree"
)

// maxLookups bounds the questions about history that are asked at once.
const maxLookups = 8

func (o *Origin) size() int { return 150 * len(o.Blobs) }

var origins = sync.OnceValue(newCache[*Origin])

// originsOf finds the origins of some citations' coverage files. One that history does not tell is nil.
func (r *reader) originsOf(ctx context.Context, commit string, citations []*citation) (map[*coverageFile]*Origin, error) {
	found := map[*coverageFile]*Origin{}
	history, ok := r.source.(History)
	if !ok || commit == "" {
		return found, nil
	}
	files := map[*coverageFile]bool{}
	for _, c := range citations {
		files[c.from] = true
	}
	known, err := r.originsAtOnce(ctx, files)
	if err != nil {
		return nil, err
	}
	for f := range files {
		if o, ok := known[f.path]; ok {
			found[f] = &o
			delete(files, f)
		}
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

func (r *reader) originsAtOnce(ctx context.Context, files map[*coverageFile]bool) (map[string]Origin, error) {
	history, ok := r.source.(OriginHistory)
	if !ok {
		return map[string]Origin{}, nil
	}
	var asked []CoverageFile
	for f := range files {
		file := CoverageFile{Claim: f.claim, Path: f.path, Blob: f.blob}
		for _, c := range f.citations {
			file.Cited = append(file.Cited, c.File)
		}
		asked = append(asked, file)
	}
	return history.Origins(ctx, asked)
}

func originOf(ctx context.Context, history History, commit string, f *coverageFile) (*Origin, error) {
	last, err := history.LastChange(ctx, commit, f.path, f.blob)
	if err != nil || last == "" {
		return nil, err
	}
	return remember(origins(), last, f.blob, func() (*Origin, error) {
		t, err := history.Tree(ctx, last)
		return originIn(t, last, f), err
	})
}

func originIn(t *tree.Tree, commit string, f *coverageFile) *Origin {
	o := &Origin{Commit: commit, Blobs: map[string]string{}}
	for _, c := range f.citations {
		o.Blobs[c.File] = t.Blob(c.File)
	}
	return o
}

// blob is the cited file as it was, or "" if that is not known.
func (o *Origin) blob(c *citation) string {
	if o == nil {
		return ""
	}
	return o.Blobs[c.File]
}

// lineIn returns the cited line in the version of its file that it was written against.
func (c *citation) lineIn(f *codeFile) span {
	if c.Quote == "" {
		return f.spanOf(c.Line, c.Line)
	}
	return f.locate(c.Quote, c.Line)
}
