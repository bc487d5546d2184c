package sandbox

import "net/http"

// protection is a branch's classic protection. It binds merges and pushes as
// rules do, but the routes that list rules leave it out.
type protection struct {
	Checks *struct {
		Strict   bool
		Contexts []string
		Checks   []classicCheck
	} `json:"required_status_checks"`
	Reviews *struct {
		DismissStale bool `json:"dismiss_stale_reviews"`
		Approvals    int  `json:"required_approving_review_count"`
	} `json:"required_pull_request_reviews"`
	EnforceAdmins bool `json:"enforce_admins"`
}

type classicCheck struct {
	Context string `json:"context"`
	App     *int64 `json:"app_id"` // nil or -1 for any
}

func (p protection) checks() []classicCheck {
	return append(each(p.Checks.Contexts, func(name string) classicCheck { return classicCheck{Context: name} }), p.Checks.Checks...)
}

func (p protection) rules() (all rules) {
	if p.Checks != nil {
		r := rule{Type: ruleChecks}
		r.Settings.Strict = p.Checks.Strict
		r.Settings.Checks = each(p.checks(), func(c classicCheck) requiredCheck {
			return requiredCheck{c.Context, max(0, valueOr(c.App, 0))}
		})
		all = append(all, r)
	}
	if p.Reviews != nil {
		r := rule{Type: rulePull}
		r.Settings.DismissStale, r.Settings.Approvals = p.Reviews.DismissStale, p.Reviews.Approvals
		all = append(all, r)
	}
	return all
}

func (s ruleService) setProtection(c *call) (any, error) {
	var p protection
	if err := c.decode(&p); err != nil {
		return nil, err
	}
	if branch := c.param("branch"); !c.repo.branch(branch).IsZero() {
		c.repo.Protections[branch] = p
	}
	return s.getProtection(c)
}

func (s ruleService) getProtection(c *call) (any, error) {
	branch := c.param("branch")
	if c.repo.branch(branch).IsZero() {
		return nil, errNoBranch
	}
	p, ok := c.repo.Protections[branch]
	if !ok {
		return nil, fail(http.StatusNotFound, "Branch not protected")
	}
	api := c.repo.url + "/branches/" + escapePath(branch) + "/protection"
	v := object{"url": api, "enforce_admins": object{"url": api + "/enforce_admins", "enabled": p.EnforceAdmins}}
	if p.Checks != nil {
		v["required_status_checks"] = object{
			"url": api + "/required_status_checks", "contexts_url": api + "/required_status_checks/contexts",
			"strict": p.Checks.Strict, "checks": p.checks(), "contexts": each(p.checks(), func(c classicCheck) string { return c.Context }),
		}
	}
	if p.Reviews != nil {
		v["required_pull_request_reviews"] = object{
			"url": api + "/required_pull_request_reviews", "require_code_owner_reviews": false,
			"dismiss_stale_reviews": p.Reviews.DismissStale, "required_approving_review_count": p.Reviews.Approvals,
		}
	}
	return v, nil
}
