package sandbox

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"
)

// AppCredentials is what an App needs to talk to the sandbox.
type AppCredentials struct {
	ID                                 int64
	Slug, PrivateKeyPEM, WebhookSecret string
	ClientID, ClientSecret             string
}

func (st *state) mainApp() *app { return find(st.Apps, func(a *app) bool { return !a.Extra }) }

// App returns the App's credentials. In a Bare sandbox they are zero until
// one is registered from a manifest.
func (s *Server) App() AppCredentials {
	s.mu.RLock()
	defer s.mu.RUnlock()
	a := s.mainApp()
	if a == nil {
		return AppCredentials{}
	}
	return AppCredentials{
		ID: a.ID, Slug: a.Slug, PrivateKeyPEM: a.PrivateKey, WebhookSecret: a.Secret, ClientID: a.clientID(), ClientSecret: a.ClientSecret,
	}
}

// SetCallbacks replaces the App's callback URLs, as its settings page would. The first is the default.
func (s *Server) SetCallbacks(urls ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.mainApp(); a != nil {
		a.Callbacks = urls
	}
}

// WriteAppEnv writes the App's key and app.env into the data folder, and
// returns the path of app.env: KEY=value lines with no quoting.
func (s *Server) WriteAppEnv() (string, error) {
	a := s.App()
	if a.ID == 0 || s.opts.Dir == "" {
		return "", errors.New("sandbox: app.env needs an App and a data folder")
	}
	keyFile, envFile := filepath.Join(s.opts.Dir, "app.pem"), filepath.Join(s.opts.Dir, "app.env")
	env := fmt.Appendf(nil,
		"SPECWARRANT_GITHUB_URL=%s\nSPECWARRANT_APP_ID=%d\nSPECWARRANT_PRIVATE_KEY_FILE=%s\nSPECWARRANT_WEBHOOK_SECRET=%s\n",
		s.url, a.ID, keyFile, a.WebhookSecret)
	env = fmt.Appendf(env, "SPECWARRANT_CLIENT_ID=%s\nSPECWARRANT_CLIENT_SECRET=%s\n", a.ClientID, a.ClientSecret)
	s.disk.Lock()
	defer s.disk.Unlock()
	if err := replaceFile(keyFile, []byte(a.PrivateKeyPEM)); err != nil {
		return "", err
	}
	return envFile, replaceFile(envFile, env)
}

func (s appService) getApp(c *call) (any, error) {
	v := s.appView(c.who.app)
	v["installations_count"] = len(s.installationsOf(c.who.app))
	return v, nil
}

func (s appService) getAppBySlug(c *call) (any, error) {
	if a := s.appBySlug(c.param("app_slug")); a != nil {
		return a.json, nil
	}
	return nil, errNotFound
}

func (s appService) installationsOf(a *app) []*installation {
	return filter(s.Installations, func(in *installation) bool { return in.AppID == a.ID })
}

func (s appService) listInstallations(c *call) (any, error) {
	return each(page(c, s.installationsOf(c.who.app)), s.installationView), nil
}

// namedInstallation finds the calling App's installation by id, repository or
// organization, whichever the route has.
func (s appService) namedInstallation(c *call) (*installation, error) {
	in := s.installation(c.id("installation_id"))
	if c.repo != nil {
		in = s.installationOn(c.who.app, c.repo.Owner)
	} else if org := c.param("org"); org != "" {
		in = s.installationOn(c.who.app, org)
	}
	if in == nil || in.AppID != c.who.app.ID {
		return nil, errNotFound
	}
	return in, nil
}

func (s appService) getInstallation(c *call) (any, error) {
	in, err := s.namedInstallation(c)
	if err != nil {
		return nil, err
	}
	return s.installationView(in), nil
}

func (s appService) reposOf(login string) []*repo {
	return filter(s.Repos, func(r *repo) bool { return strings.EqualFold(r.Owner, login) })
}

func (s appService) listInstalledRepos(c *call) (any, error) {
	if c.who.installation == nil {
		return nil, fail(http.StatusForbidden,
			"You must authenticate with an installation access token in order to list repositories for an installation.")
	}
	repos := filter(s.reposOf(c.who.installation.Account), c.who.token.reaches)
	return object{"total_count": len(repos), "repository_selection": "all", "repositories": each(page(c, repos), repoJSON)}, nil
}

func (s appService) suspendInstallation(c *call) (any, error) {
	in, err := s.namedInstallation(c)
	if err == nil {
		s.suspend(in, c.r.Method == http.MethodPut, c.who.app.bot())
	}
	return nil, err
}

func (s appService) suspend(in *installation, suspended bool, by string) {
	if suspended == !in.Suspended.IsZero() {
		return
	}
	action := "unsuspend"
	in.Suspended = time.Time{}
	if suspended {
		action, in.Suspended = "suspend", s.now()
	}
	s.webhooks.emitInstallation("installation", in, by, payload{Action: action})
}

func (s appService) install(a *app, org, by string) *installation {
	in := s.installationOn(a, org)
	if in == nil {
		in = &installation{ID: s.nextSmallID(), AppID: a.ID, Account: org}
		s.Installations = append(s.Installations, in)
		s.webhooks.emitInstallation("installation", in, by, payload{Action: "created", Repositories: each(s.reposOf(org), shortRepoView)})
	}
	return in
}

func (s appService) installationView(in *installation) object {
	a, on := s.app(in.AppID), s.account(in.Account)
	v := object{
		"id": in.ID, "app_id": a.ID, "app_slug": a.Slug, "account": on.json, "target_id": on.ID, "target_type": on.Type,
		"repository_selection": "all", "permissions": a.Permissions, "events": append([]string{}, a.Events...),
		"access_tokens_url": fmt.Sprintf("%s/app/installations/%d/access_tokens", s.api, in.ID),
		"repositories_url":  s.api + "/installation/repositories",
		"html_url":          fmt.Sprintf("%s/organizations/%s/settings/installations/%d", s.url, on.Login, in.ID),
		"created_at":        stamp(a.Created), "updated_at": stamp(a.Created), "single_file_name": nil,
		"suspended_at": stamp(in.Suspended), "suspended_by": nil,
	}
	if !in.Suspended.IsZero() {
		v["suspended_by"] = s.views.userJSON(on.Admin)
	}
	return v
}

func (s appService) appView(a *app) object {
	return object{
		"id": a.ID, "node_id": nodeID("A", a.ID), "slug": a.Slug, "name": a.Name, "description": "",
		"owner": s.views.userJSON(a.Owner), "external_url": s.url, "html_url": s.url + "/apps/" + a.Slug,
		"created_at": stamp(a.Created), "updated_at": stamp(a.Created),
		"permissions": a.Permissions, "events": append([]string{}, a.Events...),
	}
}
