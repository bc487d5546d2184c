package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"specwarrant/checks"
	"specwarrant/config"
	"specwarrant/internal/github"
)

// RulesetName is how Protect knows its own ruleset.
const RulesetName = "Require specwarrant"

// checkName is the name of the check on a default branch, whatever that is called.
var checkName = checks.Name("", "")

// Ruleset returns the ruleset that Protect creates.
func Ruleset(appID int64) (github.Ruleset, error) {
	return withRequiredCheck(github.Ruleset{Name: RulesetName, Bypass: []github.Bypasser{}}, appID)
}

// withRequiredCheck makes a ruleset require the App's check on the default branch, and
// keeps whatever else an admin has put in it.
func withRequiredCheck(set github.Ruleset, appID int64) (github.Ruleset, error) {
	set.Target, set.Enforcement = "branch", "active"
	refs := &set.Conditions.RefName
	if !slices.Contains(refs.Include, "~DEFAULT_BRANCH") && !slices.Contains(refs.Include, "~ALL") {
		refs.Include = append(slices.Clip(refs.Include), "~DEFAULT_BRANCH")
	}
	refs.Exclude = append([]string{}, refs.Exclude...)

	set.Rules = slices.Clone(set.Rules)
	i := slices.IndexFunc(set.Rules, func(r github.Rule) bool { return r.Type == github.RuleChecks })
	if i < 0 {
		i, set.Rules = len(set.Rules), append(set.Rules, github.Rule{Type: github.RuleChecks, Parameters: []byte("{}")})
	}
	var p github.CheckParameters
	err := json.Unmarshal(set.Rules[i].Parameters, &p)
	if want := (github.RequiredCheck{Name: checkName, App: appID}); err == nil && !slices.Contains(p.Checks, want) {
		p.Checks = append(slices.DeleteFunc(p.Checks, func(c github.RequiredCheck) bool { return c.Name == checkName }), want)
		set.Rules[i].Parameters, err = json.Marshal(p)
	}
	return set, err
}

// Protect makes a branch, the default one, require the check from this App. It
// says what became of the ruleset: "created", "mended" or "kept".
func Protect(ctx context.Context, repo *github.Repo, branch string, appID int64) (outcome string, err error) {
	old, err := repo.Protection.RulesetNamed(ctx, RulesetName)
	if err != nil {
		return "", err
	}
	old.Conditions.RefName.Exclude = append([]string{}, old.Conditions.RefName.Exclude...)
	outcome = "mended"
	set, err := withRequiredCheck(old, appID)
	if old.ID == 0 {
		outcome = "created"
		set, err = Ruleset(appID)
	}
	if err != nil {
		return "", fmt.Errorf("read the ruleset %q: %w", RulesetName, err)
	}
	if reflect.DeepEqual(set, old) {
		outcome = "kept"
	} else if err := repo.Protection.PutRuleset(ctx, set); err != nil {
		return "", err
	}
	if len(set.Conditions.RefName.Exclude) == 0 {
		return outcome, nil
	}
	// Only GitHub knows what its patterns match.
	guards, err := repo.Protection.RulesetGuards(ctx, branch)
	if err == nil && !slices.ContainsFunc(guards, func(g github.Guard) bool { return g.Ruleset == set.ID }) {
		err = fmt.Errorf("the ruleset %q excludes %s; remove that exclusion in the repository's settings", RulesetName, branch)
	}
	return outcome, err
}

// LacksPolicy reports whether a repository is known to have neither a policy nor a floor. It is false where that cannot be read.
func LacksPolicy(ctx context.Context, repo *github.Repo) bool {
	home, files, err := defaultFiles(ctx, repo)
	return err == nil && files.Blob(config.PolicyPath) == "" && home.Floor.Blob == ""
}
