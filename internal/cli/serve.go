package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"specwarrant/config"
	"specwarrant/internal/github"
	"specwarrant/internal/server"
	"specwarrant/internal/server/setup"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the GitHub App",
		Long: `Run the GitHub App until SIGINT, SIGTERM or SIGHUP. Its webhook endpoint is /webhook.

With no credentials, it first prints the link to a setup page, which registers
the App on GitHub and stores its credentials in the data folder.

Settings come from SPECWARRANT_* environment variables: see docs/reference.md.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := settingsOf(cmd)
			if err != nil {
				return err
			}
			log, err := server.NewLog(settings, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			if err := serve(cmd, settings, log); !errors.Is(err, server.ErrNoCredentials) {
				return err
			}
			settings.Listen, err = runSetup(cmd, settings, log)
			if err != nil || cmd.Context().Err() != nil {
				return err
			}
			return serve(cmd, settings, log)
		},
	}
	cmd.Flags().String("listen", "", "the `ADDR` to listen on (default: $SPECWARRANT_LISTEN, or 127.0.0.1:8080)")
	addDataFlag(cmd)
	return cmd
}

func serve(cmd *cobra.Command, settings config.Settings, log logrus.FieldLogger) error {
	filled, err := setup.WithCredentials(settings)
	if err != nil {
		return err
	}
	s, err := server.Start(cmd.Context(), filled, log)
	isStored := settings.AppID == 0 && filled.PrivateKey != settings.PrivateKey
	if isStored && (errors.Is(err, github.ErrCredentials) || errors.Is(err, github.ErrNotFound)) {
		return fmt.Errorf("%s does not accept App %d, which setup registered; if this machine's clock is right, "+
			"the App or its key was deleted, or a sandbox was killed before it saved them. To register a new one, %s",
			filled.GitHubURL, filled.AppID, setup.StartAgain(filled))
	}
	if err != nil {
		return err
	}
	return s.Wait()
}

// runSetup serves the setup page until it has stored an App's credentials or the
// command is stopped, and returns the address that it used.
func runSetup(cmd *cobra.Command, settings config.Settings, log logrus.FieldLogger) (string, error) {
	if err := server.Prepare(cmd.Context(), settings, log); err != nil {
		return "", err
	}
	page, err := setup.Open(cmd.Context(), settings, log)
	if err != nil {
		return "", err
	}
	var before, after screen
	before.linef("No GitHub App is set up yet. To register one, open this link. It admits one browser.")
	before.linef("  %s", page.Link())
	if settings.PublicURL != "" {
		before.linef("If that address does not lead here, start the link with %s instead.", page.LocalURL())
	}
	if err := before.show(cmd.OutOrStdout()); err != nil {
		return "", errors.Join(err, page.Close())
	}
	done, err := page.Wait(cmd.Context())
	if err != nil || done.File == "" {
		return "", err
	}
	after.linef("The App is registered, and its credentials are in %s", done.File)
	after.linef("Install it: %s", done.InstallURL)
	after.linef("Then write a policy, and push it: specwarrant init")
	after.linef("Then require its check: specwarrant protect OWNER/REPO")
	after.linef("Then see what waits on whom, in the inbox: %s/", cmp.Or(strings.TrimRight(settings.PublicURL, "/"), page.LocalURL()))
	return page.Addr(), after.show(cmd.OutOrStdout())
}

func addDataFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().String("data", "", "the server's data folder, `DIR` (default: $SPECWARRANT_DATA, or specwarrant-data)")
}

// settingsOf reads the server's settings. --listen and --data, where the command has them, come first.
func settingsOf(cmd *cobra.Command) (config.Settings, error) {
	environ := os.Environ()
	for flag, name := range map[string]string{"listen": "SPECWARRANT_LISTEN", "data": "SPECWARRANT_DATA"} {
		if f := cmd.Flag(flag); f != nil && f.Changed {
			environ = append(environ, name+"="+f.Value.String())
		}
	}
	return config.LoadSettings(environ)
}
