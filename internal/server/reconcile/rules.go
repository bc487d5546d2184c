package reconcile

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/facts"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/github"
)

const (
	modeEnforce = "enforce"
	modeObserve = "observe"
	modeIgnore  = "ignore"
)

// ruleFiles names the files that rule a pull request, by blob.
type ruleFiles struct {
	policy, floor, owners, ownersPath string
}

func (f ruleFiles) String() string { return f.policy + " " + f.floor + " " + f.owners }

func findRules(ctx context.Context, gh *github.Repo, defaultTip, baseTip string, floor github.Floor) (ruleFiles, error) {
	var main, base *tree.Tree
	var g errgroup.Group
	g.Go(func() (err error) { main, err = gh.Tree(ctx, defaultTip); return err })
	g.Go(func() (err error) { base, err = gh.Tree(ctx, cmp.Or(baseTip, defaultTip)); return err })
	if err := g.Wait(); err != nil {
		return ruleFiles{}, fmt.Errorf("read the policy and CODEOWNERS: %w", err)
	}
	files := ruleFiles{policy: main.Blob(config.PolicyPath), floor: floor.Blob}
	for _, path := range owners.Paths {
		if sha := base.Blob(path); sha != "" {
			files.owners, files.ownersPath = sha, path
			break
		}
	}
	return files, nil
}

// readRules reads the policy from the default branch and CODEOWNERS from the base, never from the head.
func (p *pullSync) readRules(ctx context.Context) error {
	baseTip, floor := p.pr.BaseTip, p.pr.Floor
	p.state.OwnersFromDefault = p.target() == p.pr.DefaultBranch
	if p.state.OwnersFromDefault {
		baseTip = p.pr.DefaultTip
	}
	files, err := findRules(ctx, p.gh, p.pr.DefaultTip, baseTip, floor)
	if err != nil {
		return err
	}
	file := func(gh *github.Repo, ref, path, sha string) facts.File {
		return facts.File{Source: githubSource{gh}, RepoID: gh.ID, Ref: ref, Path: path, Version: facts.Version{SHA: sha}}
	}
	rules, err := facts.ReadRules(ctx, facts.RuleFiles{
		Policy:    file(p.gh, p.pr.DefaultTip, config.PolicyPath, files.policy),
		Owners:    file(p.gh, baseTip, files.ownersPath, files.owners),
		Floor:     file(p.App.Repo(floor.Repo), "HEAD", floor.Path, files.floor),
		FloorRepo: floor.Repo.String(),
	}, p.parsed)
	if err != nil {
		return err
	}
	p.facts.Policy, p.facts.Owners, p.facts.Faults = rules.Policy, rules.Owners, rules.Faults
	p.state.Rules, p.state.Mode = files.String(), p.mode(files, rules.Policy)
	p.facts.Policy.Approval.WriteBack = rules.Policy.Approval.WriteBack && !p.NoCommits
	p.facts.Policy.Observe = p.state.Mode == modeObserve
	return nil
}

func (r *Reconciler) unconfigured() string { return cmp.Or(r.Unconfigured, modeEnforce) }

func (r *Reconciler) mode(files ruleFiles, policy gate.Policy) string {
	switch {
	case files.policy == "" && files.floor == "":
		return r.unconfigured()
	case policy.Observe:
		return modeObserve
	}
	return modeEnforce
}
