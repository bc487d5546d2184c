package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"specwarrant/internal/server/web/inbox"
	"specwarrant/internal/server/web/layout"
)

const serverVariable = "SPECWARRANT_SERVER"

func inboxCommand() *cobra.Command {
	var (
		server, repo, team, state string
		asJSON                    bool
	)
	cmd := &cobra.Command{
		Use:   "inbox [--server URL] [--json]",
		Short: "List the open pull requests, and who each waits for",
		Long: `Inbox prints the server's inbox: the open pull requests of the repositories that
you can read, those that wait for your approval or review first.

It finds your GitHub token as status does, and sends it to the server that you name,
over https or to this machine. The server asks GitHub what the token may read, and
does not store it.

It exits 0 when it has printed the list, even an empty one, and 2 when it could not.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			address, err := serverAddress(cmp.Or(server, os.Getenv(serverVariable)))
			if err != nil {
				return err
			}
			at, _, err := locate(cmd.Context())
			if err != nil {
				return err
			}
			token, err := findToken(cmd.Context(), at, os.Getenv("GITHUB_API_URL") != "")
			if err != nil {
				return err
			}
			listing, err := inboxClient{address, token}.all(cmd.Context(), url.Values{"repo": {repo}, "team": {team}, "state": {state}})
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), listing)
			}
			return describeInbox(listing, cmp.Or(repo, team, state) != "").show(cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&server, "server", "", "the `URL` of your specwarrant server (default: $"+serverVariable+")")
	flags.StringVar(&repo, "repo", "", "list only this `OWNER/REPO`")
	flags.StringVar(&team, "team", "", "list only what waits for this `ORG/TEAM`")
	flags.StringVar(&state, "state", "", "list only this `STATE`: "+strings.Join(inbox.States(), ", "))
	flags.BoolVar(&asJSON, "json", false, "print the whole list as JSON")
	return cmd
}

// serverAddress does not repeat what it refuses, which may hold a password.
func serverAddress(given string) (*url.URL, error) {
	if given == "" {
		return nil, errors.New("name your specwarrant server with --server URL, or in " + serverVariable)
	}
	u, err := url.Parse(given)
	if err != nil || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the server's address must look like https://specwarrant.example.com")
	}
	if !authentic(u) {
		return nil, fmt.Errorf("%s is sent your token, so its address must start with https:// unless it is on this machine", u.Host)
	}
	return u, nil
}

func describeInbox(l inbox.Listing, filtered bool) *screen {
	out := &screen{}
	switch {
	case len(l.Pulls) > 0:
		out.linef("%s, %d waiting for %s.", layout.Count(l.Total, "open pull request", "open pull requests"), l.Mine, l.Login)
	case filtered:
		out.linef("No open pull request matches these filters.")
	default:
		out.linef("No open pull request in the repositories that %s can read.", l.Login)
	}
	describeMonth(out, l.Month)
	for i, p := range l.Pulls {
		if i == 0 || p.Group != l.Pulls[i-1].Group {
			out.linef("\n%s", p.Group)
		}
		notes := []string{p.State.Label()}
		if !p.Since.IsZero() {
			notes[0] += " for " + layout.Span(time.Since(p.Since))
		}
		if p.Author != "" {
			notes = append(notes, "by "+p.Author)
		}
		if p.Draft {
			notes = append(notes, "draft")
		}
		if p.Observe {
			notes = append(notes, "observe mode")
		}
		out.linef("  %s", strings.TrimSpace(fmt.Sprintf("%s#%d  %s", p.Repo, p.Number, p.Title)))
		out.linef("    %s", strings.TrimSpace(strings.Join(notes, ", ")+"  "+p.URL))
	}
	return out
}

func describeMonth(out *screen, m *inbox.Month) {
	if m == nil {
		out.linef("The figures of the last 30 days are not ready.")
		return
	}
	out.linef("Last 30 days: %s, %s, %d no-spec.",
		layout.Count(m.Overrides, "override", "overrides"), layout.Count(m.Waivers, "waiver", "waivers"), m.NoSpec)
	if m.Approvals > 0 {
		out.linef("Time from opening to the first approved spec: %s (median of %d).", layout.Span(m.Median()), m.Approvals)
	}
	if m.Observed > 0 {
		out.linef("Observe mode would have blocked %d of %s.", m.WouldBlock, layout.Count(m.Observed, "merge", "merges"))
	}
}
