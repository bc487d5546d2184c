// Package handlers receives GitHub's webhooks. It turns each event into one
// write to the store, and never calls GitHub: the jobs do that.
package handlers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/google/go-github/v62/github"
	"github.com/palantir/go-githubapp/githubapp"
	"github.com/sirupsen/logrus"

	"specwarrant/internal/server/store"
)

const (
	// maxBody is the most that GitHub sends.
	maxBody = 25 << 20
	// A body is read whole before its signature can be checked, so anyone can
	// make the server hold one. Only maxLarge at once may pass largeBody.
	largeBody = 1 << 20
	maxLarge  = 2
)

// Store is where events are kept. Each method returns once its write is on disk.
type Store interface {
	Accept(ctx context.Context, d store.Delivery) (fresh bool, err error)
	PutRepo(ctx context.Context, r store.Repo) error
	SetActive(ctx context.Context, installation int64, repoIDs []int64, active bool) error
}

type endpoint struct {
	dispatcher http.Handler
	large      chan struct{}
	log        logrus.FieldLogger
}

// New returns the webhook endpoint of the App with the given id. It answers:
//
//	202  the event is on disk, or is one that changes nothing
//	400  the payload or a header is malformed
//	401  the SHA-256 signature is wrong or missing
//	413  the body is over 25 MB
//	503  the store is down, so the event must be delivered again
func New(s Store, appID int64, secret string, log logrus.FieldLogger) (http.Handler, error) {
	// Without a secret go-githubapp would take unsigned requests.
	if secret == "" {
		return nil, errors.New("the webhook secret is empty")
	}
	e := &endpoint{large: make(chan struct{}, maxLarge), log: log}
	e.dispatcher = githubapp.NewEventDispatcher(eventHandlers(s, appID), secret,
		githubapp.WithErrorCallback(e.refuse),
		githubapp.WithResponseCallback(func(w http.ResponseWriter, _ *http.Request, _ string, _ bool) {
			w.WriteHeader(http.StatusAccepted)
		}))
	return e, nil
}

var (
	errSignature = errors.New("the X-Hub-Signature-256 header is wrong or missing; give the App and the server the same webhook secret")
	errMalformed = errors.New("malformed webhook")
)

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.ContentLength > maxBody:
		e.refuse(w, r, &http.MaxBytesError{Limit: maxBody})
	// go-github would fall back on SHA-1.
	case !strings.HasPrefix(r.Header.Get(github.SHA256SignatureHeader), "sha256="):
		e.refuse(w, r, errSignature)
	case github.WebHookType(r) == "":
		e.refuse(w, r, fmt.Errorf("%w: no X-GitHub-Event header", errMalformed))
	default:
		body := &meteredBody{ReadCloser: http.MaxBytesReader(w, r.Body, maxBody), slots: e.large, gone: r.Context().Done()}
		defer body.release()
		r = r.Clone(r.Context())
		r.Body = body
		// An App's webhooks are always JSON, whatever a proxy calls them.
		r.Header.Set("Content-Type", "application/json")
		e.dispatcher.ServeHTTP(w, r)
	}
}

func (e *endpoint) refuse(w http.ResponseWriter, r *http.Request, err error) {
	invalid, unverified := errors.AsType[githubapp.ValidationError](err)
	if unverified {
		err = invalid.Cause
	}
	status, answer := http.StatusServiceUnavailable, "the event could not be stored; deliver it again"
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		status, answer = http.StatusRequestEntityTooLarge, "the body is over 25 MB"
	case errors.Is(err, errMalformed):
		status, answer = http.StatusBadRequest, err.Error()
	case unverified || errors.Is(err, errSignature):
		status, answer = http.StatusUnauthorized, errSignature.Error()
	}
	e.log.WithError(err).WithFields(logrus.Fields{
		"event": fmt.Sprintf("%.64s", github.WebHookType(r)), "delivery": fmt.Sprintf("%.64s", github.DeliveryID(r)), "status": status,
	}).Warn("refused a webhook")
	http.Error(w, answer, status)
}

// meteredBody takes one of slots before it reads past largeBody.
type meteredBody struct {
	io.ReadCloser
	slots chan struct{}
	gone  <-chan struct{}
	read  int
	held  bool
}

func (b *meteredBody) Read(p []byte) (int, error) {
	if b.read > largeBody && !b.held {
		select {
		case b.slots <- struct{}{}:
			b.held = true
		case <-b.gone:
			return 0, context.Canceled
		}
	}
	n, err := b.ReadCloser.Read(p)
	b.read += n
	return n, err
}

func (b *meteredBody) release() {
	if b.held {
		<-b.slots
	}
}
