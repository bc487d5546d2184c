package sandbox

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	graphql "github.com/graph-gophers/graphql-go"
	graphqlerrors "github.com/graph-gophers/graphql-go/errors"
)

//go:embed schema.graphql
var schemaText string

func parseSchema() (*graphql.Schema, error) {
	// gh asks for a User's name and a Team's in one selection, and only the first may be null.
	// GitHub allows that. The library does not, so it is told that both may be.
	lenient := strings.Replace(schemaText, "type Team { name: String!", "type Team { name: String", 1)
	return graphql.ParseSchema(lenient, &root{}, graphql.UseFieldResolvers())
}

// root resolves queries and mutations for the graph in the context.
type root struct{}

// graph is one GraphQL request. It takes the state's lock at the first root
// field and keeps it to the end, so parsing holds nobody up and the reply is
// one consistent view.
type graph struct {
	s      *Server
	c      *call
	once   sync.Once
	locked sync.Locker
}

type graphKey struct{}

func enter(ctx context.Context, write bool) *graph {
	g := ctx.Value(graphKey{}).(*graph) // serveGraphQL always sets it.
	g.once.Do(func() {
		g.locked = g.s.mu.RLocker()
		if write {
			g.locked = &g.s.mu
		}
		g.locked.Lock()
	})
	return g
}

type graphQLReply struct {
	Data   json.RawMessage `json:"data,omitempty"`
	Errors []graphQLError  `json:"errors,omitempty"`
}

type graphQLError struct {
	Type      string                   `json:"type,omitempty"`
	Path      []any                    `json:"path,omitempty"`
	Locations []graphqlerrors.Location `json:"locations,omitempty"`
	Message   string                   `json:"message"`
}

func (s apiService) serveGraphQL(c *call) (any, error) {
	if c.who.login == "" {
		return nil, fail(http.StatusUnauthorized, "This endpoint requires you to be authenticated.")
	}
	var in struct {
		Query, OperationName string
		Variables            map[string]any
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if limit := c.faults.ListingLimit; limit > 0 && sizeOf(c.body).pulls > limit {
		return nil, fail(http.StatusBadGateway, "We couldn't respond to your request in time.")
	}
	g := &graph{s: s.Server, c: c}
	// A mutation takes effect even if its caller has left.
	ctx := context.WithValue(context.WithoutCancel(c.r.Context()), graphKey{}, g)
	result := s.graphql.Exec(ctx, in.Query, in.OperationName, in.Variables)
	if g.locked != nil {
		g.locked.Unlock()
	}
	return graphQLReply{result.Data, each(result.Errors, func(e *graphqlerrors.QueryError) graphQLError {
		return graphQLError{errorType(e.ResolverError), e.Path, e.Locations, e.Message}
	})}, nil
}

func errorType(err error) string {
	e, ok := errors.AsType[*apiError](err)
	switch {
	case !ok:
		return ""
	case e.kind != "":
		return e.kind
	case e.status == http.StatusNotFound:
		return "NOT_FOUND"
	case e.status == http.StatusForbidden:
		return "FORBIDDEN"
	}
	return "UNPROCESSABLE"
}

func typed(kind, format string, args ...any) error {
	e := unprocessable(format, args...)
	e.kind = kind
	return e
}

func unresolved(format string, args ...any) error {
	return fail(http.StatusNotFound, "Could not resolve to "+format+".", args...)
}

// forbiddable lists the fields that Faults.ForbiddenFields can fail.
var forbiddable = []string{"comments", "editor", "headRepository", "mergedBy", "reviewRequests", "reviews", "timelineItems"}

// unlessForbidden resolves a field, or fails it. The null then spreads to the nearest field that may be null.
func unlessForbidden[T any](g *graph, field string, value *T, err error) (*T, error) {
	if slices.Contains(g.c.faults.ForbiddenFields, field) {
		return nil, errIntegration
	}
	return value, err
}

// text is any of the scalars that travel as a string.
type text string

func (text) ImplementsGraphQLType(name string) bool {
	return name == "URI" || name == "GitObjectID" || name == "BigInt" || name == "Base64String" || name == "GitSSHRemote"
}

func (t *text) UnmarshalGraphQL(input any) error {
	s, ok := input.(string)
	if !ok {
		return fmt.Errorf("%v is not a string", input)
	}
	*t = text(s)
	return nil
}

// wideInt is an Int that may pass 32 bits, as GitHub's databaseIds do.
type wideInt int64

var errOutputOnly = errors.New("no argument takes this type")

func (wideInt) ImplementsGraphQLType(name string) bool { return name == "Int" }
func (*wideInt) UnmarshalGraphQL(any) error            { return errOutputOnly }
func (stamp) ImplementsGraphQLType(name string) bool   { return name == "DateTime" }
func (*stamp) UnmarshalGraphQL(any) error              { return errOutputOnly }

func stampOrNull(t time.Time) *stamp { return (*stamp)(orNull(t)) }

// Window is a connection's paging arguments. It is exported only because the
// GraphQL library fills embedded fields by reflection.
type Window struct {
	First, Last   *int32
	After, Before *string
}

type pageInfo struct {
	HasNextPage, HasPreviousPage bool
	StartCursor, EndCursor       *string
}

type connection[N any] struct {
	TotalCount, FilteredCount wideInt
	PageInfo                  pageInfo

	nodes   func() []N
	bounded bool
}

// Nodes needs first or last, where a count alone does not.
func (c *connection[N]) Nodes() (*[]N, error) {
	if !c.bounded {
		return nil, typed("MISSING_PAGINATION_BOUNDARIES",
			"You must provide a `first` or `last` value to properly paginate the connection.")
	}
	return new(c.nodes()), nil
}

type edge[N any] struct{ Node N }

func (c *connection[N]) Edges() (*[]*edge[N], error) {
	nodes, err := c.Nodes()
	if err != nil {
		return nil, err
	}
	return new(each(*nodes, func(n N) *edge[N] { return &edge[N]{n} })), nil
}

// IssueCount is what a search calls its total.
func (c *connection[N]) IssueCount() wideInt { return c.TotalCount }

// connect pages through list. A cursor is a position, counted from one.
func connect[T, N any](w Window, list []T, node func(T) N) (*connection[N], error) {
	for _, n := range []*int32{w.First, w.Last} {
		if n != nil && (*n < 0 || *n > 100) {
			return nil, typed("EXCESSIVE_PAGINATION", "Requesting %d records on the connection exceeds the limit of 100 records.", *n)
		}
	}
	from, to := 0, len(list)
	if w.After != nil {
		from = min(to, max(0, int(number(*w.After))))
	}
	if w.Before != nil {
		to = max(from, min(to, int(number(*w.Before))-1))
	}
	c := &connection[N]{TotalCount: wideInt(len(list)), FilteredCount: wideInt(to - from), bounded: w.First != nil || w.Last != nil}
	if w.First != nil {
		to = min(to, from+int(*w.First))
	}
	if w.Last != nil {
		from = max(from, to-int(*w.Last))
	}
	c.PageInfo = pageInfo{HasNextPage: to < len(list), HasPreviousPage: from > 0}
	if from < to {
		c.PageInfo.StartCursor, c.PageInfo.EndCursor = new(itoa(from+1)), new(itoa(to))
	}
	c.nodes = func() []N { return each(list[from:to], node) }
	return c, nil
}
