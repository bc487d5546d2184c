package handlers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

var dev = ledger.Actor{ID: 5, Login: "dev"}

func review(action, state string) string {
	return fmt.Sprintf(`"action": %q, "pull_request": {"number": 1, "head": {"sha": "newer"}},
		"review": {"id": 9, "state": %q, "commit_id": "seen", "user": {"id": 5, "login": "dev", "type": "User"}}`, action, state)
}

func comment(action, body, userType, via string) string {
	return fmt.Sprintf(`"action": %q, "issue": {"number": 1, "pull_request": {}},
		"comment": {"id": 9, "body": %q, "user": {"id": 5, "login": "dev", "type": %q}, "performed_via_github_app": %s}`,
		action, body, userType, via)
}

func otherRun(name, slug string, id int) string {
	return fmt.Sprintf(`"action": "completed", "check_run": {"name": %q, "head_sha": "h1", "app": {"slug": %q, "id": %d}}`, name, slug, id)
}

func push(ref, rest string) string {
	return fmt.Sprintf(`"ref": %q, "before": "b1", "after": "a1", %s`, ref, rest)
}

// Each event is delivered twice, to a store that knows pull request 1 as open, from head h1 to main.
// Its policy reads the check "test" and two verifiers.
func TestWhatAnEventLeavesBehind(t *testing.T) {
	const command = "/specwarrant approve"
	for name, c := range map[string]struct {
		event, fields string
		wakes         bool
		signal        event.Signal
	}{
		"a review binds to its own commit": {
			"pull_request_review", review("submitted", "approved"), true,
			event.Signal{Source: "review:9", Kind: event.Approved, Actor: dev, Head: "seen", Bound: true, AsSubmitted: true},
		},
		"a dismissal names its review": {
			"pull_request_review", review("dismissed", "dismissed"), true,
			event.Signal{Source: "dismissal:9", Kind: event.Dismissed, Actor: dev, Target: "review:9"},
		},
		"a label is not bound": {
			"pull_request", `"action": "labeled", "label": {"name": "spec-approved"},
				"pull_request": {"number": 1, "head": {"sha": "h1"}}`, true,
			event.Signal{Source: "labeled:guid", Kind: event.Labeled, Actor: dev, Text: "spec-approved", Head: "h1"},
		},
		"a command": {
			"issue_comment", comment("created", command, "User", "null"), true,
			event.Signal{Source: "comment:9", Kind: event.Comment, Actor: dev, Text: command},
		},
		"a command through an App": {
			"issue_comment", comment("created", command, "User", `{"id": 8}`), true,
			event.Signal{Source: "comment:9", Kind: event.Comment, Actor: dev, Text: command, ViaApp: true},
		},
		"an edited review":         {event: "pull_request_review", fields: review("edited", "approved")},
		"a review that only talks": {event: "pull_request_review", fields: review("submitted", "commented")},
		"an edited command":        {event: "issue_comment", fields: comment("edited", command, "User", "null")},
		"the App's own comment":    {event: "issue_comment", fields: comment("created", command, "Bot", `{"id": 7}`)},
		"a plain comment":          {event: "issue_comment", fields: comment("created", "Nice.", "User", "null")},
		"an assignment":            {event: "pull_request", fields: `"action": "assigned", "pull_request": {"number": 1}`},
		"the App's own check": {
			event: "check_run", fields: `"action": "completed", "check_run": {"head_sha": "h1", "app": {"id": 7}}`,
		},
		"a check that is not read":    {event: "check_run", fields: otherRun("lint", "ci", 8)},
		"a check that is read":        {event: "check_run", fields: otherRun("test", "ci", 8), wakes: true},
		"a verifier, by its slug":     {event: "check_run", fields: otherRun("lint", "prover", 8), wakes: true},
		"a verifier, by its id":       {event: "check_run", fields: otherRun("lint", "ci", 9), wakes: true},
		"a workflow that is not read": {event: "workflow_run", fields: `"action": "completed", "workflow_run": {"head_sha": "h1"}`},
		"a re-run": {
			event: "check_run", fields: `"action": "rerequested", "check_run": {"head_sha": "h1", "app": {"id": 7}}`, wakes: true,
		},
		"code lands on the base": {
			event: "push", fields: push("refs/heads/main", `"commits": [{"modified": ["main.go"]}]`),
		},
		"code lands on another branch": {event: "push", fields: push("refs/heads/topic", `"commits": [{"modified": ["main.go"]}]`)},
		"the policy changes": {
			event: "push", fields: push("refs/heads/main", `"commits": [{"modified": [".github/specwarrant.yml"]}]`), wakes: true,
		},
		"CODEOWNERS goes": {
			event: "push", fields: push("refs/heads/main", `"commits": [{"removed": ["docs/CODEOWNERS"]}]`), wakes: true,
		},
		"the base is forced": {
			event: "push", fields: push("refs/heads/main", `"forced": true, "commits": [{"modified": ["main.go"]}]`),
			wakes: true,
		},
		"a tag with its name":         {event: "push", fields: push("refs/tags/main", `"forced": true`)},
		"a team changes":              {event: "membership", fields: `"action": "removed"`},
		"the organization is renamed": {event: "organization", fields: `"action": "renamed"`, wakes: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, ctx := newEndpoint(t), t.Context()
			must(t, storetest.SavePull(ctx, e.store, store.PullState{Repo: repoID, Number: 1, Open: true, Head: "h1", Base: "main"}))
			must(t, e.store.PutRepo(ctx, store.Repo{ID: repoID, Installation: 3, Owner: "acme", Name: "shop"}))
			reads := []string{store.CheckLink("test"), store.AppLink("Prover[bot]"), store.AppLink("9")}
			must(t, e.store.Link(ctx, repoID, store.PullKey(repoID, 1), reads))
			for range 2 {
				if got := e.deliver(c.event, "guid", inRepo(c.fields)); got != 202 {
					t.Fatalf("status %d", got)
				}
			}
			// Every push to the base gets the job that looks for moved merge bases.
			checksBase := strings.Contains(c.fields, "refs/heads/main")
			base := store.JobKey{Repo: repoID, Kind: store.Base, Key: "main"}
			for key, want := range map[store.JobKey]bool{store.PullKey(repoID, 1): c.wakes, base: checksBase} {
				enqueued, err := e.disk.Superseded(ctx, store.Task{JobKey: key})
				must(t, err)
				if enqueued != want {
					t.Errorf("%s job enqueued: %t, want %t", key.Kind, enqueued, want)
				}
			}
			record, err := e.disk.Pull(ctx, repoID, 1)
			must(t, err)
			var want []event.Signal
			if c.signal.Source != "" {
				want = append(want, c.signal)
			}
			ignored := cmpopts.IgnoreFields(event.Signal{}, "At", "Framing")
			if diff := cmp.Diff(want, record.Signals, cmpopts.EquateEmpty(), ignored); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestThePusherIsTheSenderNotTheAuthor(t *testing.T) {
	e := newEndpoint(t)
	const byOwner = `"pusher": {"name": "owner"}, "commits": [{"author": {"username": "owner"}}]`
	e.deliver("push", "guid", inRepo(push("refs/heads/topic", byOwner)))
	pushes, err := e.disk.Pushes(t.Context(), repoID, "topic")
	must(t, err)
	if diff := cmp.Diff([]event.Push{{Before: "b1", After: "a1", By: dev}}, pushes, cmpopts.IgnoreFields(event.Push{}, "At")); diff != "" {
		t.Error(diff)
	}
}

func TestWhichEventsGetAnAccessJob(t *testing.T) {
	for fields, c := range map[string]struct {
		event string
		want  bool
	}{
		`"action": "added", "team": {"slug": "leads"}, "member": {"login": "dev"}`: {"membership", true},
		`"action": "edited", "changes": {"description": {}, "privacy": {}}`:        {"team", true},
		`"action": "edited", "changes": {}`:                                        {"team", true},
		`"action": "edited", "changes": {"description": {}}`:                       {"team", false},
		`"action": "member_removed", "membership": {"user": {"login": "dev"}}`:     {"organization", true},
		`"action": "member_invited"`:                                               {"organization", false},
		`"action": "removed", "member": {"login": "dev"}`:                          {"member", true},
	} {
		e := newEndpoint(t)
		e.deliver(c.event, "guid", inRepo(fields))
		got, err := e.disk.Superseded(t.Context(), store.Task{JobKey: store.JobKey{Kind: store.Access, Key: "guid"}})
		if err != nil || got != c.want {
			t.Errorf("%s %s: job %t, error %v", c.event, fields, got, err)
		}
	}
}
