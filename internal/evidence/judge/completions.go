package judge

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/tidwall/sjson"
)

// completionsChat speaks Chat Completions, the API that compatible servers share.
type completionsChat struct {
	service *openai.ChatCompletionService
	params  openai.ChatCompletionNewParams
	// pending opens the next user message. These servers cache a prefix unasked.
	pending   string
	maxTokens bool
}

func completionsChats(model string, c Config, options []option.RequestOption) func(prompt) chat {
	service := openai.NewChatCompletionService(options...)
	return func(p prompt) chat {
		params := openai.ChatCompletionNewParams{
			Model:           model,
			Messages:        []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(instructions)},
			ReasoningEffort: openai.ReasoningEffort(c.Effort),
		}
		for _, t := range tools {
			params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
				Name: t.name, Description: openai.String(t.description), Parameters: t.openAISchema(),
			}))
		}
		return &completionsChat{service: &service, params: params, pending: p.change, maxTokens: c.SendMaxTokens}
	}
}

func (c *completionsChat) send(ctx context.Context, m message, maxOutput int64) (reply, error) {
	for _, r := range m.results {
		c.params.Messages = append(c.params.Messages, openai.ToolMessage(r.text, r.id))
	}
	if m.text != "" {
		c.params.Messages = append(c.params.Messages, openai.UserMessage(c.pending+m.text))
		c.pending = ""
	}
	if c.maxTokens {
		c.params.MaxTokens = openai.Int(maxOutput)
	} else {
		c.params.MaxCompletionTokens = openai.Int(maxOutput)
	}
	res, err := c.service.New(ctx, c.params)
	if err != nil || res == nil {
		return reply{}, sdkFault(err)
	}
	u, cache := res.Usage, res.Usage.PromptTokensDetails
	r := reply{usage: usage{
		input: u.PromptTokens, cacheRead: cache.CachedTokens, cacheWrite: cache.CacheWriteTokens, output: u.CompletionTokens,
	}}
	if len(res.Choices) == 0 {
		return r, errJunk
	}
	choice := res.Choices[0]
	switch {
	case choice.Message.Refusal != "" || choice.FinishReason == "content_filter":
		return r, errRefused
	case choice.FinishReason == "length":
		return r, errTruncated
	}
	r.text = choice.Message.Content
	for _, call := range choice.Message.ToolCalls {
		r.calls = append(r.calls, toolCall{id: call.ID, name: call.Function.Name, args: []byte(call.Function.Arguments)})
	}
	said, err := echo(choice.Message)
	if err != nil {
		return r, errJunk
	}
	c.params.Messages = append(c.params.Messages, param.Override[openai.ChatCompletionMessageParamUnion](json.RawMessage(said)))
	return r, nil
}

// echo returns the assistant's message as it came, since thinking models refuse a conversation that has lost their
// reasoning or its signature. It mends only what some servers leave out of an answer and yet require in a request.
func echo(m openai.ChatCompletionMessage) (string, error) {
	said, err := sjson.Set(m.RawJSON(), "role", "assistant")
	if err == nil && len(m.ToolCalls) == 0 {
		return sjson.Delete(said, "tool_calls")
	}
	for i, call := range m.ToolCalls {
		if err == nil && call.Type == "" {
			said, err = sjson.Set(said, fmt.Sprintf("tool_calls.%d.type", i), "function")
		}
	}
	return said, err
}
