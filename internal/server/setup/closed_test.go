package setup

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"specwarrant/internal/github"
)

func TestAClosedSetupShowsTheStepThatIsLeft(t *testing.T) {
	v := newVisitor(t)
	back := v.create("acme")
	v.ask(200, "GET", back, nil)
	done, err := v.page.Wait(t.Context())
	must(t, err)
	settings, err := WithCredentials(v.settings)
	must(t, err)
	app, err := github.New(github.Config{
		URL: settings.GitHubURL, AppID: settings.AppID, PrivateKey: []byte(settings.PrivateKey), Log: v.page.log,
	})
	must(t, err)
	defer app.Close()
	serve := func() string {
		server := httptest.NewServer(Closed(app, settings, v.page.log))
		t.Cleanup(server.Close)
		return server.URL
	}
	shows := func(status int, address string, wants ...string) {
		t.Helper()
		body := v.ask(status, "GET", address, nil).body
		for _, want := range wants {
			if !strings.Contains(body, want) {
				t.Errorf("%s lacks %q:\n%s", address, want, body)
			}
		}
		for _, secret := range []string{settings.WebhookSecret, settings.ClientSecret, settings.Data} {
			if strings.Contains(body, secret) {
				t.Errorf("%s tells %q", address, secret)
			}
		}
	}

	own := serve()
	toInstall := []string{`"step">Install`, `href="` + done.InstallURL + `"`, "Is acme the wrong account?", FileName}
	shows(410, own+"/setup", toInstall...)
	shows(410, own+"/setup/registered?code=spent", toInstall...)
	shows(200, own+"/setup/installed?installation_id=1&setup_action=install", toInstall...)

	if next := v.ask(302, "POST", done.InstallURL, url.Values{}).location; !strings.HasPrefix(next, v.page.LocalURL()+"/setup/installed?") {
		t.Errorf("an installation leads to %s", next)
	}
	toProtect := []string{`"step">Protect`, "specwarrant init", "specwarrant protect acme/REPO", `href="/">Open the inbox`, done.InstallURL}
	shows(200, own+"/setup/installed", toProtect...)

	var calls atomic.Int64
	v.beforeAPI.Store(new(func(w http.ResponseWriter) bool { calls.Add(1); w.WriteHeader(http.StatusUnauthorized); return true }))
	shows(410, own+"/setup/registered", toProtect...)
	if calls.Load() != 0 {
		t.Errorf("a visit to an installed App's page made %d calls", calls.Load())
	}
	shows(410, serve()+"/setup", "Setup is closed", "specwarrant doctor")

	v.beforeAPI.Store(nil)
	settings.ClientID = ""
	shows(200, serve()+"/setup/installed", "The pages are off", "SPECWARRANT_CLIENT_SECRET")
}
