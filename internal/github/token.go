package github

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/google/go-github/v62/github"
	"github.com/sirupsen/logrus"
)

// ErrToken means that GitHub does not accept a person's token.
var ErrToken = errors.New("GitHub refused the token")

// Caller calls with a person's or an agent's own token, for the local commands and the pages.
// A repeated read is conditional, so it uses no rate limit while nothing changes.
type Caller struct {
	api   *session
	token string

	mu      sync.Mutex
	replies map[string]reply
}

// maxKeptReply spares a Caller from holding every large tree that it has read.
const maxKeptReply = 1 << 20

type reply struct {
	header http.Header
	body   []byte
}

// NewCaller makes no call.
func NewCaller(at Endpoints, token string) (*Caller, error) {
	callers, err := NewCallers(at)
	if err != nil {
		return nil, err
	}
	return callers.With(token), nil
}

// Callers lets many people's tokens share connections and caches, none of them the App's. The caches are
// keyed by repository id, so give a Caller's Repo only a repository that its owner is known to read.
type Callers struct {
	app  *App
	base *url.URL
}

// NewCallers makes no call.
func NewCallers(at Endpoints) (*Callers, error) {
	base, err := url.Parse(at.REST + "/")
	if err != nil {
		return nil, err
	}
	silent := logrus.New()
	silent.SetOutput(io.Discard)
	app := &App{config: Config{Log: silent}, endpoints: at, transport: newTransport(), metrics: newMetrics(nil), caches: newCaches(0)}
	return &Callers{app: app, base: base}, nil
}

// Close drops the idle connections.
func (cs *Callers) Close() { cs.app.Close() }

// With is cheap enough to call for each request.
func (cs *Callers) With(token string) *Caller {
	c := &Caller{api: newSession(cs.app, 0), token: token, replies: map[string]reply{}}
	client := github.NewClient(&http.Client{Transport: c, Timeout: callTimeout})
	client.BaseURL, client.UserAgent = cs.base, "specwarrant"
	c.api.clients[scope{}] = client
	return c
}

// FineGrained reports whether the token is a fine-grained personal access token.
func (c *Caller) FineGrained() bool { return strings.HasPrefix(c.token, "github_pat_") }

// Close drops the idle connections.
func (c *Caller) Close() { c.api.app.Close() }

// Repo reads and writes a repository as the token's owner.
func (c *Caller) Repo(r Repository) *Repo { return c.api.repo(r) }

// RoundTrip adds the token, and answers a 304 with the reply that it confirms.
func (c *Caller) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+c.token)
	key := req.Method + " " + req.URL.String() + " " + req.Header.Get("Accept")
	c.mu.Lock()
	last, known := c.replies[key]
	c.mu.Unlock()
	if known {
		req.Header.Set("If-None-Match", last.header.Get("ETag"))
	}
	resp, err := c.api.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(resp.Body)
	switch err := errors.Join(err, resp.Body.Close()); {
	case err != nil:
		return nil, err
	case resp.StatusCode == http.StatusUnauthorized:
		return nil, ErrToken
	case resp.StatusCode == http.StatusNotModified && known:
		resp.StatusCode, resp.Header, body = http.StatusOK, last.header.Clone(), last.body
	case resp.StatusCode == http.StatusOK && req.Method == http.MethodGet && resp.Header.Get("ETag") != "" && len(body) <= maxKeptReply:
		c.mu.Lock()
		c.replies[key] = reply{resp.Header.Clone(), body}
		c.mu.Unlock()
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// Denied reports whether GitHub answered that a thing is absent, or is not for
// this token. Asking again would not help.
func Denied(err error) bool {
	return errors.Is(err, ErrNotFound) || statusOf(err) == http.StatusForbidden
}

var repositoryForm = regexp.MustCompile(`^[\w][\w.-]*/[\w.-]*[\w-][\w.-]*$`)

// ParseRepository reads "owner/name".
func ParseRepository(name string) (Repository, error) {
	if !repositoryForm.MatchString(name) {
		return Repository{}, fmt.Errorf("%q is not a repository; give OWNER/REPO", name)
	}
	owner, name, _ := strings.Cut(name, "/")
	return Repository{Owner: owner, Name: name}, nil
}

var ownerForm = regexp.MustCompile(`^\w[\w.-]*$`)

// ParseOwnerOrRepository reads "owner" too, for which the result has no Name.
func ParseOwnerOrRepository(name string) (Repository, error) {
	if ownerForm.MatchString(name) {
		return Repository{Owner: name}, nil
	}
	return ParseRepository(name)
}
