package mirror_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"specwarrant/internal/server/mirror"
)

type task struct {
	ID          string `json:"id"`
	Title       string `json:"title"`
	Status      string `json:"status"`
	Description string `json:"description,omitempty"`
}

type listIn struct {
	Status string `json:"status,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

type listOut struct {
	Tasks      []task `json:"tasks"`
	NextCursor string `json:"nextCursor,omitempty"`
}

type updateIn struct {
	TaskID      string  `json:"taskId"`
	Status      string  `json:"status"`
	Description *string `json:"description,omitempty"`
}

// vault is a tracker that lists two tasks at a time.
type vault struct {
	sync.Mutex
	tasks   []task
	updates int
	// asText lists a bare array as text, with no paging; brief leaves
	// descriptions out; prose is an answer that is not JSON.
	asText, brief bool
	prose         string
	// lose makes the next update take effect and then report a failure.
	lose bool
}

const before = "## Done when\n- [ ] refunds\n\n## Review history\n- 2026-01-01T00:00:00Z — v1 drafted\n\n## Notes\nKeep me.\n"

func (v *vault) start(t *testing.T) *mirror.Mirror {
	t.Helper()
	v.tasks = []task{
		{"1", "assignment:refunds-v2", "todo", "other"},
		{"2", "Assignment:Refunds", "todo", "other"},
		{"3", "assignment:refunds", "in_progress", before},
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "vault", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "list_tasks"}, v.list)
	mcp.AddTool(server, &mcp.Tool{Name: "update_task"}, v.update)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	})
	return newMirror(t, mirror.Config{MCPURL: s.URL, MCPToken: token})
}

func (v *vault) list(_ context.Context, _ *mcp.CallToolRequest, in listIn) (*mcp.CallToolResult, any, error) {
	v.Lock()
	defer v.Unlock()
	rows := slices.DeleteFunc(slices.Clone(v.tasks), func(t task) bool { return in.Status != "" && t.Status != in.Status })
	out := listOut{Tasks: rows[len(in.Cursor):]}
	if len(out.Tasks) > 2 {
		out.Tasks, out.NextCursor = out.Tasks[:2], in.Cursor+".."
	}
	for i := range out.Tasks {
		if v.brief {
			out.Tasks[i].Description = ""
		}
	}
	if !v.asText && v.prose == "" {
		return nil, out, nil
	}
	data, err := json.Marshal(out.Tasks)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: v.prose + string(data)}}}, nil, err
}

func (v *vault) update(_ context.Context, _ *mcp.CallToolRequest, in updateIn) (*mcp.CallToolResult, any, error) {
	v.Lock()
	defer v.Unlock()
	t := &v.tasks[slices.IndexFunc(v.tasks, func(t task) bool { return t.ID == in.TaskID })]
	t.Status = in.Status
	if in.Description != nil {
		t.Description = *in.Description
	}
	v.updates++
	if v.lose {
		v.lose = false
		return nil, nil, errors.New("timed out for " + token)
	}
	return nil, t, nil
}

func (v *vault) refunds() (task, int) {
	v.Lock()
	defer v.Unlock()
	return v.tasks[2], v.updates
}

var markers = regexp.MustCompile(` <!-- specwarrant:\w+ -->`)

func TestTrackerFollowsAClaimsLife(t *testing.T) {
	v := &vault{}
	m := v.start(t)
	history := ""
	for i, step := range []struct{ kind, state, status string }{
		{"reject", "spec_revising", "in_progress"},
		{"warrant", "implementing", "in_progress"},
		{"pause", "paused", "blocked"},
		{"resume", "active", "in_progress"},
		{"deliver", "merged", "done"},
		{"end", "ended", "done"},
		{"authorize", "active", "in_progress"},
	} {
		if err := m.Send(t.Context(), mirror.MCP, transition(strconv.Itoa(i), step.kind, step.state)); err != nil {
			t.Fatal(err)
		}
		history += "\n- 2026-01-02T03:04:05Z — " + step.kind + " by owner in acme/shop#7 (→ " + step.state + ")"
		got, _ := v.refunds()
		if got.Status != step.status ||
			markers.ReplaceAllString(got.Description, "") != strings.Replace(before, "drafted", "drafted"+history, 1) {
			t.Fatalf("after %s: %+v", step.kind, got)
		}
	}
}

func TestRetryAfterALostAnswerAddsNoSecondLine(t *testing.T) {
	v := &vault{lose: true}
	m := v.start(t)
	pause := transition("t1", "pause", "paused")
	pause.Reason = "wait\n## Done when\n<!-- hide"
	if err := m.Send(t.Context(), mirror.MCP, pause); err == nil || !strings.Contains(err.Error(), "timed out for [hidden]") {
		t.Fatalf("first attempt: %v", err)
	}
	if err := m.Send(t.Context(), mirror.MCP, pause); err != nil {
		t.Fatal(err)
	}
	got, updates := v.refunds()
	if updates != 1 || strings.Count(got.Description, "\n") != strings.Count(before, "\n")+1 ||
		strings.Count(got.Description, "<!--") != 1 {
		t.Errorf("%d updates:\n%s", updates, got.Description)
	}
}

func TestTrackerVariations(t *testing.T) {
	for name, c := range map[string]struct {
		vault       *vault
		claim, err  string
		status      string
		historyAdds bool
	}{
		"no such task":         {vault: &vault{}, claim: "refund", status: "in_progress"},
		"capped list, as text": {vault: &vault{asText: true}, claim: "refunds", status: "done", historyAdds: true},
		"no description shown": {vault: &vault{brief: true}, claim: "refunds", status: "done"},
		"prose":                {vault: &vault{prose: "Your tasks: "}, claim: "refunds", status: "in_progress", err: "JSON array"},
	} {
		t.Run(name, func(t *testing.T) {
			merged := transition("t1", "deliver", "merged")
			merged.Claim = c.claim
			err := c.vault.start(t).Send(t.Context(), mirror.MCP, merged)
			wrongError := err != nil && !strings.Contains(err.Error(), c.err)
			if (err == nil) != (c.err == "") || wrongError {
				t.Errorf("error = %v", err)
			}
			if got, _ := c.vault.refunds(); got.Status != c.status || (got.Description != before) != c.historyAdds {
				t.Errorf("task = %+v", got)
			}
		})
	}
}

func TestHistorySectionIsMadeWhereThereIsNone(t *testing.T) {
	v := &vault{}
	warrant := transition("t1", "warrant", "implementing")
	warrant.Claim = "refunds-v2"
	if err := v.start(t).Send(t.Context(), mirror.MCP, warrant); err != nil {
		t.Fatal(err)
	}
	v.Lock()
	defer v.Unlock()
	if got := v.tasks[0].Description; !strings.HasPrefix(got, "other\n\n## Review history\n- 2026-01-02") {
		t.Errorf("description = %q", got)
	}
}
