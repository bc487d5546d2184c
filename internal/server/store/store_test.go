package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

var (
	shop = store.Repo{ID: 1 << 40, Installation: 7, Owner: "acme", Name: "shop"}
	noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	dev  = ledger.Actor{ID: 1 << 35, Login: "dev"}
)

// must is for a call that the test does not expect to fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		tb.Errorf("(-want +got)\n%s", diff)
	}
}

func each(t *testing.T, test func(t *testing.T, s *store.Store)) {
	t.Helper()
	storetest.Each(t, func(t *testing.T, cfg store.Config) { test(t, storetest.Open(t, cfg)) })
}

func pull(number int) store.JobKey { return store.PullKey(shop.ID, number) }
func pullJob(number int) store.Job { return store.Job{JobKey: pull(number)} }

func generationOf(t *testing.T, s *store.Store, number int) int {
	t.Helper()
	return must(store.Count(t.Context(), s, fmt.Sprintf(`SELECT generation FROM subjects WHERE key = '%d'`, number)))
}

func TestAccept(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		equal(t, must(s.Pull(ctx, shop.ID, 1)), store.PullRecord{PullState: store.PullState{Repo: shop.ID, Number: 1}})
		first := event.Signal{Source: "comment:2", Actor: dev, At: noon, Text: "a\x00b"}
		second := event.Signal{Source: "comment:1", At: noon.Add(-time.Hour)}
		newest := store.Notice{PR: 1, Head: "h2", Base: "ma\xffin\x00", UpdatedAt: noon}
		d := store.Delivery{
			GUID: "a", Repo: shop, Signals: []store.PullSignal{{PR: 1, Signal: first}}, Jobs: []store.Job{pullJob(1)},
			Notices: []store.Notice{{PR: 1, Head: "h1", Base: `"main"`, UpdatedAt: noon}, newest},
		}
		equal(t, must(s.Accept(ctx, d)), true)
		equal(t, must(s.Accept(ctx, d)), false)
		must(s.Accept(ctx, store.Delivery{
			GUID: "b", Repo: shop, InvalidateAccess: true, Signals: []store.PullSignal{{PR: 1, Signal: second}},
			Notices: []store.Notice{{PR: 1, Head: "late", UpdatedAt: noon.Add(-time.Second)}},
		}))
		equal(t, must(s.Pull(ctx, shop.ID, 1)), store.PullRecord{
			PullState: store.PullState{Repo: shop.ID, Number: 1, Open: true, Head: "h1", Base: `"main"`, Severity: store.Unjudged},
			Signals:   []event.Signal{first, second}, Notice: newest, Epoch: 1,
		})
		equal(t, generationOf(t, s, 1), 1)
		equal(t, must(s.Seen(ctx, []string{"a", "z"})), map[string]bool{"a": true})
	})
}

func TestDeliveriesEnqueueOpenPulls(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		one := store.PullState{Repo: shop.ID, Number: 1, Open: true, Head: "h", Base: "main", Check: "c", Data: []byte("{}")}
		two := store.PullState{Repo: shop.ID, Number: 2, Open: true, Head: "i", Base: "next"}
		for _, p := range []store.PullState{one, two, {Repo: shop.ID, Number: 3, Head: "h", Base: "main"}} {
			ok(t, storetest.SavePull(ctx, s, p))
		}
		equal(t, must(s.OpenPulls(ctx, shop.ID)), []store.PullState{one, two})
		equal(t, must(s.PullsAt(ctx, shop.ID, "h")), []store.PullState{one})
		for i, step := range []struct {
			d    store.Delivery
			want []int
		}{
			{store.Delivery{Repo: shop, EnqueueHeads: []string{"h"}}, []int{1, 0, 0}},
			{store.Delivery{Repo: shop, EnqueueBase: "next"}, []int{1, 1, 0}},
			{store.Delivery{Repo: shop, Notices: []store.Notice{{PR: 2, Head: "j"}}, EnqueueHeads: []string{"j"}}, []int{1, 2, 0}},
			{store.Delivery{Repo: shop, EnqueueAll: true}, []int{2, 3, 0}},
			{store.Delivery{Repo: store.Repo{Installation: 7}, EnqueueAll: true}, []int{3, 4, 0}},
			{store.Delivery{Repo: store.Repo{Installation: 8}, EnqueueAll: true}, []int{3, 4, 0}},
		} {
			step.d.GUID = fmt.Sprint(i)
			must(s.Accept(ctx, step.d))
			equal(t, []int{generationOf(t, s, 1), generationOf(t, s, 2), generationOf(t, s, 3)}, step.want)
		}
	})
}

func TestOneFailedWriteSparesTheOthers(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		var wg sync.WaitGroup
		for i := range 90 {
			wg.Go(func() {
				ctx, d := t.Context(), store.Delivery{GUID: fmt.Sprint(i), Repo: shop, Jobs: []store.Job{pullJob(1)}}
				switch i % 3 {
				case 1:
					d.Jobs = append(d.Jobs, store.Job{JobKey: store.JobKey{Kind: "nonsense"}})
				case 2:
					ctx = cancelled
				}
				if _, err := s.Accept(ctx, d); (err == nil) != (i%3 == 0) {
					t.Errorf("delivery %d: %v", i, err)
				}
			})
		}
		wg.Wait()
		equal(t, generationOf(t, s, 1), 30)
		equal(t, must(store.Count(t.Context(), s, `SELECT count(*) FROM deliveries`)), 30)
		equal(t, must(store.Count(t.Context(), s, `SELECT count(*) FROM river_job`)), 1)
	})
}

func TestRepos(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		_, err := s.Repo(ctx, shop.ID)
		equal(t, errors.Is(err, store.ErrNotFound), true)
		ok(t, s.PutRepo(ctx, shop))
		ok(t, s.SetActive(ctx, 7, nil, false))
		must(s.Accept(ctx, store.Delivery{GUID: "late", Repo: store.Repo{ID: shop.ID, Name: "store"}}))
		equal(t, must(s.Repos(ctx)), nil)
		ok(t, s.SetActive(ctx, 7, []int64{shop.ID}, true))
		equal(t, must(s.Repos(ctx)), []store.Repo{{ID: shop.ID, Installation: 7, Owner: "acme", Name: "store"}})
	})
}

func TestPushes(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		push := func(after string, minute time.Duration, by ledger.Actor) event.Push {
			return event.Push{Before: "a", After: after, By: by, At: noon.Add(minute * time.Minute)}
		}
		agent := ledger.Actor{ID: 9, Login: "agent[bot]", Bot: true}
		ok(t, s.AddPushes(t.Context(), shop.ID, "f", []event.Push{
			push("b", 30, dev), push("c", 2, ledger.Actor{}), push("c", 1, dev), push("c", 3, dev), push("c", 4, agent), push("b", 0, dev),
		}))
		equal(t, must(s.Pushes(t.Context(), shop.ID, "f")),
			[]event.Push{push("b", 0, dev), push("c", 3, dev), push("c", 4, agent), push("b", 30, dev)})
	})
}

func TestVerdictsAndValues(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		want := []coverage.Verdict{{Key: "a", PR: 1, Code: "old", Reason: "\x00", Tokens: 5}, {Key: "b", PR: 2, Code: "new"}}
		for _, v := range append(want[:2:2], coverage.Verdict{Key: "a", PR: 1}, coverage.Verdict{Key: "c", PR: 2}) {
			ok(t, s.PutVerdict(ctx, shop.ID, v))
			ok(t, s.AddTokens(ctx, shop.ID, v.PR, 1<<32))
		}
		got, spent, err := s.Verdicts(ctx, shop.ID, 1, "new")
		ok(t, err)
		equal(t, got, want)
		equal(t, spent, 1<<33+5)

		equal(t, must(s.Value(ctx, "v")) == nil, true)
		must(s.SetValueOnce(ctx, "v", []byte("1")))
		equal(t, must(s.SetValueOnce(ctx, "v", []byte("2"))), []byte("1"))
		ok(t, s.SetValue(ctx, "v", []byte{0, 255}))
		equal(t, must(s.Value(ctx, "v")), []byte{0, 255})
	})
}

func TestOnlyAModelsErrorsAreForgotten(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		want := []coverage.Verdict{
			{Key: "a", PR: 1, Code: "new", Outcome: coverage.Fail, Reason: `"outcome":"` + string(coverage.Errored) + `"`},
			{Key: "b", PR: 1, Code: "old", Outcome: coverage.Errored},
		}
		for _, v := range append(want[:2:2], coverage.Verdict{Key: "c", PR: 1, Code: "new", Outcome: coverage.Errored, Tokens: 5}) {
			ok(t, s.PutVerdict(ctx, shop.ID, v))
		}
		ok(t, store.ForgetModelErrors(ctx, s, shop.ID, "new"))
		got, spent, err := s.Verdicts(ctx, shop.ID, 1, "new")
		ok(t, err)
		equal(t, got, want)
		equal(t, spent, 5)
	})
}

func TestPruneKeepsTheLedgerAndWhatOpenPullsNeed(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		for number, open := range map[int]bool{1: true, 2: false} {
			name := fmt.Sprint(number)
			must(s.Accept(ctx, store.Delivery{
				GUID: name, Repo: shop, Signals: []store.PullSignal{{PR: number}},
				Pushes: []store.BranchPush{
					{HeadRepo: 5, Branch: name, Push: event.Push{After: "earlier"}},
					{HeadRepo: 5, Branch: name, Push: event.Push{After: name}},
				},
				Jobs: []store.Job{pullJob(number)},
			}))
			ok(t, storetest.SavePull(ctx, s, store.PullState{Repo: shop.ID, Number: number, Open: open, Head: name}))
			ok(t, s.Link(ctx, shop.ID, pull(number), []string{"claim"}))
			must(s.Append(ctx, store.Filter{Repo: shop.ID}, 0, []ledger.Entry{{Key: name, PR: number}}))
		}
		ok(t, store.Exec(ctx, s, `UPDATE subjects SET state = 'idle'`))
		for _, step := range [][]int{{7, 2, 2, 4, 2, 2}, {9, 0, 2, 4, 2, 2}, {91, 0, 1, 2, 1, 2}, {9999, 0, 1, 2, 1, 2}} {
			ok(t, store.Prune(ctx, s, int64(step[0])))
			got := step[:1:1]
			for _, table := range []string{"deliveries", "signals", "pushes", "links", "ledger"} {
				got = append(got, must(store.Count(ctx, s, `SELECT count(*) FROM `+table)))
			}
			equal(t, got, step)
		}
		equal(t, len(must(s.Pull(ctx, shop.ID, 1)).Signals), 1)
		equal(t, len(must(s.Pushes(ctx, 5, "1"))), 2)
	})
}

func refused(t *testing.T, cfg store.Config, want string) {
	t.Helper()
	_, err := store.Open(t.Context(), cfg)
	if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "\n") || strings.Contains(got, "hunter2") {
		t.Errorf("got %q, want one line with %q and no password", got, want)
	}
}

func TestNewerDatabaseIsRefusedUntouched(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := storetest.Open(t, cfg)
		ok(t, store.Exec(t.Context(), s, `INSERT INTO specwarrant_migration (version_id, is_applied) VALUES (999, TRUE)`))
		ok(t, s.Close())
		if cfg.Dir != "" {
			file := filepath.Join(cfg.Dir, store.DatabaseFile)
			ok(t, os.Remove(file+".lock"))
			before := must(os.ReadFile(file))
			defer func() {
				equal(t, bytes.Equal(must(os.ReadFile(file)), before), true)
				equal(t, len(must(os.ReadDir(cfg.Dir))), 1)
			}()
		}
		refused(t, cfg, "newer release")
		cfg.ReadOnly = true
		refused(t, cfg, "newer release")
	})
}

func TestPostgresRefusalsHoldNoPassword(t *testing.T) {
	u := must(url.Parse(storetest.PostgresURL(t)))
	refused(t, store.Config{DatabaseURL: u.String(), ReadOnly: true}, "not set up")
	// A password with a stray "/" ends up in the database's name.
	u.Path = "/hunter2"
	refused(t, store.Config{DatabaseURL: u.String()}, "that database does not exist")
	u.User = url.UserPassword("nobody-at-all", "hunter2")
	refused(t, store.Config{DatabaseURL: u.String()}, "the login was refused")
}

func TestReplicasAcceptADeliveryOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		var (
			all   = replicas(t, cfg)
			fresh atomic.Int64
			wg    sync.WaitGroup
		)
		for _, s := range all {
			wg.Go(func() {
				for i := range 20 {
					d := store.Delivery{
						GUID: fmt.Sprint(i), Repo: shop, Signals: []store.PullSignal{{PR: 1}}, Jobs: []store.Job{pullJob(1)},
					}
					if must(s.Accept(t.Context(), d)) {
						fresh.Add(1)
					}
				}
			})
		}
		wg.Wait()
		signals := must(all[0].Pull(t.Context(), shop.ID, 1)).Signals
		equal(t, []int{int(fresh.Load()), len(signals), generationOf(t, all[0], 1)}, []int{20, 20, 20})
	})
}

func TestOpenNamesTheFix(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a #1?")
	storetest.Open(t, store.Config{Dir: dir})
	refused(t, store.Config{Dir: dir}, "another specwarrant")
	refused(t, store.Config{Dir: filepath.Join(dir, store.DatabaseFile, "x")}, "cannot write to the data folder")
	refused(t, store.Config{Dir: t.TempDir(), ReadOnly: true}, "no database in")
	refused(t, store.Config{DatabaseURL: "postgres://u:hunter2@h:port/db"}, "not a valid PostgreSQL URL")
	refused(t, store.Config{DatabaseURL: "user=u password=hunter2 host=" + t.TempDir()}, "no server answers")
	refused(t, store.Config{DatabaseURL: "mysql://u:hunter2@h/db"}, "not a valid PostgreSQL URL")
	garbage := t.TempDir()
	ok(t, os.WriteFile(filepath.Join(garbage, store.DatabaseFile), bytes.Repeat([]byte("x"), 999), 0o600))
	refused(t, store.Config{Dir: garbage}, "restore it")

	beside := storetest.Open(t, store.Config{Dir: dir, ReadOnly: true})
	ok(t, beside.Ping(t.Context()))
	equal(t, errors.Is(beside.PutRepo(t.Context(), shop), store.ErrClosed), true)
}
