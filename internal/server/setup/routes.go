package setup

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"specwarrant/internal/github"
	"specwarrant/internal/record/secretfile"
)

const (
	cookieName = "specwarrant_setup"
	maxForm    = 64 << 10
)

var accountName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,99}$`)

func (p *Page) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /setup", p.showForm)
	mux.HandleFunc("POST /setup", p.sendToGitHub)
	mux.HandleFunc("GET /setup/registered", p.finish)
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { p.locked(w) })
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { p.send(w, http.StatusOK, []byte("ok\n")) })
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no GitHub App is set up yet; open the link that specwarrant serve printed", http.StatusServiceUnavailable)
	})
	return secured(mux.ServeHTTP)
}

func same(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

// admitted looks at every cookie of the name, since ports share their cookies.
func (p *Page) admitted(r *http.Request) bool {
	for _, cookie := range r.CookiesNamed(cookieName) {
		if same(cookie.Value, p.session) {
			return true
		}
	}
	return false
}

// spendToken lets a request through once. A HEAD, as a link checker sends, does not spend it.
func (p *Page) spendToken(w http.ResponseWriter, r *http.Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tokenSpent || r.Method != http.MethodGet || !same(r.URL.Query().Get("token"), p.token) {
		return false
	}
	p.tokenSpent = true
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: p.session, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(ownURL(p.settings.PublicURL, r), "https:"),
	})
	return true
}

type formView struct {
	GitHub, Manifest, Hook string
	Organization, Problem  string
	Unreachable            bool
	Permissions            map[string]string
	// ReadingManifest is Manifest for an App that only reads code.
	ReadingManifest string
	// Chosen holds the answers of a form that is shown again, and SetMode the mode if the environment decides it.
	Chosen  choices
	SetMode string
}

func (p *Page) showForm(w http.ResponseWriter, r *http.Request) {
	if !p.admitted(r) && !p.spendToken(w, r) {
		p.locked(w)
		return
	}
	p.form(w, r, http.StatusOK, formView{})
}

func (p *Page) form(w http.ResponseWriter, r *http.Request, status int, view formView) {
	m, err := newManifest(p.settings.PublicURL, r)
	var encoded, reading []byte
	if err == nil {
		encoded, err = json.Marshal(m)
	}
	if err == nil {
		reading, err = json.Marshal(m.readingCode())
	}
	if err != nil {
		p.problem(w, http.StatusInternalServerError, "This build's app.yml is not valid", err.Error())
		return
	}
	view.GitHub, view.Manifest, view.Hook, view.Permissions = p.github.Web, string(encoded), m.Hook.URL, m.Permissions
	view.ReadingManifest = string(reading)
	if isSet("SPECWARRANT_UNCONFIGURED") {
		view.SetMode = p.settings.Unconfigured
	}
	view.Unreachable = unreachable(p.github.Web, p.github.REST, m.Hook.URL)
	p.render(w, status, "form", view)
}

// sendToGitHub makes the browser post the same form again, to the page of the
// account that it names. That takes no script.
func (p *Page) sendToGitHub(w http.ResponseWriter, r *http.Request) {
	if !p.admitted(r) || new(http.CrossOriginProtection).Check(r) != nil {
		p.locked(w)
		return
	}
	target, chosen := p.github.Web, choicesIn(r)
	if org := strings.TrimPrefix(strings.TrimSpace(r.PostFormValue("organization")), "@"); accountName.MatchString(org) {
		target += "/organizations/" + org
	} else if org != "" {
		p.form(w, r, http.StatusUnprocessableEntity, formView{
			Chosen:       chosen,
			Organization: org, Problem: "Give the organization's name alone, such as acme for " + p.github.Web + "/acme.",
		})
		return
	}
	p.mu.Lock()
	p.chosen = chosen
	p.mu.Unlock()
	w.Header().Set("Location", target+"/settings/apps/new?"+url.Values{"state": {p.state}}.Encode())
	w.WriteHeader(http.StatusTemporaryRedirect)
}

// choicesIn reads the form. The kind of App is told by its manifest, since that is the field which GitHub reads.
func choicesIn(r *http.Request) (c choices) {
	if mode := r.PostFormValue("mode"); mode == "observe" || mode == "enforce" {
		c.Unconfigured = mode
	}
	var m manifest
	if json.Unmarshal([]byte(r.PostFormValue("manifest")), &m) == nil && m.Permissions["contents"] == "read" {
		c.WriteBack = "false"
	}
	return c
}

type doneView struct {
	Done
	Name, Owner, Problem string
	NoSecret, Replicas   bool
	// Copy is the file's content, shown only while it cannot be stored.
	Copy string
}

// finish is where GitHub sends the browser back to. It asks for no cookie, as a
// proxy may bring the browser back under another name.
func (p *Page) finish(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	code := r.URL.Query().Get("code")
	if p.closed || p.stored || code == "" || !same(r.URL.Query().Get("state"), p.state) {
		p.problem(w, http.StatusForbidden, "This is not the registration that was started here",
			"Open the link that specwarrant serve printed last. If GitHub has already made an App, delete that App first.")
		return
	}
	first := p.issued == nil
	if first && !p.register(w, r, code) {
		return
	}
	view := doneView{
		Done: p.done(), Name: p.issued.Name, Owner: p.issued.Owner,
		NoSecret: p.issued.WebhookSecret == "", Replicas: p.settings.DatabaseURL != "",
	}
	if err := p.store(); err != nil {
		p.log.WithError(err).Error("could not store the App's credentials; mend that, and reload the setup page")
		view.Problem = err.Error()
		// By now the address of this request may be in a proxy's log.
		if first || p.admitted(r) {
			view.Copy = string(p.file())
		}
		p.render(w, http.StatusInternalServerError, "unsaved", view)
		return
	}
	p.render(w, http.StatusOK, "done", view)
	p.ended <- nil
}

// register exchanges the one-time code for credentials, even if the browser disconnects.
func (p *Page) register(w http.ResponseWriter, r *http.Request, code string) bool {
	app, err := github.Register(context.WithoutCancel(r.Context()), p.github, code)
	switch {
	case errors.Is(err, github.ErrNotFound):
		p.problem(w, http.StatusBadGateway, "GitHub no longer knows this registration",
			"Its code lasts an hour. Delete the App that GitHub made, and open the setup link again in the same browser.")
	case err != nil:
		p.log.WithError(err).Warn("could not fetch the App's credentials")
		p.problem(w, http.StatusBadGateway, "GitHub did not hand over the credentials",
			"Reload this page within the hour to try again. The error was: "+err.Error())
	default:
		p.issued = &app
	}
	return err == nil
}

func (p *Page) file() []byte {
	data, _ := json.MarshalIndent(credentials{
		Version: fileVersion, GitHubURL: p.github.Web, AppID: p.issued.ID,
		PrivateKey: p.issued.PrivateKey, WebhookSecret: p.issued.WebhookSecret,
		ClientID: p.issued.ClientID, ClientSecret: p.issued.ClientSecret, choices: p.chosen,
	}, "", "  ")
	return append(data, '\n')
}

// store never replaces another App's credentials. It accepts this App's, which
// someone may have saved from the page.
func (p *Page) store() error {
	path := p.done().File
	if have, err := load(path); err != nil || have.AppID != p.issued.ID || have.PrivateKey != p.issued.PrivateKey {
		if err := secretfile.Create(path, p.file()); err != nil {
			return err
		}
	}
	p.stored = true
	return nil
}

func (p *Page) locked(w http.ResponseWriter) {
	p.problem(w, http.StatusForbidden, "Open the link from the console",
		"specwarrant serve printed a link to this page. It admits one browser. If it has been used, restart the server for a new one.")
}
