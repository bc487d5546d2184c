package github

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/google/go-github/v62/github"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/format/coverage"
)

const (
	annotationsPerCall = 50
	// MaxAnnotations is how many of a run's annotations are posted. It holds a
	// run to five of the 80 writes that GitHub allows in a minute.
	MaxAnnotations = 5 * annotationsPerCall
)

// ShownRun is a check run of any App, with its output.
type ShownRun struct {
	ID                       int64
	Name, Status, Conclusion string
	ExternalID               string    `json:"external_id"`
	StartedAt                time.Time `json:"started_at"`
	CompletedAt              time.Time `json:"completed_at"`
	App                      struct {
		ID   int64
		Slug string
	}
	Output struct{ Title, Summary, Text string }
}

// RunsNamed returns each App's newest run of that name on a commit, or of every name if name is empty.
func (r checksClient) RunsNamed(ctx context.Context, head, name string) ([]ShownRun, error) {
	type page struct {
		Runs []ShownRun `json:"check_runs"`
	}
	path := r.path("commits/%s/check-runs?filter=latest", url.PathEscape(head))
	if name != "" {
		path += "&check_name=" + url.QueryEscape(name)
	}
	all, err := listIn(ctx, r.api, path, func(p page) []ShownRun { return p.Runs })
	if err != nil {
		return nil, fmt.Errorf("list the checks on %s: %w", head, err)
	}
	return newest(all, func(c ShownRun) (string, int64) { return fmt.Sprint(c.App.ID, " ", c.Name), c.ID }), nil
}

// CheckRuns returns the other Apps' newest run of each name on a commit.
func (r checksClient) CheckRuns(ctx context.Context, head string) ([]gate.CheckRun, error) {
	all, err := r.RunsNamed(ctx, head, "")
	var runs []gate.CheckRun
	for _, c := range slices.DeleteFunc(all, func(c ShownRun) bool { return c.App.ID == r.app.config.AppID }) {
		run := gate.CheckRun{
			Name: c.Name, AppSlug: c.App.Slug, AppID: c.App.ID, ID: c.ID, StartedAt: c.StartedAt,
			Results: coverage.Extract(c.Output.Summary + "\n\n" + c.Output.Text),
		}
		if c.Status == "completed" {
			run.Conclusion = c.Conclusion
		}
		runs = append(runs, run)
	}
	return runs, err
}

// PostRun creates a check run on head, or updates the unfinished run updateID,
// and returns its id. Annotations past the first 50 take further calls. The
// conclusion and ExternalID go with the last, so a run that was cut short
// neither passes nor looks up to date.
func (r checksClient) PostRun(ctx context.Context, head string, updateID int64, run checks.Run) (int64, error) {
	left := run.Annotations[:min(len(run.Annotations), MaxAnnotations)]
	// The summary has the findings too, so further annotations are not worth the reserve.
	if r.api.writes.scarce(time.Now()) {
		left = left[:min(len(left), annotationsPerCall)]
	}
	for {
		part := run
		if len(left) > annotationsPerCall {
			part = checks.Run{
				Name: run.Name, Status: "in_progress", DetailsURL: run.DetailsURL,
				Title: "Writing the report", Summary: "The annotations are being added.",
			}
		}
		n := min(len(left), annotationsPerCall)
		part.Annotations, left = left[:n], left[n:]
		id, err := r.writeRun(ctx, head, updateID, part.WithID(updateID))
		if err != nil {
			return 0, fmt.Errorf("post the check on %s: %w", head, err)
		}
		if len(left) == 0 {
			return id, nil
		}
		updateID = id
	}
}

func (r checksClient) writeRun(ctx context.Context, head string, id int64, run checks.Run) (int64, error) {
	ctx = withScope(ctx, checksScope)
	o := github.UpdateCheckRunOptions{
		Name: run.Name, Status: optional(run.Status), Conclusion: optional(run.Conclusion),
		ExternalID: optional(run.ExternalID), DetailsURL: optional(run.DetailsURL),
		Output: &github.CheckRunOutput{Title: &run.Title, Summary: &run.Summary, Text: optional(run.Text)},
	}
	for _, a := range run.Annotations {
		line := max(a.Line, 1)
		o.Output.Annotations = append(o.Output.Annotations, &github.CheckRunAnnotation{
			Path: &a.Path, StartLine: &line, EndLine: &line,
			AnnotationLevel: &a.Level, Title: optional(a.Title), Message: &a.Message,
		})
	}
	for _, a := range run.Actions {
		o.Actions = append(o.Actions, &github.CheckRunAction{Label: a.Label, Description: a.Description, Identifier: a.Identifier})
	}
	var posted *github.CheckRun
	ctx = asWrite(ctx)
	err := r.api.call(ctx, rest, func(c *github.Client) (err error) {
		if id != 0 {
			posted, _, err = c.Checks.UpdateCheckRun(ctx, r.Owner, r.Name, id, o)
			return err
		}
		posted, _, err = c.Checks.CreateCheckRun(ctx, r.Owner, r.Name, github.CreateCheckRunOptions{
			Name: o.Name, HeadSHA: head, Status: o.Status, Conclusion: o.Conclusion,
			ExternalID: o.ExternalID, DetailsURL: o.DetailsURL, Output: o.Output, Actions: o.Actions,
		})
		return err
	})
	if err == nil && posted.GetID() == 0 {
		err = errIncomplete
	}
	return posted.GetID(), err
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
