package judgetest

import (
	"encoding/json"
	"fmt"
)

// Every answer comes with reasoning and a signature, and the next request must bring both back.
const (
	reasoning = "Let me look."
	signature = "c2lnbmVk"
)

const outputTokens = 100

// counted is how many of a prompt's tokens were fresh, and how many were read from the cache.
type counted struct{ fresh, cached int }

// count takes four bytes of a request for a token. It has so many of them cached that,
// at a tenth each, the answer costs Tokens for any request of up to 36 KB.
func count(r Reply, c Call) counted {
	if r.counted != nil {
		return *r.counted
	}
	const cost = Tokens - outputTokens
	tenths := max(len(c.Body)/4-cost, 0) / 9
	return counted{fresh: max(cost-tenths, 0), cached: tenths * 10}
}

func anthropicBody(r Reply, c Call) object {
	blocks, stop := []object{{"type": "thinking", "thinking": reasoning, "signature": signature}}, "end_turn"
	if r.text != "" {
		blocks = append(blocks, object{"type": "text", "text": r.text})
	}
	for i, call := range r.calls {
		stop = "tool_use"
		blocks = append(blocks, object{
			"type": "tool_use", "id": fmt.Sprintf("toolu_%d_%d", c.Turn, i), "name": call.name, "input": json.RawMessage(call.args),
		})
	}
	if r.refused {
		stop = "refusal"
	} else if r.truncated {
		stop = "max_tokens"
	}
	n := count(r, c)
	return object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "content": blocks, "stop_reason": stop,
		"usage": object{"input_tokens": n.fresh, "cache_read_input_tokens": n.cached, "output_tokens": outputTokens},
	}
}

// completionsBody has the reasoning in the fields of DeepSeek, of OpenRouter and of Gemini, all at once.
// Like some local servers, it gives a call no type, and gives an empty list for no calls.
func completionsBody(r Reply, c Call) object {
	calls, finish := []object{}, "stop"
	for i, call := range r.calls {
		finish = "tool_calls"
		calls = append(calls, object{
			"id": fmt.Sprintf("call_%d_%d", c.Turn, i), "function": object{"name": call.name, "arguments": call.args},
			"extra_content": object{"google": object{"thought_signature": signature}},
		})
	}
	message := object{
		"role": "assistant", "content": r.text, "tool_calls": calls, "reasoning_content": reasoning,
		"reasoning_details": []object{{"type": "reasoning.encrypted", "data": signature}},
	}
	if r.refused {
		message = object{"role": "assistant", "content": nil, "refusal": r.text}
	} else if r.truncated {
		finish = "length"
	}
	n := count(r, c)
	return object{
		"id": "chatcmpl-1", "object": "chat.completion", "model": "scripted",
		"choices": []object{{"index": 0, "finish_reason": finish, "message": message}},
		"usage": object{
			"prompt_tokens": n.fresh + n.cached, "prompt_tokens_details": object{"cached_tokens": n.cached},
			"completion_tokens": outputTokens,
		},
	}
}

func responsesBody(r Reply, c Call) object {
	items := []object{{"type": "reasoning", "id": fmt.Sprintf("rs_%d", c.Turn), "summary": []object{}, "encrypted_content": signature}}
	part := object{"type": "output_text", "text": r.text, "annotations": []object{}}
	if r.refused {
		part = object{"type": "refusal", "refusal": r.text}
	}
	if r.text != "" {
		items = append(items, object{
			"type": "message", "id": fmt.Sprintf("msg_%d", c.Turn), "role": "assistant", "content": []object{part},
		})
	}
	for i, call := range r.calls {
		id := fmt.Sprintf("%d_%d", c.Turn, i)
		items = append(items, object{
			"type": "function_call", "id": "fc_" + id, "call_id": "call_" + id, "name": call.name, "arguments": call.args,
		})
	}
	n := count(r, c)
	body := object{
		"id": "resp_1", "object": "response", "model": "scripted", "status": "completed", "error": nil, "output": items,
		"usage": object{
			"input_tokens": n.fresh + n.cached, "input_tokens_details": object{"cached_tokens": n.cached}, "output_tokens": outputTokens,
		},
	}
	if r.truncated {
		body["status"], body["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	}
	return body
}
