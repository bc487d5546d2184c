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
func anthropicChats(model string, c Config) func(prompt) chat {
	options := []option.RequestOption{option.WithEnvironmentProduction(), option.WithHTTPClient(wire{}), option.WithMaxRetries(0)}
	if c.URL != "" {
		// The SDK adds "/v1" itself, where OpenAI's expects it in the URL.
		options = append(options, option.WithBaseURL(strings.TrimSuffix(strings.TrimRight(c.URL, "/"), "/v1")))
	}
	if c.APIKey != "" {
		options = append(options, option.WithAPIKey(c.APIKey))
	}
	service := anthropic.NewMessageService(options...)
	return func(p prompt) chat {
		params := anthropic.MessageNewParams{Model: model, System: []anthropic.TextBlockParam{{Text: instructions}}}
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
	c.params.Messages = append(c.params.Messages, anthropic.NewUserMessage(blocks...))
	c.params.MaxTokens = maxOutput
	res, err := c.service.New(ctx, c.params)
	if err != nil || res == nil {
		return reply{}, sdkFault(err)
	}
	u := res.Usage
	r := reply{tokens: u.InputTokens + u.CacheCreationInputTokens + u.CacheReadInputTokens + u.OutputTokens}
	switch res.StopReason {
	case anthropic.StopReasonRefusal:
		return r, errRefused
	case anthropic.StopReasonMaxTokens, anthropic.StopReasonModelContextWindowExceeded:
		return r, errTruncated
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
