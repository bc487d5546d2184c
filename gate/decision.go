package gate

import (
	"slices"
	"time"

	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// Decision is the gate's answer.
type Decision struct {
	Report Report
	// Title is the next step, in a line of plain text.
	Title string
	// Observe is true when the report blocks nothing.
	Observe bool
	// Buttons holds the identifiers of the buttons to offer.
	Buttons []string
	// Replies answers this pull request's signals and commands, oldest first.
	Replies []Reply
	// Revisions holds what has changed since people last looked, while something still blocks.
	Revisions []Revision
	// Show is true when someone's latest command asked for the brief.
	Show bool
	// Awaited says whose move it is. It is empty when nothing blocks.
	Awaited []Wait
	// Files explains the route of each changed code file.
	Files []FileRoute

	// Append holds the entries to add to the ledger. The report counts them already.
	Append []ledger.Entry
	// RemoveLabel is true when the approval label is on and does not tell the truth.
	RemoveLabel bool
	// Request names the "@user" and "@org/team" to ask for a review of a spec that is ready.
	Request []string
	// Inquiries are the criteria for the model reviewer.
	Inquiries []Inquiry
	// Deferred is true while a review waits for its webhook. See Facts.Overdue.
	Deferred bool
	// Recheck is when the decision lapses with no further event, if ever.
	Recheck time.Time
	// Receipt is what a merge of this head would record.
	Receipt ledger.Receipt
	Wants   Wants
}

// Wants names the facts that a decision needed and was not given.
type Wants struct {
	// Past holds heads, Users logins, Teams names and Grants commit ids.
	Past, Users, Teams, Grants []string
	// Texts holds entries about a spec, whose blobs give the text.
	Texts []ledger.Entry
	// Sources holds the paths that judges cited.
	Sources []string
	// PastChecks and PastRuns hold heads, and Blobs the ids of blobs.
	PastChecks, PastRuns, Blobs []string
	// Starts asks for Facts.Starts.
	Starts bool
}

// None reports whether the decision had all that it needed.
func (w Wants) None() bool {
	names := slices.Concat(w.Past, w.Users, w.Teams, w.Grants, w.Sources, w.PastChecks, w.PastRuns, w.Blobs)
	return len(names)+len(w.Texts) == 0 && !w.Starts
}

// Inquiry asks the model reviewer about one criterion.
type Inquiry struct {
	// Key is the key under which the verdict is kept.
	Key       string
	SpecPath  string
	Criterion spec.Criterion
}

// Reply is the App's answer to a person. In Text, as in a finding's Message
// and Next, `backticks` mark commands and paths; all else is plain text.
type Reply struct {
	Source  string
	To      string
	Text    string
	Refused bool
	// Standing is true for a refusal that no decision has followed, which its sender may not have seen yet.
	Standing bool
}
