package compat

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/sirupsen/logrus"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

// The fixtures' open pull requests. The first one is merged.
const (
	openPR = iota + 2
	approvedPR
	reviewedPR
	pausedPR
)

var openPRs = []int{openPR, approvedPR, reviewedPR, pausedPR}

func TestUpgradeOnSQLite(t *testing.T) {
	testUpgrade(t, unpack(t, "sqlite"), harness.Options{})
}

func TestUpgradeOnPostgres(t *testing.T) {
	url, f := storetest.PostgresURL(t), unpack(t, "postgres")
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	_, err = conn.Exec(t.Context(), readFile(t, f.path("dump.sql")))
	check(t, err)
	check(t, conn.Close(t.Context()))
	t.Setenv("SPECWARRANT_DATABASE_URL", url)
	t.Setenv("SPECWARRANT_SIGNING_KEY_FILE", f.path("signing-key.pem"))
	testUpgrade(t, f, harness.Options{DatabaseURL: url, SigningKeyFile: f.path("signing-key.pem")})
}

// testUpgrade starts today's App where the release stopped.
func testUpgrade(t *testing.T, f fixture, opts harness.Options) {
	opts.Sandbox.Dir = f.path("data")
	f.expectLedger(t, opts.Sandbox.Dir)
	released := shownRuns(t, opts.Sandbox.Dir)
	a := start(t, opts)
	ctx, owner, dev := t.Context(), user.New(a.URL(), "owner"), user.New(a.URL(), "dev")

	expectReports(t, opts)
	for _, pr := range openPRs {
		before, err := owner.Check(ctx, user.Head(pr), "specwarrant")
		check(t, err)
		a.do(owner.Rerun(ctx, before.GetID()))
		after, err := owner.Check(ctx, user.Head(pr), "specwarrant")
		check(t, err)
		if after.GetID() == released[pr] {
			t.Fatalf("#%d still shows the run that the release posted", pr)
		}
	}
	a.expect(openPR, "action_required", "approval-missing")
	a.expect(approvedPR, "success")
	a.expect(pausedPR, "action_required", "provenance-no-active-scope")
	if report := a.expect(reviewedPR, "success"); !slices.Equal(report.ReviewedBy, []string{"owner"}) {
		t.Errorf("the code is reviewed by %v, want owner", report.ReviewedBy)
	}
	// An App that did not recognize the stored decisions would have recorded them again from the timeline.
	f.expectLedger(t, opts.Sandbox.Dir)

	// The merged claim is finished, so it allows no more code.
	_, err := dev.Commit(ctx, sandbox.Commit{Branch: "more", Files: map[string]string{"billing/more.go": "package billing\n"}})
	a.do(err)
	more, err := dev.Open(ctx, user.NewPull{Head: "more", Body: "Spec: specs/merged/requirements.md"})
	a.do(err)
	a.expect(more, "failure", "approval-finished", "review-missing")

	// Work goes on from where it was.
	_, err = owner.Comment(ctx, pausedPR, "/specwarrant resume The rules stand")
	a.do(err)
	a.expect(pausedPR, "success")
	_, err = owner.Approve(ctx, openPR)
	a.do(err)
	a.expect(openPR, "success")
	_, err = owner.Merge(ctx, reviewedPR, "squash")
	a.do(err)
	run(t, 0, "audit", "--data", opts.Sandbox.Dir)
}

// expectReports waits until the App, unasked, has given each open pull request a report for the pages.
func expectReports(t *testing.T, opts harness.Options) {
	db := storetest.Open(t, store.Config{Dir: opts.Sandbox.Dir, DatabaseURL: opts.DatabaseURL, ReadOnly: true})
	repos, err := db.Repos(t.Context())
	check(t, err)
	deadline := time.Now().Add(90 * time.Second)
	for _, pr := range openPRs {
		for ; ; time.Sleep(50 * time.Millisecond) {
			summary, report, err := store.ReportsOf(db).Latest(t.Context(), repos[0].ID, pr)
			check(t, err)
			if summary.Judged() && report != nil {
				break
			}
			if time.Now().After(deadline) {
				t.Fatalf("#%d has no report: %+v", pr, summary)
			}
		}
	}
}

// shownRuns returns the id of each open pull request's check run. It reads them with no App
// attached, because an App that starts sweeps its repositories and may replace them at once.
func shownRuns(t *testing.T, dir string) map[int]int64 {
	box, err := sandbox.New(sandbox.Options{Dir: dir, Log: testLog(t)})
	check(t, err)
	defer func() { check(t, box.Close()) }()
	ids := map[int]int64{}
	for _, pr := range openPRs {
		shown, err := user.New(box.URL(), "owner").Check(t.Context(), user.Head(pr), "specwarrant")
		check(t, err)
		if shown.GetID() == 0 {
			t.Fatalf("#%d shows no run", pr)
		}
		ids[pr] = shown.GetID()
	}
	return ids
}

func testLog(t *testing.T) *logrus.Logger {
	log := logrus.New()
	log.SetOutput(t.Output())
	return log
}

// app is a sandbox with today's App attached.
type app struct {
	*harness.Harness
	t *testing.T
}

func start(t *testing.T, opts harness.Options) app {
	opts.Sandbox.Log = testLog(t)
	h, err := harness.Start(t.Context(), opts)
	check(t, err)
	t.Cleanup(func() { check(t, h.Close()) })
	a := app{h, t}
	a.do(nil)
	return a
}

// do takes the error of a user's action, and waits until the App has no work left.
func (a app) do(err error) {
	a.t.Helper()
	check(a.t, err)
	ctx, cancel := context.WithTimeout(a.t.Context(), 90*time.Second)
	defer cancel()
	check(a.t, a.Settle(ctx))
}

// expect checks a pull request's conclusion and its blocking codes, sorted.
func (a app) expect(pr int, conclusion string, codes ...string) gate.Report {
	a.t.Helper()
	shown, err := user.New(a.URL(), "owner").Check(a.t.Context(), user.Head(pr), "specwarrant")
	check(a.t, err)
	report, err := checks.ParseReport(shown.GetOutput().GetText())
	check(a.t, err)
	var blocking []string
	for _, f := range report.Findings {
		if f.Blocking {
			blocking = append(blocking, f.Code)
		}
	}
	slices.Sort(blocking)
	if shown.GetConclusion() != conclusion || !slices.Equal(slices.Compact(blocking), codes) {
		a.t.Errorf("#%d shows %s %v, want %s %v", pr, shown.GetConclusion(), blocking, conclusion, codes)
	}
	return report
}
