package github

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
)

type restRepo struct {
	ID            int64
	Name          string
	Owner         account
	DefaultBranch string `json:"default_branch"`
	Archived      bool
}

func (r restRepo) repository(installation int64) Repository {
	return Repository{ID: r.ID, Installation: installation, Owner: r.Owner.Login, Name: r.Name}
}

// About is what GitHub says of a repository.
type About struct {
	// Repo has the present name. Parent is zero unless the repository is a fork.
	Repo, Parent  Repository
	DefaultBranch string
	Archived      bool
}

// About needs only the repository's name.
func (r *Repo) About(ctx context.Context) (About, error) {
	var reply struct {
		restRepo
		Parent restRepo
	}
	if _, err := r.api.get(ctx, strings.TrimSuffix(r.path(""), "/"), &reply); err != nil {
		return About{}, fmt.Errorf("read %s: %w", r.Repository, err)
	}
	repo, parent := reply.repository(r.Installation), reply.Parent.repository(0)
	return About{Repo: repo, Parent: parent, DefaultBranch: reply.DefaultBranch, Archived: reply.Archived}, nil
}

// Outline is enough of a pull request to find its check.
type Outline struct {
	Number       int
	URL          string
	Open, Merged bool
	Head, Branch string
	// HeadRepo is zero once a fork is deleted.
	HeadRepo Repository
	Fork     bool
	// Target is the base branch or, in a stack, the stack's base.
	Target, DefaultBranch string
}

type restPull struct {
	Number     int
	State      string
	URL        string `json:"html_url"`
	MergedAt   string `json:"merged_at"`
	Head, Base struct {
		Ref, SHA string
		Repo     restRepo
	}
	Stack struct{ Base struct{ Ref string } }
}

func (p restPull) outline() Outline {
	return Outline{
		Number: p.Number, URL: p.URL, Open: p.State == "open", Merged: p.MergedAt != "",
		Head: p.Head.SHA, Branch: p.Head.Ref, HeadRepo: p.Head.Repo.repository(0), Fork: p.Head.Repo.ID != p.Base.Repo.ID,
		Target: cmp.Or(p.Stack.Base.Ref, p.Base.Ref), DefaultBranch: p.Base.Repo.DefaultBranch,
	}
}

// Outline reads a pull request through REST, where a repeated read can be conditional.
func (r *Repo) Outline(ctx context.Context, number int) (Outline, error) {
	var p restPull
	if _, err := r.api.get(ctx, r.path("pulls/%d", number), &p); err != nil {
		return Outline{}, fmt.Errorf("read %s#%d: %w", r.Repository, number, err)
	}
	return p.outline(), nil
}

// PullsFrom lists the pull requests, open or not, from an account's branch, newest first.
func (r *Repo) PullsFrom(ctx context.Context, owner, branch string) ([]Outline, error) {
	pulls, err := list[restPull](ctx, r.api, r.path("pulls?state=all&head=%s", url.QueryEscape(owner+":"+branch)))
	if err != nil {
		return nil, fmt.Errorf("list the pull requests of %s: %w", r.Repository, err)
	}
	outlines := make([]Outline, len(pulls))
	for i, p := range pulls {
		outlines[i] = p.outline()
	}
	return outlines, nil
}

// branchPath escapes a branch's name, and keeps its slashes.
func branchPath(branch string) string { return strings.ReplaceAll(url.PathEscape(branch), "%2F", "/") }

// BranchTip returns a branch's commit, which shows a push sooner than a pull request's head does.
func (r *Repo) BranchTip(ctx context.Context, branch string) (string, error) {
	var ref struct{ Object struct{ SHA string } }
	if _, err := r.api.get(ctx, r.path("git/ref/heads/%s", branchPath(branch)), &ref); err != nil {
		return "", fmt.Errorf("read branch %s of %s: %w", branch, r.Repository, err)
	}
	return ref.Object.SHA, nil
}
