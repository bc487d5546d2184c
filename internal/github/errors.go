package github

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"
)

var (
	// ErrNotFound means that the thing does not exist, or that the App may not see it.
	ErrNotFound = errors.New("not found on GitHub")
	// ErrGone means that the installation is suspended or removed.
	ErrGone = errors.New("the App's installation is suspended or removed")
	// ErrNoToken means that an installation is in use, and that GitHub still keeps the App out of it.
	ErrNoToken = errors.New("GitHub refused a token")
	// ErrNotInstalled means that GitHub knows the App, but no account has it in use.
	ErrNotInstalled = errors.New("the App is not installed anywhere")
	// ErrHeadMoved means that a branch is no longer at the commit that a write expected.
	ErrHeadMoved = errors.New("the branch has moved")
	// ErrCredentials means that GitHub does not accept the App's id and private key.
	ErrCredentials = errors.New("GitHub refused the App's id and private key")
)

// RateLimited says when an installation may call again. It is also returned,
// without a call, while the installation's budget is known to be spent.
type RateLimited struct {
	Until time.Time
	// Write is true when the call was a write, so that another would most likely have to wait too.
	Write bool
	// paced is true when the App held the write back itself.
	paced bool
}

func (e *RateLimited) Error() string {
	if e.paced {
		return "to stay under GitHub's limit on writes, this one waits until " + e.Until.UTC().Format(time.RFC3339)
	}
	return "GitHub's rate limit is reached until " + e.Until.UTC().Format(time.RFC3339)
}

// Refused is a write that will fail however often it is tried, such as one to
// a protected branch.
type Refused struct{ Reason string }

func (e *Refused) Error() string { return "GitHub refused: " + e.Reason }

// statusOf returns the HTTP status behind err, or 0 if GitHub gave none.
func statusOf(err error) int {
	if reply, ok := errors.AsType[*github.ErrorResponse](err); ok && reply.Response != nil {
		return reply.Response.StatusCode
	}
	return 0
}

// GaveUp reports whether GitHub broke off a request, or took too long over it. A smaller request may work.
func GaveUp(err error) bool {
	if e, ok := errors.AsType[*graphError](err); ok {
		return len(e.Path) == 0
	}
	slow, ok := errors.AsType[net.Error](err)
	return statusOf(err) >= http.StatusInternalServerError || ok && slow.Timeout()
}

// refusal turns GitHub's final answers to a write into a *Refused. Rate limits,
// which share the status 403, never get here.
func refusal(err error) error {
	reply, ok := errors.AsType[*github.ErrorResponse](err)
	final := statusOf(err) == http.StatusForbidden || statusOf(err) == http.StatusUnprocessableEntity
	if ok && final {
		return &Refused{Reason: reply.Message}
	}
	return err
}

// tokenRefusal reads a 403 to a request for a token. A suspension is one cause, and an IP allow list another.
func tokenRefusal(installation int64, resp *http.Response) error {
	reason := resp.Status
	if reply, ok := errors.AsType[*github.ErrorResponse](github.CheckResponse(resp)); ok {
		reason = cmp.Or(reply.Message, reason)
	}
	if strings.Contains(reason, "suspended") {
		return fmt.Errorf("installation %d: %w", installation, ErrGone)
	}
	return fmt.Errorf("%w for installation %d: %s", ErrNoToken, installation, reason)
}
