package change

import (
	"context"
	"fmt"
	"slices"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
)

// contents fetches blobs in batches, and holds those that it has read.
type contents struct {
	blobs Blobs
	// head is the commit that an error names.
	head string
	// read holds specs and other paper, to the end.
	read map[string]Blob
	// code holds the size of each code file that was asked about, and the data of some, which is codeBytes long.
	code      map[string]Blob
	codeBytes int
	// claims holds those that have been parsed.
	claims map[tree.Item]claim.Claim
	// ahead holds blobs that join the next round trip.
	ahead []string
}

func newContents(blobs Blobs, head string) *contents {
	return &contents{blobs: blobs, head: head, read: map[string]Blob{}, code: map[string]Blob{}, claims: map[tree.Item]claim.Claim{}}
}

// uncached reports whether reading a blob is known to take a round trip.
func (c *contents) uncached(sha string) bool {
	cache, ok := c.blobs.(interface{ Cached(sha string) bool })
	return ok && sha != "" && !cache.Cached(sha)
}

// fetch puts the blobs in paper into c.read. In the same round trip it learns the sizes of
// the first of those in code, and holds the small ones for a scan.
func (c *contents) fetch(ctx context.Context, paper []string, code ...string) error {
	c.makeRoom()
	wanted := slices.DeleteFunc(slices.Clone(paper), c.isHeld)
	code = slices.DeleteFunc(code, c.isSized)
	if slices.ContainsFunc(wanted, c.uncached) || slices.ContainsFunc(code, c.uncached) {
		code, c.ahead = append(code, slices.DeleteFunc(slices.Clone(c.ahead), func(sha string) bool { return !c.uncached(sha) })...), nil
	}
	wanted = append(wanted, code[:min(len(code), 2*filesAtOnce)]...)
	if peeker, ok := c.blobs.(Peeker); ok && len(code) > 0 {
		got, err := peeker.Peek(ctx, distinct(wanted), heldBytes)
		if err != nil {
			return c.readError(err)
		}
		c.hold(got)
		wanted = slices.DeleteFunc(slices.Clone(paper), c.isHeld)
	}
	if err := c.fetchCode(ctx, wanted); err != nil {
		return err
	}
	for _, sha := range paper {
		if sha != "" {
			c.read[sha] = c.held(sha)
		}
	}
	return nil
}

func distinct(shas []string) []string {
	slices.Sort(shas)
	return slices.Compact(shas)
}

// fetchCode holds the blobs until room is next made.
func (c *contents) fetchCode(ctx context.Context, shas []string) error {
	if len(shas) == 0 {
		return nil
	}
	got, err := c.blobs.Blobs(ctx, distinct(shas))
	if err != nil {
		return c.readError(err)
	}
	c.hold(got)
	return nil
}

func (c *contents) readError(err error) error {
	if c.head == "" {
		return err
	}
	return fmt.Errorf("read files at %.12s: %w", c.head, err)
}

func (c *contents) hold(blobs map[string]Blob) {
	for sha, b := range blobs {
		if !c.isHeld(sha) {
			c.code[sha] = b
			c.codeBytes += len(b.Data)
		}
	}
}

// makeRoom forgets all of the code but its sizes, once too much is held.
func (c *contents) makeRoom() {
	if c.codeBytes < heldBytes {
		return
	}
	for sha, b := range c.code {
		c.code[sha] = Blob{Size: b.Size}
	}
	c.codeBytes = 0
}

// isSized reports whether a blob's size is known, and isHeld whether its content is too. The empty id stands for an empty file.
func (c *contents) isSized(sha string) bool {
	_, isPaper := c.read[sha]
	_, isCode := c.code[sha]
	return isPaper || isCode || sha == ""
}

func (c *contents) isHeld(sha string) bool { return c.isSized(sha) && c.held(sha).IsWhole() }

func (c *contents) held(sha string) Blob {
	if b, ok := c.read[sha]; ok {
		return b
	}
	return c.code[sha]
}

// content returns a fetched file, or an error for one that is over MaxBlob.
func (c *contents) content(sha string) ([]byte, error) {
	b := c.read[sha]
	if b.Size > MaxBlob {
		return nil, fmt.Errorf("the file is over %d MB", MaxBlob>>20)
	}
	return b.Data, nil
}
