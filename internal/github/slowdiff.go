package github

import (
	"context"
	"net/http"
	"net/url"
	"slices"
)

// diffTooSlow reports whether a comparison may have failed over its files. GitHub says so with a 422 or a 5xx.
func diffTooSlow(err error) bool {
	return GaveUp(err) || statusOf(err) == http.StatusUnprocessableEntity
}

// laterPage reads a page of a comparison after the first. It has the merge base and the count of commits, and no files.
func (r gitClient) laterPage(ctx context.Context, base, head string, size, page int) (compareReply, error) {
	var reply compareReply
	_, err := r.api.get(ctx, r.path("compare/%s...%s?per_page=%d&page=%d", url.PathEscape(base), head, size, page), &reply)
	return reply, err
}

// compareWithoutFiles reads a whole comparison but for its files, which the trees can give. It never asks for a first
// page. The second page of size n starts after n commits, so pages that grow reach every commit but the oldest.
func (r gitClient) compareWithoutFiles(ctx context.Context, base, head string) (compareReply, error) {
	const fullPage = 100
	all, err := r.laterPage(ctx, base, head, 1, 2)
	if err != nil || all.TotalCommits == 0 {
		return all, err
	}
	if all.TotalCommits > fullPage*maxPages {
		return all, errTooLong
	}
	for next := 2; next < all.TotalCommits; next = 1 + len(all.Commits) {
		size := min(next, fullPage)
		// The tip is asked for by id, which a push cannot move.
		page, err := r.laterPage(ctx, all.BaseCommit.SHA, head, size, 1+next/size)
		if err != nil {
			return all, err
		}
		known := next % size
		if len(page.Commits) <= known {
			return all, errIncomplete
		}
		all.Commits = append(all.Commits, page.Commits[known:]...)
	}
	oldest, err := r.oldestCommit(ctx, all, head)
	all.Commits = slices.Insert(all.Commits, 0, oldest)
	if err == nil && len(all.Commits) != all.TotalCommits {
		err = errIncomplete
	}
	return all, err
}

// oldestCommit finds the one commit that a comparison lacks. It is the head, or else
// the only parent of a listed commit that is neither listed nor part of the base.
func (r gitClient) oldestCommit(ctx context.Context, c compareReply, head string) (compareCommit, error) {
	_, candidates := joints(c.Commits)
	if !slices.ContainsFunc(c.Commits, func(listed compareCommit) bool { return listed.SHA == head }) {
		candidates = []string{head}
	}
	for _, sha := range candidates {
		if sha == c.MergeBaseCommit.SHA {
			continue
		}
		ahead, err := r.laterPage(ctx, c.BaseCommit.SHA, sha, 1, 2)
		if err != nil {
			return compareCommit{}, err
		}
		if ahead.TotalCommits == 0 {
			continue
		}
		// This route has no diff, and gives the message and the tree beside the parents.
		var commit struct {
			Parents []struct{ SHA string }
			Message string
			Tree    struct{ SHA string }
		}
		_, err = r.api.get(ctx, r.path("git/commits/%s", sha), &commit)
		oldest := compareCommit{SHA: sha, Parents: commit.Parents}
		oldest.Commit.Message, oldest.Commit.Tree = commit.Message, commit.Tree
		return oldest, err
	}
	return compareCommit{}, errIncomplete
}
