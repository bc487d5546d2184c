package reconcile

import (
	"errors"
	"testing"
	"time"

	"specwarrant/internal/evidence/judge"
)

func TestHowLongAFailingModelIsTried(t *testing.T) {
	cause := errors.New("no answer")
	for name, c := range map[string]struct {
		failure error
		want    time.Duration
	}{
		"no budget":          {judge.ErrBudget, 0},
		"a refusal":          {cause, 3 * time.Second},
		"an outage":          {&judge.Outage{Cause: cause}, 8*time.Minute + 7*time.Second},
		"a brief rate limit": {&judge.Outage{Cause: cause, After: time.Second}, 8*time.Minute + 7*time.Second},
		"a long rate limit":  {&judge.Outage{Cause: cause, After: 10 * time.Minute}, 20 * time.Minute},
	} {
		var total time.Duration
		for earlier := range 100 {
			wait, again := modelWait(earlier, c.failure)
			if !again {
				break
			}
			total += wait
		}
		if total != c.want {
			t.Errorf("%s is tried for %s, want %s", name, total, c.want)
		}
	}
}
