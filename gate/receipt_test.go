package gate_test

import (
	"slices"
	"testing"

	"specwarrant/gate"
	"specwarrant/internal/record/ledger"
)

func receiptOf(verdict gate.Verdict, rung gate.Rung, covers string, holds ...string) ledger.Receipt {
	criteria := []ledger.ReceiptCriterion{{Key: covers, Rung: string(rung)}}
	specs := []ledger.ReceiptSpec{{Claim: "a", Digest: "d", Criteria: criteria, Holds: holds}}
	return ledger.Receipt{Verdict: string(verdict), Specs: specs}
}

var (
	firstHalf  = receiptOf(gate.Pass, gate.RungJudged, "one", "two")
	revision   = ledger.Receipt{Verdict: "pass", Specs: []ledger.ReceiptSpec{{Claim: "a", Digest: "e", Holds: []string{"one"}}}}
	secondHalf = receiptOf(gate.Pass, gate.RungJudged, "two", "one")
)

func TestMerged(t *testing.T) {
	for name, c := range map[string]struct {
		receipt ledger.Receipt
		past    []ledger.Entry
		holds   []string
	}{
		"all covered":        {receiptOf(gate.Pass, gate.RungJudged, "one"), nil, nil},
		"half covered":       {firstHalf, nil, []string{"two"}},
		"the other half":     {secondHalf, gate.Merged(firstHalf, true, nil), nil},
		"bypassed uncovered": {receiptOf(gate.Blocked, gate.RungNone, "one"), nil, []string{"one"}},
	} {
		delivery := gate.Merged(c.receipt, true, c.past)[1]
		if !slices.Equal(delivery.Holds, c.holds) || delivery.Finished != (len(c.holds) == 0) {
			t.Errorf("%s: holds %v and finished is %t, want %v", name, delivery.Holds, delivery.Finished, c.holds)
		}
	}
	if entries := gate.Merged(firstHalf, false, nil); len(entries) != 1 {
		t.Errorf("a merge into another branch delivers: %v", entries)
	}
}

func TestQueued(t *testing.T) {
	for name, c := range map[string]struct {
		group []ledger.Receipt
		want  gate.Verdict
	}{
		"two halves":          {[]ledger.Receipt{firstHalf, secondHalf}, gate.Pass},
		"the same half twice": {[]ledger.Receipt{firstHalf, firstHalf}, gate.Blocked},
		"a revision is ahead": {[]ledger.Receipt{revision, firstHalf}, gate.Blocked},
		"one is pending":      {[]ledger.Receipt{{Verdict: "pending"}, firstHalf}, gate.Pending},
		"one is blocked":      {[]ledger.Receipt{{Verdict: "pending"}, {Verdict: "blocked"}}, gate.Blocked},
	} {
		if got, finding := gate.Queued(c.group); got != c.want || finding.Blocking == (got == gate.Pass) {
			t.Errorf("%s: got %s with %+v, want %s", name, got, finding, c.want)
		}
	}
}

// notices are the findings that do not come from Decide.
var notices = []struct {
	make func() gate.Finding
	want string
}{
	{func() gate.Finding { return gate.Cancelled("It was closed.") }, "check-cancelled"},
	{func() gate.Finding { _, f := gate.Queued([]ledger.Receipt{{Verdict: "blocked"}}); return f }, "check-merge-group"},
}

func TestNoticesBlock(t *testing.T) {
	for _, n := range notices {
		if f := n.make(); f.Code != n.want || !f.Blocking || f.Next == "" {
			t.Errorf("got %+v, want a blocking %s with a next step", f, n.want)
		}
	}
}
