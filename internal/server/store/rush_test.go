package store

import (
	"testing"
	"time"
)

func TestJobsStandBackOnlyInARush(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name       string
		deliveries int
		gap, age   time.Duration
		waits      bool
	}{
		{"a push's few webhooks", 3, 0, 0, false},
		{"steady traffic", 1000, 50 * time.Millisecond, 0, false},
		{"a rush", 1000, time.Millisecond, 0, true},
		{"a rush that goes on", 1000, time.Millisecond, maxYield, false},
	} {
		var r rush
		now := start
		for range c.deliveries {
			now = now.Add(c.gap)
			r.note(now)
		}
		if d := r.wait(now.Add(-c.age), now); d > 0 != c.waits || d > rushLull {
			t.Errorf("%s: the job waits %s", c.name, d)
		}
	}
}
