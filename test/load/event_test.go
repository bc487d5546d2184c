//go:build linux

package load

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

// cost is what one event took of GitHub.
type cost struct {
	calls []sandbox.Call
	// writes counts the calls that change something. trips is the longest chain
	// of calls, each begun after the last had ended, up to the new check run.
	writes, trips int
	verdict       time.Duration
}

func isCheck(c sandbox.Call) bool {
	return c.Method != http.MethodGet && strings.Contains(c.Path, "/check-runs")
}

// measure counts every call that follows from an event, until the App is idle.
func (w *world) measure(event func() error) cost {
	w.ResetCalls()
	w.writes.Store(0)
	start := time.Now()
	must(w.tb, event())
	w.settle()
	c := cost{calls: w.Calls(), writes: int(w.writes.Load())}
	slices.SortFunc(c.calls, func(a, b sandbox.Call) int { return cmp.Compare(a.StartMS, b.StartMS) })
	depth := make([]int, len(c.calls))
	for i, call := range c.calls {
		for j, earlier := range c.calls[:i] {
			if earlier.EndMS <= call.StartMS {
				depth[i] = max(depth[i], depth[j])
			}
		}
		if depth[i]++; isCheck(call) {
			c.trips, c.verdict = depth[i], time.UnixMilli(call.EndMS).Sub(start)
		}
	}
	return c
}

// events each play once on a new pull request, whose spec and teams the App knows by then.
var events = []struct {
	name                string
	files               int
	maxCalls, maxWrites int
	play                func(w *world, f *feature) cost
}{
	// The cited file is rebuilt from its patch, so only the pull request and the comparison are read.
	{"Push10Files", 10, 3, 1, push},
	{"Push1000Files", 1000, 7, 1, push},
	{"Push10000Files", 10000, 7, 1, push},
	{"Approval", 10, 8, 3, func(w *world, f *feature) cost {
		c := w.measure(func() error { _, err := f.approve(w.tb.Context()); return err })
		must(w.tb, w.approvedOnce(f.number))
		return c
	}},
	{"NoChange", 10, 1, 0, func(w *world, f *feature) cost {
		return w.measure(func() error { return w.as("agent").Edit(w.tb.Context(), f.number, user.Edit{Title: "A new title"}) })
	}},
}

func push(w *world, f *feature) cost {
	_, err := f.approve(w.tb.Context())
	must(w.tb, err)
	w.settle()
	c := w.measure(f.push)
	must(w.tb, w.approvedOnce(f.number))
	return c
}

// A sweep would add calls of its own to an event's.
const noSweeps = "SPECWARRANT_SWEEP_INTERVAL=1h"

func TestCallsPerEvent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, noSweeps)
	for _, e := range events {
		if e.files > 1000 {
			continue
		}
		if c := e.play(w, w.opened(strings.ToLower(e.name), e.files)); len(c.calls) > e.maxCalls || c.writes > e.maxWrites {
			t.Errorf("%s made %d calls and %d writes, want at most %d and %d: %v",
				e.name, len(c.calls), c.writes, e.maxCalls, e.maxWrites, c.calls)
		}
	}
	// Tagged tests are read in the call that reads the cited code.
	f := w.opened("tagged", 10)
	plain, tagged := push(w, f), w.measure(f.pushWithTest)
	if len(tagged.calls) > len(plain.calls) {
		t.Errorf("a push with a tagged test made the calls %v, and one without made %v", tagged.calls, plain.calls)
	}
}

// BenchmarkEvent reports the worst counts, and the median time, of five events of each kind.
func BenchmarkEvent(b *testing.B) {
	for _, e := range events {
		b.Run(e.name, func(b *testing.B) {
			w := newWorld(b, 1, noSweeps)
			var calls, writes, trips int
			var times []time.Duration
			for i := range 5 * b.N {
				c := e.play(w, w.opened(fmt.Sprint("f", i), e.files))
				calls, writes, trips, times = max(calls, len(c.calls)), max(writes, c.writes), max(trips, c.trips), append(times, c.verdict)
				if testing.Verbose() {
					b.Log(c.calls)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(calls), "calls")
			b.ReportMetric(float64(writes), "writes")
			b.ReportMetric(float64(trips), "trips")
			b.ReportMetric(percentile(times, 50), "verdict-ms")
			b.ReportMetric(w.replicas[0].mib("VmHWM"), "peak-MiB")
		})
	}
}

// BenchmarkLife counts what one pull request takes of GitHub's quotas, from its
// opening to its merge. Each step waits for the last, so nothing coalesces.
func BenchmarkLife(b *testing.B) {
	w, ctx := newWorld(b, 1, noSweeps), b.Context()
	w.opened("warm", 10)
	var rest, graphQL, writes, checkWrites float64
	for i := range b.N {
		f := &feature{w: w, name: fmt.Sprint("f", i)}
		open := func() error { return f.open(ctx, 10) }
		approve := func() error { _, err := f.approve(ctx); return err }
		merge := func() error { _, err := w.as("owner").Merge(ctx, f.number, "squash"); return err }
		for _, step := range []func() error{open, approve, f.push, f.push, f.push, approve, merge} {
			c := w.measure(step)
			writes += float64(c.writes)
			for _, call := range c.calls {
				if strings.HasSuffix(call.Path, "/graphql") {
					graphQL++
				} else {
					rest++
				}
				if isCheck(call) {
					checkWrites++
				}
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rest/float64(b.N), "rest-calls")
	b.ReportMetric(graphQL/float64(b.N), "graphql-calls")
	b.ReportMetric(writes/float64(b.N), "writes")
	b.ReportMetric(checkWrites/float64(b.N), "check-writes")
}

// percentile is in milliseconds.
func percentile(times []time.Duration, p int) float64 {
	return slices.Sorted(slices.Values(times))[len(times)*p/100].Seconds() * 1000
}
