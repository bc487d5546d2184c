package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"specwarrant/gate"
	"specwarrant/internal/facts"
	"specwarrant/internal/local/checkout"
)

// routing is what `route --json` prints.
type routing struct {
	Route gate.Route       `json:"route"`
	Files []gate.FileRoute `json:"files"`
	// Paper holds the specs, their companions, claims and coverage files, which have no route.
	Paper []string    `json:"paper"`
	Needs []gate.Need `json:"needs,omitempty"`

	base   checkout.Base
	faults []gate.Fault
	// trialFile names the policy that was used in place of the default branch's, if one was.
	trialFile string
}

// routes is in order, from least to most.
var routes = []gate.Route{gate.Exempt, gate.Review, gate.Verify, gate.Approve}

func routeCommand() *cobra.Command {
	var pull pullFlags
	var policyFile string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "route [PATH...]",
		Short: "Explain the route of each changed file, or of the given paths",
		Long: `Route names the rules behind each file's route, under the default branch's policy.
Where that branch has none yet, as straight after init, it takes the working tree's.
A given path need not exist. It is routed alone, so a rule that depends on the
spec's type, or on the change's size, exports or author, is only named.`,
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			r := routing{Route: gate.Exempt, Files: []gate.FileRoute{}, Paper: []string{}}
			pull.trial, r.trialFile, err = trialPolicy(cmd.Context(), pull.base, policyFile)
			if err != nil {
				return err
			}
			if len(paths) > 0 {
				err = r.addPaths(cmd.Context(), pull, paths)
			} else {
				err = r.addChanges(cmd.Context(), pull)
			}
			if err != nil {
				return err
			}
			if err := facts.Unusable(r.faults); err != nil {
				return fmt.Errorf("the policy on %s cannot be used: %w", r.base.PolicyRef, err)
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), r)
			}
			return r.describe().show(cmd.OutOrStdout())
		},
	}
	pull.register(cmd)
	cmd.Flags().StringVar(&policyFile, "policy", "", "policy `FILE` to try (default: the default branch's, or else the working tree's)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the routes as JSON")
	return cmd
}

// trialPolicy reads the named policy, or else the working tree's while the default branch has none.
// It returns nil where the default branch decides.
func trialPolicy(ctx context.Context, baseName, name string) (p *gate.Policy, source string, err error) {
	repo, err := checkout.Open(ctx, ".")
	if err != nil {
		return nil, "", err
	}
	if name == "" {
		base, err := repo.Base(ctx, baseName)
		if errors.Is(err, checkout.ErrNoDefaultBranch) {
			return nil, "", fmt.Errorf("%w; name the base with --base", err)
		} else if err != nil || base.Configured {
			return nil, "", err
		}
	}
	return policyOnDisk(repo, name)
}

func (r *routing) addChanges(ctx context.Context, pull pullFlags) error {
	work, err := pull.load(ctx)
	if err != nil {
		return err
	}
	d, err := work.Decide(ctx)
	r.base, r.faults = work.Base, work.Facts.Faults
	r.Route, r.Needs = d.Report.Route, d.Report.Needs
	r.Files, r.Paper = append(r.Files, d.Files...), append(r.Paper, work.Facts.Change.Paper...)
	return errors.Join(err, work.Close())
}

func (r *routing) addPaths(ctx context.Context, pull pullFlags, paths []string) error {
	repo, err := checkout.Open(ctx, ".")
	if err != nil {
		return err
	}
	base, err := repo.Base(ctx, pull.base)
	if err != nil {
		return err
	}
	base = base.Under(pull.trial)
	r.base, r.faults = base, base.Faults
	paths, err = expand(ctx, repo, paths)
	if err != nil {
		return err
	}
	links, err := repo.Links(ctx)
	if err != nil {
		return err
	}
	for _, path := range paths {
		file := links.File(path)
		paper, err := repo.IsPaper(ctx, base, path, paths...)
		if err != nil {
			return err
		}
		if paper && !file.IsLink() {
			r.Paper = append(r.Paper, path)
			continue
		}
		f := gate.RouteOfFile(base.Policy, file)
		r.Files = append(r.Files, f)
		r.Route = routes[max(slices.Index(routes, r.Route), slices.Index(routes, f.Route))]
	}
	return nil
}

// expand gives each path from the root, and a folder as the files in it.
func expand(ctx context.Context, repo *checkout.Repo, paths []string) ([]string, error) {
	files, err := repo.Files(ctx)
	if err != nil {
		return nil, err
	}
	var out []string
	for _, path := range paths {
		path, err = repo.Relative(path)
		if err != nil {
			return nil, err
		}
		inside := slices.DeleteFunc(slices.Clone(files), func(f string) bool { return path != "." && !strings.HasPrefix(f, path+"/") })
		if len(inside) == 0 {
			inside = []string{path}
		}
		out = append(out, inside...)
	}
	return out, nil
}

func (r *routing) describe() *screen {
	var out screen
	for _, f := range r.Files {
		why := strings.Join(f.Rules, ", ")
		if len(f.Unless) > 0 {
			why += "; conditions not met: " + strings.Join(f.Unless, ", ")
		}
		out.linef("%-7s  %s  (%s)", f.Route, f.Path, why)
	}
	for _, path := range r.Paper {
		out.linef("%-7s  %s", "paper", path)
	}
	if out.Len() == 0 {
		out.linef("Nothing has changed.")
	}
	against := describeBase(r.base)
	if r.trialFile != "" {
		against = r.base.Name + " (under " + r.trialFile + " as it is on disk)"
	}
	out.linef("\nRoute: %s, against %s", r.Route, against)
	out.report(gate.Report{Needs: r.Needs})
	for _, f := range r.faults {
		out.linef("Warning: %s: %s", position(f.File, f.Line), f.Message)
	}
	return &out
}
