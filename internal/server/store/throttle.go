package store

import (
	"context"
	"sync"
	"time"
)

const (
	// A burst lasts while the last burstSize deliveries all came within
	// burstWindow, and ends at the first gap of burstGap.
	burstSize   = 32
	burstWindow = time.Second
	burstGap    = 100 * time.Millisecond
	// maxDelay is the longest that a job is delayed.
	maxDelay = 2500 * time.Millisecond
)

// burstThrottle delays jobs during a burst of webhooks. GitHub gives up on a webhook
// that is answered late, and a pull request that waits gathers its events into one pass.
type burstThrottle struct {
	mu     sync.Mutex
	recent [burstSize]time.Time
	oldest int
}

func (b *burstThrottle) record(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.recent[b.oldest], b.oldest = now, (b.oldest+1)%burstSize
}

// delay returns how much longer a job that was queued at that time must wait, unless more deliveries come.
func (b *burstThrottle) delay(queued, now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	first, last := b.recent[b.oldest], b.recent[(b.oldest+burstSize-1)%burstSize]
	return max(min(first.Add(burstWindow).Sub(now), last.Add(burstGap).Sub(now), queued.Add(maxDelay).Sub(now)), 0)
}

func (b *burstThrottle) wait(ctx context.Context, queued time.Time) {
	// The database's clock may be ahead of this one.
	if now := time.Now(); queued.After(now) {
		queued = now
	}
	for {
		if d := b.delay(queued, time.Now()); d == 0 || !sleep(ctx, d) {
			return
		}
	}
}
