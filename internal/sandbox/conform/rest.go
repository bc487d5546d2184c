package conform

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"specwarrant/internal/sandbox"
)

var (
	restDocument = sync.OnceValues(func() (*document, error) { return readDocument("rest-openapi.json.gz") })
	operations   = lazy[*routers.Route]{build: loadOperation}
)

// olderNames maps operations that GitHub still serves, but no longer
// describes, to their successors.
var olderNames = map[string]string{"GET /repos/{owner}/{repo}/git/refs/{ref}": "/repos/{owner}/{repo}/git/ref/{ref}"}

func loadOperation(key string) (*routers.Route, error) {
	doc, err := restDocument()
	if err != nil {
		return nil, err
	}
	method, path, _ := strings.Cut(key, " ")
	if current, ok := olderNames[key]; ok {
		path = current
	}
	operation := doc.Paths[path][strings.ToLower(method)]
	if operation == nil {
		return nil, errors.New("GitHub has no such operation")
	}
	pruned, err := json.Marshal(map[string]any{
		"openapi":    "3.0.3",
		"paths":      map[string]any{path: map[string]any{strings.ToLower(method): operation}},
		"components": doc.componentsOf(operation),
	})
	if err != nil {
		return nil, err
	}
	spec, err := openapi3.NewLoader().LoadFromData(pruned)
	if err != nil {
		return nil, err
	}
	patchDescription(spec)
	item := spec.Paths.Value(path)
	return &routers.Route{Spec: spec, Path: path, PathItem: item, Method: method, Operation: item.GetOperation(method)}, nil
}

// patchDescription corrects the places where the description refuses what GitHub sends.
func patchDescription(spec *openapi3.T) {
	// An account is a user or an enterprise, as the webhooks' description
	// says, and never both.
	if installation := spec.Components.Schemas["installation"]; installation != nil {
		account := installation.Value.Properties["account"].Value
		account.AnyOf, account.AllOf = account.AllOf, nil
	}
}

func checkREST(e sandbox.Exchange) error {
	if e.Route == "" {
		if e.ByApp {
			return fmt.Errorf("the App called %s, which the sandbox does not serve", e.URL)
		}
		return nil
	}
	route, err := operations.get(e.Method + " " + e.Route)
	if err != nil {
		return err
	}
	if e.ByApp || e.Status < http.StatusMultipleChoices {
		if err := checkRequest(route, e); err != nil {
			return fmt.Errorf("request: %w", err)
		}
	}
	if err := checkReply(route.Operation, e); err != nil {
		return fmt.Errorf("reply %d: %w", e.Status, err)
	}
	return nil
}

func checkRequest(route *routers.Route, e sandbox.Exchange) error {
	// The prose allows a bare array of labels, which the schema leaves out.
	if strings.HasSuffix(e.Route, "{issue_number}/labels") && bytes.HasPrefix(e.Request, []byte("[")) {
		e.Request = fmt.Appendf(nil, `{"labels":%s}`, e.Request)
	}
	ctx := context.Background()
	req, err := http.NewRequestWithContext(ctx, e.Method, e.URL, bytes.NewReader(e.Request))
	if err != nil {
		return err
	}
	// GitHub reads a body as JSON whatever its stated type.
	req.Header.Set("Content-Type", "application/json")
	params := maps.Clone(e.Params)
	if path, ok := params["path"]; ok && path == "" {
		params["path"] = "/"
	}
	for name := range req.URL.Query() {
		if route.Operation.Parameters.GetByInAndName("query", name) == nil && name != "per_page" && name != "page" {
			return fmt.Errorf("GitHub has no query parameter %q here", name)
		}
	}
	options := &openapi3filter.Options{SkipSettingDefaults: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	options.WithCustomSchemaErrorFunc(brief)
	return openapi3filter.ValidateRequest(ctx,
		&openapi3filter.RequestValidationInput{Request: req, PathParams: params, Route: route, Options: options})
}

func checkReply(operation *openapi3.Operation, e sandbox.Exchange) error {
	described := operation.Responses.Status(e.Status)
	if described == nil && e.Status < http.StatusMultipleChoices {
		return errors.New("GitHub does not succeed with this status")
	}
	if len(e.Reply) == 0 || !strings.HasPrefix(e.ReplyHeader.Get("Content-Type"), "application/json") {
		return nil
	}
	var body any
	if err := json.Unmarshal(e.Reply, &body); err != nil {
		return err
	}
	// The description lists few of an operation's errors.
	schema := openapi3.NewObjectSchema().WithRequired([]string{"message", "documentation_url"})
	if described != nil && described.Value.Content["application/json"] != nil {
		schema = described.Value.Content["application/json"].Schema.Value
	} else if e.Status < http.StatusMultipleChoices {
		return nil
	}
	if e.Status >= http.StatusBadRequest && schema.OneOf != nil {
		// The shapes of errors require no field, so each fits them all.
		schema = &openapi3.Schema{AnyOf: schema.OneOf}
	}
	return schema.VisitJSON(body, openapi3.VisitAsResponse(), openapi3.SetSchemaErrorMessageCustomizer(brief))
}

// brief leaves out the schema and the value, which run to pages.
func brief(err *openapi3.SchemaError) string {
	reason := err.Reason
	if err.Origin != nil {
		reason = err.Origin.Error()
	}
	return fmt.Sprintf("/%s: %s", strings.Join(err.JSONPointer(), "/"), reason)
}
