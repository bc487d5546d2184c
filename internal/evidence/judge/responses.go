package judge

import (
	"context"
	"encoding/json"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
)

// responsesChat speaks OpenAI's Responses API. It asks the server to store
// nothing, so each request carries the whole conversation, with the reasoning encrypted.
type responsesChat struct {
	service *responses.ResponseService
	params  responses.ResponseNewParams
	// pending opens the next user message.
	pending string
}

func responsesChats(model string, c Config, options []option.RequestOption) func(prompt) chat {
	service := responses.NewResponseService(options...)
	return func(p prompt) chat {
		params := responses.ResponseNewParams{
			Model: model, Instructions: openai.String(instructions), Store: openai.Bool(false),
			Include:   []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent},
			Reasoning: openai.ReasoningParam{Effort: openai.ReasoningEffort(c.Effort)},
		}
		for _, t := range tools {
			// A strict schema can have no optional property.
			params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: &responses.FunctionToolParam{
				Name: t.name, Description: openai.String(t.description), Parameters: t.openAISchema(), Strict: openai.Bool(false),
			}})
		}
		return &responsesChat{service: &service, params: params, pending: p.change}
	}
}

func (c *responsesChat) add(item responses.ResponseInputItemUnionParam) {
	c.params.Input.OfInputItemList = append(c.params.Input.OfInputItemList, item)
}

func (c *responsesChat) send(ctx context.Context, m message, maxOutput int64) (reply, error) {
	for _, r := range m.results {
		result := responses.ResponseInputItemParamOfFunctionCallOutput(r.text)
		result.OfFunctionCallOutput.CallID = openai.String(r.id)
		c.add(result)
	}
	if m.text != "" {
		c.add(responses.ResponseInputItemParamOfMessage(c.pending+m.text, responses.EasyInputMessageRoleUser))
		c.pending = ""
	}
	c.params.MaxOutputTokens = openai.Int(maxOutput)
	res, err := c.service.New(ctx, c.params)
	if err != nil || res == nil {
		return reply{}, sdkFault(err)
	}
	u, cache := res.Usage, res.Usage.InputTokensDetails
	r := reply{usage: usage{
		input: u.InputTokens, cacheRead: cache.CachedTokens, cacheWrite: cache.CacheWriteTokens, output: u.OutputTokens,
	}}
	switch {
	case res.IncompleteDetails.Reason == "content_filter":
		return r, errRefused
	case res.Status == responses.ResponseStatusIncomplete:
		return r, errTruncated
	case res.Status != responses.ResponseStatusCompleted && res.Status != "":
		return r, errJunk
	}
	for _, item := range res.Output {
		switch item.Type {
		case "function_call":
			r.calls = append(r.calls, toolCall{id: item.CallID, name: item.Name, args: []byte(item.Arguments.OfString)})
		case "message":
			for _, part := range item.Content {
				if part.Type == "refusal" {
					return r, errRefused
				}
				r.text += part.Text
			}
		}
		c.add(param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(item.RawJSON())))
	}
	return r, nil
}
