package sandbox

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	codeLifetime      = 10 * time.Minute
	userTokenLifetime = 8 * time.Hour
)

// grant is a person's consent to an App: first as a code, and then as a user token.
type grant struct {
	AppID   int64
	Login   string
	Expires time.Time
	// Callback and Challenge are a code's.
	Callback, Challenge string
}

func (a *app) clientID() string { return nodeID("Iv1", a.ID) }

func (s oauthService) appByClientID(id string) *app {
	return find(s.Apps, func(a *app) bool { return !a.Extra && a.clientID() == id })
}

type consentForm struct {
	Title, Problem string
	Accounts       []string
}

var consentPage = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Parse(`<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{{.Title}}</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<style>
body { font: 16px/1.5 system-ui; max-width: 32rem; margin: 4rem auto; padding: 0 1rem }
button { font: inherit; padding: .4rem .9rem; margin: 0 .25rem .5rem 0 }
</style>
<p><a href="/">GitHub sandbox</a></p>
<h1>{{.Title}}</h1>
{{with .Problem}}<p role="alert">{{.}}</p>{{end}}
{{with .Accounts}}<form method="post">
<p>The App will learn who you are, and can read what both you and it may read. The sandbox has no passwords, so choose an account.</p>
<p>{{range .}}<button name="login" value="{{.}}">{{.}}</button> {{end}}</p>
<p><button name="cancel" value="1">Cancel</button></p>
</form>{{end}}
</html>`))
})

// mountSignIn serves GitHub's web application flow.
func (s oauthService) mountSignIn() {
	locked := func(handle func(*call) (any, error)) http.Handler {
		return s.controlAPI.control(s.controlAPI.locked(handle))
	}
	s.mux.Handle("GET /login/oauth/authorize", locked(s.askConsent))
	s.mux.Handle("POST /login/oauth/authorize", http.NewCrossOriginProtection().Handler(locked(s.askConsent)))
	s.mux.Handle("POST /login/oauth/access_token", locked(s.exchangeCode))
	s.mux.Handle("POST /_sandbox/revoke", locked(s.revoke))
}

func (c *call) showConsent(status int, form consentForm) (any, error) {
	var page bytes.Buffer
	err := consentPage().Execute(&page, form)
	c.status = status
	return raw{"text/html; charset=utf-8", page.Bytes()}, err
}

// askConsent shows its page every time, unlike GitHub, because it also stands for GitHub's own sign-in.
func (s oauthService) askConsent(c *call) (any, error) {
	a := s.appByClientID(c.query.Get("client_id"))
	if a == nil {
		return c.showConsent(http.StatusNotFound, consentForm{Title: "No such App"})
	}
	form := consentForm{Title: "Authorize " + a.Name}
	callback, challenge := c.query.Get("redirect_uri"), c.query.Get("code_challenge")
	switch {
	case len(a.Callbacks) == 0:
		form.Problem = "This GitHub App must be configured with a callback URL."
	case callback != "" && !slices.Contains(a.Callbacks, callback):
		form.Problem = "The redirect_uri is not associated with this application."
	case challenge != "" && c.query.Get("code_challenge_method") != "S256":
		form.Problem = "The code_challenge_method must be S256."
	}
	if form.Problem != "" {
		return c.showConsent(http.StatusBadRequest, form)
	}
	callback = cmp.Or(callback, a.Callbacks[0])
	people := filter(slices.Collect(maps.Values(s.Accounts)), func(a *account) bool { return a.Type == typeUser })
	slices.SortFunc(people, func(a, b *account) int { return cmp.Compare(a.ID, b.ID) })
	form.Accounts = each(people, func(a *account) string { return a.Login })
	if c.r.Method != http.MethodPost {
		return c.showConsent(http.StatusOK, form)
	}
	answer, err := url.ParseQuery(string(c.body))
	if answer.Has("cancel") {
		return c.redirect(callback, oauthError("access_denied", "The user has denied your application access."))
	}
	if err != nil || !slices.Contains(form.Accounts, answer.Get("login")) {
		form.Problem = "Choose one of the accounts."
		return c.showConsent(http.StatusUnprocessableEntity, form)
	}
	code := strings.ToLower(rand.Text())
	s.Codes[code] = grant{a.ID, answer.Get("login"), time.Now().Add(codeLifetime), callback, challenge}
	return c.redirect(callback, url.Values{"code": {code}})
}

func oauthError(code, description string) url.Values {
	return url.Values{"error": {code}, "error_description": {description}}
}

// exchangeCode answers 200 even to refuse, and in form encoding unless JSON is asked for.
func (s oauthService) exchangeCode(c *call) (any, error) {
	in, err := url.ParseQuery(string(c.body))
	if err != nil {
		return nil, fail(http.StatusBadRequest, "Problems parsing the form")
	}
	maps.Copy(in, c.query)
	reply := s.redeem(in)
	if !strings.Contains(c.r.Header.Get("Accept"), "json") {
		return raw{"application/x-www-form-urlencoded; charset=utf-8", []byte(reply.Encode())}, nil
	}
	fields := object{}
	for name := range reply {
		fields[name] = reply.Get(name)
		if name == "expires_in" {
			fields[name] = number(reply.Get(name))
		}
	}
	return fields, nil
}

func (s oauthService) redeem(in url.Values) url.Values {
	a := s.appByClientID(in.Get("client_id"))
	if a == nil || a.ClientSecret != in.Get("client_secret") {
		return oauthError("incorrect_client_credentials", "The client_id and/or client_secret passed are incorrect.")
	}
	code := s.Codes[in.Get("code")]
	delete(s.Codes, in.Get("code"))
	hash := sha256.Sum256([]byte(in.Get("code_verifier")))
	proved := code.Challenge == "" || code.Challenge == base64.RawURLEncoding.EncodeToString(hash[:])
	if code.AppID != a.ID || time.Now().After(code.Expires) || !proved {
		return oauthError("bad_verification_code", "The code passed is incorrect or expired.")
	}
	if cmp.Or(in.Get("redirect_uri"), code.Callback) != code.Callback {
		return oauthError("redirect_uri_mismatch", "The redirect_uri MUST match the registered callback URL for this application.")
	}
	lifetime := cmp.Or(time.Duration(s.faults.get().UserTokenSeconds)*time.Second, userTokenLifetime)
	secret := "ghu_" + rand.Text()
	s.UserTokens[secret] = grant{AppID: a.ID, Login: code.Login, Expires: time.Now().Add(lifetime)}
	return url.Values{
		"access_token": {secret}, "expires_in": {itoa(int64(lifetime / time.Second))}, "token_type": {"bearer"}, "scope": {""},
	}
}

// revoke is the Revoke button among the caller's authorized Apps.
func (s oauthService) revoke(c *call) (any, error) {
	if c.who.login == "" {
		return nil, errAnonymous
	}
	maps.DeleteFunc(s.UserTokens, func(_ string, g grant) bool { return g.Login == c.who.login })
	return nil, nil
}

// limitUserToken refuses what the App behind a user token could not do itself. Anything public can still be read.
func (s authService) limitUserToken(who actor, owner string, public bool, n need) error {
	if who.client == nil {
		return nil
	}
	in := s.installationOn(who.client, owner)
	installed := in != nil && in.Suspended.IsZero()
	switch {
	case installed && n.metBy(who.client.Permissions), public && !n.write && n.role <= roleRead:
		return nil
	case !installed && !public:
		return errNotFound
	}
	return n.refusal()
}
