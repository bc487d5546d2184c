package sandbox_test

import (
	"fmt"
	"strings"
	"testing"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

func TestPullRequestLifecycle(t *testing.T) {
	w, ctx := start(t), t.Context()
	dev := w.as("dev")
	w.write("dev", "a", files{"api/a.go": "a\n"})
	w.write("dev", "lax", files{"lax": "x\n"})
	for _, bad := range []user.NewPull{{Head: "none"}, {Head: "main"}, {Head: "a", Base: "none"}, {Head: "outsider:a"}} {
		if _, err := dev.Open(ctx, bad); user.Status(err) != 422 {
			t.Errorf("%+v: %v", bad, err)
		}
	}
	w.call(400, "dev", "POST ~/pulls", "{")
	w.call(401, "", "POST ~/pulls", "{}")
	_, err := dev.Open(ctx, user.NewPull{Head: "a", Draft: true})
	w.ok(err)
	w.call(422, "dev", "POST ~/pulls", body{"head": "a", "base": "main", "title": "Again"})
	w.want(w.get("~/pulls/1/requested_reviewers"), "teams", "[]")
	w.call(405, "owner", "PUT ~/pulls/1/merge", nil)

	w.ok(dev.Ready(ctx, 1))
	hooks := w.drain()
	w.want(w.only(hooks, "pull_request.ready_for_review"), "pull_request.draft", "false")
	w.want(w.only(hooks, "pull_request.review_requested"), "requested_team.slug", "api")
	w.ok(dev.Draft(ctx, 1))
	w.hook("pull_request.converted_to_draft")
	w.want(w.call(200, "dev", "PATCH ~/pulls/1", body{"draft": false}).Result, "draft", "false")
	w.drain()
	w.call(422, w.app, "POST ~/pulls/1/requested_reviewers", body{"reviewers": []string{"dev"}})
	w.call(201, w.app, "POST ~/pulls/1/requested_reviewers", body{"reviewers": []string{"owner"}})
	w.want(w.hook("pull_request.review_requested"), "requested_reviewer.login", "owner")

	w.call(403, "outsider", "PATCH ~/pulls/1", body{"title": "Mine"})
	w.ok(dev.Edit(ctx, 1, user.Edit{Title: "New", Body: new("Text"), Base: "lax"}))
	w.want(w.hook("pull_request.edited"), "changes.base.ref.from", "main", "changes.title.from", "a", "pull_request.body", "Text")
	w.want(w.get("~/pulls?base=lax&head=acme:a"), "#", "1")
	w.want(w.get("~/pulls?base=main"), "#", "0")
	w.ok(dev.Close(ctx, 1))
	w.want(w.get("~/pulls"), "#", "0")
	moved := w.write("dev", "a", files{"b": "b\n"})
	w.want(w.get("~/pulls/1"), "commits", "1")
	w.ok(dev.Reopen(ctx, 1))
	w.want(w.hook("pull_request.reopened"), "pull_request.head.sha", moved)
	w.want(w.get("~/pulls/1/files"), "#.filename", `["api/a.go","b"]`)
	w.want(w.get("~/pulls/1/commits"), "1.sha", moved)
	w.want(w.get("~/commits/"+moved+"/pulls"), "#.number", "[1]")
	w.want(w.get("~/issues/1/events"), "@reverse.0.event", "reopened")
}

func TestReviews(t *testing.T) {
	w, ctx := start(t), t.Context()
	old := w.open("a", files{"a": "a\n"})
	head := w.write("dev", "a", files{"a": "b\n"})
	w.want(w.call(422, "dev", "POST ~/pulls/1/reviews", body{"event": "APPROVE"}).Result,
		"errors.0", "Review Can not approve your own pull request")
	w.call(422, "owner", "POST ~/pulls/1/reviews", body{"event": "APPROVE", "commit_id": strings.Repeat("1", 40)})
	w.call(200, "outsider", "POST ~/pulls/1/reviews", body{"body": "still pending"})
	id, err := w.as("owner").Review(ctx, 1, user.Review{Event: "APPROVE", Commit: old})
	w.ok(err)
	w.want(w.hook("pull_request_review.submitted"), "review.state", "approved", "review.commit_id", old, "pull_request.head.sha", head)
	w.want(w.get("~/pulls/1/reviews"), "#.state", `["APPROVED"]`)
	path := fmt.Sprint("~/pulls/1/reviews/", id)
	w.call(200, "owner", "PUT "+path, body{"body": "Good"})
	w.hook("pull_request_review.edited")

	w.faults(`{"move_review_commits": true}`)
	head = w.commit(sandbox.Commit{Login: "dev", Branch: "a", From: "main", Files: files{"a": "c\n"}, Force: true})
	w.want(w.get(path), "commit_id", head, "state", "APPROVED")

	w.call(403, "triager", "PUT "+path+"/dismissals", body{"message": "No"})
	w.ok(w.as("dev").Dismiss(ctx, 1, id, "No"))
	w.want(w.hook("pull_request_review.dismissed"), "review.state", "dismissed", "sender.login", "dev")
	w.faults(`{"dismiss_stale_reviews": true}`)
	_, err = w.as("owner").Approve(ctx, 1)
	w.ok(err)
	w.commit(sandbox.Commit{Login: "dev", Branch: "a", Message: "Same diff"})
	w.want(w.get("~/pulls/1/reviews"), "1.state", "APPROVED")
	head = w.write("dev", "a", files{"a": "d\n"})
	w.want(w.get("~/issues/1/events").Get(`#(event=="review_dismissed")#.dismissed_review`),
		"0.dismissal_message", "No", "0.dismissal_commit_id", "", "1.dismissal_commit_id", head, "1.state", "approved")
}

func TestLabelsAndComments(t *testing.T) {
	w, ctx := start(t), t.Context()
	w.open("a", files{"a": "a\n"})
	w.call(201, "dev", "POST ~/labels", body{"name": "Spec approved"})
	w.call(403, "outsider", "POST ~/issues/1/labels", `["x"]`)
	w.ok(w.as("triager").Label(ctx, 1, "spec APPROVED"))
	w.want(w.hook("pull_request.labeled"), "label.name", "Spec approved", "sender.login", "triager")
	w.want(w.get("~/issues/1/labels"), "#", "1")
	w.ok(w.as("owner@someapp").Unlabel(ctx, 1, "Spec approved"))
	w.want(w.hook("pull_request.unlabeled"), "sender.login", "owner", "pull_request.labels", "[]")
	w.want(w.get("~/issues/1/events"), "1.performed_via_github_app", "null", "2.performed_via_github_app.slug", "someapp")
	w.call(404, w.app, "DELETE ~/issues/1/labels/x", nil)

	id, err := w.as("outsider@someapp").Comment(ctx, 1, "Hello")
	w.ok(err)
	w.want(w.hook("issue_comment.created"), "comment.performed_via_github_app.slug", "someapp", "issue.number", "1")
	w.call(422, "dev", "POST ~/issues/1/comments", body{"body": strings.Repeat("x", 65537)})
	path := fmt.Sprint("~/issues/comments/", id)
	w.call(403, "triager", "PATCH "+path, body{"body": "Mine"})
	w.ok(w.as("dev").EditComment(ctx, id, "Bye"))
	w.want(w.hook("issue_comment.edited"), "changes.body.from", "Hello", "sender.login", "dev", "comment.user.login", "outsider")
	w.call(204, "outsider", "DELETE "+path, nil)
	w.hook("issue_comment.deleted")
	w.call(404, "dev", "GET "+path, nil)

	for i := range 31 {
		w.call(201, w.app, "POST ~/issues/1/comments", body{"body": fmt.Sprint(i)})
	}
	first := w.call(200, w.app, "GET ~/issues/1/comments", nil)
	next, _, _ := strings.Cut(strings.TrimPrefix(first.header.Get("Link"), "<"+w.URL()), `>; rel="next"`)
	w.want(first.Result, "#", "30")
	w.want(w.get("!"+next), "#.body", `["30"]`)
}

func TestRequiredCheck(t *testing.T) {
	w := start(t)
	head := w.open("a", files{"a": "a\n"})
	blocked := func(why string) {
		t.Helper()
		if got := w.call(405, "owner", "PUT ~/pulls/1/merge", nil).Get("message").Str; !strings.Contains(got, why) {
			t.Errorf("got %q, want %q", got, why)
		}
	}
	w.call(201, "verifier", "POST ~/check-runs", body{"name": "specwarrant", "head_sha": head, "conclusion": "success"})
	blocked("is expected")
	w.check(head, "success")
	w.check(head, "action_required")
	blocked("is failing")
	w.check(head, "success")
	w.call(201, w.app, "POST ~/check-runs", body{"name": "specwarrant", "head_sha": head, "status": "in_progress"})
	blocked("in progress")
	w.want(w.get("~/pulls/1"), "mergeable", "true", "mergeable_state", "blocked")
	w.check(head, "neutral")
	w.call(404, "triager", "PUT ~/pulls/1/merge", nil)
	w.call(409, "dev", "PUT ~/pulls/1/merge", body{"sha": strings.Repeat("1", 40)})
	w.call(404, "dev", "GET ~/pulls/1/merge", nil)
	merged := w.call(200, "dev", "PUT ~/pulls/1/merge", body{"sha": head}).Get("sha").Str
	w.want(w.hook("pull_request.closed"), "pull_request.merged", "true",
		"pull_request.merge_commit_sha", merged, "pull_request.changed_files", "1")
	w.call(204, "dev", "GET ~/pulls/1/merge", nil)
	w.want(w.get("~/activity"), "0.activity_type", "pr_merge")
	blocked("not mergeable")
}

func TestMergeMethodsAgreeWithGit(t *testing.T) {
	const text = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	for method, parents := range map[string]string{"merge": "2", "squash": "1", "rebase": "1"} {
		t.Run(method, func(t *testing.T) {
			w := start(t)
			w.write("owner", "main", files{"a": text, "old": "old\n" + text})
			w.open("clash", files{"a": strings.Replace(text, "8", "other", 1)})
			w.open("work", files{"a": strings.Replace(text, "1", "one", 1)})
			head := w.write("dev", "work", files{"old": "old\n" + text + "10\n"})
			w.commit(sandbox.Commit{
				Login: "owner", Branch: "main", Delete: []string{"old"},
				Files: files{"a": strings.Replace(text, "9", "nine", 1), "new": "new\n" + text},
			})
			c := w.clone(w.as("dev").GitURL())
			c.git("merge", "origin/work")
			c.refused("CONFLICT", "merge", "origin/clash")

			w.check(head, "success")
			merged, err := w.as("dev").Merge(t.Context(), 2, method)
			w.ok(err)
			w.want(w.get("~/git/commits/"+merged), "tree.sha", c.git("rev-parse", "HEAD^{tree}"), "parents.#", parents)
			w.check(w.get("~/pulls/1").Get("head.sha").Str, "success")
			w.want(w.call(405, "dev", "PUT ~/pulls/1/merge", body{"merge_method": method}).Result,
				"message", "Pull Request has merge conflicts")
		})
	}
}

func TestMergeQueue(t *testing.T) {
	w, ctx := start(t), t.Context()
	dev := w.as("dev")
	w.ok(w.as("owner").RequireMergeQueue(ctx))
	var groups []string
	for i, branch := range []string{"a", "b", "c"} {
		head := w.open(branch, files{branch: branch})
		if dev.Enqueue(ctx, i+1) == nil {
			t.Fatal("a pull request with no check was queued")
		}
		w.check(head, "success")
		w.call(405, "dev", fmt.Sprintf("PUT ~/pulls/%d/merge", i+1), nil)
		w.ok(dev.Enqueue(ctx, i+1))
		groups = append(groups, w.hook("merge_group.checks_requested").Get("merge_group.head_sha").Str)
	}
	entries := w.graph(w.app, inShop(`mergeQueue(branch: "main") { entries(first: 9) { nodes {
		position headCommit { oid } baseCommit { oid } pullRequest { number } } } }`), nil).Get("data.repository.mergeQueue.entries.nodes")
	w.want(entries, "#.position", "[1,2,3]", "1.baseCommit.oid", groups[0], "2.headCommit.oid", groups[2])

	w.check(groups[1], "failure")
	hooks := w.drain()
	w.want(w.only(hooks, "pull_request.dequeued"), "number", "2", "reason", "CI_FAILURE")
	rebuilt := w.only(hooks, "merge_group.checks_requested").Get("merge_group")
	w.want(rebuilt, "head_ref", "refs/heads/gh-readonly-queue/main/pr-3-"+groups[0])
	w.check(rebuilt.Get("head_sha").Str, "success")
	w.want(w.get("~/pulls"), "#", "3")
	w.check(groups[0], "success")
	w.want(w.get("~/pulls"), "#.number", "[2]")
	w.want(w.get("~/git/trees/main"), "tree.#.path", `[".github","README.md","a","c"]`)
	w.ok(dev.Enqueue(ctx, 2))
	w.drain()
	w.ok(dev.Dequeue(ctx, 2))
	w.want(w.hook("merge_group.destroyed"), "reason", "dequeued")
}

func TestStack(t *testing.T) {
	w := start(t)
	bottom := w.open("a", files{"a": "a"})
	w.commit(sandbox.Commit{Login: "dev", Branch: "b", From: "a", Files: files{"b": "b"}})
	w.call(201, "dev", "POST ~/pulls", body{"head": "b", "base": "a", "title": "B"})
	w.call(422, "dev", "POST ~/stacks", body{"pull_requests": []int{2, 1}})
	w.call(201, "dev", "POST ~/stacks", body{"pull_requests": []int{1, 2}})
	w.want(w.get("~/pulls/2"), "stack.base.ref", "main", "stack.position", "2", "base.ref", "a")
	w.call(405, "dev", "PUT ~/pulls/2/merge", nil)
	w.check(bottom, "success")
	w.call(200, "dev", "PUT ~/pulls/1/merge", nil)
	w.call(204, "dev", "DELETE ~/git/refs/heads/a", nil)
	w.want(w.hook("pull_request.edited"), "number", "2", "pull_request.base.ref", "main")
}
