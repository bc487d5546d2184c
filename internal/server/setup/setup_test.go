package setup

import (
	"context"
	"encoding/json"
	"errors"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sirupsen/logrus"

	"specwarrant/config"
	"specwarrant/internal/sandbox"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// visitor is a browser on a setup page, whose GitHub is a bare sandbox.
type visitor struct {
	t        *testing.T
	page     *Page
	settings config.Settings
	client   *http.Client
	// beforeAPI, if set, sees each call to GitHub's API, and may answer it.
	beforeAPI atomic.Pointer[func(http.ResponseWriter) (answered bool)]
}

func newVisitor(t *testing.T, environ ...string) *visitor {
	t.Helper()
	box, err := sandbox.New(sandbox.Options{InMemory: true, Bare: true})
	must(t, err)
	t.Cleanup(func() { must(t, box.Close()) })
	v := &visitor{t: t}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hook := v.beforeAPI.Load(); hook == nil || !strings.HasPrefix(r.URL.Path, "/api/") || !(*hook)(w) {
			box.Handler().ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	v.settings, err = config.LoadSettings(append([]string{
		"SPECWARRANT_GITHUB_URL=" + front.URL, "SPECWARRANT_LISTEN=127.0.0.1:0", "SPECWARRANT_DATA=" + t.TempDir(),
	}, environ...))
	must(t, err)
	log := logrus.New()
	log.SetOutput(t.Output())
	v.page, err = Open(t.Context(), v.settings, log)
	must(t, err)
	t.Cleanup(func() { must(t, v.page.Close()) })
	v.forgetCookies()
	return v
}

// forgetCookies starts a new browser. It follows no redirect, so no request leaves this machine.
func (v *visitor) forgetCookies() {
	jar, err := cookiejar.New(nil)
	must(v.t, err)
	v.client = &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

type reply struct{ body, location string }

func (v *visitor) ask(status int, method, address string, form url.Values, headers ...string) reply {
	v.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = v.page.LocalURL() + address
	}
	req, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(form.Encode()))
	must(v.t, err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	resp, err := v.client.Do(req)
	must(v.t, err)
	body, err := io.ReadAll(resp.Body)
	must(v.t, errors.Join(err, resp.Body.Close()))
	if resp.StatusCode != status {
		v.t.Fatalf("%s %s gave %d, want %d:\n%s", method, address, resp.StatusCode, status, body)
	}
	return reply{string(body), resp.Header.Get("Location")}
}

func (v *visitor) form(headers ...string) (body, manifest string) {
	v.t.Helper()
	body = v.ask(200, "GET", "/setup?token="+v.page.token, nil, headers...).body
	return body, html.UnescapeString(regexp.MustCompile(`name="manifest" value="([^"]*)"`).FindStringSubmatch(body)[1])
}

// create has GitHub make the App, and returns the address that GitHub sends the browser back to.
func (v *visitor) create(organization string) string {
	v.t.Helper()
	_, manifest := v.form()
	form := url.Values{"manifest": {manifest}, "organization": {organization}, "confirm": {"1"}}
	return v.ask(302, "POST", v.ask(307, "POST", "/setup", form).location, form).location
}

func (v *visitor) wantStored() {
	v.t.Helper()
	done, err := v.page.Wait(v.t.Context())
	must(v.t, err)
	got, err := WithCredentials(v.settings)
	must(v.t, err)
	if got.AppID == 0 || !strings.Contains(got.PrivateKey, "PRIVATE KEY") || got.WebhookSecret == "" {
		v.t.Errorf("stored App %d, with a key of %d bytes and a secret of %d", got.AppID, len(got.PrivateKey), len(got.WebhookSecret))
	}
	if got.ClientID == "" || got.ClientSecret == "" {
		v.t.Errorf("stored the client id %q, and a client secret of %d bytes", got.ClientID, len(got.ClientSecret))
	}
	info, err := os.Stat(done.File)
	must(v.t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		v.t.Errorf("the file has mode %v", info.Mode())
	}
}

func TestRegistersOnEitherKindOfAccount(t *testing.T) {
	for owner, organization := range map[string]string{"owner": "", "acme": " @acme "} {
		v := newVisitor(t)
		if body := v.ask(200, "GET", v.create(organization), nil).body; !strings.Contains(body, "Install on "+owner) {
			t.Errorf("%q gave:\n%s", organization, body)
		}
		v.wantStored()
	}
}

func TestNothingWorksWithoutTheToken(t *testing.T) {
	v := newVisitor(t)
	v.ask(200, "GET", "/healthz", nil)
	v.ask(503, "GET", "/readyz", nil)
	v.ask(503, "POST", "/webhook", nil)
	v.ask(403, "POST", "/setup", nil)
	v.ask(403, "HEAD", v.page.Link(), nil)
	for _, path := range []string{"/", "/setup", "/setup?token=", "/setup?token=WRONG", "/setup/registered?code=x&state="} {
		if body := v.ask(403, "GET", path, nil).body; strings.Contains(body, v.page.token) || strings.Contains(body, v.page.state) {
			t.Errorf("%s tells a secret", path)
		}
	}

	back := v.create("acme")
	v.ask(403, "POST", "/setup", nil, "Sec-Fetch-Site: same-site")
	v.ask(403, "GET", strings.Replace(back, v.page.state, v.page.token, 1), nil)
	v.forgetCookies()
	v.ask(403, "GET", v.page.Link(), nil)
	v.ask(200, "GET", back, nil)
	v.ask(403, "GET", back, nil)
	v.wantStored()
}

func TestAFailedExchangeCanBeTriedAgain(t *testing.T) {
	v := newVisitor(t)
	back := v.create("acme")
	v.ask(502, "GET", strings.Replace(back, "code=", "code=old", 1), nil)
	v.beforeAPI.Store(new(func(w http.ResponseWriter) bool { w.WriteHeader(http.StatusBadGateway); return true }))
	if body := v.ask(502, "GET", back, nil).body; !strings.Contains(body, "Reload") || strings.Contains(body, "app-manifests") {
		t.Errorf("the page says:\n%s", body)
	}
	v.beforeAPI.Store(nil)
	v.ask(200, "GET", back, nil)
	v.wantStored()
}

func TestCredentialsOutliveAFailedWrite(t *testing.T) {
	v := newVisitor(t)
	back := v.create("acme")
	path := filepath.Join(v.settings.Data, FileName)
	must(t, os.WriteFile(path, []byte("another App's"), 0o600))
	if body := v.ask(500, "GET", back, nil).body; !strings.Contains(body, "PRIVATE KEY") {
		t.Errorf("the page offers no copy:\n%s", body)
	}
	v.forgetCookies()
	if strings.Contains(v.ask(500, "GET", back, nil).body, "PRIVATE KEY") {
		t.Error("another browser is shown the key")
	}
	if kept, err := os.ReadFile(path); string(kept) != "another App's" {
		t.Errorf("the file that was there holds %q, %v", kept, err)
	}
	must(t, os.Remove(path))
	v.ask(200, "GET", back, nil)
	v.wantStored()
}

func TestAStopWaitsForTheExchange(t *testing.T) {
	v := newVisitor(t)
	back := v.create("acme")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	v.beforeAPI.Store(new(func(http.ResponseWriter) bool { stop(); return false }))
	go func() {
		// The browser leaves at the same moment as the server is stopped.
		if req, err := http.NewRequestWithContext(ctx, http.MethodGet, back, nil); err == nil {
			if resp, err := v.client.Do(req); err == nil {
				_ = resp.Body.Close()
			}
		}
	}()
	done, err := v.page.Wait(ctx)
	must(t, err)
	if stored, err := load(done.File); err != nil || stored.PrivateKey == "" {
		t.Errorf("nothing is stored: %v", err)
	}
}

func TestAddresses(t *testing.T) {
	const public, warning = "https://gate.example.com/sw", "GitHub cannot reach"
	proxied := []string{"X-Forwarded-Host: gate.example.com", "X-Forwarded-Proto: https"}
	for _, c := range []struct {
		github, public string
		headers        []string
		// OWN stands for the address that the page listens on.
		hook, back string
		warned     bool
	}{
		{"https://github.com", "", nil, "OWN", "OWN", true},
		{"https://github.com", "", proxied, "https://gate.example.com", "https://gate.example.com", false},
		{"https://github.com", public + "/", nil, public, "OWN", false},
		{"https://github.com", public, proxied, public, public, false},
		{"https://acme.ghe.com", "http://10.0.0.7", nil, "http://10.0.0.7", "OWN", true},
		{"https://git.example.com", "http://10.0.0.7", nil, "http://10.0.0.7", "OWN", false},
		{"https://git.example.com", "", nil, "OWN", "OWN", true},
		{"http://127.0.0.1:7700", "", nil, "OWN", "OWN", false},
	} {
		v := newVisitor(t, "SPECWARRANT_GITHUB_URL="+c.github, "SPECWARRANT_PUBLIC_URL="+c.public)
		body, encoded := v.form(c.headers...)
		var m manifest
		must(t, json.Unmarshal([]byte(strings.ReplaceAll(encoded, v.page.LocalURL(), "OWN")), &m))
		if m.Hook.URL != c.hook+"/webhook" || m.RedirectURL != c.back+"/setup/registered" || strings.Contains(body, warning) != c.warned {
			t.Errorf("%+v: hook %s, back to %s, warned %v", c, m.Hook.URL, m.RedirectURL, !c.warned)
		}
		if m.SetupURL != c.back+"/setup/installed" || !slices.Equal(m.CallbackURLs, []string{c.hook + "/sign-in/callback"}) {
			t.Errorf("%+v: an installation leads to %s, and a sign-in to %v", c, m.SetupURL, m.CallbackURLs)
		}
		if m.Permissions["checks"] != "write" || len(m.Events) == 0 || m.Public || !m.Hook.Active {
			t.Errorf("the manifest is %s", encoded)
		}
		to := v.ask(307, "POST", "/setup", url.Values{"organization": {"acme"}}, "Cookie: "+cookieName+"="+v.page.session).location
		if want := c.github + "/organizations/acme/settings/apps/new?state=" + v.page.state; to != want {
			t.Errorf("sent to %s, want %s", to, want)
		}
	}
}
