package audit_test

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"specwarrant/internal/record/audit"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

func TestFilters(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		keys := must(warrant.Open(t.TempDir()))
		fill(t, storetest.Open(t, cfg), keys)
		cfg.ReadOnly = true
		db := storetest.Open(t, cfg)
		for f, want := range map[audit.Filter]string{
			{}:                               "1.1 1.2 1.3 1.4 1.5 1.6 1.7 1.8 2.1 2.2 2.3 2.4",
			{Repo: "ACME/blog"}:              "2.1 2.2 2.3 2.4",
			{Repo: "1", PR: 2}:               "1.5 1.6 1.7 1.8",
			{Claim: "claim2"}:                "1.5 1.6 1.8",
			{Claim: "claim"}:                 "",
			{Person: "Dev"}:                  "1.4 1.8 2.4",
			{Person: "11", Repo: "2"}:        "2.4",
			{Bypassed: true}:                 "1.8",
			{Since: march.AddDate(0, 0, 2)}:  "2.1 2.2 2.3 2.4",
			{Before: march.AddDate(0, 0, 1)}: "1.1 1.2 1.3 1.4",
		} {
			var got []string
			ok(t, must(audit.Select(t.Context(), db, f)).Each(t.Context(), func(e ledger.Entry) error {
				got = append(got, fmt.Sprintf("%d.%d", e.Repo, e.Seq))
				return nil
			}))
			if strings.Join(got, " ") != want {
				t.Errorf("%s: got %v, want %s", f, got, want)
			}
			v, err := audit.Verify(t.Context(), strings.NewReader(export(t, db, keys, f)), keys.Public())
			if err != nil || v.Filter != f || v.Entries != len(got) {
				t.Errorf("%s: the export verifies as %d entries of %q: %v", f, v.Entries, v.Filter, err)
			}
		}
		if _, err := audit.Select(t.Context(), db, audit.Filter{Repo: "acme/typo"}); err == nil {
			t.Error("an unknown repository was taken for an empty one")
		}
	})
}

func TestAnExportIsOfOneMoment(t *testing.T) {
	db, keys := storetest.Open(t, store.Config{Dir: t.TempDir()}), must(warrant.Open(t.TempDir()))
	for pr := range 130 { // more than one page
		record(t, db, shop, story(keys, shop, pr+1))
	}
	selection := must(audit.Select(t.Context(), db, audit.Filter{}))
	record(t, db, shop, story(keys, shop, 999))
	var out strings.Builder
	ok(t, selection.Export(t.Context(), &out, keys))
	if v := must(audit.Verify(t.Context(), strings.NewReader(out.String()), keys.Public())); v.Entries != 520 {
		t.Errorf("got %d entries, want the 520 that were selected", v.Entries)
	}
}

func TestADamagedLedgerIsNamedAndNeverSealed(t *testing.T) {
	for damage, want := range map[string]string{
		`UPDATE ledger SET body = replace(body, 'owner', 'other') WHERE repo = 1 AND seq = 3`: "entry 3 (the entry was altered",
		`DELETE FROM ledger WHERE repo = 1 AND seq = 2`:                                       "entry 2 (entry 3 stands where",
		`DELETE FROM ledger WHERE repo = 1 AND seq > 6`:                                       "entry 7 (it is cut off",
		`UPDATE tips SET hash = 'another'`:                                                    "entry 8 (the last entry was replaced",
	} {
		dir := t.TempDir()
		db, keys := storetest.Open(t, store.Config{Dir: dir}), must(warrant.Open(dir))
		fill(t, db, keys)
		alter(t, dir, `DROP TRIGGER ledger_no_update; DROP TRIGGER ledger_no_delete;`+damage)
		// The filter leaves the damaged entries out.
		err := must(audit.Select(t.Context(), db, audit.Filter{PR: 3})).Export(t.Context(), io.Discard, keys)
		if _, flawed := errors.AsType[audit.Flaw](err); !flawed || !strings.Contains(err.Error(), "acme/shop is damaged at "+want) {
			t.Errorf("%s: got %v, want %q", damage, err, want)
		}
	}
}

// alter changes a database behind the store's back.
func alter(t *testing.T, dir, statements string) {
	t.Helper()
	raw := must(sql.Open("sqlite", filepath.Join(dir, store.DatabaseFile)))
	must(raw.ExecContext(t.Context(), statements))
	ok(t, raw.Close())
}

func TestOutcomes(t *testing.T) {
	override := []ledger.Exception{{Kind: ledger.Waive}, {Kind: ledger.Override}}
	for _, c := range []struct {
		receipt ledger.Receipt
		want    audit.Outcome
	}{
		{ledger.Receipt{Mode: "enforce", Verdict: "pass", Exceptions: override[:1]}, audit.Passed},
		{ledger.Receipt{Mode: "observe", Verdict: "pass"}, audit.Passed},
		{ledger.Receipt{Mode: "enforce", Verdict: "pass", Exceptions: override}, audit.Overridden},
		{ledger.Receipt{Mode: "enforce", Verdict: "pass", Bypassed: true}, audit.Bypassed},
		{ledger.Receipt{Mode: "observe", Verdict: "pending"}, audit.WouldBlock},
		{ledger.Receipt{Mode: "enforce", Verdict: "blocked"}, audit.Doubted},
	} {
		if got := audit.OutcomeOf(&c.receipt); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.receipt, got, c.want)
		}
	}
}
