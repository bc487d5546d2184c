// Package warrant signs and verifies the App's statements: in-toto Statement
// v1 in a DSSE envelope, with Ed25519. Only Open, Load and Rotate do I/O.
package warrant

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"specwarrant/internal/record/ledger"
)

// The predicate types. They are signed, so neither kind can pass for the other.
const (
	WarrantType = "urn:specwarrant:warrant:v1"
	ReceiptType = "urn:specwarrant:receipt:v1"
)

// Statement says that people approved a spec's text.
type Statement struct {
	RepoID int64  `json:"repositoryId"`
	Repo   string `json:"repository"`
	Claim  string `json:"claim"`
	// Path and Digest ("sha256:…") are the spec's, and make the in-toto subject.
	Path      string         `json:"-"`
	Digest    string         `json:"-"`
	Approvers []ledger.Actor `json:"approvers"`
	// Source is the GitHub object that completed the quorum, such as "review:17".
	Source string    `json:"source"`
	At     time.Time `json:"approvedAt"`
	// Self is true when the pull request's author approved, under allow_self.
	Self bool `json:"self,omitempty"`
	// Tests is set when the approval covers the pull request's tests too.
	Tests *ledger.Tests `json:"tests,omitempty"`
}

// Sign returns the warrant for s. The same statement and key give the same bytes.
func (k *Keyring) Sign(s Statement) (json.RawMessage, error) {
	sum, ok := strings.CutPrefix(s.Digest, "sha256:")
	if !ok || sum == "" {
		return nil, fmt.Errorf("sign a warrant: %q is not a spec's digest", s.Digest)
	}
	s.At = s.At.UTC()
	return k.seal(WarrantType, Subject{Name: s.Path, Digest: Digest{SHA256: sum}}, s)
}

// Verify returns the statement in a warrant that one of keys signed.
// Check also compares it with the repository and the spec at hand.
func Verify(envelope []byte, keys []string) (Statement, error) {
	var s Statement
	subject, err := VerifyPayload(envelope, keys, WarrantType, &s)
	if err != nil {
		return Statement{}, err
	}
	s.Path, s.Digest = subject.Name, "sha256:"+subject.Digest.SHA256
	return s, nil
}

// Receipt is a merge's decision and the repository that it was made in.
type Receipt struct {
	RepoID int64  `json:"repositoryId"`
	Repo   string `json:"repository"`
	ledger.Receipt
}

// SignReceipt signs r. Its subject is the pull request's head.
func (k *Keyring) SignReceipt(repoID int64, repo string, r ledger.Receipt) (json.RawMessage, error) {
	subject := Subject{Name: fmt.Sprintf("%s#%d", repo, r.PR), Digest: Digest{GitCommit: r.Head}}
	return k.seal(ReceiptType, subject, Receipt{RepoID: repoID, Repo: repo, Receipt: r})
}

// VerifyReceipt returns the receipt in an envelope that one of keys signed.
func VerifyReceipt(envelope []byte, keys []string) (Receipt, error) {
	var r Receipt
	if _, err := VerifyPayload(envelope, keys, ReceiptType, &r); err != nil {
		return Receipt{}, err
	}
	return r, nil
}

// SignPayload signs a statement of any other type, with predicate as JSON.
func (k *Keyring) SignPayload(predicateType string, subject Subject, predicate any) (json.RawMessage, error) {
	if predicateType == WarrantType || predicateType == ReceiptType {
		return nil, errors.New("warrants and receipts are signed by Sign and SignReceipt")
	}
	return k.seal(predicateType, subject, predicate)
}
