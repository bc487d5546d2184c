package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Guard is what one ruleset, or classic protection, asks of a branch.
type Guard struct {
	// Ruleset is 0 for classic protection.
	Ruleset int64
	Checks  []RequiredCheck
	// DismissStale and LastPush are the two settings under which a push undoes a review.
	DismissStale, LastPush bool
	// AdminsExempt is true when classic protection does not bind admins.
	AdminsExempt bool
	// MergeQueue is true when a ruleset requires one.
	MergeQueue bool
}

// RequiredCheck is a check that a rule requires.
type RequiredCheck struct {
	Name string `json:"context"`
	// App is 0 when anyone who can write may post the check.
	App int64 `json:"integration_id,omitempty"`
}

// Ruleset is in the form that GitHub takes. Parts that may hold what this
// program does not know stay as they were read.
type Ruleset struct {
	ID          int64  `json:"id,omitempty"`
	Name        string `json:"name"`
	Target      string `json:"target"`
	Enforcement string `json:"enforcement"`
	// Bypass is nil unless the reader may edit the ruleset.
	Bypass     []Bypasser `json:"bypass_actors,omitzero"`
	Conditions struct {
		RefName struct {
			Include []string `json:"include"`
			Exclude []string `json:"exclude"`
		} `json:"ref_name"`
	} `json:"conditions"`
	Rules []Rule `json:"rules"`
}

// Bypasser is someone whom a ruleset does not bind.
type Bypasser struct {
	ID   *int64 `json:"actor_id"`
	Type string `json:"actor_type"`
	Mode string `json:"bypass_mode,omitempty"`
}

// Rule is one rule of a ruleset.
type Rule struct {
	Type       string          `json:"type"`
	Parameters json.RawMessage `json:"parameters,omitempty"`
}

// RuleChecks is the type of the rule whose parameters are CheckParameters.
const RuleChecks = "required_status_checks"

// CheckParameters are those of a rule that requires checks.
type CheckParameters struct {
	Strict      bool            `json:"strict_required_status_checks_policy"`
	NotOnCreate bool            `json:"do_not_enforce_on_create,omitempty"`
	Checks      []RequiredCheck `json:"required_status_checks"`
}

// RulesetGuards returns what the active rulesets, the organization's included,
// ask of a branch. Anyone who can read the repository may know that.
func (r Protection) RulesetGuards(ctx context.Context, branch string) ([]Guard, error) {
	type rule struct {
		Type       string
		Ruleset    int64 `json:"ruleset_id"`
		Parameters struct {
			CheckParameters
			DismissStale bool `json:"dismiss_stale_reviews_on_push"`
			LastPush     bool `json:"require_last_push_approval"`
		}
	}
	rules, err := list[rule](ctx, r.api, r.path("rules/branches/%s", branchPath(branch)))
	if err != nil {
		return nil, fmt.Errorf("read the rules of %s: %w", branch, err)
	}
	var guards []Guard
	for _, rule := range rules {
		i := slices.IndexFunc(guards, func(g Guard) bool { return g.Ruleset == rule.Ruleset })
		if i < 0 {
			i, guards = len(guards), append(guards, Guard{Ruleset: rule.Ruleset})
		}
		g, p := &guards[i], rule.Parameters
		g.MergeQueue = g.MergeQueue || rule.Type == "merge_queue"
		g.Checks, g.DismissStale, g.LastPush = append(g.Checks, p.Checks...), g.DismissStale || p.DismissStale, g.LastPush || p.LastPush
	}
	return guards, nil
}

type classicProtection struct {
	Required struct {
		Checks []struct {
			Context string
			App     int64 `json:"app_id"`
		}
	} `json:"required_status_checks"`
	Reviews struct {
		DismissStale bool `json:"dismiss_stale_reviews"`
		LastPush     bool `json:"require_last_push_approval"`
	} `json:"required_pull_request_reviews"`
	Admins struct{ Enabled bool } `json:"enforce_admins"`
}

func (p classicProtection) checks() (checks []RequiredCheck) {
	for _, c := range p.Required.Checks {
		checks = append(checks, RequiredCheck{Name: c.Context, App: max(c.App, 0)})
	}
	return checks
}

// ClassicGuard is zero for a branch that has no classic protection, or no commit
// yet. Only an admin may read it; anyone else gets an error for which Denied is true.
func (r Protection) ClassicGuard(ctx context.Context, branch string) (Guard, error) {
	var p classicProtection
	_, err := r.api.get(ctx, r.path("branches/%s/protection", branchPath(branch)), &p)
	says := func(message string) bool {
		return errors.Is(err, ErrNotFound) && strings.Contains(err.Error(), message)
	}
	if says("Branch not protected") || says("Branch not found") {
		return Guard{}, nil
	}
	if err != nil {
		return Guard{}, fmt.Errorf("read the protection of %s: %w", branch, err)
	}
	exempt := !p.Admins.Enabled
	return Guard{Checks: p.checks(), DismissStale: p.Reviews.DismissStale, LastPush: p.Reviews.LastPush, AdminsExempt: exempt}, nil
}

// PinnedApps returns the Apps to which a branch pins a check, as far as the reader may know.
func (r Protection) PinnedApps(ctx context.Context, branch, check string) ([]int64, error) {
	guards, err := r.RulesetGuards(ctx, branch)
	if err != nil && !Denied(err) {
		return nil, err
	}
	// A branch shows any reader the checks of its classic protection.
	var shown struct{ Protection classicProtection }
	if _, err := r.api.get(ctx, r.path("branches/%s", branchPath(branch)), &shown); err != nil && !Denied(err) {
		return nil, fmt.Errorf("read branch %s: %w", branch, err)
	}
	var apps []int64
	for _, g := range append(guards, Guard{Checks: shown.Protection.checks()}) {
		for _, c := range g.Checks {
			if c.Name == check && c.App > 0 {
				apps = append(apps, c.App)
			}
		}
	}
	return apps, nil
}

// Ruleset reads one of the repository's rulesets, or one that it inherits.
func (r Protection) Ruleset(ctx context.Context, id int64) (Ruleset, error) {
	var set Ruleset
	if _, err := r.api.get(ctx, r.path("rulesets/%d", id), &set); err != nil {
		return Ruleset{}, fmt.Errorf("read ruleset %d: %w", id, err)
	}
	return set, nil
}

// RulesetNamed returns the repository's own ruleset of that name, or the zero Ruleset.
func (r Protection) RulesetNamed(ctx context.Context, name string) (Ruleset, error) {
	all, err := list[Ruleset](ctx, r.api, r.path("rulesets?includes_parents=false"))
	if err != nil {
		return Ruleset{}, fmt.Errorf("list the rulesets of %s: %w", r.Repository, err)
	}
	if i := slices.IndexFunc(all, func(s Ruleset) bool { return s.Name == name }); i >= 0 {
		return r.Ruleset(ctx, all[i].ID)
	}
	return Ruleset{}, nil
}

// PutRuleset replaces the ruleset with set's id, or creates one if that is 0.
func (r Protection) PutRuleset(ctx context.Context, set Ruleset) error {
	method, path := http.MethodPost, r.path("rulesets")
	if set.ID != 0 {
		method, path, set.ID = http.MethodPut, r.path("rulesets/%d", set.ID), 0
	}
	if _, err := r.api.send(ctx, rest, method, path, set, nil); err != nil {
		return fmt.Errorf("write the ruleset of %s: %w", r.Repository, err)
	}
	return nil
}

// NeedsPaidPlan reports whether GitHub refused because a private repository has rulesets only on a paid plan.
func NeedsPaidPlan(err error) bool {
	return statusOf(err) == http.StatusForbidden && strings.Contains(err.Error(), "Upgrade to GitHub")
}

// UnknownApp reports whether GitHub refused a ruleset because it pins a check to an App that is not installed.
func UnknownApp(err error) bool {
	return statusOf(err) == http.StatusUnprocessableEntity && strings.Contains(strings.ToLower(err.Error()), "integration id")
}
