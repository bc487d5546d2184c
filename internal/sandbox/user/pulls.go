package user

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/go-github/v62/github"
)

// NewPull describes a pull request to open.
type NewPull struct {
	// Head is a branch, or LOGIN:BRANCH in a fork.
	Head string `json:"head"`
	// Base defaults to main, and Title to Head.
	Base  string `json:"base"`
	Title string `json:"title"`
	Body  string `json:"body"`
	Draft bool   `json:"draft"`
}

// Edit changes the fields of a pull request that are not empty.
type Edit struct {
	Title string  `json:"title,omitempty"`
	Body  *string `json:"body,omitempty"`
	Base  string  `json:"base,omitempty"`
	State string  `json:"state,omitempty"`
}

// Review describes a review to submit.
type Review struct {
	// Event is APPROVE, REQUEST_CHANGES or COMMENT.
	Event string `json:"event"`
	Body  string `json:"body,omitempty"`
	// Commit defaults to the head.
	Commit string `json:"commit_id,omitempty"`
}

func pulls(number int, rest string) string  { return fmt.Sprintf("pulls/%d%s", number, rest) }
func issues(number int, rest string) string { return fmt.Sprintf("issues/%d%s", number, rest) }

// Open opens a pull request and returns its number.
func (c Client) Open(ctx context.Context, p NewPull) (int, error) {
	p.Base, p.Title = cmp.Or(p.Base, "main"), cmp.Or(p.Title, p.Head)
	made, err := ask[struct{ Number int }](ctx, c.RepoClient, http.MethodPost, "pulls", p)
	return made.Number, err
}

// Pull reads a pull request.
func (c Client) Pull(ctx context.Context, number int) (*github.PullRequest, error) {
	return ask[*github.PullRequest](ctx, c.RepoClient, http.MethodGet, pulls(number, ""), nil)
}

// Pulls lists pull requests, newest first. The state is open, closed or all.
func (c Client) Pulls(ctx context.Context, state string) ([]*github.PullRequest, error) {
	return all[*github.PullRequest](ctx, c.RepoClient, "pulls?state="+url.QueryEscape(state))
}

// Commits lists a pull request's commits, oldest first.
func (c Client) Commits(ctx context.Context, number int) ([]*github.RepositoryCommit, error) {
	return all[*github.RepositoryCommit](ctx, c.RepoClient, pulls(number, "/commits"))
}

// Edit retitles, rewords, retargets, closes or reopens a pull request.
func (c Client) Edit(ctx context.Context, number int, e Edit) error {
	return c.Do(ctx, http.MethodPatch, pulls(number, ""), e, nil)
}

// Close closes a pull request unmerged.
func (c Client) Close(ctx context.Context, number int) error {
	return c.Edit(ctx, number, Edit{State: "closed"})
}

// Reopen undoes Close.
func (c Client) Reopen(ctx context.Context, number int) error {
	return c.Edit(ctx, number, Edit{State: "open"})
}

func (c Client) mutate(ctx context.Context, number int, mutation, key string) error {
	p, err := c.Pull(ctx, number)
	if err != nil {
		return err
	}
	document := fmt.Sprintf("mutation($id: ID!) { %s(input: {%s: $id}) { clientMutationId } }", mutation, key)
	return c.GraphQL(ctx, document, fields{"id": p.GetNodeID()}, nil)
}

// Ready takes a pull request out of draft.
func (c Client) Ready(ctx context.Context, number int) error {
	return c.mutate(ctx, number, "markPullRequestReadyForReview", "pullRequestId")
}

// Draft undoes Ready.
func (c Client) Draft(ctx context.Context, number int) error {
	return c.mutate(ctx, number, "convertPullRequestToDraft", "pullRequestId")
}

// Merge merges by merge, squash or rebase, and returns the base's new tip.
// While a rule blocks it, the error's Status is 405.
func (c Client) Merge(ctx context.Context, number int, method string) (string, error) {
	merged, err := ask[struct{ SHA string }](ctx, c.RepoClient, http.MethodPut,
		pulls(number, "/merge"), fields{"merge_method": cmp.Or(method, "merge")})
	return merged.SHA, err
}

// RequireMergeQueue gives the default branch a merge queue. It takes an admin.
func (c Client) RequireMergeQueue(ctx context.Context) error {
	return c.Do(ctx, http.MethodPost, "rulesets", []byte(`{
		"name": "Merge queue", "target": "branch", "enforcement": "active",
		"conditions": {"ref_name": {"include": ["~DEFAULT_BRANCH"], "exclude": []}},
		"rules": [{"type": "merge_queue", "parameters": {
			"merge_method": "MERGE", "grouping_strategy": "ALLGREEN", "check_response_timeout_minutes": 60,
			"max_entries_to_build": 5, "max_entries_to_merge": 5,
			"min_entries_to_merge": 1, "min_entries_to_merge_wait_minutes": 0}}]}`), nil)
}

// Enqueue puts a pull request in its base's merge queue.
func (c Client) Enqueue(ctx context.Context, number int) error {
	return c.mutate(ctx, number, "enqueuePullRequest", "pullRequestId")
}

// Dequeue undoes Enqueue.
func (c Client) Dequeue(ctx context.Context, number int) error {
	return c.mutate(ctx, number, "dequeuePullRequest", "id")
}

type identified struct{ ID int64 }

// Review submits a review and returns its id.
func (c Client) Review(ctx context.Context, number int, r Review) (int64, error) {
	made, err := ask[identified](ctx, c.RepoClient, http.MethodPost, pulls(number, "/reviews"), r)
	return made.ID, err
}

// Approve submits an approving review of the head.
func (c Client) Approve(ctx context.Context, number int) (int64, error) {
	return c.Review(ctx, number, Review{Event: "APPROVE"})
}

// RequestChanges submits a review of the head that asks for changes.
func (c Client) RequestChanges(ctx context.Context, number int, body string) (int64, error) {
	return c.Review(ctx, number, Review{Event: "REQUEST_CHANGES", Body: body})
}

// Reviews lists a pull request's reviews, oldest first.
func (c Client) Reviews(ctx context.Context, number int) ([]*github.PullRequestReview, error) {
	return all[*github.PullRequestReview](ctx, c.RepoClient, pulls(number, "/reviews"))
}

// Dismiss dismisses a review.
func (c Client) Dismiss(ctx context.Context, number int, review int64, message string) error {
	return c.Do(ctx, http.MethodPut, pulls(number, fmt.Sprintf("/reviews/%d/dismissals", review)), fields{"message": message}, nil)
}

// Label adds a label.
func (c Client) Label(ctx context.Context, number int, name string) error {
	return c.Do(ctx, http.MethodPost, issues(number, "/labels"), fields{"labels": []string{name}}, nil)
}

// Unlabel removes a label.
func (c Client) Unlabel(ctx context.Context, number int, name string) error {
	return c.Do(ctx, http.MethodDelete, issues(number, "/labels/"+url.PathEscape(name)), nil, nil)
}

// Comment adds a comment and returns its id.
func (c Client) Comment(ctx context.Context, number int, body string) (int64, error) {
	made, err := ask[identified](ctx, c.RepoClient, http.MethodPost, issues(number, "/comments"), fields{"body": body})
	return made.ID, err
}

// EditComment replaces a comment's text.
func (c Client) EditComment(ctx context.Context, id int64, body string) error {
	return c.Do(ctx, http.MethodPatch, fmt.Sprintf("issues/comments/%d", id), fields{"body": body}, nil)
}

// Comments lists a pull request's comments, oldest first.
func (c Client) Comments(ctx context.Context, number int) ([]*github.IssueComment, error) {
	return all[*github.IssueComment](ctx, c.RepoClient, issues(number, "/comments"))
}
