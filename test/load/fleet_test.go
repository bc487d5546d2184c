//go:build linux

package load

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"specwarrant/internal/server/store/storetest"
)

// cluster is a PostgreSQL of the run's own, since it is to be restarted. It
// listens only on a socket in its folder.
type cluster struct {
	tb       testing.TB
	bin, dir string
}

func newCluster(tb testing.TB) cluster {
	initdb, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); err != nil && len(debian) > 0 {
		initdb, err = debian[len(debian)-1], nil
	}
	if err != nil && os.Getenv("CI") != "true" {
		tb.Skip("PostgreSQL's initdb is not installed")
	}
	must(tb, err)
	dir, err := os.MkdirTemp("", "specwarrant-pg-")
	must(tb, err)
	c := cluster{tb, filepath.Dir(initdb), dir}
	tb.Cleanup(func() { must(tb, os.RemoveAll(dir)) })
	if os.Geteuid() == 0 {
		must(tb, exec.CommandContext(tb.Context(), "chown", "postgres", dir).Run())
	}
	c.run("initdb", "-U", "load", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	c.run("pg_ctl", "start", "-w", "-l", "log", "-o", "-h '' -k "+dir)
	tb.Cleanup(func() { c.run("pg_ctl", "stop", "-m", "immediate") })
	return c
}

func (c cluster) run(program string, args ...string) {
	args = append([]string{filepath.Join(c.bin, program), "-D", "data"}, args...)
	// PostgreSQL refuses to run as root.
	if os.Geteuid() == 0 {
		args = append([]string{"runuser", "-u", "postgres", "--"}, args...)
	}
	cmd := exec.CommandContext(context.Background(), args[0], args[1:]...)
	cmd.Dir = c.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		c.tb.Fatalf("%s: %v: %s", program, err, out)
	}
}

func signingKey(tb testing.TB) string {
	_, key, err := ed25519.GenerateKey(nil)
	must(tb, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	path := filepath.Join(tb.TempDir(), "signing-key.pem")
	must(tb, errors.Join(err, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600)))
	return path
}

// fleet plays the burst on three replicas. Midway one is killed for good, and
// PostgreSQL is crashed and started again. A third of the later webhooks still
// go to the dead replica.
func fleet(tb testing.TB, pulls int, settings ...string) (w *world, took time.Duration) {
	c := newCluster(tb)
	w = newWorld(tb, 3, append(settings,
		"SPECWARRANT_DATABASE_URL=postgres://load@/postgres?host="+c.dir, "SPECWARRANT_SIGNING_KEY_FILE="+signingKey(tb))...)
	burst := w.play(pulls, func() {
		w.replicas[1].kill()
		c.run("pg_ctl", "restart", "-w", "-m", "immediate", "-l", "log")
	})
	return w, burst.right().Sub(burst.start)
}

func TestFleet(t *testing.T) {
	if os.Getenv(storetest.URLVariable) == "" {
		t.Skip("the tests on PostgreSQL run where " + storetest.URLVariable + " is set")
	}
	t.Parallel()
	fleet(t, 40, "SPECWARRANT_SWEEP_INTERVAL=5s")
}

func BenchmarkFleet(b *testing.B) {
	for range b.N {
		w, took := fleet(b, 200)
		_, dropped := w.answers()
		b.ReportMetric(took.Seconds(), "right-s")
		b.ReportMetric(float64(dropped), "failed-webhooks")
		b.ReportMetric(float64(len(w.Calls())), "calls")
		b.ReportMetric(0, "ns/op")
	}
}
