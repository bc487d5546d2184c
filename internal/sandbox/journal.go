package sandbox

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

// Call is one API call by the App. Its times are milliseconds since the Unix
// epoch, and include any latency that the faults added.
type Call struct {
	Method  string `json:"method"`
	Path    string `json:"path"`
	Status  int    `json:"status"`
	StartMS int64  `json:"start_ms"`
	EndMS   int64  `json:"end_ms"`
	// Points is what it took of its hourly quota, while rate limits are on.
	Points int `json:"points"`
}

// Kind tells the sorts of Exchange apart.
type Kind string

// The kinds of Exchange.
const (
	REST    Kind = "rest"
	GraphQL Kind = "graphql"
	Webhook Kind = "webhook"
)

// Exchange is an API request with its reply, or one attempt at a webhook.
type Exchange struct {
	Kind   Kind
	Method string
	// URL is the path and query of a request, or the target of a webhook.
	URL string
	// Route is the path's template in GitHub's OpenAPI description, and Params
	// its values. Route is empty if the sandbox has no such operation.
	Route  string
	Params map[string]string
	// Event is a webhook's X-GitHub-Event.
	Event string
	// Login is the caller's, if it has one. ByApp is true for the App's calls, but not those with a user token.
	Login string
	ByApp bool

	Header  http.Header
	Request []byte
	// Status is zero for a webhook that did not arrive.
	Status      int
	ReplyHeader http.Header
	Reply       []byte
}

type journal struct {
	mu        sync.Mutex
	calls     []Call
	observers []func(Exchange)
}

// Calls lists the App's API calls in the order that they ended.
func (s *Server) Calls() []Call {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	return append([]Call{}, s.journal.calls...)
}

// ResetCalls empties the list of calls.
func (s *Server) ResetCalls() {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	s.journal.calls = nil
}

// Observe adds a function that sees every later exchange: a request just
// before its reply is sent, a webhook just after its attempt. It is called
// concurrently with no lock held, and must not change what it is given.
func (s *Server) Observe(see func(Exchange)) {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	s.journal.observers = append(slices.Clip(s.journal.observers), see)
}

func (j *journal) record(c *call, reply []byte, start time.Time) {
	e := Exchange{
		Kind: REST, Method: c.r.Method, URL: c.r.URL.RequestURI(), Params: c.params,
		Login: c.who.login, ByApp: c.who.isTheApp(), Header: c.r.Header, Request: c.body,
		Status: c.status, ReplyHeader: c.header, Reply: reply,
	}
	if c.isGraphQL() {
		e.Kind = GraphQL
	} else if c.route != nil {
		e.Route = c.route.template
	}
	if e.ByApp {
		j.mu.Lock()
		j.calls = append(j.calls, Call{e.Method, c.r.URL.Path, e.Status, start.UnixMilli(), time.Now().UnixMilli(), c.charged})
		j.mu.Unlock()
	}
	j.show(e)
}

func (j *journal) show(e Exchange) {
	j.mu.Lock()
	observers := j.observers
	j.mu.Unlock()
	for _, see := range observers {
		see(e)
	}
}
