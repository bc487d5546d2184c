package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"specwarrant/config"
	"specwarrant/internal/github"
	"specwarrant/internal/local/doctor"
	"specwarrant/internal/server/setup"
)

func protectCommand() *cobra.Command {
	var appID int64
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "protect OWNER/REPO [--dry-run]",
		Short: "Require the check on a repository's default branch, pinned to this App",
		Long: `Protect creates the ruleset "` + doctor.RulesetName + `". If that exists, it is made
active and pinned again, and whatever else it holds is kept. Running it twice
changes nothing.

The ruleset lets nobody bypass it, so it also stops direct pushes by admins and
release bots. Install the App and push a policy ("specwarrant init") first.

It needs an admin's token: $GH_TOKEN, $GITHUB_TOKEN, or what "gh auth token"
prints. GitHub's address is $GITHUB_API_URL, or else the server's.
For an Enterprise Server, $GH_ENTERPRISE_TOKEN comes first.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := github.ParseRepository(args[0])
			if err != nil {
				return err
			}
			settings, err := appSettings(cmd, appID)
			if err != nil {
				return err
			}
			if settings.AppID == 0 {
				return errors.New("the App's id is not known; give --app-id, set SPECWARRANT_APP_ID, " +
					"or name the server's data folder with --data")
			}
			if dryRun {
				set, err := doctor.Ruleset(settings.AppID)
				if err != nil {
					return err
				}
				return printJSON(cmd.OutOrStdout(), set)
			}
			at, err := locateGitHub(settings.GitHubURL)
			if err != nil {
				return err
			}
			return protect(cmd, at, name, settings.AppID)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the ruleset as JSON, and call nothing")
	addAppFlags(cmd, &appID)
	return cmd
}

func addAppFlags(cmd *cobra.Command, appID *int64) {
	cmd.Flags().Int64Var(appID, "app-id", 0, "the App's numeric `ID` (default: $SPECWARRANT_APP_ID, or the one in the data folder)")
	addDataFlag(cmd)
}

// appSettings are the server's, with any credentials that the setup page stored.
func appSettings(cmd *cobra.Command, appID int64) (config.Settings, error) {
	settings, err := settingsOf(cmd)
	if err != nil {
		return settings, err
	}
	if cmd.Flags().Changed("app-id") && appID <= 0 {
		return settings, errors.New("--app-id must be above 0; copy the App ID from the App's settings page")
	}
	settings.AppID = cmp.Or(appID, settings.AppID)
	return setup.WithCredentials(settings)
}

func protect(cmd *cobra.Command, at github.Endpoints, name github.Repository, appID int64) error {
	caller, err := signIn(cmd.Context(), at, true)
	if err != nil {
		return err
	}
	defer caller.Close()
	about, err := caller.Repo(name).About(cmd.Context())
	var outcome string
	if err == nil {
		outcome, err = doctor.Protect(cmd.Context(), caller.Repo(about.Repo), about.DefaultBranch, appID)
	}
	switch {
	case errors.Is(err, github.ErrToken):
		return errBadToken
	case github.NeedsPaidPlan(err):
		return fmt.Errorf("%s is private and on GitHub's Free plan, which has no rulesets there; "+
			"move its owner to Pro, Team or Enterprise, or make it public", name)
	case github.UnknownApp(err):
		return fmt.Errorf("GitHub pins a check only to an App that is installed; check the id, and install App %d on %s first", appID, name)
	case github.Denied(err):
		return fmt.Errorf("%w; check the name, and use the token of an admin of %s", err, name)
	case err != nil:
		return err
	}
	var out screen
	out.linef("%s of %s requires the check from App %d (ruleset %q: %s).",
		about.DefaultBranch, about.Repo, appID, doctor.RulesetName, outcome)
	if outcome == "created" {
		out.linef("GitHub now refuses direct pushes to %s, from admins and release bots too.", about.DefaultBranch)
		out.linef("To let one through, add it to the ruleset's bypass list. It can then merge past the check as well.")
	}
	if doctor.LacksPolicy(cmd.Context(), caller.Repo(about.Repo)) {
		out.linef("Warning: %s has no policy. Run `specwarrant init`, and merge what it writes through a pull request.", about.Repo)
	}
	out.linef("Next: run `specwarrant doctor %s`.", about.Repo)
	return out.show(cmd.OutOrStdout())
}
