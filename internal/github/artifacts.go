package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/google/go-github/v62/github"
	"golang.org/x/sync/errgroup"

	"specwarrant/internal/format/glob"
	"specwarrant/internal/format/testrun"
)

const (
	// maxArtifacts bounds the downloads for one head.
	maxArtifacts    = 100
	downloadTimeout = 2 * time.Minute
)

type workflowRun struct {
	ID                        int64
	Event, Status, Conclusion string
	WorkflowID                int64  `json:"workflow_id"`
	HeadSHA                   string `json:"head_sha"`
	Repository                struct{ ID int64 }
}

type artifact struct {
	ID      int64
	Name    string
	Size    int64 `json:"size_in_bytes"`
	Expired bool
}

// testReport is a report, and a guess at its size from that of its archives.
type testReport struct {
	report *testrun.Report
	bytes  int
}

// CI is what Actions has to say of one head.
type CI struct {
	// Report is nil if the artifacts hold nothing to judge by and nothing to tell.
	Report *testrun.Report
	// Running is true while more may come, so the report proves nothing yet.
	Running bool
	// NotStarted is true when no run is listed, and AwaitsApproval when one waits for a person to allow it.
	NotStarted, AwaitsApproval bool
}

func progressOf(runs []workflowRun) CI {
	ci := CI{NotStarted: len(runs) == 0}
	for _, run := range runs {
		// A held run is listed as completed, though it never began. One that is "waiting" has reached a protected environment.
		held := run.Conclusion == "action_required" || run.Status == "action_required"
		ci.AwaitsApproval = ci.AwaitsApproval || held || run.Status == "waiting"
		ci.Running = ci.Running || (run.Status != "completed" && !held)
	}
	return ci
}

// TestReports reads the artifacts of each workflow's latest run on exactly this
// head: those whose names match one of the globs, or all if there is no glob.
func (r checksClient) TestReports(ctx context.Context, head string, globs []string) (CI, error) {
	runs, err := r.workflowRuns(ctx, head)
	if err != nil {
		return CI{}, fmt.Errorf("list the workflow runs on %s: %w", head, err)
	}
	artifacts, err := r.artifacts(ctx, runs)
	if err != nil {
		return CI{}, fmt.Errorf("list the artifacts of %s: %w", head, err)
	}
	listed := len(globs) > 0
	artifacts = slices.DeleteFunc(artifacts, func(a artifact) bool { return listed && !glob.MatchFile(globs, a.Name) })
	var ids []int64
	for _, a := range artifacts {
		ids = append(ids, a.ID)
	}
	read, err := r.app.reports.load(ctx, r.key(fmt.Sprint(ids, listed)), func(ctx context.Context) (testReport, error) {
		return r.readArtifacts(ctx, artifacts, listed)
	})
	ci := progressOf(runs)
	ci.Report = read.report
	return ci, err
}

func (r checksClient) workflowRuns(ctx context.Context, head string) ([]workflowRun, error) {
	type page struct {
		Runs []workflowRun `json:"workflow_runs"`
	}
	path := r.path("actions/runs?head_sha=%s", url.QueryEscape(head))
	runs, err := listIn(ctx, r.api, path, func(p page) []workflowRun { return p.Runs })
	runs = slices.DeleteFunc(runs, func(run workflowRun) bool { return run.HeadSHA != head || run.Repository.ID != r.ID })
	return newest(runs, func(run workflowRun) (string, int64) { return fmt.Sprint(run.WorkflowID, " ", run.Event), run.ID }), err
}

// artifacts keeps the newest of each name in a run. A run lists those of all
// its attempts, and an attempt may repeat only some of the jobs.
func (r checksClient) artifacts(ctx context.Context, runs []workflowRun) ([]artifact, error) {
	byRun := make([][]artifact, len(runs))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(fanOut)
	for i, run := range runs {
		g.Go(func() error {
			path := r.path("actions/runs/%d/artifacts", run.ID)
			all, err := listIn(ctx, r.api, path, func(p struct{ Artifacts []artifact }) []artifact { return p.Artifacts })
			byRun[i] = newest(all, func(a artifact) (string, int64) { return a.Name, a.ID })
			return err
		})
	}
	err := g.Wait()
	return slices.DeleteFunc(slices.Concat(byRun...), func(a artifact) bool { return a.Expired }), err
}

// readArtifacts holds one archive in memory at a time.
func (r checksClient) readArtifacts(ctx context.Context, artifacts []artifact, listed bool) (testReport, error) {
	report, bytes := &testrun.Report{}, 0
	for i, a := range artifacts {
		if i == maxArtifacts {
			report.Faults = append(report.Faults, testrun.Fault{
				Name:    a.Name,
				Message: fmt.Sprintf("this head has over %d artifacts; name those with reports in `coverage.artifacts`", maxArtifacts),
			})
			break
		}
		data, err := r.download(ctx, a)
		switch source := (testrun.Artifact{Name: a.Name, Listed: listed}); {
		case errors.Is(err, testrun.ErrLargeArtifact):
			report.LeaveOut(source, err)
		case err != nil:
			return testReport{}, fmt.Errorf("download artifact %q: %w", a.Name, err)
		default:
			report.AddArtifact(source, data)
			bytes += 4 * len(data)
		}
	}
	if report.Empty() {
		return testReport{}, nil
	}
	return testReport{report, bytes}, nil
}

func (r checksClient) download(ctx context.Context, a artifact) ([]byte, error) {
	if a.Size > testrun.MaxArtifact {
		return nil, testrun.ErrLargeArtifact
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	var link *url.URL
	err := r.api.call(ctx, rest, func(c *github.Client) error {
		var resp *github.Response
		var err error
		link, resp, err = c.Actions.DownloadArtifact(ctx, r.Owner, r.Name, a.ID, 1)
		if err != nil && resp != nil {
			// go-github returns an untyped error from this one method.
			return &github.ErrorResponse{Response: resp.Response, Message: err.Error()}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// The link is on another host and carries its own signature. So the request
	// has no token, and errors are unwrapped to keep the link out of them.
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, link.String(), nil)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	resp, err := (&http.Client{Transport: r.app.transport}).Do(req)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer resp.Body.Close() //nolint:errcheck // only read
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("its storage answered %s", resp.Status)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, testrun.MaxArtifact+1))
	if len(data) > testrun.MaxArtifact {
		return nil, testrun.ErrLargeArtifact
	}
	return data, err
}
