package store

import (
	"testing"
	"time"
)

func TestJobsWaitOnlyInABurst(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name       string
		deliveries int
		gap, age   time.Duration
		waits      bool
	}{
		{"a push's few webhooks", 3, 0, 0, false},
		{"steady traffic", 1000, 50 * time.Millisecond, 0, false},
		{"a burst", 1000, time.Millisecond, 0, true},
		{"a burst that goes on", 1000, time.Millisecond, maxDelay, false},
	} {
		var r burstThrottle
		now := start
		for range c.deliveries {
			now = now.Add(c.gap)
			r.record(now)
		}
		if d := r.delay(now.Add(-c.age), now); d > 0 != c.waits || d > burstGap {
			t.Errorf("%s: the job waits %s", c.name, d)
		}
	}
}
