package inbox_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"specwarrant/config"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/conform"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
	"specwarrant/internal/server/web/inbox"
)

const (
	patience   = 2 * time.Minute
	refundSpec = "---\nrisk: medium\napproach: Reverse the charge.\n---\n## Acceptance criteria\n\n" +
		"- Given a paid order, when it is refunded, then the balance is zero\n"
)

// story is the App on a sandbox, where dev writes and owner is the only member of acme/leads.
type story struct {
	*testing.T
	app        *harness.Harness
	dev, owner user.Client
}

func newStory(t *testing.T, policy string, environ ...string) story {
	t.Parallel()
	app, err := harness.Start(t.Context(), harness.Options{Sandbox: sandbox.Options{Dir: t.TempDir()}, Environ: environ})
	must(t, err)
	t.Cleanup(func() { must(t, app.Close()) })
	s := story{t, app, user.New(app.URL(), "dev"), user.New(app.URL(), "owner")}
	if policy != "" {
		policy = "version: 1\napproval: {settle: 0s}\n" + policy + "\n"
		s.done(s.owner.Write(t.Context(), "main", map[string]string{config.PolicyPath: policy}))
	}
	return s
}

// done takes the results of a user's act, and lets the App finish with it.
func (s story) done(_ any, err error) {
	s.Helper()
	must(s, err)
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	must(s, s.app.Settle(ctx))
}

func (s story) open(branch, path, text string) {
	s.Helper()
	s.done(s.dev.Write(s.Context(), branch, map[string]string{path: text}))
	s.done(s.dev.Open(s.Context(), user.NewPull{Head: branch}))
}

func (s story) inbox(login string) (l inbox.Listing) {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, s.app.AppURL()+inbox.APIPath, nil)
	must(s, err)
	request.Header.Set("Authorization", "Bearer "+login)
	reply, err := http.DefaultClient.Do(request)
	must(s, err)
	equal(s, reply.StatusCode, http.StatusOK)
	must(s, json.NewDecoder(reply.Body).Decode(&l))
	must(s, reply.Body.Close())
	return l
}

func (s story) rows(login string) string {
	s.Helper()
	var rows []string
	for _, p := range s.inbox(login).Pulls {
		rows = append(rows, fmt.Sprintf("%s: %s, %s", p.Group, p.Title, p.State))
	}
	return strings.Join(rows, "; ")
}

func (s story) until(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("never saw %s, but %q", what, s.rows("owner"))
		}
	}
}

func (s story) latest(number int) (store.Summary, *store.Report) {
	s.Helper()
	db := storetest.Open(s, store.Config{Dir: s.app.Settings.Data, ReadOnly: true})
	repos, err := db.Repos(s.Context())
	must(s, err)
	summary, report, err := store.ReportsOf(db).Latest(s.Context(), repos[0].ID, number)
	must(s, err)
	must(s, db.Close())
	return summary, report
}

// alter changes the database while the App is stopped.
func (s story) alter(statements string) {
	s.Helper()
	must(s, s.app.StopApp())
	db, err := sql.Open("sqlite", filepath.Join(s.app.Settings.Data, store.DatabaseFile))
	must(s, err)
	_, err = db.ExecContext(s.Context(), statements)
	must(s, err)
	must(s, db.Close())
	s.done(nil, s.app.StartApp(s.Context()))
}

func TestFromOpeningToMerge(t *testing.T) {
	s, ctx := newStory(t, `overriders: ["@owner"]`), t.Context()
	s.open("refunds", "specs/refunds/spec.md", refundSpec)
	s.open("hotfix", "pay.go", "package shop\n")
	equal(t, s.rows("owner"), "Waiting for you: refunds, approval; Waiting for the author: hotfix, author")
	equal(t, s.rows("dev"), "Waiting for @acme/leads: refunds, approval; Waiting for the author: hotfix, author")

	// The wait outlasts a restart, a new title and a push that leaves the same people awaited.
	s.alter(`UPDATE pulls SET summary = CAST(json_set(CAST(summary AS TEXT), '$.awaited[0].since', '2020-01-02T00:00:00Z') AS BLOB)`)
	s.done(nil, s.dev.Edit(ctx, 1, user.Edit{Title: "Refunds"}))
	s.done(s.dev.Write(ctx, "refunds", map[string]string{"specs/refunds/spec.md": strings.ReplaceAll(refundSpec, "zero", "nil")}))
	first := s.inbox("owner").Pulls[0]
	equal(t, []string{first.Title, first.Since.Format(time.DateOnly), first.Path},
		[]string{"Refunds", "2020-01-02", "/repos/acme/shop/pull/1"})

	s.done(s.owner.Approve(ctx, 1))
	s.done(s.owner.Comment(ctx, 2, "/specwarrant override The site is down"))
	equal(t, s.rows("owner"), "Passing: Refunds, passing; Passing: hotfix, passing")
	month := s.inbox("dev").Month
	equal(t, []int{month.Approvals, month.Overrides}, []int{1, 1})

	s.done(s.owner.Merge(ctx, 1, "squash"))
	s.done(nil, s.dev.Close(ctx, 2))
	equal(t, s.rows("owner"), "")
	merged, report := s.latest(1)
	closed, _ := s.latest(2)
	equal(t, []store.Standing{merged.Standing, closed.Standing}, []store.Standing{store.Merged, store.Closed})
	equal(t, report.Specs[0].Criteria[0].Criterion.Then, "the balance is nil")
	s.done(nil, s.dev.Reopen(ctx, 2))
	equal(t, s.inbox("owner").Total, 1)
}

func TestWithNoCodeOwnersAnAdminIsAwaited(t *testing.T) {
	s := newStory(t, "mode: enforce")
	conform.WatchIfPresent(t, s.app.Server)
	s.done(s.owner.Write(t.Context(), "main", map[string]string{".github/CODEOWNERS": "# Nobody owns anything.\n"}))
	s.open("refunds", "specs/refunds/spec.md", refundSpec)
	equal(t, s.rows("owner"), "Waiting for you: refunds, approval")
	equal(t, s.rows("api-owner"), "Waiting for a repository admin: refunds, approval")
}

func TestAnyOtherWriterCanBeTheSecondPerson(t *testing.T) {
	s, ctx := newStory(t, ""), t.Context()
	policy := "version: 1\ndefault_route: review\napproval: {settle: 0s, second_person: true}\n"
	s.done(s.owner.Write(ctx, "main", map[string]string{config.PolicyPath: policy}))
	s.open("fix", "pay.go", "package shop\n")
	s.done(s.owner.Write(ctx, "fix", map[string]string{"pay.go": "package pay\n"}))
	s.done(s.owner.Approve(ctx, 1))
	const theirs, mine = "Waiting for a second person: fix, review", "Waiting for you: fix, review"
	equal(t, []string{s.rows("owner"), s.rows("triager"), s.rows("api-owner"), s.rows("dev")}, []string{theirs, theirs, mine, mine})
	s.done(user.New(s.app.URL(), "api-owner").Approve(ctx, 1))
	equal(t, s.rows("dev"), "Passing: fix, passing")
}

func TestAPassThatFailsIsNotShownAsPassing(t *testing.T) {
	s, ctx := newStory(t, "default_route: exempt"), t.Context()
	s.open("notes", "notes.txt", "one\n")
	equal(t, s.rows("owner"), "Passing: notes, passing")
	s.app.SetFaults(sandbox.Faults{Calls: []sandbox.CallFault{{Body: "query Pull(", Status: http.StatusBadRequest, Times: -1}}})
	must(t, s.dev.Edit(ctx, 1, user.Edit{Title: "Notes"}))
	s.until("the failure", func() bool { return s.rows("owner") == "Could not be judged: notes, failed" })
	s.app.SetFaults(sandbox.Faults{})
	must(t, s.dev.Edit(ctx, 1, user.Edit{Title: "More notes"}))
	s.until("the pass again", func() bool { return s.rows("owner") == "Passing: More notes, passing" })
}

func TestASweepFillsInAReportAndAnIdlePassWritesNone(t *testing.T) {
	s, ctx := newStory(t, "mode: enforce", "SPECWARRANT_SWEEP_INTERVAL=1s"), t.Context()
	s.open("refunds", "specs/refunds/spec.md", refundSpec)
	s.alter(`DELETE FROM reports; UPDATE pulls SET standing = '', summary = NULL;
		CREATE TRIGGER rewritten AFTER UPDATE ON reports BEGIN UPDATE reports SET digest = 'rewritten'; END`)
	s.until("the report", func() bool { return s.rows("owner") == "Waiting for you: refunds, approval" })
	s.done(nil, s.dev.Edit(ctx, 1, user.Edit{Title: "Refunds"}))
	if summary, report := s.latest(1); summary.Title != "Refunds" || report == nil {
		t.Errorf("the title is %q, and the report was written again or is missing: %v", summary.Title, report)
	}
}

func TestObserveModeCountsWhatItWouldHaveBlocked(t *testing.T) {
	s := newStory(t, "mode: observe")
	s.open("hotfix", "pay.go", "package shop\n")
	p := s.inbox("owner").Pulls[0]
	if !p.Observe || p.State != inbox.Author {
		t.Errorf("got %+v", p)
	}
	s.done(s.owner.Merge(t.Context(), 1, "squash"))
	equal(t, *s.inbox("owner").Month, inbox.Month{Observed: 1, WouldBlock: 1})
}

func TestAnIgnoredRepositoryIsNotListed(t *testing.T) {
	s := newStory(t, "", "SPECWARRANT_UNCONFIGURED=ignore")
	s.open("hotfix", "pay.go", "package shop\n")
	equal(t, s.rows("owner"), "")
}
