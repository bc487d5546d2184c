package sandbox

import (
	"context"
	"slices"
	"strings"

	graphql "github.com/graph-gophers/graphql-go"

	"specwarrant/internal/sandbox/gitdb"
)

// pullNode adds a pull request's connections to its plain fields.
type pullNode struct {
	pullFields
	absent
}

type pullFields struct {
	in *repoNode
	p  *pull
}

func (n *repoNode) pull(p *pull) *pullNode { return &pullNode{pullFields: pullFields{n, p}} }

func pullByID(r *repo, id graphql.ID) *pull {
	return find(r.Pulls, func(p *pull) bool { return nodeID("PR", p.ID) == string(id) })
}

func unknownNode(id graphql.ID) error { return unresolved("a node with the global id of '%s'", id) }

// pull finds a pull request in any repository that the caller can see.
func (g *graph) pull(id graphql.ID) (*pull, error) {
	for _, r := range g.s.Repos {
		if p := pullByID(r, id); p != nil && g.may(r, "metadata") == nil {
			return p, nil
		}
	}
	return nil, unknownNode(id)
}

// Node finds only pull requests.
func (*root) Node(ctx context.Context, args struct{ ID graphql.ID }) (*pullNode, error) {
	g := enter(ctx, false)
	p, err := g.pull(args.ID)
	if err != nil {
		return nil, err
	}
	return (&repoNode{g, p.repo}).PullRequest(struct{ Number int32 }{int32(p.Number)})
}

func (n *pullNode) ToPullRequest() (*pullNode, bool) { return n, true }

func (p *pull) graphState() string {
	if !p.Merged.IsZero() {
		return "MERGED"
	}
	return strings.ToUpper(p.state())
}

func (n *pullFields) ID() graphql.ID           { return graphql.ID(nodeID("PR", n.p.ID)) }
func (n *pullFields) Number() wideInt          { return wideInt(n.p.Number) }
func (n *pullFields) URL() text                { return text(n.p.web()) }
func (n *pullFields) Title() string            { return n.p.Title }
func (n *pullFields) Body() string             { return n.p.Body }
func (n *pullFields) State() string            { return n.p.graphState() }
func (n *pullFields) IsDraft() bool            { return n.p.Draft }
func (n *pullFields) Author() *actorNode       { return n.in.g.actor(n.p.Author) }
func (n *pullFields) CreatedAt() stamp         { return stamp(n.p.Created) }
func (n *pullFields) UpdatedAt() stamp         { return stamp(n.p.Updated) }
func (n *pullFields) LastEditedAt() *stamp     { return stampOrNull(n.p.Edited) }
func (n *pullFields) ClosedAt() *stamp         { return stampOrNull(n.p.Closed) }
func (n *pullFields) MergedAt() *stamp         { return stampOrNull(n.p.Merged) }
func (n *pullFields) MergeCommit() *objectNode { return n.in.object(n.p.MergeCommit) }
func (n *pullFields) Repository() *repoNode    { return n.in }
func (n *pullFields) IsCrossRepository() bool  { return n.p.headRepo != n.p.repo }
func (n *pullFields) HeadRefName() string      { return n.p.HeadRef }
func (n *pullFields) HeadRefOID() text         { return text(n.p.Head.String()) }
func (n *pullFields) HeadRef() *refNode        { return n.headRepo().branch(n.p.HeadRef) }
func (n *pullFields) BaseRefName() string      { return n.p.BaseRef }
func (n *pullFields) BaseRefOID() text         { return text(n.p.Base.String()) }
func (n *pullFields) BaseRef() *refNode        { return n.in.branch(n.p.BaseRef) }
func (n *pullFields) ChangedFiles() wideInt    { return wideInt(len(n.p.changes())) }
func (n *pullFields) Closed() bool             { return !n.p.isOpen() }

func (n *pullFields) HeadRepositoryOwner() *actorNode { return n.headRepo().Owner() }

func (n *pullFields) headRepo() *repoNode { return &repoNode{n.in.g, n.p.headRepo} }

func (n *pullNode) HeadRepository() (*repoNode, error) {
	return unlessForbidden(n.in.g, "headRepository", n.headRepo(), nil)
}

func (n *pullNode) Editor() (*actorNode, error) {
	return unlessForbidden(n.in.g, "editor", n.in.g.actor(n.p.Editor), nil)
}

func (n *pullNode) MergedBy() (*actorNode, error) {
	return unlessForbidden(n.in.g, "mergedBy", n.in.g.actor(n.p.MergedBy), nil)
}

type stackNode struct {
	Number, Size wideInt
	BaseRefName  string
}

func (n *pullNode) Stack() *stackNode {
	if st := n.p.stack(); st.ID != 0 {
		return &stackNode{wideInt(st.Number), wideInt(len(st.Pulls)), n.p.finalBase()}
	}
	return nil
}

func (n *pullNode) IsInMergeQueue() bool {
	return slices.ContainsFunc(n.p.repo.queueFor(n.p.BaseRef), func(e queueEntry) bool { return e.Number == n.p.Number })
}

func (n *pullNode) Labels(w Window) (*connection[*labelNode], error) {
	return connect(w, n.p.Labels, label.node)
}

func (n *pullNode) visible(kind string) []item {
	return filter(n.p.Timeline, func(it item) bool {
		return (kind == "" || it.Kind == kind) && it.Kind != kindCopilotStarted && it.visibleTo(n.in.g.c.who)
	})
}

func (n *pullNode) Reviews(w Window) (*connection[*itemNode], error) {
	c, err := connect(w, n.visible(kindReview), n.item)
	return unlessForbidden(n.in.g, "reviews", c, err)
}

func (n *pullNode) Comments(w Window) (*connection[*itemNode], error) {
	c, err := connect(w, n.visible(kindComment), n.item)
	return unlessForbidden(n.in.g, "comments", c, err)
}

type requestNode struct{ RequestedReviewer *actorNode }

func (n *pullNode) ReviewRequests(w Window) (*connection[*requestNode], error) {
	reviewers := each(n.p.Reviewers, n.in.g.actor)
	for _, t := range n.in.g.s.reviewAPI.reviewTeams(n.p) {
		reviewers = append(reviewers, n.in.g.team(t))
	}
	c, err := connect(w, reviewers, func(a *actorNode) *requestNode { return &requestNode{a} })
	return unlessForbidden(n.in.g, "reviewRequests", c, err)
}

type pullCommitNode struct {
	ID     graphql.ID
	Commit *objectNode
}

func (n *pullNode) commit(h hash) *pullCommitNode {
	if h.IsZero() {
		return nil
	}
	return &pullCommitNode{graphql.ID(nodeID("PURC", n.p.ID) + "_" + h.String()), n.in.object(h)}
}

func (n *pullNode) Commits(w Window) (*connection[*pullCommitNode], error) {
	return connect(w, n.p.commits(), func(c *gitdb.Commit) *pullCommitNode { return n.commit(c.Hash) })
}

// itemType is the item's PullRequestTimelineItemsItemType.
func (it item) itemType() string {
	switch it.Kind {
	case kindReview:
		return "PULL_REQUEST_REVIEW"
	case kindComment:
		return "ISSUE_COMMENT"
	case "renamed":
		return "RENAMED_TITLE_EVENT"
	}
	return strings.ToUpper(it.Kind) + "_EVENT"
}

// TimelineItems has a totalCount that ignores itemTypes, and includes commits.
func (n *pullNode) TimelineItems(args struct {
	Window
	ItemTypes *[]string
},
) (*connection[*timelineNode], error) {
	all := n.visible("")
	chosen := filter(all, func(it item) bool { return args.ItemTypes == nil || slices.Contains(*args.ItemTypes, it.itemType()) })
	c, err := connect(args.Window, chosen, func(it item) *timelineNode { return &timelineNode{n.item(it)} })
	if err == nil {
		c.TotalCount = wideInt(len(all) + len(n.p.commits()))
	}
	return unlessForbidden(n.in.g, "timelineItems", c, err)
}

// itemNode is every type in the timeline.
type itemNode struct {
	on *pullNode
	it item
	absent
}

func (n *pullNode) item(it item) *itemNode { return &itemNode{on: n, it: it} }

func (n *itemNode) ID() graphql.ID                     { return graphql.ID(n.it.nodeID()) }
func (n *itemNode) DatabaseID() *wideInt               { return new(wideInt(n.it.ID)) }
func (n *itemNode) FullDatabaseID() *text              { return new(text(itoa(n.it.ID))) }
func (n *itemNode) Actor() *actorNode                  { return n.on.in.g.actor(n.it.Actor) }
func (n *itemNode) Author() *actorNode                 { return n.Actor() }
func (n *itemNode) Editor() *actorNode                 { return n.on.in.g.actor(n.it.Editor) }
func (n *itemNode) ViewerDidAuthor() bool              { return n.it.Actor == n.on.in.g.c.who.login }
func (n *itemNode) CreatedAt() stamp                   { return stamp(n.it.At) }
func (n *itemNode) SubmittedAt() *stamp                { return n.it.submitted() }
func (n *itemNode) LastEditedAt() *stamp               { return stampOrNull(n.it.Edited) }
func (n *itemNode) Body() string                       { return n.it.Body }
func (n *itemNode) State() string                      { return n.it.State }
func (n *itemNode) PreviousReviewState() string        { return n.it.State }
func (n *itemNode) DismissalMessage() *string          { return orNull(n.it.Body) }
func (n *itemNode) PreviousRefName() string            { return n.it.From }
func (n *itemNode) CurrentRefName() string             { return n.it.To }
func (n *itemNode) Commit() *objectNode                { return n.on.in.object(n.it.Commit) }
func (n *itemNode) AfterCommit() *objectNode           { return n.Commit() }
func (n *itemNode) BeforeCommit() *objectNode          { return n.on.in.object(n.it.Before) }
func (n *itemNode) PullRequestCommit() *pullCommitNode { return n.on.commit(n.it.Commit) }
func (n *itemNode) Review() *itemNode                  { return n.on.item(*n.on.p.item(kindReview, n.it.Review)) }
func (n *itemNode) URL() text                          { return text(n.on.p.commentWeb(n.it)) }
func (n *itemNode) IncludesCreatedEdit() bool          { return !n.it.Edited.IsZero() }
func (n *itemNode) AuthorAssociation() string {
	return n.on.in.g.s.views.association(n.on.p.repo, n.it.Actor)
}

// Label fails once the label is deleted. The field cannot be null, so its whole event is.
func (n *itemNode) Label() (*labelNode, error) {
	if n.on.in.r.Labels[strings.ToLower(n.it.Label.Name)] != n.it.Label {
		return nil, unresolved("a Label with the name '%s'", n.it.Label.Name)
	}
	return n.it.Label.node(), nil
}

// timelineNode resolves the union of timeline items to one of its types.
type timelineNode struct{ item *itemNode }

func (n *timelineNode) is(kind string) (*itemNode, bool) { return n.item, n.item.it.Kind == kind }

func (n *timelineNode) ToPullRequestReview() (*itemNode, bool)    { return n.is(kindReview) }
func (n *timelineNode) ToIssueComment() (*itemNode, bool)         { return n.is(kindComment) }
func (n *timelineNode) ToReviewDismissedEvent() (*itemNode, bool) { return n.is(kindDismissed) }
func (n *timelineNode) ToLabeledEvent() (*itemNode, bool)         { return n.is("labeled") }
func (n *timelineNode) ToUnlabeledEvent() (*itemNode, bool)       { return n.is("unlabeled") }
func (n *timelineNode) ToBaseRefChangedEvent() (*itemNode, bool)  { return n.is("base_ref_changed") }
func (n *timelineNode) ToHeadRefForcePushedEvent() (*itemNode, bool) {
	return n.is("head_ref_force_pushed")
}
func (n *timelineNode) ToMergedEvent() (*itemNode, bool)          { return n.is("merged") }
func (n *timelineNode) ToClosedEvent() (*itemNode, bool)          { return n.is("closed") }
func (n *timelineNode) ToReopenedEvent() (*itemNode, bool)        { return n.is("reopened") }
func (n *timelineNode) ToConvertToDraftEvent() (*itemNode, bool)  { return n.is("convert_to_draft") }
func (n *timelineNode) ToReadyForReviewEvent() (*itemNode, bool)  { return n.is("ready_for_review") }
func (n *timelineNode) ToRenamedTitleEvent() (*itemNode, bool)    { return n.is("renamed") }
func (n *timelineNode) ToReviewRequestedEvent() (*itemNode, bool) { return n.is("review_requested") }

func (n *timelineNode) ToReviewRequestRemovedEvent() (*itemNode, bool) {
	return n.is("review_request_removed")
}

func (n *timelineNode) ToAutomaticBaseChangeSucceededEvent() (*itemNode, bool) {
	return n.is(kindAutoRetarget)
}
