package audit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
)

// Exports are kept for years. docs/audit.md describes the format, and a change
// that an older Verify would misread needs a new version.
const (
	exportFormat  = "specwarrant-export"
	exportVersion = 1
	sealType      = "urn:specwarrant:export:v1"
)

// Header is an export's first line.
type Header struct {
	Format    string    `json:"format"`
	Version   int       `json:"version"`
	CreatedAt time.Time `json:"createdAt"`
	Filter    Filter    `json:"filter"`
}

// line is any later line: an entry with its hash, or last of all the seal.
type line struct {
	Hash  string          `json:"hash,omitempty"`
	Entry json.RawMessage `json:"entry,omitempty"`
	Seal  json.RawMessage `json:"seal,omitempty"`
}

// seal is the signed predicate. Its subject, the digest of all the lines before
// it, is what proves the export; the chains let Verify say what is wrong.
type seal struct {
	Chains []Chain `json:"chains"`
}

// Chain is one repository in an export.
type Chain struct {
	// Tip is the end of the ledger, whether or not the filter selected it.
	ledger.Tip
	Name string `json:"name"`
	// Entries is how many the export holds.
	Entries int64 `json:"entries"`
}

func (c Chain) String() string { return repoName(c.Name, c.Repo) }

// Export writes the selection as JSON Lines. After an error, a Flaw included,
// what was written has no seal and does not verify.
func (s *Selection) Export(ctx context.Context, w io.Writer, keys *warrant.Keyring) error {
	digest := sha256.New()
	sealed := io.MultiWriter(w, digest)
	if err := json.NewEncoder(sealed).Encode(Header{exportFormat, exportVersion, s.at, s.filter}); err != nil {
		return err
	}
	chains := make([]Chain, len(s.Chains))
	for i, c := range s.Chains {
		chains[i] = Chain{Tip: c.Tip, Name: c.Name}
		err := s.walk(ctx, c, func(_ ledger.Entry, r ledger.Record) error {
			chains[i].Entries++
			// An encoder might respell the body, and the hash covers its bytes.
			_, err := fmt.Fprintf(sealed, `{"hash":%q,"entry":%s}`+"\n", r.Hash, r.Body)
			return err
		})
		if err != nil {
			return err
		}
	}
	subject := warrant.Subject{Name: exportFormat, Digest: warrant.Digest{SHA256: hex.EncodeToString(digest.Sum(nil))}}
	envelope, err := keys.SignPayload(sealType, subject, seal{chains})
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(line{Seal: envelope})
}
