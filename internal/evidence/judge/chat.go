package judge

import (
	"context"
	"errors"
)

// chat is one conversation with a model, in its maker's wire format.
type chat interface {
	// send adds a message and returns the model's answer of at most maxOutput
	// tokens. The reply's usage is set even with an error.
	send(ctx context.Context, m message, maxOutput int64) (reply, error)
}

// message is our side of a turn: a result for each call, then any text.
type message struct {
	results []toolResult
	text    string
}

type toolResult struct{ id, text string }

type reply struct {
	text  string
	calls []toolCall
	usage usage
}

type toolCall struct {
	id, name string
	args     []byte
}

var (
	errRefused    = errors.New("the model refused to answer")
	errTruncated  = errors.New("the model's answer was cut off")
	errWindowFull = errors.New("the model's answer was cut off at the end of its context window; use a model with a larger one")
	errJunk       = errors.New("the model's server sent something that is not an answer")
	errOversized  = errors.New("the model's answer is too large")
)
