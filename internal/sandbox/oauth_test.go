package sandbox_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const callback = "https://app.example/back"

func (w *world) postForm(path string, form url.Values) *httptest.ResponseRecorder {
	req := httptest.NewRequestWithContext(w.t.Context(), http.MethodPost, path, strings.NewReader(form.Encode()))
	req.Header.Set("Accept", "application/json")
	reply := httptest.NewRecorder()
	w.Handler().ServeHTTP(reply, req)
	return reply
}

func (w *world) consent(login, query string) *httptest.ResponseRecorder {
	return w.postForm("/login/oauth/authorize?client_id="+w.App().ClientID+query, url.Values{"login": {login}})
}

func (w *world) exchange(consent *httptest.ResponseRecorder, redirect string) gjson.Result {
	to, err := url.Parse(consent.Header().Get("Location"))
	w.ok(err)
	return gjson.Parse(w.postForm("/login/oauth/access_token", url.Values{
		"client_id": {w.App().ClientID}, "client_secret": {w.App().ClientSecret}, "code": to.Query()["code"], "redirect_uri": {redirect},
	}).Body.String())
}

func TestACodeGoesToARegisteredCallbackAndWorksOnce(t *testing.T) {
	w := start(t)
	refused := func(reply *httptest.ResponseRecorder, why string) {
		t.Helper()
		if reply.Header().Get("Location") != "" || !strings.Contains(reply.Body.String(), why) {
			t.Errorf("want %q, got %d: %s", why, reply.Code, reply.Body)
		}
	}
	refused(w.consent("dev", ""), "must be configured with a callback URL")
	w.SetCallbacks(callback, callback+"2")
	refused(w.consent("dev", "&redirect_uri="+callback+"/below"), "not associated")
	refused(w.consent("dev", "&code_challenge=x&code_challenge_method=plain"), "must be S256")
	refused(w.consent("agent[bot]", ""), "Choose one of the accounts")

	given := w.consent("dev", "&state=s")
	if to := given.Header().Get("Location"); !strings.HasPrefix(to, callback+"?code=") || !strings.HasSuffix(to, "&state=s") {
		t.Errorf("the browser is sent to %q", to)
	}
	first, second, elsewhere := w.exchange(given, ""), w.exchange(given, ""), w.exchange(w.consent("dev", ""), callback+"2")
	if first.Get("expires_in").Raw != "28800" || second.Get("error").Str != "bad_verification_code" ||
		elsewhere.Get("error").Str != "redirect_uri_mismatch" {
		t.Errorf("got %s, %s and %s", first, second, elsewhere)
	}
}

func TestAUserTokenCanDoOnlyWhatBothThePersonAndTheAppCan(t *testing.T) {
	w := start(t)
	w.SetCallbacks(callback)
	tokenOf := func(login string) string { return w.exchange(w.consent(login, ""), "").Get("access_token").Str }
	owner, dev := tokenOf("owner"), tokenOf("dev")
	w.call(201, "owner", "POST /orgs/acme/repos", body{"name": "vault", "private": true})
	w.call(200, owner, "GET /repos/acme/vault", nil)
	w.call(404, dev, "GET /repos/acme/vault", nil)
	w.call(403, owner, "PATCH /repos/acme/vault", body{"private": false})

	// The App is not installed on a person's own account.
	w.call(202, "owner", "POST /repos/acme/vault/transfer", body{"new_owner": "owner"})
	w.call(200, "owner", "GET /repos/owner/vault", nil)
	w.call(404, owner, "GET /repos/owner/vault", nil)

	w.call(204, "dev", "POST !/_sandbox/revoke", nil)
	w.call(401, dev, "GET /user", nil)
	w.call(200, owner, "GET /user", nil)
}
