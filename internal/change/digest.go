package change

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strconv"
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

// Digest is what a code review binds to: the code, the specs, the criteria
// that the change takes on, and the coverage files. Claims are left out, so
// the App's own commit does not change it.
func (c Change) Digest() string {
	var h hasher
	h.add(c.CodeDigest())
	h.add(c.Deleted...)
	h.add(c.Covers...)
	for _, s := range c.Specs {
		h.add(s.Digest, s.EvidenceBlob)
		h.add(s.Fresh...)
	}
	return "sha256:" + h.hex()
}
