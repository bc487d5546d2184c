package store_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

func benchEach(b *testing.B, bench func(b *testing.B, s *store.Store)) {
	b.Helper()
	b.Run("sqlite", func(b *testing.B) { bench(b, storetest.Open(b, store.Config{Dir: b.TempDir()})) })
	b.Run("postgres", func(b *testing.B) { bench(b, storetest.Open(b, store.Config{DatabaseURL: storetest.PostgresURL(b)})) })
}

// reconcile makes the calls of a typical run.
func reconcile(ctx context.Context, s *store.Store, task store.Task) error {
	var number int
	must(fmt.Sscan(task.Key, &number))
	p := must(s.Pull(ctx, shop.ID, number))
	must(s.Pushes(ctx, shop.ID, task.Key))
	f := store.Filter{Repo: shop.ID, PR: number, Claims: []string{"claim" + task.Key}}
	if err := s.Link(ctx, shop.ID, task.JobKey, f.Claims); err != nil {
		return err
	}
	if len(must(s.Ledger(ctx, f))) == 0 {
		must(s.Append(ctx, f, 0, []ledger.Entry{{Key: task.Key, PR: number}}))
	}
	p.Data = make([]byte, 500)
	if err := store.ReportsOf(s).Save(ctx, p.PullState, p.Summary, nil); err != nil {
		return err
	}
	return store.ReportsOf(s).Save(ctx, p.PullState, p.Summary, nil)
}

// One operation is 1,000 deliveries from 20 senders, and the runs that they cause.
func BenchmarkAccept(b *testing.B) {
	benchEach(b, func(b *testing.B, s *store.Store) {
		var runs atomic.Int64
		run(b, s, func(ctx context.Context, task store.Task) error {
			runs.Add(1)
			return reconcile(ctx, s, task)
		}, store.Pull)
		took := make([]time.Duration, 1000)
		for b.Loop() {
			var wg sync.WaitGroup
			for sender := range 20 {
				wg.Go(func() {
					for i := sender; i < len(took); i += 20 {
						start, head := time.Now(), rand.Text()
						must(s.Accept(b.Context(), store.Delivery{
							GUID: head, Repo: shop, Jobs: []store.Job{pullJob(i)},
							Notices: []store.Notice{{PR: i, Head: head, UpdatedAt: start}},
							Pushes:  []store.BranchPush{{HeadRepo: shop.ID, Branch: fmt.Sprint(i), Push: event.Push{After: head}}},
						}))
						took[i] = time.Since(start)
					}
				})
			}
			wg.Wait()
			await(b, s, unfinished, 0)
		}
		slices.Sort(took)
		b.ReportMetric(took[989].Seconds()*1000, "p99-ms")
		b.ReportMetric(float64(runs.Load())/float64(b.N), "runs/op")
	})
}

func BenchmarkEnqueueToStart(b *testing.B) {
	benchEach(b, func(b *testing.B, s *store.Store) {
		started := make(chan struct{})
		run(b, s, func(context.Context, store.Task) error { started <- struct{}{}; return nil }, store.Pull)
		for i := 0; b.Loop(); i++ {
			// The pauses spread the jobs evenly over the 50 ms between River's polls of SQLite.
			b.StopTimer()
			time.Sleep(time.Duration(i*7%50) * time.Millisecond)
			b.StartTimer()
			ok(b, s.Enqueue(b.Context(), pullJob(i)))
			<-started
		}
	})
}
