package judgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// Tokens is what each answer reports having used, cached input included.
const Tokens = 1000

const charter = "Clarity: high. Limits: the code was read, not run. Assumptions: none."

// Reply is one answer of the model, or one fault of its server.
type Reply struct {
	text               string
	calls              []toolCall
	refused, truncated bool
	hang               bool
	status             int
	header             http.Header
	raw                string
}

type toolCall struct{ name, args string }

type object = map[string]any

// marshal is for the values built in this package, which always encode.
func marshal(v object) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// Cite is a citation. With no Clause, its line stands for all the clauses.
type Cite struct {
	Clause string `json:"clause,omitempty"`
	File   string `json:"file_path"`
	Line   int    `json:"line"`
}

// Pass answers PASS.
func Pass(citations ...Cite) Reply {
	return Tool("verdict",
		marshal(object{"charter": charter, "verdict": "PASS", "reason": "The cited lines do it.", "citations": citations}))
}

// Fail answers FAIL for "given", "when" or "then".
func Fail(clause, reason string) Reply {
	return Tool("verdict", marshal(object{"charter": charter, "verdict": "FAIL", "clause": clause, "reason": reason}))
}

// CannotTell answers CANNOT_TELL.
func CannotTell(reason string) Reply {
	return Tool("verdict", marshal(object{"charter": charter, "verdict": "CANNOT_TELL", "reason": reason}))
}

// Tool calls a tool with arguments in JSON. Repeated every turn, it is a loop.
func Tool(name, args string) Reply { return Reply{calls: []toolCall{{name, args}}} }

// And adds the tool calls of another reply.
func (r Reply) And(other Reply) Reply {
	r.calls = append(r.calls[:len(r.calls):len(r.calls)], other.calls...)
	return r
}

// Text answers in prose, with no tool call.
func Text(s string) Reply { return Reply{text: s} }

// Refusal declines to answer.
func Refusal() Reply { return Reply{text: "I can't help with that.", refused: true} }

// Truncated gives a reply that stops at the output limit.
func Truncated(r Reply) Reply {
	r.truncated = true
	return r
}

// Hang never answers.
func Hang() Reply { return Reply{hang: true} }

// Status sends any status and body, such as a 500, or a 200 that holds junk.
func Status(code int, body string) Reply { return Reply{status: code, raw: body} }

// Redirect sends the client to another URL.
func Redirect(to string) Reply {
	return Reply{status: http.StatusTemporaryRedirect, header: http.Header{"Location": {to}}}
}

// RateLimit answers 429 with a Retry-After.
func RateLimit(after time.Duration) Reply {
	r := Status(http.StatusTooManyRequests, `{"error":{"type":"rate_limit_error","message":"Slow down."}}`)
	r.header = http.Header{"Retry-After": {strconv.Itoa(int(after.Seconds()))}}
	return r
}

func anthropicBody(r Reply, turn int) object {
	blocks, stop := []object{}, "end_turn"
	if r.text != "" {
		blocks = append(blocks, object{"type": "text", "text": r.text})
	}
	for i, c := range r.calls {
		stop = "tool_use"
		blocks = append(blocks, object{
			"type": "tool_use", "id": fmt.Sprintf("toolu_%d_%d", turn, i), "name": c.name, "input": json.RawMessage(c.args),
		})
	}
	if r.refused {
		stop = "refusal"
	} else if r.truncated {
		stop = "max_tokens"
	}
	return object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "content": blocks, "stop_reason": stop,
		"usage": object{
			"input_tokens": Tokens - 700, "cache_read_input_tokens": 400, "cache_creation_input_tokens": 200, "output_tokens": 100,
		},
	}
}

func openAIBody(r Reply, turn int) object {
	var calls []object
	finish := "stop"
	for i, c := range r.calls {
		finish = "tool_calls"
		calls = append(calls, object{
			"type": "function", "id": fmt.Sprintf("call_%d_%d", turn, i), "function": object{"name": c.name, "arguments": c.args},
		})
	}
	message := object{"role": "assistant", "content": r.text, "tool_calls": calls}
	if r.refused {
		message = object{"role": "assistant", "content": nil, "refusal": r.text}
	} else if r.truncated {
		finish = "length"
	}
	return object{
		"id": "chatcmpl-1", "object": "chat.completion", "model": "scripted",
		"choices": []object{{"index": 0, "finish_reason": finish, "message": message}},
		"usage":   object{"prompt_tokens": Tokens - 100, "completion_tokens": 100, "total_tokens": Tokens},
	}
}
