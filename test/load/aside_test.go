//go:build linux

package load

import (
	"errors"
	"strings"
	"testing"
	"time"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

// crashOn kills the App three times, each while it waits for the comparison of a pull request's new head.
func (w *world) crashOn(f *feature) {
	slow := sandbox.Faults{Calls: []sandbox.CallFault{{Path: "/compare/", DelayMS: 15_000}}}
	w.SetFaults(slow)
	must(w.tb, f.push())
	for crash := range 3 {
		until(w.tb, func() error {
			if len(w.Faults().Calls) > 0 {
				return errors.New("the App has not asked for the comparison")
			}
			return nil
		})
		w.replicas[0].kill()
		if crash < 2 {
			w.SetFaults(slow)
		}
		w.replicas[0].start()
	}
	w.settle()
	must(w.tb, w.shows(f.number, "check-unreadable"))
	run, err := w.as("owner").Check(w.tb.Context(), user.Head(f.number), "specwarrant")
	must(w.tb, err)
	if summary := run.GetOutput().GetSummary(); run.GetConclusion() != "action_required" || !strings.Contains(summary, "aside") {
		w.tb.Fatalf("the check is %q, and says %s", run.GetConclusion(), summary)
	}
}

func TestAPullRequestThatCrashesTheAppIsSetAside(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, 1, noSweeps), t.Context()
	_, err := w.Commit(sandbox.Commit{Login: "owner", Branch: "main", Files: map[string]string{
		".github/specwarrant.yml": "version: 1\napproval: {settle: 0s}\n",
	}})
	must(t, err)
	judged := []string{"approval-missing", "provenance-no-active-scope", "review-missing"}
	for name, wayOn := range map[string]struct {
		take func(f *feature) error
		want []string
	}{
		"push": {(*feature).push, judged},
		"reopen": {func(f *feature) error {
			return errors.Join(w.as("agent").Close(ctx, f.number), w.as("agent").Reopen(ctx, f.number))
		}, judged},
		"rerun": {func(f *feature) error {
			run, err := w.as("owner").Check(ctx, user.Head(f.number), "specwarrant")
			return errors.Join(err, w.as("owner").Rerun(ctx, run.GetID()))
		}, judged},
		"override": {take: func(f *feature) error {
			// GitHub's times are whole seconds, and a command must come after the push that it is about.
			time.Sleep(time.Second)
			_, err := w.as("owner").Comment(ctx, f.number, "/specwarrant override It is generated code")
			return err
		}},
	} {
		f := w.opened(name, 10)
		w.crashOn(f)
		must(t, wayOn.take(f))
		w.settle()
		must(t, w.shows(f.number, wayOn.want...))
	}
}
