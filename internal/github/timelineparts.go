package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shurcooL/githubv4"
)

// readTimelineInParts puts a timeline together from the lists of reviews, comments and events. A list that
// cannot be read sets p.Unread. Reviews and comments come from GraphQL, as only it tells whether they were edited.
func (r *repoClient) readTimelineInParts(ctx context.Context, p *Pull) error {
	var (
		reviews, comments, events                  []timelineItem
		edit                                       lastEdit
		noReviews, noComments, noEvents, noEditing error
		wg                                         sync.WaitGroup
	)
	wg.Go(func() { reviews, noReviews = r.remarks(ctx, reviewsQuery, p.Number) })
	wg.Go(func() { comments, noComments = r.remarks(ctx, commentsQuery, p.Number) })
	wg.Go(func() { events, noEvents = r.events(ctx, p.Number) })
	wg.Go(func() { edit, noEditing = r.lastEdit(ctx, p.Number) })
	wg.Wait()
	if limited, ok := errors.AsType[*RateLimited](errors.Join(noReviews, noComments, noEvents, noEditing)); ok {
		return limited
	}
	p.ReframedAt, p.ReframedBy = edit.LastEditedAt, edit.Editor.actor()
	if err := p.readTimeline(slices.Concat(reviews, comments, events)); err != nil {
		return err
	}
	for i := range p.Signals {
		p.Signals[i].Unordered = true
	}
	// An edit or a change of base that cannot be dated may be as late as the last change of any kind, and by anyone.
	if cmp.Or(noEvents, noEditing) != nil && p.UpdatedAt.After(p.OpenedAt) {
		p.ReframedAt, p.ReframedBy = p.UpdatedAt, actorNode{}.actor()
	}
	if cause := cmp.Or(noReviews, noComments, noEvents, noEditing); cause != nil {
		// The cause is not wrapped, since a list that is missing does not mean that the pull request is.
		p.Unread = fmt.Errorf("read the reviews, comments and events of #%d: %s", p.Number, cause.Error())
	}
	return nil
}

// remarks reads all of a pull request's reviews or comments.
func (r *repoClient) remarks(ctx context.Context, document string, number int) ([]timelineItem, error) {
	type reply struct {
		PullRequest struct{ Items connection[timelineItem] }
	}
	items, err := collect(func(cursor *githubv4.String) (connection[timelineItem], error) {
		page, err := query[reply](ctx, r, document, variables{"number": number, "cursor": cursor})
		if err != nil {
			return connection[timelineItem]{}, err
		}
		return page.Repository.PullRequest.Items, nil
	})
	if slices.ContainsFunc(items, func(it timelineItem) bool { return it.FullDatabaseID == "" }) {
		return nil, errIncomplete
	}
	return items, err
}

type lastEdit struct {
	LastEditedAt time.Time
	Editor       actorNode
}

func (r *repoClient) lastEdit(ctx context.Context, number int) (lastEdit, error) {
	data, err := query[struct{ PullRequest *lastEdit }](ctx, r, lastEditQuery, variables{"number": number})
	if err != nil || data.Repository.PullRequest == nil {
		return lastEdit{}, cmp.Or(err, errIncomplete)
	}
	return *data.Repository.PullRequest, nil
}

// eventTypes gives GraphQL's name for each of REST's events that the timeline is read for.
var eventTypes = map[string]string{
	"labeled": "LabeledEvent", "unlabeled": "UnlabeledEvent", "review_dismissed": "ReviewDismissedEvent",
	"base_ref_changed": "BaseRefChangedEvent", "automatic_base_change_succeeded": "AutomaticBaseChangeSucceededEvent",
}

type issueEvent struct {
	NodeID    string `json:"node_id"`
	Event     string
	Actor     account
	CreatedAt time.Time `json:"created_at"`
	Label     struct{ Name string }
	Dismissed struct {
		Review  json.Number `json:"review_id"`
		State   string
		Message string `json:"dismissal_message"`
		Commit  string `json:"dismissal_commit_id"`
	} `json:"dismissed_review"`
}

func (r *repoClient) events(ctx context.Context, number int) ([]timelineItem, error) {
	events, err := list[issueEvent](ctx, r.api, r.path("issues/%d/events", number))
	if err != nil {
		return nil, err
	}
	var items []timelineItem
	for _, e := range events {
		it := timelineItem{
			Type: eventTypes[e.Event], ID: e.NodeID, CreatedAt: e.CreatedAt, Label: e.Label,
			Actor:               actorNode{Type: e.Actor.Type, Login: e.Actor.Login, DatabaseID: e.Actor.ID},
			PreviousReviewState: githubv4.PullRequestReviewState(strings.ToUpper(e.Dismissed.State)),
			DismissalMessage:    e.Dismissed.Message,
		}
		it.Review.FullDatabaseID = e.Dismissed.Review
		if e.Dismissed.Commit != "" {
			it.PullRequestCommit = &struct{}{}
		}
		if it.Type != "" {
			items = append(items, it)
		}
	}
	return items, nil
}
