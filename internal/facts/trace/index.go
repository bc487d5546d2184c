package trace

import (
	"context"
	"path"
	"strings"
	"sync"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/github/cache"
)

// cacheBytes is the size of each cache. They are keyed by git ids, which stand for content, so repositories can share them.
const cacheBytes = 16 << 20

// citation is a line that a coverage file cites.
type citation struct {
	coverage.Citation
	from *coverageFile
}

// coverageFile is one claim's citations. One that cannot be parsed has none, and says why.
type coverageFile struct {
	claim, path, blob string
	citations         []*citation
	fault             error
	bytes             int
}

// index holds a tree's coverage files by claim, and their citations by the file that they cite.
type index struct {
	byClaim map[string]*coverageFile
	byFile  map[string][]*citation
	bytes   int
}

// sized is a value that knows roughly how much memory it holds.
type sized interface{ size() int }

func (f *coverageFile) size() int { return f.bytes }
func (x *index) size() int        { return x.bytes }

// newCache counts a value that is larger than the cache as most of it, since that one costs the most to build again.
func newCache[V sized]() *cache.Cache[string, V] {
	return cache.Weighted(cacheBytes, 0, func(key string, v V) int { return min(200+len(key)+v.size(), cacheBytes*9/10) })
}

var (
	indexes       = sync.OnceValue(newCache[*index])
	coverageFiles = sync.OnceValue(newCache[*coverageFile])
)

// remember returns the value for a tree id, and builds it if it is new. A tree with no id is never remembered.
func remember[V sized](kept *cache.Cache[string, V], id, variant string, build func() (V, error)) (V, error) {
	if v, ok := kept.GetIfPresent(id + variant); ok && id != "" {
		return v, nil
	}
	v, err := build()
	if err == nil && id != "" {
		kept.Set(id+variant, v)
	}
	return v, err
}

// indexOf costs nothing for a coverage folder that it has seen, and for another it reads only the files that are new.
func (r *reader) indexOf(ctx context.Context, t *tree.Tree) (*index, error) {
	return remember(indexes(), t.Find(coverage.Dir).SHA, "", func() (*index, error) {
		x := &index{byClaim: map[string]*coverageFile{}, byFile: map[string][]*citation{}}
		var unread []tree.Item
		var shas []string
		for it := range t.Files(coverage.Dir) {
			id := strings.TrimSuffix(path.Base(it.Path), ".json")
			if !claim.ValidID(id) || coverage.Path(id) != it.Path || t.Blob(it.Path) == "" {
				continue
			}
			if f, ok := coverageFiles().GetIfPresent(it.SHA + it.Path); ok {
				x.byClaim[id] = f
			} else {
				unread, shas = append(unread, it), append(shas, it.SHA)
			}
		}
		if err := r.fetch(ctx, shas...); err != nil {
			return nil, err
		}
		for _, it := range unread {
			f := parseCoverage(it, r.blobs[it.SHA])
			coverageFiles().Set(it.SHA+it.Path, f)
			x.byClaim[f.claim] = f
		}
		for _, id := range sortedKeys(x.byClaim) {
			x.bytes += x.byClaim[id].bytes
			for _, c := range x.byClaim[id].citations {
				x.byFile[c.File] = append(x.byFile[c.File], c)
			}
		}
		return x, nil
	})
}

func parseCoverage(it tree.Item, blob change.Blob) *coverageFile {
	f := &coverageFile{claim: strings.TrimSuffix(path.Base(it.Path), ".json"), path: it.Path, blob: it.SHA, bytes: len(blob.Data)}
	var results []coverage.Result
	results, f.fault = coverage.Parse(blob.Data)
	for _, result := range results {
		for _, c := range result.Citations {
			c.File = change.CleanPath(c.File)
			if result.Verdict == coverage.Pass && c.File != "" {
				f.citations = append(f.citations, &citation{c, f})
			}
		}
	}
	return f
}
