package judge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// openAIChats picks between OpenAI's two APIs. It builds their services alone,
// because the SDK's client would add the environment's keys, headers and base URL.
func openAIChats(model string, c Config, e endpoint) func(prompt) chat {
	options := []option.RequestOption{option.WithEnvironmentProduction(), option.WithHTTPClient(e.wire), option.WithMaxRetries(0)}
	if e.base != "" {
		options = append(options, option.WithBaseURL(e.base))
	}
	switch {
	case c.APIKey == "":
	case e.keyHeader == bearerHeader:
		options = append(options, option.WithAPIKey(c.APIKey))
	default:
		options = append(options, option.WithHeader(e.keyHeader, c.APIKey))
	}
	responses, completions := responsesChats(model, c, options), completionsChats(model, c, options)
	switch {
	case c.API == Responses:
		return responses
	case c.API == ChatCompletions || !e.servesResponses:
		return completions
	}
	return func(p prompt) chat { return &eitherChat{chat: responses(p), spare: completions(p)} }
}

// eitherChat turns to Chat Completions if the Responses API refuses the opening
// request. Some models, Azure regions and restricted keys have only the former.
type eitherChat struct{ chat, spare chat }

func (c *eitherChat) send(ctx context.Context, m message, maxOutput int64) (reply, error) {
	spare := c.spare
	c.spare = nil
	r, err := c.chat.send(ctx, m, maxOutput)
	if spare == nil || !isRefusedRequest(err) {
		return r, err
	}
	c.chat = spare
	r, second := spare.send(ctx, m, maxOutput)
	if isRefusedRequest(second) && second.Error() != err.Error() {
		return r, fmt.Errorf("%w. Through Chat Completions, %w", err, second)
	}
	return r, second
}

func isRefusedRequest(err error) bool {
	_, passing := errors.AsType[*Outage](err)
	refused, ok := errors.AsType[*serverError](err)
	return ok && !passing && refused.status/100 == 4
}

func (t tool) openAISchema() openai.FunctionParameters {
	return openai.FunctionParameters{"type": "object", "properties": json.RawMessage(t.properties), "required": t.required}
}
