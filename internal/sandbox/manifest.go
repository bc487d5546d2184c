package sandbox

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// manifest is the form in which an App asks to be registered.
type manifest struct {
	Name, URL   string
	Public      bool
	Hook        struct{ URL string } `json:"hook_attributes"`
	RedirectURL string               `json:"redirect_url"`
	SetupURL    string               `json:"setup_url"`
	Callbacks   []string             `json:"callback_urls"`
	Events      []string             `json:"default_events"`
	Permissions map[string]string    `json:"default_permissions"`
}

// eventPermissions names the permission that a subscription takes.
var eventPermissions = map[string]string{
	"check_run": "checks", "check_suite": "checks", "issue_comment": "issues", "issues": "issues", "member": "members",
	"membership": "members", "merge_group": "merge_queues", "organization": "members", "pull_request": "pull_requests",
	"pull_request_review": "pull_requests", "push": "contents", "repository": "metadata", "status": "statuses",
	"team": "members", "team_add": "members", "workflow_run": "actions",
}

type setupForm struct {
	Title, Problem, Button, Name, Manifest string
	Permissions                            map[string]string
	Accounts                               []string
}

var setupPage = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Parse(`<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{{.Title}}</title>
<body style="font: 16px/1.5 system-ui; max-width: 32rem; margin: 4rem auto">
<p><a href="/">GitHub sandbox</a>, signed in as <b>owner</b></p>
<h1>{{.Title}}</h1>
{{with .Problem}}<p role="alert">{{.}}</p>{{end}}
{{if .Button}}<form method="post">
{{if .Manifest}}<input type="hidden" name="manifest" value="{{.Manifest}}">
<p><label>GitHub App name <input name="name" value="{{.Name}}" required></label></p>{{end}}
{{with .Accounts}}<p><label>Account <select name="account">{{range .}}<option>{{.}}</option>{{end}}</select></label></p>{{end}}
<ul>{{range $name, $level := .Permissions}}<li>{{$name}}: {{$level}}</li>{{end}}</ul>
<button name="confirm" value="1">{{.Button}}</button>
</form>{{end}}
</body></html>`))
})

// mountSetup serves the pages that register and install an App. Their
// visitor is always owner.
func (s appService) mountSetup() {
	register, install := s.controlAPI.control(s.controlAPI.locked(s.registerApp)), s.controlAPI.control(s.controlAPI.locked(s.installApp))
	s.mux.Handle("POST /settings/apps/new", register)
	s.mux.Handle("POST /organizations/{org}/settings/apps/new", register)
	s.mux.Handle("GET /apps/{slug}/installations/new", install)
	s.mux.Handle("POST /apps/{slug}/installations/new", install)
}

func (c *call) show(status int, form setupForm) (any, error) {
	var page bytes.Buffer
	if err := setupPage().Execute(&page, form); err != nil {
		return nil, err
	}
	c.status = status
	return raw{"text/html; charset=utf-8", page.Bytes()}, nil
}

// redirect adds params, and the request's state if it has one, to target.
func (c *call) redirect(target string, params url.Values) (any, error) {
	u, err := url.Parse(target)
	if err != nil {
		return nil, unprocessable("%v", err)
	}
	query := u.Query()
	maps.Copy(query, params)
	if state := c.query.Get("state"); state != "" {
		query.Set("state", state)
	}
	u.RawQuery, c.status = query.Encode(), http.StatusFound
	c.header.Set("Location", u.String())
	return nil, nil
}

func (m manifest) problem() string {
	if m.URL == "" {
		return `"url" wasn't supplied.`
	}
	for name, level := range m.Permissions {
		if level != "read" && level != "write" {
			return "Default permission " + name + " must be read or write."
		}
	}
	for _, event := range m.Events {
		if permission := eventPermissions[event]; permission != "metadata" && m.Permissions[permission] == "" {
			return "Default events are not supported by permissions: " + event
		}
	}
	if len(m.Events) > 0 && m.Hook.URL == "" {
		return "Hook url cannot be blank."
	}
	return ""
}

func (s appService) registerApp(c *call) (any, error) {
	values, err := url.ParseQuery(string(c.body))
	owner := s.account(cmp.Or(c.r.PathValue("org"), "owner"))
	if owner == nil || cmp.Or(owner.Admin, owner.Login) != "owner" {
		return c.show(http.StatusNotFound, setupForm{Title: "No such organization"})
	}
	var m manifest
	err = cmp.Or(err, json.Unmarshal([]byte(values.Get("manifest")), &m))
	if err != nil || m.problem() != "" {
		problem := m.problem()
		if err != nil {
			problem = "The manifest is not JSON: " + err.Error()
		}
		return c.show(http.StatusUnprocessableEntity, setupForm{Title: "Invalid GitHub App configuration", Problem: problem})
	}
	form := setupForm{
		Title: "Create GitHub App", Button: "Create GitHub App for " + owner.Login,
		Name: cmp.Or(values.Get("name"), m.Name), Manifest: values.Get("manifest"), Permissions: m.Permissions,
	}
	if !values.Has("confirm") {
		return c.show(http.StatusOK, form)
	}
	a := &app{
		Slug: slugOf(form.Name), Name: form.Name, Owner: owner.Login, Public: m.Public, Events: m.Events,
		Permissions: map[string]string{"metadata": "read"}, HookURL: m.Hook.URL, SetupURL: m.SetupURL, Callbacks: m.Callbacks,
		Secret: rand.Text(), Code: strings.ToLower(rand.Text()),
	}
	maps.Copy(a.Permissions, m.Permissions)
	if a.Slug == "" || s.account(a.bot()) != nil {
		form.Problem = "Name is already taken."
		return c.show(http.StatusUnprocessableEntity, form)
	}
	a.PrivateKey, err = newKey()
	if err != nil {
		return nil, err
	}
	if err := s.storage.addApp(a); err != nil {
		return nil, err
	}
	if m.RedirectURL == "" {
		return c.show(http.StatusOK, setupForm{Title: "Created " + a.Name})
	}
	return c.redirect(m.RedirectURL, url.Values{"code": {a.Code}})
}

func (s appService) convertManifest(c *call) (any, error) {
	a := find(s.Apps, func(a *app) bool { return a.Code == c.param("code") })
	if a == nil || s.now().Sub(a.Created) > time.Hour {
		return nil, errNotFound
	}
	a.Code = ""
	return c.created(s.appView(a).with(object{
		"pem": a.PrivateKey, "webhook_secret": a.Secret, "client_id": a.clientID(), "client_secret": a.ClientSecret,
	}))
}

func (s appService) installApp(c *call) (any, error) {
	a := s.appBySlug(c.r.PathValue("slug"))
	if a == nil || a.Extra {
		return c.show(http.StatusNotFound, setupForm{Title: "No such App"})
	}
	form := setupForm{Title: "Install " + a.Name, Button: "Install", Permissions: a.Permissions}
	for _, on := range s.Accounts {
		mayInstallPublic := a.Public && on.Admin == "owner"
		// A private App goes only on the account that owns it.
		if on.Login == a.Owner || mayInstallPublic {
			form.Accounts = append(form.Accounts, on.Login)
		}
	}
	slices.Sort(form.Accounts)
	if c.r.Method != http.MethodPost {
		return c.show(http.StatusOK, form)
	}
	values, err := url.ParseQuery(string(c.body))
	on := cmp.Or(values.Get("account"), form.Accounts[0])
	if err != nil || !slices.Contains(form.Accounts, on) {
		form.Problem = "This App cannot be installed on " + on + "."
		return c.show(http.StatusUnprocessableEntity, form)
	}
	in := s.install(a, on, "owner")
	if a.SetupURL == "" {
		return c.show(http.StatusOK, setupForm{Title: "Installed " + a.Name + " on " + on})
	}
	return c.redirect(a.SetupURL, url.Values{"installation_id": {itoa(in.ID)}, "setup_action": {"install"}})
}
