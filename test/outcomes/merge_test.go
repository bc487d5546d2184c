package outcomes

import (
	"maps"
	"slices"

	"specwarrant/gate"
	"specwarrant/internal/record/ledger"
)

var methods = []string{"merge", "squash", "rebase"}

// mergeIfGreen merges a pull request, or queues it, if its check passes. One in a stack takes those below it along:
// its check has the name that main requires, so its head can be merged on the strength of that check alone.
func (w *world) mergeIfGreen(p *pull) {
	if w.failure != nil || !p.open || !p.targetsMain() || w.app.decide(p).Report.Verdict != gate.Pass {
		return
	}
	switch {
	case !w.policy.queue:
		group := w.carriedBy(p)
		w.land(group, w.receipts(group))
	case !p.stacked && !slices.Contains(w.queue, p):
		w.record(p, "it joins the merge queue")
		w.queue = append(w.queue, p)
	}
}

// carriedBy returns a pull request, after those of its stack whose commits it would bring to main.
func (w *world) carriedBy(p *pull) []*pull {
	if p.stacked && p.head.contains(p.below.head) && !w.main.contains(p.below.head) {
		return append(w.carriedBy(p.below), p)
	}
	return []*pull{p}
}

func (w *world) receipts(group []*pull) []ledger.Receipt {
	var receipts []ledger.Receipt
	for _, p := range group {
		receipts = append(receipts, w.app.decide(p).Receipt)
	}
	return receipts
}

// runQueue merges the longest group that passes, and drops the pull request that follows it.
func (w *world) runQueue() {
	group := w.queue
	receipts := w.receipts(group)
	w.queue = nil
	for n := len(group); n > 0; n-- {
		if verdict, _ := gate.Queued(receipts[:n]); verdict == gate.Pass {
			w.land(group[:n], receipts)
			return
		}
		w.counts["merge groups turned back"]++
	}
}

// land merges pull requests one after another with no decision in between, up to the first that GitHub would refuse.
func (w *world) land(group []*pull, receipts []ledger.Receipt) {
	method := pick(w.rng, methods)
	start, shown := w.main, make([]*sight, len(group))
	for i, p := range group {
		shown[i] = w.oracle.sightOf(p)
	}
	var landed []*pull
	for i, p := range group {
		tip := w.mergeCommit(p, method, p.stacked && i > 0)
		if tip == nil || w.failure != nil {
			break
		}
		if w.policy.queue && !w.app.fitsOnto(p, start, w.main, tip) {
			w.counts["merge groups turned back"]++
			break
		}
		m := merge{pull: p, before: w.main.files, after: tip.files, shown: shown[i]}
		w.record(p, "merged by %s on the %s route: %s", method, receipts[i].Route, describeDiff(m.before, m.after))
		m.entries = w.app.recordMerge(p, receipts[i])
		w.oracle.judge(m)
		if w.policy.queue {
			w.oracle.useApprovals()
		}
		w.main, landed = tip, append(landed, p)
		w.countMerge(p, method, receipts[i], i)
	}
	w.oracle.useApprovals()
	for _, p := range landed {
		p.open = false
	}
	for _, p := range landed {
		p.below, p.stacked = nil, false
		w.retire(p)
	}
	if len(landed) == 0 && w.failure == nil && w.chance(50) {
		w.updateBranch(group[0])
	}
}

// mergeCommit returns main's new tip, or nil if GitHub would refuse the merge.
func (w *world) mergeCommit(p *pull, method string, onStack bool) *commit {
	merged, clean := w.git.merge(w.main, p.head)
	upstream := w.main
	if onStack && method != "merge" {
		// GitHub moves a stack's own commits onto what it made of those below.
		upstream = p.below.head
		merged, clean = mergeTrees(w.mergeBase(p).files, w.main.files, p.head.files)
	}
	switch {
	case !clean || w.main.contains(p.head):
		return nil
	case method == "merge":
		return w.git.commit(merged, w.main, p.head)
	case method == "squash":
		return w.git.commit(merged, w.main)
	}
	// GitHub refuses a rebase that would give another result than a merge.
	if tip, clean := w.git.rebase(p.head, upstream, w.main); clean && maps.Equal(tip.files, merged) {
		return tip
	}
	return nil
}

func (w *world) countMerge(p *pull, method string, receipt ledger.Receipt, position int) {
	for name, happened := range map[string]bool{
		"merges": true, "merges by " + method: true, "merges on " + receipt.Route: true,
		"merges from a fork": p.fork, "merges of a stack": p.stacked && position > 0, "merges under a floor": w.policy.floor,
		"merges behind another in the queue": w.policy.queue && position > 0,
	} {
		if happened {
			w.counts[name]++
		}
	}
}
