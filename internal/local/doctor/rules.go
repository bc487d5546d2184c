package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/github"
)

// rules examines the rulesets and the classic protection of the default branch, and returns those that it could read.
func (e *exam) rules(ctx context.Context, repo *github.Repo, branch string, writesBack bool) []github.Guard {
	guards, rulesErr := repo.Protection.RulesetGuards(ctx, branch)
	if rulesErr != nil {
		e.unknown("The rulesets of "+branch, rulesErr, needAdmin+" A private repository has rulesets only on a paid plan.")
	}
	classic, classicErr := repo.Protection.ClassicGuard(ctx, branch)
	if classicErr != nil {
		e.unknown("The classic protection of "+branch, classicErr, needAdmin)
	}
	guards = append(guards, classic)
	complete := rulesErr == nil && classicErr == nil
	if binding := e.required(guards, repo.Repository, branch, complete); len(binding) > 0 {
		e.bypasses(ctx, repo, binding)
	}
	if writesBack {
		e.reviews(guards, complete)
	}
	return guards
}

func nameOf(g github.Guard) string {
	if g.Ruleset == 0 {
		return "classic protection"
	}
	return fmt.Sprint("ruleset ", g.Ruleset)
}

// required returns the guards that require the check from this App.
func (e *exam) required(guards []github.Guard, repo github.Repository, branch string, complete bool) (binding []github.Guard) {
	protect := "Run `specwarrant protect " + repo.String() + "`."
	appID, found := e.Settings.AppID, len(e.findings)
	var unpinned []string
	for _, g := range guards {
		for _, c := range g.Checks {
			switch {
			case c.Name != checkName:
			case c.App == 0:
				unpinned = append(unpinned, nameOf(g))
			case appID == 0:
				e.unknown(fmt.Sprintf("Whether App %d, to which %s pins the check, is this one", c.App, nameOf(g)), errNoAccess, needApp)
				binding = append(binding, g)
			case c.App == appID:
				binding = append(binding, g)
			default:
				e.problem(protect+" If that leaves this rule as it is, change its source by hand.",
					"In %s the check is pinned to App %d, and this is App %d, so its results do not count.", nameOf(g), c.App, appID)
			}
		}
	}
	switch {
	case len(e.findings) > found:
	case len(binding) > 0:
		e.fine("%s requires the check, pinned to this App (%s).", branch, nameOf(binding[0]))
	case !complete:
		e.findings = append(e.findings, Finding{
			Unknown, "Whether " + branch + " requires the check, pinned to this App: no rule that could be read says so.", protect,
		})
	case len(unpinned) > 0:
		e.problem(protect, "The check is not pinned to this App (%s), so anyone who can push can post a passing one.",
			strings.Join(unpinned, ", "))
	default:
		e.problem(protect, "%s does not require the check, so a blocked pull request can merge.", branch)
	}
	return binding
}

// bypasses reports who can bypass the check, unless one rule lets nobody bypass it.
func (e *exam) bypasses(ctx context.Context, repo *github.Repo, binding []github.Guard) {
	const instead = " For an emergency there is `/specwarrant override REASON`, which is recorded."
	var gaps exam
	for _, g := range binding {
		set, err := github.Ruleset{Bypass: []github.Bypasser{}}, error(nil)
		if g.Ruleset != 0 {
			set, err = repo.Protection.Ruleset(ctx, g.Ruleset)
		}
		if err == nil && set.Bypass == nil {
			err = github.ErrNotFound
		}
		switch {
		case err != nil:
			gaps.unknown("Who can bypass "+nameOf(g), err, needAdmin+" An organization's ruleset takes one of its owners.")
		case g.AdminsExempt:
			gaps.problem(`Tick "Do not allow bypassing the above settings".`+instead, "Admins can bypass the check (classic protection).")
		case len(set.Bypass) > 0:
			var who []string
			for _, b := range set.Bypass {
				who = append(who, b.Type)
				if b.ID != nil {
					who[len(who)-1] += fmt.Sprint(" ", *b.ID)
				}
			}
			gaps.problem("Empty that ruleset's bypass list."+instead,
				"The check can be bypassed by %s (ruleset %q).", strings.Join(who, ", "), set.Name)
		default:
			e.fine("No bypass is granted in %s.", nameOf(g))
			return
		}
	}
	e.findings = append(e.findings, gaps.findings...)
}

// reviews finds the settings under which the App's own commit undoes a review.
func (e *exam) reviews(guards []github.Guard, complete bool) {
	const fix = "Set `approval.write_back: false` in the policy, so that the App commits nothing and CI does not run again. " +
		"Or, if your audit allows, turn that setting off: the check itself ends an approval when what was approved changes."
	for _, g := range guards {
		if g.DismissStale {
			e.problem(fix, "Stale reviews are dismissed (%s), so the App's claim commit dismisses the review that caused it.", nameOf(g))
		}
		if g.LastPush {
			e.problem(fix, "The last push must be approved (%s), so the App's claim commit needs a review of its own.", nameOf(g))
		}
	}
	if complete && !slices.ContainsFunc(guards, func(g github.Guard) bool { return g.DismissStale || g.LastPush }) {
		e.fine("The App's claim commit undoes no review.")
	}
}
