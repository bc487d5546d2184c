//go:build linux

package load

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-github/v62/github"
	"golang.org/x/sync/errgroup"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

const teamsPath = "/api/v3/orgs/acme/teams"

// organization is many repositories whose code a team owns. In each, the first pull request is green by a review, and the rest await one.
type organization struct {
	*world
	repos []string
	// reviews holds the review that each repository's green rests on.
	reviews []int64
}

// newOrganization turns GitHub's rate limits on once the App has judged everything.
func newOrganization(tb testing.TB, repos, pulls int) *organization {
	o := &organization{world: newWorld(tb, 1, noSweeps), repos: make([]string, repos), reviews: make([]int64, repos)}
	o.SetFaults(sandbox.Faults{MuteEvents: []string{"installation_repositories", "team", "team_add", "member", "check_run", "check_suite"}})
	var g errgroup.Group
	g.SetLimit(4)
	for i := range repos {
		g.Go(func() error { return o.addRepo(i, (pulls+i)/repos) })
	}
	must(tb, g.Wait())
	o.settle()
	// The App's own comments have changed the pull requests since it read them. The sweep at a start reads each once more.
	o.replicas[0].kill()
	o.ResetCalls()
	o.replicas[0].start()
	until(tb, func() error { return fewer(len(o.Calls()), repos) })
	o.settle()
	for i := range repos {
		if !o.green(i) {
			tb.Fatalf("%s#1 is not green", o.repos[i])
		}
	}
	o.SetFaults(sandbox.Faults{LatencyMS: latencyMS, RateLimits: true})
	return o
}

func (o *organization) addRepo(i, pulls int) (err error) {
	ctx, name := o.tb.Context(), fmt.Sprint("service-", i)
	o.repos[i] = "acme/" + name
	owner, push := o.as("owner").In(o.repos[i]), []byte(`{"permission": "push"}`)
	repo := fmt.Appendf(nil, `{"name": %q, "auto_init": true}`, name)
	if err := owner.Do(ctx, http.MethodPost, "/api/v3/orgs/acme/repos", repo, nil); err != nil {
		return err
	}
	for _, grant := range []string{teamsPath + "/leads/repos/" + o.repos[i], "collaborators/dev"} {
		if err := owner.Do(ctx, http.MethodPut, grant, push, nil); err != nil {
			return err
		}
	}
	rules := map[string]string{".github/CODEOWNERS": "* @acme/leads\n", ".github/specwarrant.yml": "version: 1\ndefault_route: review\n"}
	_, err = o.Commit(sandbox.Commit{Login: "owner", Repo: o.repos[i], Branch: "main", Files: rules, OnlyPullRequest: true})
	if err != nil {
		return err
	}
	for n := 1; n <= pulls; n++ {
		if _, err := o.push(i, n, "package main\n"); err != nil {
			return err
		}
		if _, err := owner.As("dev").Open(ctx, user.NewPull{Head: fmt.Sprint("change-", n)}); err != nil {
			return err
		}
	}
	o.reviews[i], err = owner.Approve(ctx, 1)
	return err
}

func (o *organization) push(repo, number int, code string) (head string, err error) {
	return o.Commit(sandbox.Commit{
		Login: "dev", Repo: o.repos[repo], Branch: fmt.Sprint("change-", number), OnlyPullRequest: true,
		Files: map[string]string{fmt.Sprintf("src/part%d.go", number): code},
	})
}

func (o *organization) green(repo int) bool {
	run, err := o.as("owner").In(o.repos[repo]).Check(o.tb.Context(), user.Head(1), "specwarrant")
	must(o.tb, err)
	return run.GetConclusion() == "success"
}

// runCI pushes to a pull request in each of so many repositories, and counts the calls that 20 jobs and a workflow on each head cause.
func (o *organization) runCI(repos int) (calls int) {
	ctx := o.tb.Context()
	for i := range repos {
		head, err := o.push(i, 2, "package main\n\nfunc main() {}\n")
		must(o.tb, err)
		o.settle()
		ci := o.as("actions").In(o.repos[i])
		calls += len(o.measure(func() error {
			for job := range 20 {
				id, err := ci.PostCheck(ctx, github.CreateCheckRunOptions{Name: fmt.Sprint("job ", job), HeadSHA: head})
				must(o.tb, err)
				must(o.tb, ci.Do(ctx, http.MethodPatch, fmt.Sprint("check-runs/", id), []byte(`{"conclusion": "success"}`), nil))
			}
			return ci.SetWorkflow(ctx, user.Run{Head: head}, "success")
		}).calls)
	}
	return calls
}

// joinATeam makes a team that owns nothing. It returns the most calls that this, or one person's joining, causes.
func (o *organization) joinATeam() int {
	change := func(method, path, body string) int {
		return len(o.measure(func() error { return o.as("owner").Do(o.tb.Context(), method, teamsPath+path, []byte(body), nil) }).calls)
	}
	most := change(http.MethodPost, "", `{"name": "book-club"}`)
	// A stranger, the author of every pull request, and the reviewer on whom every green rests.
	for _, login := range []string{"outsider", "dev", "owner"} {
		most = max(most, change(http.MethodPut, "/book-club/memberships/"+login, "{}"))
	}
	return most
}

// sweepEvery restarts the App with a minute of that length, which GitHub's limits share, and loses every webhook from then on.
func (o *organization) sweepEvery(minute time.Duration) {
	ms := int(minute.Milliseconds())
	a := o.replicas[0]
	a.kill()
	o.SetFaults(sandbox.Faults{}) // ends the limits' windows of real length
	o.SetFaults(sandbox.Faults{RateLimits: true, RateMinuteMS: ms, RateHourMS: 60 * ms, LoseWebhooks: 1})
	a.environ = append(a.environ, fmt.Sprint("SPECWARRANT_SWEEP_INTERVAL=", minute))
	a.start()
}

// loseStops dismisses the review in every so many repositories, and returns how long it is until the last green is gone.
func (o *organization) loseStops(every int) time.Duration {
	start := time.Now()
	for i := 0; i < len(o.repos); i += every {
		must(o.tb, o.as("owner").In(o.repos[i]).Dismiss(o.tb.Context(), 1, o.reviews[i], "Not yet"))
	}
	for i := 0; i < len(o.repos); i += every {
		until(o.tb, func() error {
			if o.green(i) {
				return fmt.Errorf("%s#1 is still green", o.repos[i])
			}
			return nil
		})
	}
	return o.lastCheck().Sub(start)
}

// usage is what some calls took of the two hourly quotas. free counts the replies of 304.
type usage struct{ graphQL, rest, free, refused int }

func usageOf(calls []sandbox.Call) (u usage) {
	for _, c := range calls {
		switch {
		case c.Status == http.StatusNotModified:
			u.free++
		case c.Status == http.StatusForbidden:
			u.refused++
		case strings.HasSuffix(c.Path, "/graphql"):
			u.graphQL += c.Points
		default:
			u.rest += c.Points
		}
	}
	return u
}

func TestOrganization(t *testing.T) {
	t.Parallel()
	o := newOrganization(t, 6, 18)
	if calls := o.runCI(1); calls > 0 {
		t.Errorf("CI that the policy does not read caused %d calls", calls)
	}
	if calls := o.joinATeam(); calls > 5 {
		t.Errorf("a team that owns nothing caused %d calls", calls)
	}
	o.sweepEvery(300 * time.Millisecond)
	o.loseStops(3)
	// Teams are asked about again and again, for nothing, and a query costs a point however many repositories share it.
	o.ResetCalls()
	until(t, func() error { return fewer(usageOf(o.Calls()).free, 3*len(o.repos)) })
	for _, c := range o.Calls() {
		if c.Points > 1 {
			t.Errorf("%v cost %d points", c, c.Points)
		}
	}
}

// BenchmarkOrganization plays the idle hour in three minutes.
func BenchmarkOrganization(b *testing.B) {
	const minute = 3 * time.Second
	for range b.N {
		o := newOrganization(b, 300, 2000)
		b.ReportMetric(float64(o.runCI(5)), "ci-calls")
		b.ReportMetric(float64(o.joinATeam()), "join-calls")
		// The first sweep after a start fills the caches.
		o.sweepEvery(minute)
		time.Sleep(10 * minute)
		o.ResetCalls()
		time.Sleep(60 * minute)
		idle := usageOf(o.Calls())
		b.ReportMetric(float64(idle.graphQL), "idle-graphql-points")
		b.ReportMetric(float64(idle.rest), "idle-rest-calls")
		b.ReportMetric(float64(idle.free), "idle-304s")
		b.ReportMetric(float64(idle.refused), "idle-refused")
		b.ReportMetric(float64(o.loseStops(10))/float64(minute), "lost-stop-minutes")
		b.ReportMetric(0, "ns/op")
	}
}
