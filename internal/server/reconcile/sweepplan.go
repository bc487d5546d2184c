package reconcile

import (
	"time"

	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
)

// A turn is one interval between sweeps, a minute by default.
const (
	// usualCalls is what a turn's listings aim to cost: 600 points an hour, of at least 5,000.
	usualCalls = 10
	// A repository with a green check waits at most greenTurns, so that a lost stop lands within five.
	greenTurns = 4
	// mostCalls overrides that, since a spent budget would keep every stop from landing.
	mostCalls = 40
)

// sweptAt holds when each repository of an installation last had its turn, in Unix milliseconds.
type sweptAt map[int64]int64

// sweepPlan spreads an installation's repositories over the turns, to leave it its quota.
type sweepPlan struct {
	interval time.Duration
	// calls is what it takes to list some repositories.
	calls func([]github.Expected) int
}

// dueRepos are the repositories to list now, those with a green check first, and what to note for each once it is done.
type dueRepos struct {
	repos []github.Expected
	marks sweptAt
}

func (p sweepPlan) due(repos []store.RepoLoad, swept sweptAt, now time.Time) dueRepos {
	var green, others []github.Expected
	for _, r := range repos {
		e := github.Expected{Repository: github.Repository(r.Repo), Pulls: r.Open}
		if r.Green > 0 {
			green = append(green, e)
		} else {
			others = append(others, e)
		}
	}
	greenCalls := p.calls(green)
	turns := turnsFor(greenCalls+p.calls(others), usualCalls)
	due := dueRepos{marks: sweptAt{}}
	p.add(&due, green, max(min(turns, greenTurns), turnsFor(greenCalls, mostCalls)), swept, now)
	p.add(&due, others, turns, swept, now)
	return due
}

func turnsFor(calls, eachTurn int) int { return max((calls+eachTurn-1)/eachTurn, 1) }

// add picks those of repos that have waited so many turns. Half a turn is allowed for the jitter of the clock.
func (p sweepPlan) add(due *dueRepos, repos []github.Expected, turns int, swept sweptAt, now time.Time) {
	round := time.Duration(turns) * p.interval
	for i, e := range repos {
		waited := now.Sub(time.UnixMilli(swept[e.ID]))
		if early := waited >= 0 && waited < round-p.interval/2; early && turns > 1 {
			continue
		}
		mark := now
		// After a stop all are due at once. Dating some back spreads the next round over the turns again.
		if waited > 2*round {
			mark = now.Add(-time.Duration(i*turns/len(repos)) * p.interval)
		}
		due.repos, due.marks[e.ID] = append(due.repos, e), mark.UnixMilli()
	}
}
