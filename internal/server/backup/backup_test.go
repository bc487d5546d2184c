package backup_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
	"specwarrant/internal/server/backup"
	"specwarrant/internal/server/setup"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill gives two repositories an entry each.
func fill(t *testing.T, db *store.Store) {
	t.Helper()
	for _, repo := range []int64{1, 2} {
		vote := ledger.Entry{Key: "vote", Kind: ledger.Vote, Source: "review:1", PR: 1}
		must(db.Append(t.Context(), store.Filter{Repo: repo}, 0, []ledger.Entry{vote}))
	}
}

func backUp(t *testing.T, dir string) []byte {
	t.Helper()
	file := filepath.Join(t.TempDir(), "backup.tgz")
	ok(t, backup.Create(t.Context(), dir, must(warrant.Load(dir)), file))
	wantPrivate(t, filepath.Dir(file), "backup.tgz")
	return must(os.ReadFile(file))
}

// wantPrivate wants dir to hold just these files, which only their owner can read.
func wantPrivate(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	for _, e := range must(os.ReadDir(dir)) {
		got = append(got, e.Name())
		if mode := must(e.Info()).Mode(); mode != fs.FileMode(0o600) && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %s", e.Name(), mode)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s holds %v, want %v", dir, got, want)
	}
}

func TestRestoreBringsBackTheLedgerKeysAndCredentials(t *testing.T) {
	dir, restored := t.TempDir(), filepath.Join(t.TempDir(), "new", "data")
	db := storetest.Open(t, store.Config{Dir: dir})
	must(warrant.Open(dir))
	fill(t, db)
	must(warrant.Rotate(dir))
	keys := must(warrant.Rotate(dir))
	ok(t, os.WriteFile(filepath.Join(dir, setup.FileName), []byte("credentials"), 0o600))

	must(backup.Restore(t.Context(), bytes.NewReader(backUp(t, dir)), restored))
	wantPrivate(t, restored, setup.FileName, "signing-key-1.pem", "signing-key-2.pem", "signing-key-3.pem", store.DatabaseFile)
	if got := must(warrant.Load(restored)).Public(); !slices.Equal(got, keys.Public()) {
		t.Errorf("got the keys %v, want %v", got, keys.Public())
	}
	if got := string(must(os.ReadFile(filepath.Join(restored, setup.FileName)))); got != "credentials" {
		t.Errorf("got the credentials %q", got)
	}
	was, is := must(db.Chains(t.Context())), must(storetest.Open(t, store.Config{Dir: restored}).Chains(t.Context()))
	if len(is) != 2 || !slices.Equal(was, is) {
		t.Errorf("got the chains %v, want %v", is, was)
	}
}

func TestAFailedBackupLeavesNothing(t *testing.T) {
	noDatabase, out := t.TempDir(), t.TempDir()
	err := backup.Create(t.Context(), noDatabase, must(warrant.Open(noDatabase)), filepath.Join(out, "backup.tgz"))
	if !strings.Contains(fmt.Sprint(err), "no database in") {
		t.Errorf("got %v", err)
	}
	wantPrivate(t, out)
}

// archive takes names and contents in turn.
func archive(t *testing.T, files ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	w := tar.NewWriter(zipped)
	for file := range slices.Chunk(files, 2) {
		ok(t, w.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))}))
		must(w.Write([]byte(file[1])))
	}
	ok(t, w.Close())
	ok(t, zipped.Close())
	return out.Bytes()
}

func TestABadBackupIsRefusedWithNothingWritten(t *testing.T) {
	dir := t.TempDir()
	keys := must(warrant.Open(dir))
	fill(t, storetest.Open(t, store.Config{Dir: dir}))
	good := backUp(t, dir)
	flipped := func(i int) []byte { return slices.Concat(good[:i], []byte{good[i] ^ 1}, good[i+1:]) }
	raw := must(sql.Open("sqlite", filepath.Join(dir, store.DatabaseFile)))
	must(raw.ExecContext(t.Context(), `INSERT INTO specwarrant_migration (version_id, is_applied) VALUES (999, TRUE)`))
	ok(t, raw.Close())
	const v1 = `{"format":"specwarrant-backup","version":1}`
	pem := string(must(keys.PEM()))

	for name, c := range map[string]struct {
		backup []byte
		want   string
	}{
		"empty":          {nil, "damaged"},
		"cut off":        {good[:len(good)/2], "damaged"},
		"no last byte":   {good[:len(good)-1], "damaged"},
		"flipped bit":    {flipped(len(good) / 2), "damaged"},
		"wrong checksum": {flipped(len(good) - 6), "damaged"},
		"another tar":    {archive(t, "README", "hello"), "does not begin with backup.json"},
		"stray file":     {archive(t, "backup.json", v1, "../stray", "x"), "stray"},
		"no database":    {archive(t, "backup.json", v1, "signing-keys.pem", pem), "specwarrant.db is missing"},
		"empty database": {archive(t, "backup.json", v1, "signing-keys.pem", pem, store.DatabaseFile, ""), "damaged"},
		"not a database": {archive(t, "backup.json", v1, "signing-keys.pem", pem, store.DatabaseFile, pem), "damaged"},
		"newer format":   {archive(t, "backup.json", strings.Replace(v1, "1", "2", 1)), "from a newer release"},
		"newer database": {backUp(t, dir), "from a newer release"},
	} {
		parent := t.TempDir()
		for _, target := range []string{parent, filepath.Join(parent, "new", "data")} {
			if _, err := backup.Restore(t.Context(), bytes.NewReader(c.backup), target); !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("%s: got %v, want %q", name, err, c.want)
			}
			wantPrivate(t, parent)
		}
	}
}
