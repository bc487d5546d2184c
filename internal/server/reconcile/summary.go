package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
)

// maxWaits bounds the sets of people that a summary lists.
const maxWaits = 50

// reportsPerSweep is how many missing reports an installation's sweep asks for. Each costs a pass, of about four calls.
const reportsPerSweep = 5

var standings = map[gate.Verdict]store.Standing{gate.Pass: store.Passing, gate.Blocked: store.Blocked, gate.Pending: store.Pending}

// summarize notes a verdict that GitHub now shows, for the pages. The pass's next save stores it.
func (p publisher) summarize(d gate.Decision) {
	s, now, active := &p.summary, time.Now(), lastActivity(p.facts)
	// A new wait began with the push or decision that caused it, which may be well before this pass.
	began := now
	if active.After(s.ActiveAt) && active.Before(now) {
		began = active
	}
	s.Standing, s.Headline, s.Observe, s.Awaited = standings[d.Report.Verdict], d.Title, d.Observe, dated(d.Awaited, s.Awaited, began)
	s.JudgedHead, s.JudgedBase, s.JudgedAt, s.ActiveAt = p.pr.Head, p.pr.Base, now, active
	s.HeardHead, s.HeardBase, s.ReportDigest = p.record.Notice.Head, p.record.Notice.Base, ""
	p.summarized = true
	report, err := store.EncodeReport(d)
	if err != nil {
		p.log.WithError(err).Warn("could not encode the report")
		return
	}
	s.ReportDigest = report.Digest
	if report.Digest != p.record.StoredReport {
		p.unsavedReport = report
	}
}

// dated gives each wait the start that it had before, or else began.
func dated(waits []gate.Wait, before []store.Awaited, began time.Time) []store.Awaited {
	since := map[string]time.Time{}
	for _, a := range before {
		since[a.Key()] = a.Since
	}
	var all []store.Awaited
	for _, w := range waits {
		start, known := since[w.Key()]
		if !known {
			start = began.UTC().Truncate(time.Second)
		}
		// Several specs may wait for the same people.
		repeated := slices.ContainsFunc(all, func(a store.Awaited) bool { return a.Key() == w.Key() && slices.Equal(a.Except, w.Except) })
		if !repeated && len(all) < maxWaits {
			all = append(all, store.Awaited{Wait: w, Since: start})
		}
	}
	return all
}

// lastActivity leaves out what the App did itself, and what changed nothing.
func lastActivity(f gate.Facts) time.Time {
	times := []time.Time{f.Pull.OpenedAt, f.Pull.ReframedAt}
	for _, push := range f.Pushes {
		if push.By.ID != f.App.ID {
			times = append(times, push.At)
		}
	}
	for _, e := range f.Ledger {
		if e.PR == f.Pull.Number && e.Kind != ledger.Commit && e.Kind != ledger.Noted && e.Kind != ledger.Refusal {
			times = append(times, e.At)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// summarizeFault withdraws the last verdict from the pages, unless the pass failed after it had shown a new one.
func (t *trackedPull) summarizeFault(task store.Task, cause error) {
	if _, afterVerdict := errors.AsType[afterVerdictError](cause); afterVerdict && t.summarized || t.summary.Standing == store.Ignored {
		return
	}
	t.summary.Standing = store.NotJudged
	if persistent(task, cause) {
		t.summary.Standing = store.Failed
	}
}

// describedSummary is the summary with what the pass has read of the pull request, verdict or not.
func (t *trackedPull) describedSummary() store.Summary {
	s := t.summary
	if t.pr.Number != 0 {
		s.Title, s.Author, s.Draft, s.URL, s.OpenedAt = t.pr.Title, t.pr.Author.Login, t.pr.Draft, t.pr.URL, t.pr.OpenedAt
	}
	if !t.row.Open && t.pr.State != "open" && t.pr.State != "" {
		s.Standing, s.Awaited = store.Closed, nil
		if t.pr.State == "merged" {
			s.Standing = store.Merged
		}
	}
	return s
}

// fillReports wakes a few of the pull requests that have no report, as after an upgrade.
func (s sweeper) fillReports(ctx context.Context, installation int64) error {
	keys, err := store.ReportsOf(s.Store).Missing(ctx, installation, reportsPerSweep)
	if err != nil || len(keys) == 0 {
		return err
	}
	var jobs []store.Job
	for _, key := range keys {
		jobs = append(jobs, store.Job{JobKey: key})
	}
	return s.Store.Enqueue(ctx, jobs...)
}
