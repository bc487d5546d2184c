package web_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	logtest "github.com/sirupsen/logrus/hooks/test"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
)

// pages are the addresses that need a session.
var pages = []string{"/", "/repos", "/repos/acme/shop", "/repos/acme/shop/pull/1"}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func get(t *testing.T, client *http.Client, address, token string) (status int, body string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	ok(t, err)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := client.Do(req)
	ok(t, err)
	text, err := io.ReadAll(resp.Body)
	ok(t, err)
	ok(t, resp.Body.Close())
	return resp.StatusCode, string(text)
}

// start returns an App that has judged one pull request, and will make no sweep.
func start(t *testing.T) (*harness.Harness, *logtest.Hook) {
	t.Helper()
	log, hook := logtest.NewNullLogger()
	app, err := harness.Start(t.Context(), harness.Options{
		Sandbox: sandbox.Options{Dir: t.TempDir(), InMemory: true, Log: log}, Environ: []string{"SPECWARRANT_SWEEP_INTERVAL=1h"},
	})
	ok(t, err)
	t.Cleanup(func() { ok(t, app.Close()) })
	agent := user.New(app.URL(), "agent")
	_, err = agent.Write(t.Context(), "hello", map[string]string{"hello.go": "package hello\n"})
	ok(t, err)
	ok(t, agent.Do(t.Context(), http.MethodPost, "pulls", []byte(`{"title": "Say hello", "head": "hello", "base": "main"}`), nil))
	ok(t, app.Settle(t.Context()))
	return app, hook
}

func TestEveryPageNeedsASessionAndSpendsNoneOfTheAppsQuota(t *testing.T) {
	app, _ := start(t)
	// A session outlasts a restart, which also empties the caches that could hide a call.
	browser, err := app.SignIn(t.Context(), "owner")
	ok(t, err)
	restart(t, app)
	app.ResetCalls()
	for _, path := range pages {
		if _, body := get(t, http.DefaultClient, app.AppURL()+path, ""); !strings.Contains(body, "Sign in with GitHub") {
			t.Errorf("%s shows a stranger:\n%s", path, body)
		}
		if status, body := get(t, browser, app.AppURL()+path, ""); status != http.StatusOK || !strings.Contains(body, "acme/shop") {
			t.Errorf("%s answers %d:\n%s", path, status, body)
		}
	}
	for token, want := range map[string]int{"": http.StatusUnauthorized, "dev": http.StatusOK} {
		if status, body := get(t, browser, app.AppURL()+"/api/inbox", token); status != want {
			t.Errorf("the token %q gets %d: %s", token, status, body)
		}
	}
	if calls := app.Calls(); len(calls) > 0 {
		t.Errorf("the App called GitHub: %v", calls)
	}
}

func TestAnInstallationThatIsRestoredShowsAtOnce(t *testing.T) {
	app, _ := start(t)
	restart(t, app) // which lists the repositories, so the next list is minutes away
	for _, suspended := range []bool{true, false} {
		change := fmt.Appendf(nil, `{"suspended": %v}`, suspended)
		ok(t, user.New(app.URL(), "owner").Do(t.Context(), http.MethodPost, "/_sandbox/suspend", change, nil))
		ok(t, app.Settle(t.Context()))
		if _, body := get(t, http.DefaultClient, app.AppURL()+"/api/inbox", "owner"); strings.Contains(body, "Say hello") == suspended {
			t.Errorf("with suspended = %v the inbox is %s", suspended, body)
		}
	}
}

func TestALinkOutlastsARenameOnlyForThoseWhoCanRead(t *testing.T) {
	app, _ := start(t)
	owner := user.New(app.URL(), "owner")
	ok(t, owner.Do(t.Context(), http.MethodDelete, "collaborators/outsider", nil, nil))
	ok(t, owner.Do(t.Context(), http.MethodPatch, "", []byte(`{"name": "market", "private": true}`), nil))
	ok(t, app.Settle(t.Context()))
	reader, err := app.SignIn(t.Context(), "dev")
	ok(t, err)
	stranger, err := app.SignIn(t.Context(), "outsider")
	ok(t, err)
	_, absent := get(t, stranger, app.AppURL()+"/repos/acme/nothing", "")
	for path, want := range map[string]string{"": "Specs of acme/market", "/pull/1": "Say hello", "?state=fine": "no such state"} {
		if _, body := get(t, reader, app.AppURL()+"/repos/acme/shop"+path, ""); !strings.Contains(body, want) {
			t.Errorf("%q lacks %q:\n%s", path, want, body)
		}
		if status, body := get(t, stranger, app.AppURL()+"/repos/acme/shop"+path, ""); status != http.StatusNotFound || body != absent {
			t.Errorf("%q answers a stranger %d:\n%s", path, status, body)
		}
	}
}

// restart returns once the App has made the search for missed events with which it starts.
func restart(t *testing.T, app *harness.Harness) {
	t.Helper()
	ok(t, app.StopApp())
	app.ResetCalls()
	ok(t, app.StartApp(t.Context()))
	searching := func(c sandbox.Call) bool { return strings.HasSuffix(c.Path, "/app/hook/deliveries") }
	for end := time.Now().Add(time.Minute); !slices.ContainsFunc(app.Calls(), searching); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("the App did not look for missed events")
		}
	}
	ok(t, app.Settle(t.Context()))
}

func TestWithoutAClientSecretThePagesSayHowToTurnThemOn(t *testing.T) {
	app, log := start(t)
	secret := app.Settings.ClientSecret
	for _, c := range []struct{ secret, public, advice string }{
		{"", "", "https://THIS-SERVER/sign-in/callback and generate a client secret. Then set SPECWARRANT_CLIENT_ID"},
		{"", "https://pages.example/", "https://pages.example/sign-in/callback"},
		{secret, "https://pages.example/specwarrant", "cannot be served under a path"},
	} {
		ok(t, app.StopApp())
		log.Reset()
		app.Settings.ClientSecret, app.Settings.PublicURL = c.secret, c.public
		ok(t, app.StartApp(t.Context()))
		for _, path := range append([]string{"/api/inbox", "/sign-in/start"}, pages...) {
			status, body := get(t, http.DefaultClient, app.AppURL()+path, "dev")
			if status != http.StatusNotFound || !strings.Contains(body, c.advice) {
				t.Errorf("%s answers %d:\n%s", path, status, body)
			}
		}
		lines := 0
		for _, entry := range log.AllEntries() {
			lines += strings.Count(entry.Message, c.advice)
		}
		if status, _ := get(t, http.DefaultClient, app.AppURL()+"/readyz", ""); status != http.StatusOK || lines != 1 {
			t.Errorf("/readyz answers %d, and %d log lines have %q", status, lines, c.advice)
		}
	}
}
