//go:build unix

package inbox_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sirupsen/logrus"

	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
	"specwarrant/internal/server/web/inbox"
	"specwarrant/internal/server/web/inbox/inboxtest"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkInbox draws the page over 2,000 open pull requests in 300 repositories, whose
// ledgers hold 90,000 entries from 90 days. On PostgreSQL the CPU time leaves out the database's.
func BenchmarkInbox(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkInbox(b, store.Config{Dir: b.TempDir()}) })
	b.Run("postgres", func(b *testing.B) { benchmarkInbox(b, store.Config{DatabaseURL: storetest.PostgresURL(b)}) })
}

func benchmarkInbox(b *testing.B, cfg store.Config) {
	db := storetest.Open(b, cfg)
	viewer := inboxtest.Fill(b, db, 300, 2000)
	kinds := []ledger.Kind{ledger.Vote, ledger.Warrant, ledger.Commit, ledger.Review, ledger.Waive, ledger.Noted}
	for r, repo := range viewer.Repos {
		entries := make([]ledger.Entry, 300)
		for i := range entries {
			// The newest entries are on the repository's open pull requests.
			age := len(entries) - 1 - i
			entries[i] = ledger.Entry{
				Key: fmt.Sprint(i), Kind: kinds[i%len(kinds)], PR: r + 1 + age/len(kinds)*len(viewer.Repos),
				At: time.Now().Add(-time.Duration(age) * 432 * time.Minute), Reason: strings.Repeat("x", 300),
			}
		}
		_, err := db.Append(b.Context(), store.Filter{Repo: repo.ID}, 0, entries)
		must(b, err)
	}
	start := cpuTime(b)
	_, err := store.ReportsOf(db).Totals(b.Context(), viewer.Repos, time.Now())
	must(b, err)
	indexing, in := cpuTime(b)-start, inbox.New(db, inboxtest.Site, logrus.New())
	start = cpuTime(b)
	for b.Loop() {
		reply := get(in.Page, viewer, "")
		body := reply.Body.String()
		if reply.Code != http.StatusOK || !strings.Contains(body, "2000 open") || !strings.Contains(body, "median of") {
			b.Fatal(reply.Code, body)
		}
	}
	b.ReportMetric(float64((cpuTime(b)-start).Milliseconds())/float64(b.N), "cpu-ms/op")
	b.ReportMetric(float64(indexing.Milliseconds()), "cpu-ms-to-index-once")
}
