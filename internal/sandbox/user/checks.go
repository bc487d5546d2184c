package user

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/go-github/v62/github"

	"specwarrant/internal/sandbox"
)

// Head is the ref of a pull request's head, wherever its branch is.
func Head(number int) string { return fmt.Sprintf("pull/%d/head", number) }

func (c RepoClient) runs(ctx context.Context, ref string, query url.Values) ([]*github.CheckRun, error) {
	query.Set("per_page", "100")
	at := url.URL{Path: "commits/" + ref + "/check-runs", RawQuery: query.Encode()}
	list, err := ask[github.ListCheckRunsResults](ctx, c, http.MethodGet, at.String(), nil)
	return list.CheckRuns, err
}

// Checks lists the newest 100 runs on a branch, a SHA or a Head, newest first,
// superseded ones included.
func (c RepoClient) Checks(ctx context.Context, ref string) ([]*github.CheckRun, error) {
	return c.runs(ctx, ref, url.Values{"filter": {"all"}})
}

// Check returns the newest run of that name on ref, or nil if there is none yet.
func (c RepoClient) Check(ctx context.Context, ref, name string) (*github.CheckRun, error) {
	runs, err := c.runs(ctx, ref, url.Values{"check_name": {name}})
	if len(runs) == 0 {
		return nil, err
	}
	return runs[0], err
}

// PostCheck creates a check run and returns its id. The account must be an
// App: verifier or actions.
func (c RepoClient) PostCheck(ctx context.Context, run github.CreateCheckRunOptions) (int64, error) {
	made, err := ask[identified](ctx, c, http.MethodPost, "check-runs", run)
	return made.ID, err
}

// Annotations lists a run's annotations.
func (c RepoClient) Annotations(ctx context.Context, run int64) ([]*github.CheckRunAnnotation, error) {
	return all[*github.CheckRunAnnotation](ctx, c, fmt.Sprintf("check-runs/%d/annotations", run))
}

// Buttons lists the actions that a run offers.
func (c RepoClient) Buttons(ctx context.Context, run int64) ([]sandbox.Button, error) {
	return ask[[]sandbox.Button](ctx, c, http.MethodGet, fmt.Sprintf("/_sandbox/buttons?check_run_id=%d", run), nil)
}

// Click presses one of a run's buttons.
func (c RepoClient) Click(ctx context.Context, run int64, identifier string) error {
	return c.Do(ctx, http.MethodPost, "/_sandbox/click", fields{"check_run_id": run, "identifier": identifier}, nil)
}

// Rerun presses a run's "Re-run".
func (c RepoClient) Rerun(ctx context.Context, run int64) error {
	return c.Do(ctx, http.MethodPost, fmt.Sprintf("check-runs/%d/rerequest", run), nil, nil)
}

// Upload finishes the default workflow on a commit, with success and one artifact.
func (c RepoClient) Upload(ctx context.Context, sha, name string, zip []byte) error {
	return c.UploadTo(ctx, Run{Head: sha}, name, zip)
}

// Run names a workflow's open run on a commit, or a new one if none is open.
type Run struct {
	Head string
	// Workflow is empty for the default one.
	Workflow string
	// Rerun makes the new one another attempt of the last run.
	Rerun bool
}

func (c RepoClient) runQuery(run Run, key, value string) string {
	query := url.Values{"repo": {c.Repo}, "head_sha": {run.Head}, "workflow": {run.Workflow}, key: {value}}
	if run.Rerun {
		query.Set("rerun", "")
	}
	return query.Encode()
}

// UploadTo finishes a run with success and one artifact, which need not be a zip.
func (c RepoClient) UploadTo(ctx context.Context, run Run, name string, data []byte) error {
	return c.Do(ctx, http.MethodPost, "/_sandbox/artifacts?"+c.runQuery(run, "name", name), data, nil)
}

// SetWorkflow gives a run a status, such as queued, or a conclusion.
func (c RepoClient) SetWorkflow(ctx context.Context, run Run, state string) error {
	return c.Do(ctx, http.MethodPost, "/_sandbox/workflows?"+c.runQuery(run, "state", state), nil, nil)
}
