package gate

import (
	"time"

	"specwarrant/internal/change"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/format/testrun"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// Facts is everything that a decision rests on. Some facts are costly and
// seldom matter, so a caller may leave them out: Decision.Wants then names
// those that did matter, and the decision is pending until they are given.
type Facts struct {
	Now time.Time
	// Local is true on a checkout, where what only GitHub knows is shown as
	// waiting, and a claim's warrant stands in for the ledger.
	Local bool
	// RepoID is 0 where it is not known.
	RepoID int64
	// App is the App's own account.
	App  ledger.Actor
	Pull Pull

	Policy Policy
	// Faults are the errors in the policy and CODEOWNERS, as they stand and as
	// the pull request would leave them.
	Faults []Fault
	// ProposedRules holds the repository's rules as the pull request would leave them, if it edits the policy.
	ProposedRules []Rule
	Owners        owners.File
	// Keys are the public keys that warrants may be signed with, besides the policy's.
	Keys []string

	Change change.Change
	Base   Base
	// Unreadable says why Change could not be read, if so. Only an override passes then.
	Unreadable string
	// Past holds the content at earlier heads, nil for one that GitHub has lost.
	Past map[string]*change.Change
	// Texts holds earlier texts of specs, by digest.
	Texts map[string]string
	// Blobs holds versions of test files by their git id, "" for one that is lost or is not text.
	Blobs map[string]string

	// Signals is in the order in which they were given.
	Signals []event.Signal
	// Overdue is true once the webhooks of the reviews among Signals count as lost.
	Overdue bool
	// Pushes is the branch's history, oldest first. A push whose By is zero
	// stands for a stretch that GitHub did not account for.
	Pushes []event.Push
	// Starts is nil until it is read. It holds the times that Copilot was set to work here, oldest first.
	Starts *[]event.Start
	// Ledger holds the entries on this pull request and on its Subjects, in order.
	Ledger []ledger.Entry
	// ShownStop is zero unless the database has lost a time in which the check showed a stop.
	ShownStop ShownStop
	// NoSpec stands in for the ledger's no-spec decisions on a checkout.
	NoSpec *NoSpecGrant

	// Users is keyed by login and Teams by "org/slug", both in lower case.
	Users map[string]User
	Teams map[string]Team
	// Grants holds the messages of commits that trailers name, by the id as
	// written there, "" for a commit that does not exist.
	Grants map[string]string

	Judge Judge
	// Checks holds the other Apps' latest runs on the head.
	Checks []CheckRun
	// PastChecks holds the same for earlier heads.
	PastChecks map[string][]CheckRun
	// Runs is nil when the head has no test reports.
	Runs *testrun.Report
	// Running is true while a workflow on the head may still add reports.
	Running bool
	// NotStarted is true when GitHub lists no workflow run on the head, and RunAwaitsApproval when one waits for a person to allow it.
	NotStarted, RunAwaitsApproval bool
	// PastRuns holds the reports of earlier heads, nil for one that has none.
	PastRuns map[string]*testrun.Report
}

// Pull is a pull request, apart from its content.
type Pull struct {
	Number int
	Author ledger.Actor
	Draft  bool
	Fork   bool
	Head   string
	// Framing identifies the base and the description's "Spec:" and "Covers:"
	// lines, which change what a head means without a push.
	Framing  string
	Labels   []string
	OpenedAt time.Time
	// OpenedHead is the head with which it was opened, if that is known.
	OpenedHead string
	// ReframedAt and ReframedBy give the last change of Framing.
	ReframedAt time.Time
	ReframedBy ledger.Actor
	// RetargetedAt and RetargetedBy give the last time that someone changed the base.
	RetargetedAt time.Time
	RetargetedBy ledger.Actor
}

// User is an account and its access to the repository. It is zero for a login
// that does not exist.
type User struct {
	ledger.Actor
	Write, Admin bool
}

// Team is a team and its members, those of child teams included. It is zero
// for a team that does not exist or is secret.
type Team struct {
	Write   bool
	Members []ledger.Actor
}

// Fault is an error in the policy, the floor or CODEOWNERS.
type Fault struct {
	File    string
	Line    int
	Message string
	// Proposed is true for an error in the pull request's version of the file.
	Proposed bool
	// Fatal is true for a policy in force that has no good version to fall back on.
	Fatal bool
}

// Judge describes the model reviewer. It is zero when there is none.
type Judge struct {
	Model string
	// Prompt identifies the prompt's version.
	Prompt string
	// Verdicts holds the verdicts on this pull request or on its code change.
	Verdicts      []coverage.Verdict
	Spent, Budget int64
}

// CheckRun is another App's run on the head.
type CheckRun struct {
	Name    string
	AppSlug string
	AppID   int64
	// ID and StartedAt tell a run from the next one on the same commit.
	ID        int64
	StartedAt time.Time
	// Conclusion is empty until the run completes.
	Conclusion string
	// Results are the VerifyResults in its output.
	Results []coverage.Result
}
