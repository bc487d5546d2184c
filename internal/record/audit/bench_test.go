package audit_test

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"specwarrant/internal/record/audit"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

// The ledger is one repository's, with four entries to a pull request, two of them signed.
func BenchmarkLedger(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchLedger(b, store.Config{Dir: b.TempDir()}) })
	b.Run("postgres", func(b *testing.B) { benchLedger(b, store.Config{DatabaseURL: storetest.PostgresURL(b)}) })
}

func benchLedger(b *testing.B, cfg store.Config) {
	db, keys := storetest.Open(b, cfg), must(warrant.Open(b.TempDir()))
	pulls := 0
	for _, size := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for pulls < size/4 {
				var batch []ledger.Entry
				for range 250 {
					pulls++
					batch = append(batch, story(keys, shop, pulls)...)
				}
				record(b, db, shop, batch)
			}
			benchUses(b, db, keys, pulls)
		})
	}
}

func benchUses(b *testing.B, db *store.Store, keys *warrant.Keyring, pulls int) {
	somePull := func(i int) store.Filter {
		pr := 1 + i*7919%pulls
		return store.Filter{
			Repo: shop.ID, PR: pr, Claims: []string{fmt.Sprint("claim", pr)}, Digests: []string{fmt.Sprintf("sha256:%064x", pr)},
		}
	}
	file := filepath.Join(b.TempDir(), "ledger.jsonl")
	write := func(b *testing.B) {
		f := must(os.Create(file))
		out := bufio.NewWriterSize(f, 64<<10)
		ok(b, must(audit.Select(b.Context(), db, audit.Filter{})).Export(b.Context(), out, keys))
		ok(b, out.Flush())
		ok(b, f.Close())
	}
	b.Run("read", func(b *testing.B) {
		measure(b, func(i int) { must(db.Ledger(b.Context(), somePull(i))) })
	})
	b.Run("export", func(b *testing.B) { measure(b, func(int) { write(b) }) })
	b.Run("verify", func(b *testing.B) {
		if _, err := os.Stat(file); err != nil {
			write(b)
		}
		measure(b, func(int) {
			f := must(os.Open(file))
			must(audit.Verify(b.Context(), f, keys.Public()))
			ok(b, f.Close())
		})
	})
	b.Run("append", func(b *testing.B) {
		measure(b, func(i int) {
			f := somePull(i)
			must(db.Append(b.Context(), f, 1<<40, []ledger.Entry{{Key: rand.Text(), PR: f.PR, Claim: f.Claims[0], Digest: f.Digests[0]}}))
		})
	})
}

// measure also reports the most that the Go heap held, garbage included.
func measure(b *testing.B, op func(i int)) {
	runtime.GC()
	peak := make(chan uint64)
	go func() {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for most := uint64(0); ; {
			metrics.Read(sample)
			most = max(most, sample[0].Value.Uint64())
			select {
			case peak <- most:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	for i := 0; b.Loop(); i++ {
		op(i)
	}
	b.ReportMetric(float64(<-peak)/(1<<20), "peak-heap-MiB")
}
