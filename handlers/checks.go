package handlers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"specwarrant/checks"
	"specwarrant/internal/github"
	"specwarrant/internal/record/event"
	"specwarrant/internal/server/store"
)

// onHead is a check run, a check suite or a workflow run. They are matched to
// pull requests by head, because their own list of them is empty for a fork.
type onHead struct {
	App        app
	HeadSHA    string `json:"head_sha"`
	HeadBranch string `json:"head_branch"`
	Suite      struct {
		HeadBranch string `json:"head_branch"`
	} `json:"check_suite"`
	Name        string
	ExternalID  string    `json:"external_id"`
	CompletedAt time.Time `json:"completed_at"`
}

func (o onHead) wake(in *intake) bool {
	in.EnqueueHeads = []string{o.HeadSHA}
	return in.Repo.ID != 0 && o.HeadSHA != ""
}

// rerun has the App's check posted again on a head, which is a pull request's or a merge group's.
func (o onHead) rerun(in *intake) bool {
	if group, ok := github.GroupOn(cmp.Or(o.HeadBranch, o.Suite.HeadBranch)); ok {
		group.Rerun = in.GUID
		in.wakeGroup(o.HeadSHA, group)
	}
	in.Rerun, in.EnqueueHeads = true, []string{o.HeadSHA}
	return in.Repo.ID != 0 && o.HeadSHA != ""
}

type checkRunEvent struct {
	envelope
	Run    onHead                      `json:"check_run"`
	Button struct{ Identifier string } `json:"requested_action"`
}

func (e checkRunEvent) effect(in *intake) bool {
	own := e.Run.App.ID == in.appID
	if own && e.Action == "rerequested" {
		return e.Run.rerun(in)
	}
	if e.Action != "requested_action" {
		in.OnlyLinked = []string{store.CheckLink(e.Run.Name), store.AppLink(e.Run.App.Slug), store.AppLink(fmt.Sprint(e.Run.App.ID))}
		return !own && e.Run.wake(in)
	}
	number, framing, ok := checks.ParseExternalID(e.Run.ExternalID)
	if !own || !ok || number == 0 || in.Repo.ID == 0 {
		return false
	}
	in.signal(number, event.Signal{
		Source: "button:" + in.GUID, Kind: event.Button, Actor: e.Sender.actor(), At: in.now,
		Text: e.Button.Identifier, Head: e.Run.HeadSHA, Bound: true, Framing: framing, RunAt: e.Run.CompletedAt,
	})
	in.wakePull(number)
	return true
}

type checkSuiteEvent struct {
	envelope
	Suite onHead `json:"check_suite"`
}

func (e checkSuiteEvent) effect(in *intake) bool {
	return e.Action == "rerequested" && e.Suite.App.ID == in.appID && e.Suite.rerun(in)
}

type workflowEvent struct {
	envelope
	Run onHead `json:"workflow_run"`
}

func (e workflowEvent) effect(in *intake) bool {
	in.OnlyLinked = []string{store.WorkflowLink}
	return e.Run.wake(in)
}

type groupEvent struct {
	envelope
	Group struct {
		HeadSHA string `json:"head_sha"`
		HeadRef string `json:"head_ref"`
		BaseRef string `json:"base_ref"`
	} `json:"merge_group"`
}

func (e groupEvent) effect(in *intake) bool {
	in.wakeGroup(e.Group.HeadSHA, github.GroupPayload{
		Base:      strings.TrimPrefix(e.Group.BaseRef, branchPrefix),
		Ref:       strings.TrimPrefix(e.Group.HeadRef, branchPrefix),
		Destroyed: e.Action == "destroyed",
	})
	return in.Repo.ID != 0 && e.Group.HeadSHA != ""
}

func (in *intake) wakeGroup(head string, group github.GroupPayload) {
	payload, _ := json.Marshal(group) // strings and a flag always encode
	in.Jobs = append(in.Jobs, store.Job{JobKey: store.JobKey{Repo: in.Repo.ID, Kind: store.Group, Key: head}, Payload: payload})
}
