package server_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"specwarrant/internal/record/warrant"
	"specwarrant/internal/server"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

func needsUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs signals and file modes")
	}
}

func (p *process) keys() []string {
	p.t.Helper()
	_, body := p.get(server.KeysPath)
	var answer struct{ Keys []string }
	must(p.t, json.Unmarshal([]byte(body), &answer))
	return answer.Keys
}

func (p *process) kept(guid string) bool {
	p.t.Helper()
	seen, err := storetest.Open(p.t, store.Config{Dir: p.data, ReadOnly: true}).Seen(p.t.Context(), []string{guid})
	must(p.t, err)
	return seen[guid]
}

func TestRoutes(t *testing.T) {
	p := newSite(t).serve(t, "LOG_LEVEL=trace")
	for path, want := range map[string]int{
		"/healthz": 200, "/readyz": 200, "/metrics": 200, server.KeysPath: 200, "/webhook": 405, "/debug/pprof/": 404,
	} {
		if got, _ := p.get(path); got != want {
			t.Errorf("GET %s: status %d, want %d", path, got, want)
		}
	}
	for secret, want := range map[string]int{p.WebhookSecret: 202, "wrong": 401} {
		if got, _ := p.do(p.webhook(secret)); got != want {
			t.Errorf("webhook: status %d, want %d", got, want)
		}
	}
	_, metrics := p.get("/metrics")
	for _, want := range []string{
		`specwarrant_webhook_seconds_count{code="202"} 1`, `specwarrant_webhook_seconds_count{code="401"} 1`,
		`specwarrant_queue_depth{kind="pull",state="queued"} 0`, `specwarrant_github_calls_total{api="rest",status="200"}`,
	} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}

	p.kill()
	log := p.log.String()
	if !regexp.MustCompile(`"delivery":"guid".*"msg":"refused a webhook"`).MatchString(log) || strings.Contains(log, p.WebhookSecret) {
		t.Errorf("the log must name the refused delivery, and no secret:\n%s", log)
	}
}

func TestTheSigningKeyIsPrivateAndLasts(t *testing.T) {
	needsUnix(t)
	s := newSite(t)
	first := s.serve(t)
	served := first.keys()
	files, err := filepath.Glob(filepath.Join(s.data, "*"))
	must(t, err)
	if !slices.Contains(files, filepath.Join(s.data, "signing-key-1.pem")) {
		t.Errorf("no key among %v", files)
	}
	for _, file := range append(files, s.data) {
		info, err := os.Stat(file)
		must(t, err)
		mode := info.Mode().Perm()
		privateFolder := info.IsDir() && mode == 0o700
		if mode != 0o600 && !privateFolder {
			t.Errorf("%s has mode %o", file, mode)
		}
	}
	first.kill()

	ring, err := warrant.Load(s.data)
	must(t, err)
	if again := s.serve(t).keys(); !slices.Equal(served, ring.Public()) || !slices.Equal(served, again) {
		t.Errorf("served %v and then %v, and the folder has %v", served, again, ring.Public())
	}
}

func TestAnAcknowledgedEventOutlivesAKillWhileGitHubIsDown(t *testing.T) {
	p := newSite(t).serve(t, "GITHUB_URL="+answering(t, http.StatusBadGateway).URL)
	ready, _ := p.get("/readyz")
	status, _ := p.do(p.webhook(p.WebhookSecret))
	p.kill()
	if kept := p.kept("guid"); ready != http.StatusOK || status != http.StatusAccepted || !kept {
		t.Errorf("/readyz %d, webhook %d, kept %t", ready, status, kept)
	}
}

func TestSIGTERMFinishesTheWebhookUnderWay(t *testing.T) {
	needsUnix(t)
	p := newSite(t).serve(t)
	conn, err := net.Dial("tcp", p.address)
	must(t, err)
	defer func() { _ = conn.Close() }()
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	answers := bufio.NewReader(conn)
	send := func(part string, want int) {
		t.Helper()
		_, err := io.WriteString(conn, part)
		must(t, err)
		resp, err := http.ReadResponse(answers, nil)
		must(t, err)
		must(t, resp.Body.Close())
		if resp.StatusCode != want {
			t.Fatalf("status %d, want %d", resp.StatusCode, want)
		}
	}
	req := p.webhook(p.WebhookSecret)
	req.Header.Set("Expect", "100-continue")
	var wire strings.Builder
	must(t, req.Write(&wire))

	send(strings.TrimSuffix(wire.String(), payload), http.StatusContinue)
	must(t, p.cmd.Process.Signal(syscall.SIGTERM))
	eventually(t, "the server takes no new connection", func() bool {
		probe, err := net.Dial("tcp", p.address)
		return err != nil || probe.Close() != nil
	})
	send(payload, http.StatusAccepted)

	<-p.exited
	if code, log := p.cmd.ProcessState.ExitCode(), p.log.String(); code != 0 || strings.Contains(log, `"level":"error"`) {
		t.Errorf("exit code %d:\n%s", code, log)
	}
	if !p.kept("guid") {
		t.Error("the event was lost")
	}
}

func TestWithoutItsDatabaseTheServerIsAliveButNotReady(t *testing.T) {
	database := storetest.PostgresURL(t)
	p := newSite(t).serve(t, "DATABASE_URL="+database, "SIGNING_KEY_FILE="+writeFile(t, newSigningKey(t)))
	u, err := url.Parse(database)
	must(t, err)
	admin, err := pgx.Connect(t.Context(), os.Getenv(storetest.URLVariable))
	must(t, err)
	defer func() { must(t, admin.Close(t.Context())) }()
	run := func(statement string) {
		t.Helper()
		_, err := admin.Exec(t.Context(), strings.ReplaceAll(statement, "NAME", u.Path[1:]))
		must(t, err)
	}
	accepts := func() bool {
		status, _ := p.do(p.webhook(p.WebhookSecret))
		return status == http.StatusAccepted
	}

	run(`ALTER DATABASE NAME ALLOW_CONNECTIONS false`)
	run(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = 'NAME'`)
	alive, _ := p.get("/healthz")
	ready, _ := p.get("/readyz")
	if accepted := accepts(); alive != http.StatusOK || ready != http.StatusServiceUnavailable || accepted {
		t.Errorf("/healthz %d, /readyz %d, webhook accepted %t", alive, ready, accepted)
	}
	// The alert for a lost database rests on this.
	_, metrics := p.get("/metrics")
	if strings.Contains(metrics, "specwarrant_queue_depth") || !strings.Contains(metrics, "specwarrant_webhook_seconds") {
		t.Errorf("want every metric but the queue's:\n%s", metrics)
	}

	run(`ALTER DATABASE NAME ALLOW_CONNECTIONS true`)
	eventually(t, "the server is ready again", func() bool {
		ready, _ := p.get("/readyz")
		return ready == http.StatusOK && accepts()
	})
}
