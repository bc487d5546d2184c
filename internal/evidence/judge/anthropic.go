package judge

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

type anthropicChat struct {
	service *anthropic.MessageService
	params  anthropic.MessageNewParams
	// pending opens the next user message.
	pending []anthropic.ContentBlockParamUnion
}

// anthropicChats builds the service alone, because the SDK's client would add
// the environment's keys, headers and base URL.
func anthropicChats(model string, c Config, e endpoint) func(prompt) chat {
	options := []option.RequestOption{
		option.WithEnvironmentProduction(), option.WithHTTPClient(e.wire), option.WithMaxRetries(0),
		// Without a timeout of ours, the SDK refuses a high output limit unless the answer is streamed.
		option.WithRequestTimeout(c.Timeout),
	}
	if e.base != "" {
		// The SDK adds "/v1" itself, where OpenAI's expects it in the URL.
		options = append(options, option.WithBaseURL(strings.TrimSuffix(e.base, "/v1")))
	}
	switch {
	case c.APIKey == "":
	case e.keyHeader == bearerHeader:
		options = append(options, option.WithAPIKey(c.APIKey))
	default:
		options = append(options, option.WithHeader(e.keyHeader, c.APIKey))
	}
	service := anthropic.NewMessageService(options...)
	return func(p prompt) chat {
		params := anthropic.MessageNewParams{Model: model, System: []anthropic.TextBlockParam{{Text: instructions}}}
		params.OutputConfig.Effort = anthropic.OutputConfigEffort(c.Effort)
		for _, t := range tools {
			params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
				Name:        t.name,
				Description: anthropic.String(t.description),
				InputSchema: anthropic.ToolInputSchemaParam{Properties: json.RawMessage(t.properties), Required: t.required},
			}})
		}
		shared := anthropic.TextBlockParam{Text: p.change, CacheControl: anthropic.NewCacheControlEphemeralParam()}
		return &anthropicChat{service: &service, params: params, pending: []anthropic.ContentBlockParamUnion{{OfText: &shared}}}
	}
}

func (c *anthropicChat) send(ctx context.Context, m message, maxOutput int64) (reply, error) {
	blocks := c.pending
	c.pending = nil
	for _, r := range m.results {
		blocks = append(blocks, anthropic.NewToolResultBlock(r.id, r.text, false))
	}
	if m.text != "" {
		blocks = append(blocks, anthropic.NewTextBlock(m.text))
	}
	// A second cache marker moves along with the conversation, so that the next turn pays in full only for what is new.
	// It is taken off again because a request may have only four.
	marker := blocks[len(blocks)-1].GetCacheControl()
	*marker = anthropic.NewCacheControlEphemeralParam()
	defer func() { *marker = anthropic.CacheControlEphemeralParam{} }()
	c.params.Messages = append(c.params.Messages, anthropic.NewUserMessage(blocks...))
	c.params.MaxTokens = maxOutput
	res, err := c.service.New(ctx, c.params)
	if err != nil || res == nil {
		return reply{}, sdkFault(err)
	}
	u := res.Usage
	r := reply{usage: usage{
		input:     u.InputTokens + u.CacheCreationInputTokens + u.CacheReadInputTokens,
		cacheRead: u.CacheReadInputTokens, cacheWrite: u.CacheCreationInputTokens, output: u.OutputTokens,
	}}
	switch res.StopReason {
	case anthropic.StopReasonRefusal:
		return r, errRefused
	case anthropic.StopReasonMaxTokens:
		return r, errTruncated
	case anthropic.StopReasonModelContextWindowExceeded:
		return r, errWindowFull
	}
	for _, block := range res.Content {
		switch block.Type {
		case "text":
			r.text += block.Text
		case "tool_use":
			r.calls = append(r.calls, toolCall{id: block.ID, name: block.Name, args: block.Input})
		}
	}
	c.params.Messages = append(c.params.Messages, res.ToParam())
	return r, nil
}
