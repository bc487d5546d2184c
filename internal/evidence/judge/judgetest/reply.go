package judgetest

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"
)

// Tokens is what each answer costs, with its cached input weighed.
const Tokens = 1000

const charter = "Clarity: high. Limits: the code was read, not run. Assumptions: none."

// Reply is one answer of the model, or one fault of its server.
type Reply struct {
	text               string
	calls              []toolCall
	refused, truncated bool
	hang, hangUp       bool
	counted            *counted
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

// HangUp breaks the connection.
func HangUp() Reply { return Reply{hangUp: true} }

// Counting reports so many fresh and cached tokens in the prompt, whatever its size.
func (r Reply) Counting(fresh, cached int) Reply {
	r.counted = &counted{fresh, cached}
	return r
}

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
