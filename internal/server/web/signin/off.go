package signin

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/sirupsen/logrus"

	"specwarrant/config"
	"specwarrant/internal/server/web/layout"
)

// callbackURL is empty without a public address, and GitHub then uses the App's first callback URL.
// A request's Host header never decides where a code is sent.
func callbackURL(settings config.Settings) string {
	if settings.PublicURL == "" {
		return ""
	}
	return strings.TrimRight(settings.PublicURL, "/") + CallbackPath
}

// WhyOff says how to turn the pages on, and is empty if they are.
func WhyOff(settings config.Settings) string {
	if public, err := url.Parse(settings.PublicURL); err != nil || strings.Trim(public.Path, "/") != "" {
		return "They cannot be served under a path. Give them a host of their own in SPECWARRANT_PUBLIC_URL."
	}
	if settings.ClientID != "" && settings.ClientSecret != "" {
		return ""
	}
	return "On the App's settings page on GitHub, add the callback URL " +
		cmp.Or(callbackURL(settings), "https://THIS-SERVER"+CallbackPath) + " and generate a client secret. " +
		"Then set SPECWARRANT_CLIENT_ID and SPECWARRANT_CLIENT_SECRET, and restart the server."
}

// MountOff says how to turn the pages on: once in the log, and at their addresses.
func MountOff(mux *http.ServeMux, settings config.Settings, log logrus.FieldLogger) {
	advice := WhyOff(settings)
	log.Info("the pages are off. " + advice)
	problem := layout.Problem{
		Status: http.StatusNotFound, Title: "The pages are off",
		Text: []string{"This server checks pull requests, but nobody can sign in to its pages.", advice},
	}
	for _, path := range []string{"/{$}", "/repos", "/repos/", signInPath, signInPath + "/"} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { sent(log, problem.Render(w, "")) })
	}
	mux.HandleFunc("GET /api/inbox", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, problem.Status, problem.Title+". "+advice, log)
	})
}
