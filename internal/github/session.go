package github

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v62/github"
	"github.com/palantir/go-githubapp/githubapp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const (
	callTimeout = 20 * time.Second
	// maxCalls keeps an installation under GitHub's limit of 100 calls at once.
	maxCalls = 80
	// fanOut bounds the calls that one read makes at once.
	fanOut = 8
)

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: callTimeout},
		MaxIdleConnsPerHost: 2 * maxCalls,
		IdleConnTimeout:     time.Minute,
	}
}

type metrics struct {
	calls  *prometheus.CounterVec
	budget *prometheus.GaugeVec
}

func newMetrics(r prometheus.Registerer) metrics {
	return metrics{
		calls: promauto.With(r).NewCounterVec(prometheus.CounterOpts{
			Name: "specwarrant_github_calls_total",
			Help: `Calls to GitHub, by API and HTTP status ("error" where no reply came).`,
		}, []string{"api", "status"}),
		budget: promauto.With(r).NewGaugeVec(prometheus.GaugeOpts{
			Name: "specwarrant_github_budget_remaining",
			Help: "What is left of an installation's hourly rate limit, as GitHub last told it.",
		}, []string{"installation", "api"}),
	}
}

// session holds one installation's tokens and limits. Installation 0 is the App itself.
type session struct {
	app    *App
	id     int64
	slots  chan struct{}
	limits limits
	writes *pacer

	mu sync.Mutex
	// clients holds one for each scope, since a client has one token.
	clients map[scope]*github.Client
}

func newSession(a *App, id int64) *session {
	return &session{
		app: a, id: id, writes: newPacer(a.config.Writes), slots: make(chan struct{}, maxCalls), clients: map[scope]*github.Client{},
	}
}

// client returns the client for a scope. If that is stale, a new one takes its
// place, which is the only way to make ghinstallation drop a token.
func (s *session) client(of scope, stale *github.Client) (*github.Client, error) {
	if s.id == 0 {
		of = scope{} // only an installation's token can be narrowed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if current := s.clients[of]; current != stale {
		return current, nil
	}
	a := s.app
	creator := githubapp.NewClientCreator(a.endpoints.REST, a.endpoints.GraphQL, a.config.AppID, a.config.PrivateKey,
		githubapp.WithTransport(scopedTransport{s, of}), githubapp.WithClientTimeout(callTimeout),
		githubapp.WithClientUserAgent("specwarrant"))
	var err error
	if s.id == 0 {
		s.clients[of], err = creator.NewAppClient()
	} else {
		s.clients[of], err = creator.NewInstallationClient(s.id)
	}
	return s.clients[of], err
}

// call runs send, which makes one request, within the session's limits. It
// runs it once more, with a new token, if GitHub no longer takes the old one.
func (s *session) call(ctx context.Context, api api, send func(*github.Client) error) error {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := s.admit(ctx, api); err != nil {
		return err
	}
	c, err := s.client(scopeOf(ctx), nil)
	if err != nil {
		return err
	}
	err = send(c)
	if s.id != 0 && statusOf(err) == http.StatusUnauthorized {
		c, err = s.client(scopeOf(ctx), c)
		if err != nil {
			return err
		}
		err = send(c)
	}
	return s.classify(err)
}

// admit returns a *RateLimited if the call must wait.
func (s *session) admit(ctx context.Context, api api) error {
	if err := s.limits.admit(ctx, api, time.Now()); err != nil || callKindOf(ctx) == plainRead {
		return err
	}
	return s.writes.admit(priorityOf(ctx), time.Now())
}

// watchWrites is a gauge that is worked out at each scrape, since writes come back as time passes.
func (s *session) watchWrites() {
	promauto.With(s.app.config.Registerer).NewGaugeFunc(prometheus.GaugeOpts{
		Name:        "specwarrant_github_writes_remaining_ratio",
		Help:        "The share of an installation's hourly writes that this server has not spent, by its own count.",
		ConstLabels: prometheus.Labels{"installation": strconv.FormatInt(s.id, 10)},
	}, func() float64 { return s.writes.left(time.Now()) })
}

// classify turns the failures that callers act on into this package's errors.
func (s *session) classify(err error) error {
	if limited, ok := errors.AsType[*RateLimited](err); ok {
		return limited
	}
	if token, ok := errors.AsType[*ghinstallation.HTTPError](err); ok && token.Response != nil {
		switch token.Response.StatusCode {
		case http.StatusUnauthorized:
			return ErrCredentials
		case http.StatusNotFound:
			return fmt.Errorf("installation %d: %w", s.id, ErrGone)
		case http.StatusForbidden:
			return tokenRefusal(s.id, token.Response)
		}
	}
	switch status := statusOf(err); {
	case status == http.StatusUnauthorized && s.id == 0:
		return fmt.Errorf("%w: %w", ErrCredentials, err)
	case status == http.StatusNotFound:
		return fmt.Errorf("%w: %w", ErrNotFound, err)
	case status == http.StatusForbidden && strings.Contains(err.Error(), "installation has been suspended"):
		return fmt.Errorf("installation %d: %w", s.id, ErrGone)
	}
	return err
}

// RoundTrip lies below the authentication, so it sees token requests too. It
// counts each call, and turns a rate limit into a *RateLimited.
func (s *session) RoundTrip(req *http.Request) (*http.Response, error) {
	address := req.URL.String()
	token := isTokenRequest(req)
	api := rest
	switch {
	case address == s.app.endpoints.GraphQL:
		api = graphQL
	case !strings.HasPrefix(address, s.app.endpoints.REST+"/"):
		// ghinstallation signs every request, a redirected one too.
		return nil, fmt.Errorf("refused to follow a redirect out of GitHub's API, to %s", req.URL.Host)
	}
	resp, err := s.app.transport.RoundTrip(req)
	if err != nil {
		s.app.metrics.calls.WithLabelValues(api.String(), "error").Inc()
		return nil, err
	}
	s.app.metrics.calls.WithLabelValues(api.String(), strconv.Itoa(resp.StatusCode)).Inc()
	// A token is charged to the App, not to the installation.
	if b, ok := readBudget(resp.Header); ok && !token {
		s.limits.record(api, b)
		s.app.metrics.budget.WithLabelValues(strconv.FormatInt(s.id, 10), api.String()).Set(float64(b.remaining))
		s.writes.setOn(true)
	} else if !token && callKindOf(req.Context()) != plainRead && resp.StatusCode < http.StatusMultipleChoices {
		s.writes.setOn(false)
	}
	// Without this go-github tracks the limits too, and mistakes
	// an Enterprise Server's GraphQL budget for the REST one.
	resp.Header.Del(headerReset)
	if resp.StatusCode < http.StatusBadRequest {
		resp.Body = limitReply(req.Context(), resp.Body)
		return resp, nil
	}

	// ghinstallation leaves the body of a failed token request open.
	body, err := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	if err := errors.Join(err, resp.Body.Close()); err != nil {
		return nil, err
	}
	if isRateLimit(resp, body) {
		return nil, s.limited(req.Context(), api, resp.Header)
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

func (s *session) limited(ctx context.Context, api api, h http.Header) error {
	err := s.limits.refused(callKindOf(ctx), api, h, time.Now())
	s.app.config.Log.WithField("installation", s.id).WithField("api", api.String()).Warn(err.Error())
	return err
}
