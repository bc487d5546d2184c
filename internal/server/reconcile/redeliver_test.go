package reconcile

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"specwarrant/internal/github"
)

func attempt(id int64, code int, at time.Time) github.Attempt {
	return github.Attempt{Delivery: github.Delivery{ID: id, GUID: fmt.Sprint(id)}, Code: code, At: at}
}

func TestRedeliveriesBackOffAndResume(t *testing.T) {
	start, b := time.Now(), backlog{}
	at := func(minute int) time.Time { return start.Add(time.Duration(minute) * time.Minute) }
	b.note([]github.Attempt{attempt(4, 400, start), attempt(3, 0, start), attempt(2, 503, start), attempt(1, 0, start)}, start)
	var wholeRounds []int
	for minute := range 100 {
		switch ids := b.take(at(minute), time.Time{}, time.Minute); {
		case slices.Equal(ids, []int64{1, 2, 3}):
			wholeRounds = append(wholeRounds, minute)
		case !slices.Equal(ids, []int64{3}):
			t.Fatalf("minute %d asks for %v", minute, ids)
		}
	}
	if want := []int{0, 1, 5, 21, 85}; !slices.Equal(wholeRounds, want) {
		t.Errorf("all were asked for in the minutes %v, want %v", wholeRounds, want)
	}
	reached := b.note([]github.Attempt{attempt(3, 202, at(99)), attempt(3, 0, at(98))}, at(100))
	if ids := b.take(at(100), reached, time.Minute); !slices.Equal(ids, []int64{1, 2}) {
		t.Errorf("once the server is reached, %v are asked for", ids)
	}
	b.note(nil, start.Add(redeliverable+time.Minute))
	if len(b) > 0 {
		t.Errorf("%v outlast GitHub's own record", b)
	}
}

func TestADeliveryThatAloneFailsBacksOffToo(t *testing.T) {
	start, b, asked := time.Now(), backlog{}, 0
	b.note([]github.Attempt{attempt(1, 500, start)}, start)
	for minute := range 200 {
		now := start.Add(time.Duration(minute) * time.Minute)
		asked += len(b.take(now, now, time.Minute))
	}
	if asked != promptTries {
		t.Errorf("it was asked for %d times", asked)
	}
}

func TestAClickIsNoEventOfCI(t *testing.T) {
	for action, want := range map[string]bool{"created": true, "completed": true, "requested_action": false, "rerequested": false} {
		if got := (github.Attempt{Event: "check_run", Action: action}).IsCI(); got != want {
			t.Errorf("IsCI(%s) = %t", action, got)
		}
	}
}
