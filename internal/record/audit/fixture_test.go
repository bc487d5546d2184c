package audit_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"specwarrant/internal/record/audit"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
	"specwarrant/internal/server/store"
)

var (
	shop  = store.Repo{ID: 1, Installation: 7, Owner: "acme", Name: "shop"}
	blog  = store.Repo{ID: 2, Installation: 7, Owner: "acme", Name: "blog"}
	owner = ledger.Actor{ID: 10, Login: "owner"}
	dev   = ledger.Actor{ID: 11, Login: "dev"}
	march = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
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

// story is a pull request's vote, warrant, review and merge, signed as the App
// signs them. Pull request N is on the Nth of March, and the even ones bypass the check.
func story(keys *warrant.Keyring, repo store.Repo, pr int) []ledger.Entry {
	vote := ledger.Entry{
		Kind: ledger.Vote, Source: fmt.Sprint("review:", pr), At: march.AddDate(0, 0, pr-1),
		Actor: owner, PR: pr, Head: fmt.Sprintf("%040x", pr),
		Claim: fmt.Sprint("claim", pr), Path: fmt.Sprintf("specs/claim%d/spec.md", pr), Digest: fmt.Sprintf("sha256:%064x", pr),
	}
	signed := vote
	signed.Kind, signed.Approvers = ledger.Warrant, []ledger.Actor{owner}
	signed.Envelope = must(keys.Sign(warrant.Statement{
		RepoID: repo.ID, Repo: repo.FullName(), Claim: vote.Claim, Path: vote.Path, Digest: vote.Digest,
		Approvers: signed.Approvers, Source: vote.Source, At: vote.At,
	}))
	review := ledger.Entry{Kind: ledger.Review, Source: "comment:1", At: vote.At, Actor: owner, PR: pr, Reason: "gut \u009b\u202e <é> 😀\n"}
	r := ledger.Receipt{
		PR: pr, Head: vote.Head, MergedBy: owner, MergedAt: vote.At, Author: dev, Mode: "enforce", Verdict: "pass",
		Specs: []ledger.ReceiptSpec{{Claim: vote.Claim, Path: vote.Path, Digest: vote.Digest, Approvers: signed.Approvers}},
	}
	if pr%2 == 0 {
		r.Verdict, r.Bypassed, r.Blocking = "blocked", true, []string{"review-missing"}
	}
	merge := ledger.Entry{
		Kind: ledger.Merge, Source: fmt.Sprint("merge:", pr), At: vote.At, Actor: owner, PR: pr, Head: vote.Head,
		Receipt: &r, Envelope: must(keys.SignReceipt(repo.ID, repo.FullName(), r)),
	}
	entries := []ledger.Entry{vote, signed, review, merge}
	for i := range entries {
		entries[i].Key = ledger.KeyOf(entries[i])
	}
	return entries
}

func record(tb testing.TB, db *store.Store, repo store.Repo, entries []ledger.Entry) {
	tb.Helper()
	ok(tb, db.PutRepo(tb.Context(), repo))
	must(db.Append(tb.Context(), store.Filter{Repo: repo.ID}, 0, entries))
}

// fill gives acme/shop two stories, and acme/blog one.
func fill(tb testing.TB, db *store.Store, keys *warrant.Keyring) {
	tb.Helper()
	record(tb, db, shop, story(keys, shop, 1))
	record(tb, db, blog, story(keys, blog, 3))
	record(tb, db, shop, story(keys, shop, 2))
}

func export(tb testing.TB, db *store.Store, keys *warrant.Keyring, f audit.Filter) string {
	tb.Helper()
	var out bytes.Buffer
	ok(tb, must(audit.Select(tb.Context(), db, f)).Export(tb.Context(), &out, keys))
	return out.String()
}
