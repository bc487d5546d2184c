//go:build linux

package load

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

func (w *world) commitToMain(files map[string]string) {
	_, err := w.Commit(sandbox.Commit{Login: "owner", Branch: "main", Files: files})
	must(w.tb, err)
	w.settle()
}

// finishClaims puts that many claims of merged work on the default branch.
func (w *world) finishClaims(n int) {
	files := map[string]string{"NOTES.md": "Notes\n"}
	for i := range n {
		files[fmt.Sprintf(".claude/assignment-claims/done%d.json", i)] = fmt.Sprintf(`{"branch": "done%d", "subStatus": "merged",
			"specFile": "specs/done%[1]d/spec.md", "notes": %q}`, i, strings.Repeat("Finished. ", 100))
	}
	w.commitToMain(files)
}

// pushes returns the worst count of calls, and the mean CPU seconds, of warm pushes.
// It watches the sandbox for each check run, since asking the App whether it is idle costs more than a push does.
func (w *world) pushes(n int, push func() error) (calls int, cpu float64) {
	start := w.replicas[0].cpu()
	for range n {
		w.ResetCalls()
		must(w.tb, push())
		until(w.tb, func() error {
			if w.lastCheck().IsZero() || !w.Idle() {
				return errors.New("the push has no check yet")
			}
			return nil
		})
		calls = max(calls, len(w.Calls()))
	}
	w.settle()
	return calls, (w.replicas[0].cpu() - start) / float64(n)
}

// readmePush opens a pull request with no spec, and returns how to push to it.
func (w *world) readmePush() func() error {
	f := &feature{w: w, name: "readme"}
	push := func() error { return f.commit(map[string]string{"README.md": f.code()}) }
	must(w.tb, push())
	_, err := w.as("agent").Open(w.tb.Context(), user.NewPull{Head: f.name})
	must(w.tb, err)
	w.settle()
	return push
}

// approvedPush does so for one that adds a claim of its own.
func (w *world) approvedPush() func() error {
	f := w.opened("approved", 10)
	push(w, f)
	return f.push
}

// BenchmarkFinishedClaims measures 30 warm pushes of each kind.
func BenchmarkFinishedClaims(b *testing.B) {
	for _, claims := range []int{0, 10000} {
		b.Run(fmt.Sprint(claims), func(b *testing.B) {
			w := newWorld(b, 1, noSweeps)
			w.finishClaims(claims)
			for name, open := range map[string]func() func() error{"readme": w.readmePush, "approved": w.approvedPush} {
				calls, cpu := w.pushes(30*b.N, open())
				b.ReportMetric(float64(calls), name+"-calls")
				b.ReportMetric(cpu*1000, name+"-cpu-ms")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// largePulls each make the App read every file that they add, for another purpose.
var largePulls = []struct {
	name, rule, file string
	cited            bool
}{
	{name: "MaxLines", rule: "max_lines: 200, route: exempt", file: "file%d.txt"},
	{name: "MinLines", rule: "min_lines: 100000000, route: approve", file: "file%d.txt"},
	{name: "API", rule: "changes: api, route: approve", file: "file%d.go"},
	{name: "Tags", rule: "route: approve", file: "file%d_test.go"},
	{name: "Cited", rule: "route: approve", file: "file%d.go", cited: true},
}

// openLarge opens one of largePulls, and fails unless it gets a verdict that blocks.
func (w *world) openLarge(kind, files, bytes int) {
	p, f := largePulls[kind], &feature{w: w, name: "large"}
	policy := "version: 1\nrules:\n  - {name: large, paths: [large/**], " + p.rule + "}\n"
	w.commitToMain(map[string]string{".github/specwarrant.yml": policy})
	filler := strings.Repeat("// "+strings.Repeat("x", 96)+"\n", bytes/100)
	added, cites := map[string]string{"specs/large/spec.md": "## Acceptance criteria\n\n- It is large\n"}, ""
	for i := range files {
		path := "large/" + fmt.Sprintf(p.file, i)
		added[path] = fmt.Sprintf("package large\n\n// Validates: large:AC-1\nfunc Test%d(t *testing.T) {}\n%s", i, filler)
		cites += fmt.Sprintf(`,{"sub_req_id": "AC-1", "then": "It is large", "file_path": %q, "line": 4}`, path)
	}
	if p.cited {
		added[".specwarrant/coverage/large.json"] = `[{"verdict": "PASS", "citations": [` + cites[1:] + "]}]"
	}
	must(w.tb, f.commit(added))
	w.ResetCalls()
	number, err := w.as("agent").Open(w.tb.Context(), user.NewPull{Head: f.name})
	must(w.tb, err)
	w.settle()
	run, err := w.as("owner").Check(w.tb.Context(), user.Head(number), "specwarrant")
	must(w.tb, err)
	if text := run.GetOutput().GetText(); run.GetConclusion() == "success" || !strings.Contains(text, "approval-missing") {
		w.tb.Fatalf("the check shows %s: %.2000s", run.GetConclusion(), text)
	}
}

func TestCountingLinesFetchesFewLargeFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, noSweeps)
	w.openLarge(0, 8, 3<<20)
	fetched := 0
	for _, c := range w.Calls() {
		fetched += strings.Count(c.Path, "/git/blobs/")
	}
	if fetched == 0 || fetched > 2 {
		t.Errorf("%d of 8 files were fetched, want 1 or 2", fetched)
	}
}

func BenchmarkLargeFiles(b *testing.B) {
	for kind, p := range largePulls {
		b.Run(p.name, func(b *testing.B) {
			for range b.N {
				w := newWorld(b, 1, noSweeps)
				w.openLarge(kind, 200, 3<<20)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(len(w.Calls())), "calls")
				b.ReportMetric(w.replicas[0].cpu(), "cpu-s")
				b.ReportMetric(w.replicas[0].mib("VmHWM"), "peak-MiB")
			}
		})
	}
}
