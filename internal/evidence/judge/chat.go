package judge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// chat is one conversation with a model, in its maker's wire format.
type chat interface {
	// send adds a message and returns the model's answer of at most maxOutput
	// tokens. The reply's tokens are set even with an error.
	send(ctx context.Context, m message, maxOutput int64) (reply, error)
}

// message is our side of a turn: a result for each call, then any text.
type message struct {
	results []toolResult
	text    string
}

type toolResult struct{ id, text string }

type reply struct {
	text   string
	calls  []toolCall
	tokens int64
}

type toolCall struct {
	id, name string
	args     []byte
}

var (
	errRefused   = errors.New("the model refused to answer")
	errTruncated = errors.New("the model's answer was cut off at its length limit")
	errJunk      = errors.New("the model's server sent something that is not an answer")
	errOversized = errors.New("the model's answer is too large")
)

const maxResponse = 1 << 20

// statusError leaves the server's own words out, as they may quote the key.
type statusError int

func (e statusError) Error() string {
	hint := ""
	switch {
	case e == http.StatusUnauthorized || e == http.StatusForbidden:
		hint = "; check the API key"
	case e == http.StatusNotFound || e < 400:
		hint = "; check the model's name and URL"
	case e < 500:
		hint = "; check that the model takes tools, and a prompt of this size"
	}
	return fmt.Sprintf("the model's server answered %d%s", int(e), hint)
}

type connectionError struct{ cause error }

func (e *connectionError) Error() string {
	return "the model's server could not be reached: " + e.cause.Error()
}

// wire is the HTTP client of both SDKs, so that faults read alike whoever the
// maker. It follows no redirect, which would carry the key elsewhere.
type wire struct{}

func (wire) Do(req *http.Request) (*http.Response, error) {
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := client.Do(req)
	if failed := (*url.Error)(nil); errors.As(err, &failed) {
		err = failed.Err // without the URL, which may hold a secret
	}
	if err != nil {
		return nil, &connectionError{err}
	}
	body, err := io.ReadAll(io.LimitReader(res.Body, maxResponse+1))
	switch err = cmp.Or(err, res.Body.Close()); {
	case res.StatusCode == http.StatusTooManyRequests:
		return nil, &RateLimited{After: retryAfter(res.Header.Get("Retry-After"))}
	case res.StatusCode != http.StatusOK:
		return nil, statusError(res.StatusCode)
	case err != nil:
		return nil, &connectionError{err}
	case len(body) > maxResponse:
		return nil, errOversized
	}
	res.Body = io.NopCloser(bytes.NewReader(body))
	return res, nil
}

// retryAfter reads seconds or a date, and keeps the wait within 1 s and 10 min.
func retryAfter(header string) time.Duration {
	seconds := 30.0
	if n, err := strconv.ParseFloat(header, 64); err == nil && n >= 0 {
		seconds = n
	} else if at, err := http.ParseTime(header); err == nil {
		seconds = time.Until(at).Seconds()
	}
	return time.Duration(min(max(seconds, 1), 600)) * time.Second
}

// sdkFault recovers wire's error from an SDK's. Any other comes from decoding
// the body, and may quote it.
func sdkFault(err error) error {
	if e, ok := errors.AsType[*RateLimited](err); ok {
		return e
	}
	if e, ok := errors.AsType[statusError](err); ok {
		return e
	}
	if e, ok := errors.AsType[*connectionError](err); ok {
		return e
	}
	if errors.Is(err, errOversized) {
		return errOversized
	}
	return errJunk
}
