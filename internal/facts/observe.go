package facts

import (
	"context"

	"specwarrant/gate"
)

// An Observer is told of each complete decision, and of the facts that led to it.
// It must not keep the facts, since their maps are filled in further afterwards.
type Observer func(gate.Facts, gate.Decision)

type observerKey struct{}

// WithObserver attaches an observer to the work that is done under the returned context.
func WithObserver(ctx context.Context, observe Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, observe)
}

// Observe tells the context's observer, if it has one.
func Observe(ctx context.Context, f gate.Facts, d gate.Decision) {
	if observe, ok := ctx.Value(observerKey{}).(Observer); ok {
		observe(f, d)
	}
}
