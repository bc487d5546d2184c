package github

import (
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
	if until := l.refused(graphQL, http.Header{headerRemaining: {"0"}}, now).Until; !until.Equal(reset) {
		t.Errorf("waits %s, want the 5s until the reset", until.Sub(now))
	}
	if err := l.admit(rest, true, now); err != nil {
		t.Errorf("GraphQL's quota holds up REST: %v", err)
	}
}
