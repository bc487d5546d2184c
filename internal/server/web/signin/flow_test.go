package signin

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

const toSignIn = `href="/sign-in"`

func TestSigningInLeadsBackToThePage(t *testing.T) {
	s := newSite(t)
	s.conforms()
	b, page := s.browser(), "/repos/acme/shop?team=a%2Fb&page=2"
	s.expect(b.get(s.url+b.get(s.url+page).location()), http.StatusOK, "Sign in with GitHub", startPath+"?return="+url.QueryEscape(page))
	// A second tab starts before the first is done.
	first, second := b.consent(s, page, "login=owner"), b.consent(s, "/other", "login=owner")
	if to, other := b.get(first).location(), b.get(second).location(); to != page || other != "/other" {
		t.Errorf("the tabs came back to %q and %q", to, other)
	}
	s.expect(b.get(s.url+page), http.StatusOK, "owner in [acme/leads] reads [acme/shop]")
}

func TestTheReturnAddressIsLocal(t *testing.T) {
	s := newSite(t)
	for _, address := range []string{
		"", "https://other.example/", "//other.example", `/\other.example`, "/\t/other.example", `/a/../\other.example`,
		"javascript:alert(1)", "repos", "/a\r\nSet-Cookie: a=b", "/" + strings.Repeat("a", maxReturn),
	} {
		b := s.browser()
		if to := b.get(b.consent(s, address, "login=dev")).location(); to != "/" {
			t.Errorf("%.40q leads to %q", address, to)
		}
	}
}

func TestASignInThatFailsSaysWhyAndGivesNoSession(t *testing.T) {
	s := newSite(t)
	fails := func(b browser, callback string, status int, title string) {
		t.Helper()
		s.expect(b.get(callback), status, title, "Sign in again", startPath)
		s.expect(b.get(s.url), http.StatusSeeOther, toSignIn)
	}
	const stale = "no longer valid"
	b, other := s.browser(), s.browser()
	fails(b, b.consent(s, "/", "cancel=1"), http.StatusForbidden, "You did not authorize")
	fails(b, s.url+CallbackPath, http.StatusBadRequest, stale)

	// Another browser's callback is worth nothing, whether or not this one has begun a sign-in.
	foreign, err := url.Parse(other.consent(s, "/", "login=dev"))
	ok(t, err)
	fails(b, foreign.String(), http.StatusBadRequest, stale)
	own, err := url.Parse(b.consent(s, "/", "login=owner"))
	ok(t, err)
	fails(b, foreign.String(), http.StatusBadRequest, stale)
	// Nor is its code under this browser's state, thanks to PKCE.
	own.RawQuery = url.Values{"state": {own.Query().Get("state")}, "code": {foreign.Query().Get("code")}}.Encode()
	fails(b, own.String(), http.StatusBadRequest, stale)

	s.box.SetFaults(sandbox.Faults{ErrorRate: 1})
	fails(b, b.consent(s, "/", "login=dev"), http.StatusBadGateway, "GitHub did not complete")

	s = newSite(t, "SPECWARRANT_CLIENT_SECRET=not-the-secret")
	fails(b, b.consent(s, "/", "login=dev"), http.StatusInternalServerError, "SPECWARRANT_CLIENT_SECRET")
	if log := s.logged(); !strings.Contains(log, "incorrect_client_credentials") || strings.Contains(log, "not-the-secret") {
		t.Errorf("the log is %s", log)
	}
}

func TestAReplyThatRepeatsTheSecretStaysOutOfTheLog(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "blocked: "+r.FormValue("client_secret"), http.StatusForbidden)
	}))
	defer proxy.Close()
	s := newSite(t, "SPECWARRANT_GITHUB_URL="+proxy.URL)
	b := s.browser()
	authorize, err := url.Parse(b.get(s.url + startPath).location())
	ok(t, err)
	s.expect(b.get(s.url+CallbackPath+"?code=1&state="+authorize.Query().Get("state")), http.StatusBadGateway, "Sign in again")
	if log := s.logged(); !strings.Contains(log, "status 403") || strings.Contains(log, s.settings.ClientSecret) {
		t.Errorf("the log is %s", log)
	}
}

func TestCookiesAndTheCallbackFollowTheServersAddress(t *testing.T) {
	for _, c := range []struct {
		public, proto, callback string
		secure                  bool
	}{
		{"", "http", "", false},
		{"", "https", "", true},
		{"https://pages.example/", "http", "https://pages.example/sign-in/callback", true},
	} {
		s := newSite(t, "SPECWARRANT_PUBLIC_URL="+c.public)
		s.box.SetCallbacks("https://pages.example/sign-in/callback")
		b := s.browser()
		b.client.Jar = nil
		cookieOf := func(a answer) string {
			lines := a.header.Values("Set-Cookie")
			cookie, err := http.ParseSetCookie(lines[len(lines)-1])
			ok(t, err)
			hostOnly := strings.HasPrefix(cookie.Name, "__Host-")
			if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure != c.secure || hostOnly != c.secure ||
				cookie.MaxAge <= 0 || cookie.MaxAge > 8*60*60+1 {
				t.Errorf("%+v gives the cookie %s", c, cookie)
			}
			return cookie.Name + "=" + cookie.Value
		}
		started := b.get(s.url+startPath, "X-Forwarded-Proto", c.proto)
		authorize, err := url.Parse(started.location())
		ok(t, err)
		if got := authorize.Query().Get("redirect_uri"); got != c.callback {
			t.Errorf("%+v asks for the callback %q", c, got)
		}
		_, query, _ := strings.Cut(b.send(http.MethodPost, started.location(), "login=dev").location(), "?")
		session := cookieOf(b.get(s.url+CallbackPath+"?"+query, "X-Forwarded-Proto", c.proto, "Cookie", cookieOf(started)))
		s.expect(b.get(s.url, "X-Forwarded-Proto", c.proto, "Cookie", session), http.StatusOK, "dev in")
	}
}

func TestASessionSpansReplicasAndEndsOnAll(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		one := newSiteOn(t, cfg)
		two := one
		if cfg.DatabaseURL != "" {
			two.db = storetest.Open(t, cfg)
		}
		two = two.replica()
		// Cookies ignore ports, so the browser takes both for one host.
		b := one.browser()
		one.expect(b.get(b.consent(two, "/", "login=dev")), http.StatusSeeOther, `href="/"`)
		cookie := b.cookie(one)
		one.expect(b.send(http.MethodPost, one.url+"/sign-out", "", "Sec-Fetch-Site", "cross-site"), http.StatusForbidden, "cross-origin")
		for _, s := range []site{one, two} {
			s.expect(b.get(s.url), http.StatusOK, "dev in")
		}
		if to := b.send(http.MethodPost, one.url+"/sign-out", "").location(); to != signInPath {
			t.Errorf("signing out leads to %q", to)
		}
		for _, s := range []site{one, two} {
			s.expect(s.browser().get(s.url, "Cookie", cookie), http.StatusSeeOther, toSignIn)
		}
	})
}

func TestSigningInAgainEndsTheEarlierSession(t *testing.T) {
	s := newSite(t)
	b := s.signIn("dev")
	earlier := b.cookie(s)
	b.get(b.consent(s, "/", "login=owner"))
	s.expect(b.get(s.url), http.StatusOK, "owner in")
	s.expect(s.browser().get(s.url, "Cookie", earlier), http.StatusSeeOther, toSignIn)
}

func TestTheServerEndsASessionWithItsToken(t *testing.T) {
	s := newSite(t)
	s.box.SetFaults(sandbox.Faults{UserTokenSeconds: 3})
	// This browser keeps the cookie past its expiry, and the server remembers GitHub's answer for longer.
	cookie := s.signIn("dev").cookie(s)
	b := s.browser()
	address, err := url.Parse(s.url)
	ok(t, err)
	cookies, err := http.ParseCookie(cookie)
	ok(t, err)
	b.client.Jar.SetCookies(address, cookies)
	s.expect(b.get(s.url), http.StatusOK, "dev in")
	s.await(b, http.StatusSeeOther, toSignIn)
}

func TestNeitherTheDatabaseNorTheLogHoldsASecret(t *testing.T) {
	dir := t.TempDir()
	s := newSiteOn(t, store.Config{Dir: dir})
	b := s.signIn("dev")
	s.expect(b.get(s.url), http.StatusOK, "dev in")
	s.expect(s.bearer("github_pat_owner"), http.StatusOK, "owner in")
	backup := filepath.Join(t.TempDir(), "backup")
	ok(t, store.Snapshot(t.Context(), dir, backup))
	data, err := os.ReadFile(backup)
	ok(t, err)
	name, cookie, _ := strings.Cut(b.cookie(s), "=")
	id, _, err := derive(cookie)
	ok(t, err)
	if !bytes.Contains(data, []byte(id)) {
		t.Fatal("the backup lacks the session's row")
	}
	for _, secret := range []string{cookie, s.token.Load().(string), "github_pat_owner", s.settings.ClientSecret} {
		if bytes.Contains(data, []byte(secret)) || strings.Contains(s.logged(), secret) {
			t.Errorf("%s is in the backup or the log", secret)
		}
	}
	s.expect(s.browser().get(s.url, "Cookie", name+"="+id), http.StatusSeeOther, toSignIn)
}
