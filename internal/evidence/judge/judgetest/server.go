// Package judgetest is a scripted model server on loopback. It speaks
// Anthropic's Messages API and OpenAI's Responses and Chat Completions. As real
// servers do, it refuses a conversation that has lost the model's reasoning, or
// whose tool calls and results don't pair up.
package judgetest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// The model settings for the two makers, and for models that have only one of OpenAI's APIs. All work with Server.URL.
const (
	Anthropic       = "anthropic:scripted"
	OpenAI          = "openai:scripted"
	ResponsesOnly   = "openai:" + responsesOnly
	CompletionsOnly = "openai:" + completionsOnly
)

const responsesOnly, completionsOnly = "responses-only", "completions-only"

// format is one API: how it writes an answer, and why it refuses a request.
type format struct {
	encode  func(Reply, Call) object
	refusal func(gjson.Result) string
}

var formats = map[string]format{
	"/v1/messages":         {anthropicBody, anthropicRefusal},
	"/v1/chat/completions": {completionsBody, completionsRefusal},
	"/v1/responses":        {responsesBody, responsesRefusal},
}

// Call is one request to the model.
type Call struct {
	// ID is the id of the criterion under review.
	ID string
	// Turn counts from 1 within one review.
	Turn int
	// Prompt is all the text that the model was given, and Last the part that
	// follows its own previous answer.
	Prompt, Last string
	// URL, Body and Header are the request as it came.
	URL    string
	Body   []byte
	Header http.Header
}

// Script decides each answer. It may be called concurrently.
type Script func(Call) Reply

// Turns scripts each review to go through the replies, and repeat the last.
func Turns(replies ...Reply) Script {
	return func(c Call) Reply { return replies[min(c.Turn, len(replies))-1] }
}

// Server is a running model server.
type Server struct {
	URL string

	http    *httptest.Server
	closing chan struct{}
	mu      sync.Mutex
	script  Script
	calls   []Call
}

// New starts a server. Close it when done.
func New(script Script) *Server {
	s := &Server{script: script, closing: make(chan struct{})}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL + "/v1"
	return s
}

// Close stops the server, and ends the calls that hang. Call it once.
func (s *Server) Close() {
	close(s.closing)
	s.http.Close()
}

// SetScript replaces the script for the calls to come.
func (s *Server) SetScript(script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Calls returns the calls so far, in order.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	api, known := formats[r.URL.Path]
	if !known {
		http.NotFound(w, r)
		return
	}
	call, ok := readCall(r)
	if !ok {
		http.Error(w, "malformed conversation", http.StatusBadRequest)
		return
	}
	if why := api.refusal(gjson.ParseBytes(call.Body)); why != "" {
		http.Error(w, marshal(object{"error": object{"type": "invalid_request_error", "message": why}}), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	s.calls = append(s.calls, call)
	script := s.script
	s.mu.Unlock()

	reply := script(call)
	if reply.hang {
		select {
		case <-r.Context().Done():
		case <-s.closing:
		}
	}
	if reply.hang || reply.hangUp {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	for name, values := range reply.header {
		w.Header()[name] = values
	}
	body := reply.raw
	if reply.status == 0 {
		body = marshal(api.encode(reply, call))
	} else {
		w.WriteHeader(reply.status)
	}
	if _, err := io.WriteString(w, body); err != nil {
		panic(http.ErrAbortHandler) // the client has gone
	}
}

// block is a piece of a message in any format.
type block struct {
	Type, Text, ID string
	ToolUseID      string  `json:"tool_use_id"`
	Content        content `json:"content"`
}

// content is a string or a list of blocks on the wire.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	var s string
	if json.Unmarshal(data, &s) == nil {
		*c = content{{Text: s}}
		return nil
	}
	return json.Unmarshal(data, (*[]block)(c))
}

func (c content) text() string {
	var all strings.Builder
	for _, b := range c {
		all.WriteString(b.Text + b.Content.text())
	}
	return all.String()
}

var criterionID = regexp.MustCompile(`(?m)^<data-\w+ kind="criterion">\nid: (.*)`)

// entry is a message, or an item of the Responses API.
type entry struct {
	Type, Role      string
	Content, Output content
	ToolCalls       []block `json:"tool_calls"`
	ToolCallID      string  `json:"tool_call_id"`
	CallID          string  `json:"call_id"`
}

// asMessages puts the items of the Responses API in the form of Chat Completions, with one message for each of the model's turns.
func asMessages(items []entry) []entry {
	var messages []entry
	for _, item := range items {
		switch {
		case item.Type == "function_call_output":
			messages = append(messages, entry{Role: "tool", Content: item.Output, ToolCallID: item.CallID})
		case item.Role == "user":
			messages = append(messages, item)
		default:
			if len(messages) == 0 || messages[len(messages)-1].Role != "assistant" {
				messages = append(messages, entry{Role: "assistant"})
			}
			said := &messages[len(messages)-1]
			said.ToolCalls = append(said.ToolCalls, block{ID: item.CallID})
		}
	}
	return messages
}

func readCall(r *http.Request) (Call, bool) {
	var req struct {
		Model, Instructions string
		System              content
		Messages, Input     []entry
	}
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &req) != nil || req.Model == "" {
		return Call{}, false
	}
	call := Call{Turn: 1, Prompt: req.System.text() + req.Instructions, URL: r.URL.String(), Body: body, Header: r.Header.Clone()}
	var asked, answered []string
	for _, m := range append(req.Messages, asMessages(req.Input)...) {
		for _, b := range slices.Concat(m.Content, m.ToolCalls, content{{ToolUseID: m.ToolCallID}}) {
			if b.ID != "" {
				asked = append(asked, b.ID)
			}
			if b.ToolUseID != "" {
				answered = append(answered, b.ToolUseID)
			}
		}
		if m.Role == "assistant" {
			call.Turn, call.Last = call.Turn+1, ""
			continue
		}
		call.Prompt += m.Content.text()
		call.Last += m.Content.text()
	}
	if m := criterionID.FindStringSubmatch(call.Prompt); m != nil {
		call.ID = m[1]
	}
	return call, slices.Equal(asked, answered)
}
