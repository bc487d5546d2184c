package cli

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"specwarrant/internal/local/hook"
)

// hookTimeout is well inside Claude Code's own, after which the edit would go ahead.
const hookTimeout = 20 * time.Second

func hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook",
		Short: "Claude Code's PreToolUse hook: block edits that need an approved spec",
		Long: `Hook reads a tool call on standard input. It exits 2, with the next step on
standard error, for an edit to an approve-route file without a valid warrant, an
edit to code while the scope is paused or ended, an edit to a claim's signed
fields, and on any error of its own. Otherwise it exits 0. On a branch with no
spec it only warns under a rule that has no_spec, min_lines or changes.

The hook is a courtesy. The required check is the lock.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The process ends within milliseconds, so collecting its few megabytes only delays the edit.
			debug.SetGCPercent(1000)
			ctx, cancel := context.WithTimeout(cmd.Context(), hookTimeout)
			defer cancel()
			var warning string
			if err := hook.Run(ctx, cmd.InOrStdin(), time.Now(), func(text string) { warning = text }); err != nil || warning == "" {
				return err
			}
			var out screen
			out.linef("Warning: %s", warning)
			// Claude Code passes on to the model only the JSON of a hook that lets the edit through.
			answer := hookAnswer{Output: hookOutput{Event: "PreToolUse", Context: warning}}
			return errors.Join(out.show(cmd.ErrOrStderr()), printJSON(cmd.OutOrStdout(), answer))
		},
	}
}

// hookAnswer holds no decision, so that the user's own permissions still apply to the edit.
type hookAnswer struct {
	Output hookOutput `json:"hookSpecificOutput"`
}

type hookOutput struct {
	Event   string `json:"hookEventName"`
	Context string `json:"additionalContext"`
}
