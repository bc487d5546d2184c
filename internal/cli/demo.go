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
otherwise.`,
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
			r, err := harness.Start(cmd.Context(),
				harness.Options{Sandbox: sandbox.Options{Dir: filepath.Join(o.Dir, "data"), Listen: listen}})
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, r.Close()) }()

			ctx, cancel := context.WithTimeout(cmd.Context(), demoTimeout)
			defer cancel()
			o.Print("The App, its commands and git are real here. GitHub is a local stand-in.")
			if err := demo.Play(ctx, r, o); err != nil {
				return refusedError(err.Error())
			}
			if !serve {
				o.Print("\nEvery step went as it should. To click through one yourself: specwarrant demo --serve")
				return nil
			}
			url, err := demo.Propose(ctx, r, o)
			if err != nil {
				return err
			}
			o.Print("\nAnother spec awaits your approval at " + url + "\nCtrl-C stops the sandbox and removes its files.")
			<-cmd.Context().Done()
			return nil
		},
	}
	cmd.Flags().BoolVar(&serve, "serve", false, "leave the sandbox running, with a spec to approve on its page")
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:7700", "with --serve, the loopback `ADDR` to listen on")
	return cmd
}
