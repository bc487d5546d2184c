package reconcile

import (
	"errors"
	"time"

	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
)

// revokeError is a failure to take a green away.
type revokeError struct{ error }

func (e revokeError) Unwrap() error { return e.error }

// writeLimited reports whether err is a write that has to wait for a rate limit.
func writeLimited(err error) bool {
	limit, ok := errors.AsType[*github.RateLimited](err)
	return ok && limit.Write
}

// waiting is stored for a pull request whose pass failed and has its next try arranged, so that sweeps do not cut the pause short.
type waiting struct {
	Until time.Time `json:"until"`
	// Pull is the fingerprint of the pull request that the pass read, or empty if it could not read it.
	Pull string `json:"stamp,omitempty"`
}

// covers reports whether a sweep, which sees the pull request with that fingerprint, has nothing to add.
func (w waiting) covers(fingerprint string) bool {
	return time.Now().Before(w.Until) && (w.Pull == "" || w.Pull == fingerprint)
}

// nextTry returns when to repeat a pass that failed for cause. unrevoked is why a green could not be taken away, if so.
func nextTry(t store.Task, cause, unrevoked error, now time.Time) time.Time {
	// While a green is standing, only the limit on its own write is worth waiting for.
	if unrevoked != nil {
		cause = unrevoked
	}
	if limit, ok := errors.AsType[*github.RateLimited](cause); ok {
		return limit.Until
	}
	_, lag := errors.AsType[lagError](cause)
	if unrevoked != nil || lag {
		return now.Add(min(t.Backoff(), store.ShortBackoff))
	}
	return now.Add(t.Backoff())
}
