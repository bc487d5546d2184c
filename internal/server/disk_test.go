package server_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"specwarrant/internal/sandbox/fixtures"
)

// A limit on the size of files fails a write as a full disk does, and needs no privilege.
func TestAFullDiskIsNotReady(t *testing.T) {
	fixtures.NeedPrograms(t, "prlimit")
	p := newSite(t).serve(t)
	limitFiles := func(bytes string) {
		must(t, exec.Command("prlimit", "--pid", fmt.Sprint(p.cmd.Process.Pid), "--fsize="+bytes+":").Run())
	}
	want := func(status int, gauge string) {
		t.Helper()
		ready, _ := p.get("/readyz")
		_, metrics := p.get("/metrics")
		if ready != status || !strings.Contains(metrics, "\nspecwarrant_database_writable "+gauge+"\n") {
			t.Errorf("/readyz gave %d, want %d and a gauge of %s in\n%s", ready, status, gauge, metrics)
		}
	}
	want(http.StatusOK, "1")
	limitFiles("1")
	want(http.StatusServiceUnavailable, "0")
	if status, _ := p.do(p.webhook(p.WebhookSecret)); status != http.StatusServiceUnavailable {
		t.Errorf("a webhook got %d", status)
	}
	limitFiles("unlimited")
	want(http.StatusOK, "1")
}
