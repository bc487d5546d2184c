package judge

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// bytesPerOutputToken bounds a response. It is generous, since signed or encrypted reasoning is much longer than its text.
const bytesPerOutputToken = 128

// wire is the HTTP client of both SDKs, so that faults read alike whoever the
// maker. It follows no redirect, which would carry the key elsewhere.
type wire struct {
	// query is that of the configured URL, which the SDKs would drop.
	query       string
	maxResponse int64
	secrets     secrets
}

func (w wire) Do(req *http.Request) (*http.Response, error) {
	req.URL.RawQuery = w.query
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := client.Do(req)
	if failed := (*url.Error)(nil); errors.As(err, &failed) {
		err = failed.Err // without the URL, which may hold a secret
	}
	if err != nil {
		return nil, w.unreachable(err)
	}
	body, err := io.ReadAll(io.LimitReader(res.Body, w.maxResponse+1))
	err = cmp.Or(err, res.Body.Close())
	if refused := w.errorIn(res, body); refused != nil {
		return nil, refused
	}
	switch {
	case err != nil:
		return nil, w.unreachable(err)
	case int64(len(body)) > w.maxResponse:
		return nil, errOversized
	}
	res.Body = io.NopCloser(bytes.NewReader(body))
	return res, nil
}

func (w wire) unreachable(cause error) error {
	return &Outage{Cause: errors.New("the model's server could not be reached: " + w.secrets.safeError(cause.Error()))}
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
	if e, ok := errors.AsType[*Outage](err); ok {
		return e
	}
	if e, ok := errors.AsType[*serverError](err); ok {
		return e
	}
	if errors.Is(err, errOversized) {
		return errOversized
	}
	return errJunk
}
