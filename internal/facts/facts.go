// Package facts gathers what the gate decides on. The server and the commands both build their gate.Facts here, from a
// Source that is GitHub or a checkout, so one commit gets one answer.
//
// ReadRules gives the policy in force, LoadHead adds the change, and Decide fetches whatever else the gate asks for.
package facts

import (
	"context"
	"iter"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/format/testrun"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// Source is a git repository, on GitHub or on disk.
type Source interface {
	change.Blobs
	// Versions yields the file as each of the last limit commits that touched it on ref left it, newest first.
	Versions(ctx context.Context, ref, path string, limit int) iter.Seq2[Version, error]
	// CommitMessage takes a full or shortened id, and returns "" if no commit has it.
	CommitMessage(ctx context.Context, id string) (string, error)
}

// Remote answers what only GitHub knows. What does not exist there is the zero value, and no error.
type Remote interface {
	User(ctx context.Context, login string) (gate.User, error)
	Team(ctx context.Context, name string) (gate.Team, error)
	// ChangeAt returns the pull request's content at an earlier head.
	ChangeAt(ctx context.Context, head string) (*change.Change, error)
	// ApprovedText returns the text that a warrant, a vote or a rejection was about.
	ApprovedText(ctx context.Context, warrant ledger.Entry) (string, error)
	// ChecksOn returns the other Apps' latest runs on an earlier head.
	ChecksOn(ctx context.Context, head string) ([]gate.CheckRun, error)
	// ReportsOn returns the reports that CI uploaded for an earlier head.
	ReportsOn(ctx context.Context, head string) (*testrun.Report, error)
	// Starts returns the times that someone set Copilot to work on the pull request, oldest first.
	Starts(ctx context.Context) ([]event.Start, error)
	// Subscribe is called once earlier heads are in the facts, to add the ledger entries on the claims that they name.
	Subscribe(ctx context.Context) error
}
