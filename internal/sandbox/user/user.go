// Package user does in a sandbox what a person or an agent does on GitHub.
package user

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v62/github"

	"specwarrant/internal/sandbox"
)

// Client acts as one account on one repository. It is a value: As and In
// return changed copies.
type Client struct{ RepoClient }

// RepoClient is the part of a Client that needs no pull request: calls, commits and checks.
type RepoClient struct {
	// URL is the sandbox's base URL.
	URL string
	// Login is the account's token.
	Login string
	// Repo is OWNER/NAME.
	Repo string
	// HTTP defaults to a shared client.
	HTTP *http.Client
}

var sharedHTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// New returns a client for login on acme/shop.
func New(sandboxURL, login string) Client {
	return Client{RepoClient{URL: strings.TrimSuffix(sandboxURL, "/"), Login: login, Repo: sandbox.Repo}}
}

// As switches the account.
func (c Client) As(login string) Client {
	c.Login = login
	return c
}

// In switches the repository.
func (c Client) In(repo string) Client {
	c.Repo = repo
	return c
}

// GitURL is the remote that authenticates as the account.
func (c RepoClient) GitURL() string {
	return strings.Replace(c.URL, "://", "://"+url.UserPassword(c.Login, "x").String()+"@", 1) + "/" + c.Repo + ".git"
}

// Error is a refusal by the sandbox.
type Error struct {
	Method, Path string
	Status       int
	Message      string
	Errors       json.RawMessage
}

func (e *Error) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s %s: %d %s %s", e.Method, e.Path,
		e.Status, strings.Join(strings.Fields(e.Message), " "), e.Errors))
}

// Status returns the HTTP status of a refusal, and zero for any other error or none.
func Status(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return 0
}

// Do sends any request. A path with no leading slash lies under the
// repository's REST URL. A body of []byte is sent as it is, and any other as
// JSON. The reply is decoded into out unless that is nil.
func (c RepoClient) Do(ctx context.Context, method, path string, body, out any) error {
	if !strings.HasPrefix(path, "/") {
		path = strings.TrimSuffix("/api/v3/repos/"+c.Repo+"/"+path, "/")
	}
	data, isRaw := body.([]byte)
	if !isRaw && body != nil {
		var err error
		data, err = json.Marshal(body)
		if err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+c.Login)
	req.Header.Set("Content-Type", "application/json")
	resp, err := cmp.Or(c.HTTP, sharedHTTP).Do(req)
	if err != nil {
		return err
	}
	reply, err := io.ReadAll(resp.Body)
	switch err = errors.Join(err, resp.Body.Close()); {
	case err != nil:
		return err
	case resp.StatusCode >= http.StatusBadRequest:
		var problem struct {
			Message string
			Errors  json.RawMessage
		}
		if json.Unmarshal(reply, &problem) != nil {
			problem.Message = string(reply)
		}
		return &Error{method, path, resp.StatusCode, problem.Message, problem.Errors}
	case out == nil || len(reply) == 0:
		return nil
	}
	return json.Unmarshal(reply, out)
}

// GraphQL runs a document and decodes its data into out unless that is nil.
// The reply's first error is returned, led by its type.
func (c RepoClient) GraphQL(ctx context.Context, query string, variables map[string]any, out any) error {
	reply := struct {
		Data   any
		Errors []struct{ Type, Message string }
	}{Data: out}
	if err := c.Do(ctx, http.MethodPost, "/api/graphql", fields{"query": query, "variables": variables}, &reply); err != nil {
		return err
	}
	if len(reply.Errors) > 0 {
		return fmt.Errorf("%s: %s", reply.Errors[0].Type, reply.Errors[0].Message)
	}
	return nil
}

type fields = map[string]any

func ask[T any](ctx context.Context, c RepoClient, method, path string, body any) (out T, err error) {
	err = c.Do(ctx, method, path, body, &out)
	return out, err
}

// all reads every page of a list.
func all[T any](ctx context.Context, c RepoClient, path string) (list []T, err error) {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	for n := 1; ; n++ {
		page, err := ask[[]T](ctx, c, http.MethodGet, fmt.Sprintf("%s%sper_page=100&page=%d", path, separator, n), nil)
		list = append(list, page...)
		if err != nil || len(page) < 100 {
			return list, err
		}
	}
}

// Commit pushes a commit without git, and returns its SHA.
func (c RepoClient) Commit(ctx context.Context, commit sandbox.Commit) (string, error) {
	commit.Repo = cmp.Or(commit.Repo, c.Repo)
	made, err := ask[struct{ SHA string }](ctx, c, http.MethodPost, "/_sandbox/commit", commit)
	return made.SHA, err
}

// Write commits files to a branch, which starts from the default branch if it is new.
func (c RepoClient) Write(ctx context.Context, branch string, files map[string]string) (string, error) {
	return c.Commit(ctx, sandbox.Commit{Branch: branch, Files: files})
}

// File reads a file at a branch or a SHA.
func (c RepoClient) File(ctx context.Context, ref, path string) (string, error) {
	at := url.URL{Path: "contents/" + path, RawQuery: url.Values{"ref": {ref}}.Encode()}
	file, err := ask[github.RepositoryContent](ctx, c, http.MethodGet, at.String(), nil)
	if err != nil {
		return "", err
	}
	return file.GetContent()
}

// Fork forks the repository to the account, and returns a client on the fork.
func (c RepoClient) Fork(ctx context.Context) (Client, error) {
	fork, err := ask[github.Repository](ctx, c, http.MethodPost, "forks", fields{})
	return Client{c}.In(fork.GetFullName()), err
}

// SetFaults changes the faults that are named, by their JSON keys.
func (c RepoClient) SetFaults(ctx context.Context, faults map[string]any) error {
	return c.Do(ctx, http.MethodPost, "/_sandbox/faults", faults, nil)
}

// Calls lists the App's API calls.
func (c RepoClient) Calls(ctx context.Context) ([]sandbox.Call, error) {
	return ask[[]sandbox.Call](ctx, c, http.MethodGet, "/_sandbox/calls", nil)
}

// Idle reports that no webhook is waiting or in flight.
func (c RepoClient) Idle(ctx context.Context) (bool, error) {
	reply, err := ask[struct{ Idle bool }](ctx, c, http.MethodGet, "/_sandbox/idle", nil)
	return reply.Idle, err
}
