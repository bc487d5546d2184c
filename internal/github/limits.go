package github

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

// api is one of GitHub's two APIs, each of which has its own hourly budget.
type api int

const (
	rest api = iota
	graphQL
)

func (a api) String() string { return [...]string{"rest", "graphql"}[a] }

const (
	headerLimit     = "X-Ratelimit-Limit"
	headerRemaining = "X-Ratelimit-Remaining"
	headerReset     = "X-Ratelimit-Reset"

	// reservePercent of each budget is spent only on urgent calls.
	reservePercent = 2
	// A limit that names no time is waited out for firstPause, and for twice as
	// long each time that it comes straight back.
	firstPause, longestPause = time.Minute, 16 * time.Minute
)

type urgentKey struct{}

// Urgent lets calls spend the last of an installation's budget, which is kept
// for revoking a successful check.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

func isUrgent(ctx context.Context) bool { return ctx.Value(urgentKey{}) != nil }

type budget struct {
	limit, remaining int
	reset            time.Time
}

// readBudget reports false where limits are off, as on most Enterprise Servers.
func readBudget(h http.Header) (budget, bool) {
	if h.Get(headerRemaining) == "" {
		return budget{}, false
	}
	limit, err1 := strconv.Atoi(h.Get(headerLimit))
	remaining, err2 := strconv.Atoi(h.Get(headerRemaining))
	reset, err3 := strconv.ParseInt(h.Get(headerReset), 10, 64)
	return budget{limit, remaining, time.Unix(reset, 0)}, errors.Join(err1, err2, err3) == nil
}

// isRateLimit tells a limit from a missing permission, which is a 403 too.
func isRateLimit(resp *http.Response, body []byte) bool {
	if resp.StatusCode != http.StatusForbidden {
		return resp.StatusCode == http.StatusTooManyRequests
	}
	body = bytes.ToLower(body)
	return resp.Header.Get("Retry-After") != "" || resp.Header.Get(headerRemaining) == "0" ||
		bytes.Contains(body, []byte("rate limit")) || bytes.Contains(body, []byte("abuse detection"))
}

// limits is what GitHub has said about when an installation may call.
type limits struct {
	mu      sync.Mutex
	budgets [2]budget
	// paused ends a secondary limit, which covers both APIs.
	paused time.Time
	pause  time.Duration
}

func (l *limits) record(api api, b budget) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.budgets[api] = b
}

func (l *limits) admit(api api, urgent bool, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	until := l.paused
	b := l.budgets[api]
	reserved := !urgent && b.remaining*100 < b.limit*reservePercent
	if b.remaining == 0 || reserved {
		until = later(until, b.reset)
	}
	if now.Before(until) {
		return &RateLimited{Until: until}
	}
	return nil
}

// refused records a rate-limit reply, and returns when calls may resume.
func (l *limits) refused(api api, h http.Header, now time.Time) *RateLimited {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := &l.budgets[api]
	// A slower reply to an earlier call may have replaced the refusal's budget.
	if h.Get(headerRemaining) == "0" {
		b.remaining = 0
	}
	seconds, err := strconv.Atoi(h.Get("Retry-After"))
	switch {
	case err == nil:
		l.paused = later(l.paused, now.Add(time.Duration(max(seconds, 1))*time.Second))
	case b.limit > 0 && b.remaining == 0:
		// The reset may have passed already by our clock.
		b.reset = later(b.reset, now.Add(time.Second))
		return &RateLimited{Until: b.reset}
	case now.After(l.paused):
		if now.Sub(l.paused) > firstPause {
			l.pause = 0
		}
		l.pause = min(max(2*l.pause, firstPause), longestPause)
		l.paused = now.Add(l.pause)
	}
	return &RateLimited{Until: later(l.paused, now)}
}

func later(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
