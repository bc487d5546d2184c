package github

import (
	"context"
	"fmt"
	"time"

	"specwarrant/internal/record/event"
)

// CopilotStarts returns the times that someone set Copilot to work on a pull request, oldest first. Only REST tells.
func (r *Repo) CopilotStarts(ctx context.Context, number int) ([]event.Start, error) {
	type restEvent struct {
		Event     string
		Actor     account
		CreatedAt time.Time             `json:"created_at"`
		App       struct{ Slug string } `json:"performed_via_github_app"`
	}
	events, err := list[restEvent](ctx, r.api, r.path("issues/%d/events", number))
	if err != nil {
		return nil, fmt.Errorf("read who started Copilot on #%d: %w", number, err)
	}
	var starts []event.Start
	for _, e := range events {
		// Asking Copilot for a review leaves an event of the same name, and leads to no push.
		if e.Event == "copilot_work_started" && e.App.Slug != "copilot-pull-request-reviewer" {
			starts = append(starts, event.Start{By: e.Actor.actor(), At: e.CreatedAt})
		}
	}
	return starts, nil
}
