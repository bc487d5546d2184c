package reconcile

import (
	"context"
	"slices"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/server/store"
)

// ciLinks names the runs that a policy reads. The events of all others wake nothing.
func ciLinks(policy gate.CoveragePolicy) []string {
	var links []string
	for _, check := range policy.Checks {
		links = append(links, store.CheckLink(check.Name))
	}
	for _, app := range policy.Verifiers {
		links = append(links, store.AppLink(app))
	}
	if readsReports(policy) {
		links = append(links, store.WorkflowLink)
	}
	if len(links) == 0 {
		return nil
	}
	return append(links, store.CILink)
}

// followCI must come before a pass reads the runs. A run that the read misses then ends after the link, and wakes the pull request.
func followCI(ctx context.Context, p *pullSync) error {
	links := ciLinks(p.facts.Policy.Coverage)
	if len(links) == 0 && !p.state.ReadsOtherRuns {
		return nil
	}
	return p.Store.Link(ctx, p.gh.ID, p.task.JobKey, slices.Concat(p.state.Claims, p.state.Digests, links))
}

// longestPoll is the most that a sweep leaves between passes of a pull request that waits for a run.
const longestPoll = 6 * time.Hour

// pollDue spaces out those passes, each after half as long as the wait has lasted, because many such runs never come.
func (s state) pollDue(now time.Time) bool {
	return now.Sub(s.JudgedAt) >= min(s.JudgedAt.Sub(s.SteadySince)/2, longestPoll)
}
