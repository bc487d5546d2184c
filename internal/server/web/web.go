// Package web gives the server its pages.
package web

import (
	"net/http"
	"strings"

	"github.com/sirupsen/logrus"

	"specwarrant/config"
	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/web/inbox"
	"specwarrant/internal/server/web/layout"
	"specwarrant/internal/server/web/pull"
	"specwarrant/internal/server/web/signin"
	"specwarrant/internal/server/web/specs"
)

// PublicURL is where a link from GitHub finds the pages. It is empty if they are off, or the server has no public address.
func PublicURL(settings config.Settings) string {
	if signin.WhyOff(settings) != "" {
		return ""
	}
	return strings.TrimRight(settings.PublicURL, "/")
}

// Mount adds the pages to mux or, where nobody could sign in, a note on how to turn them on.
// Call release once mux serves no more.
func Mount(mux *http.ServeMux, settings config.Settings, db *store.Store, log logrus.FieldLogger) (release func(), err error) {
	if signin.WhyOff(settings) != "" {
		signin.MountOff(mux, settings, log)
		return func() {}, nil
	}
	at, err := github.Locate(settings.GitHubURL)
	if err != nil {
		return nil, err
	}
	guard, err := signin.New(settings, db, log)
	if err != nil {
		return nil, err
	}
	guard.Mount(mux)

	// Every page goes through guard.Page, and every JSON route through guard.API.
	list := inbox.New(db, at.Web, log)
	mux.Handle("GET /{$}", guard.Page(list.Page))
	mux.Handle("GET "+inbox.APIPath, guard.API(list.API))
	specPages := specs.New(db, log)
	mux.Handle("GET /repos", guard.Page(specPages.ServeRepos))
	mux.Handle("GET /repos/{owner}/{repo}", guard.Page(followRename(specPages.ServeSpecs)))
	mux.Handle("GET /repos/{owner}/{repo}/pull/{number}", guard.Page(followRename(pull.New(db, log).Serve)))
	mux.Handle("GET /repos/", guard.Page(func(w http.ResponseWriter, _ *http.Request, viewer *signin.Viewer) {
		if err := layout.NotFound().Render(w, viewer.Login); err != nil {
			log.WithError(err).Debug("a page was not sent")
		}
	}))
	return guard.Close, nil
}
