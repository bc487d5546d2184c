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

	"specwarrant/internal/format/testrun"
)

const (
	// maxArtifacts bounds the downloads for one head.
	maxArtifacts    = 100
	downloadTimeout = 2 * time.Minute
)

type workflowRun struct {
	ID            int64
	Event, Status string
	WorkflowID    int64  `json:"workflow_id"`
	HeadSHA       string `json:"head_sha"`
	Repository    struct{ ID int64 }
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

// TestReports reads the artifacts of each workflow's latest run on exactly this
// head. The report is nil if they hold no test or coverage report. While
// running is true more may come, so the report proves nothing yet.
func (r checksClient) TestReports(ctx context.Context, head string) (report *testrun.Report, running bool, err error) {
	runs, err := r.workflowRuns(ctx, head)
	if err != nil {
		return nil, false, fmt.Errorf("list the workflow runs on %s: %w", head, err)
	}
	running = slices.ContainsFunc(runs, func(run workflowRun) bool { return run.Status != "completed" })
	artifacts, err := r.artifacts(ctx, runs)
	if err != nil {
		return nil, false, fmt.Errorf("list the artifacts of %s: %w", head, err)
	}
	var ids []int64
	for _, a := range artifacts {
		ids = append(ids, a.ID)
	}
	read, err := r.app.reports.load(ctx, r.key(fmt.Sprint(ids)), func(ctx context.Context) (testReport, error) {
		return r.readArtifacts(ctx, artifacts)
	})
	return read.report, running, err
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
func (r checksClient) readArtifacts(ctx context.Context, artifacts []artifact) (testReport, error) {
	report, bytes := &testrun.Report{}, 0
	for i, a := range artifacts {
		if i == maxArtifacts {
			report.Faults = append(report.Faults, testrun.Fault{
				Name: a.Name, Message: fmt.Sprintf("this head has over %d artifacts; merge the reports into fewer", maxArtifacts),
			})
			break
		}
		data, err := r.download(ctx, a)
		switch {
		case errors.Is(err, errOversized):
			report.Faults = append(report.Faults, testrun.Fault{Name: a.Name, Message: err.Error()})
		case err != nil:
			return testReport{}, fmt.Errorf("download artifact %q: %w", a.Name, err)
		default:
			report.AddZip(a.Name, data)
			bytes += 4 * len(data)
		}
	}
	if !report.HasTests() && !report.HasCoverage() && len(report.Faults) == 0 {
		return testReport{}, nil
	}
	return testReport{report, bytes}, nil
}

var errOversized = fmt.Errorf(
	"the artifact is over %d MiB; upload test and coverage reports in a smaller one of their own", testrun.MaxArtifact>>20)

func (r checksClient) download(ctx context.Context, a artifact) ([]byte, error) {
	if a.Size > testrun.MaxArtifact {
		return nil, errOversized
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
		return nil, errOversized
	}
	return data, err
}
