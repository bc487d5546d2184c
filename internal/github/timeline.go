package github

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/shurcooL/githubv4"

	"specwarrant/internal/record/event"
)

type timelineNode struct{ TimelineItems connection[timelineItem] }

// timelineItem has the fields of every type of item that is asked for.
type timelineItem struct {
	Type                                 string `json:"__typename"`
	ID, Body, DismissalMessage           string
	FullDatabaseID                       json.Number
	State, PreviousReviewState           githubv4.PullRequestReviewState
	CreatedAt, SubmittedAt, LastEditedAt time.Time
	Author, Actor                        actorNode
	ViewerDidAuthor                      bool
	Label                                struct{ Name string }
	Review                               struct{ FullDatabaseID json.Number }
	Commit                               objectNode
	// PullRequestCommit is the commit that made a dismissed review stale.
	PullRequestCommit *struct{}
}

// baseDismissals are GitHub's words for the dismissals that it makes with no push. Nothing else tells them from a
// person's. Someone who types one only leaves the review standing.
var baseDismissals = []string{"The merge-base changed after approval.", "The base branch was changed."}

func (it timelineItem) isAutomatic() bool {
	return it.PullRequestCommit != nil || slices.Contains(baseDismissals, it.DismissalMessage)
}

// isNull is true of an item that GitHub could not show, such as the event of a deleted label.
func (it timelineItem) isNull() bool {
	return it.Type == "" || (it.Type == "LabeledEvent" || it.Type == "UnlabeledEvent") && it.Label.Name == ""
}

var reviewKinds = map[githubv4.PullRequestReviewState]event.Kind{
	githubv4.PullRequestReviewStateApproved:         event.Approved,
	githubv4.PullRequestReviewStateChangesRequested: event.Changes,
	githubv4.PullRequestReviewStateCommented:        event.Commented,
}

func (p *Pull) readTimeline(items []timelineItem) error {
	dismissed := map[json.Number]githubv4.PullRequestReviewState{}
	for _, it := range items {
		if it.Type == "ReviewDismissedEvent" {
			dismissed[it.Review.FullDatabaseID] = it.PreviousReviewState
		}
	}
	for _, it := range items {
		switch it.Type {
		case "PullRequestReview":
			p.addReview(it, dismissed)
		case "ReviewDismissedEvent":
			if id := it.Review.FullDatabaseID.String(); id != "" {
				p.Signals = append(p.Signals, event.Signal{
					Source: "dismissal:" + id, Kind: event.Dismissed, Actor: it.Actor.actor(), At: it.CreatedAt,
					Target: "review:" + id, Automatic: it.isAutomatic(),
				})
			}
		case "LabeledEvent":
			p.addLabel(it, event.Labeled)
		case "UnlabeledEvent":
			p.addLabel(it, event.Unlabeled)
		case "IssueComment":
			if err := p.addComment(it); err != nil {
				return err
			}
		case "BaseRefChangedEvent", "AutomaticBaseChangeSucceededEvent":
			if it.Type == "BaseRefChangedEvent" {
				p.RetargetedAt, p.RetargetedBy = it.CreatedAt, it.Actor.actor()
			}
			if !it.CreatedAt.Before(p.ReframedAt) {
				p.ReframedAt, p.ReframedBy = it.CreatedAt, it.Actor.actor()
			}
		default:
			return errIncomplete
		}
	}
	// The timeline may list a review at the time it was started rather than submitted.
	slices.SortStableFunc(p.Signals, func(a, b event.Signal) int { return a.At.Compare(b.At) })
	return nil
}

func (p *Pull) addReview(it timelineItem, dismissed map[json.Number]githubv4.PullRequestReviewState) {
	if it.State == githubv4.PullRequestReviewStateDismissed {
		var known bool
		it.State, known = dismissed[it.FullDatabaseID]
		p.Lagging = p.Lagging || !known
	}
	kind, decides := reviewKinds[it.State]
	mayCommand := it.LastEditedAt.IsZero() && strings.Contains(strings.ToLower(it.Body), "/specwarrant")
	if decides && (kind != event.Commented || mayCommand) {
		p.Signals = append(p.Signals, event.Signal{
			Source: "review:" + it.FullDatabaseID.String(), Kind: kind, Actor: it.Author.actor(), At: it.SubmittedAt, Text: it.Body,
			Head: it.Commit.OID, AsSubmitted: mayCommand,
		})
	}
}

func (p *Pull) addLabel(it timelineItem, kind event.Kind) {
	p.Signals = append(p.Signals, event.Signal{
		Source: "label:" + it.ID, Kind: kind, Actor: it.Actor.actor(), At: it.CreatedAt, Text: it.Label.Name,
	})
}

func (p *Pull) addComment(it timelineItem) error {
	id, err := it.FullDatabaseID.Int64()
	switch {
	case err != nil:
		return errIncomplete
	case it.ViewerDidAuthor:
		if p.Comment == 0 {
			p.Comment, p.CommentBody = id, it.Body
		}
	// Anyone with write access can edit another's comment, so an edited one
	// does not show what its author said.
	case it.LastEditedAt.IsZero() && strings.Contains(strings.ToLower(it.Body), "/specwarrant"):
		p.Signals = append(p.Signals, event.Signal{
			Source: "comment:" + it.FullDatabaseID.String(), Kind: event.Comment, Actor: it.Author.actor(), At: it.CreatedAt, Text: it.Body,
		})
	}
	return nil
}
