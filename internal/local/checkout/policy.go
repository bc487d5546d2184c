package checkout

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/facts"
	"specwarrant/internal/format/owners"
)

// Base is the branch that work would merge into, and the rules for doing so. An organization's floor cannot be seen from a checkout.
type Base struct {
	Ref
	facts.Rules
	// PolicyRef names the branch that the policy is from. Configured is false if it has none, and the defaults apply.
	PolicyRef  string
	Configured bool
}

// Base resolves a name as Resolve does, and reads the policy in force. It leaves out CODEOWNERS.
// As on GitHub, the policy is the default branch's. Only a checkout that has no default branch falls back on the base's.
func (r *Repo) Base(ctx context.Context, name string) (Base, error) {
	return r.base(ctx, name, false)
}

func (r *Repo) base(ctx context.Context, name string, withOwners bool) (Base, error) {
	ref, policy, err := r.resolve(ctx, name)
	if err != nil {
		return Base{}, err
	}
	policyRef := ref
	if name != "" {
		if main, mainPolicy, err := r.resolve(ctx, ""); err == nil {
			policyRef, policy = main, mainPolicy
		} else if !errors.Is(err, ErrNoDefaultBranch) {
			return Base{}, err
		}
	}
	files := facts.RuleFiles{Policy: facts.File{Source: r, Ref: policyRef.Commit, Path: config.PolicyPath, Version: policy.version()}}
	if withOwners {
		files.Owners, err = r.ownersFile(ctx, ref.Commit)
		if err != nil {
			return Base{}, err
		}
	}
	rules, err := facts.ReadRules(ctx, files, facts.Caches{})
	return Base{Ref: ref, Rules: rules, PolicyRef: policyRef.Name, Configured: files.Policy.SHA != ""}, err
}

// Under returns the base as it would be with another policy, or as it is for nil.
func (b Base) Under(p *gate.Policy) Base {
	if p != nil {
		b.Policy = *p
		b.Faults = slices.DeleteFunc(slices.Clone(b.Faults), func(f gate.Fault) bool { return f.File == config.PolicyPath })
	}
	return b
}

// Versions implements facts.Source.
func (r *Repo) Versions(ctx context.Context, ref, path string, limit int) iter.Seq2[facts.Version, error] {
	return func(yield func(facts.Version, error) bool) {
		out, listErr := r.git(ctx, "rev-list", "--first-parent", "--max-count="+strconv.Itoa(limit), ref, "--", path)
		var names []string
		for commit := range strings.FieldsSeq(out) {
			names = append(names, commit+":"+path)
		}
		objects, err := r.read(ctx, names...)
		if err := errors.Join(listErr, err); err != nil {
			yield(facts.Version{}, err)
			return
		}
		for _, o := range objects {
			if !yield(o.version(), nil) {
				return
			}
		}
	}
}

// Owners reads CODEOWNERS at a commit. It is zero where there is none.
func (r *Repo) Owners(ctx context.Context, commit string) (owners.File, error) {
	file, findErr := r.ownersFile(ctx, commit)
	rules, err := facts.ReadRules(ctx, facts.RuleFiles{Owners: file}, facts.Caches{})
	return rules.Owners, errors.Join(findErr, err)
}

func (r *Repo) ownersFile(ctx context.Context, commit string) (facts.File, error) {
	objects, err := r.read(ctx, namesAt(commit, owners.Paths)...)
	for i, o := range objects {
		if o.kind == "blob" {
			return facts.File{Path: owners.Paths[i], Version: o.version()}, err
		}
	}
	return facts.File{}, err
}
