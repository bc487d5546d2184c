package sandbox

import (
	"encoding/json"
	"net/url"
	"strings"
	"time"
)

type href struct {
	Href string `json:"href"`
}

type pullView struct {
	ID                 int64             `json:"id"`
	NodeID             string            `json:"node_id"`
	Number             int               `json:"number"`
	State              string            `json:"state"`
	Title              string            `json:"title"`
	Body               *string           `json:"body"`
	Draft              bool              `json:"draft"`
	User               json.RawMessage   `json:"user"`
	Association        string            `json:"author_association"`
	Head               sideView          `json:"head"`
	Base               sideView          `json:"base"`
	Stack              object            `json:"stack,omitempty"`
	Labels             []labelView       `json:"labels"`
	RequestedReviewers []json.RawMessage `json:"requested_reviewers"`
	RequestedTeams     []object          `json:"requested_teams"`
	CreatedAt          stamp             `json:"created_at"`
	UpdatedAt          stamp             `json:"updated_at"`
	ClosedAt           stamp             `json:"closed_at"`
	MergedAt           stamp             `json:"merged_at"`
	MergeCommitSHA     *string           `json:"merge_commit_sha"`
	*pullDetail

	URL               string          `json:"url"`
	HTMLURL           string          `json:"html_url"`
	DiffURL           string          `json:"diff_url"`
	PatchURL          string          `json:"patch_url"`
	IssueURL          string          `json:"issue_url"`
	CommitsURL        string          `json:"commits_url"`
	CommentsURL       string          `json:"comments_url"`
	ReviewCommentsURL string          `json:"review_comments_url"`
	ReviewCommentURL  string          `json:"review_comment_url"`
	StatusesURL       string          `json:"statuses_url"`
	Links             map[string]href `json:"_links"`
	Locked            bool            `json:"locked"`
	Assignees         [0]null         `json:"assignees"`
	Assignee          null            `json:"assignee"`
	Milestone         null            `json:"milestone"`
	AutoMerge         null            `json:"auto_merge"`
	LockReason        null            `json:"active_lock_reason"`
}

// pullDetail is what lists and review webhooks leave out.
type pullDetail struct {
	Merged              bool            `json:"merged"`
	MergedBy            json.RawMessage `json:"merged_by"`
	Mergeable           *bool           `json:"mergeable"`
	MergeableState      string          `json:"mergeable_state"`
	MaintainerCanModify bool            `json:"maintainer_can_modify"`
	Comments            int             `json:"comments"`
	ReviewComments      int             `json:"review_comments"`
	Commits             int             `json:"commits"`
	Additions           int             `json:"additions"`
	Deletions           int             `json:"deletions"`
	ChangedFiles        int             `json:"changed_files"`
}

type sideView struct {
	Label string          `json:"label"`
	Ref   string          `json:"ref"`
	SHA   string          `json:"sha"`
	User  json.RawMessage `json:"user"`
	Repo  json.RawMessage `json:"repo"`
}

func (p *pull) url() string      { return p.repo.url + "/pulls/" + itoa(p.Number) }
func (p *pull) issueURL() string { return p.repo.url + "/issues/" + itoa(p.Number) }
func (p *pull) web() string      { return p.repo.web + "/pull/" + itoa(p.Number) }

func (p *pull) state() string {
	if p.isOpen() {
		return "open"
	}
	return "closed"
}

func (s viewService) association(r *repo, login string) string {
	switch {
	case login == r.Owner:
		return "OWNER"
	case strings.HasSuffix(login, "[bot]") || s.auth.granted(r, login) <= roleRead:
		return "NONE"
	}
	return "MEMBER"
}

func (s viewService) pullView(p *pull) *pullView {
	side := func(r *repo, ref string, at hash) sideView {
		return sideView{r.Owner + ":" + ref, ref, at.String(), s.userJSON(r.Owner), r.json}
	}
	api, issue, web := p.url(), p.issueURL(), p.web()
	v := &pullView{
		ID: p.ID, NodeID: nodeID("PR", p.ID), Number: p.Number, State: p.state(), Title: p.Title, Body: orNull(p.Body),
		Draft: p.Draft, User: s.userJSON(p.Author), Association: s.association(p.repo, p.Author),
		Head: side(p.headRepo, p.HeadRef, p.Head), Base: side(p.repo, p.BaseRef, p.Base), Stack: stackView(p),
		Labels: each(p.Labels, p.repo.labelView), RequestedReviewers: each(p.Reviewers, s.userJSON),
		RequestedTeams: each(s.reviewAPI.reviewTeams(p), s.peopleAPI.teamView),
		CreatedAt:      stamp(p.Created), UpdatedAt: stamp(p.Updated), ClosedAt: stamp(p.Closed), MergedAt: stamp(p.Merged),
		MergeCommitSHA: hashOrNull(p.MergeCommit),
		URL:            api, HTMLURL: web, DiffURL: web + ".diff", PatchURL: web + ".patch", IssueURL: issue,
		CommitsURL: api + "/commits", CommentsURL: issue + "/comments", ReviewCommentsURL: api + "/comments",
		ReviewCommentURL: p.repo.url + "/pulls/comments{/number}", StatusesURL: p.repo.url + "/statuses/" + p.Head.String(),
	}
	v.Links = map[string]href{
		"self": {api}, "html": {web}, "issue": {issue}, "comments": {v.CommentsURL}, "commits": {v.CommitsURL},
		"review_comments": {v.ReviewCommentsURL}, "review_comment": {v.ReviewCommentURL}, "statuses": {v.StatusesURL},
	}
	return v
}

func (s viewService) fullPullView(p *pull) *pullView {
	v, changes := s.pullView(p), p.changes()
	v.pullDetail = &pullDetail{
		Merged: !p.Merged.IsZero(), MergedBy: s.userJSON(p.MergedBy), MergeableState: "unknown",
		Comments: len(p.items(kindComment)), Commits: len(p.commits()), ChangedFiles: len(changes),
	}
	v.Additions, v.Deletions = p.repo.countLines(changes)
	return v
}

type labelView struct {
	ID          int64  `json:"id"`
	NodeID      string `json:"node_id"`
	URL         string `json:"url"`
	Name        string `json:"name"`
	Color       string `json:"color"`
	Default     bool   `json:"default"`
	Description string `json:"description"`
	ArchivedAt  null   `json:"archived_at"`
	ArchivedBy  null   `json:"archived_by"`
}

const labelColor = "ededed"

func (r *repo) labelView(l label) labelView {
	return labelView{
		ID: l.ID, NodeID: nodeID("LA", l.ID), URL: r.url + "/labels/" + url.PathEscape(l.Name), Name: l.Name, Color: labelColor,
	}
}

type reviewView struct {
	ID          int64           `json:"id"`
	NodeID      string          `json:"node_id"`
	User        json.RawMessage `json:"user"`
	Body        string          `json:"body"`
	State       string          `json:"state"`
	CommitID    string          `json:"commit_id"`
	SubmittedAt *stamp          `json:"submitted_at,omitempty"`
	Association string          `json:"author_association"`
	HTMLURL     string          `json:"html_url"`
	PullURL     string          `json:"pull_request_url"`
	Links       map[string]href `json:"_links"`
}

func (s viewService) reviewView(p *pull, it item) *reviewView {
	web := p.web() + "#pullrequestreview-" + itoa(it.ID)
	return &reviewView{
		ID: it.ID, NodeID: it.nodeID(), User: s.userJSON(it.Actor), Body: it.Body, State: it.State,
		CommitID: it.Commit.String(), SubmittedAt: it.submitted(), Association: s.association(p.repo, it.Actor),
		HTMLURL: web, PullURL: p.url(), Links: map[string]href{"html": {web}, "pull_request": {p.url()}},
	}
}

func (it item) nodeID() string {
	switch it.Kind {
	case kindReview:
		return nodeID("PRR", it.ID)
	case kindComment:
		return nodeID("IC", it.ID)
	}
	return nodeID("E", it.ID)
}

func (it item) submitted() *stamp {
	if it.State == statePending {
		return nil
	}
	return new(stamp(it.At))
}

func (it item) updated() time.Time {
	if it.Edited.IsZero() {
		return it.At
	}
	return it.Edited
}

type commentView struct {
	ID          int64           `json:"id"`
	NodeID      string          `json:"node_id"`
	User        json.RawMessage `json:"user"`
	Body        string          `json:"body"`
	Via         json.RawMessage `json:"performed_via_github_app"`
	CreatedAt   stamp           `json:"created_at"`
	UpdatedAt   stamp           `json:"updated_at"`
	Association string          `json:"author_association"`
	URL         string          `json:"url"`
	HTMLURL     string          `json:"html_url"`
	IssueURL    string          `json:"issue_url"`
	Reactions   object          `json:"reactions"`
}

func (p *pull) commentWeb(it item) string { return p.web() + "#issuecomment-" + itoa(it.ID) }

func (s viewService) commentView(p *pull, it item) *commentView {
	api := p.repo.url + "/issues/comments/" + itoa(it.ID)
	return &commentView{
		ID: it.ID, NodeID: it.nodeID(), User: s.userJSON(it.Actor), Body: it.Body, Via: s.appJSON(it.Via),
		CreatedAt: stamp(it.At), UpdatedAt: stamp(it.updated()), Association: s.association(p.repo, it.Actor),
		URL: api, HTMLURL: p.commentWeb(it), IssueURL: p.issueURL(), Reactions: noReactions(api),
	}
}

func noReactions(api string) object {
	return object{"url": api + "/reactions"}.fill(0, "total_count +1 -1 laugh confused heart hooray eyes rocket")
}

// issueView is a pull request as comment webhooks show it: with no head.
func (s viewService) issueView(p *pull) object {
	api, web := p.issueURL(), p.web()
	v := object{
		"id": p.ID, "node_id": nodeID("PR", p.ID), "number": p.Number, "title": p.Title, "body": orNull(p.Body),
		"state": p.state(), "draft": p.Draft, "locked": false, "user": s.userJSON(p.Author),
		"author_association": s.association(p.repo, p.Author), "labels": each(p.Labels, p.repo.labelView),
		"assignees": []null{}, "comments": len(p.items(kindComment)), "reactions": noReactions(api),
		"created_at": stamp(p.Created), "updated_at": stamp(p.Updated), "closed_at": stamp(p.Closed),
		"url": api, "html_url": web, "repository_url": p.repo.url,
		"pull_request": object{
			"url": p.url(), "html_url": web, "diff_url": web + ".diff", "patch_url": web + ".patch", "merged_at": stamp(p.Merged),
		},
	}
	addLinks(v, api, "labels{/name} comments events")
	return v.fill(nil, "assignee milestone active_lock_reason")
}
