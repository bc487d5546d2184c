package store_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

const waitLimit = time.Minute

func run(tb testing.TB, s *store.Store, h store.Handler, kinds ...store.Kind) {
	tb.Helper()
	handlers := map[store.Kind]store.Handler{}
	for _, kind := range kinds {
		handlers[kind] = h
	}
	done := make(chan error)
	go func() { done <- s.Run(tb.Context(), handlers) }()
	tb.Cleanup(func() { ok(tb, <-done) })
}

// call is a run that lasts until the test sends its result.
type call struct {
	store.Task
	result chan error
}

var errPanic = errors.New("panic, please")

func stepwise(t *testing.T, s *store.Store, kinds ...store.Kind) (next func() call) {
	t.Helper()
	calls := make(chan call, 1000)
	run(t, s, func(ctx context.Context, task store.Task) error {
		c := call{task, make(chan error, 1)}
		calls <- c
		select {
		case err := <-c.result:
			if errors.Is(err, errPanic) {
				panic(err)
			}
			return err
		case <-ctx.Done():
			c.result <- context.Cause(ctx)
			return ctx.Err()
		case <-t.Context().Done():
			return nil
		}
	}, kinds...)
	return func() call {
		t.Helper()
		select {
		case c := <-calls:
			return c
		case <-time.After(waitLimit):
			t.Fatal("no task ran")
			return call{}
		}
	}
}

func await(tb testing.TB, s *store.Store, query string, want int) {
	tb.Helper()
	for deadline := time.Now().Add(waitLimit); ; time.Sleep(5 * time.Millisecond) {
		got, err := store.Count(tb.Context(), s, query)
		if err == nil && got == want {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatalf("%s: got %d, %v; want %d", query, got, err, want)
		}
	}
}

const unfinished = `SELECT count(*) FROM subjects WHERE state <> 'idle'`

func TestJobsCoalesceAndAreNeverLost(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		must(s.Accept(ctx, store.Delivery{GUID: "g", Repo: shop, Jobs: []store.Job{{JobKey: pull(1), Payload: []byte("p")}, pullJob(1)}}))
		next := stepwise(t, s, store.Pull)
		c := next()
		equal(t, c.Task, store.Task{JobKey: pull(1), Repo: shop, Generation: 2, Since: c.Since, Payload: []byte("p"), Delivery: "g"})
		equal(t, must(s.Superseded(ctx, c.Task)), false)
		equal(t, must(s.QueueStats(ctx))[0].Running, 1)
		ok(t, s.Enqueue(ctx, pullJob(1), pullJob(1)))
		equal(t, must(s.Superseded(ctx, c.Task)), true)
		c.result <- nil
		c = next()
		equal(t, c.Generation, 4)
		c.result <- nil
		await(t, s, unfinished, 0)
	})
}

func TestRetriesAndTimers(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		next := stepwise(t, s, store.Pull)
		ok(t, s.Enqueue(t.Context(), pullJob(1)))
		first := next()
		first.result <- errPanic
		c := next()
		equal(t, c.Attempt, 1)
		c.result <- store.RetryAt(time.Now().Add(time.Hour), errors.New("rate limited"))
		await(t, s, `SELECT count(*) FROM subjects WHERE state = 'waiting'`, 1)

		at := time.Now().Add(300 * time.Millisecond)
		ok(t, s.Enqueue(t.Context(), store.Job{JobKey: pull(1), At: at}, pullJob(1)))
		c = next()
		equal(t, c.Attempt, 2)
		equal(t, c.Since, first.Since)
		for c.Generation < 3 {
			c.result <- nil
			c = next()
		}
		equal(t, time.Now().Before(at), false)
	})
}

func TestGreenPullsComeFirstAndJudgesDelayNone(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		var jobs []store.Job
		for i := range 100 {
			jobs = append(jobs, store.Job{JobKey: store.JobKey{Repo: shop.ID, Kind: store.Judge, Key: fmt.Sprint("1/", i)}}, pullJob(i))
		}
		ok(t, storetest.SavePull(t.Context(), s, store.PullState{Repo: shop.ID, Number: 99, Open: true}))
		ok(t, s.Enqueue(t.Context(), jobs...))
		next := stepwise(t, s, store.Pull, store.Judge)
		started, green := map[store.Kind]int{}, false
		for range 64 + 4 {
			c := next()
			started[c.Kind]++
			green = green || c.JobKey == pull(99)
		}
		equal(t, started, map[store.Kind]int{store.Pull: 64, store.Judge: 4})
		equal(t, green, true)
	})
}

func TestMirrorsKeepTheirOrder(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		order := []string{"hook/c\x00/9", "hook/c\x00/10", "hook/c\x00/1"}
		for _, key := range order {
			ok(t, s.Enqueue(t.Context(), store.Job{JobKey: store.JobKey{Kind: store.Mirror, Key: key}}))
		}
		next := stepwise(t, s, store.Mirror)
		next().result <- errors.New("down")
		for _, key := range order {
			c := next()
			equal(t, c.Key, key)
			c.result <- nil
		}
		await(t, s, `SELECT count(*) FROM subjects`, 0)
	})
}

func TestAbandonedWorkResumes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		cfg.Lease = time.Second
		if cfg.Dir != "" {
			cfg.Lease = time.Hour // SQLite must not wait for it
		}
		s := storetest.Open(t, cfg)
		ok(t, s.Enqueue(t.Context(), pullJob(1), pullJob(2)))
		ok(t, store.Abandon(t.Context(), s, "1"))
		ok(t, s.Close())
		next := stepwise(t, storetest.Open(t, cfg), store.Pull)
		for seen := map[string]bool{}; !seen["1"] || !seen["2"]; {
			c := next()
			seen[c.Key] = true
			c.result <- nil
		}
	})
}

func TestLostLeaseCancelsTheHandler(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		cfg.Lease = 1500 * time.Millisecond
		s := storetest.Open(t, cfg)
		ok(t, s.Enqueue(t.Context(), pullJob(1)))
		cause := make(chan error, 100)
		run(t, s, func(ctx context.Context, _ store.Task) error {
			if err := store.Exec(ctx, s, `UPDATE subjects SET ticket = 1`); err != nil {
				return err
			}
			<-ctx.Done()
			cause <- context.Cause(ctx)
			return nil
		}, store.Pull)
		equal(t, (<-cause).Error(), "the task's lease could not be renewed")
	})
}

func TestAnotherReplicaTakesOverFromADeadOne(t *testing.T) {
	cfg := store.Config{DatabaseURL: storetest.PostgresURL(t), Lease: 3 * time.Second}
	dying, heir := storetest.Open(t, cfg), storetest.Open(t, cfg)
	ok(t, dying.Enqueue(t.Context(), store.Job{JobKey: pull(1), Payload: []byte("p")}))
	first := stepwise(t, dying, store.Pull)()
	store.Sever(dying)

	second := stepwise(t, heir, store.Pull)()
	equal(t, string(second.Payload), "p")
	equal(t, must(heir.Superseded(t.Context(), first.Task)), true)
	select {
	case <-first.result: //nolint:errcheck // only that it has ended matters
	default:
		t.Error("the second run began before the first was cancelled")
	}
	second.result <- nil
	await(t, heir, unfinished, 0)
}

func TestTimersOutliveTheProcess(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s, at := storetest.Open(t, cfg), time.Now().Add(500*time.Millisecond)
		ok(t, s.Enqueue(t.Context(), store.Job{JobKey: pull(1), At: at}, store.Job{JobKey: pull(2), At: at.Add(time.Hour)}))
		ok(t, s.Close())
		s = storetest.Open(t, cfg)
		equal(t, stepwise(t, s, store.Pull)().JobKey, pull(1))
		equal(t, time.Now().Before(at), false)
		equal(t, must(store.Count(t.Context(), s, `SELECT count(*) FROM timers`)), 1)
	})
}

func TestOldJobsArePruned(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ok(t, s.Enqueue(t.Context(), pullJob(1), pullJob(2)))
		ok(t, store.Exec(t.Context(), s, `UPDATE river_job SET state = 'completed', finalized_at = '2020-01-01 00:00:00'`))
		ok(t, store.Exec(t.Context(), s, `UPDATE river_job SET state = 'discarded' WHERE id = 1`))
		run(t, s, func(context.Context, store.Task) error { return nil }, store.Pull)
		await(t, s, `SELECT count(*) FROM river_job WHERE id <= 2`, 0)
	})
}

func TestSweepsRecur(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		cfg.SweepEvery = 20 * time.Millisecond
		s := storetest.Open(t, cfg)
		ok(t, s.PutRepo(t.Context(), shop))
		next := stepwise(t, s, store.Sweep, store.Recover)
		recovery, sweep := store.JobKey{Kind: store.Recover}, store.JobKey{Kind: store.Sweep, Key: fmt.Sprint(shop.Installation)}
		for runs := map[store.JobKey]int{}; runs[recovery] < 3 || runs[sweep] < 3; {
			c := next()
			runs[c.JobKey]++
			c.result <- nil
		}
	})
}

func TestReplicasRunAKeyOneAtATime(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		const subjects, rounds = 6, 30
		var inside, served [subjects]atomic.Int64
		all := replicas(t, cfg)
		for i, s := range all {
			if i > 0 && s == all[0] {
				continue
			}
			run(t, s, func(ctx context.Context, task store.Task) error {
				n := task.JobKey.Repo
				defer inside[n].Add(-1)
				if inside[n].Add(1) != 1 {
					t.Error("two runs at once")
				}
				served[n].Store(task.Generation)
				return s.AddTokens(ctx, n, 1, 1)
			}, store.Pull)
		}
		var wg sync.WaitGroup
		for i, s := range all {
			wg.Go(func() {
				for range rounds {
					var jobs []store.Job
					for n := range subjects { // in a different order on each replica
						jobs = append(jobs, store.Job{JobKey: store.PullKey(int64((n+2*i)%subjects), 1)})
					}
					if err := s.Enqueue(t.Context(), jobs...); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		await(t, all[0], unfinished, 0)
		for n := range served {
			equal(t, served[n].Load(), 3*rounds)
		}
	})
}

func TestPostgresHealsAfterLosingItsConnections(t *testing.T) {
	s := storetest.Open(t, store.Config{DatabaseURL: storetest.PostgresURL(t), Lease: 2 * time.Second})
	next := stepwise(t, s, store.Pull)
	ok(t, s.Enqueue(t.Context(), pullJob(1)))
	c := next()
	must(store.Count(t.Context(), s, `SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
		WHERE datname = current_database() AND pid <> pg_backend_pid()`))
	c.result <- nil
	for tries := 0; s.Enqueue(t.Context(), pullJob(1)) != nil; tries++ {
		if tries == 10 {
			t.Fatal("writes never recovered")
		}
	}
	next().result <- nil
}

// The first release kept retries and timers in its own tables, with no River job for them.
func TestWorkWithoutARiverJobResumes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		cfg.Lease = 3 * time.Second
		s, at := storetest.Open(t, cfg), time.Now().Add(300*time.Millisecond)
		ok(t, s.Enqueue(t.Context(), pullJob(1), store.Job{JobKey: pull(2), At: at}))
		ok(t, store.Exec(t.Context(), s,
			`UPDATE subjects SET state = 'waiting', ticket = 0, deadline = $1 WHERE key = '1'`, at.UnixMilli()+1))
		ok(t, store.Exec(t.Context(), s, `DELETE FROM river_job`))
		next := stepwise(t, s, store.Pull)
		for seen := map[string]bool{}; !seen["1"] || !seen["2"]; {
			c := next()
			equal(t, time.Now().Before(at), false)
			seen[c.Key] = true
			c.result <- nil
		}
	})
}

// With an hour's lease nothing is rescued, so only River can start these runs.
func TestRiverRunsRetriesAndTimers(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		cfg.Lease = time.Hour
		s := storetest.Open(t, cfg)
		next := stepwise(t, s, store.Pull)
		ok(t, s.Enqueue(t.Context(), pullJob(1)))
		first, at := next(), time.Now().Add(200*time.Millisecond)
		first.result <- store.RetryAt(at, nil)
		next().result <- nil
		equal(t, time.Now().Before(at), false)

		timer := store.Job{JobKey: pull(1), At: time.Now().Add(200 * time.Millisecond)}
		ok(t, s.Enqueue(t.Context(), timer))
		next().result <- nil
		equal(t, time.Now().Before(timer.At), false)
	})
}

func TestRescueLeavesABacklogInPlace(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ok(t, s.Enqueue(t.Context(), pullJob(1), pullJob(2)))
		ok(t, store.Exec(t.Context(), s, `UPDATE river_job SET state = 'running' WHERE id = 1`))
		ok(t, store.Rescue(t.Context(), s, time.Hour))
		equal(t, must(store.Count(t.Context(), s, `SELECT count(*) FROM river_job`)), 3)
	})
}
