package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/page"
	"specwarrant/internal/server"
	"specwarrant/internal/server/web/signin"
)

func sandboxCommand() *cobra.Command {
	var opts sandbox.Options
	var appURL string
	cmd := &cobra.Command{
		Use:   "sandbox",
		Short: "Run a local stand-in for GitHub, with the App attached",
		Long: `Run a local stand-in for GitHub, with the App attached, until SIGINT, SIGTERM or SIGHUP.

It serves git, REST, GraphQL and a web page on loopback. A user's token is the
login: owner, api-owner, dev, triager, outsider, agent or dependabot.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := settingsOf(cmd)
			if err != nil {
				return err
			}
			opts.Log, err = server.NewLog(settings, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			if appURL != "" || opts.Bare {
				return runSandboxAlone(cmd, opts, appURL)
			}
			r, err := harness.Start(cmd.Context(), harness.Options{Sandbox: opts, Environ: os.Environ()})
			if err != nil {
				return err
			}
			return errors.Join(hostSandbox(cmd, r.Server, "The App is attached, at "+r.AppURL()), r.Close())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Listen, "listen", "127.0.0.1:7700", "the loopback `ADDR` to listen on")
	flags.StringVar(&opts.Dir, "data", "specwarrant-sandbox", "the folder, `DIR`, for the repositories and the attached App's data")
	flags.StringVar(&appURL, "app-url", "", "leave the App out, send webhooks to `URL`, and write DIR/app.env for specwarrant serve")
	flags.BoolVar(&opts.Bare, "bare", false, "start with no App and no ruleset, to try setup, install and protect")
	flags.BoolVar(&opts.InMemory, "in-memory", false, "keep the repositories in memory, and serve no git")
	cmd.MarkFlagsMutuallyExclusive("app-url", "bare")
	return cmd
}

func runSandboxAlone(cmd *cobra.Command, opts sandbox.Options, appURL string) (err error) {
	box, err := sandbox.New(opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	page.Mount(box)
	if opts.Bare {
		return hostSandbox(cmd, box, "To register an App: SPECWARRANT_GITHUB_URL="+box.URL()+" specwarrant serve")
	}
	if err := box.SetAppURL(appURL); err != nil {
		return err
	}
	box.SetCallbacks(strings.TrimSuffix(strings.TrimRight(appURL, "/"), "/webhook") + signin.CallbackPath)
	env, err := box.WriteAppEnv()
	if err != nil {
		return err
	}
	return hostSandbox(cmd, box, "The App's settings are in "+env)
}

// hostSandbox says where a sandbox is, and waits for the signal to stop.
func hostSandbox(cmd *cobra.Command, box *sandbox.Server, aboutApp string) (err error) {
	var out screen
	out.linef("The sandbox is at %s", box.URL())
	out.linef("%s", aboutApp)
	if gh, problem := box.ServeGH(); problem != nil {
		out.linef("gh cannot reach this sandbox: %v", problem)
	} else {
		defer func() { err = errors.Join(err, gh.Close()) }()
		out.linef("To use gh, set GH_CONFIG_DIR to %s", gh.ConfigDir)
	}
	if err := out.show(cmd.OutOrStdout()); err != nil {
		return err
	}
	<-cmd.Context().Done()
	return nil
}
