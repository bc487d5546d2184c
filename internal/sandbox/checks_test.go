package sandbox_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"specwarrant/internal/sandbox/user"
)

func annotations(n int) []body {
	return slices.Repeat([]body{{"path": "a", "start_line": 1, "end_line": 1, "annotation_level": "notice", "message": "m"}}, n)
}

func TestCheckRunLimits(t *testing.T) {
	w := start(t)
	head := w.open("a", files{"a": "a\n"})
	button := body{"label": "L", "description": "D", "identifier": "i"}
	for reason, run := range map[string]body{
		"65535 characters are allowed; 65536": {"output": body{"title": "t", "summary": strings.Repeat("x", 65536)}},
		"maximum bytesize":                    {"output": body{"title": "t", "summary": strings.Repeat("é", 40000)}},
		"No more than 50":                     {"output": body{"title": "t", "summary": "s", "annotations": annotations(51)}},
		`\"summary\" wasn't`:                  {"output": body{"title": "t"}},
		`\"conclusion\" wasn't`:               {"status": "completed"},
		"stale is not a member":               {"conclusion": "stale"},
		"No more than 3":                      {"actions": slices.Repeat([]body{button}, 4)},
		"Only 20": {
			"actions": []body{{"label": strings.Repeat("x", 21), "description": "D", "identifier": "i"}},
		},
	} {
		run["name"], run["head_sha"] = "ci", head
		if got := w.call(422, "verifier", "POST ~/check-runs", run).text; !strings.Contains(got, reason) {
			t.Errorf("got %s, want %s", got, reason)
		}
	}
	w.call(422, "verifier", "POST ~/check-runs", body{"name": "ci", "head_sha": "a"})
	w.call(403, "owner", "POST ~/check-runs", body{"name": "ci", "head_sha": head})
	w.want(w.get("~/commits/a/check-runs"), "total_count", "0")
}

func TestCheckRunLifecycle(t *testing.T) {
	w, ctx := start(t), t.Context()
	head := w.open("feat/a", files{"a": "a\n"})
	output := body{"title": "t", "summary": "s", "annotations": annotations(50)}
	id := w.call(201, w.app, "POST ~/check-runs", body{
		"name": "specwarrant", "head_sha": head, "status": "in_progress", "output": output,
		"actions": []body{{"label": "Approve", "description": "Approve it", "identifier": "approve"}},
	}).Get("id").Int()
	path := fmt.Sprint("~/check-runs/", id)
	click := func(login, identifier string, want int) {
		t.Helper()
		w.call(want, login, "POST !/_sandbox/click", body{"check_run_id": id, "identifier": identifier})
	}
	click("owner", "approve", 422)
	w.call(403, "actions", "PATCH "+path, body{"conclusion": "success"})
	w.call(200, w.app, "PATCH "+path, body{"conclusion": "action_required", "output": output})
	w.want(w.hook("check_run.completed"), "check_run.pull_requests.0.number", "1", "check_run.check_suite.head_branch", "feat/a")
	w.want(w.call(200, w.app, "PATCH "+path, body{"status": "in_progress"}).Result, "status", "completed", "conclusion", "action_required")
	if notes, err := w.as("dev").Annotations(ctx, id); len(notes) != 100 {
		t.Errorf("got %d annotations: %v", len(notes), err)
	}
	click("triager", "approve", 403)
	click("", "approve", 401)
	click("owner", "other", 422)
	buttons, err := w.as("owner").Buttons(ctx, id)
	w.ok(err)
	w.ok(w.as("owner").Click(ctx, id, buttons[0].Identifier))
	w.want(w.hook("check_run.requested_action"), "requested_action.identifier", "approve", "sender.login", "owner")
	w.ok(w.as("dev").Rerun(ctx, id))
	suite := w.hook("check_run.rerequested").Get("check_run.check_suite.id").Raw
	w.call(201, "dev", "POST ~/check-suites/"+suite+"/rerequest", nil)
	w.hook("check_suite.rerequested")

	w.check(head, "success")
	w.call(201, "actions", "POST ~/check-runs", body{"name": "ci", "head_sha": head, "conclusion": "failure"})
	for _, ref := range []string{head, "feat/a", "feat%2Fa", "heads/feat/a", "refs/heads/feat/a", "pull/1/head"} {
		w.want(w.get("~/commits/"+ref+"/check-runs"), "check_runs.#.conclusion", `["failure","success"]`)
	}
	w.want(w.get(fmt.Sprintf("~/commits/%s/check-runs?filter=all&app_id=%d", head, w.App().ID)),
		"check_runs.#.conclusion", `["success","action_required"]`)
	if run, err := w.as("dev").Check(ctx, user.Head(1), "ci"); run.GetApp().GetSlug() != "github-actions" {
		t.Errorf("got %v: %v", run, err)
	}
}

func TestArtifacts(t *testing.T) {
	w := start(t)
	head := w.open("a", files{"a": "a\n"})
	w.ok(w.as("actions").Upload(t.Context(), head, "reports", []byte("PK zip")))
	run := w.hook("workflow_run.completed").Get("workflow_run.id").Raw
	w.want(w.get("~/actions/runs?head_sha="+head), "workflow_runs.#.id", "["+run+"]")
	w.want(w.get("~/actions/runs?head_sha="+strings.Repeat("1", 40)), "total_count", "0")
	id := w.get("~/actions/runs/" + run + "/artifacts").Get("artifacts.0.id").Raw
	to := w.call(302, w.app, "GET ~/actions/artifacts/"+id+"/zip", nil).header.Get("Location")
	if got := w.call(200, "", "GET !"+strings.TrimPrefix(to, w.URL()), nil).text; got != "PK zip" {
		t.Errorf("downloaded %q", got)
	}
}

func TestAWorkflowRunGoesThroughItsStates(t *testing.T) {
	w := start(t)
	run := user.Run{Head: w.open("a", files{"a": "a\n"})}
	const states = "workflow_runs.#.[status,conclusion,run_attempt]"
	runs := "~/actions/runs?head_sha=" + run.Head
	for _, step := range []struct{ state, webhook, want string }{
		{"action_required", "requested", `[["completed","action_required",1]]`},
		{"queued", "requested", `[["queued",null,1]]`},
		{"in_progress", "in_progress", `[["in_progress",null,1]]`},
	} {
		w.ok(w.as("actions").SetWorkflow(t.Context(), run, step.state))
		w.hook("workflow_run." + step.webhook)
		w.want(w.get(runs), states, step.want)
	}
	artifacts := "~/actions/runs/" + w.get(runs).Get("workflow_runs.0.id").Raw + "/artifacts"
	w.want(w.get(artifacts), "total_count", "0")
	w.ok(w.as("actions").UploadTo(t.Context(), run, "reports", []byte("first")))
	run.Rerun = true
	w.ok(w.as("actions").UploadTo(t.Context(), run, "reports", []byte("second")))
	w.want(w.get(runs), states, `[["completed","success",2]]`)
	w.want(w.get(artifacts), "artifacts.#.size_in_bytes", "[6,5]")
}
