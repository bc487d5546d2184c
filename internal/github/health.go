package github

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Permissions gives the level of each, by GitHub's names.
type Permissions map[string]string

// Allow reports whether a permission is held at that level or a higher one.
func (p Permissions) Allow(name, level string) bool {
	levels := []string{"read", "write", "admin"}
	return slices.Index(levels, p[name]) >= slices.Index(levels, level)
}

// Grant is what an App asks for, or what one installation has accepted.
type Grant struct {
	ID          int64
	Permissions Permissions
	Events      []string
	CreatedAt   time.Time `json:"created_at"`
	// URL is the App's public page, or the installation's settings.
	URL string `json:"html_url"`
	// Owner is the account that holds the App. An installation has none.
	Owner struct{ Login string }
}

// Registered returns the App as GitHub has it now.
func (a *App) Registered(ctx context.Context) (Grant, error) {
	var g Grant
	_, err := a.self.get(ctx, "app", &g)
	return g, err
}

// Installation is the App on one account.
type Installation struct {
	Grant
	Account     struct{ Login string }
	TargetType  string    `json:"target_type"`
	SuspendedAt time.Time `json:"suspended_at"`
}

// Installations lists them all, suspended or not. Given a repository, it lists
// only the one that covers it, if any does.
func (a *App) Installations(ctx context.Context, on Repository) ([]Installation, error) {
	if on.Name == "" {
		return list[Installation](ctx, a.self, "app/installations")
	}
	var in Installation
	if _, err := a.self.get(ctx, on.path("installation"), &in); errors.Is(err, ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return []Installation{in}, nil
}

// Reach makes one call through an installation. It returns ErrNoToken where GitHub keeps the App out.
func (a *App) Reach(ctx context.Context, installation int64) error {
	_, err := a.installation(installation).get(ctx, "installation/repositories?per_page=1", &struct{}{})
	return err
}

// Webhook is where and how GitHub sends the App's events.
type Webhook struct {
	URL         string
	ContentType string `json:"content_type"`
	// Secret is masked, and empty when there is none.
	Secret string
}

// Webhook is zero for an App whose webhook is off.
func (a *App) Webhook(ctx context.Context) (Webhook, error) {
	var w Webhook
	if _, err := a.self.get(ctx, "app/hook/config", &w); err != nil && !errors.Is(err, ErrNotFound) {
		return Webhook{}, err
	}
	return w, nil
}

// Attempt is a delivery and its outcome. Code is 0 when the server was not reached.
type Attempt struct {
	Delivery
	Event, Action, Status string
	Repo                  int64     `json:"repository_id"`
	Code                  int       `json:"status_code"`
	At                    time.Time `json:"delivered_at"`
}

// IsCI reports whether an event only tells of a run's progress. A click or a re-run is a person's act.
func (a Attempt) IsCI() bool {
	return a.Event == "workflow_run" || a.Event == "check_run" && (a.Action == "created" || a.Action == "completed") ||
		a.Event == "check_suite" && a.Action != "rerequested"
}

// LatestAttempts returns up to 100, newest first.
func (a *App) LatestAttempts(ctx context.Context) ([]Attempt, error) {
	var attempts []Attempt
	_, err := a.self.get(ctx, "app/hook/deliveries?per_page=100", &attempts)
	return attempts, err
}

// OwnerError is a fault that GitHub finds in CODEOWNERS.
type OwnerError struct {
	Line               int
	Kind, Source, Path string
}

// OwnerErrors takes a commit that has a CODEOWNERS file.
func (r Protection) OwnerErrors(ctx context.Context, commit string) ([]OwnerError, error) {
	var reply struct{ Errors []OwnerError }
	if _, err := r.api.get(ctx, r.path("codeowners/errors?ref=%s", commit), &reply); err != nil {
		return nil, fmt.Errorf("read the errors in CODEOWNERS: %w", err)
	}
	return reply.Errors, nil
}
