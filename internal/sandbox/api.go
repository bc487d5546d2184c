package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc64"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	restPrefix  = "/api/v3"
	graphQLPath = "/api/graphql"
	maxBody     = 128 << 20
)

// call is one API request, and the reply as it takes shape.
type call struct {
	r      *http.Request
	query  url.Values
	body   []byte
	who    actor
	faults *Faults
	base   string

	route  *route
	params map[string]string
	repo   *repo
	pull   *pull

	// charged is what it has taken of its hourly quota.
	charged int

	status int
	header http.Header
}

func (c *call) param(name string) string { return c.params[name] }

// id is zero, which names nothing, for a parameter that is not a number.
func (c *call) id(name string) int64 { return number(c.params[name]) }

func number(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0
	}
	return n
}

func (c *call) decode(into any) error {
	if len(c.body) == 0 {
		return nil
	}
	err := json.Unmarshal(c.body, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalidRequest("For 'properties/%s', a %s is not allowed.", wrong.Field, wrong.Value)
	} else if err != nil {
		return fail(http.StatusBadRequest, "Problems parsing JSON")
	}
	return nil
}

func (c *call) created(v any) (any, error) {
	c.status = http.StatusCreated
	return v, nil
}

// raw is a reply that is not JSON.
type raw struct {
	contentType string
	data        []byte
}

func (c *call) wantsRaw() bool { return strings.Contains(c.r.Header.Get("Accept"), ".raw") }

func (s apiService) serveAPI(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	c := &call{r: r, query: r.URL.Query(), faults: &Faults{}, base: s.url, header: w.Header()}
	var result any
	var err, unreadable error
	c.body, unreadable = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	s.match(c)
	c.who, err = s.auth.authenticate(r)
	if unreadable != nil {
		err = fail(http.StatusRequestEntityTooLarge, "The request's body could not be read: %v", unreadable)
	}
	switch {
	case err != nil:
	case c.who.feelsFaults():
		result, err = s.dispatchWithFaults(c)
	default:
		result, err = s.dispatch(c)
	}
	reply := c.encode(result, err)
	if c.status == http.StatusNotModified && c.faults.RateLimits {
		s.limits.refund(c)
	}
	s.journal.record(c, reply, start)
	s.send(w, c.status, reply)
}

func (s apiService) send(w http.ResponseWriter, status int, reply []byte) {
	if len(reply) > 0 {
		w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	}
	w.WriteHeader(status)
	if _, err := w.Write(reply); err != nil && len(reply) > 0 {
		s.opts.Log.WithError(err).Debug("the caller left before the reply")
	}
}

func (s apiService) dispatch(c *call) (any, error) {
	if v := c.r.Header.Get("X-GitHub-Api-Version"); v != "" && v != "2022-11-28" && v != "2026-03-10" {
		return nil, fail(http.StatusBadRequest, "Unsupported 'X-GitHub-Api-Version' %q.", v)
	}
	if c.isGraphQL() {
		return s.serveGraphQL(c)
	}
	if c.route == nil {
		return nil, errNotFound
	}
	if c.route.need.write {
		s.mu.Lock()
		defer s.mu.Unlock()
	} else {
		s.mu.RLock()
		defer s.mu.RUnlock()
	}
	if err := s.admit(c); err != nil {
		return nil, err
	}
	return c.route.handle(c)
}

func (c *call) isGraphQL() bool { return c.r.URL.Path == graphQLPath && c.r.Method == http.MethodPost }

// admit finds what the path names and checks the caller's access to it.
func (s apiService) admit(c *call) error {
	n := c.route.need
	if (n.permission == byJWT) != c.who.isJWT() && n.permission != byAnyone {
		if c.who.isJWT() {
			return errBadCredentials
		}
		return errNeedsJWT
	}
	if c.param("repo") != "" {
		name := c.param("owner") + "/" + c.param("repo")
		c.repo = s.repo(name)
		if c.repo == nil {
			return errNotFound
		}
		if !strings.EqualFold(c.repo.fullName(), name) && c.param("org") == "" {
			return s.redirectRenamed(c)
		}
	}
	switch {
	case n.permission == byJWT:
		return nil
	case c.param("org") != "":
		return s.auth.authorizeOrg(c.who, s.account(c.param("org")), n)
	case c.repo == nil:
		return nil
	}
	if err := s.auth.authorize(c.who, c.repo, n); err != nil {
		return err
	}
	if text := cmp.Or(c.param("pull_number"), c.param("issue_number")); text != "" {
		c.pull = c.repo.pull(int(number(text)))
		if !n.write {
			c.pull = c.faults.asSeen(c.pull)
		}
		if c.pull == nil {
			return errNotFound
		}
	}
	return nil
}

func (s apiService) redirectRenamed(c *call) error {
	to := fmt.Sprintf("%s/repositories/%d", s.api, c.repo.ID)
	if parts := strings.SplitN(c.r.URL.EscapedPath(), "/", 7); len(parts) == 7 {
		to += "/" + parts[6]
	}
	if c.r.URL.RawQuery != "" {
		to += "?" + c.r.URL.RawQuery
	}
	c.header.Set("Location", to)
	if c.route.need.write {
		return fail(http.StatusTemporaryRedirect, "Moved Permanently")
	}
	return fail(http.StatusMovedPermanently, "Moved Permanently")
}

var etagTable = crc64.MakeTable(crc64.ECMA)

// encode sets the status and headers, and returns the body. It runs
// without the lock, so handlers return nothing that the state can change.
func (c *call) encode(result any, err error) []byte {
	if err != nil {
		failure := asAPIError(err)
		c.status, result = failure.status, failure
		if failure.accepted != "" {
			c.header.Set("X-Accepted-GitHub-Permissions", failure.accepted)
		}
	}
	if result == nil {
		c.status = cmp.Or(c.status, http.StatusNoContent)
		return nil
	}
	c.status = cmp.Or(c.status, http.StatusOK)
	reply, ok := result.(raw)
	if !ok {
		reply = raw{"application/json; charset=utf-8", mustJSON(result)}
	}
	c.header.Set("Content-Type", reply.contentType)
	if c.status == http.StatusOK && c.r.Method == http.MethodGet {
		// GitHub's ETags are good only with the token that they were given to.
		token := crc64.Checksum([]byte(c.r.Header.Get("Authorization")), etagTable)
		etag := fmt.Sprintf(`W/"%016x"`, crc64.Update(token, etagTable, reply.data))
		c.header.Set("ETag", etag)
		c.header.Set("Cache-Control", "private, max-age=60, s-maxage=60")
		c.header.Set("Vary", "Accept, Authorization")
		if c.r.Header.Get("If-None-Match") == etag {
			c.status = http.StatusNotModified
			return nil
		}
	}
	return reply.data
}
