package github

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// wholePull is what REST gives of one pull request.
type wholePull struct {
	Number      int
	State, Body string
	Title       string
	URL         string `json:"html_url"`
	Draft       bool
	User        account
	MergedBy    account   `json:"merged_by"`
	MergeCommit string    `json:"merge_commit_sha"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
	MergedAt    time.Time `json:"merged_at"`
	Labels      []struct{ Name string }
	Reviewers   []account               `json:"requested_reviewers"`
	Teams       []struct{ Slug string } `json:"requested_teams"`
	Stack       struct{ Base struct{ Ref string } }
	Head, Base  struct {
		Ref, SHA string
		Repo     struct {
			restRepo
			URL string `json:"html_url"`
		}
	}
}

// PullInParts reads what Pull does in about ten small calls, for when GitHub cannot answer the one large query.
// Only the timeline needs GraphQL, so with Unread set this works even while that is down.
func (r *Repo) PullInParts(ctx context.Context, number int) (Pull, error) {
	p, err := r.pullInParts(ctx, number)
	if err != nil {
		return Pull{}, fmt.Errorf("read %s#%d: %w", r.Repository, number, err)
	}
	return p, nil
}

func (r *Repo) pullInParts(ctx context.Context, number int) (Pull, error) {
	// The sweep and the merge queue compare a listing's fingerprint with this one. It is read first, so that it is never
	// the newer part. Without it they only ask for another pass.
	listing, _ := r.OpenAmong(ctx, []int{number})
	var reply wholePull
	if _, err := r.api.get(ctx, r.path("pulls/%d", number), &reply); err != nil {
		return Pull{}, err
	}
	p := reply.pull(r.Installation)
	if p.Head == "" || p.Repo.ID != r.ID {
		return Pull{}, errIncomplete
	}
	if len(listing.Pulls) == 1 {
		p.Fingerprint = listing.Pulls[0].Fingerprint
	}
	now := r.api.repo(p.Repo)
	var g errgroup.Group
	g.Go(func() (err error) { p.DefaultTip, err = now.BranchTip(ctx, p.DefaultBranch); return err })
	if p.Base != p.DefaultBranch {
		g.Go(func() (err error) { p.BaseTip, err = now.tipIfAny(ctx, p.Base); return err })
	}
	g.Go(func() (err error) { p.Floor, err = now.floorInParts(ctx); return err })
	g.Go(func() (err error) { p.Runs, err = now.OwnRuns(ctx, p.Head); return err })
	g.Go(func() (err error) { p.SameHead, err = now.othersAt(ctx, p.Head, number); return err })
	g.Go(func() error { return now.readTimelineInParts(ctx, &p) })
	// The error is not wrapped, since a part that is missing does not mean that the pull request is.
	if err := g.Wait(); errors.Is(err, ErrNotFound) {
		return Pull{}, errors.New(err.Error())
	} else if err != nil {
		return Pull{}, err
	}
	if p.Base == p.DefaultBranch {
		p.BaseTip = p.DefaultTip
	}
	return p, nil
}

func (w wholePull) pull(installation int64) Pull {
	repo := w.Base.Repo
	p := Pull{
		Number: w.Number, URL: w.URL, Title: w.Title, State: w.State, Body: w.Body,
		Draft: w.Draft, Fork: w.Head.Repo.ID != repo.ID, Author: w.User.actor(),
		Head: w.Head.SHA, Branch: w.Head.Ref, Base: w.Base.Ref, BaseOID: w.Base.SHA,
		Stack: w.Stack.Base.Ref, StackKnown: w.Stack.Base.Ref != "",
		OpenedAt: w.CreatedAt, UpdatedAt: w.UpdatedAt,
		Repo: repo.repository(installation), RepoURL: repo.URL, DefaultBranch: repo.DefaultBranch,
	}
	if w.Head.Repo.ID != 0 {
		p.HeadRepo = w.Head.Repo.repository(installation)
	}
	// Before a merge, the commit is only GitHub's trial of one.
	if !w.MergedAt.IsZero() {
		p.State, p.MergedAt, p.MergedBy, p.MergeCommit = "merged", w.MergedAt, w.MergedBy.actor(), w.MergeCommit
	}
	for _, label := range w.Labels {
		p.Labels = append(p.Labels, label.Name)
	}
	for _, reviewer := range w.Reviewers {
		p.Requested = append(p.Requested, "@"+reviewer.Login)
	}
	for _, team := range w.Teams {
		p.Requested = append(p.Requested, "@"+p.Repo.Owner+"/"+team.Slug)
	}
	return p
}

// tipIfAny is empty for a branch that does not exist.
func (r *Repo) tipIfAny(ctx context.Context, branch string) (string, error) {
	tip, err := r.BranchTip(ctx, branch)
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return tip, err
}

func (r *Repo) floorInParts(ctx context.Context) (Floor, error) {
	about, err := r.api.repo(Repository{Installation: r.Installation, Owner: r.Owner, Name: ".github"}).About(ctx)
	// REST follows a rename, and a repository that has another name now holds no floor.
	renamed := err == nil && !strings.EqualFold(about.Repo.String(), r.Owner+"/.github")
	if errors.Is(err, ErrNotFound) || renamed {
		return Floor{}, nil
	}
	if err != nil {
		return Floor{}, err
	}
	holder := r.api.repo(about.Repo)
	tip, err := holder.tipIfAny(ctx, about.DefaultBranch)
	if err != nil || tip == "" {
		return Floor{}, err
	}
	files, err := holder.Tree(ctx, tip)
	if err != nil {
		return Floor{}, err
	}
	for _, path := range []string{floorNested, floorTop} {
		if blob := files.Blob(path); blob != "" {
			return Floor{Blob: blob, Path: path, Repo: about.Repo}, nil
		}
	}
	return Floor{}, nil
}

// OwnRuns is Runs through REST.
func (r checksClient) OwnRuns(ctx context.Context, head string) ([]Run, error) {
	all, err := r.RunsNamed(ctx, head, "")
	var runs []Run
	for _, c := range all {
		if c.App.ID == r.app.config.AppID {
			runs = append(runs, Run{ID: c.ID, Name: c.Name, Status: c.Status, Conclusion: c.Conclusion, ExternalID: c.ExternalID})
		}
	}
	return runs, err
}

func (r *repoClient) othersAt(ctx context.Context, head string, number int) ([]SameHeadPull, error) {
	pulls, err := list[restPull](ctx, r.api, r.path("commits/%s/pulls", head))
	var same []SameHeadPull
	for _, p := range pulls {
		if p.Number != number && p.State == "open" && p.Head.SHA == head && p.Base.Repo.ID == r.ID {
			same = append(same, SameHeadPull{Number: p.Number, Base: p.Base.Ref})
		}
	}
	return same, err
}
