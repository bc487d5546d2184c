package change

import (
	"context"
	"slices"

	"specwarrant/internal/change/tree"
)

// Limits that keep the memory and the time of a pass from growing with the size of its code files.
const (
	// MaxScanned bounds the bytes that are read for one purpose, such as counting lines or finding tags.
	MaxScanned = 128 << 20
	// MaxSourceBytes bounds the memory of a change's Sources.
	MaxSourceBytes = 16 << 20
	// heldBytes is how much code is kept for the next reader, and fetchedBytes how much is asked for at once.
	heldBytes    = 8 << 20
	fetchedBytes = 6 << 20
	// filesAtOnce bounds the files that are asked for before their sizes are known.
	filesAtOnce = 400
)

// Peeker is a Blobs that can be asked about files of unknown size without holding them all.
type Peeker interface {
	// Peek returns every blob's Size, and the Data of as many as come cheaply, up to maxBytes.
	Peek(ctx context.Context, shas []string, maxBytes int) (map[string]Blob, error)
}

// IsWhole reports whether a blob holds all that Blobs would give.
func (b Blob) IsWhole() bool { return b.Data != nil || b.Size == 0 || b.Size > MaxBlob }

// Versions is a file before and after a change. Both count as too large if it is Skipped, for lying past MaxScanned.
type Versions struct {
	Before, After Blob
	Skipped       bool
}

func (v Versions) areText() bool { return isText(v.Before) && isText(v.After) }

// scan reads a list of code files in order, and holds only a few at a time.
type scan struct {
	from *contents
	list []tree.Change
	// spent counts the bytes that were handed out. It does not depend on caches, so every pass stops at the same file.
	spent int64
}

func (c *contents) scan(files []tree.Change) *scan { return &scan{from: c, list: files} }

// at returns file i. If that takes a round trip, the files after it come along.
func (s *scan) at(ctx context.Context, i int) (Versions, error) {
	if s.spent >= MaxScanned {
		return Versions{Before: Blob{Size: MaxBlob + 1}, After: Blob{Size: MaxBlob + 1}, Skipped: true}, nil
	}
	c, f := s.from, s.list[i]
	ahead := s.list[i:min(len(s.list), i+filesAtOnce)]
	if !c.isSized(f.Base) || !c.isSized(f.Head) {
		if err := c.fetch(ctx, nil, blobsOf(ahead)...); err != nil {
			return Versions{}, err
		}
	}
	if !c.isHeld(f.Base) || !c.isHeld(f.Head) {
		c.makeRoom()
		if err := c.fetchCode(ctx, s.fitting(ahead)); err != nil {
			return Versions{}, err
		}
	}
	v := Versions{Before: c.held(f.Base), After: c.held(f.Head)}
	s.spent += int64(len(v.Before.Data) + len(v.After.Data))
	return v, nil
}

// fitting lists the blobs that are not held, of as many files as fit into one fetch.
func (s *scan) fitting(files []tree.Change) []string {
	var shas []string
	var bytes int64
	for _, f := range files {
		missing := slices.DeleteFunc([]string{f.Base, f.Head}, s.from.isHeld)
		for _, sha := range missing {
			bytes += s.from.code[sha].Size
		}
		if len(shas) > 0 && (bytes > fetchedBytes || !s.from.isSized(f.Base) || !s.from.isSized(f.Head)) {
			break
		}
		shas = append(shas, missing...)
	}
	return shas
}

// EachFile gives visit the versions of each file in turn, and holds only a few at a time.
func EachFile(ctx context.Context, blobs Blobs, files []tree.Change, visit func(tree.Change, Versions)) error {
	s := newContents(blobs, "").scan(files)
	for i, f := range files {
		v, err := s.at(ctx, i)
		if err != nil {
			return err
		}
		visit(f, v)
	}
	return nil
}
