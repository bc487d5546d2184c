package specs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/facts/trace"
	"specwarrant/internal/format/tags"
	"specwarrant/internal/github"
)

// The limits of one reading, which keep it to about a tenth of a person's hourly quota.
const (
	// maxFiles counts the files that are read or looked up, a hundred to a call.
	maxFiles = 30_000
	maxBytes = 128 << 20
	// maxLookups counts the calls that each tell of one past commit.
	maxLookups = 200
	// filesAtOnce is how many are read before their bytes are counted.
	filesAtOnce = 800
)

var errTooLarge = errors.New("the repository is past the page's limits")

// source is a repository on GitHub as a trace.Source. A checkout searches git's history for the code that
// evidence was written against. GitHub has no such search, so the ledger's merges say where to look.
type source struct {
	gh    *github.Repo
	files *tree.Tree
	// deliveries are oldest first, and byClaim holds the same.
	deliveries []delivery
	byClaim    map[string][]delivery
	// delivered holds the test files that each claim's merges left, once TagChanges has found them.
	delivered map[deliveredFile]bool

	blobs             map[string]change.Blob
	fileCount, nbytes int
	// lookups is atomic because trace asks about several commits at once.
	lookups atomic.Int64
	// paid holds the commits whose trees have been counted already.
	paid sync.Map
}

type deliveredFile struct{ claim, blob string }

func newSource(gh *github.Repo, files *tree.Tree, deliveries []delivery) *source {
	s := &source{gh: gh, files: files, deliveries: deliveries, byClaim: map[string][]delivery{}, blobs: map[string]change.Blob{}}
	for _, d := range deliveries {
		s.byClaim[d.Claim] = append(s.byClaim[d.Claim], d)
	}
	return s
}

func (s *source) count(files int) error {
	s.fileCount += files
	if s.fileCount > maxFiles || s.nbytes > maxBytes {
		return errTooLarge
	}
	return nil
}

// Blobs implements trace.Source.
func (s *source) Blobs(ctx context.Context, shas []string) (map[string]change.Blob, error) {
	unread := slices.DeleteFunc(slices.Clone(shas), func(sha string) bool { _, known := s.blobs[sha]; return known })
	if err := s.count(len(unread)); err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(unread, filesAtOnce) {
		read, err := s.gh.Blobs(ctx, batch)
		for sha, blob := range read {
			s.blobs[sha], s.nbytes = blob, s.nbytes+len(blob.Data)
		}
		if err := errors.Join(err, s.count(0)); err != nil {
			return nil, err
		}
	}
	return s.blobs, nil
}

func (s *source) blobsAt(ctx context.Context, places map[github.Place]bool) (map[github.Place]string, error) {
	if err := s.count(len(places)); err != nil {
		return nil, err
	}
	return s.gh.BlobsAt(ctx, slices.Collect(maps.Keys(places)))
}

// Origins implements trace.OriginHistory, for the coverage files that are as a merge delivered them.
func (s *source) Origins(ctx context.Context, files []trace.CoverageFile) (map[string]trace.Origin, error) {
	places := map[github.Place]bool{}
	for _, f := range files {
		for _, d := range s.byClaim[f.Claim] {
			for _, path := range append([]string{f.Path}, f.Cited...) {
				places[github.Place{Commit: d.commit, Path: path}] = true
			}
		}
	}
	found, err := s.blobsAt(ctx, places)
	if err != nil {
		return nil, err
	}
	origins := map[string]trace.Origin{}
	for _, f := range files {
		// The origin is the first of the latest deliveries that all hold the file as it is now.
		for _, d := range slices.Backward(s.byClaim[f.Claim]) {
			if found[github.Place{Commit: d.commit, Path: f.Path}] != f.Blob {
				break
			}
			o := trace.Origin{Commit: d.commit, Blobs: map[string]string{}}
			for _, path := range f.Cited {
				o.Blobs[path] = found[github.Place{Commit: d.commit, Path: path}]
			}
			origins[f.Path] = o
		}
	}
	return origins, nil
}

// mayLookUp counts a lookup. One that finds a commit is followed by one for its tree, so it needs room for both.
func (s *source) mayLookUp(calls int64) bool { return s.lookups.Add(calls) <= maxLookups }

// cutShort reports whether history was left unread.
func (s *source) cutShort() bool { return s.lookups.Load() > maxLookups }

// LastChange implements trace.History. Past the limit it does not know, as in a shallow clone.
func (s *source) LastChange(ctx context.Context, commit, path, blob string) (string, error) {
	if !s.mayLookUp(2) {
		return "", nil
	}
	last, err := s.gh.LastChange(ctx, commit, path, blob)
	s.paid.Store(last, true)
	return last, err
}

// Tree implements trace.History. Past the limit it gives the present tree, so a line that has left its file counts as gone.
func (s *source) Tree(ctx context.Context, commit string) (*tree.Tree, error) {
	if _, paid := s.paid.Load(commit); !paid && !s.mayLookUp(1) {
		return s.files, nil
	}
	return s.gh.Tree(ctx, commit)
}

// TagChanges implements trace.TagHistory. It lists the tests of each delivery as its merge left them.
func (s *source) TagChanges(ctx context.Context, _ string) ([]tree.Change, error) {
	tagged, err := s.taggedFiles(ctx)
	if err != nil {
		return nil, err
	}
	var inOrder []github.Place
	places := map[github.Place]bool{}
	pathsOf := func(d delivery) []string { return slices.Concat(d.files, tagged[d.Claim]) }
	for _, d := range s.deliveries {
		for _, path := range pathsOf(d) {
			if p := (github.Place{Commit: d.commit, Path: path}); tags.MayHoldTests(path) && !places[p] {
				inOrder, places[p] = append(inOrder, p), true
			}
		}
	}
	found, err := s.blobsAt(ctx, places)
	if err != nil {
		return nil, err
	}
	s.delivered = map[deliveredFile]bool{}
	for _, d := range s.deliveries {
		for _, path := range pathsOf(d) {
			s.delivered[deliveredFile{d.Claim, found[github.Place{Commit: d.commit, Path: path}]}] = true
		}
	}
	var changes []tree.Change
	last := map[string]string{}
	for _, p := range inOrder {
		if blob := found[p]; blob != "" && blob != last[p.Path] {
			changes, last[p.Path] = append(changes, tree.Change{Path: p.Path, Base: last[p.Path], Head: blob}), blob
		}
	}
	return changes, nil
}

// Delivered implements trace.PartialTagHistory.
func (s *source) Delivered(claim, blob string) bool { return s.delivered[deliveredFile{claim, blob}] }

// taggedFiles lists the files that now hold each claim's tests. A receipt lacks them where a judge cited other lines.
func (s *source) taggedFiles(ctx context.Context) (map[string][]string, error) {
	var items []tree.Item
	var shas []string
	for it := range s.files.Files("") {
		if it.Mode != tree.ModeSubmodule && tags.MayHoldTests(it.Path) {
			items, shas = append(items, it), append(shas, it.SHA)
		}
	}
	blobs, err := s.Blobs(ctx, shas)
	if err != nil {
		return nil, err
	}
	tagged := map[string][]string{}
	for _, it := range items {
		if data := blobs[it.SHA].Data; tags.Mentioned(data) {
			for _, test := range tags.Read(it.Path, change.SplitLines(data)) {
				for _, tag := range test.Tags {
					tagged[tag.Claim] = append(tagged[tag.Claim], it.Path)
				}
			}
		}
	}
	return tagged, nil
}
