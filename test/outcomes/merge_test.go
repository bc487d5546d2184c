package outcomes

import (
	"maps"
	"slices"

	"specwarrant/gate"
	"specwarrant/internal/record/ledger"
)

// merger is GitHub's merge button and merge queue.
type merger struct{ *world }

var methods = []string{"merge", "squash", "rebase"}

// mergeIfGreen merges a pull request, or queues it, if its check passes. One in a stack takes those below it along:
// its check has the name that main requires, so its head can be merged on the strength of that check alone.
func (g merger) mergeIfGreen(p *pull) {
	if g.failure != nil || !p.open || !p.targetsMain() || g.app.decide(p).Report.Verdict != gate.Pass {
		return
	}
	switch {
	case !g.policy.queue:
		group := g.carriedBy(p)
		g.land(group, g.receipts(group))
	case !p.stacked && !slices.Contains(g.queue, p):
		g.record(p, "it joins the merge queue")
		g.queue = append(g.queue, p)
	}
}

// carriedBy returns a pull request, after those of its stack whose commits it would bring to main.
func (g merger) carriedBy(p *pull) []*pull {
	if p.stacked && p.head.contains(p.below.head) && !g.main.contains(p.below.head) {
		return append(g.carriedBy(p.below), p)
	}
	return []*pull{p}
}

func (g merger) receipts(group []*pull) []ledger.Receipt {
	var receipts []ledger.Receipt
	for _, p := range group {
		receipts = append(receipts, g.app.decide(p).Receipt)
	}
	return receipts
}

// runQueue merges the longest group that passes, and drops the pull request that follows it.
func (g merger) runQueue() {
	group := g.queue
	receipts := g.receipts(group)
	g.queue = nil
	for n := len(group); n > 0; n-- {
		if verdict, _ := gate.Queued(receipts[:n]); verdict == gate.Pass {
			g.land(group[:n], receipts)
			return
		}
		g.counts["merge groups turned back"]++
	}
}

// land merges pull requests one after another with no decision in between, up to the first that GitHub would refuse.
func (g merger) land(group []*pull, receipts []ledger.Receipt) {
	method := pick(g.rng, methods)
	start, shown := g.main, make([]*sight, len(group))
	for i, p := range group {
		shown[i] = g.oracle.sightOf(p)
	}
	var landed []*pull
	for i, p := range group {
		tip := g.mergeCommit(p, method, p.stacked && i > 0)
		if tip == nil || g.failure != nil {
			break
		}
		if g.policy.queue && !g.app.fitsOnto(p, start, g.main, tip) {
			g.counts["merge groups turned back"]++
			break
		}
		m := merge{pull: p, before: g.main.files, after: tip.files, shown: shown[i]}
		g.record(p, "merged by %s on the %s route: %s", method, receipts[i].Route, describeDiff(m.before, m.after))
		m.entries = g.app.recordMerge(p, receipts[i])
		g.oracle.judge(m)
		if g.policy.queue {
			g.oracle.useApprovals()
		}
		g.main, landed = tip, append(landed, p)
		g.countMerge(p, method, receipts[i], i)
	}
	g.oracle.useApprovals()
	for _, p := range landed {
		p.open = false
	}
	for _, p := range landed {
		p.below, p.stacked = nil, false
		g.retire(p)
	}
	if len(landed) == 0 && g.failure == nil && g.chance(50) {
		g.author.updateBranch(group[0])
	}
}

// mergeCommit returns main's new tip, or nil if GitHub would refuse the merge.
func (g merger) mergeCommit(p *pull, method string, onStack bool) *commit {
	merged, clean := g.git.merge(g.main, p.head)
	upstream := g.main
	if onStack && method != "merge" {
		// GitHub moves a stack's own commits onto what it made of those below.
		upstream = p.below.head
		merged, clean = mergeTrees(g.mergeBase(p).files, g.main.files, p.head.files)
	}
	switch {
	case !clean || g.main.contains(p.head):
		return nil
	case method == "merge":
		return g.git.commit(merged, g.main, p.head)
	case method == "squash":
		return g.git.commit(merged, g.main)
	}
	// GitHub refuses a rebase that would give another result than a merge.
	if tip, clean := g.git.rebase(p.head, upstream, g.main); clean && maps.Equal(tip.files, merged) {
		return tip
	}
	return nil
}

func (g merger) countMerge(p *pull, method string, receipt ledger.Receipt, position int) {
	for name, happened := range map[string]bool{
		"merges": true, "merges by " + method: true, "merges on " + receipt.Route: true,
		"merges from a fork": p.fork, "merges of a stack": p.stacked && position > 0, "merges under a floor": g.policy.floor,
		"merges behind another in the queue": g.policy.queue && position > 0,
	} {
		if happened {
			g.counts[name]++
		}
	}
}
