package change

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strconv"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/text"
)

// hasher hashes lists of strings so that no two lists give the same bytes.
type hasher struct {
	h    hash.Hash
	line []byte
}

func (h *hasher) add(fields ...string) {
	if h.h == nil {
		h.h = sha256.New()
	}
	h.line = strconv.AppendInt(h.line[:0], int64(len(fields)), 10)
	for _, f := range fields {
		h.line = strconv.AppendInt(append(h.line, ' '), int64(len(f)), 10)
		h.line = append(append(h.line, ':'), f...)
	}
	h.line = append(h.line, '\n')
	h.h.Write(h.line)
}

func (h *hasher) hex() string { return hex.EncodeToString(h.h.Sum(nil)) }

// CodeDigest covers each code file's path, base blob and head blob, and so
// survives a squash, and a rebase over other files.
func (c Change) CodeDigest() string {
	var h hasher
	h.add("code")
	for _, f := range c.Code {
		h.add(f.Path, f.Base, f.Head)
	}
	return "sha256:" + h.hex()
}

// CodeAndModeDigest is version 2 of CodeDigest. It also covers the files' modes.
func (c Change) CodeAndModeDigest() string {
	var h hasher
	h.add("code", "2")
	for _, f := range c.Code {
		h.add(f.Path, f.Base, f.Head, f.BaseMode, f.HeadMode)
	}
	return "sha256:" + h.hex()
}

// DigestOfFiles covers the code and the paths of the paper. For one head, it changes only when the merge base moves.
func (c Change) DigestOfFiles() string {
	var h hasher
	h.add("files", c.CodeAndModeDigest())
	h.add(c.Paper...)
	return "sha256:" + h.hex()
}

// Digest is what a code review binds to, which is all that its giver saw: what
// DigestV1 covers, the files' modes, the cited lines, the specs that it deletes or moves,
// and the companions apart from their ticked boxes. The App's own commit does not change it.
func (c Change) Digest() string {
	var h hasher
	h.add("change", "2", c.digestWith(func(s Spec) string { return s.Digest }), c.CodeAndModeDigest())
	for _, companion := range c.Companions {
		h.add("companion", companion.Name, companion.Before, companion.After)
	}
	for _, f := range c.SideEffects {
		h.add("side effect", f.Path, f.Base, f.Head, f.BaseMode, f.HeadMode)
	}
	for _, f := range c.Records {
		// The App writes only the claims of the pull request's own specs.
		if f.Spec == "" {
			h.add("record", f.Path, f.Base, f.Head)
		}
	}
	for _, digest := range c.DeletedTexts {
		h.add("deleted", digest)
	}
	for _, s := range c.Specs {
		if s.MovedFrom != "" {
			h.add("moved", s.MovedFrom, s.Path)
		}
		for _, result := range s.Evidence {
			for _, cite := range result.Citations {
				h.add("cited", c.citedText(cite))
			}
		}
	}
	return "sha256:" + h.hex()
}

// citedText is what a citation points at. A quote finds its line wherever that has moved, so it stands for the line.
func (c Change) citedText(cite coverage.Citation) string {
	lines := c.Sources[cite.File].Lines
	if text.Squash(cite.Quote) != "" || cite.Line < 1 || cite.Line > len(lines) {
		return cite.Quote
	}
	return lines[cite.Line-1]
}

// DigestV1 is what older reviews in the ledger are bound to: the code, the
// specs, the criteria that the change takes on, and the coverage files.
func (c Change) DigestV1() string {
	return c.digestWith(func(s Spec) string { return cmp.Or(s.FormerDigest, s.Digest) })
}

func (c Change) digestWith(digestOf func(Spec) string) string {
	var h hasher
	h.add(c.CodeDigest())
	h.add(c.Deleted...)
	h.add(c.Covers...)
	for _, s := range c.Specs {
		h.add(digestOf(s), s.EvidenceBlob)
		h.add(s.Fresh...)
	}
	return "sha256:" + h.hex()
}
