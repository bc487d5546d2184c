package handlers

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/change"
	"specwarrant/internal/record/event"
	"specwarrant/internal/server/store"
)

type pullRequest struct {
	Number      int
	Body, State string
	UpdatedAt   time.Time `json:"updated_at"`
	Head, Base  branch
	Stack       struct{ Base branch }
}

type branch struct {
	Ref, SHA string
	Repo     struct{ ID int64 }
}

func (p pullRequest) framing() string { return change.Framing(p.Base.Ref, p.Body) }

func (in *intake) signal(number int, s event.Signal) {
	in.Signals = append(in.Signals, store.PullSignal{PR: number, Signal: s})
}

// idleActions change nothing that a decision rests on.
var idleActions = []string{
	"assigned", "unassigned", "milestoned", "demilestoned", "locked", "unlocked",
	"auto_merge_enabled", "auto_merge_disabled", "review_requested", "review_request_removed",
}

type pullEvent struct {
	envelope
	Pull          pullRequest `json:"pull_request"`
	Before, After string
	Label         struct{ Name string }
}

func (e pullEvent) effect(in *intake) bool {
	p := e.Pull
	if in.Repo.ID == 0 || p.Number == 0 || slices.Contains(idleActions, e.Action) {
		return false
	}
	in.Notices = []store.Notice{{PR: p.Number, Head: p.Head.SHA, Base: p.Base.Ref, Stack: p.Stack.Base.Ref, UpdatedAt: p.UpdatedAt}}
	in.wakePull(p.Number)
	switch {
	// A fork sends the App no push event, so only this event may name the pusher.
	case e.Action == "synchronize" && p.Head.Repo.ID != 0 && e.After != "":
		in.Pushes = []store.BranchPush{{
			HeadRepo: p.Head.Repo.ID, Branch: p.Head.Ref,
			Push: event.Push{Before: e.Before, After: e.After, By: e.Sender.actor(), At: p.UpdatedAt},
		}}
	// The timeline has the label itself, but not the head that it was put on.
	case e.Action == "labeled" || e.Action == "unlabeled":
		in.signal(p.Number, event.Signal{
			Source: e.Action + ":" + in.GUID, Kind: event.Kind(e.Action), Actor: e.Sender.actor(), At: p.UpdatedAt,
			Text: e.Label.Name, Head: p.Head.SHA, Framing: p.framing(),
		})
	case e.Action == "opened":
		in.signal(p.Number, event.Signal{Source: "opened", Kind: event.Opened, At: p.UpdatedAt, Head: p.Head.SHA})
	// Times are whole seconds, so only the content tells whether a read has caught up.
	case e.Action == "edited" || e.Action == "closed" || e.Action == "reopened":
		in.signal(p.Number, event.Signal{
			Source: "shown:" + in.GUID, Kind: event.Shown, At: p.UpdatedAt, Text: p.State, Framing: p.framing(),
		})
	}
	return true
}

type reviewEvent struct {
	envelope
	Pull   pullRequest `json:"pull_request"`
	Review struct {
		ID          int64
		User        account
		State, Body string
		CommitID    string    `json:"commit_id"`
		SubmittedAt time.Time `json:"submitted_at"`
	}
}

func (e reviewEvent) effect(in *intake) bool {
	r, kind := e.Review, event.Kind(strings.ToLower(e.Review.State))
	source, isVote := fmt.Sprint("review:", r.ID), kind == event.Approved || kind == event.Changes
	mayCommand := kind == event.Commented && strings.Contains(strings.ToLower(r.Body), "/specwarrant")
	switch {
	case in.Repo.ID == 0 || e.Pull.Number == 0:
		return false
	// GitHub may later move a review's commit to a newer head, so it is kept from here.
	case e.Action == "submitted" && (isVote || mayCommand):
		in.signal(e.Pull.Number, event.Signal{
			Source: source, Kind: kind, Actor: r.User.actor(), At: r.SubmittedAt, Text: r.Body, AsSubmitted: true,
			Head: r.CommitID, Bound: r.CommitID != "", Framing: e.Pull.framing(),
		})
	// Only the timeline tells whether a dismissal was automatic, so this makes the pass wait until the timeline has it.
	case e.Action == "dismissed":
		in.signal(e.Pull.Number, event.Signal{
			Source: fmt.Sprint("dismissal:", r.ID), Kind: event.Dismissed, Actor: e.Sender.actor(), At: e.Pull.UpdatedAt, Target: source,
		})
	default:
		return false
	}
	in.wakePull(e.Pull.Number)
	return true
}

type commentEvent struct {
	envelope
	Issue struct {
		Number int
		Pull   *struct{} `json:"pull_request"`
	}
	Comment struct {
		ID        int64
		User      account
		Body      string
		CreatedAt time.Time `json:"created_at"`
		Via       *app      `json:"performed_via_github_app"`
	}
}

func (e commentEvent) effect(in *intake) bool {
	c := e.Comment
	own := c.Via != nil && c.Via.ID == in.appID && c.User.actor().Bot
	switch {
	case in.Repo.ID == 0 || e.Issue.Pull == nil:
		return false
	case e.Action == "created" && !own && strings.Contains(strings.ToLower(c.Body), "/specwarrant"):
		in.signal(e.Issue.Number, event.Signal{
			Source: fmt.Sprint("comment:", c.ID), Kind: event.Comment, Actor: c.User.actor(), At: c.CreatedAt,
			ViaApp: c.Via != nil, Text: c.Body,
		})
	// A deletion wakes, since the comment may have been the App's.
	case e.Action != "deleted":
		return false
	}
	in.wakePull(e.Issue.Number)
	return true
}
