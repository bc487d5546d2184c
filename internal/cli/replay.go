package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/local/checkout"
)

// replay is what `replay --json` prints.
type replay struct {
	Branch string `json:"branch"`
	Policy string `json:"policy"`
	// A change has one route and one outcome, and counts under every rule that applied to it.
	Routes   []share      `json:"routes"`
	Rules    []share      `json:"rules"`
	Outcomes []share      `json:"outcomes"`
	Actions  humanActions `json:"actions"`
	Changes  []replayed   `json:"changes"`
}

// humanActions compares the policy with plain CODEOWNERS, where every change takes one review.
type humanActions struct {
	Specwarrant int `json:"specwarrant"`
	Codeowners  int `json:"codeowners"`
}

var outcomes = []struct {
	outcome checkout.Outcome
	words   string
}{
	{checkout.Passed, "passed as they were, once approved"},
	{checkout.NeededNoSpec, "needed no-spec from a reviewer, or else a spec"},
	{checkout.NeededEvidence, "needed evidence or repairs for the spec that they had"},
	{checkout.NeededSpec, "needed a spec"},
}

type share struct {
	Name    string  `json:"name"`
	Changes int     `json:"changes"`
	Share   float64 `json:"share"`
}

type replayed struct {
	Commit  string           `json:"commit"`
	Subject string           `json:"subject"`
	Route   gate.Route       `json:"route"`
	Rules   []string         `json:"rules"`
	Outcome checkout.Outcome `json:"outcome"`
	Actions int              `json:"actions"`
}

func replayCommand() *cobra.Command {
	var last int
	var policyFile, branch string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Predict what a policy costs, from the routes and human actions of past changes",
		Long: `Replay treats each commit on the default branch's first-parent history as a pull
request, and routes it under the policy in the working tree. The commit's author
stands in for who pushed it. A repository's first commit is left out.

It counts the changes that would have passed as they were, needed no-spec, needed
evidence for their spec or needed a spec, and the human actions on the cheapest
way to merge them, beside the one review each that plain CODEOWNERS takes.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if last < 1 {
				return errors.New("--last must be at least 1")
			}
			ctx := cmd.Context()
			repo, err := checkout.Open(ctx, ".")
			if err != nil {
				return err
			}
			policy, source, err := policyOnDisk(repo, policyFile)
			if err != nil {
				return err
			}
			if policy == nil {
				policy, source = new(config.Merge(nil, nil)), "the default policy"
			}
			r := replay{Policy: source}
			if err := r.run(ctx, repo, *policy, branch, last, cmd.ErrOrStderr()); err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), r)
			}
			return r.describe().show(cmd.OutOrStdout())
		},
	}
	cmd.Flags().IntVar(&last, "last", 200, "how many changes to replay, `N`")
	cmd.Flags().StringVar(&policyFile, "policy", "", "policy `FILE` to try (default: the working tree's)")
	cmd.Flags().StringVar(&branch, "base", "", "`REF` whose history to replay (default: the default branch)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the shares and every change as JSON")
	return cmd
}

// policyOnDisk reads the named policy, or else the working tree's. It returns nil if none is named and the working tree has none.
func policyOnDisk(repo *checkout.Repo, name string) (p *gate.Policy, source string, err error) {
	file, err := parseInput(cmp.Or(name, filepath.Join(repo.Root, config.PolicyPath)), config.ReadPolicy)
	if name == "" && errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	}
	return new(config.Merge(nil, file)), cmp.Or(name, config.PolicyPath), err
}

func (r *replay) run(ctx context.Context, repo *checkout.Repo, p gate.Policy, branch string, last int, progress io.Writer) error {
	tip, err := repo.Resolve(ctx, branch)
	if errors.Is(err, checkout.ErrNoDefaultBranch) {
		return fmt.Errorf("%w; name one with --base", err)
	} else if err != nil {
		return err
	}
	landings, err := repo.History(ctx, tip.Commit, last)
	if err != nil {
		return err
	}
	if len(landings) == 0 {
		return fmt.Errorf("%s has no changes after its first commit; in a shallow clone, run `git fetch --unshallow`", tip.Name)
	}
	if f, ok := progress.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		progress = io.Discard
	}
	bar := progressbar.NewOptions(len(landings), progressbar.OptionSetWriter(progress),
		progressbar.OptionSetDescription("Replaying"), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish())
	err = repo.Replay(ctx, landings, p, func(l checkout.Landing, f checkout.Forecast) error {
		subject, _, _ := strings.Cut(l.Message, "\n")
		r.Changes = append(r.Changes, replayed{
			Commit: l.Commit, Subject: subject, Route: f.Decision.Report.Route, Rules: rulesOf(f.Decision),
			Outcome: f.Outcome, Actions: f.Actions,
		})
		return bar.Add(1)
	})
	r.Branch = tip.Name
	r.count(p)
	return err
}

func rulesOf(d gate.Decision) []string {
	rules := []string{}
	for _, f := range d.Files {
		rules = append(rules, f.Rules...)
	}
	for _, n := range d.Report.Needs {
		rules = append(rules, n.Rule)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

// count fills in the shares. A rule that never applied is listed, as it may be mistyped.
func (r *replay) count(p gate.Policy) {
	byRoute, byRule, byOutcome := map[gate.Route]int{}, map[string]int{}, map[checkout.Outcome]int{}
	for _, rule := range p.Rules {
		byRule[rule.Name] = 0
	}
	for _, c := range r.Changes {
		byRoute[c.Route]++
		byOutcome[c.Outcome]++
		r.Actions.Specwarrant += c.Actions
		r.Actions.Codeowners++
		for _, rule := range c.Rules {
			byRule[rule]++
		}
	}
	of := func(name string, n int) share { return share{name, n, float64(n) / float64(len(r.Changes))} }
	for _, route := range routes {
		r.Routes = append(r.Routes, of(string(route), byRoute[route]))
	}
	for _, o := range outcomes {
		r.Outcomes = append(r.Outcomes, of(string(o.outcome), byOutcome[o.outcome]))
	}
	r.Rules = []share{}
	for name, n := range byRule {
		r.Rules = append(r.Rules, of(name, n))
	}
	slices.SortFunc(r.Rules, func(a, b share) int { return cmp.Or(b.Changes-a.Changes, cmp.Compare(a.Name, b.Name)) })
}

func (r *replay) describe() *screen {
	var out screen
	out.linef("Changes replayed: %d, from %s, under %s", len(r.Changes), r.Branch, r.Policy)
	table := func(heading string, shares []share) {
		out.linef("\nShare  Changes  %s", heading)
		for _, s := range shares {
			out.linef("%4.0f%%  %7d  %s", 100*s.Share, s.Changes, s.Name)
		}
	}
	table("Route", r.Routes)
	table("Rule (a change can meet several)", r.Rules)
	inWords := slices.Clone(r.Outcomes)
	for i, o := range outcomes {
		inWords[i].Name = o.words
	}
	table("They would have", inWords)
	out.linef("\nHuman actions: %d, where plain CODEOWNERS takes %d reviews", r.Actions.Specwarrant, r.Actions.Codeowners)
	return &out
}
