package github

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/google/go-github/v62/github"
	"github.com/shurcooL/githubv4"

	"specwarrant/internal/change"
)

// PutComment edits the App's comment id, and returns its id. It writes a new
// one if id is 0 or someone has deleted it. A locked conversation is a *Refused.
func (r *Repo) PutComment(ctx context.Context, number int, id int64, body string) (int64, error) {
	ctx = withScope(ctx, r.conversationScope())
	var posted *github.IssueComment
	ctx = asWrite(ctx)
	err := r.api.call(ctx, rest, func(c *github.Client) (err error) {
		if id == 0 {
			posted, _, err = c.Issues.CreateComment(ctx, r.Owner, r.Name, number, &github.IssueComment{Body: &body})
		} else {
			posted, _, err = c.Issues.EditComment(ctx, r.Owner, r.Name, id, &github.IssueComment{Body: &body})
		}
		return err
	})
	if id != 0 && errors.Is(err, ErrNotFound) {
		return r.PutComment(ctx, number, 0, body)
	}
	if err != nil {
		return 0, fmt.Errorf("comment on #%d: %w", number, refusal(err))
	}
	return posted.GetID(), nil
}

// RemoveLabel succeeds if the label is gone already.
func (r *Repo) RemoveLabel(ctx context.Context, number int, name string) error {
	ctx = withScope(ctx, r.conversationScope())
	ctx = asWrite(ctx)
	err := r.api.call(ctx, rest, func(c *github.Client) error {
		_, err := c.Issues.RemoveLabelForIssue(ctx, r.Owner, r.Name, number, url.PathEscape(name))
		return err
	})
	if err != nil && !errors.Is(err, ErrNotFound) {
		return fmt.Errorf("remove label %q from #%d: %w", name, number, refusal(err))
	}
	return nil
}

// RequestReviews takes "@user" and "@org/team", and skips e-mail
// addresses. If GitHub will not ask one of them it asks none, which is a *Refused.
func (r *Repo) RequestReviews(ctx context.Context, number int, names []string) error {
	ctx = withScope(ctx, r.conversationScope())
	var request github.ReviewersRequest
	for _, name := range names {
		name, ok := strings.CutPrefix(name, "@")
		if _, slug, isTeam := strings.Cut(name, "/"); ok && isTeam {
			request.TeamReviewers = append(request.TeamReviewers, slug)
		} else if ok {
			request.Reviewers = append(request.Reviewers, name)
		}
	}
	if len(request.Reviewers)+len(request.TeamReviewers) == 0 {
		return nil
	}
	ctx = asWrite(ctx)
	err := r.api.call(ctx, rest, func(c *github.Client) error {
		_, _, err := c.PullRequests.RequestReviewers(ctx, r.Owner, r.Name, number, request)
		return err
	})
	if err != nil {
		return fmt.Errorf("request reviews of #%d: %w", number, refusal(err))
	}
	return nil
}

// File is a file's new content.
type File struct {
	Path string
	Data []byte
}

// Commit adds one commit to branch, which GitHub signs, and returns its id. It
// returns ErrHeadMoved unless the branch is at expectedHead, and a *Refused
// where the App may not write. Diff and Blobs need no call for the new commit.
func (r gitClient) Commit(ctx context.Context, branch, expectedHead, headline, body string, files []File) (string, error) {
	ctx = withScope(ctx, r.commitScope())
	var additions []githubv4.FileAddition
	for _, f := range files {
		additions = append(additions, githubv4.FileAddition{
			Path: githubv4.String(f.Path), Contents: githubv4.Base64String(base64.StdEncoding.EncodeToString(f.Data)),
		})
	}
	input := githubv4.CreateCommitOnBranchInput{
		Branch: githubv4.CommittableBranch{
			RepositoryNameWithOwner: new(githubv4.String(r.String())), BranchName: new(githubv4.String(branch)),
		},
		ExpectedHeadOid: githubv4.GitObjectID(expectedHead),
		Message:         githubv4.CommitMessage{Headline: githubv4.String(headline), Body: (*githubv4.String)(optional(body))},
		FileChanges:     &githubv4.FileChanges{Additions: &additions},
	}
	type reply struct {
		CreateCommitOnBranch struct {
			Commit struct{ OID, Message string }
		}
	}
	data, err := graph[reply](asWrite(ctx), r.api, commitMutation, variables{"input": input})
	made := data.CreateCommitOnBranch.Commit
	if err == nil && made.OID == "" {
		err = errIncomplete
	}
	if err != nil {
		return "", fmt.Errorf("commit to %s: %w", branch, commitFailure(err))
	}
	written := map[string]string{}
	for _, f := range files {
		written[f.Path] = objectID("blob", f.Data)
		if len(f.Data) <= change.MaxBlob {
			r.app.blobs.Set(r.key(written[f.Path]), change.Blob{Data: append([]byte{}, f.Data...), Size: int64(len(f.Data))})
		}
	}
	r.extendDiff(expectedHead, change.Commit{SHA: made.OID, Message: made.Message}, written)
	return made.OID, nil
}

func commitFailure(err error) error {
	if e, ok := errors.AsType[*graphError](err); ok {
		switch e.Type {
		case "STALE_DATA":
			return ErrHeadMoved
		case "FORBIDDEN", "UNPROCESSABLE", "NOT_FOUND", "BRANCH_PROTECTION_RULE_VIOLATION", "REPOSITORY_RULE_VIOLATION":
			return &Refused{Reason: e.Message}
		}
		// GitHub does not document these types, so a ruleset's refusal is known by its words too.
		if strings.Contains(strings.ToLower(e.Message), "rule violation") {
			return &Refused{Reason: e.Message}
		}
	}
	return refusal(err)
}
