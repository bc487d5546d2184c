package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"specwarrant/internal/github"
)

// The pause between looks grows by a quarter each time that nothing has changed.
const firstPause, longestPause = 250 * time.Millisecond, 20 * time.Second

func waitCommand() *cobra.Command {
	var goal string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait [PR] [--for approval|pass] [--timeout D]",
		Short: "Wait until a pull request's spec is approved, or its check passes",
		Long: `Wait follows the check on a pull request's present head, through pushes, outages
and rate limits. On that pull request's branch, it also keeps the warrants, scopes
and no-spec for check and the hook. It goes on waiting while a scope is paused.

` + pullHelp + `

It exits 0 on approval, or on a pass. It exits 1 when more waiting would not help:
the spec is rejected, the author must act, the scope has ended, or the pull
request is closed. It exits 2 at the timeout.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			reached, known := map[string]func(checkStatus) *waitResult{"approval": approvalResult, "pass": passResult}[goal]
			if !known {
				return fmt.Errorf("--for takes approval or pass, not %q", goal)
			}
			if timeout < 0 {
				return errors.New("--timeout takes a time such as 30m, or 0 for no limit")
			}
			f, err := follow(cmd, args)
			if err != nil {
				return err
			}
			defer f.github.Close()
			ctx := cmd.Context()
			if timeout > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
				defer cancel()
			}
			// Progress is a courtesy, so losing it does not end the wait.
			end, err := f.await(ctx, reached, func(news string) {
				var out screen
				out.linef("Waiting: %s", news)
				_ = out.show(cmd.ErrOrStderr())
			})
			if err != nil {
				return err
			}
			return cmp.Or(end.say.show(cmd.OutOrStdout()), end.result)
		},
	}
	addRepoFlag(cmd)
	cmd.Flags().StringVar(&goal, "for", "approval", "the `GOAL`: approval or pass")
	cmd.Flags().DurationVar(&timeout, "timeout", time.Hour, "give up after this long; 0 never does")
	return cmd
}

// await looks until reached gives a result, and tells each change of what it waits for.
func (f *follower) await(ctx context.Context, reached func(checkStatus) *waitResult, tell func(string)) (*waitResult, error) {
	told, pause := "GitHub has not answered", firstPause
	var lastRun int64
	for {
		s, err := f.look(ctx)
		if _, final := errors.AsType[finalError](err); final && ctx.Err() == nil {
			return nil, err
		}
		news := cmp.Or(s.absent, s.run.Output.Title)
		if err != nil {
			news = err.Error()
		} else if end, err := s.conclude(reached); end != nil || err != nil {
			return end, err
		}
		pause = min(pause+pause/4, longestPause)
		if err == nil && s.run.ID != lastRun {
			lastRun, pause = s.run.ID, firstPause
		}
		if news != told && ctx.Err() == nil {
			told = news
			tell(news)
		}
		sleep := pause
		if limited, ok := errors.AsType[*github.RateLimited](err); ok {
			sleep = max(sleep, time.Until(limited.Until))
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w (%s); run `specwarrant wait` again to carry on", context.Cause(ctx), told)
		case <-time.After(sleep):
		}
	}
}

// conclude returns nothing while the wait should go on.
func (s checkStatus) conclude(reached func(checkStatus) *waitResult) (*waitResult, error) {
	if err := s.closedError(); err != nil {
		return nil, err
	}
	// A run with no route reports a fault or a cancelled result, and the App will replace it.
	if s.report.Route != "" {
		if end := reached(s); end != nil {
			return end, nil
		}
	}
	if s.pull.Merged {
		return nil, refusedError(fmt.Sprintf("#%d is merged, so there is nothing left to wait for", s.pull.Number))
	}
	return nil, nil
}
