package change

import (
	"context"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
)

const (
	// claimsAtOnce bounds the claims that are held while they are summarized.
	claimsAtOnce = 800
	// spareClaims is how many versions of claims are remembered besides those of the last base, for pull requests on other bases.
	spareClaims = 2000
)

// claimSummary is what decides whether a claim matters to a change. It never changes, so passes share it.
type claimSummary struct {
	// name and blob are those of its file.
	name, blob           string
	id, branch, specFile string
	// within is a path in or around the spec that specFile stands for.
	within string
	// broken is true for a file that is no claim. Only name and blob are set then.
	broken bool
}

func (s *claimSummary) compare(name, blob string) int {
	if s.name != name {
		return strings.Compare(s.name, name)
	}
	return strings.Compare(s.blob, blob)
}

func bySummary(a, b *claimSummary) int { return a.compare(b.name, b.blob) }

// summarize reads a fetched claim.
func (c *contents) summarize(file, blob string, globs []string) (*claimSummary, error) {
	parsed, err := c.parseClaim(file, blob)
	s := &claimSummary{name: path.Base(file), blob: blob, broken: err != nil}
	if err != nil {
		return s, err
	}
	// A part of a string would keep the whole file in memory.
	s.id, s.branch, s.specFile = parsed.ID, strings.Clone(parsed.Branch), strings.Clone(parsed.SpecFile)
	s.within = path.Clean(s.specFile)
	if place := spec.Locate(s.within, globs); place.Role == spec.Companion {
		s.within = place.Dir
	}
	return s, nil
}

// KnownClaims holds summaries of the claims that a repository's bases have had. The zero value is empty.
type KnownClaims struct {
	// sorted is in the order of bySummary.
	sorted []*claimSummary
}

// Bytes is roughly the memory that it holds.
func (k KnownClaims) Bytes() int {
	n := 0
	for _, s := range k.sorted {
		n += 200 + len(s.name) + len(s.branch) + len(s.specFile)
	}
	return n
}

// ClaimCache is a Blobs that remembers claims from one Load to the next, so that the finished ones are read only once.
type ClaimCache interface {
	KnownClaims(key string) KnownClaims
	KeepClaims(key string, known KnownClaims)
}

// baseClaims summarizes the claims of a base.
type baseClaims struct {
	globs []string
	// cache may be nil.
	cache ClaimCache
	known KnownClaims
	// found holds the summaries that there are so far, by name, and unread the files that have none.
	found  []*claimSummary
	unread []tree.Entry
}

func findBaseClaims(blobs Blobs, base *tree.Tree, globs []string) *baseClaims {
	b := &baseClaims{globs: globs}
	dir := base.Find(claim.Dir).Sub
	if dir == nil {
		return b
	}
	if cache, ok := blobs.(ClaimCache); ok {
		b.cache, b.known = cache, cache.KnownClaims(b.key())
	}
	b.found = make([]*claimSummary, 0, len(dir.Entries))
	// Both lists are sorted, so one walk pairs them.
	known := b.known.sorted
	for _, e := range dir.Entries {
		order := -1
		for order < 0 && len(known) > 0 {
			order = known[0].compare(e.Name, e.SHA)
			if order == 0 {
				b.found = append(b.found, known[0])
			}
			if order <= 0 {
				known = known[1:]
			}
		}
		if order == 0 || e.Sub != nil || e.Mode == tree.ModeSubmodule {
			continue
		}
		if _, isClaim := claim.IDOf(claim.Dir + "/" + e.Name); isClaim {
			b.unread = append(b.unread, e)
		}
	}
	return b
}

// key tells apart policies that find specs in different places.
func (b *baseClaims) key() string { return strings.Join(b.globs, "\n") }

// firstBlobs lists what read fetches first, so that it can share a round trip.
func (b *baseClaims) firstBlobs() []string { return idsOf(b.unread[:min(len(b.unread), claimsAtOnce)]) }

func idsOf(entries []tree.Entry) []string {
	var shas []string
	for _, e := range entries {
		shas = append(shas, e.SHA)
	}
	return shas
}

// read returns a summary of every claim, by name. A broken claim is no error.
func (b *baseClaims) read(ctx context.Context, files *contents) ([]*claimSummary, error) {
	for some := range slices.Chunk(b.unread, claimsAtOnce) {
		if err := files.fetch(ctx, idsOf(some)); err != nil {
			return nil, err
		}
		for _, e := range some {
			s, _ := files.summarize(claim.Dir+"/"+e.Name, e.SHA, b.globs)
			b.found = append(b.found, s)
		}
		slices.SortFunc(b.found, bySummary)
		// Keeping each batch lets a pass that fails or runs out of time be continued by the next.
		b.keep()
		files = newContents(files.blobs, files.head)
	}
	return b.found, nil
}

func (b *baseClaims) keep() {
	if b.cache == nil {
		return
	}
	all := slices.Concat(b.known.sorted, b.found)
	slices.SortFunc(all, bySummary)
	all = slices.CompactFunc(all, func(x, y *claimSummary) bool { return bySummary(x, y) == 0 })
	if len(all) > len(b.found)+spareClaims {
		all = b.found
	}
	b.cache.KeepClaims(b.key(), KnownClaims{slices.Clone(all)})
}
