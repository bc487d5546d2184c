package reconcile

import (
	"testing"
	"time"

	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
)

func callsByHundreds(repos []github.Expected) int {
	pulls := 0
	for _, r := range repos {
		pulls += max(r.Pulls, 4)
	}
	return turnsFor(pulls, 100) * min(len(repos), 1)
}

func TestAnHourOfSweeps(t *testing.T) {
	for name, c := range map[string]struct {
		repos, pulls, green int
		// The waits are the longest between two sweeps of a repository, in minutes.
		points, greenWait, otherWait int
	}{
		"a small installation":       {10, 5, 5, 60, 1, 1},
		"300 repositories":           {300, 7, 300, 480, 3, 0},
		"3,000 with few green":       {3000, 7, 100, 780, 4, 21},
		"3,000 with a green in each": {3000, 7, 3000, 2160, 6, 0},
	} {
		repos := make([]store.RepoLoad, c.repos)
		for i := range repos {
			repos[i] = store.RepoLoad{Repo: store.Repo{ID: int64(i)}, Open: c.pulls, Green: min(max(c.green-i, 0), 1)}
		}
		plan, swept, start := sweepPlan{time.Minute, callsByHundreds}, sweptAt{}, time.Now()
		points, last, waits := 0, map[int64]int{}, [2]int{}
		for turn := range 61 {
			jitter := time.Duration(turn%3) * 5 * time.Second
			due := plan.due(repos, swept, start.Add(time.Duration(turn)*time.Minute+jitter))
			// The first turn takes all, as it does after any stop.
			points += callsByHundreds(due.repos) * min(turn, 1)
			for _, r := range due.repos {
				green := repos[r.ID].Green
				swept[r.ID], waits[green], last[r.ID] = due.marks[r.ID], max(waits[green], turn-last[r.ID]), turn
			}
		}
		if points > c.points || waits != [2]int{c.otherWait, c.greenWait} || len(last) != c.repos {
			t.Errorf("%s: %d points, waits of %v and %d repositories swept; want %+v", name, points, waits, len(last), c)
		}
	}
}

func TestARunThatNeverComesIsPolledEverLessOften(t *testing.T) {
	start := time.Now()
	s, passes := state{JudgedAt: start, SteadySince: start}, 0
	for minute := range 2 * 24 * 60 {
		if now := start.Add(time.Duration(minute) * time.Minute); s.pollDue(now) {
			s.JudgedAt, passes = now, passes+1
		}
	}
	if passes < 15 || passes > 25 {
		t.Errorf("%d passes in two days", passes)
	}
}
