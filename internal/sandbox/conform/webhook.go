package conform

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/sjson"

	"specwarrant/internal/sandbox"
)

var (
	webhookDocument = sync.OnceValues(func() (*document, error) { return readDocument("webhooks-openapi.json.gz") })
	payloads        = lazy[*jsonschema.Schema]{build: loadPayload}
)

// loadPayload compiles the schema of EVENT-ACTION. The webhooks' description
// is OpenAPI 3.1, whose schemas are plain JSON Schema.
func loadPayload(name string) (*jsonschema.Schema, error) {
	doc, err := webhookDocument()
	if err != nil {
		return nil, err
	}
	schema := doc.Webhooks[name].Post.RequestBody.Content["application/json"].Schema
	if schema == nil {
		return nil, fmt.Errorf("GitHub has no webhook %s", name)
	}
	pruned, err := json.Marshal(map[string]any{"allOf": []any{schema}, "components": doc.componentsOf(schema)})
	if err != nil {
		return nil, err
	}
	// A suite's list of the events that an App may hear predates merge_group.
	pruned, err = sjson.DeleteBytes(pruned,
		"components.schemas.webhook-"+name+".properties.check_suite.properties.app.properties.events.items.enum")
	if err != nil {
		return nil, err
	}
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(pruned))
	if err != nil {
		return nil, err
	}
	compiler, id := jsonschema.NewCompiler(), "urn:webhook:"+name
	if err := compiler.AddResource(id, parsed); err != nil {
		return nil, err
	}
	return compiler.Compile(id)
}

func checkWebhook(e sandbox.Exchange) error {
	var body map[string]any
	if err := json.Unmarshal(e.Request, &body); err != nil {
		return err
	}
	// GitHub sends this action, but its description does not have it yet. The rest of the payload is that of any other.
	if e.Event == "pull_request" && body["action"] == "stacked" {
		body["action"] = "reopened"
	}
	name := e.Event
	if action, ok := body["action"].(string); ok {
		name += "-" + action
	}
	schema, err := payloads.get(strings.ReplaceAll(name, "_", "-"))
	if err != nil {
		return err
	}
	return schema.Validate(body)
}
