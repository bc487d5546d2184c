//go:build linux

package load

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"specwarrant/internal/sandbox"
)

// step plays an event, and reports whether the App could answer it without waiting for the limit on writes.
func (w *world) step(event func() error) (answered bool) {
	must(w.tb, event())
	until(w.tb, func() error {
		answered = !bytes.Contains(w.replicas[0].log(), []byte("limit on writes"))
		if !answered {
			return nil
		}
		before := w.turn.Load()
		idle := w.Idle() && w.replicas[0].busy() == nil && w.Idle() && w.replicas[0].busy() == nil
		if !idle || w.turn.Load() != before {
			return errors.New("the App is at work")
		}
		return nil
	})
	return answered
}

// BenchmarkWrites takes pull requests from spec to merge, with GitHub's limits on, until a verdict has to wait.
// Then it dismisses approvals. Only the minute is shortened, so all of it falls into one of GitHub's hours.
func BenchmarkWrites(b *testing.B) {
	for range b.N {
		w, ctx := newWorld(b, 1, noSweeps, "SPECWARRANT_WRITES_PER_MINUTE=4800"), b.Context()
		w.SetFaults(sandbox.Faults{})
		// These are green before the hour begins. There are as many as the reserve has writes.
		greens := map[int]int64{}
		for i := range 30 {
			f := w.opened(fmt.Sprint("green", i), 1)
			review, err := f.approve(ctx)
			must(b, err)
			greens[f.number] = review
		}
		w.settle()
		w.SetFaults(sandbox.Faults{RateLimits: true, RateMinuteMS: 1000})
		w.ResetCalls()
		w.writes.Store(0)

		merged := 0
		for w.wholePull(fmt.Sprint("f", merged)) {
			merged++
		}
		b.ReportMetric(float64(merged), "whole-PRs")
		b.ReportMetric(float64(w.writes.Load()), "writes")
		for number, review := range greens {
			must(b, w.shows(number))
			must(b, w.as("owner").Dismiss(ctx, number, review, "Not yet"))
			until(b, func() error { return w.shows(number, "approval-missing") })
		}
		b.ReportMetric(float64(len(greens)), "greens-taken-after")
		for _, c := range w.Calls() {
			if c.Status == http.StatusForbidden {
				b.Errorf("GitHub refused %s %s", c.Method, c.Path)
			}
		}
		b.ReportMetric(0, "ns/op")
	}
}

// wholePull plays the steps of BenchmarkLife, and reports whether they were all answered.
func (w *world) wholePull(name string) bool {
	ctx, f := w.tb.Context(), &feature{w: w, name: name}
	open := func() error { return f.open(ctx, 10) }
	approve := func() error { _, err := f.approve(ctx); return err }
	merge := func() error { _, err := w.as("owner").Merge(ctx, f.number, "squash"); return err }
	for _, event := range []func() error{open, approve, f.push, f.push, f.push, approve, merge} {
		if !w.step(event) {
			return false
		}
	}
	return true
}

func TestWritesOfAWholePull(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, noSweeps)
	if !w.wholePull("refunds") || w.writes.Load() > 9 {
		t.Errorf("%d writes, want six check runs, a commit, a comment and one edit of it: %v", w.writes.Load(), w.Calls())
	}
}
