package github

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shurcooL/githubv4"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// Pull is all that can change about a pull request, as of one moment.
type Pull struct {
	Number int
	URL    string
	Title  string
	// State is "open", "closed" or "merged".
	State       string
	Body        string
	Draft, Fork bool
	Author      ledger.Actor

	// Head is a commit; Branch and Base are branch names.
	Head, Branch, Base string
	// BaseTip is the base branch's commit now, and is empty if the branch is
	// deleted. BaseOID is the one that GitHub last noted on the pull request.
	BaseTip, BaseOID string
	// Stack is the base of the stack that it is in, if any. It says nothing unless StackKnown: an older server has no such field.
	Stack      string
	StackKnown bool
	// HeadRepo is zero for a deleted fork.
	HeadRepo Repository

	Labels []string
	// Requested holds the reviewers still asked for, as "@user" or "@org/team".
	Requested []string

	OpenedAt, UpdatedAt, MergedAt time.Time
	// ReframedAt and ReframedBy give the last edit of the description or change of base.
	ReframedAt           time.Time
	ReframedBy, MergedBy ledger.Actor
	MergeCommit          string
	// RetargetedAt and RetargetedBy give the last change of base that GitHub did not make by itself.
	RetargetedAt time.Time
	RetargetedBy ledger.Actor

	// Repo has the repository's present name.
	Repo                               Repository
	RepoURL, DefaultBranch, DefaultTip string
	Floor                              Floor

	// Signals holds, oldest first, the reviews, dismissals, label events, and others' unedited comments that
	// hold "/specwarrant". A dismissed review keeps its original Kind. GitHub may have moved a review's Head
	// since it was submitted. Bound and Framing are unset, as they come from webhooks; for ViaApp, call Repo.ViaApp.
	Signals []event.Signal
	// Lagging is true when a review is dismissed and the timeline does not yet
	// say by whom. Signals then lacks that review.
	Lagging bool
	// Unread says why a part of the timeline could not be read. Any signal, and Comment, may then be missing.
	Unread error

	// Runs holds the App's newest run of each name on Head.
	Runs []Run
	// Comment is the id of the App's comment, or 0, and CommentBody its text.
	Comment     int64
	CommentBody string
	SameHead    []SameHeadPull
	// Fingerprint changes with the head, base, stack, description, draft state or timeline.
	Fingerprint string
}

type pullNode struct {
	stampNode
	timelineNode
	URL, Title, State, HeadRefName, BaseRefOID string
	IsCrossRepository                          bool
	CreatedAt, LastEditedAt, MergedAt          time.Time
	Author, Editor, MergedBy                   actorNode
	MergeCommit                                objectNode
	HeadRepository                             nameNode
	Labels                                     connection[struct{ Name string }]
	ReviewRequests                             connection[struct {
		RequestedReviewer struct{ Login, CombinedSlug string }
	}]
	Commits connection[struct{ Commit headNode }]
}

// Pull takes one call, and one more for each further 100 timeline items. Where GraphQL
// fails on a part of the pull request, it reads it as PullInParts does.
func (r *Repo) Pull(ctx context.Context, number int) (Pull, error) {
	p, err := r.pull(ctx, number)
	partial, ok := errors.AsType[*graphError](err)
	if ok && partial.under("pullRequest") && !errors.Is(err, ErrNotFound) || errors.Is(err, errIncomplete) {
		return r.PullInParts(ctx, number)
	}
	if err != nil {
		return Pull{}, fmt.Errorf("read %s#%d: %w", r.Repository, number, err)
	}
	return p, nil
}

func (r *Repo) pull(ctx context.Context, number int) (Pull, error) {
	type reply struct {
		repoNode
		PullRequest *pullNode
	}
	data, err := queryFloor[reply](ctx, r, pullQuery, variables{"number": number, "app": r.app.config.AppID})
	if err != nil {
		return Pull{}, err
	}
	repo, n := data.Repository.repoNode, data.Repository.PullRequest
	if n == nil || n.HeadRefOID == "" || repo.DefaultBranchRef.Target.OID == "" || n.Labels.PageInfo.HasNextPage {
		return Pull{}, errIncomplete
	}
	p := n.pull(r.Installation)
	p.Stack, p.StackKnown = n.Stack.BaseRefName, r.app.serves(stackField)
	p.Repo, p.RepoURL, p.Floor = repo.repository(r.Installation), repo.URL, data.Floor.floor(r.Installation)
	if !p.Fork {
		p.HeadRepo = p.Repo
	}
	p.DefaultBranch, p.DefaultTip = repo.DefaultBranchRef.Name, repo.DefaultBranchRef.Target.OID

	items, err := n.TimelineItems.all(func(cursor *githubv4.String) (connection[timelineItem], error) {
		vars := variables{"number": number, "cursor": cursor}
		page, err := query[struct{ PullRequest timelineNode }](ctx, r.repoClient, timelineQuery, vars)
		if err != nil {
			return connection[timelineItem]{}, err
		}
		return page.Repository.PullRequest.TimelineItems, nil
	})
	if err != nil {
		return Pull{}, err
	}
	if slices.ContainsFunc(items, timelineItem.isNull) {
		err = r.readTimelineInParts(ctx, &p)
	} else {
		err = p.readTimeline(items)
	}
	if err != nil {
		return Pull{}, err
	}

	// The last commit listed is not the head when there are none, or over 250.
	var head headNode
	if c := n.Commits.Nodes; len(c) == 1 && c[0].Commit.OID == p.Head {
		head = c[0].Commit
	} else {
		head, err = r.head(ctx, p.Head, nil)
	}
	if err != nil {
		return Pull{}, err
	}
	p.Runs, err = head.runs()
	if err != nil {
		return Pull{}, err
	}
	p.SameHead, err = r.sameHeadPulls(ctx, head, number)
	return p, err
}

func (n *pullNode) pull(installation int64) Pull {
	p := Pull{
		Number: n.Number, URL: n.URL, Title: n.Title, State: strings.ToLower(n.State), Body: n.Body,
		Draft: n.IsDraft, Fork: n.IsCrossRepository, Author: n.Author.actor(),
		Head: n.HeadRefOID, Branch: n.HeadRefName, HeadRepo: n.HeadRepository.repository(installation),
		Base: n.BaseRefName, BaseTip: n.BaseRef.Target.OID, BaseOID: n.BaseRefOID,
		OpenedAt: n.CreatedAt, UpdatedAt: n.UpdatedAt,
		ReframedAt: n.LastEditedAt, ReframedBy: n.Editor.actor(),
		MergedAt: n.MergedAt, MergedBy: n.MergedBy.actor(), MergeCommit: n.MergeCommit.OID,
		Fingerprint: n.stamp(),
	}
	for _, label := range n.Labels.Nodes {
		p.Labels = append(p.Labels, label.Name)
	}
	for _, request := range n.ReviewRequests.Nodes {
		if name := request.RequestedReviewer.Login + request.RequestedReviewer.CombinedSlug; name != "" {
			p.Requested = append(p.Requested, "@"+name)
		}
	}
	return p
}
