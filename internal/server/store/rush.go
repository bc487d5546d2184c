package store

import (
	"context"
	"sync"
	"time"
)

const (
	// A rush is on while the last rushSize deliveries all came within
	// rushWindow, and ends at the first gap of rushLull.
	rushSize   = 32
	rushWindow = time.Second
	rushLull   = 100 * time.Millisecond
	// maxYield is the longest that a job stands back.
	maxYield = 2500 * time.Millisecond
)

// rush lets webhooks go first when they pour in. GitHub gives up on one that is
// answered late, and a pull request that waits gathers its events into one pass.
type rush struct {
	mu     sync.Mutex
	recent [rushSize]time.Time
	oldest int
}

func (r *rush) note(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recent[r.oldest], r.oldest = now, (r.oldest+1)%rushSize
}

// wait returns how much longer a job that was queued at that time stands back, unless more deliveries come.
func (r *rush) wait(queued, now time.Time) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	first, last := r.recent[r.oldest], r.recent[(r.oldest+rushSize-1)%rushSize]
	return max(min(first.Add(rushWindow).Sub(now), last.Add(rushLull).Sub(now), queued.Add(maxYield).Sub(now)), 0)
}

func (r *rush) yield(ctx context.Context, queued time.Time) {
	// The database's clock may be ahead of this one.
	if now := time.Now(); queued.After(now) {
		queued = now
	}
	for {
		if d := r.wait(queued, time.Now()); d == 0 || !sleep(ctx, d, nil) {
			return
		}
	}
}
