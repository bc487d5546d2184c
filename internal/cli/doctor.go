package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"specwarrant/config"
	"specwarrant/internal/github"
	"specwarrant/internal/local/doctor"
	"specwarrant/internal/server"
	"specwarrant/internal/server/setup"
	"specwarrant/internal/server/web/signin"
)

func doctorCommand() *cobra.Command {
	var appID int64
	cmd := &cobra.Command{
		Use:   "doctor [OWNER | OWNER/REPO]",
		Short: "Find what keeps the check from running or from blocking, and say how to fix it",
		Long: `Doctor looks at the App's permissions, events, installations and webhook
deliveries. Given a repository, it also looks at the policy, CODEOWNERS, whether
the check is required and pinned to this App, who can bypass it, whether the
App has the permissions that the policy needs, and whether the App's commit would
undo a review. Given an owner, it does so for each repository that the App is
installed on there. It changes nothing.

It reads the App with the server's settings or data folder, and the rules with an
admin's token: $GH_TOKEN, $GITHUB_TOKEN, or what "gh auth token" prints. With only
one of the two, it says what it could not tell. GitHub's address is
$GITHUB_API_URL, or else the server's.
For an Enterprise Server, $GH_ENTERPRISE_TOKEN comes first.

It exits 1 if it finds a problem, or else 2 if it could not tell something.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var repo github.Repository
			if len(args) > 0 {
				repo, err = github.ParseOwnerOrRepository(args[0])
				if err != nil {
					return err
				}
			}
			settings, err := appSettings(cmd, appID)
			if err != nil {
				return err
			}
			findings, err := examine(cmd, settings, repo)
			if err != nil {
				return err
			}
			var out screen
			count := map[doctor.State]int{}
			for _, f := range findings {
				count[f.State]++
				if out.linef("%-14s  %s", f.State, f.Message); f.Fix != "" {
					out.linef("%-14s  Fix: %s", "", f.Fix)
				}
			}
			// Without the App's key these are not the server's settings, and say nothing of its pages.
			if advice := signin.WhyOff(settings); advice != "" && hasAppKey(settings) {
				out.linef("%-14s  With these settings the pages are off. The check does not need them.", "note")
				out.linef("%-14s  %s", "", advice)
			}
			if repo.Owner == "" {
				out.linef("\nFor a repository's rules and files, run `specwarrant doctor OWNER/REPO`. For all, give OWNER alone.")
			}
			switch err := out.show(cmd.OutOrStdout()); {
			case err != nil:
				return err
			case count[doctor.Problem] > 0:
				return errNo
			case count[doctor.Unknown] > 0:
				return fmt.Errorf("found no problem, but could not tell %d of %d things", count[doctor.Unknown], len(findings))
			}
			return nil
		},
	}
	addAppFlags(cmd, &appID)
	return cmd
}

func hasAppKey(settings config.Settings) bool {
	return settings.AppID != 0 && (settings.PrivateKey != "" || settings.PrivateKeyFile != "")
}

// examine goes on without the App's key or the user's token, since each alone answers some questions.
func examine(cmd *cobra.Command, settings config.Settings, repo github.Repository) ([]doctor.Finding, error) {
	at, err := locateGitHub(settings.GitHubURL)
	if err != nil {
		return nil, err
	}
	settings.GitHubURL = at.Web
	access := doctor.Access{Settings: settings, StartAgain: setup.StartAgain(settings)}
	if hasAppKey(settings) {
		log, err := server.NewLog(settings, cmd.ErrOrStderr())
		if err != nil {
			return nil, err
		}
		access.App, err = server.GitHubApp(settings, log, nil)
		if err != nil {
			return nil, err
		}
		defer access.App.Close()
	}
	if repo.Owner != "" {
		access.User, err = signIn(cmd.Context(), at, true)
		if err == nil {
			defer access.User.Close()
		} else if !errors.Is(err, errNoToken) {
			return nil, err
		}
	}
	return doctor.Examine(cmd.Context(), access, repo), cmd.Context().Err()
}
