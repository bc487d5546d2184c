// Package inboxtest fills a store with more open pull requests than a test could wait for the App to judge.
package inboxtest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"specwarrant/gate"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/web/signin"
)

// Site is the GitHub that the pull requests are said to be on.
const Site = "https://github.example"

var titles = []string{
	"Refund an order in parts", "Retry a declined card once", "Export invoices as CSV", "Stop a coupon from applying twice",
	"Show the delivery date at checkout", "Round taxes for each line", "Let support merge two accounts",
}

// Fill saves pull requests in every state, spread over repositories, and returns a member of acme/leads who can read them all.
func Fill(tb testing.TB, db *store.Store, repos, pulls int) *signin.Viewer {
	tb.Helper()
	viewer := &signin.Viewer{Login: "lead", Teams: []string{"acme/leads"}}
	var g errgroup.Group
	g.SetLimit(64)
	for i := range repos {
		repo := store.Repo{ID: int64(i + 1), Installation: 1, Owner: "acme", Name: fmt.Sprint("service-", i+1)}
		viewer.Repos = append(viewer.Repos, repo)
		g.Go(func() error { return db.PutRepo(tb.Context(), repo) })
	}
	for i := range pulls {
		g.Go(func() error {
			state, summary := pull(viewer.Repos[i%repos], i)
			return store.ReportsOf(db).Save(tb.Context(), state, summary, nil)
		})
	}
	if err := g.Wait(); err != nil {
		tb.Fatal(err)
	}
	return viewer
}

func pull(repo store.Repo, i int) (store.PullState, store.Summary) {
	since, head := time.Now().Add(-time.Duration(i+1)*97*time.Minute), fmt.Sprintf("%040x", i)
	// The reconciler's own state is of about this size, and a list has to step over it.
	state := store.PullState{
		Repo: repo.ID, Number: i + 1, Open: true, Head: head, Base: "main", Check: "specwarrant", Severity: 2,
		Data: []byte(strings.Repeat(" ", 3000)),
	}
	s := store.Summary{
		Standing: store.Blocked, Title: titles[i%len(titles)], Author: "dev", Draft: i%5 == 0, Observe: i%11 == 10, OpenedAt: since,
		URL: fmt.Sprintf("%s/%s/pull/%d", Site, repo.FullName(), i+1), Headline: "A spec needs approval",
		JudgedHead: head, JudgedBase: "main", JudgedAt: since, ActiveAt: since, HeardHead: head, HeardBase: "main",
	}
	wait := func(task gate.Task, names ...string) {
		s.Awaited = append(s.Awaited, store.Awaited{Wait: gate.Wait{Task: task, Names: names, Except: []string{"dev"}}, Since: since})
	}
	switch i % 10 {
	case 0:
		wait(gate.TaskApprove, "@acme/leads")
	case 1:
		wait(gate.TaskReview, "@acme/api")
		wait(gate.TaskReview, "@lead")
	case 2, 3:
		wait(gate.TaskApprove, fmt.Sprint("@acme/team-", i%7))
	case 4:
		wait(gate.TaskFix, "@dev")
		s.Headline = "A criterion has no citation"
	case 5:
		wait(gate.TaskDecide)
		s.Headline = "The agent's scope is paused"
	case 6:
		wait(gate.TaskRun)
		s.Standing, s.Headline = store.Pending, "The model reviewer has judged 3 of 8 criteria"
	case 7:
		s.Standing = store.Failed
	case 8:
		s = store.Summary{}
	default:
		s.Standing, s.Headline, state.Severity = store.Passing, "Ready to merge: the spec is approved and each criterion is covered", 0
	}
	return state, s
}
