package doctor

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/github"
)

// grant is a permission, and the events that come with it.
type grant struct {
	permission, level string
	events            []string
}

// gateGrants are what the gate cannot work without, and memberGrant what it also needs in an organization.
var (
	gateGrants = []grant{
		{"checks", "write", []string{"check_run", "check_suite"}},
		{"contents", "read", []string{"push"}},
		{"metadata", "read", []string{"repository"}},
		{"pull_requests", "read", []string{"pull_request", "pull_request_review"}},
	}
	memberGrant = grant{"members", "read", []string{"member", "membership", "organization", "team", "team_add"}}
)

// missingFrom names what has lacks of the grants, and is empty if that is nothing.
func missingFrom(has github.Grant, grants ...grant) string {
	var missing []string
	for _, g := range grants {
		if !has.Permissions.Allow(g.permission, g.level) {
			missing = append(missing, fmt.Sprintf("permission %s: %s", g.permission, g.level))
		}
		for _, event := range g.events {
			if !slices.Contains(has.Events, event) {
				missing = append(missing, "event "+event)
			}
		}
	}
	return strings.Join(missing, ", ")
}

// feature is something that a repository uses or not, and that takes a grant of its own.
type feature struct {
	grant
	used bool
	// name completes "which ... needs", and off says how to do without it.
	name, off string
}

func featuresOf(policy gate.Policy, hasQueue bool) []feature {
	approval, coverage := policy.Approval, policy.Coverage
	return []feature{
		{grant{"contents", "write", nil}, approval.WriteBack,
			"the claim commit", "set `approval.write_back: false`, or SPECWARRANT_WRITE_BACK=false for every repository"},
		{grant{"pull_requests", "write", nil}, approval.RequestReview || slices.Contains(approval.Signals, "label"),
			"asking for reviews or removing a label", "set `approval.request_review: false`, and leave `label` out of `approval.signals`"},
		{grant{"issues", "read", []string{"issue_comment"}}, slices.Contains(approval.Signals, "command"),
			"hearing commands", "leave `command` out of `approval.signals`"},
		{grant{"actions", "read", []string{"workflow_run"}}, coverage.Executed || coverage.Proven,
			"reading CI's reports", "turn `coverage.executed` and `coverage.proven` off"},
		{grant{"merge_queues", "read", []string{"merge_group"}}, hasQueue, "the merge queue", "turn the merge queue off"},
	}
}

// permissions judges an installation by what one repository's policy and rules use.
func (e *exam) permissions(in github.Installation, policy gate.Policy, hasQueue bool) {
	e.unlessFaulted("The App has the permissions that this repository's policy needs.", func() {
		for _, f := range featuresOf(policy, hasQueue) {
			if missing := missingFrom(in.Grant, f.grant); f.used && missing != "" {
				e.problem("Add that in the App's settings, and accept it at "+in.URL+" . Or "+f.off+".",
					"The installation lacks %s, which %s needs.", missing, f.name)
			}
		}
	})
}
