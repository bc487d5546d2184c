package judgetest

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Each function here returns why a real server is reported to refuse a request, or "" if it would not.

func anthropicRefusal(req gjson.Result) string {
	for _, m := range req.Get(`messages.#(role=="assistant")#`).Array() {
		if m.Get("content.0.signature").Str != signature || m.Get("content.0.thinking").Str != reasoning {
			return "an assistant message must start with its thinking block, unchanged"
		}
	}
	if strings.Count(req.Raw, `"cache_control":`) > 4 {
		return "at most 4 blocks may have cache_control"
	}
	return ""
}

func completionsRefusal(req gjson.Result) string {
	if req.Get("model").Str == responsesOnly && req.Get("tools").Exists() {
		return "this model takes function tools only in /v1/responses"
	}
	for _, m := range req.Get(`messages.#(role=="assistant")#`).Array() {
		calls := m.Get("tool_calls")
		switch {
		case m.Get("reasoning_content").Str != reasoning || m.Get("reasoning_details.0.data").Str != signature:
			return "the reasoning must be passed back"
		case calls.Exists() && len(calls.Array()) == 0:
			return "tool_calls must not be empty"
		}
		for _, call := range calls.Array() {
			if call.Get("type").Str != "function" || call.Get("extra_content.google.thought_signature").Str != signature {
				return "a function call lacks its type or its thought_signature"
			}
		}
	}
	return ""
}

func responsesRefusal(req gjson.Result) string {
	if req.Get("model").Str == completionsOnly {
		return "this model does not support the Responses API"
	}
	if req.Get("tools.#.name").Get("#").Int() != req.Get("tools.#").Int() {
		return "a tool lacks its name"
	}
	reasoned := false
	for _, item := range req.Get("input").Array() {
		switch kind := item.Get("type").Str; {
		case kind == "reasoning" && item.Get("encrypted_content").Str != signature:
			return "the reasoning item was not found, as items are not kept when store is false"
		case kind == "reasoning":
			reasoned = true
		case kind != "function_call" && item.Get("role").Str != "assistant":
			reasoned = false
		case !reasoned:
			return "an item was sent without its reasoning item"
		}
	}
	return ""
}
