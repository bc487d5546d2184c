package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// listAroundTimelines sends a listing in which some pull request's timeline fails, and takes that pull request with it.
// It fills each such gap from a second reply that has no timelines. The others keep their stamps, so they are not read again.
func listAroundTimelines[Data any](ctx context.Context, s *session, document string, vars variables) (Data, error) {
	var data Data
	var reply struct {
		Data   json.RawMessage
		Errors []graphError
	}
	if _, err := s.send(ctx, graphQL, http.MethodPost, s.app.endpoints.GraphQL, graphRequest{document, vars}, &reply); err != nil {
		return data, err
	}
	bare, err := graph[json.RawMessage](ctx, s, strings.Replace(document, latestSelection, "", 1), vars)
	if err != nil {
		return data, err
	}
	for _, e := range reply.Errors {
		if e.harmless() {
			continue
		}
		if !e.under("latest") {
			return data, &e
		}
		var steps []string
		for _, step := range e.Path[:slices.Index(e.Path, any("latest"))] {
			steps = append(steps, fmt.Sprint(step))
		}
		path := strings.Join(steps, ".")
		pull := gjson.GetBytes(bare, path)
		if !pull.IsObject() {
			return data, errIncomplete
		}
		reply.Data, err = sjson.SetRawBytes(reply.Data, path, []byte(pull.Raw))
		if err != nil {
			return data, err
		}
	}
	err = json.Unmarshal(reply.Data, &data)
	return data, err
}
