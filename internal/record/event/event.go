// Package event holds what people and agents did on a pull request, in the
// form in which it is stored and given to the gate.
package event

import (
	"time"

	"specwarrant/internal/record/ledger"
)

// Kind says how a person signalled.
type Kind string

// The kinds of signal.
const (
	Approved  Kind = "approved"          // an approving review
	Changes   Kind = "changes_requested" // a review that requests changes
	Commented Kind = "commented"         // a review that does neither, and may hold a command
	Dismissed Kind = "dismissed"         // a review was dismissed
	Labeled   Kind = "labeled"
	Unlabeled Kind = "unlabeled"
	Comment   Kind = "comment" // a comment that may hold a command
	Button    Kind = "button"
	// Opened and Shown are not decisions. Opened records the head with which a
	// pull request was opened, and Shown its state, in Text, and its framing
	// after it was edited, closed or reopened.
	Opened Kind = "opened"
	Shown  Kind = "shown"
)

// The identifiers of the check's buttons.
const (
	ApproveSpec = "approve_spec"
	RejectSpec  = "reject_spec"
	ApproveCode = "approve_code"
	NoSpec      = "no_spec"
)

// Signal is something that a person did, which may be a decision.
type Signal struct {
	// Source is "review:ID", "dismissal:REVIEW_ID", "label:NODE_ID",
	// "comment:ID" or "button:DELIVERY".
	Source string       `json:"source"`
	Kind   Kind         `json:"kind"`
	Actor  ledger.Actor `json:"actor"`
	At     time.Time    `json:"at"`
	// ViaApp is true when an App acted with the person's token.
	ViaApp bool `json:"viaApp,omitempty"`
	// Text is a comment's or review's body, a label's name or a button's identifier.
	Text string `json:"text,omitempty"`
	// AsSubmitted is true for a review whose Text is what its author submitted, so that a command in it is read.
	AsSubmitted bool `json:"asSubmitted,omitempty"`
	// Head is the commit that a webhook tied the signal to, if one did.
	Head string `json:"head,omitempty"`
	// Bound is true when Head is what the person saw: a review's commit as its
	// webhook gave it, or the head of a button's run.
	Bound bool `json:"bound,omitempty"`
	// Framing is the pull request's framing, see change.Framing, as the webhook
	// or the button's run gave it. It is empty where that is not known.
	Framing string `json:"framing,omitempty"`
	// RunAt is when a button's run was posted. GitHub gives a click no time, so
	// its At is when its webhook came, and it may be as old as this.
	RunAt time.Time `json:"runAt,omitzero"`
	// Target is the Source of the review that a dismissal names.
	Target string `json:"target,omitempty"`
	// Automatic is true for GitHub's own dismissal, after a push or a change of the base.
	Automatic bool `json:"automatic,omitempty"`
	// Unordered is true when GitHub did not show its place among the signals of the same second.
	Unordered bool `json:"unordered,omitempty"`
}

// Push moved a branch. Before is empty for its creation. By is who GitHub
// authenticated, never a commit's author.
type Push struct {
	Before string       `json:"before"`
	After  string       `json:"after"`
	By     ledger.Actor `json:"by"`
	At     time.Time    `json:"at"`
}

// Start is someone's setting Copilot to work on a pull request.
type Start struct {
	By ledger.Actor `json:"by"`
	At time.Time    `json:"at"`
}
