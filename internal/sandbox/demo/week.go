package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/go-github/v62/github"

	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
)

// Clock dates a sandbox's events. It keeps real time, except while PlayWeek sets it back.
type Clock struct{ behind atomic.Int64 }

// Now is for sandbox.Options.
func (c *Clock) Now() time.Time { return time.Now().Add(-time.Duration(c.behind.Load())) }

// week is where the scripts play.
type week struct {
	harness *harness.Harness
	clock   *Clock
	dir     string
	// pulls holds the number of each branch's pull request.
	pulls map[branchOf]int
}

type branchOf struct{ repo, branch string }

// PlayWeek plays a team's past week on a harness that has just started with that clock. It keeps its
// clones in dir, and returns the sandbox's address of a spec that awaits the owner's approval.
func PlayWeek(ctx context.Context, r *harness.Harness, clock *Clock, dir string) (url string, err error) {
	acts, err := readWeek()
	if err := errors.Join(err, write(dir, "gitconfig")); err != nil {
		return "", err
	}
	defer clock.behind.Store(0)
	w := &week{harness: r, clock: clock, dir: dir, pulls: map[branchOf]int{}}
	for _, a := range acts {
		clock.behind.Store(int64(a.ago))
		err := w.play(ctx, a)
		if err == nil {
			err = r.Settle(ctx)
		}
		if err != nil {
			return "", fmt.Errorf("the week went otherwise in %s, at \"%s %s %s\": %w", a.repo, a.login, a.verb, a.branch, err)
		}
	}
	pull, err := user.New(r.URL(), "owner").Pull(ctx, w.pulls[branchOf{"shop", "gift-cards"}])
	return pull.GetHTMLURL(), err
}

func (w *week) client(a act) user.Client {
	return user.New(w.harness.URL(), a.login).In("acme/" + a.repo)
}

func (w *week) play(ctx context.Context, a act) (err error) {
	c, key := w.client(a), branchOf{a.repo, a.branch}
	switch number := w.pulls[key]; a.verb {
	case "create":
		err = w.create(ctx, a)
	case "require-check":
		err = w.requireCheck(ctx, a)
	case "push":
		err = w.push(ctx, a)
	case "open":
		w.pulls[key], err = c.Open(ctx, user.NewPull{Head: a.branch, Title: a.rest})
	case "approve":
		_, err = c.Approve(ctx, number)
	case "request-changes":
		_, err = c.RequestChanges(ctx, number, a.rest)
	case "comment":
		_, err = c.Comment(ctx, number, a.rest)
	case "merge":
		_, err = c.Merge(ctx, number, "squash")
	default:
		err = w.playMachine(ctx, a, number)
	}
	return err
}

// playMachine does what CI or a verifier would on the pull request's head.
func (w *week) playMachine(ctx context.Context, a act, number int) error {
	c := w.client(a)
	pull, err := c.Pull(ctx, number)
	if err != nil {
		return err
	}
	head := pull.GetHead().GetSHA()
	if a.verb == "start-ci" {
		return c.SetWorkflow(ctx, user.Run{Head: head}, "in_progress")
	}
	report, err := a.report()
	if err != nil {
		return err
	}
	switch a.verb {
	case "upload-proof":
		return uploadProof(ctx, c, head, []byte(strings.Replace(report, "$HEAD", head, 1)))
	case "judge":
		_, err = c.PostCheck(ctx, github.CreateCheckRunOptions{
			Name: "spec-coverage", HeadSHA: head, Conclusion: new("success"),
			Output: &github.CheckRunOutput{Title: new("Scripted for the demo"), Summary: &report},
		})
		return err
	}
	return errors.New("the week has no such verb")
}

// create makes a repository in which the teams, the developer and the bots can write.
func (w *week) create(ctx context.Context, a act) error {
	c := w.client(a)
	err := c.Do(ctx, http.MethodPost, "/api/v3/orgs/acme/repos",
		github.Repository{Name: &a.repo, AutoInit: new(true), Private: new(true)}, nil)
	for _, grant := range []string{
		"/api/v3/orgs/acme/teams/leads/repos/" + c.Repo, "/api/v3/orgs/acme/teams/api/repos/" + c.Repo,
		"collaborators/dev", "collaborators/agent[bot]",
	} {
		err = errors.Join(err, c.Do(ctx, http.MethodPut, grant, github.TeamAddTeamRepoOptions{Permission: "push"}, nil))
	}
	return err
}

func (w *week) requireCheck(ctx context.Context, a act) error {
	return w.client(a).Do(ctx, http.MethodPost, "rulesets", fmt.Appendf(nil, `{
		"name": "Require specwarrant", "target": "branch", "enforcement": "active",
		"conditions": {"ref_name": {"include": ["~DEFAULT_BRANCH"], "exclude": []}},
		"rules": [{"type": "required_status_checks", "parameters": {"strict_required_status_checks_policy": false,
			"required_status_checks": [{"context": "specwarrant", "integration_id": %d}]}}]}`, w.harness.App().ID), nil)
}

// push commits a set of files with git, on the branch's tip or else on main's. The rest of the line is the set and the message.
func (w *week) push(ctx context.Context, a act) error {
	set, message, _ := strings.Cut(a.rest, " ")
	clone, remote, now := filepath.Join(w.dir, a.repo), w.client(a).GitURL(), w.clock.Now().Format(time.RFC3339)
	err := os.MkdirAll(clone, 0o750)
	git := func(args ...string) {
		if err != nil {
			return
		}
		cmd := isolated(ctx, w.dir, "git", args...)
		cmd.Dir = clone
		for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
			cmd.Env = append(cmd.Env, role+"NAME="+a.login, role+"EMAIL="+a.login+"@example.com", role+"DATE="+now)
		}
		if out, fault := cmd.CombinedOutput(); fault != nil {
			err = fmt.Errorf("git %s: %w: %s", args[0], fault, out)
		}
	}
	from := "main"
	if w.pulls[branchOf{a.repo, a.branch}] != 0 {
		from = a.branch
	}
	if a.branch == "main" {
		git("init", "-q")
	}
	git("fetch", "-q", remote, from)
	git("checkout", "-q", "--detach", "FETCH_HEAD")
	for _, f := range a.set(set) {
		err = errors.Join(err, writeFile(filepath.Join(clone, f.Name), f.Data))
	}
	git("add", "-A")
	git("commit", "-q", "-m", message)
	git("push", "-q", remote, "HEAD:refs/heads/"+a.branch)
	return err
}
