package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	statusQueued    = "queued"
	statusCompleted = "completed"

	maxOutput      = 65535
	maxAnnotations = 50
	maxActions     = 3
	maxSameName    = 1000
)

// suite holds one App's runs on one commit, oldest first.
type suite struct {
	ID, AppID int64
	Head      hash
	Branch    string // empty for a fork's commit
	Created   time.Time
	Runs      []*checkRun
	// Rerequested puts the suite back in the queue until its App writes a run.
	Rerequested bool
}

type checkRun struct {
	ID                     int64
	Name                   string
	Status, Conclusion     string
	ExternalID, DetailsURL string
	Title, Summary, Text   string
	Started, Completed     time.Time
	Annotations            []annotation
	Actions                []Button

	suite *suite
}

// Button is an action that a check run offers.
type Button struct {
	Label       string `json:"label"`
	Description string `json:"description"`
	Identifier  string `json:"identifier"`
}

type annotation struct {
	Path        string  `json:"path"`
	StartLine   int     `json:"start_line"`
	EndLine     int     `json:"end_line"`
	StartColumn *int    `json:"start_column"`
	EndColumn   *int    `json:"end_column"`
	Level       string  `json:"annotation_level"`
	Title       string  `json:"title"`
	Message     string  `json:"message"`
	RawDetails  *string `json:"raw_details"`
	BlobHref    string  `json:"blob_href"`
}

type runRequest struct {
	Name, Status, Conclusion string
	HeadSHA                  string    `json:"head_sha"`
	ExternalID               string    `json:"external_id"`
	DetailsURL               string    `json:"details_url"`
	StartedAt                time.Time `json:"started_at"`
	CompletedAt              time.Time `json:"completed_at"`
	Actions                  []Button
	Output                   *struct {
		Title, Summary, Text *string
		Annotations          []annotation
	}
}

func (run *checkRun) passes() bool {
	return slices.Contains([]string{"success", "neutral", "skipped"}, run.Conclusion)
}

func newestFirst(a, b *checkRun) int { return cmp.Compare(b.ID, a.ID) }

// runs lists the newest first; with latest, only the newest of each name.
func (su *suite) runs(latest bool) (runs []*checkRun) {
	for _, run := range slices.Backward(su.Runs) {
		if !latest || !slices.ContainsFunc(runs, func(newer *checkRun) bool { return newer.Name == run.Name }) {
			runs = append(runs, run)
		}
	}
	return runs
}

func (r *repo) runsOn(commit hash, latest bool) (runs []*checkRun) {
	for _, su := range r.Suites[commit] {
		runs = append(runs, su.runs(latest)...)
	}
	slices.SortFunc(runs, newestFirst)
	return runs
}

// suiteFor returns the App's suite on commit, and whether it had to make it.
func (s checkService) suiteFor(r *repo, appID int64, commit hash, branch string) (*suite, bool) {
	if su := find(r.Suites[commit], func(su *suite) bool { return su.AppID == appID }); su != nil {
		return su, false
	}
	su := &suite{ID: s.nextID(), AppID: appID, Head: commit, Branch: branch, Created: s.now()}
	r.Suites[commit] = append(r.Suites[commit], su)
	return su, true
}

func tooLong(text string, limit int) error {
	if n := utf8.RuneCountInString(text); n > limit {
		return invalidRequest("Only %d characters are allowed; %d were supplied.", limit, n)
	}
	return nil
}

func tooBig(field, text string) error {
	if len(text) > maxOutput {
		return invalid("CheckRun", field, fmt.Sprintf("%s exceeds a maximum bytesize of %d", field, maxOutput))
	}
	return nil
}

func tooMany(n, limit int) error {
	if n > limit {
		return invalidRequest("No more than %d items are allowed; %d were supplied.", limit, n)
	}
	return nil
}

func oneOf(value string, allowed ...string) error {
	if value != "" && !slices.Contains(allowed, value) {
		return invalidRequest("%s is not a member of %q.", value, allowed)
	}
	return nil
}

func required(field string, supplied bool) error {
	if !supplied {
		return notSupplied(field)
	}
	return nil
}

func readRun(c *call) (in runRequest, err error) {
	if c.who.app == nil {
		return in, fail(http.StatusForbidden, "You must authenticate via a GitHub App.")
	}
	if err := c.decode(&in); err != nil {
		return in, err
	}
	running := in.Status != statusCompleted && in.CompletedAt.IsZero()
	problems := []error{
		oneOf(in.Status, statusQueued, "in_progress", statusCompleted),
		oneOf(in.Conclusion, "success", "failure", "neutral", "skipped", "cancelled", "timed_out", "action_required"),
		required("conclusion", in.Conclusion != "" || running),
		tooMany(len(in.Actions), maxActions),
	}
	for _, a := range in.Actions {
		problems = append(problems,
			required("label", a.Label != ""), required("description", a.Description != ""), required("identifier", a.Identifier != ""),
			tooLong(a.Label, 20), tooLong(a.Description, 40), tooLong(a.Identifier, 20))
	}
	if out := in.Output; out != nil {
		summary, text := valueOr(out.Summary, ""), valueOr(out.Text, "")
		problems = append(problems,
			required("title", out.Title != nil || c.r.Method == http.MethodPatch), required("summary", out.Summary != nil),
			tooLong(summary, maxOutput), tooLong(text, maxOutput), tooBig("summary", summary), tooBig("text", text),
			tooMany(len(out.Annotations), maxAnnotations))
		problems = append(problems, each(out.Annotations, annotation.check)...)
	}
	return in, cmp.Or(problems...)
}

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

func (a annotation) check() error {
	columnsAcrossLines := a.EndLine != a.StartLine && (a.StartColumn != nil || a.EndColumn != nil)
	if a.EndLine < a.StartLine || columnsAcrossLines {
		return invalid("CheckRun", "annotations", "")
	}
	return cmp.Or(
		required("path", a.Path != ""), required("start_line", a.StartLine > 0), required("message", a.Message != ""),
		required("annotation_level", a.Level != ""), oneOf(a.Level, "notice", "warning", "failure"),
		tooLong(a.Title, 255), tooBig("message", a.Message), tooBig("raw_details", valueOr(a.RawDetails, "")))
}

func (s checkService) createRun(c *call) (any, error) {
	in, err := readRun(c)
	err = cmp.Or(err, required("name", in.Name != ""), required("head_sha", in.HeadSHA != ""))
	if err != nil {
		return nil, err
	}
	r := c.repo
	commit := r.db.Commit(parseHash(in.HeadSHA))
	if commit == nil {
		return nil, noCommit(in.HeadSHA)
	}
	su, _ := s.suiteFor(r, c.who.app.ID, commit.Hash, r.groupBranch(commit.Hash))
	if same := filter(su.Runs, func(run *checkRun) bool { return run.Name == in.Name }); len(same) >= maxSameName {
		su.Runs = filter(su.Runs, func(run *checkRun) bool { return run != same[0] })
		delete(r.runs, same[0].ID)
	}
	run := &checkRun{ID: s.nextID(), Status: statusQueued, Started: s.now(), DetailsURL: s.url, suite: su}
	su.Runs, r.runs[run.ID] = append(su.Runs, run), run
	s.applyRun(c, run, in)
	if run.Status != statusCompleted {
		s.emitRun(r, c.who, run, payload{Action: "created"})
	}
	return c.created(s.runView(r, run))
}

func (s checkService) updateRun(c *call, run *checkRun) (any, error) {
	in, err := readRun(c)
	if err != nil {
		return nil, err
	}
	if run.suite.AppID != c.who.app.ID {
		return nil, fail(http.StatusForbidden,
			"Invalid app_id `%d` - check run can only be modified by the GitHub App that created it.", c.who.app.ID)
	}
	s.applyRun(c, run, in)
	return s.runView(c.repo, run), nil
}

func (s checkService) applyRun(c *call, run *checkRun, in runRequest) {
	run.suite.Rerequested = false
	run.Name, run.Started = cmp.Or(in.Name, run.Name), cmp.Or(in.StartedAt, run.Started)
	run.ExternalID, run.DetailsURL = cmp.Or(in.ExternalID, run.ExternalID), cmp.Or(in.DetailsURL, run.DetailsURL)
	if in.Actions != nil {
		run.Actions = in.Actions
	}
	if out := in.Output; out != nil {
		run.Title, run.Summary, run.Text = valueOr(out.Title, run.Title), *out.Summary, valueOr(out.Text, run.Text)
		run.Annotations = append(run.Annotations, out.Annotations...)
	}
	// A completed run can get another conclusion, but an attempt to reopen
	// it is ignored without an error.
	if in.Conclusion != "" {
		run.Status, run.Conclusion, run.Completed = statusCompleted, in.Conclusion, cmp.Or(in.CompletedAt, s.now())
		s.emitRun(c.repo, c.who, run, payload{Action: statusCompleted})
		s.mergeAPI.advanceQueue(c.repo)
	} else if run.Status != statusCompleted {
		run.Status = cmp.Or(in.Status, run.Status)
	}
}

func (s checkService) emitRun(r *repo, who actor, run *checkRun, event payload) {
	event.CheckRun = s.runView(r, run)
	event.CheckRun.Suite = s.suiteView(r, run.suite)
	s.webhooks.emit("check_run", r, who.login, event)
}

func (s checkService) emitSuite(r *repo, who actor, su *suite, action string) {
	v := s.suiteView(r, su)
	v.HeadCommit = new(r.simpleCommit(r.db.Commit(su.Head)))
	s.webhooks.emit("check_suite", r, who.login, payload{Action: action, CheckSuite: v, onlyApp: su.AppID})
}

func (s checkService) inRun(handle func(*call, *checkRun) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		if run := c.repo.runs[c.id("check_run_id")]; run != nil {
			return handle(c, run)
		}
		return nil, errNotFound
	}
}

func (s checkService) getRun(c *call, run *checkRun) (any, error) { return s.runView(c.repo, run), nil }

func (s checkService) listAnnotations(c *call, run *checkRun) (any, error) {
	return each(page(c, run.Annotations), func(a annotation) annotation {
		a.BlobHref = c.repo.web + "/blob/" + run.suite.Head.String() + "/" + escapePath(a.Path)
		return a
	}), nil
}

func (s checkService) listRuns(c *call) (any, error) {
	commit := c.repo.resolve(c.param("ref"))
	if commit == nil {
		return nil, noCommit(c.param("ref"))
	}
	name, status, appID := c.query.Get("check_name"), c.query.Get("status"), number(c.query.Get("app_id"))
	runs := filter(c.repo.runsOn(commit.Hash, c.query.Get("filter") != "all"), func(run *checkRun) bool {
		return run.matches(name, status, appID)
	})
	views := each(page(c, runs), func(run *checkRun) *runView { return s.runView(c.repo, run) })
	return object{"total_count": len(runs), "check_runs": views}, nil
}

// matches ignores the filters that are zero.
func (run *checkRun) matches(name, status string, appID int64) bool {
	return (name == "" || name == run.Name) && (status == "" || strings.EqualFold(status, run.Status)) &&
		(appID == 0 || appID == run.suite.AppID)
}

func (s checkService) rerequestRun(c *call, run *checkRun) (any, error) {
	if run.Status != statusCompleted {
		return nil, unprocessable("This check run is not yet complete, so it cannot be rerequested.")
	}
	run.suite.Rerequested = true
	s.emitRun(c.repo, c.who, run, payload{Action: "rerequested", onlyApp: run.suite.AppID})
	return c.created(object{})
}

func (s checkService) inSuite(handle func(*call, *suite) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		id := c.id("check_suite_id")
		for _, suites := range c.repo.Suites {
			if su := find(suites, func(su *suite) bool { return su.ID == id }); su != nil {
				return handle(c, su)
			}
		}
		return nil, errNotFound
	}
}

func (s checkService) getSuite(c *call, su *suite) (any, error) {
	v := s.suiteView(c.repo, su)
	v.HeadCommit = new(c.repo.simpleCommit(c.repo.db.Commit(su.Head)))
	return struct {
		*suiteView
		Repository json.RawMessage `json:"repository"`
	}{v, c.repo.json}, nil
}

func (s checkService) rerequestSuite(c *call, su *suite) (any, error) {
	su.Rerequested = true
	s.emitSuite(c.repo, c.who, su, "rerequested")
	return c.created(object{})
}
