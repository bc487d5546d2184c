package judge

import (
	"context"
	"encoding/json"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// openAIChat speaks Chat Completions, the API that compatible servers share.
type openAIChat struct {
	service *openai.ChatCompletionService
	params  openai.ChatCompletionNewParams
	// pending opens the next user message. These servers cache a prefix unasked.
	pending string
}

// openAIChats builds the service alone, because the SDK's client would add the
// environment's keys, headers and base URL.
func openAIChats(model string, c Config) func(prompt) chat {
	options := []option.RequestOption{option.WithEnvironmentProduction(), option.WithHTTPClient(wire{}), option.WithMaxRetries(0)}
	if c.URL != "" {
		options = append(options, option.WithBaseURL(c.URL))
	}
	if c.APIKey != "" {
		options = append(options, option.WithAPIKey(c.APIKey))
	}
	service := openai.NewChatCompletionService(options...)
	return func(p prompt) chat {
		params := openai.ChatCompletionNewParams{
			Model:    model,
			Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(instructions)},
		}
		for _, t := range tools {
			params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
				Name:        t.name,
				Description: openai.String(t.description),
				Parameters: openai.FunctionParameters{
					"type": "object", "properties": json.RawMessage(t.properties), "required": t.required,
				},
			}))
		}
		return &openAIChat{service: &service, params: params, pending: p.change}
	}
}

func (c *openAIChat) send(ctx context.Context, m message, maxOutput int64) (reply, error) {
	for _, r := range m.results {
		c.params.Messages = append(c.params.Messages, openai.ToolMessage(r.text, r.id))
	}
	if m.text != "" {
		c.params.Messages = append(c.params.Messages, openai.UserMessage(c.pending+m.text))
		c.pending = ""
	}
	c.params.MaxCompletionTokens = openai.Int(maxOutput)
	res, err := c.service.New(ctx, c.params)
	if err != nil || res == nil {
		return reply{}, sdkFault(err)
	}
	r := reply{tokens: res.Usage.PromptTokens + res.Usage.CompletionTokens}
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
	// Built by hand: the SDK's ToParam drops a call that has no "type", as local servers send.
	said := openai.AssistantMessage(r.text)
	for _, call := range choice.Message.ToolCalls {
		f := call.Function
		r.calls = append(r.calls, toolCall{id: call.ID, name: f.Name, args: []byte(f.Arguments)})
		said.OfAssistant.ToolCalls = append(said.OfAssistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{
			OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
				ID:       call.ID,
				Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: f.Name, Arguments: f.Arguments},
			},
		})
	}
	c.params.Messages = append(c.params.Messages, said)
	return r, nil
}
