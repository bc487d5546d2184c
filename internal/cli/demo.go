package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/demo"
	"specwarrant/internal/sandbox/harness"
)

// demoTimeout ends a story that is stuck. One that works takes seconds.
const demoTimeout = 3 * time.Minute

func demoCommand() *cobra.Command {
	var serve bool
	var listen string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Play the whole story against a sandbox, with no account or network",
		Long: `Demo takes one pull request from spec to merge, with real git, the real App and
a local stand-in for GitHub, in a temporary folder. It exits 1 if a step goes
otherwise. With --serve it plays a team's week instead, and leaves the App's
pages running.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if _, err := exec.LookPath("git"); err != nil {
				return errors.New("the demo needs git; install it, or put it on PATH")
			}
			if !serve {
				listen = ""
			}
			o := demo.Options{Print: func(line string) { cmd.Println(printable(line)) }}
			o.Program, err = os.Executable()
			if err != nil {
				return err
			}
			o.Dir, err = os.MkdirTemp("", "specwarrant-demo-")
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(o.Dir)) }()
			var clock demo.Clock
			r, err := harness.Start(cmd.Context(), harness.Options{
				Sandbox: sandbox.Options{Dir: filepath.Join(o.Dir, "data"), Listen: listen, Now: clock.Now}, LinkPages: serve,
			})
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, r.Close()) }()

			ctx, cancel := context.WithTimeout(cmd.Context(), demoTimeout)
			defer cancel()
			if serve {
				o.Print("Inbox: " + r.AppURL() + "/")
				o.Print("")
			}
			o.Print("The App, its commands and git are real here. GitHub is a local stand-in.")
			if !serve {
				if err := demo.Play(ctx, r, o); err != nil {
					return refusedError(err.Error())
				}
				o.Print("\nEvery step went as it should. To click through a team's week yourself: specwarrant demo --serve")
				return nil
			}
			o.Print("Playing a team's week. Its people, its judge and its CI are scripted: no test or model is run.")
			url, err := demo.PlayWeek(ctx, r, &clock, o.Dir)
			if err != nil {
				return refusedError(err.Error())
			}
			o.Print("")
			o.Print("Ready. Open the inbox, and sign in as owner.")
			o.Print("Approve and merge on the stand-in. A spec awaits you at " + url)
			o.Print("Ctrl-C stops the sandbox and removes its files.")
			<-cmd.Context().Done()
			return nil
		},
	}
	cmd.Flags().BoolVar(&serve, "serve", false, "leave the App and the sandbox running, with a week of work in the inbox")
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:7700", "with --serve, the loopback `ADDR` to listen on")
	return cmd
}
