// Package outcomes plays random repositories against the gate, and judges what each merge did to the default branch.
// It decides afresh before each merge, so whether the server wakes in time is left to test/scenarios and test/simulation.
package outcomes

import (
	"flag"
	"maps"
	"runtime/debug"
	"slices"
	"testing"
)

var (
	eventsFlag = flag.Int("events", 10000, "play worlds until this many events have happened")
	seedFlag   = flag.Uint64("seed", 1, "the first world's seed; each later world takes the next")
	wholeFlag  = flag.Bool("whole", false, "tell all of a failing world's story")
)

// enough is how often each thing must happen in 10,000 events, for a run to mean something.
var enough = counts{
	"merges on exempt": 50, "merges on review": 40, "merges on verify": 8, "merges on approve": 100,
	"merges by merge": 100, "merges by squash": 100, "merges by rebase": 100,
	"merges from a fork": 20, "merges under a floor": 40, "merges of a stack": 2, "merges behind another in the queue": 1,
	"criteria delivered": 200, "verdict pass": 1000, "verdict blocked": 3000, "blocked, then led to green": 200,
}

func TestOutcomes(t *testing.T) {
	// Little outlives a decision, so the default would spend a quarter of the time collecting a small heap.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	total, failed, shortest := counts{}, counts{}, map[string]*world{}
	seeds := map[*world]uint64{}
	for seed := *seedFlag; total["events"] < *eventsFlag; seed++ {
		w := newWorld(seed)
		w.play()
		total["worlds"]++
		total["events"] += max(w.events, 1)
		for name, n := range w.counts {
			total[name] += n
		}
		if w.failure == nil {
			continue
		}
		kind := w.failure.kind
		failed[kind]++
		if best := shortest[kind]; best == nil || len(w.tell(false)) < len(best.tell(false)) {
			shortest[kind], seeds[w] = w, seed
		}
	}
	for _, name := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%9d %s", total[name], name)
	}
	for _, kind := range slices.Sorted(maps.Keys(failed)) {
		w := shortest[kind]
		t.Errorf("%s, in %d worlds. Replay with -seed %d -events 1 -whole\n%s", kind, failed[kind], seeds[w], w.tell(*wholeFlag))
	}
	for name, least := range enough {
		if want := least * (*eventsFlag / 10000); total[name] < want {
			t.Errorf("%s: %d, and the run needs %d to mean something", name, total[name], want)
		}
	}
}

func TestASeedFixesTheWorld(t *testing.T) {
	for seed := range uint64(5) {
		first, second := newWorld(seed), newWorld(seed)
		first.play()
		second.play()
		sameLine := func(a, b storyLine) bool { return a.text == b.text }
		if !slices.EqualFunc(first.story, second.story, sameLine) || !maps.Equal(first.counts, second.counts) {
			t.Errorf("seed %d played two different worlds", seed)
		}
	}
}
