package github

import (
	"errors"
	"net/http"
	"testing"
	"time"
)

func TestSlowReplyDoesNotTurnASpentQuotaIntoAPause(t *testing.T) {
	var l limits
	now := time.Now()
	reset := now.Add(5 * time.Second)
	l.record(graphQL, budget{limit: 5000, remaining: 0, reset: reset})
	l.record(graphQL, budget{limit: 5000, remaining: 1, reset: reset})

	// The transport has taken the reset header off by now.
	if until := l.refused(plainRead, graphQL, http.Header{headerRemaining: {"0"}}, now).Until; !until.Equal(reset) {
		t.Errorf("waits %s, want the 5s until the reset", until.Sub(now))
	}
	if err := l.admit(Urgent(t.Context()), rest, now); err != nil {
		t.Errorf("GraphQL's quota holds up REST: %v", err)
	}
}

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestTheEndOfABudgetIsKeptForUrgentCalls(t *testing.T) {
	for name, tc := range map[string]struct {
		remaining    int
		resetIn      time.Duration
		urgent, want bool
	}{
		"at the reserve":         {remaining: 100, resetIn: time.Hour, want: true},
		"in the reserve":         {remaining: 99, resetIn: time.Hour},
		"urgent, in the reserve": {remaining: 1, resetIn: time.Hour, urgent: true, want: true},
		"urgent, with none left": {remaining: 0, resetIn: time.Hour, urgent: true},
		"at the reset":           {remaining: 0, want: true},
	} {
		var l limits
		reset := noon.Add(tc.resetIn)
		l.record(rest, budget{limit: 5000, remaining: tc.remaining, reset: reset})
		ctx := t.Context()
		if tc.urgent {
			ctx = Urgent(ctx)
		}
		limited, refused := errors.AsType[*RateLimited](l.admit(ctx, rest, noon))
		if refused == tc.want {
			t.Errorf("%s: admitted is %t", name, !refused)
		}
		if refused && !limited.Until.Equal(reset) {
			t.Errorf("%s: waits until %s, want the reset", name, limited.Until)
		}
	}
}

func TestPausesAfterSecondaryLimits(t *testing.T) {
	var l limits
	now := noon
	for i, step := range []struct {
		after      time.Duration
		retryAfter string
		want       time.Duration
	}{
		{want: time.Minute},
		{after: 10 * time.Second, want: 50 * time.Second}, // A call that was under way adds nothing.
		{after: 51 * time.Second, want: 2 * time.Minute},
		{after: 121 * time.Second, want: 4 * time.Minute},
		{after: 241 * time.Second, want: 8 * time.Minute},
		{after: 481 * time.Second, want: 16 * time.Minute},
		{after: 961 * time.Second, want: 16 * time.Minute},
		{after: time.Hour, want: time.Minute},
		{after: time.Hour, retryAfter: "30", want: 30 * time.Second},
		{retryAfter: "5", want: 30 * time.Second},
		{after: time.Hour, retryAfter: "0", want: time.Second},
	} {
		now = now.Add(step.after)
		if got := l.refused(plainRead, rest, http.Header{"Retry-After": {step.retryAfter}}, now).Until.Sub(now); got != step.want {
			t.Errorf("step %d pauses for %s, want %s", i, got, step.want)
		}
		if l.admit(t.Context(), graphQL, now) == nil {
			t.Errorf("step %d does not pause the other API", i)
		}
	}
}

func TestOnlyItsOwnRefusalPausesAnUrgentWrite(t *testing.T) {
	write := asWrite(t.Context())
	for refused, want := range map[callKind][3]bool{
		plainRead:   {plainRead: false, plainWrite: false, urgentWrite: true},
		plainWrite:  {plainRead: true, plainWrite: false, urgentWrite: true},
		urgentWrite: {plainRead: true, plainWrite: false, urgentWrite: false},
	} {
		var l limits
		_ = l.refused(refused, rest, http.Header{}, noon)
		got := [3]bool{
			l.admit(t.Context(), rest, noon) == nil, l.admit(write, rest, noon) == nil, l.admit(Urgent(write), rest, noon) == nil,
		}
		if got != want {
			t.Errorf("after a refusal of kind %d, a read, a write and an urgent write are admitted: %v, want %v", refused, got, want)
		}
	}
}
