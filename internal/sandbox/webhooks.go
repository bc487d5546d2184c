package sandbox

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/sjson"
)

// payload has the keys of every webhook; each event fills its own. It shares
// nothing that the state can change, because it is encoded when it is sent.
type payload struct {
	Action string `json:"action,omitempty"`
	Number int    `json:"number,omitempty"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	Reason string `json:"reason,omitempty"`
	Scope  string `json:"scope,omitempty"`
	*pushView
	*reposChange

	Changes           object          `json:"changes,omitzero"`
	PullRequest       *pullView       `json:"pull_request,omitempty"`
	Review            *reviewView     `json:"review,omitempty"`
	Label             *labelView      `json:"label,omitempty"`
	RequestedReviewer json.RawMessage `json:"requested_reviewer,omitempty"`
	RequestedTeam     object          `json:"requested_team,omitempty"`
	Issue             object          `json:"issue,omitempty"`
	Comment           *commentView    `json:"comment,omitempty"`
	CheckRun          *runView        `json:"check_run,omitempty"`
	CheckSuite        *suiteView      `json:"check_suite,omitempty"`
	RequestedAction   object          `json:"requested_action,omitempty"`
	MergeGroup        object          `json:"merge_group,omitempty"`
	Workflow          object          `json:"workflow,omitempty"`
	WorkflowRun       object          `json:"workflow_run,omitempty"`
	Member            json.RawMessage `json:"member,omitempty"`
	Team              object          `json:"team,omitempty"`
	Repositories      []object        `json:"repositories,omitempty"`

	Repository   json.RawMessage `json:"repository,omitempty"`
	Organization json.RawMessage `json:"organization,omitempty"`
	Sender       json.RawMessage `json:"sender"`
	Installation object          `json:"installation"`

	repoID int64
	// onlyApp, if set, is the one App that gets the event.
	onlyApp int64
}

type reposChange struct {
	Selection string          `json:"repository_selection"`
	Added     []object        `json:"repositories_added"`
	Removed   []object        `json:"repositories_removed"`
	Requester json.RawMessage `json:"requester"`
}

// emit sends a repository's event to the Apps that listen for it.
func (s webhookService) emit(event string, r *repo, sender string, p payload) {
	p.Repository, p.repoID = r.json, r.ID
	if event == "push" {
		// Here alone GitHub gives the time as a number. A constant path cannot fail.
		p.Repository, _ = sjson.SetBytes(r.json, "pushed_at", s.now().Unix())
	}
	s.emitOrg(event, r.Owner, sender, p)
}

func (s webhookService) emitOrg(event, org, sender string, p payload) {
	p.Organization, p.Sender = s.account(org).orgJSON, s.views.userJSON(sender)
	for _, in := range s.Installations {
		a := s.app(in.AppID)
		subscribed := p.onlyApp == 0 && slices.Contains(a.Events, event)
		// An App that may write checks hears of its own without subscribing.
		wanted := p.onlyApp == a.ID || subscribed
		if wanted && in.Account == org && in.Suspended.IsZero() {
			p.Installation = object{"id": in.ID, "node_id": nodeID("I", in.ID)}
			s.post(event, in, p)
		}
	}
}

// emitInstallation sends the events that need no subscription.
func (s webhookService) emitInstallation(event string, in *installation, sender string, p payload) {
	p.Installation, p.Sender = s.appAPI.installationView(in), s.views.userJSON(sender)
	s.post(event, in, p)
}

func (s webhookService) post(event string, in *installation, p payload) {
	f := s.faults.get()
	if slices.Contains(f.MuteEvents, event) || slices.Contains(f.MuteEvents, event+"."+p.Action) || s.faults.strikes(f.LoseWebhooks) {
		return
	}
	var id [16]byte
	rand.Read(id[:])
	d := delivery{
		guid:  fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]),
		event: event, app: s.app(in.AppID), installation: in.ID, payload: &p,
	}
	s.schedule(d)
	if s.faults.strikes(f.DuplicateWebhooks) {
		s.schedule(d)
	}
}
