package github

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/go-github/v62/github"
)

// Delivery is one attempt to send a webhook. Attempts at one event share a GUID.
type Delivery struct {
	ID   int64
	GUID string
}

// MaxAttempts bounds the search for failed deliveries. Sweeps find what lies further back.
const MaxAttempts = 10_000

// AttemptsSince returns, newest first, the attempts to send a webhook since the given time.
func (a *App) AttemptsSince(ctx context.Context, since time.Time) ([]Attempt, error) {
	since = since.Truncate(time.Second)
	var attempts []Attempt
	err := eachPage(ctx, a.self, "app/hook/deliveries", func(page []Attempt) bool {
		for _, d := range page {
			if d.At.Before(since) {
				return false
			}
			attempts = append(attempts, d)
		}
		return len(attempts) < MaxAttempts
	})
	if err != nil {
		return nil, fmt.Errorf("list deliveries: %w", err)
	}
	return attempts, nil
}

// Redeliver asks GitHub to send a delivery again.
func (a *App) Redeliver(ctx context.Context, id int64) error {
	err := a.self.call(ctx, rest, func(c *github.Client) error {
		_, _, err := c.Apps.RedeliverHookDelivery(ctx, id)
		return err
	})
	if _, accepted := errors.AsType[*github.AcceptedError](err); err != nil && !accepted {
		return fmt.Errorf("redeliver %d: %w", id, err)
	}
	return nil
}
