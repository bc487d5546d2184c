package gate_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"specwarrant/gate"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// content is what a head holds.
type content struct{ outcome, code string }

// TestPassNeedsAStandingApproval plays acts in a random order, and lets the
// gate look only now and then, so that several acts can pile up.
func TestPassNeedsAStandingApproval(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	verdicts := map[gate.Verdict]int{}
	rapid.Check(t, func(t *rapid.T) {
		now := content{outcome: "The balance falls"}
		w := newRepo(t, "").open(author, proposal(now.outcome, ""), "")
		held := map[string]content{w.facts.Pull.Head: now}
		// valid holds the owner's approvals, by source, that are neither dismissed nor followed by a rejection.
		valid := map[string]content{}
		anyone := rapid.SampledFrom(append(people, owner, owner, owner))
		anyHead := func(t *rapid.T) string {
			pushes := w.facts.Pushes
			return pushes[max(len(pushes)-1-rapid.IntRange(0, 2).Draw(t, "heads behind"), 0)].After
		}
		look := func(t *rapid.T) gate.Verdict {
			d := w.decide()
			verdicts[d.Report.Verdict]++
			approvals := slices.Collect(maps.Values(valid))
			approved := slices.ContainsFunc(approvals, func(c content) bool { return c.outcome == now.outcome })
			if d.Report.Verdict == gate.Pass && (!approved || now.code != "" && !slices.Contains(approvals, now)) {
				t.Fatalf("%v passes, and the owner's approvals are %v", now, valid)
			}
			for _, f := range d.Report.Findings {
				if f.Blocking && (f.Next == "" || f.Who == "") {
					t.Fatalf("%s blocks, and names no step or nobody to take it", f.Code)
				}
			}
			again := w.decide()
			if diff := cmp.Diff(d.Report, again.Report); diff != "" || len(again.Append) > 0 {
				t.Fatalf("a second look adds %v, and reports otherwise:\n%s", again.Append, diff)
			}
			return d.Report.Verdict
		}
		t.Repeat(map[string]func(*rapid.T){
			"": func(t *rapid.T) {
				w.wait(rapid.SampledFrom([]time.Duration{0, time.Second, time.Hour}).Draw(t, "pause"))
			},
			"look": func(t *rapid.T) { look(t) },
			"push": func(t *rapid.T) {
				now.outcome = rapid.SampledFrom([]string{"The balance falls", "The balance rises"}).Draw(t, "outcome")
				now.code = rapid.SampledFrom([]string{"", "pay()", "steal()"}).Draw(t, "code")
				w.push(proposal(now.outcome, now.code))
				held[w.facts.Pull.Head] = now
			},
			"approve": func(t *rapid.T) {
				by, head := anyone.Draw(t, "by"), anyHead(t)
				if source := w.review(by, head); by == owner {
					valid[source] = held[head]
				}
			},
			"dismiss": func(t *rapid.T) {
				if len(valid) == 0 {
					t.Skip("nothing to dismiss")
				}
				source := rapid.SampledFrom(slices.Sorted(maps.Keys(valid))).Draw(t, "review")
				w.signal(event.Signal{Kind: event.Dismissed, Actor: owner.Actor, Target: source})
				delete(valid, source)
			},
			"reject": func(t *rapid.T) {
				head := anyHead(t)
				w.press(owner, event.RejectSpec, head)
				maps.DeleteFunc(valid, func(_ string, c content) bool { return c.outcome == held[head].outcome })
			},
		})

		// Whatever came before, the owner can still let it through: the spec, and then the code.
		for range 2 {
			w.wait(time.Hour)
			valid[w.review(owner, w.facts.Pull.Head)] = now
		}
		if look(t) != gate.Pass {
			t.Fatalf("stuck on %+v", w.decide().Report.Findings)
		}
	})
	if verdicts[gate.Pass] < 400 || verdicts[gate.Blocked] < 400 {
		t.Errorf("too few of one verdict to show much: %v", verdicts)
	}
}

// A rejection ends the claim's scope, so one that is recorded late would end the scope of a warrant that came after it.
func TestOwedWarrantWaitsForADeferredReview(t *testing.T) {
	w := newRepo(t, "").open(author, proposal("The balance falls", ""), "")
	first := w.facts.Pull.Head
	w.push(proposal("The balance rises", ""))
	second := w.facts.Pull.Head
	w.review(owner, first)
	w.decide()
	w.signal(event.Signal{Kind: event.Changes, Actor: dev.Actor})
	w.push(proposal("The balance falls", ""))
	if d := w.decide(); !d.Deferred || len(d.Append) > 0 {
		t.Fatalf("before the review's webhook, deferred is %t and the ledger gains %v", d.Deferred, d.Append)
	}
	late := &w.facts.Signals[1]
	late.Head, late.Bound = second, true
	var kinds []ledger.Kind
	for _, e := range w.decide().Append {
		kinds = append(kinds, e.Kind)
	}
	if want := []ledger.Kind{ledger.Reject, ledger.Changes, ledger.Warrant}; !slices.Equal(kinds, want) {
		t.Errorf("after it, the ledger gains %v, want %v", kinds, want)
	}
}

func BenchmarkDecide(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		b.Run(fmt.Sprint(size, "files"), func(b *testing.B) {
			files := proposal("The balance falls", "pay()")
			for i := range size {
				files[fmt.Sprintf("src/part%d/file%d.go", i/100, i)] = "package part\n"
			}
			w := newRepo(b, "").open(author, files, "")
			w.review(owner, w.facts.Pull.Head)
			b.ReportAllocs()
			for b.Loop() {
				w.decide()
			}
		})
	}
}
