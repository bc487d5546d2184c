package handlers

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/go-github/v62/github"
	"github.com/palantir/go-githubapp/githubapp"

	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
)

// storeTimeout leaves time to answer within GitHub's ten seconds.
const storeTimeout = 8 * time.Second

func eventHandlers(s Store, appID int64) []githubapp.EventHandler {
	return []githubapp.EventHandler{
		on[pullEvent](s, appID, "pull_request"),
		on[reviewEvent](s, appID, "pull_request_review"),
		on[commentEvent](s, appID, "issue_comment"),
		on[checkRunEvent](s, appID, "check_run"),
		on[checkSuiteEvent](s, appID, "check_suite"),
		on[workflowEvent](s, appID, "workflow_run"),
		on[groupEvent](s, appID, "merge_group"),
		on[pushEvent](s, appID, "push"),
		on[repositoryEvent](s, appID, "repository"),
		on[collaboratorEvent](s, appID, "member", "team_add"),
		on[teamEvent](s, appID, "membership", "team"),
		on[organizationEvent](s, appID, "organization"),
		on[installationEvent](s, appID, "installation", "installation_repositories"),
		on[envelope](s, appID, "ping"),
	}
}

// payload is an event, decoded into just the fields that matter.
type payload interface {
	common() envelope
	// effect adds to in what the event changes, and reports false if nothing.
	effect(in *intake) bool
}

// intake is one event on its way into the store.
type intake struct {
	store.Delivery
	appID int64
	now   time.Time
	// before, if set, is a repeatable write that must be done ahead of the delivery's.
	before func(context.Context, Store) error
}

func (in *intake) wakePull(number int) {
	in.Jobs = append(in.Jobs, store.Job{JobKey: store.PullKey(in.Repo.ID, number)})
}

// wakeInstallation widens the delivery to every open pull request of the installation.
func (in *intake) wakeInstallation() {
	in.Repo, in.EnqueueAll = store.Repo{Installation: in.Repo.Installation}, true
}

type handler[P payload] struct {
	store  Store
	appID  int64
	events []string
}

func on[P payload](s Store, appID int64, events ...string) githubapp.EventHandler {
	return handler[P]{s, appID, events}
}

func (h handler[P]) Handles() []string { return h.events }

func (h handler[P]) Handle(ctx context.Context, _, guid string, body []byte) error {
	var p P
	if err := json.Unmarshal(body, &p); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	e := p.common()
	in := intake{appID: h.appID, now: time.Now().UTC(), Delivery: store.Delivery{
		GUID: guid,
		Repo: store.Repo{ID: e.Repository.ID, Installation: e.Installation.ID, Owner: e.Repository.Owner.Login, Name: e.Repository.Name},
	}}
	// With no installation there is no token to act with.
	if e.Installation.ID == 0 || !p.effect(&in) {
		return nil
	}
	if guid == "" {
		return fmt.Errorf("%w: no X-GitHub-Delivery header", errMalformed)
	}
	// The event is wanted even if its sender stops waiting.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	if in.before != nil {
		if err := in.before(ctx, h.store); err != nil {
			return err
		}
	}
	_, err := h.store.Accept(ctx, in.Delivery)
	return err
}

// envelope is what all events share. By itself it is a ping.
type envelope struct {
	Action       string
	Sender       account
	Installation struct{ ID int64 }
	Repository   struct {
		ID            int64
		Name          string
		Owner         account
		DefaultBranch string           `json:"default_branch"`
		PushedAt      github.Timestamp `json:"pushed_at"`
	}
}

func (e envelope) common() envelope  { return e }
func (envelope) effect(*intake) bool { return false }

type account struct {
	ID          int64
	Login, Type string
}

func (a account) actor() ledger.Actor {
	return ledger.ActorOf(a.ID, a.Login, a.Type)
}

type app struct {
	ID   int64
	Slug string
}
