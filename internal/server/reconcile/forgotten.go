package reconcile

import (
	"context"
	"slices"
	"time"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/github"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
)

// forgottenRun is a check run that the App posted and its database does not know of, as after a restore.
// It is the only trace of a click, or of a comment that has been edited since.
type forgottenRun struct {
	Passed bool           `json:"passed,omitempty"`
	Stop   gate.ShownStop `json:"stop,omitzero"`
	// Listed is true once the lost stop is on the operator's list.
	Listed bool `json:"listed,omitempty"`
}

// noteForgottenRun keeps what such a run says, before this pass replaces it. It makes a call only if the run is not the last one stored.
func (t *trackedPull) noteForgottenRun(ctx context.Context, started time.Time) error {
	s, shown := &t.state, findRun(t.pr.Runs, t.checkName())
	postedFor, _, _ := checks.ParseExternalID(shown.ExternalID)
	// The notice on a closed pull request also leaves a run that differs.
	shouldKnow := len(t.row.Data) == 0 || (t.row.Open && s.PostedAt.Before(started))
	if postedFor != t.row.Number || s.Explains(shown.ExternalID) || !shouldKnow {
		return nil
	}
	runs, err := t.gh.RunsNamed(ctx, t.pr.Head, shown.Name)
	i := slices.IndexFunc(runs, func(r github.ShownRun) bool { return r.ID == shown.ID })
	if err != nil || i < 0 {
		return err
	}
	run := runs[i]
	if run.CompletedAt.Before(s.PostedAt.Truncate(time.Second)) {
		return nil // it is unfinished, or from an earlier visit to this head
	}
	s.Forgotten, s.Receipt = &forgottenRun{Passed: shown.AllowsMerge() && run.Conclusion != "neutral"}, nil
	if report, unreadable := checks.ParseReport(run.Output.Text); unreadable == nil {
		s.Forgotten.Stop = gate.ShownStop{Findings: report.Stops(), At: run.CompletedAt}
	}
	return nil
}

// withoutSpentWarrants keeps the old signals of a closed pull request from being signed again where they unlock
// nothing any more: it was never merged, or its merge finished the spec. The votes are still recorded.
func (t *trackedPull) withoutSpentWarrants(d gate.Decision, past []ledger.Entry) []ledger.Entry {
	if t.state.Forgotten == nil || t.pr.State == "open" {
		return d.Append
	}
	delivered := gate.Merged(d.Receipt, t.target() == t.pr.DefaultBranch, slices.Concat(past, d.Append))
	return slices.DeleteFunc(slices.Clone(d.Append), func(e ledger.Entry) bool {
		// An earlier text of the same claim is spent with it.
		finished := slices.ContainsFunc(delivered, func(m ledger.Entry) bool { return m.Finished && m.Claim == e.Claim })
		return e.Kind == ledger.Warrant && (finished || t.pr.State != "merged")
	})
}

// settleForgottenRun lists what the run showed and the decision does not reach again. It lets go of the run, unless its stop still holds.
func (t *trackedPull) settleForgottenRun(ctx context.Context, c *catchUp, d gate.Decision) error {
	run := t.state.Forgotten
	if run == nil || (d.Report.Verdict == gate.Pending && t.pr.State == "open") || d.Deferred {
		return nil
	}
	what, holds := "", d.Report.HasLostStop()
	switch lostPass := run.Passed && d.Report.Verdict != gate.Pass; {
	case holds && !run.Listed:
		what = "A stop is lost: " + run.Stop.Findings[0].Message +
			" The check holds the pull request until an owner repeats it or approves."
	case lostPass && t.pr.State == "merged":
		what = "Its check had passed, but what it rested on cannot be read again. The merge is recorded as doubted."
	case lostPass:
		what = "Its check had passed, and now says: " + d.Title + ". Give any approval that was lost again."
	}
	if what != "" {
		if err := c.lose(ctx, store.Repo(t.pr.Repo), t.row.Number, what); err != nil {
			return err
		}
	}
	run.Listed = true
	if !holds {
		t.state.Forgotten = nil
	}
	return nil
}
