package sandbox_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"specwarrant/internal/sandbox/conform"
	"specwarrant/internal/sandbox/fixtures"
)

const commitMutation = `mutation($input: CreateCommitOnBranchInput!) {
	createCommitOnBranch(input: $input) { commit { oid message parents(first: 1) { nodes { oid } } } } }`

func commitInput(repo, branch, head string) body {
	return body{"input": body{
		"branch": body{"repositoryNameWithOwner": repo, "branchName": branch}, "expectedHeadOid": head,
		"message":     body{"headline": "Claim", "body": "key: value"},
		"fileChanges": body{"additions": []body{{"path": "claims/a.json", "contents": "e30="}}},
	}}
}

func inShop(fields string) string {
	return `{ repository(owner: "acme", name: "shop") { ` + fields + ` } }`
}

func TestSchemaIsPartOfGitHubs(t *testing.T) {
	fixtures.Path(t, "github")
	github, err := conform.Schema()
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile("schema.graphql")
	if err != nil {
		t.Fatal(err)
	}
	facts := func(d *ast.Definition) (all []string) {
		if d == nil {
			return nil
		}
		for _, f := range d.Fields {
			all = append(all, f.Name+": "+f.Type.String())
			for _, a := range f.Arguments {
				all = append(all, fmt.Sprintf("%s(%s: %s)", f.Name, a.Name, a.Type))
			}
		}
		for _, v := range d.EnumValues {
			all = append(all, v.Name)
		}
		return slices.Concat(all, d.Types, d.Interfaces, []string{string(d.Kind)})
	}
	for name, ours := range gqlparser.MustLoadSchema(&ast.Source{Input: string(text)}).Types {
		theirs := facts(github.Types[name])
		for _, fact := range facts(ours) {
			if !slices.Contains(theirs, fact) {
				t.Errorf("GitHub's %s has no %s", name, fact)
			}
		}
	}
}

func TestPullRequestQuery(t *testing.T) {
	w := start(t)
	w.faults(`{"dismiss_stale_reviews": true}`)
	base := w.get("~/git/ref/heads/main").Get("object.sha").Str
	w.open("a", files{"a": "a\n"})
	review := w.call(200, "owner", "POST ~/pulls/1/reviews", body{"event": "APPROVE"}).Get("id").Raw
	w.call(200, "agent", "POST ~/issues/1/labels", `["x"]`)
	w.call(201, w.app, "POST ~/issues/1/comments", body{"body": "hi"})
	head := w.write("dev", "a", files{"b": "b\n"})
	w.check(head, "failure")
	run := w.check(head, "success")
	w.call(200, "dev", "PUT ~/pulls/1/merge", nil)

	got := w.graph(w.app, inShop(`
		pullRequest(number: 1) {
			state baseRefOid headRefOid mergedBy { ...who } baseRef { target { oid } } mergeCommit { oid } reviews { totalCount }
			labels(first: 9) { nodes { name } }
			commits(last: 1) { nodes { commit {
				associatedPullRequests(first: 9) { nodes { number } }
				checkSuites(first: 9, filterBy: {appId: `+fmt.Sprint(w.App().ID)+`}) { nodes {
					checkRuns(first: 9, filterBy: {checkType: LATEST}) { nodes { databaseId status conclusion } } } } } } }
			timelineItems(first: 9, itemTypes: [PULL_REQUEST_REVIEW, LABELED_EVENT, ISSUE_COMMENT, REVIEW_DISMISSED_EVENT]) { nodes {
				__typename
				... on PullRequestReview { fullDatabaseId state }
				... on LabeledEvent { id actor { ...who } }
				... on IssueComment { viewerDidAuthor }
				... on ReviewDismissedEvent { previousReviewState review { fullDatabaseId } pullRequestCommit { commit { oid } } } } }
			next: timelineItems(first: 1, after: "1") { pageInfo { hasNextPage endCursor } nodes { __typename } } }
		blob: object(expression: "HEAD:a") { ... on Blob { text byteSize isBinary } }
		none: object(expression: "HEAD:none") { oid }
		missing: pullRequest(number: 9) { id }`)+`fragment who on Actor { __typename login ... on Bot { databaseId } }`, nil)
	w.want(got, "errors.#.type", `["NOT_FOUND"]`, "errors.0.path", `["repository","missing"]`)
	w.want(got.Get("data.repository"), "blob", `{"text":"a\n","byteSize":2,"isBinary":false}`, "none", "null", "missing", "null")
	p := got.Get("data.repository.pullRequest")
	w.want(p, "state", "MERGED", "baseRefOid", base, "headRefOid", head, "mergedBy.login", "dev", "reviews.totalCount", "1",
		"baseRef.target.oid", p.Get("mergeCommit.oid").Str, "labels.nodes.0.name", "x",
		"next", `{"pageInfo":{"hasNextPage":true,"endCursor":"2"},"nodes":[{"__typename":"PullRequestReview"}]}`)
	w.want(p.Get("commits.nodes.0.commit"), "associatedPullRequests.nodes", `[{"number":1}]`,
		"checkSuites.nodes.0.checkRuns.nodes", `[{"databaseId":`+run+`,"status":"COMPLETED","conclusion":"SUCCESS"}]`)
	w.want(p.Get("timelineItems.nodes"), "#", "4", "0.fullDatabaseId", review, "0.state", "DISMISSED",
		"1.actor.login", "agent", "1.actor.__typename", "Bot", "1.id", w.get("~/issues/1/events").Get(`#(event=="labeled").node_id`).Str,
		"2.viewerDidAuthor", "true", "3.previousReviewState", "APPROVED",
		"3.review.fullDatabaseId", review, "3.pullRequestCommit.commit.oid", head)

	w.want(w.graph(w.app, inShop(`pullRequests { nodes { id } }`), nil), "errors.0.type", "MISSING_PAGINATION_BOUNDARIES")
	w.want(w.graph(w.app, inShop(`pullRequests(first: 101) { nodes { id } }`), nil), "errors.0.type", "EXCESSIVE_PAGINATION")
	w.want(w.graph(w.app, inShop(`pullRequests(first: 1, states: [OPEN]) { totalCount }`), nil),
		"data.repository.pullRequests.totalCount", "0")
}

func TestCreateCommitOnBranch(t *testing.T) {
	w := start(t)
	head := w.open("a", files{"a": "a\n"})
	commit := w.graph(w.app, commitMutation, commitInput("acme/shop", "a", head)).Get("data.createCommitOnBranch.commit")
	w.want(commit, "message", "Claim\n\nkey: value", "parents.nodes.0.oid", head)
	w.want(w.hook("pull_request.synchronize"), "after", commit.Get("oid").Str, "sender.login", "specwarrant[bot]")
	if got, err := w.as("dev").File(t.Context(), "a", "claims/a.json"); got != "{}" {
		t.Errorf("the file holds %q: %v", got, err)
	}
	w.want(w.graph(w.app, commitMutation, commitInput("acme/shop", "a", head)),
		"errors.0.type", "STALE_DATA", "data.createCommitOnBranch", "null")
	main := w.get("~/branches/main").Get("commit.sha").Str
	w.want(w.graph(w.app, commitMutation, commitInput("acme/shop", "main", main)), "errors.0.type", "REPOSITORY_RULE_VIOLATION")
	w.want(w.get("~/branches/main"), "commit.sha", main)
}
