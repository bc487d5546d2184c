package reconcile

import (
	"errors"
	"testing"
	"time"

	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
)

func TestNextTry(t *testing.T) {
	now, broken := time.Now(), errors.New("502")
	reads := &github.RateLimited{Until: now.Add(time.Hour)}
	writes := &github.RateLimited{Until: now.Add(3 * time.Second), Write: true}
	for name, c := range map[string]struct {
		attempt          int
		cause, unrevoked error
		want             time.Duration
	}{
		"the first failure":                {0, broken, nil, 250 * time.Millisecond},
		"a brief outage":                   {12, broken, nil, 15 * time.Second},
		"a longer one":                     {14, broken, nil, time.Minute},
		"a fault that will not clear":      {500, broken, nil, 5 * time.Minute},
		"the same, with a green standing":  {500, broken, broken, 15 * time.Second},
		"a new event whose read lags":      {500, lagError("the review"), nil, 15 * time.Second},
		"spent reads":                      {0, reads, nil, time.Hour},
		"spent reads, and a refused stop":  {0, reads, writes, 3 * time.Second},
		"spent reads, and a failed stop":   {0, reads, broken, 250 * time.Millisecond},
		"an old head's green, and a limit": {500, broken, revokeError{writes}, 3 * time.Second},
	} {
		task := store.Task{JobKey: store.PullKey(1, 1), Attempt: c.attempt}
		if got := nextTry(task, c.cause, c.unrevoked, now).Sub(now); got != c.want {
			t.Errorf("%s: waits %s, want %s", name, got, c.want)
		}
	}
}

func TestASweepCutsAPauseShortOnlyForNews(t *testing.T) {
	w := waiting{Until: time.Now().Add(time.Hour), Pull: "a"}
	if !w.covers("a") || w.covers("b") || (waiting{Pull: "a"}).covers("a") {
		t.Error("want a pause to hold only while it lasts and the pull request is unchanged")
	}
}
