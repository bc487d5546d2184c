package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/record/event"
)

// History returns up to most of the commits on ref that touched path, newest first.
func (r gitClient) History(ctx context.Context, ref, path string, most int) ([]string, error) {
	var commits []string
	filter := url.Values{"sha": {ref}, "path": {path}}
	err := eachPage(ctx, r.api, r.path("commits?%s", filter.Encode()), func(page []struct{ SHA string }) bool {
		for _, c := range page {
			commits = append(commits, c.SHA)
		}
		return len(commits) < most
	})
	if err != nil {
		return nil, fmt.Errorf("read the history of %s: %w", path, err)
	}
	return commits[:min(len(commits), most)], nil
}

// LastChange returns the last commit up to commit that changed a file, or "". The answer is kept while the file's id is blob.
func (r gitClient) LastChange(ctx context.Context, commit, path, blob string) (string, error) {
	return r.app.messages.load(ctx, r.key("last change "+blob+path), func(ctx context.Context) (string, error) {
		commits, err := r.History(ctx, commit, path, 1)
		return strings.Join(commits, ""), err
	})
}

var shortID = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

// CommitMessage takes a full or shortened id, and returns "" if no commit has it.
func (r gitClient) CommitMessage(ctx context.Context, sha string) (string, error) {
	sha = strings.ToLower(sha)
	if !shortID.MatchString(sha) {
		return "", nil
	}
	message, err := r.app.messages.load(ctx, r.key(sha), func(ctx context.Context) (string, error) {
		var c compareCommit
		_, err := r.api.get(ctx, r.path("commits/%s?per_page=1", sha), &c)
		// The route takes branch names too, and one may look like an id.
		if err == nil && !strings.HasPrefix(c.SHA, sha) {
			err = ErrNotFound
		}
		return c.Commit.Message, err
	})
	if errors.Is(err, ErrNotFound) || statusOf(err) == http.StatusUnprocessableEntity {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("read commit %s: %w", sha, err)
	}
	return message, nil
}

// Activity returns the pushes to a branch since it was last created, oldest
// first. It returns ErrNotFound where the App may not read them, as in a private fork.
func (r *Repo) Activity(ctx context.Context, headRepo Repository, branch string) ([]event.Push, error) {
	if headRepo.ID == 0 {
		return nil, fmt.Errorf("the repository of %s: %w", branch, ErrNotFound)
	}
	type activity struct {
		Before, After string
		Actor         account
		Timestamp     time.Time
		Type          string `json:"activity_type"`
	}
	var pushes []event.Push
	path := headRepo.path("activity?ref=%s", url.QueryEscape("refs/heads/"+branch))
	err := eachPage(ctx, r.api, path, func(page []activity) bool {
		for _, a := range page {
			push := event.Push{Before: a.Before, After: a.After, By: a.Actor.actor(), At: a.Timestamp}
			switch a.Type {
			case "branch_creation":
				push.Before = ""
				pushes = append(pushes, push)
				return false
			case "branch_deletion":
				if len(pushes) > 0 {
					return false
				}
			default:
				pushes = append(pushes, push)
			}
		}
		return true
	})
	if statusOf(err) == http.StatusForbidden {
		err = fmt.Errorf("%w: %w", ErrNotFound, err)
	}
	if err != nil {
		return nil, fmt.Errorf("read the pushes to %s: %w", branch, err)
	}
	slices.Reverse(pushes)
	return pushes, nil
}
