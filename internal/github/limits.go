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

// callKind says which pauses hold a call up.
type callKind int

const (
	plainRead callKind = iota
	plainWrite
	urgentWrite
)

func callKindOf(ctx context.Context) callKind {
	switch {
	case ctx.Value(writeKey{}) == nil:
		return plainRead
	case isUrgent(ctx):
		return urgentWrite
	}
	return plainWrite
}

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
	// pauses holds the last secondary limit that each kind of call met. One covers both APIs.
	pauses [urgentWrite + 1]pause
}

type pause struct {
	until  time.Time
	length time.Duration
}

// pausedUntil lets reads go on while writes are refused, or no stop would be seen. GitHub does not say which of its
// limits a call has met, so an urgent write is tried until it is refused itself.
func (l *limits) pausedUntil(kind callKind) time.Time {
	if kind == plainWrite {
		return later(l.pauses[plainRead].until, l.pauses[plainWrite].until, l.pauses[urgentWrite].until)
	}
	return l.pauses[kind].until
}

func (l *limits) record(api api, b budget) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.budgets[api] = b
}

func (l *limits) admit(ctx context.Context, api api, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	kind := callKindOf(ctx)
	until := l.pausedUntil(kind)
	b := l.budgets[api]
	reserved := !isUrgent(ctx) && b.remaining*100 < b.limit*reservePercent
	if b.remaining == 0 || reserved {
		until = later(until, b.reset)
	}
	if now.Before(until) {
		return &RateLimited{Until: until, Write: kind != plainRead}
	}
	return nil
}

// refused records a rate-limit reply, and returns when calls may resume.
func (l *limits) refused(kind callKind, api api, h http.Header, now time.Time) *RateLimited {
	l.mu.Lock()
	defer l.mu.Unlock()
	b, p := &l.budgets[api], &l.pauses[kind]
	// A slower reply to an earlier call may have replaced the refusal's budget.
	if h.Get(headerRemaining) == "0" {
		b.remaining = 0
	}
	seconds, err := strconv.Atoi(h.Get("Retry-After"))
	switch {
	case err == nil:
		p.until = later(p.until, now.Add(time.Duration(max(seconds, 1))*time.Second))
	case b.limit > 0 && b.remaining == 0:
		// The reset may have passed already by our clock.
		b.reset = later(b.reset, now.Add(time.Second))
		return &RateLimited{Until: b.reset, Write: kind != plainRead}
	case now.After(p.until):
		if now.Sub(p.until) > firstPause {
			p.length = 0
		}
		p.length = min(max(2*p.length, firstPause), longestPause)
		p.until = now.Add(p.length)
	}
	return &RateLimited{Until: later(p.until, now), Write: kind != plainRead}
}

func later(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
