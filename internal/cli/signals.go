package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// untilStopped returns a context that SIGINT, SIGTERM or SIGHUP ends. After that, SIGINT or SIGTERM kills.
func untilStopped() (ctx context.Context, release func()) {
	ctx, releaseHangup := context.Background(), func() {}
	// Under nohup the signal is ignored, and listening for it would undo that.
	if !signal.Ignored(syscall.SIGHUP) {
		// A terminal that closes sends it twice, once through its shell, so a second one must not kill.
		ctx, releaseHangup = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	ctx, releaseOthers := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, releaseOthers)
	return ctx, func() {
		releaseOthers()
		releaseHangup()
	}
}
