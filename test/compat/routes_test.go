package compat

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/sirupsen/logrus"

	"specwarrant/config"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/server/setup"
)

// route is a request with no credentials, and how the release answers it.
type route struct {
	method, path string
	status       int
	holds        string
}

func TestReleasedRoutesAnswer(t *testing.T) {
	app := start(t, harness.Options{Sandbox: sandbox.Options{Dir: t.TempDir()}})
	expectRoutes(t, app.AppURL(), []route{
		{"POST", "/webhook", http.StatusUnauthorized, ""},
		{"GET", "/healthz", http.StatusOK, "ok"},
		{"GET", "/readyz", http.StatusOK, "ok"},
		{"GET", "/metrics", http.StatusOK, "specwarrant_webhook_seconds"},
		{"GET", "/.well-known/specwarrant/keys.json", http.StatusOK, `{"keys":["ed25519:`},
		{"GET", "/setup", http.StatusGone, ""},
		{"GET", "/setup/registered", http.StatusGone, ""},
	})
}

func TestReleasedSetupRoutesAnswer(t *testing.T) {
	box, err := sandbox.New(sandbox.Options{InMemory: true, Bare: true})
	check(t, err)
	defer func() { check(t, box.Close()) }()
	settings, err := config.LoadSettings([]string{
		"SPECWARRANT_GITHUB_URL=" + box.URL(), "SPECWARRANT_LISTEN=127.0.0.1:0", "SPECWARRANT_DATA=" + t.TempDir(),
	})
	check(t, err)
	page, err := setup.Open(t.Context(), settings, logrus.New())
	check(t, err)
	defer func() { check(t, page.Close()) }()
	expectRoutes(t, "http://"+page.Addr(), []route{
		{"GET", "/", http.StatusForbidden, ""},
		{"GET", "/healthz", http.StatusOK, "ok"},
		{"GET", "/readyz", http.StatusServiceUnavailable, ""},
		{"GET", "/setup", http.StatusForbidden, ""},
		{"POST", "/setup", http.StatusForbidden, ""},
		{"GET", "/setup/registered", http.StatusForbidden, ""},
	})
}

func expectRoutes(t *testing.T, base string, routes []route) {
	for _, r := range routes {
		req, err := http.NewRequestWithContext(t.Context(), r.method, base+r.path, strings.NewReader("{}"))
		check(t, err)
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("X-GitHub-Event", "ping")
		req.Header.Set("X-GitHub-Delivery", "1")
		resp, err := http.DefaultClient.Do(req)
		check(t, err)
		body, err := io.ReadAll(resp.Body)
		check(t, err)
		check(t, resp.Body.Close())
		if resp.StatusCode != r.status || !strings.Contains(string(body), r.holds) {
			t.Errorf("%s %s answers %d %.200q, want %d with %q", r.method, r.path, resp.StatusCode, body, r.status, r.holds)
		}
	}
}
