package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	ruleChecks     = "required_status_checks"
	rulePull       = "pull_request"
	ruleMergeQueue = "merge_queue"
)

type ruleset struct {
	ID          int64      `json:"id"`
	Name        string     `json:"name"`
	Target      string     `json:"target"`
	Enforcement string     `json:"enforcement"`
	Bypass      []bypasser `json:"bypass_actors"`
	Conditions  conditions `json:"conditions"`
	Rules       []rule     `json:"rules"`
}

type conditions struct {
	RefName struct {
		Include []string `json:"include,omitempty"`
		Exclude []string `json:"exclude,omitempty"`
	} `json:"ref_name"`
}

type bypasser struct {
	ID   int64  `json:"actor_id"`
	Type string `json:"actor_type"`
	Mode string `json:"bypass_mode,omitempty"`
}

// rule keeps its parameters as they were sent, beside the Settings that the
// sandbox acts on.
type rule struct {
	Type       string          `json:"type"`
	Parameters json.RawMessage `json:"parameters,omitempty"`
	Settings   struct {
		Checks       []requiredCheck `json:"required_status_checks"`
		Strict       bool            `json:"strict_required_status_checks_policy"`
		Approvals    int             `json:"required_approving_review_count"`
		DismissStale bool            `json:"dismiss_stale_reviews_on_push"`
		MergeMethod  string          `json:"merge_method"`
	} `json:"-"`
}

type requiredCheck struct {
	Context string
	App     int64 `json:"integration_id"` // zero for any
}

type rules []rule

func (rs rules) has(kind string) bool {
	return slices.ContainsFunc(rs, func(r rule) bool { return r.Type == kind })
}

func (rs rules) dismissStale() bool {
	return slices.ContainsFunc(rs, func(r rule) bool { return r.Settings.DismissStale })
}

func (rs rules) queueMethod() string {
	return strings.ToLower(find(rs, func(r rule) bool { return r.Type == ruleMergeQueue }).Settings.MergeMethod)
}

// requireCheck is the ruleset that a sandbox starts with.
func requireCheck(id int64, a *app) (ruleset, error) {
	set := ruleset{ID: id, Name: "Require " + a.Slug, Enforcement: "active", Rules: []rule{{
		Type: ruleChecks,
		Parameters: fmt.Appendf(nil,
			`{"strict_required_status_checks_policy":false,"required_status_checks":[{"context":%q,"integration_id":%d}]}`, a.Slug, a.ID),
	}}}
	set.Conditions.RefName.Include = []string{"~DEFAULT_BRANCH"}
	return set, set.validate()
}

// validate checks the ruleset and reads its rules' parameters.
func (set *ruleset) validate() error {
	set.Target = cmp.Or(set.Target, "branch")
	for i := range set.Rules {
		r := &set.Rules[i]
		needsSettings := r.Type == ruleChecks || r.Type == rulePull || r.Type == ruleMergeQueue
		badSettings := needsSettings && json.Unmarshal(r.Parameters, &r.Settings) != nil
		if r.Type == "" || badSettings {
			return invalidRequest("Invalid property /rules/%d: data matches no possible input.", i)
		}
	}
	return cmp.Or(required("name", set.Name != ""), required("enforcement", set.Enforcement != ""),
		oneOf(set.Enforcement, "active", "evaluate", "disabled"), oneOf(set.Target, "branch", "tag", "push"))
}

func (r *repo) rulesetsFor(branch string) []ruleset {
	matches := func(pattern string) bool {
		isDefault := pattern == "~DEFAULT_BRANCH" && branch == r.DefaultBranch
		return pattern == "~ALL" || isDefault || doublestar.MatchUnvalidated(pattern, heads+branch)
	}
	return filter(r.Rulesets, func(set ruleset) bool {
		names := set.Conditions.RefName
		return set.Enforcement == "active" && set.Target == "branch" &&
			slices.ContainsFunc(names.Include, matches) && !slices.ContainsFunc(names.Exclude, matches)
	})
}

func (r *repo) rulesFor(branch string) rules {
	all := r.Protections[branch].rules()
	for _, set := range r.rulesetsFor(branch) {
		all = append(all, set.Rules...)
	}
	return all
}

// binding is the branch's rules less those that who may bypass.
func (s ruleService) binding(who actor, r *repo, branch string, byPull bool) (all rules) {
	if classic := r.Protections[branch]; classic.EnforceAdmins || s.auth.role(r, who.login) < roleAdmin {
		all = classic.rules()
	}
	for _, set := range r.rulesetsFor(branch) {
		exempts := func(b bypasser) bool { return (byPull || b.Mode != "pull_request") && s.isBypasser(who, r, b) }
		if !slices.ContainsFunc(set.Bypass, exempts) {
			all = append(all, set.Rules...)
		}
	}
	return all
}

func (s ruleService) isBypasser(who actor, r *repo, b bypasser) bool {
	switch b.Type {
	case "Integration":
		return who.app != nil && who.app.ID == b.ID
	case "OrganizationAdmin":
		return s.account(r.Owner).Admin == who.login
	case "RepositoryRole":
		least, known := map[int64]role{2: roleMaintain, 4: roleWrite, 5: roleAdmin}[b.ID]
		return known && s.auth.role(r, who.login) >= least
	case "Team":
		return slices.Contains(s.members(s.teamByID(b.ID)), who.login)
	}
	return b.Type == "User" && s.account(who.login).ID == b.ID
}

// pushViolation names the rule that a direct push breaks, if any. Unless the sandbox
// is bare, admins may always push, which is how a scenario sets up its default branch.
func (s ruleService) pushViolation(who actor, r *repo, branch string, to hash) string {
	if !s.opts.Bare && s.auth.role(r, who.login) == roleAdmin {
		return ""
	}
	rules, kind := s.binding(who, r, branch, false), r.activityType(r.branch(branch), to)
	switch {
	case kind == "branch_deletion" && rules.has("deletion"):
		return "Cannot delete this branch"
	case kind == "branch_creation" && rules.has("creation"):
		return "Cannot create ref due to creations being restricted."
	case kind == "force_push" && rules.has("non_fast_forward"):
		return "Cannot force-push to this branch"
	case kind == "branch_deletion" || kind == "branch_creation":
	case slices.ContainsFunc([]string{ruleChecks, rulePull, ruleMergeQueue, "update"}, rules.has):
		return "Changes must be made through a pull request."
	}
	return ""
}

func (r *repo) rulesetView(set ruleset) object {
	return object{
		"id": set.ID, "node_id": nodeID("RRS", set.ID), "name": set.Name, "target": set.Target,
		"enforcement": set.Enforcement, "source_type": "Repository", "source": r.fullName(),
	}
}

func (s ruleService) listRulesets(c *call) (any, error) {
	return each(page(c, c.repo.Rulesets), c.repo.rulesetView), nil
}

func (c *call) rulesetIndex() int {
	return slices.IndexFunc(c.repo.Rulesets, func(set ruleset) bool { return set.ID == c.id("ruleset_id") })
}

func (s ruleService) getRuleset(c *call) (any, error) {
	if i := c.rulesetIndex(); i >= 0 {
		return s.fullRulesetView(c, c.repo.Rulesets[i]), nil
	}
	return nil, errNotFound
}

// fullRulesetView shows who may bypass only to those who could change that.
func (s ruleService) fullRulesetView(c *call, set ruleset) object {
	v := c.repo.rulesetView(set).with(object{"conditions": set.Conditions, "rules": append([]rule{}, set.Rules...)})
	if s.auth.role(c.repo, c.who.login) == roleAdmin {
		v["bypass_actors"] = append([]bypasser{}, set.Bypass...)
	}
	return v
}

// readRuleset lays the request over old.
func (s ruleService) readRuleset(c *call, old ruleset) (ruleset, error) {
	set := ruleset{Name: old.Name, Target: old.Target, Enforcement: old.Enforcement}
	if err := c.decode(&set); err != nil {
		return set, err
	}
	set.ID = old.ID
	if set.Rules == nil {
		set.Rules = slices.Clone(old.Rules)
	}
	if set.Bypass == nil {
		set.Bypass = old.Bypass
	}
	if set.Conditions.RefName.Include == nil {
		set.Conditions = old.Conditions
	}
	if slices.ContainsFunc(c.repo.Rulesets, func(other ruleset) bool { return other.Name == set.Name && other.ID != set.ID }) {
		return set, invalid("Ruleset", "name", "Name must be unique")
	}
	if err := set.validate(); err != nil {
		return set, err
	}
	return set, s.checkPins(c.repo, set)
}

// checkPins refuses a check that is pinned to an App which the repository's owner has not installed.
func (s ruleService) checkPins(r *repo, set ruleset) error {
	for _, rule := range set.Rules {
		for _, check := range rule.Settings.Checks {
			a := s.app(check.App)
			installed := a != nil && (a.Extra || s.installationOn(a, r.Owner) != nil)
			if check.App != 0 && !installed {
				return invalid("Ruleset", "rules", "Invalid parameter required_status_checks: Invalid integration ids")
			}
		}
	}
	return nil
}

func (s ruleService) createRuleset(c *call) (any, error) {
	set, err := s.readRuleset(c, ruleset{ID: s.nextSmallID()})
	if err != nil {
		return nil, err
	}
	c.repo.Rulesets = append(c.repo.Rulesets, set)
	return c.created(s.fullRulesetView(c, set))
}

func (s ruleService) updateRuleset(c *call) (any, error) {
	i := c.rulesetIndex()
	if i < 0 {
		return nil, errNotFound
	}
	set, err := s.readRuleset(c, c.repo.Rulesets[i])
	if err != nil {
		return nil, err
	}
	c.repo.Rulesets[i] = set
	return s.fullRulesetView(c, set), nil
}

func (s ruleService) deleteRuleset(c *call) (any, error) {
	i := c.rulesetIndex()
	if i < 0 {
		return nil, errNotFound
	}
	c.repo.Rulesets = slices.Delete(c.repo.Rulesets, i, i+1)
	return nil, nil
}

func (s ruleService) listBranchRules(c *call) (any, error) {
	type sourced struct {
		rule
		SourceType string `json:"ruleset_source_type"`
		Source     string `json:"ruleset_source"`
		ID         int64  `json:"ruleset_id"`
	}
	all := []sourced{}
	for _, set := range c.repo.rulesetsFor(c.param("branch")) {
		for _, r := range set.Rules {
			all = append(all, sourced{r, "Repository", c.repo.fullName(), set.ID})
		}
	}
	return page(c, all), nil
}
