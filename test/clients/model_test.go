package clients_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// toolCall is one turn of the script. Input is JSON, or for a patch the patch itself.
type toolCall struct {
	name, input string
	isPatch     bool
}

// model answers each request that offers tools with the next call of its script, and then with plain text.
type model struct {
	mu     sync.Mutex
	script []toolCall
	// requests holds those that offered tools. Each after the first has the result of the call before it.
	requests []string
}

// play starts a new script, and returns the requests that the last one drew.
func (m *model) play(script []toolCall) (requests []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	requests, m.script, m.requests = m.requests, script, nil
	return requests
}

// next returns a call with no name once the script is over.
func (m *model) next(request []byte) (call toolCall, id string) {
	var offer struct{ Tools []json.RawMessage }
	if json.Unmarshal(request, &offer) != nil || len(offer.Tools) == 0 {
		return toolCall{}, "aside"
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if turn := len(m.requests); turn < len(m.script) {
		call = m.script[turn]
	}
	m.requests = append(m.requests, string(request))
	return call, fmt.Sprint("call_", len(m.requests))
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	events, known := map[string]func(toolCall, string) []string{
		"/v1/messages":         anthropicEvents,
		"/v1/chat/completions": chatEvents,
		"/v1/responses":        responsesEvents,
		"/v1beta/models/" + geminiModel + ":streamGenerateContent": geminiEvents,
	}[r.URL.Path]
	request, err := io.ReadAll(r.Body)
	if !known || err != nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	var stream strings.Builder
	for _, data := range events(m.next(request)) {
		var event struct{ Type string }
		if json.Unmarshal([]byte(data), &event) == nil && event.Type != "" {
			stream.WriteString("event: " + event.Type + "\n")
		}
		stream.WriteString("data: " + data + "\n\n")
	}
	// An agent that hangs up fails its test by the files that it did not write.
	_, _ = io.WriteString(w, stream.String())
}

func anthropicEvents(call toolCall, id string) []string {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"Done."}`, "end_turn"
	if call.name != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, id, call.name)
		delta, stop = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, call.input), "tool_use"
	}
	return []string{
		`{"type":"message_start","message":{"id":"msg_` + id + `","type":"message","role":"assistant","model":"scripted",` +
			`"content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`,
	}
}

func chatEvents(call toolCall, id string) []string {
	delta, stop := `"content":"Done."`, "stop"
	if call.name != "" {
		function := fmt.Sprintf(`{"name":%q,"arguments":%q}`, call.name, call.input)
		delta, stop = fmt.Sprintf(`"tool_calls":[{"index":0,"id":%q,"type":"function","function":%s}]`, id, function), "tool_calls"
	}
	start := `{"id":"chat_` + id + `","object":"chat.completion.chunk","created":1,"model":"scripted","choices":[{"index":0,`
	return []string{
		start + `"delta":{"role":"assistant",` + delta + `}}]}`,
		start + `"delta":{},"finish_reason":"` + stop + `"}],"usage":{"prompt_tokens":1,"completion_tokens":1,"total_tokens":2}}`,
		"[DONE]",
	}
}

func responsesEvents(call toolCall, id string) []string {
	item := `{"type":"message","id":"msg_` + id + `","role":"assistant","status":"completed",` +
		`"content":[{"type":"output_text","text":"Done.","annotations":[]}]}`
	if call.isPatch {
		item = fmt.Sprintf(`{"type":"custom_tool_call","id":"ctc_%s","call_id":%q,"name":%q,"input":%q}`, id, id, call.name, call.input)
	}
	response := `"response":{"id":"resp_` + id + `","object":"response","created_at":1,"model":"scripted",`
	return []string{
		`{"type":"response.created",` + response + `"status":"in_progress","output":[]}}`,
		`{"type":"response.output_item.added","output_index":0,"item":` + item + `}`,
		`{"type":"response.output_item.done","output_index":0,"item":` + item + `}`,
		`{"type":"response.completed",` + response + `"status":"completed","output":[` + item + `],` +
			`"usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}}`,
	}
}

func geminiEvents(call toolCall, _ string) []string {
	part := `{"text":"Done."}`
	if call.name != "" {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, call.name, call.input)
	}
	return []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":1,"candidatesTokenCount":1,"totalTokenCount":2}}`}
}
