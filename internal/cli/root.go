// Package cli is the specwarrant command line. Every command exits 0 for yes,
// 1 for no, and 2 when it could not tell or was used wrongly.
package cli

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// errNo makes a command exit 1. Alone it prints nothing, as the command has
// already said why; wrapped, the whole error is printed.
var errNo = errors.New("no")

// version is set by the linker: -X specwarrant/internal/cli.version=v1.2.3.
var version string

// Main runs a command line, given without the program's name, and returns its
// exit code. A signal to stop ends the command's context.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, release := untilStopped()
	defer release()

	root := rootCommand()
	// Given nil, cobra would read os.Args.
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if err.Error() != errNo.Error() {
		// With stderr gone, the exit code is all that is left to say it with.
		_, _ = fmt.Fprintln(stderr, "specwarrant:", printable(err.Error()))
	}
	if errors.Is(err, errNo) {
		return 1
	}
	return 2
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "specwarrant",
		Short: "Merge code only when its spec is approved and its criteria are covered",
		Long: `specwarrant is a GitHub App with one required check, and the same check for a checkout.

Exit codes: 0 yes, 1 no, 2 could not tell or wrong usage.`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		checkCommand(), proveCommand(), routeCommand(), specCommand(), hookCommand(), citeCommand(), reviewCommand(), verifyCommand(),
		traceCommand(), initCommand(), replayCommand(), schemaCommand(), keysCommand(),
		auditCommand(), backupCommand(), restoreCommand(), recoveryCommand(),
		statusCommand(), waitCommand(), inboxCommand(), protectCommand(), doctorCommand(),
		serveCommand(), sandboxCommand(), demoCommand(),
	)
	return root
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
