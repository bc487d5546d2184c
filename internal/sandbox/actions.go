package sandbox

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
)

const workflowName = "CI"

// workflowRun is one attempt of a run of Actions; a run's attempts share its ID.
// Nothing is run: it exists to have a status, and to hold what was uploaded.
type workflowRun struct {
	ID, Suite         int64
	Head              hash
	HeadRepo          int64
	Branch, Event     string
	Actor, Conclusion string
	At                time.Time
	// Workflow and WorkflowID are zero for the default workflow.
	Workflow   string
	WorkflowID int64
	// Unfinished is the status of an attempt that has no Conclusion yet.
	Unfinished string
	Reruns     int
	// Artifact is 0 if nothing was uploaded. Zip holds its bytes, which need not be an archive.
	Artifact     int64
	ArtifactName string
	Zip          []byte
}

// runHeld is the conclusion of a run that waits for a person to allow it.
const runHeld = "action_required"

func (run *workflowRun) status() string { return cmp.Or(run.Unfinished, statusCompleted) }
func (run *workflowRun) name() string   { return cmp.Or(run.Workflow, workflowName) }

func (run *workflowRun) path() string {
	return ".github/workflows/" + strings.ToLower(run.name()) + ".yml"
}

// attemptFor returns the workflow's open attempt on a commit. If there is none it starts a run, or on request repeats the last.
func (s checkService) attemptFor(c *call) (*repo, *workflowRun, error) {
	r := s.repo(cmp.Or(c.query.Get("repo"), Repo))
	if r == nil {
		return nil, nil, errNotFound
	}
	commit := r.db.Commit(parseHash(c.query.Get("head_sha")))
	if commit == nil {
		return nil, nil, noCommit(c.query.Get("head_sha"))
	}
	run := &workflowRun{
		Head: commit.Hash, HeadRepo: r.ID, Branch: r.DefaultBranch, Event: "push", Actor: cmp.Or(c.who.login, "owner"), At: s.now(),
		Workflow: c.query.Get("workflow"),
	}
	if p := find(r.open, func(p *pull) bool { return p.Head == commit.Hash }); p != nil {
		run.HeadRepo, run.Branch, run.Event = p.HeadRepo, p.HeadRef, "pull_request"
	}
	earlier := filter(r.Workflows, func(other *workflowRun) bool { return other.name() == run.name() })
	if len(earlier) > 0 {
		run.WorkflowID = earlier[0].WorkflowID
	} else if run.name() != workflowName {
		run.WorkflowID = s.nextID()
	}
	slices.Reverse(earlier)
	last := find(earlier, func(other *workflowRun) bool { return other.Head == run.Head })
	switch {
	case last != nil && (last.Unfinished != "" || last.Conclusion == runHeld):
		return r, last, nil
	case !c.query.Has("rerun"):
		run.ID, run.Suite = s.nextID(), s.nextID()
	case last == nil:
		return nil, nil, errNotFound
	default:
		run.ID, run.Suite, run.Reruns = last.ID, last.Suite, last.Reruns+1
	}
	r.Workflows = append(r.Workflows, run)
	return r, run, nil
}

// moveRun gives an attempt a status or a conclusion, and sends the webhook.
func (s checkService) moveRun(r *repo, run *workflowRun, state string) {
	run.Unfinished, run.Conclusion = "", state
	if state == "queued" || state == "in_progress" {
		run.Unfinished, run.Conclusion = state, ""
	}
	action := run.status()
	if state == "queued" || state == runHeld {
		action = "requested"
	}
	// GitHub does not announce that a re-run is requested.
	if action == "requested" && run.Reruns > 0 {
		return
	}
	id := cmp.Or(run.WorkflowID, r.ID)
	s.webhooks.emit("workflow_run", r, run.Actor, payload{Action: action, WorkflowRun: s.workflowRunView(r, run), Workflow: object{
		"id": id, "node_id": nodeID("W", id), "name": run.name(), "path": run.path(), "state": "active",
		"created_at": stamp(r.Created), "updated_at": stamp(r.Created), "url": r.url + "/actions/workflows/" + itoa(id),
		"html_url":  r.web + "/actions/workflows/" + path.Base(run.path()),
		"badge_url": r.web + "/workflows/" + url.PathEscape(run.name()) + "/badge.svg",
	}})
}

// setWorkflow moves a run on, with no artifact.
func (s checkService) setWorkflow(c *call) (any, error) {
	state := c.query.Get("state")
	if err := oneOf(state, "queued", "in_progress", runHeld, "success", "failure", "cancelled"); err != nil {
		return nil, err
	}
	r, run, err := s.attemptFor(c)
	if err != nil {
		return nil, err
	}
	s.moveRun(r, run, state)
	return c.created(s.workflowRunView(r, run))
}

// uploadArtifact finishes a run with the request's body as its one artifact.
func (s checkService) uploadArtifact(c *call) (any, error) {
	name, conclusion := c.query.Get("name"), cmp.Or(c.query.Get("conclusion"), "success")
	if err := cmp.Or(required("name", name != ""), oneOf(conclusion, "success", "failure", "cancelled")); err != nil {
		return nil, err
	}
	r, run, err := s.attemptFor(c)
	if err != nil {
		return nil, err
	}
	run.Artifact, run.ArtifactName, run.Zip = s.nextID(), name, c.body
	s.moveRun(r, run, conclusion)
	return c.created(r.artifactView(run))
}

func (s checkService) workflowRunView(r *repo, run *workflowRun) object {
	api := r.url + "/actions/runs/" + itoa(run.ID)
	workflow := cmp.Or(run.WorkflowID, r.ID)
	number := 1 + slices.IndexFunc(r.Workflows, func(other *workflowRun) bool { return other.ID == run.ID })
	v := object{
		"id": run.ID, "node_id": nodeID("WFR", run.ID), "name": run.name(), "display_title": run.name(), "path": run.path(),
		"workflow_id": workflow, "run_number": number, "run_attempt": run.Reruns + 1, "event": run.Event,
		"status": run.status(), "conclusion": nil, "head_branch": run.Branch, "head_sha": run.Head.String(),
		"head_commit": r.simpleCommit(r.db.Commit(run.Head)), "pull_requests": r.pullRefs(run.Head),
		"repository": r.json, "head_repository": s.repoByID(run.HeadRepo).json,
		"check_suite_id": run.Suite, "check_suite_node_id": nodeID("CS", run.Suite),
		"check_suite_url": r.url + "/check-suites/" + itoa(run.Suite),
		"url":             api, "html_url": r.web + "/actions/runs/" + itoa(run.ID),
		"workflow_url":         r.url + "/actions/workflows/" + itoa(workflow),
		"previous_attempt_url": nil,
	}
	if run.Conclusion != "" {
		v["conclusion"] = run.Conclusion
	}
	if run.Reruns > 0 {
		v["previous_attempt_url"] = api + "/attempts/" + itoa(int64(run.Reruns))
	}
	addLinks(v, api, "jobs logs artifacts cancel rerun")
	return v.fill(stamp(run.At), "created_at updated_at run_started_at").fill(s.views.userJSON(run.Actor), "actor triggering_actor")
}

func (r *repo) artifactView(run *workflowRun) object {
	api := r.url + "/actions/artifacts/" + itoa(run.Artifact)
	return object{
		"id": run.Artifact, "node_id": nodeID("AR", run.Artifact), "name": run.ArtifactName, "size_in_bytes": len(run.Zip),
		"url": api, "archive_download_url": api + "/zip", "expired": false,
		"created_at": stamp(run.At), "updated_at": stamp(run.At), "expires_at": stamp(run.At.AddDate(0, 0, 90)),
		"workflow_run": object{
			"id": run.ID, "repository_id": r.ID, "head_repository_id": run.HeadRepo,
			"head_branch": run.Branch, "head_sha": run.Head.String(),
		},
	}
}

// attempts lists those that the request's filters allow, newest first.
func (c *call) attempts() []*workflowRun {
	allows := func(key string, values ...string) bool {
		return !c.query.Has(key) || slices.Contains(values, c.query.Get(key))
	}
	runs := filter(c.repo.Workflows, func(run *workflowRun) bool {
		return allows("head_sha", run.Head.String()) && allows("status", run.status(), run.Conclusion) &&
			allows("event", run.Event) && allows("name", run.ArtifactName) && (c.param("run_id") == "" || c.id("run_id") == run.ID)
	})
	slices.Reverse(runs)
	return runs
}

// listWorkflowRuns shows each run as its latest attempt.
func (s checkService) listWorkflowRuns(c *call) (any, error) {
	reruns := map[int64]int{}
	for _, run := range c.repo.Workflows {
		reruns[run.ID] = run.Reruns
	}
	runs := filter(c.attempts(), func(run *workflowRun) bool { return run.Reruns == reruns[run.ID] })
	views := each(page(c, runs), func(run *workflowRun) object { return s.workflowRunView(c.repo, run) })
	return object{"total_count": len(runs), "workflow_runs": views}, nil
}

// listArtifacts includes those of earlier attempts.
func (s checkService) listArtifacts(c *call) (any, error) {
	runs := filter(c.attempts(), func(run *workflowRun) bool { return run.Artifact != 0 })
	return object{"total_count": len(runs), "artifacts": each(page(c, runs), c.repo.artifactView)}, nil
}

func (r *repo) artifact(id int64) *workflowRun {
	return find(r.Workflows, func(run *workflowRun) bool { return id != 0 && run.Artifact == id })
}

func (s checkService) downloadArtifact(c *call) (any, error) {
	if c.repo.artifact(c.id("artifact_id")) == nil || c.param("archive_format") != "zip" {
		return nil, errNotFound
	}
	c.status = http.StatusFound
	c.header.Set("Location", s.url+"/_sandbox/download?id="+c.param("artifact_id"))
	return nil, nil
}

// serveArtifact stands in for the storage that a download is redirected to.
func (s checkService) serveArtifact(c *call) (any, error) {
	for _, r := range s.Repos {
		if run := r.artifact(number(c.query.Get("id"))); run != nil {
			return raw{http.DetectContentType(run.Zip), run.Zip}, nil
		}
	}
	return nil, errNotFound
}
