package mirror_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"specwarrant/internal/server/mirror"
)

const (
	secret = "whsec_c3BlY3dhcnJhbnQtdGVzdC1zZWNyZXQtMzItYnl0ZXM="
	token  = "tracker-token-0123456789"
)

func transition(id, kind, state string) mirror.Transition {
	return mirror.Transition{
		ID: id, Repo: "acme/shop", PR: 7, Claim: "refunds", Kind: kind, State: state, Actor: "owner",
		At: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
	}
}

func newMirror(t *testing.T, c mirror.Config) *mirror.Mirror {
	t.Helper()
	m, err := mirror.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func serve(t *testing.T, h http.HandlerFunc) *httptest.Server {
	t.Helper()
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s
}

func TestWebhookVerifiesAndKeepsItsIDOnRetry(t *testing.T) {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	want := transition("t1", "warrant", "implementing")
	var attempts atomic.Int32
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			t.Error(err)
		}
		if err := verifier.Verify(body, r.Header); err != nil {
			t.Error(err)
		}
		var got mirror.Payload
		if err := json.Unmarshal(body, &got); err != nil || got.Data != want || got.Type != "specwarrant.warrant" {
			t.Errorf("body %s: %v", body, err)
		}
		if id := r.Header.Get("Webhook-Id"); id != "t1" {
			t.Errorf("webhook-id = %q", id)
		}
		if attempts.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	m := newMirror(t, mirror.Config{WebhookURL: s.URL, WebhookSecret: secret})
	if err := m.Send(t.Context(), mirror.Webhook, want); err == nil || !strings.Contains(err.Error(), "503") {
		t.Errorf("first attempt: %v", err)
	}
	if err := m.Send(t.Context(), mirror.Webhook, want); err != nil || attempts.Load() != 2 {
		t.Errorf("second attempt: %v, after %d", err, attempts.Load())
	}
}

func TestRedirectsAreNotFollowedAndErrorsHideURLs(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	redirect := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	})
	drop := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for _, s := range []*httptest.Server{redirect, drop} {
		url := s.URL + "/hooks/private-part"
		m := newMirror(t, mirror.Config{WebhookURL: url, WebhookSecret: secret, MCPURL: url, MCPToken: token})
		for _, target := range []string{mirror.Webhook, mirror.MCP} {
			err := m.Send(t.Context(), target, transition("t1", "warrant", "implementing"))
			if err == nil || strings.Contains(err.Error(), "private-part") {
				t.Errorf("%s: %v", target, err)
			}
		}
	}
}

func TestSettings(t *testing.T) {
	url := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("something was sent") }).URL
	for want, c := range map[string]mirror.Config{
		"needs a secret":         {WebhookURL: url},
		"in base64":              {WebhookURL: url, WebhookSecret: "not base64!"},
		"webhook must start":     {WebhookURL: "hooks", WebhookSecret: secret},
		"MCP tracker must start": {MCPURL: "tracker"},
	} {
		if _, err := mirror.New(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", c, err, want)
		}
	}
	m := newMirror(t, mirror.Config{MCPURL: url})
	if got := m.Targets(); !slices.Equal(got, []string{mirror.MCP}) {
		t.Errorf("targets = %v", got)
	}
	if err := m.Send(t.Context(), mirror.Webhook, transition("t1", "end", "ended")); err != nil {
		t.Errorf("a target that is off: %v", err)
	}
	if err := m.Send(t.Context(), mirror.MCP, mirror.Transition{ID: "t2", Kind: "pause", State: "paused"}); err != nil {
		t.Errorf("a scope with no claim: %v", err)
	}
}
