package ledger

import "time"

// Receipt freezes the decision that stood when a pull request was merged.
type Receipt struct {
	PR          int       `json:"pr"`
	Base        string    `json:"base"`
	Head        string    `json:"head"`
	MergeCommit string    `json:"mergeCommit,omitempty"`
	MergedBy    Actor     `json:"mergedBy,omitzero"`
	MergedAt    time.Time `json:"mergedAt,omitzero"`
	Author      Actor     `json:"author,omitzero"`

	// Policy is the digest of the policy in force, floor included.
	Policy  string `json:"policy"`
	Mode    string `json:"mode"`
	Route   string `json:"route"`
	Verdict string `json:"verdict"`
	// Bypassed is true when the check was enforced and did not pass.
	Bypassed bool `json:"bypassed"`
	// Blocking lists the codes of the findings that stood in the way.
	Blocking []string `json:"blocking,omitempty"`

	Change    string         `json:"change,omitempty"`
	Specs     []ReceiptSpec  `json:"specs,omitempty"`
	Reviewers []Actor        `json:"reviewers,omitempty"`
	Scopes    []ReceiptScope `json:"scopes,omitempty"`
	// NoSecondPerson is the only person who approved, if they also pushed or had an agent push.
	NoSecondPerson Actor `json:"noSecondPerson,omitzero"`
	// UnknownStarters are the agents that may have worked for the only person who approved.
	UnknownStarters []Actor `json:"unknownStarters,omitempty"`
	// Exceptions are the waivers, no-spec decisions and overrides that applied.
	Exceptions []Exception `json:"exceptions,omitempty"`
}

// ReceiptSpec is one spec of a merged pull request.
type ReceiptSpec struct {
	Claim     string             `json:"claim"`
	Path      string             `json:"path"`
	Digest    string             `json:"digest"`
	Approvers []Actor            `json:"approvers,omitempty"`
	Criteria  []ReceiptCriterion `json:"criteria,omitempty"`
	// Holds lists the keys of the criteria that the claim still holds afterwards.
	Holds []string `json:"holds,omitempty"`
	// Open lists those that no merge has covered and nobody has taken on. They keep the claim from finishing.
	Open []string `json:"open,omitempty"`
	// FormerClaims lists the other claims under which this spec was approved before.
	FormerClaims []string `json:"formerClaims,omitempty"`
}

// ReceiptCriterion is a criterion that the merged code took on.
type ReceiptCriterion struct {
	ID    string `json:"id"`
	Key   string `json:"key"`
	Rung  string `json:"rung"`
	Judge string `json:"judge,omitempty"`
	// Failed is true when a blocking finding named the criterion.
	Failed bool `json:"failed,omitempty"`
	// Citations are "path:line".
	Citations []string `json:"citations,omitempty"`
}

// ReceiptScope is a scope as it stood at the merge.
type ReceiptScope struct {
	ID    string   `json:"id"`
	Agent Actor    `json:"agent"`
	By    Actor    `json:"by"`
	State string   `json:"state"`
	Paths []string `json:"paths,omitempty"`
}

// Exception is a person's decision to ask less than the policy does.
type Exception struct {
	Kind      Kind   `json:"kind"`
	By        Actor  `json:"by"`
	Criterion string `json:"criterion,omitempty"`
	Reason    string `json:"reason"`
}
