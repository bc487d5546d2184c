//go:build linux

package load

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

func deliveredCode(step int) string {
	return fmt.Sprintf("package done\n\nfunc Step(n int) int {\n\treturn n + %d\n}\n", step)
}

// deliver puts that many specs on the default branch, each with a claim, a cited file and its coverage file.
func (w *world) deliver(specs int) {
	files := map[string]string{"src/done0/main.go": deliveredCode(0)}
	for i := range specs {
		id := fmt.Sprint("done", i)
		files["specs/"+id+"/spec.md"] = "## Acceptance criteria\n\n- Step " + id + " is taken\n"
		files["src/"+id+"/main.go"] = deliveredCode(i)
		files[".claude/assignment-claims/"+id+".json"] = fmt.Sprintf(`{"branch": %q, "specFile": "specs/%s/spec.md"}`, id, id)
		files[".specwarrant/coverage/"+id+".json"] = fmt.Sprintf(`[{"verdict": "PASS", "citations": [{"sub_req_id": "AC-1",
			"then": "Step %s is taken", "file_path": "src/%s/main.go", "line": 4, "quote": "return n + %d"}]}]`, id, id, i)
	}
	_, err := w.Commit(sandbox.Commit{Login: "owner", Branch: "main", Files: files})
	must(w.tb, err)
	w.settle()
}

// fixes opens a pull request with no spec that changes the first spec's cited line, and measures further pushes to it.
func (w *world) fixes(pushes int, wantDrift bool) (calls, trips int, times []time.Duration) {
	f := &feature{w: w, name: "fix"}
	push := func() error {
		f.edits++
		return f.commit(map[string]string{"src/done0/main.go": deliveredCode(f.edits)})
	}
	must(w.tb, push())
	number, err := w.as("agent").Open(w.tb.Context(), user.NewPull{Head: f.name})
	must(w.tb, err)
	w.settle()
	for range pushes {
		c := w.measure(push)
		calls, trips, times = max(calls, len(c.calls)), max(trips, c.trips), append(times, c.verdict)
	}
	run, err := w.as("owner").Check(w.tb.Context(), user.Head(number), "specwarrant")
	must(w.tb, err)
	if got := strings.Contains(run.GetOutput().GetText(), "coverage-drift"); got != wantDrift {
		w.tb.Fatalf("drift is reported: %t, want %t", got, wantDrift)
	}
	return calls, trips, times
}

func TestDriftAddsNoCall(t *testing.T) {
	t.Parallel()
	var calls [2]int
	for i, specs := range []int{0, 20} {
		w := newWorld(t, 1, noSweeps)
		w.deliver(specs)
		calls[i], _, _ = w.fixes(2, specs > 0)
	}
	if calls[1] > calls[0] {
		t.Errorf("a push makes %d calls with delivered specs, and %d with none", calls[1], calls[0])
	}
}

// BenchmarkDrift reports the worst counts, and the median time, of five warm pushes that change a cited line.
func BenchmarkDrift(b *testing.B) {
	for _, specs := range []int{0, 1000} {
		b.Run(fmt.Sprint(specs, "Specs"), func(b *testing.B) {
			w := newWorld(b, 1, noSweeps)
			w.deliver(specs)
			calls, trips, times := w.fixes(5*b.N, specs > 0)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(calls), "calls")
			b.ReportMetric(float64(trips), "trips")
			b.ReportMetric(percentile(times, 50), "verdict-ms")
		})
	}
}
