package scenarios

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/sandbox/user"
)

// In both months "owner" is the one who decides. A lone maintainer also writes the code that a team leaves to "dev".
func TestATeamsMonth(t *testing.T) { run(t, "month", "PERSON=dev", "CODEOWNER=@acme/leads") }

func TestALoneMaintainersMonth(t *testing.T) { run(t, "month", "PERSON=owner", "CODEOWNER=@owner") }

var monthCommands = map[string]command{
	// attend ASK... has the owner do what the check asks, one action at a time, until it passes. The actions
	// must be exactly the ASKs, which are "spec", "no-spec" and "review". It adds their number to $ACTIONS.
	"attend": func(w *world, want []string) error {
		var done []string
		for report := w.report(); report.Verdict != gate.Pass; report = w.report() {
			ask := firstAsk(report)
			if ask == "" || len(done) == len(want) {
				return fmt.Errorf("after %q the check still blocks: %+v", done, report.Findings)
			}
			w.ts.Check(w.answer(ask))
			w.ts.Check(w.Settle(w.ctx))
			done = append(done, ask)
		}
		if !slices.Equal(done, want) {
			return fmt.Errorf("the owner's actions were %q", done)
		}
		before, err := strconv.Atoi(w.ts.Getenv("ACTIONS"))
		w.ts.Setenv("ACTIONS", strconv.Itoa(before+len(done)))
		return err
	},

	// grow FILE N adds N lines, which export nothing, to one of the script's Go files.
	"grow": func(w *world, args []string) error {
		n, err := strconv.Atoi(args[1])
		w.ts.Check(err)
		source := []byte(w.ts.ReadFile(args[0]))
		for i := range n {
			source = fmt.Appendf(source, "const step%d = %d\n", i, i)
		}
		return writeFile(w.ts.MkAbs(args[0]), source)
	},
}

func (w *world) report() gate.Report {
	report, err := checks.ParseReport(w.run("").GetOutput().GetText())
	w.ts.Check(err)
	return report
}

// firstAsk is empty if the check asks for nothing that everyday work should need.
func firstAsk(report gate.Report) string {
	for _, ask := range []struct{ code, name string }{
		{"approval-missing", "spec"}, {"spec-missing", "no-spec"}, {"review-missing", "review"},
	} {
		if slices.ContainsFunc(report.Findings, func(f gate.Finding) bool { return f.Blocking && f.Code == ask.code }) {
			return ask.name
		}
	}
	return ""
}

// answer takes one action: a lone maintainer presses a button, and a team's owner submits a review.
func (w *world) answer(ask string) error {
	owner := w.as("owner")
	if w.ts.Getenv("PERSON") == "owner" {
		buttons := map[string]string{"spec": "approve_spec", "no-spec": "no_spec", "review": "approve_code"}
		return owner.Click(w.ctx, w.run("").GetID(), buttons[ask])
	}
	review := user.Review{Event: "APPROVE"}
	if ask == "no-spec" {
		review.Body = "/specwarrant no-spec It adds no behaviour"
	}
	return only(owner.Review(w.ctx, w.pr, review))
}
