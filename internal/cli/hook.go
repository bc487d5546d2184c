package cli

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"specwarrant/internal/local/hook"
)

// hookTimeout is well inside the agents' own, after which the edit would go ahead.
const hookTimeout = 20 * time.Second

func hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook",
		Short: "A coding agent's hook: block edits that need an approved spec",
		Long: `Hook reads a tool call of Claude Code, Copilot, Codex, Gemini CLI, Cursor or Kiro
on standard input. It blocks an edit to an approve-route file without a valid
warrant, an edit to code while the scope is paused or ended, an edit to a claim's
signed fields, and on any error of its own. On a branch with no spec it only warns
under a rule that has no_spec, min_lines or changes.

To block, it exits 2 with the next step on standard error. For Copilot and Cursor
it exits 0 and prints the refusal as JSON. Otherwise it exits 0.

The hook is a courtesy. The required check is the lock.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The process ends within milliseconds, so collecting its few megabytes only delays the edit.
			debug.SetGCPercent(1000)
			ctx, cancel := context.WithTimeout(cmd.Context(), hookTimeout)
			defer cancel()
			answer := hook.Run(ctx, cmd.InOrStdin(), time.Now())
			var out screen
			if answer.Warning != "" {
				out.linef("Warning: %s", answer.Warning)
			}
			err := errors.Join(answer.Err, out.show(cmd.ErrOrStderr()))
			if err != nil || answer.Reply == (hook.Reply{}) {
				return err
			}
			return printJSON(cmd.OutOrStdout(), answer.Reply)
		},
	}
}
