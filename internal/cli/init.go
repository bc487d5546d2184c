package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"specwarrant/config"
	"specwarrant/internal/local/checkout"
	"specwarrant/internal/local/scaffold"
	"specwarrant/internal/record/warrant"
)

func initCommand() *cobra.Command {
	var keyFile, appURL string
	var o scaffold.Options
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Set this repository up: a starter policy, the agent's hook and instructions, and a workflow for proofs",
		Long: `Init looks for the repository's languages, public surface, spec tool and test
runner. It writes a policy that asks for a code review by default, and for an
approved spec on features, the public API, migrations and the like, where a
reviewer can still grant no-spec. It adds a section to AGENTS.md, and marks
coverage files as generated in .gitattributes. It warns of each file that git
would ignore.

It adds the hook to the settings of Claude Code and of each other agent whose
files it finds, or only to those of the agents named with --agent.

With --action, where it finds tests for go test, pytest, Vitest or Jest, it writes
a workflow that runs "specwarrant prove", and a new policy asks for that proof.

It never changes a policy or a workflow that exists, and running it again changes
nothing.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			repo, err := checkout.Open(ctx, ".")
			if err != nil {
				return err
			}
			switch {
			case keyFile != "":
				o.Keys, err = readKeys(keyFile)
			case appURL != "":
				o.Keys, err = fetchKeys(ctx, appURL)
			}
			if err == nil && !cmd.Flags().Changed("solo") {
				o.Solo, err = scaffold.Lone(ctx, repo)
			}
			if err != nil {
				return err
			}
			res, err := scaffold.Write(ctx, repo, o)
			if err != nil {
				return err
			}
			return describeInit(res, o).show(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&keyFile, "key", "", "`FILE` with the App's public keys")
	cmd.Flags().StringVar(&appURL, "app-url", "", "`URL` of the running App, to fetch its public keys from")
	cmd.Flags().BoolVar(&o.Solo, "solo", false, "let a lone maintainer approve their own work "+
		"(default: if history and CODEOWNERS show one person)")
	cmd.Flags().StringVar(&o.Action, "action", "", "`LOCATION` of your copy of specwarrant's source, for the workflow: "+
		"OWNER/REPO@REF, or ./FOLDER in this repository")
	cmd.Flags().StringSliceVar(&o.Agents, "agent", nil, "`NAME` of an agent to add the hook to, which may be repeated: "+
		strings.Join(scaffold.AgentNames(), ", "))
	cmd.MarkFlagsMutuallyExclusive("key", "app-url")
	return cmd
}

func describeInit(res scaffold.Result, o scaffold.Options) *screen {
	var out screen
	found := func(what string, names []string, otherwise string) {
		out.linef("%-15s %s", what+":", cmp.Or(strings.Join(names, ", "), otherwise))
	}
	found("Languages", res.Languages, "none recognized")
	found("Public surface", res.Surface, "none found")
	found("Spec tool", res.SpecTools, "none, so specs go in specs/")
	found("Test runner", res.Tools, "none that `specwarrant prove` can run")
	found("Agents", res.Agents, "none")
	out.linef("")
	for _, step := range res.Steps {
		out.linef("%-8s %s", step.Outcome, step.Path)
	}
	describeIgnored(&out, res.Ignored)
	for _, note := range res.AgentNotes {
		out.linef("\n%s", note)
	}
	if len(res.Unlisted) > 0 {
		out.linef("\nThe policy exists, and would take some specs for code. Add to `specs` in %s:", config.PolicyPath)
	}
	for _, pattern := range res.Unlisted {
		out.linef("  - %q", pattern)
	}
	if res.NewPolicy && o.Solo {
		out.linef("\nThe policy is for a lone maintainer, who approves their own work with the check's buttons.")
		out.linef("For a team, remove allow_self and signals from it, and set second_person.")
	} else if res.NewPolicy {
		out.linef("\nThe policy is for a team: nobody can approve their own work, or be the only judge of their agent's.")
		out.linef("If you are the only one with write access, delete it and run `specwarrant init --solo`.")
	}
	untrusted := slices.DeleteFunc(slices.Clone(o.Keys), func(key string) bool { return slices.Contains(res.Keys, key) })
	switch {
	case len(untrusted) > 0:
		out.linef("\nThe policy exists, and lacks the App's key. Add to `keys` in %s:", config.PolicyPath)
		for _, key := range untrusted {
			out.linef("  - %q", key)
		}
	case len(res.Keys) == 0:
		out.linef("\nThe policy has no key, so the hook cannot see an approval.")
		out.linef("Add what `specwarrant keys` prints on the App's server to `keys` in %s.", config.PolicyPath)
	}
	describeProving(&out, res, o)
	if res.NewPolicy {
		out.linef("\nNext: read the policy, try it with `specwarrant replay`, and merge these files into the default branch.")
	}
	return &out
}

func describeIgnored(out *screen, ignored []scaffold.Ignored) {
	if len(ignored) > 0 {
		out.linef("")
	}
	for _, file := range ignored {
		if file.Kind == "" {
			out.linef("Warning: git ignores %s, so nobody else would get it. Add it with `git add --force`.", file.Path)
		} else {
			out.linef("Warning: git ignores %s such as %s, so the App would never see them. "+
				"Remove the line that `git check-ignore -v` names for that path.", file.Kind, file.Path)
		}
	}
}

// describeProving says whether CI will prove the tests, or what is left to do for that.
func describeProving(out *screen, res scaffold.Result, o scaffold.Options) {
	tools := strings.Join(res.Tools, ", ")
	switch {
	case tools == "":
		if o.Action != "" {
			out.linef("\nNo workflow was written, as no tests for go test, pytest, Vitest or Jest were found.")
		}
		return
	case o.Action == "" && res.Proven:
		return
	case o.Action == "":
		out.linef("\nFound tests for %s. The action that proves them in CI is not published, so to use it:", tools)
		out.linef("- Put specwarrant's source in a repository that your workflows can read, or in a folder of this one.")
		out.linef("- Run `specwarrant init --action OWNER/REPO@REF`, or `--action ./FOLDER`.")
	default:
		out.linef("\nThe workflow proves the tests for %s. What is left to do:", tools)
		out.linef("- Add to it any packages, services and settings that your tests need.")
	}
	for _, gap := range res.Gaps {
		out.linef("- %s", gap)
	}
	if !res.Proven {
		out.linef("- Then set `coverage: {proven: true}` in %s.", config.PolicyPath)
	}
}

// fetchKeys asks a running App for its public keys.
func fetchKeys(ctx context.Context, appURL string) (keys []string, err error) {
	u, err := url.Parse(appURL)
	if err != nil || !authentic(u) {
		return nil, fmt.Errorf("--app-url %q must start with https://, unless the App runs on this machine", appURL)
	}
	u.Path = strings.TrimSuffix(u.Path, "/") + "/.well-known/specwarrant/keys.json"
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	client := http.Client{
		Timeout: 15 * time.Second,
		// Only the host that the user named may say which keys to trust.
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > 3 || next.URL.Hostname() != u.Hostname() || !authentic(next.URL) {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, fmt.Errorf("fetch the App's keys: %w", err)
	}
	defer func() { err = errors.Join(err, resp.Body.Close()) }()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s; --app-url is the address at which `specwarrant serve` is reached",
			u.Redacted(), resp.Status)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxInput))
	if err == nil {
		keys, err = warrant.ParseKeys(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", u.Redacted(), err)
	}
	return keys, nil
}

// authentic reports whether nobody on the way to u could read or change what is sent.
func authentic(u *url.URL) bool {
	addr, err := netip.ParseAddr(u.Hostname())
	loopback := u.Hostname() == "localhost" || (err == nil && addr.IsLoopback())
	localHTTP := u.Scheme == "http" && loopback
	return u.Scheme == "https" || localHTTP
}
