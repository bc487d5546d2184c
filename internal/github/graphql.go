package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/shurcooL/githubv4"

	"specwarrant/internal/record/ledger"
)

// variables are a document's arguments.
type variables map[string]any

type graphRequest struct {
	Query     string    `json:"query"`
	Variables variables `json:"variables"`
}

// graphError is an entry in the errors of a reply whose status is 200.
type graphError struct {
	Type, Message string
	// Path holds field names and list indexes.
	Path []any
}

func (e *graphError) Error() string { return "GraphQL: " + e.Message }

// missing reports whether the error says that the field at path does not exist.
func (e *graphError) missing(path ...any) bool {
	return e.Type == "NOT_FOUND" && slices.Equal(e.Path, path)
}

// Is makes a missing repository or pull request an ErrNotFound. Something
// missing deeper in a reply leaves the facts incomplete, which is not the same.
func (e *graphError) Is(target error) bool {
	topMissing := e.missing("repository") || e.missing("repository", "pullRequest")
	return target == ErrNotFound && topMissing
}

// under reports whether the error is at, or below, a field of that name.
func (e *graphError) under(field string) bool { return slices.Contains(e.Path, any(field)) }

// itemOf reports whether the error has nulled one node of the connection in that field, and nothing else.
func (e *graphError) itemOf(field string) bool {
	i := slices.Index(e.Path, any(field))
	if i < 0 {
		return false
	}
	// An event's label cannot be null, so its event is null in its place.
	below := e.Path[i+1:]
	return len(below) == 2 && below[0] == "nodes" || len(below) == 3 && below[2] == "label"
}

// spareFields can be null without loosening a verdict. An unknown editor counts as somebody else, and an unknown
// head repository as a deleted fork. The others only spare a write, or go on the record.
var spareFields = []string{"reviewRequests", "editor", "mergedBy", "headRepository", "labels"}

// harmless reports whether the rest of the reply can be used. The timeline's reader looks for its null items itself.
func (e *graphError) harmless() bool {
	// A pull request that the App may not see is in another repository.
	foreignPull := e.itemOf("associatedPullRequests") && (e.Type == "FORBIDDEN" || e.Type == "NOT_FOUND")
	return e.missing("floor") || foreignPull || slices.ContainsFunc(spareFields, e.under) || e.itemOf("timelineItems") || e.itemOf("latest")
}

// isRateLimit reads the message too, because a secondary limit has no documented type.
func (e *graphError) isRateLimit() bool {
	return strings.HasPrefix(e.Type, "RATE_LIMIT") || len(e.Path) == 0 && strings.Contains(strings.ToLower(e.Message), "rate limit") ||
		strings.Contains(e.Message, "secondary rate limit") || strings.Contains(e.Message, "was submitted too quickly")
}

// graph sends a document. Any error in the reply fails it, unless it is harmless.
// It does not use githubv4's client, which drops the type and path that tell one error from another.
func graph[Data any](ctx context.Context, s *session, document string, vars variables) (Data, error) {
	return graphDespite[Data](ctx, s, document, vars, (*graphError).harmless)
}

// graphDespite is graph with the caller's own idea of a harmless error.
func graphDespite[Data any](
	ctx context.Context, s *session, document string, vars variables, harmless func(*graphError) bool,
) (Data, error) {
	var none Data
	var reply struct {
		Data   *Data
		Errors []*graphError
	}
	request := graphRequest{document, vars}
	resp, err := s.send(ctx, graphQL, http.MethodPost, s.app.endpoints.GraphQL, request, &reply)
	if errors.Is(err, ErrNotFound) {
		return none, fmt.Errorf("no GraphQL API answers at %s", s.app.endpoints.GraphQL)
	}
	if err != nil {
		return none, err
	}
	faults := slices.DeleteFunc(reply.Errors, func(e *graphError) bool { return e == nil || harmless(e) && !e.isRateLimit() })
	switch {
	case slices.ContainsFunc(faults, (*graphError).isRateLimit):
		return none, s.limited(ctx, graphQL, resp.Header)
	case len(faults) > 0:
		return none, faults[0]
	case reply.Data == nil:
		return none, errIncomplete
	}
	return *reply.Data, nil
}

var errIncomplete = errors.New("GitHub's reply is incomplete")

// inRepository is the reply to a query under the field "repository".
type inRepository[T any] struct {
	Repository *T
	Floor      *floorNode
}

// query is graph for a document that reads r. The reply's Repository is not nil.
func query[T any](ctx context.Context, r *repoClient, document string, vars variables) (inRepository[T], error) {
	vars["owner"], vars["name"] = r.Owner, r.Name
	data, err := graphAsServed[inRepository[T]](ctx, r.api, document, vars)
	if err == nil && data.Repository == nil {
		err = errIncomplete
	}
	return data, err
}

type connection[T any] struct {
	PageInfo struct {
		HasNextPage bool
		EndCursor   *githubv4.String
	}
	Nodes []T
}

// all returns the nodes of c and of the pages after it, which next reads.
func (c connection[T]) all(next func(cursor *githubv4.String) (connection[T], error)) ([]T, error) {
	var nodes []T
	for range maxPages {
		if c.Nodes == nil {
			return nil, errIncomplete
		}
		nodes = append(nodes, c.Nodes...)
		if !c.PageInfo.HasNextPage {
			return nodes, nil
		}
		var err error
		c, err = next(c.PageInfo.EndCursor)
		if err != nil {
			return nil, err
		}
	}
	return nil, errTooLong
}

// collect reads a whole connection. The first page's cursor is nil.
func collect[T any](page func(cursor *githubv4.String) (connection[T], error)) ([]T, error) {
	first, err := page(nil)
	if err != nil {
		return nil, err
	}
	return first.all(page)
}

type objectNode struct {
	Type string `json:"__typename"`
	OID  string
}

type actorNode struct {
	Type       string `json:"__typename"`
	Login      string
	DatabaseID int64
}

// actor spells a bot's login as REST and webhooks do, with "[bot]".
func (n actorNode) actor() ledger.Actor {
	if n.Type == "Bot" {
		n.Login = strings.TrimSuffix(n.Login, "[bot]") + "[bot]"
	}
	return account{ID: n.DatabaseID, Login: n.Login, Type: n.Type}.actor()
}
