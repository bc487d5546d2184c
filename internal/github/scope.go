package github

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
)

// scope is what one installation token may do. The zero scope, which every call has unless
// it asks for another, reads all the installation's repositories and writes nothing.
type scope struct {
	// writes names the one permission that the token may write with.
	writes string
	// repo is the id of the one repository that the token reaches, or 0 for all.
	repo int64
}

// checksScope covers every repository, so that taking a green away seldom has to wait for a new token.
var checksScope = scope{writes: "checks"}

func (r *repoClient) conversationScope() scope { return scope{writes: "pull_requests", repo: r.ID} }
func (r *repoClient) commitScope() scope       { return scope{writes: "contents", repo: r.ID} }

type scopeKey struct{}

// withScope chooses the token of the calls that are made with the result.
func withScope(ctx context.Context, s scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, s)
}

func scopeOf(ctx context.Context) scope {
	s, _ := ctx.Value(scopeKey{}).(scope)
	return s
}

// tokenRequest is the body of a request for a token. go-github's own type lacks merge_queues.
type tokenRequest struct {
	Permissions  Permissions `json:"permissions"`
	Repositories []int64     `json:"repository_ids,omitempty"`
}

func (s scope) request() tokenRequest {
	t := tokenRequest{Permissions: Permissions{"metadata": "read"}}
	switch s.writes {
	case "":
		for _, name := range []string{"actions", "checks", "contents", "issues", "members", "merge_queues", "pull_requests"} {
			t.Permissions[name] = "read"
		}
		return t
	case "pull_requests":
		// GitHub asks a team for a review only if the token can see the team.
		t.Permissions["members"] = "read"
	}
	t.Permissions[s.writes] = "write"
	if s.repo != 0 {
		t.Repositories = []int64{s.repo}
	}
	return t
}

// scopedTransport narrows the tokens that ghinstallation asks for, and passes all else on to the session.
type scopedTransport struct {
	session *session
	scope   scope
}

func isTokenRequest(req *http.Request) bool {
	return req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/access_tokens")
}

// RoundTrip returns a *Refused for a token that would write with a permission that the installation lacks.
func (t scopedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !isTokenRequest(req) {
		return t.session.RoundTrip(req)
	}
	wanted := t.scope.request()
	resp, err := t.ask(req, wanted)
	if err != nil || resp.StatusCode != http.StatusUnprocessableEntity {
		return resp, err
	}
	// GitHub refuses the whole token if any part of it is not granted, and a smaller App works without several.
	if err := resp.Body.Close(); err != nil {
		return nil, err
	}
	var granted Grant
	ctx := Urgent(withScope(req.Context(), scope{}))
	if _, err := t.session.app.self.get(ctx, fmt.Sprint("app/installations/", t.session.id), &granted); err != nil {
		return nil, fmt.Errorf("read the installation's permissions: %w", err)
	}
	if name := t.scope.writes; name != "" && !granted.Permissions.Allow(name, "write") {
		return nil, &Refused{Reason: "the App lacks the permission " + name + ": write"}
	}
	maps.DeleteFunc(wanted.Permissions, func(name, level string) bool { return !granted.Permissions.Allow(name, level) })
	return t.ask(req, wanted)
}

func (t scopedTransport) ask(req *http.Request, wanted tokenRequest) (*http.Response, error) {
	body, err := json.Marshal(wanted)
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Body, req.GetBody, req.ContentLength = io.NopCloser(bytes.NewReader(body)), nil, int64(len(body))
	return t.session.RoundTrip(req)
}
