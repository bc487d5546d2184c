// Package contract holds what the App assumes of GitHub where no document or schema settles it.
//
// It runs against the sandbox, unless the SPECWARRANT_CONTRACT_* settings name
// another GitHub. The same code then runs there. See docs/contract.md.
package contract

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

// assumption is one thing that the App relies on. Either try tests it, or byHand tells a person how to.
type assumption struct {
	name, claim string
	try         func(*trial)
	byHand      string
}

// assumptions run in this order. The first needs an App that has posted no run, and the last spends the hour's writes.
var assumptions = slices.Concat(ruleAssumptions, timelineAssumptions, gitAssumptions, browserAssumptions, []assumption{writeLimit})

type outcome string

const (
	holds        outcome = "holds"
	contradicted outcome = "DOES NOT HOLD"
	undecided    outcome = "COULD NOT TELL"
	notTried     outcome = "not tried"
	needsPerson  outcome = "needs a person"
)

type result struct {
	outcome outcome
	note    string
	// leftOver holds the failures to remove what the trial made.
	leftOver error
}

// cleanUpTime is kept back from the test's time limit.
const cleanUpTime = time.Minute

func TestContract(t *testing.T) {
	getenv, live := os.Getenv, isTold(os.Environ())
	if !live {
		_, getenv = startSandbox(t)
	}
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	defer stop()
	if deadline, ok := t.Deadline(); ok {
		ctx, stop = context.WithDeadline(ctx, deadline.Add(-cleanUpTime))
		defer stop()
	}
	on, err := connect(ctx, getenv)
	if err != nil {
		t.Fatal(err)
	}
	defer on.close()
	where := on.repo.String() + " at " + on.endpoints.Web
	if !live {
		on.hurry()
		where = "the sandbox, which says nothing of GitHub itself"
	}

	var report strings.Builder
	table := tabwriter.NewWriter(&report, 0, 0, 2, ' ', 0)
	before := on.inventory(ctx, t)
	for _, a := range assumptions {
		t.Run(a.name, func(t *testing.T) {
			r := on.run(ctx, a)
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s %s\n", r.outcome, a.name, a.claim, r.note)
			if r.leftOver != nil {
				t.Errorf("remove by hand: %v", r.leftOver)
			}
			switch {
			case r.outcome == holds:
			// The sandbox offers all that a trial needs, so none may be left out there.
			case r.outcome == needsPerson || r.outcome == notTried && live:
				t.Skip(r.note)
			default:
				t.Errorf("%s: %s", r.outcome, r.note)
			}
		})
	}
	_ = table.Flush() // A strings.Builder takes every write.
	fmt.Printf("\nAssumptions, on %s:\n%s\n", where, &report)
	for _, item := range on.inventory(context.WithoutCancel(ctx), t) {
		if !slices.Contains(before, item) {
			t.Errorf("the repository has gained %s", item)
		}
	}
}
