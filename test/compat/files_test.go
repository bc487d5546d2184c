package compat

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// fixture is the folder of an unpacked archive.
type fixture string

func unpack(t *testing.T, name string) fixture {
	t.Helper()
	dir := t.TempDir()
	tar := exec.CommandContext(t.Context(), "tar", "-xzf", filepath.Join("testdata", name+".tar.gz"), "-C", dir)
	tar.Stderr = t.Output()
	check(t, tar.Run())
	return fixture(dir)
}

func (f fixture) path(name string) string { return filepath.Join(string(f), name) }

// expectLedger exports a data folder's ledger, and compares its entries with those that the release exported.
func (f fixture) expectLedger(t *testing.T, data string) {
	t.Helper()
	entries := func(export string) []string {
		lines := strings.Split(strings.TrimSpace(export), "\n")
		return lines[1 : len(lines)-1] // The header and the seal are dated.
	}
	export := run(t, 0, "audit", "--data", data, "--format", "jsonl")
	if diff := cmp.Diff(entries(readFile(t, f.path("ledger.jsonl"))), entries(export)); diff != "" {
		t.Errorf("the ledger differs (-release, +today):\n%s", diff)
	}
	// Only the release's signing key can make a seal that passes.
	check(t, os.WriteFile(f.path("today.jsonl"), []byte(export), 0o600))
	run(t, 0, "verify", f.path("today.jsonl"), "--key", f.path("keys.pub"))
}

// replace edits a file of the fixture.
func (f fixture) replace(t *testing.T, name, old, with string) {
	t.Helper()
	check(t, os.WriteFile(f.path(name), []byte(strings.Replace(readFile(t, f.path(name)), old, with, 1)), 0o600))
}

func TestReleasedExportVerifies(t *testing.T) {
	for _, database := range []string{"sqlite", "postgres"} {
		f := unpack(t, database)
		verify := []string{"verify", f.path("ledger.jsonl"), "--key", f.path("keys.pub")}
		if out := run(t, 0, verify...); !strings.Contains(out, "4 on warrants, 1 on receipts") {
			t.Errorf("%s: some signatures were not checked:\n%s", database, out)
		}
		f.replace(t, "ledger.jsonl", `"login":"owner"`, `"login":"agent"`)
		run(t, 1, verify...)
	}
}

func TestReleasedClaimsVerify(t *testing.T) {
	f := unpack(t, "sqlite")
	for _, claim := range []string{"approved", "reviewed", "paused", "merged"} {
		verify := []string{"verify", f.path("checkout/.claude/assignment-claims/" + claim + ".json"), "--key", f.path("keys.pub")}
		run(t, 0, verify...)
		f.replace(t, "checkout/specs/"+claim+"/requirements.md", "falls", "rises")
		run(t, 1, verify...)
	}
}

func TestReleasedBackupRestores(t *testing.T) {
	f := unpack(t, "sqlite")
	run(t, 0, "restore", f.path("backup.tar.gz"), "--data", f.path("restored"))
	f.expectLedger(t, f.path("restored"))
}

func TestReleasedMigrationsAreUnchanged(t *testing.T) {
	for line := range strings.Lines(readFile(t, "testdata/migrations.sha256")) {
		want, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		text := readFile(t, filepath.Join(projectRoot, "internal/server/store/migrations", name))
		if fmt.Sprintf("%x", sha256.Sum256([]byte(text))) != want {
			t.Errorf("%s has changed since its release; restore it, and add a new migration", name)
		}
	}
}
