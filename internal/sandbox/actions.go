package sandbox

import (
	"cmp"
	"net/http"
	"slices"
	"time"
)

const (
	workflowName = "CI"
	workflowPath = ".github/workflows/ci.yml"
)

// workflowRun is a finished run of Actions. Nothing is run: it exists to hold
// what was uploaded.
type workflowRun struct {
	ID, Suite         int64
	Head              hash
	HeadRepo          int64
	Branch, Event     string
	Actor, Conclusion string
	At                time.Time
	Artifact          int64
	ArtifactName      string
	Zip               []byte
}

// uploadArtifact records a run with the request's body as its one artifact.
func (s checkService) uploadArtifact(c *call) (any, error) {
	r := s.repo(cmp.Or(c.query.Get("repo"), Repo))
	if r == nil {
		return nil, errNotFound
	}
	commit := r.db.Commit(parseHash(c.query.Get("head_sha")))
	if commit == nil {
		return nil, noCommit(c.query.Get("head_sha"))
	}
	run := &workflowRun{
		Head: commit.Hash, HeadRepo: r.ID, Branch: r.DefaultBranch, Event: "push", Actor: cmp.Or(c.who.login, "owner"), At: s.now(),
		Conclusion: cmp.Or(c.query.Get("conclusion"), "success"), ArtifactName: c.query.Get("name"), Zip: c.body,
	}
	if err := cmp.Or(required("name", run.ArtifactName != ""), oneOf(run.Conclusion, "success", "failure", "cancelled")); err != nil {
		return nil, err
	}
	if p := find(r.open, func(p *pull) bool { return p.Head == commit.Hash }); p != nil {
		run.HeadRepo, run.Branch, run.Event = p.HeadRepo, p.HeadRef, "pull_request"
	}
	run.ID, run.Suite, run.Artifact = s.nextID(), s.nextID(), s.nextID()
	r.Workflows = append(r.Workflows, run)
	s.webhooks.emit("workflow_run", r, run.Actor, payload{Action: statusCompleted, WorkflowRun: s.workflowRunView(r, run), Workflow: object{
		"id": r.ID, "node_id": nodeID("W", r.ID), "name": workflowName, "path": workflowPath, "state": "active",
		"created_at": stamp(r.Created), "updated_at": stamp(r.Created), "url": r.url + "/actions/workflows/" + itoa(r.ID),
		"html_url": r.web + "/actions/workflows/ci.yml", "badge_url": r.web + "/workflows/CI/badge.svg",
	}})
	return c.created(r.artifactView(run))
}

func (s checkService) workflowRunView(r *repo, run *workflowRun) object {
	api := r.url + "/actions/runs/" + itoa(run.ID)
	v := object{
		"id": run.ID, "node_id": nodeID("WFR", run.ID), "name": workflowName, "display_title": workflowName, "path": workflowPath,
		"workflow_id": r.ID, "run_number": slices.Index(r.Workflows, run) + 1, "run_attempt": 1, "event": run.Event,
		"status": statusCompleted, "conclusion": run.Conclusion, "head_branch": run.Branch, "head_sha": run.Head.String(),
		"head_commit": r.simpleCommit(r.db.Commit(run.Head)), "pull_requests": r.pullRefs(run.Head),
		"repository": r.json, "head_repository": s.repoByID(run.HeadRepo).json,
		"check_suite_id": run.Suite, "check_suite_node_id": nodeID("CS", run.Suite),
		"check_suite_url": r.url + "/check-suites/" + itoa(run.Suite),
		"url":             api, "html_url": r.web + "/actions/runs/" + itoa(run.ID),
		"workflow_url":         r.url + "/actions/workflows/" + itoa(r.ID),
		"previous_attempt_url": nil,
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

// workflowRuns lists those that the request's filters allow, newest first.
func (c *call) workflowRuns() []*workflowRun {
	allows := func(key string, values ...string) bool {
		return !c.query.Has(key) || slices.Contains(values, c.query.Get(key))
	}
	runs := filter(c.repo.Workflows, func(run *workflowRun) bool {
		return allows("head_sha", run.Head.String()) && allows("status", statusCompleted, run.Conclusion) &&
			allows("event", run.Event) && allows("name", run.ArtifactName) && (c.param("run_id") == "" || c.id("run_id") == run.ID)
	})
	slices.Reverse(runs)
	return runs
}

func (s checkService) listWorkflowRuns(c *call) (any, error) {
	runs := c.workflowRuns()
	views := each(page(c, runs), func(run *workflowRun) object { return s.workflowRunView(c.repo, run) })
	return object{"total_count": len(runs), "workflow_runs": views}, nil
}

func (s checkService) listArtifacts(c *call) (any, error) {
	runs := c.workflowRuns()
	return object{"total_count": len(runs), "artifacts": each(page(c, runs), c.repo.artifactView)}, nil
}

func (r *repo) artifact(id int64) *workflowRun {
	return find(r.Workflows, func(run *workflowRun) bool { return run.Artifact == id })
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
			return raw{"application/zip", run.Zip}, nil
		}
	}
	return nil, errNotFound
}
