// Package claim reads and edits pr-autopilot's claim files. Nothing in a
// claim is proof: the ledger, or a warrant's signature, is.
package claim

import (
	"encoding/json"
	"time"
)

// Dir holds the claims.
const Dir = ".claude/assignment-claims"

// The values of subStatus that the App reads or writes.
const (
	Drafting        = "spec_drafting"
	ReviewRequested = "spec_review_requested"
	ReviewComplete  = "spec_review_complete"
	Revising        = "spec_revising"
	Implementing    = "implementing"
	Merged          = "merged"
)

// Claim is the part of a claim file that the gate reads.
type Claim struct {
	// ID comes from the file's name.
	ID         string
	Branch     string
	SpecFile   string
	SubStatus  string
	Iteration  int
	ApprovedAt string
	ApprovedBy string
	// Reviews holds the latest findings of each of the claim's own reviewers.
	Reviews []Review
	// Warrant is a DSSE envelope, or nil.
	Warrant json.RawMessage
	Scopes  []Scope
	Raw     []byte
}

// Review is one reviewer's count of findings.
type Review struct {
	Kind       string
	P0, P1, P2 int
	Details    []string
}

// Scope is the App's copy of an agent's latest scope, for tools that see only
// the branch.
type Scope struct {
	Agent   string    `json:"agent"`
	State   string    `json:"state"` // active, paused or ended
	By      string    `json:"by"`
	Paths   []string  `json:"paths,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	Reason  string    `json:"reason,omitempty"`
}
