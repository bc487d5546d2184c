package contract

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	rest "github.com/google/go-github/v62/github"

	"specwarrant/checks"
	"specwarrant/internal/github"
)

// pull is a pull request between two of the trial's own branches.
type pull struct {
	number                     int
	nodeID, base, branch, head string
}

// removeLater deletes what is at a path under the repository when the trial ends. It may be gone by then.
func (t *trial) removeLater(path string) {
	t.undo = append(t.undo, func(ctx context.Context) error {
		path = "repos/" + t.repo.String() + "/" + path
		err := send(ctx, t.asAdmin, http.MethodDelete, path, nil, nil)
		if err != nil && statusOf(send(ctx, t.asAdmin, http.MethodGet, path, nil, nil)) != http.StatusNotFound {
			return err
		}
		return nil
	})
}

func (t *trial) branch(suffix, at string) string {
	name := t.id + "-" + suffix
	t.removeLater("git/refs/heads/" + name)
	ref := &rest.Reference{Ref: new("refs/heads/" + name), Object: &rest.GitObject{SHA: &at}}
	_, _, err := t.asAdmin.Git.CreateRef(t.ctx, t.owner, t.name, ref)
	t.wrote(err)
	return name
}

func (t *trial) commit(branch, file string) string {
	made, _, err := t.asAdmin.Repositories.CreateFile(t.ctx, t.owner, t.name, t.id+"/"+file, &rest.RepositoryContentFileOptions{
		Message: new("Add " + file), Content: []byte(file + "\n"), Branch: &branch,
	})
	t.wrote(err)
	return made.GetSHA()
}

// open makes a pull request of one commit, into a base of its own.
func (t *trial) open() pull {
	base, branch := t.branch("base", t.start), t.branch("head", t.start)
	return t.propose(base, branch, t.commit(branch, "first.txt"))
}

func (t *trial) propose(base, branch, head string) pull {
	made, _, err := t.asAdmin.PullRequests.Create(t.ctx, t.owner, t.name, &rest.NewPullRequest{Title: &branch, Head: &branch, Base: &base})
	t.must(err)
	t.undo = append(t.undo, func(ctx context.Context) error {
		now, _, err := t.asAdmin.PullRequests.Get(ctx, t.owner, t.name, made.GetNumber())
		if err == nil && now.GetState() == "open" {
			_, _, err = t.asAdmin.PullRequests.Edit(ctx, t.owner, t.name, made.GetNumber(), &rest.PullRequest{State: new("closed")})
		}
		return err
	})
	t.wait(1)
	return pull{made.GetNumber(), made.GetNodeID(), base, branch, head}
}

// label puts the trial's label on a pull request.
func (t *trial) label(as *rest.Client, p pull) {
	t.removeLater("labels/" + t.id)
	_, _, err := as.Issues.AddLabelsToIssue(t.ctx, t.owner, t.name, p.number, []string{t.id})
	t.wrote(err)
}

// protect puts a branch under rules that nobody may bypass.
func (t *trial) protect(branch string, rules ...github.Rule) error {
	set := github.Ruleset{Name: fmt.Sprint(t.id, "-", len(t.undo)), Target: "branch", Enforcement: "active", Rules: rules}
	set.Conditions.RefName.Include, set.Conditions.RefName.Exclude = []string{"refs/heads/" + branch}, []string{}
	var made struct{ ID int64 }
	if err := send(t.ctx, t.asAdmin, http.MethodPost, "repos/"+t.repo.String()+"/rulesets", set, &made); err != nil {
		return err
	}
	t.removeLater(fmt.Sprint("rulesets/", made.ID))
	t.wait(1)
	return nil
}

// requiring is the rule that `specwarrant protect` makes, for checks of other names.
func (t *trial) requiring(names ...string) github.Rule {
	var parameters github.CheckParameters
	for _, name := range names {
		parameters.Checks = append(parameters.Checks, github.RequiredCheck{Name: name, App: t.appID})
	}
	data, err := json.Marshal(parameters)
	t.must(err)
	return github.Rule{Type: github.RuleChecks, Parameters: data}
}

// post creates a run as the App does. An empty conclusion leaves it in progress.
func (t *trial) post(head, name, conclusion string) int64 {
	run := checks.Run{Name: name, Status: "completed", Conclusion: conclusion, Title: "A trial", Summary: "From the contract suite."}
	if conclusion == "" {
		run.Status = "in_progress"
	}
	id, err := t.gh.PostRun(t.ctx, head, 0, run)
	t.wrote(err)
	return id
}

// merges reports whether GitHub let the pull request merge.
func (t *trial) merges(p pull) bool {
	_, _, err := t.asAdmin.PullRequests.Merge(t.ctx, t.owner, t.name, p.number, "", &rest.PullRequestOptions{MergeMethod: "merge"})
	if statusOf(err) == http.StatusMethodNotAllowed {
		return false
	}
	t.wrote(err)
	return true
}

// read is the App's own view of a pull request.
func (t *trial) read(number int) github.Pull {
	p, err := t.gh.Pull(t.ctx, number)
	t.must(err)
	return p
}

// webhook waits for an event that matches. It reads GitHub's log of deliveries, so nothing has to listen for them.
func webhook[Event any](t *trial, event, action string, matches func(*Event) bool) (found *Event) {
	var seen []int64
	t.soon(func() bool {
		deliveries, _, err := t.asApp.Apps.ListHookDeliveries(t.ctx, &rest.ListCursorOptions{PerPage: 100})
		t.must(err)
		for _, d := range deliveries {
			if d.GetEvent() != event || d.GetAction() != action || slices.Contains(seen, d.GetID()) {
				continue
			}
			seen = append(seen, d.GetID())
			whole, _, err := t.asApp.Apps.GetHookDelivery(t.ctx, d.GetID())
			t.must(err)
			payload := new(Event)
			t.must(json.Unmarshal(whole.GetRequest().GetRawPayload(), payload))
			if matches(payload) {
				found = payload
				return true
			}
		}
		return false
	})
	if found == nil {
		t.end(undecided, "GitHub lists no %s.%s webhook; is the App's webhook active?", event, action)
	}
	return found
}

// graph sends a GraphQL document that has no variables, and returns its first error.
func (t *trial) graph(as *rest.Client, document string, data any) error {
	reply := struct {
		Data   any
		Errors []struct{ Message string }
	}{Data: data}
	request := struct {
		Query string `json:"query"`
	}{document}
	t.must(send(t.ctx, as, http.MethodPost, t.endpoints.GraphQL, request, &reply))
	if len(reply.Errors) > 0 {
		return fmt.Errorf("GraphQL: %s", reply.Errors[0].Message)
	}
	return nil
}
