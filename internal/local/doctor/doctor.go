// Package doctor finds what would make the gate silent or unenforced on GitHub,
// and creates the ruleset that enforces it.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"specwarrant/config"
	"specwarrant/internal/github"
)

// State is the outcome of one check.
type State string

// The states. What cannot be read is Unknown, and never Fine.
const (
	Fine    State = "ok"
	Unknown State = "could not tell"
	Problem State = "problem"
)

// Finding is one thing that was looked at. Fix is empty when it is Fine.
type Finding struct {
	State        State
	Message, Fix string
}

// Access is what an examination may call GitHub with.
type Access struct {
	Settings config.Settings
	// App is nil without the App's credentials, and User without a token.
	App  *github.App
	User *github.Caller
	// StartAgain completes a sentence with how to register another App.
	StartAgain string
}

const (
	needApp   = "Run this with the server's SPECWARRANT_* settings, or with --data and its data folder."
	needAdmin = "Run this with an admin's token in GH_TOKEN, or after `gh auth login` as one."
)

type exam struct {
	Access
	findings []Finding
}

// Examine looks at the App, and at the target: one repository, or with no Name all that the App has of that owner. It writes nothing.
func Examine(ctx context.Context, a Access, target github.Repository) []Finding {
	e := &exam{Access: a}
	switch in := e.app(ctx, target); {
	case target.Name != "":
		target.Installation = in.ID
		e.repository(ctx, target, in)
	case target.Owner != "" && in.ID != 0:
		e.everyRepository(ctx, in)
	}
	return e.findings
}

func (e *exam) fine(format string, args ...any) {
	e.findings = append(e.findings, Finding{State: Fine, Message: fmt.Sprintf(format, args...)})
}

func (e *exam) problem(fix, format string, args ...any) {
	e.findings = append(e.findings, Finding{State: Problem, Message: fmt.Sprintf(format, args...), Fix: fix})
}

// unknown notes a question that err left open. The fix is for when GitHub denied the answer.
func (e *exam) unknown(question string, err error, fix string) {
	switch {
	case errors.Is(err, github.ErrToken):
		err, fix = github.ErrToken, needAdmin
	case github.Denied(err):
		err = errors.New("GitHub does not show it to these credentials")
	case !errors.Is(err, errNoAccess):
		fix = "Check GitHub's address and the network, and run this again."
	}
	e.findings = append(e.findings, Finding{State: Unknown, Message: fmt.Sprintf("%s: %v.", question, err), Fix: fix})
}

var errNoAccess = errors.New("there is nothing to read it with")

// unlessFaulted records a Fine finding if look adds no finding of its own.
func (e *exam) unlessFaulted(message string, look func()) {
	before := len(e.findings)
	if look(); len(e.findings) == before {
		e.fine("%s", message)
	}
}

// repository reads files as the App does, where it can, and rules as the user does.
func (e *exam) repository(ctx context.Context, name github.Repository, in github.Installation) {
	var open func(github.Repository) *github.Repo
	switch {
	case name.Installation != 0:
		open = e.App.Repo
	case e.User != nil:
		open = e.User.Repo
	default:
		e.unknown("The rules and files of "+name.String(), errNoAccess, needAdmin)
		return
	}
	about, err := open(name).About(ctx)
	if err != nil {
		e.unknown("The rules and files of "+name.String(), err, "Check the repository's name. "+needAdmin)
		return
	}
	if about.Archived {
		e.problem("Unarchive it in its settings.", "%s is archived, so the App leaves it alone.", about.Repo)
	}
	policy, known := e.files(ctx, open, about.Repo)
	if e.User != nil {
		open = e.User.Repo
	}
	// Where the policy cannot be read, the App is taken to commit.
	guards := e.rules(ctx, open(about.Repo), about.DefaultBranch, !known || policy.Approval.WriteBack)
	if known && in.ID != 0 {
		e.permissions(in, policy, slices.ContainsFunc(guards, func(g github.Guard) bool { return g.MergeQueue }))
	}
}
