package github

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

func TestReadTimeline(t *testing.T) {
	const (
		byAnn     = `{"__typename": "User", "login": "ann", "databaseId": 5}`
		review    = `{"__typename": "PullRequestReview", "fullDatabaseId": "7", "submittedAt": "2026-01-01T12:01:00Z", "author": ` + byAnn
		created   = `"createdAt": "2026-01-01T12:00:00Z", "actor": ` + byAnn
		dismissal = `{"__typename": "ReviewDismissedEvent", "review": {"fullDatabaseId": "7"}, ` + created
		comment   = `{"__typename": "IssueComment", "author": ` + byAnn + `, ` + created
	)
	ann, reviewedAt := ledger.Actor{ID: 5, Login: "ann"}, noon.Add(time.Minute)
	signals := func(s ...event.Signal) Pull { return Pull{Signals: s} }
	approval := event.Signal{Source: "review:7", Kind: event.Approved, Actor: ann, At: reviewedAt}
	for name, tc := range map[string]struct {
		items []string
		want  Pull
		err   error
	}{
		"a request for changes": {
			items: []string{review + `, "state": "CHANGES_REQUESTED", "body": "No", "commit": {"oid": "abc"}}`},
			want:  signals(event.Signal{Source: "review:7", Kind: event.Changes, Actor: ann, At: reviewedAt, Text: "No", Head: "abc"}),
		},
		"reviews that decide nothing": {items: []string{review + `, "state": "COMMENTED"}`, review + `, "state": "PENDING"}`}},
		"a dismissed review keeps its kind, and signals are sorted by time": {
			items: []string{review + `, "state": "DISMISSED"}`, dismissal + `, "previousReviewState": "APPROVED"}`},
			want:  signals(event.Signal{Source: "dismissal:7", Kind: event.Dismissed, Actor: ann, At: noon, Target: "review:7"}, approval),
		},
		"a dismissal by a push": {
			items: []string{dismissal + `, "pullRequestCommit": {"id": "x"}}`},
			want: signals(event.Signal{
				Source: "dismissal:7", Kind: event.Dismissed, Actor: ann, At: noon, Target: "review:7", Automatic: true,
			}),
		},
		"a dismissal that is not listed yet": {items: []string{review + `, "state": "DISMISSED"}`}, want: Pull{Lagging: true}},
		"a label from a bot, removed by a deleted account": {
			items: []string{
				`{"__typename": "LabeledEvent", "id": "A", "label": {"name": "ok"}, "actor": {"__typename": "Bot", "login": "ci"}}`,
				`{"__typename": "UnlabeledEvent", "id": "B", "label": {"name": "ok"}, "actor": null}`,
			},
			want: signals(
				event.Signal{Source: "label:A", Kind: event.Labeled, Text: "ok", Actor: ledger.Actor{Login: "ci[bot]", Bot: true}},
				event.Signal{Source: "label:B", Kind: event.Unlabeled, Text: "ok"},
			),
		},
		"a command": {
			items: []string{comment + `, "fullDatabaseId": "5000000000", "body": "/SpecWarrant help"}`},
			want: signals(event.Signal{
				Source: "comment:5000000000", Kind: event.Comment, Actor: ann, At: noon, Text: "/SpecWarrant help",
			}),
		},
		"an edited command, and a plain comment": {items: []string{
			comment + `, "fullDatabaseId": "1", "body": "/specwarrant approve", "lastEditedAt": "2026-01-01T12:05:00Z"}`,
			comment + `, "fullDatabaseId": "2", "body": "Thanks"}`,
		}},
		"the App's own comments": {
			items: []string{
				comment + `, "fullDatabaseId": "1", "viewerDidAuthor": true, "body": "/specwarrant approve"}`,
				comment + `, "fullDatabaseId": "2", "viewerDidAuthor": true, "body": "Second"}`,
			},
			want: Pull{Comment: 1, CommentBody: "/specwarrant approve"},
		},
		"a change of base": {
			items: []string{`{"__typename": "BaseRefChangedEvent", ` + created + `}`},
			want:  Pull{ReframedAt: noon, ReframedBy: ann, RetargetedAt: noon, RetargetedBy: ann},
		},
		"a comment with no id": {items: []string{comment + `}`}, err: errIncomplete},
		"a null item":          {items: []string{`null`}, err: errIncomplete},
	} {
		t.Run(name, func(t *testing.T) {
			var items []timelineItem
			if err := json.Unmarshal([]byte("["+strings.Join(tc.items, ",")+"]"), &items); err != nil {
				t.Fatal(err)
			}
			var got Pull
			err := got.readTimeline(items)
			if diff := cmp.Diff(tc.want, got); diff != "" || !errors.Is(err, tc.err) {
				t.Errorf("error %v, want %v; -want, +got:\n%s", err, tc.err, diff)
			}
		})
	}
}
