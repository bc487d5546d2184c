package store_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

func keys(entries []ledger.Entry) (all string) {
	for _, e := range entries {
		all += e.Key
	}
	return all
}

func TestAppend(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		ok(t, s.PutRepo(ctx, shop))
		odd := "\x00\xff"
		for range 400 {
			odd += rand.Text()
		}
		for number, names := range [][]string{{"gone"}, {"c"}, {"c"}, {"d"}, {store.PullLink(1)}, {"other", ""}} {
			ok(t, s.Link(ctx, shop.ID, pull(number), []string{"c"}))
			ok(t, s.Link(ctx, shop.ID, pull(number), names))
		}
		f := store.Filter{Repo: shop.ID, PR: 1}
		entries := []ledger.Entry{
			{Key: "a", PR: 1, Claim: "c"}, {Key: "a"}, {Key: "b", PR: 8, Digest: "d"}, {Key: "c", Claim: odd, Reason: odd},
		}
		added := must(s.Append(ctx, f, 0, entries, pullJob(9)))
		equal(t, keys(added), "abc")
		equal(t, added[0].RepoName, "acme/shop")
		ok(t, added[0].Tip().Precedes(added[1]))
		for number, want := range map[int]int{0: 0, 1: 0, 2: 1, 3: 1, 4: 1, 5: 0, 9: 1} {
			equal(t, generationOf(t, s, number), want)
		}

		equal(t, must(s.Ledger(ctx, store.Filter{Repo: shop.ID, PR: 1, Claims: []string{odd, "c"}, Digests: []string{"d"}})), added)
		equal(t, keys(must(s.Ledger(ctx, store.Filter{Repo: shop.ID, PR: 8, Claims: []string{""}}))), "b")
		equal(t, keys(must(s.Ledger(ctx, store.Filter{Repo: shop.ID}))), "")

		_, err := s.Append(ctx, f, 0, []ledger.Entry{{Key: "x"}}, pullJob(9))
		equal(t, errors.Is(err, store.ErrStale), true)
		equal(t, must(s.Append(ctx, f, 1, entries)), nil)
		equal(t, []int{generationOf(t, s, 2), generationOf(t, s, 9)}, []int{1, 1})
	})
}

func TestLedgerIsAppendOnly(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s, f := storetest.Open(t, cfg), store.Filter{Repo: shop.ID, PR: 1}
		added := must(s.Append(t.Context(), f, 0, []ledger.Entry{{Key: "a", PR: 1}}))
		own := `TRUNCATE ledger`
		if cfg.Dir != "" {
			own = `INSERT OR REPLACE INTO ledger SELECT repo, seq, key, 2, claim, digest, hash, body FROM ledger`
		}
		for _, statement := range []string{`UPDATE ledger SET pr = 2`, `DELETE FROM ledger`, own} {
			equal(t, strings.Contains(fmt.Sprint(store.Exec(t.Context(), s, statement)), "append-only"), true)
		}
		equal(t, must(s.Ledger(t.Context(), f)), added)
	})
}

// replicas opens stores on one database together. SQLite has only one.
func replicas(t *testing.T, cfg store.Config) [3]*store.Store {
	t.Helper()
	if cfg.Dir != "" {
		s := storetest.Open(t, cfg)
		return [3]*store.Store{s, s, s}
	}
	var (
		all [3]*store.Store
		wg  sync.WaitGroup
	)
	for i := range all {
		wg.Go(func() { all[i] = must(store.Open(t.Context(), cfg)) })
		t.Cleanup(func() { ok(t, all[i].Close()) })
	}
	wg.Wait()
	return all
}

func TestLinkRacingAppendMissesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s, ctx := replicas(t, cfg), t.Context()
		// An append does not enqueue its own pull request, which is 0 here.
		for i := 1; i <= 40; i++ {
			f := store.Filter{Repo: shop.ID, Claims: []string{fmt.Sprint("claim", i)}}
			var wg sync.WaitGroup
			var won [2]bool
			for n := range won {
				wg.Go(func() {
					_, err := s[n].Append(ctx, f, 0, []ledger.Entry{{Key: fmt.Sprint(i, n), Claim: f.Claims[0]}})
					won[n] = err == nil
					if err != nil && !errors.Is(err, store.ErrStale) {
						t.Error(err)
					}
				})
			}
			ok(t, s[2].Link(ctx, shop.ID, pull(i), f.Claims))
			seen := must(s[2].Ledger(ctx, f))
			wg.Wait()
			equal(t, won[0], !won[1])
			if len(seen) == 0 && generationOf(t, s[2], i) == 0 {
				t.Fatal("the entry was neither read nor announced")
			}
		}
		tip := ledger.Tip{Repo: shop.ID}
		ok(t, s[0].Records(ctx, must(s[0].Chains(ctx))[0].Tip, func(r ledger.Record) error {
			e, before := must(r.Open()), tip
			tip = e.Tip()
			return before.Precedes(e)
		}))
		equal(t, tip.Seq, 40)
	})
}
