package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// Record is an entry as it is stored and exported. Hash covers Body byte for
// byte, and Body is never encoded again, so a record stays verifiable by
// releases whose Entry has more fields, or fewer.
type Record struct {
	// Body is the entry's JSON, with its Prev and without its Hash.
	Body []byte
	Hash string
}

// Tip is the end of a repository's chain. An empty chain has Seq 0 and no Hash.
type Tip struct {
	Repo int64  `json:"repo"`
	Seq  int64  `json:"seq"`
	Hash string `json:"hash"`
}

// Chain is a repository's ledger as it stands.
type Chain struct {
	Tip
	// Name is the repository's current "owner/name", where that is known.
	Name string
}

// Tip is the end of the chain whose last entry is e.
func (e Entry) Tip() Tip { return Tip{Repo: e.Repo, Seq: e.Seq, Hash: e.Hash} }

// Seal makes e the entry after t.
func (t Tip) Seal(e Entry) (Record, error) {
	e.Repo, e.Seq, e.Prev, e.Hash = t.Repo, t.Seq+1, t.Hash, ""
	body, err := json.Marshal(e)
	if err != nil {
		return Record{}, fmt.Errorf("encode ledger entry %q: %w", e.Key, err)
	}
	body = ascii(body)
	return Record{Body: body, Hash: hash(body)}, nil
}

// ascii escapes all but printable ASCII in JSON. An export cannot respell a
// body, and this one is safe on a terminal and the same in every code page.
func ascii(body []byte) []byte {
	out := make([]byte, 0, len(body))
	for _, r := range string(body) {
		if r <= '~' {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// Precedes returns an error unless e is the entry right after t.
func (t Tip) Precedes(e Entry) error {
	switch {
	case e.Repo != t.Repo:
		return fmt.Errorf("entry %d belongs to repository %d, not %d", e.Seq, e.Repo, t.Repo)
	case e.Seq != t.Seq+1:
		return fmt.Errorf("entry %d stands where entry %d should: one is missing or out of order", e.Seq, t.Seq+1)
	case e.Prev != t.Hash:
		return fmt.Errorf("entry %d does not continue the entry before it: one of the two was altered", e.Seq)
	}
	return nil
}

// Open decodes the record, unless it no longer matches its hash.
func (r Record) Open() (Entry, error) {
	if hash(r.Body) != r.Hash {
		return Entry{}, errors.New("the entry was altered: it does not match its hash")
	}
	var e Entry
	if err := json.Unmarshal(r.Body, &e); err != nil {
		return Entry{}, fmt.Errorf("the entry cannot be read: %w", err)
	}
	e.Hash = r.Hash
	return e, nil
}

func hash(body []byte) string {
	sum := sha256.Sum256(body)
	return "sha256:" + hex.EncodeToString(sum[:])
}
