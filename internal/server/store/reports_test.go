package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

func decision(testText string) gate.Decision {
	criterion := gate.CriterionReport{
		ID: "AC-1", Criterion: spec.Criterion{Then: "the balance falls"},
		Tests: []gate.TaggedTest{{Text: testText}}, Citations: []gate.CitedLine{{Quote: "pay()"}},
	}
	return gate.Decision{
		Report:    gate.Report{Verdict: gate.Pass, Specs: []gate.SpecReport{{Diff: "+new", Criteria: []gate.CriterionReport{criterion}}}},
		Revisions: []gate.Revision{{By: "owner", Files: []gate.RevisedFile{{Diff: "-old"}}}},
	}
}

// savePassing stores a pull request that passes on a head of its own, and returns what it stored.
func savePassing(t *testing.T, s *store.Store, number int, d gate.Decision) (store.PullState, store.Summary) {
	t.Helper()
	report := must(store.EncodeReport(d))
	p := store.PullState{Repo: shop.ID, Number: number, Open: true, Head: fmt.Sprint("head", number), Base: "main", Check: "specwarrant"}
	summary := store.Summary{
		Standing: store.Passing, Title: "Refunds \x00", OpenedAt: noon, JudgedHead: p.Head, JudgedBase: p.Base, ReportDigest: report.Digest,
	}
	ok(t, s.PutRepo(t.Context(), shop))
	ok(t, store.ReportsOf(s).Save(t.Context(), p, summary, report))
	return p, summary
}

func latest(t *testing.T, s *store.Store, number int) (store.Summary, *store.Report) {
	t.Helper()
	summary, report, err := store.ReportsOf(s).Latest(t.Context(), shop.ID, number)
	ok(t, err)
	return summary, report
}

func TestAReportIsStoredWithWhatItsJSONHides(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		d := decision("func TestRefund() {}")
		_, saved := savePassing(t, s, 1, d)
		summary, report := latest(t, s, 1)
		equal(t, report, &store.Report{Report: d.Report, Revisions: d.Revisions})
		equal(t, summary.Title, saved.Title)
		equal(t, must(s.Pull(t.Context(), shop.ID, 1)).StoredReport, must(store.EncodeReport(d)).Digest)
		equal(t, must(store.ReportsOf(s).Open(t.Context(), []store.Repo{{ID: 5}, shop})), []store.Summary{summary})
		equal(t, must(store.ReportsOf(s).Open(t.Context(), []store.Repo{{ID: 5}})), nil)
		equal(t, must(store.ReportsOf(s).Open(t.Context(), nil)), nil)
		if _, _, err := store.ReportsOf(s).Latest(t.Context(), shop.ID, 2); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("an unknown pull request gives %v", err)
		}
	})
}

func TestAReportOverTheLimitIsCutDown(t *testing.T) {
	s, long := storetest.Open(t, store.Config{Dir: t.TempDir()}), strings.Repeat("x", store.MaxReportBytes)
	d := decision(long)
	savePassing(t, s, 1, d)
	_, report := latest(t, s, 1)
	kept := report.Specs[0].Criteria[0]
	equal(t, []string{kept.Criterion.Then, kept.Tests[0].Text}, []string{"the balance falls", ""})
	equal(t, []bool{report.TextsLeftOut, report.Truncated, d.Report.Specs[0].Criteria[0].Tests[0].Text == long}, []bool{true, false, true})

	d.Report.Findings = []gate.Finding{{Message: long}}
	savePassing(t, s, 1, d)
	_, report = latest(t, s, 1)
	equal(t, report, &store.Report{Report: gate.Report{Verdict: gate.Pass, Truncated: true}, TextsLeftOut: true})
}

func TestAPassIsNotShownOnceItIsOvertaken(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		save := func(edit func(*store.PullState)) func(store.PullState) error {
			return func(p store.PullState) error { edit(&p); return storetest.SavePull(t.Context(), s, p) }
		}
		notice := func(head, base string) func(store.PullState) error {
			return func(p store.PullState) error {
				return store.Exec(t.Context(), s, `UPDATE pulls SET notice_head = $1, notice_base = $2 WHERE number = $3`,
					strings.ReplaceAll(head, "same", p.Head), base, p.Number)
			}
		}
		for i, c := range []struct {
			name  string
			event func(store.PullState) error
			want  store.Standing
		}{
			{"a webhook that changes nothing", notice("same", "main"), store.Passing},
			{"a push", notice("new", "main"), store.NotJudged},
			{"a new base", notice("same", "release"), store.NotJudged},
			{"a pass that has moved on", save(func(p *store.PullState) { p.Head = "new" }), store.NotJudged},
			{"a pass that is posting a stop", save(func(p *store.PullState) { p.Severity = 2 }), store.NotJudged},
			{"a blocked twin", save(func(p *store.PullState) { p.Number, p.Severity = p.Number+100, 2 }), store.Blocked},
			{"another check", save(func(p *store.PullState) { p.Number, p.Severity, p.Check = p.Number+100, 2, "x" }), store.Passing},
			{"a close", save(func(p *store.PullState) { p.Open = false }), store.Closed},
		} {
			p, _ := savePassing(t, s, i+1, decision(""))
			ok(t, c.event(p))
			if summary, _ := latest(t, s, i+1); summary.Standing != c.want {
				t.Errorf("after %s it is %s, want %s", c.name, summary.Standing, c.want)
			}
		}
	})
}

func TestAReportThatCannotBeWrittenLosesNoState(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		savePassing(t, s, 1, decision("old"))
		ok(t, store.Exec(t.Context(), s, `ALTER TABLE reports RENAME TO away`))
		savePassing(t, s, 1, decision("new"))
		ok(t, store.Exec(t.Context(), s, `ALTER TABLE away RENAME TO reports`))
		summary, report := latest(t, s, 1)
		equal(t, summary.ReportDigest, must(store.EncodeReport(decision("new"))).Digest)
		equal(t, report, nil)
	})
}

func TestOldReportsArePrunedAndMissingOnesFound(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ctx, reports := t.Context(), store.ReportsOf(s)
		stored := func() int { return must(store.Count(ctx, s, `SELECT count(*) FROM reports`)) }
		savePassing(t, s, 1, decision(""))
		closed, _ := savePassing(t, s, 2, decision(""))
		closed.Open = false
		ok(t, storetest.SavePull(ctx, s, closed))
		ok(t, store.Prune(ctx, s, 89))
		equal(t, stored(), 2)
		ok(t, store.Prune(ctx, s, 91))
		equal(t, stored(), 1)
		equal(t, must(reports.Missing(ctx, shop.Installation, 5)), nil)

		ok(t, s.SetActive(ctx, shop.Installation, nil, false))
		ok(t, store.Prune(ctx, s, 91))
		equal(t, stored(), 0)
		equal(t, must(reports.Missing(ctx, shop.Installation, 5)), nil)

		ok(t, s.PutRepo(ctx, shop))
		ok(t, reports.Save(ctx, store.PullState{Repo: shop.ID, Number: 3, Open: true}, store.Summary{Standing: store.Failed}, nil))
		equal(t, must(reports.Missing(ctx, shop.Installation, 5)), []store.JobKey{pull(1)})
		ok(t, s.Enqueue(ctx, store.Job{JobKey: pull(1)}))
		equal(t, must(reports.Missing(ctx, shop.Installation, 5)), nil)
	})
}

func TestTheUpgradeKeepsIgnoredPullsOutOfTheInbox(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		ctx, s := t.Context(), storetest.Open(t, cfg)
		for number, data := range []string{`{"mode":"ignore"}`, `{"mode":"enforce"}`} {
			ok(t, storetest.SavePull(ctx, s, store.PullState{Repo: shop.ID, Number: number + 1, Open: true, Data: []byte(data)}))
		}
		for _, undo := range []string{
			`DROP TABLE reports`, `DROP TABLE milestones`, `DROP TABLE milestone_tips`, `DROP TABLE sessions`,
			`ALTER TABLE pulls DROP COLUMN standing`, `ALTER TABLE pulls DROP COLUMN opened`, `ALTER TABLE pulls DROP COLUMN summary`,
			`DELETE FROM specwarrant_migration WHERE version_id > 2`,
		} {
			ok(t, store.Exec(ctx, s, undo))
		}
		ok(t, s.Close())
		open := must(store.ReportsOf(storetest.Open(t, cfg)).Open(ctx, []store.Repo{shop}))
		if len(open) != 1 || open[0].Number != 2 || open[0].Standing != store.NotJudged {
			t.Errorf("got %+v, want only #2, not judged", open)
		}
	})
}

func TestTotals(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ctx, serial := t.Context(), 0
		add := func(repo int64, entries ...ledger.Entry) {
			for i := range entries {
				serial++
				entries[i].Key = fmt.Sprint(serial)
			}
			must(s.Append(ctx, store.Filter{Repo: repo}, 0, entries))
		}
		at := func(kind ledger.Kind, pr, hours int) ledger.Entry {
			return ledger.Entry{Kind: kind, PR: pr, At: noon.Add(time.Duration(hours) * time.Hour)}
		}
		merge := func(mode, verdict string) ledger.Entry {
			e := at(ledger.Merge, 9, 5)
			e.Receipt = &ledger.Receipt{Mode: mode, Verdict: verdict}
			return e
		}
		totals := func() store.Totals {
			return must(store.ReportsOf(s).Totals(ctx, []store.Repo{shop}, noon.Add(2*time.Hour)))
		}
		savePassing(t, s, 1, decision(""))
		savePassing(t, s, 2, decision(""))
		add(7, at(ledger.Override, 1, 5), at(ledger.Warrant, 1, 5))
		add(shop.ID, at(ledger.Warrant, 1, 3), at(ledger.Warrant, 2, 1), at(ledger.Override, 1, 1), at(ledger.Override, 1, 2))
		want := store.Totals{ToApproval: []time.Duration{3 * time.Hour}, Overrides: 1}
		equal(t, totals(), want)

		// Later approvals of the same pull requests, and one whose opening is not known, add no time.
		more := []ledger.Entry{at(ledger.Warrant, 1, 8), at(ledger.Warrant, 2, 8), at(ledger.Warrant, 3, 8), at(ledger.NoSpec, 1, 5)}
		for range 600 {
			more = append(more, at(ledger.Waive, 1, 5))
		}
		add(shop.ID, append(more, merge("observe", "blocked"), merge("observe", "pass"), merge("enforce", "blocked"))...)
		want.NoSpecs, want.Waivers, want.Observed, want.WouldBlock = 1, 600, 2, 1
		equal(t, totals(), want)
		equal(t, totals(), want)
	})
}
