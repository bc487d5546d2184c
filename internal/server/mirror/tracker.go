package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxResponse = 8 << 20
	maxPages    = 100
)

// task is a row of list_tasks. Its id goes back as it came, number or string.
type task struct {
	ID     json.RawMessage `json:"id"`
	TaskID json.RawMessage `json:"taskId"`
	Title  string          `json:"title"`
	Status string          `json:"status"`
	// Description is empty when the row leaves it out, which null does not.
	Description json.RawMessage `json:"description"`
}

type listArgs struct {
	Status string `json:"status,omitempty"`
	Cursor string `json:"cursor,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

type updateArgs struct {
	TaskID      json.RawMessage `json:"taskId"`
	Status      string          `json:"status"`
	Description string          `json:"description,omitempty"`
}

// tracker is one session with the MCP server.
type tracker struct{ session *mcp.ClientSession }

// track updates the claim's task. Having no task is no error: pr-autopilot
// makes one only for the work that it assigns.
func (m *Mirror) track(ctx context.Context, t Transition) error {
	if t.Claim == "" {
		return nil
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "specwarrant", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint:             m.config.MCPURL,
		HTTPClient:           newClient(bearer(m.config.MCPToken)),
		MaxRetries:           -1,
		DisableStandaloneSSE: true,
	}, nil)
	if err != nil {
		return err
	}
	defer session.Close() //nolint:errcheck // A goodbye that fails undoes nothing.

	tr := tracker{session}
	found, err := tr.find(ctx, "assignment:"+t.Claim)
	if err != nil || found == nil {
		return err
	}
	return tr.update(ctx, *found, t)
}

func (tr tracker) update(ctx context.Context, found task, t Transition) error {
	args := updateArgs{TaskID: found.TaskID, Status: taskStatus(t, found.Status)}
	if args.TaskID == nil {
		args.TaskID = found.ID
	}
	if args.TaskID == nil {
		return errors.New("list_tasks gave the task no id or taskId")
	}
	// Writing a description replaces it, so one that wasn't shown is left alone.
	if found.Description != nil {
		var description string
		if err := json.Unmarshal(found.Description, &description); err != nil {
			return errors.New("the task's description is not text")
		}
		if strings.Contains(description, marker(t)) {
			return nil
		}
		args.Description = withHistory(description, t)
	}
	_, err := tr.call(ctx, "update_task", args)
	return err
}

// find returns the task with exactly this title, or nil.
func (tr tracker) find(ctx context.Context, title string) (*task, error) {
	queries, err := tr.queries(ctx)
	if err != nil {
		return nil, err
	}
	for _, args := range queries {
		for page := 1; ; page++ {
			tasks, next, err := tr.list(ctx, args)
			if err != nil {
				return nil, err
			}
			if i := slices.IndexFunc(tasks, func(t task) bool { return t.Title == title }); i >= 0 {
				return &tasks[i], nil
			}
			args.Cursor = next
			if next == "" {
				break
			}
			if page == maxPages {
				return nil, fmt.Errorf("list_tasks has more than %d pages", maxPages)
			}
		}
	}
	return nil, nil // No task is an answer, not a fault.
}

// queries plans the search from the arguments that list_tasks declares. A
// tracker may cap its list without paging it, so the statuses that a claim's
// task can have are asked for on their own too.
func (tr tracker) queries(ctx context.Context) ([]listArgs, error) {
	for tool, err := range tr.session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		if tool.Name != "list_tasks" {
			continue
		}
		var schema struct {
			Properties struct {
				Status json.RawMessage
				Limit  struct{ Maximum float64 }
			}
		}
		raw, err := json.Marshal(tool.InputSchema)
		if err := cmp.Or(err, json.Unmarshal(raw, &schema)); err != nil {
			return nil, fmt.Errorf("read the schema of list_tasks: %w", err)
		}
		limit := int(min(schema.Properties.Limit.Maximum, 500))
		queries := []listArgs{{Limit: limit}}
		if schema.Properties.Status != nil {
			queries = append(queries, listArgs{Status: inProgress, Limit: limit}, listArgs{Status: blocked, Limit: limit})
		}
		return queries, nil
	}
	return nil, errors.New("the server has no list_tasks tool")
}

// list reads an array of tasks, bare or under "tasks".
func (tr tracker) list(ctx context.Context, args listArgs) (tasks []task, next string, err error) {
	res, err := tr.call(ctx, "list_tasks", args)
	if err != nil {
		return nil, "", err
	}
	raw := []byte(resultText(res))
	if res.StructuredContent != nil {
		raw, err = json.Marshal(res.StructuredContent)
		if err != nil {
			return nil, "", err
		}
	}
	if json.Unmarshal(raw, &tasks) == nil {
		return tasks, "", nil
	}
	var page struct {
		Tasks      json.RawMessage
		NextCursor string
	}
	if json.Unmarshal(raw, &page) != nil || json.Unmarshal(page.Tasks, &tasks) != nil {
		return nil, "", errors.New(`list_tasks answered with neither a JSON array of tasks nor {"tasks": […]}`)
	}
	return tasks, page.NextCursor, nil
}

func (tr tracker) call(ctx context.Context, name string, args any) (*mcp.CallToolResult, error) {
	res, err := tr.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: args})
	if err == nil && res.IsError {
		err = errors.New(resultText(res))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return res, nil
}

func resultText(res *mcp.CallToolResult) string {
	for _, c := range res.Content {
		if t, ok := c.(*mcp.TextContent); ok {
			return t.Text
		}
	}
	return ""
}

// bearer is a transport that sends its token, and bounds each response.
type bearer string

func (token bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if token != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+string(token))
	}
	res, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	res.Body = http.MaxBytesReader(nil, res.Body, maxResponse)
	return res, nil
}
