//go:build linux

package load

import (
	"fmt"
	"testing"
	"time"

	"specwarrant/internal/sandbox"
)

// leftGreen counts the pull requests that do not wait for approval once the App is idle.
func (w *world) leftGreen(features []*feature) (wrong float64) {
	w.settle()
	for _, f := range features {
		if err := w.shows(f.number, "approval-missing"); err != nil {
			w.tb.Error(err)
			wrong++
		}
	}
	return wrong
}

// BenchmarkOutage dismisses ten approvals while every call gets 502, for five seconds.
func BenchmarkOutage(b *testing.B) {
	for range b.N {
		w := newWorld(b, 1)
		var features []*feature
		var reviews []int64
		for i := range 10 {
			f := w.opened(fmt.Sprint("f", i), 1)
			review, err := f.approve(b.Context())
			must(b, err)
			w.settle()
			must(b, w.shows(f.number))
			features, reviews = append(features, f), append(reviews, review)
		}
		w.SetFaults(sandbox.Faults{LatencyMS: latencyMS, ErrorRate: 1})
		for i, f := range features {
			must(b, w.as("owner").Dismiss(b.Context(), f.number, reviews[i], "Not yet"))
		}
		time.Sleep(5 * time.Second)
		w.SetFaults(sandbox.Faults{LatencyMS: latencyMS})
		back := time.Now()
		b.ReportMetric(w.leftGreen(features), "left-green")
		b.ReportMetric(w.lastCheck().Sub(back).Seconds(), "right-s")
		b.ReportMetric(0, "ns/op")
	}
}

// BenchmarkSlowCall dismisses twenty approvals, each while its success is two seconds on its way.
func BenchmarkSlowCall(b *testing.B) {
	for range b.N {
		w := newWorld(b, 1)
		var features []*feature
		for i := range 20 {
			f := w.opened(fmt.Sprint("f", i), 1)
			w.SetFaults(sandbox.Faults{
				LatencyMS: latencyMS, Calls: []sandbox.CallFault{{Path: "/check-runs", Body: `"success"`, DelayMS: 2000}},
			})
			review, err := f.approve(b.Context())
			must(b, err)
			time.Sleep(time.Second)
			must(b, w.as("owner").Dismiss(b.Context(), f.number, review, "Not yet"))
			w.settle()
			features = append(features, f)
		}
		slow := 0
		for _, c := range w.Calls() {
			if c.EndMS-c.StartMS >= 2000 {
				slow++
			}
		}
		b.ReportMetric(float64(slow), "slow-calls")
		b.ReportMetric(w.leftGreen(features), "left-green")
		b.ReportMetric(0, "ns/op")
	}
}
