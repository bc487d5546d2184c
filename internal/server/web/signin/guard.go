package signin

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sirupsen/logrus"

	"specwarrant/config"
	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/web/layout"
)

// maxToken is well above the 255 characters that GitHub allows itself for a token.
const maxToken = 1024

// Guard lets a request through to a page only with a Viewer.
type Guard struct {
	oauth    *github.OAuth
	sessions *sessions
	access   *access
	log      logrus.FieldLogger
}

// New makes no call. WhyOff must have nothing against the settings.
func New(settings config.Settings, db *store.Store, log logrus.FieldLogger) (*Guard, error) {
	at, err := github.Locate(settings.GitHubURL)
	if err != nil {
		return nil, fmt.Errorf("SPECWARRANT_GITHUB_URL: %w", err)
	}
	callers, err := github.NewCallers(at)
	if err != nil {
		return nil, err
	}
	return &Guard{
		oauth:    callers.OAuth(settings.ClientID, settings.ClientSecret, callbackURL(settings)),
		sessions: newSessions(store.SessionsOf(db), settings.PublicURL),
		access:   newAccess(db, callers, settings.SweepInterval, log),
		log:      log,
	}, nil
}

// Close drops the idle connections to GitHub.
func (g *Guard) Close() { g.access.callers.Close() }

// Page serves a browser that has a session, and sends any other to sign in.
func (g *Guard) Page(serve Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		here := localPath(r.URL.RequestURI())
		current, err := g.sessions.find(r)
		if err != nil {
			g.failed(w, err)
			return
		}
		if current.token == "" {
			redirect(w, r, withReturn(signInPath, here))
			return
		}
		viewer, err := g.access.viewer(r.Context(), current.token)
		switch {
		case errors.Is(err, github.ErrToken):
			g.endSession(w, r, withReturn(signInPath, here))
		case err != nil:
			g.show(w, accessProblem(err, here), current.login)
		default:
			serve(w, r, viewer)
		}
	})
}

// API serves a program that sends a person's GitHub token. It takes no cookie, and stores no token.
func (g *Guard) API(serve Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		token = strings.TrimSpace(token)
		if !strings.EqualFold(scheme, "Bearer") || token == "" || len(token) > maxToken {
			refuse(w, http.StatusUnauthorized, "Send your GitHub token as Authorization: Bearer TOKEN.", g.log)
			return
		}
		viewer, err := g.access.bearer(r.Context(), token)
		switch {
		case errors.Is(err, github.ErrToken):
			refuse(w, http.StatusUnauthorized,
				"GitHub refused the token. Send a person's token, such as gh auth token prints.", g.log)
		case err != nil:
			problem := accessProblem(err, "")
			refuse(w, problem.Status, strings.Join(problem.Text, " "), g.log)
		default:
			serve(w, r, viewer)
		}
	})
}

// refuse is the JSON routes' answer in place of a problem page.
func refuse(w http.ResponseWriter, status int, why string, log logrus.FieldLogger) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	sent(log, json.NewEncoder(w).Encode(struct {
		Error string `json:"error"`
	}{why}))
}

func (g *Guard) show(w http.ResponseWriter, problem layout.Problem, login string) {
	sent(g.log, problem.Render(w, login))
}

func (g *Guard) failed(w http.ResponseWriter, err error) {
	g.log.WithError(err).Error("could not read or write a session")
	g.show(w, layout.Failed(), "")
}

func sent(log logrus.FieldLogger, err error) {
	if err != nil {
		log.WithError(err).Debug("a client left before its answer")
	}
}

func redirect(w http.ResponseWriter, r *http.Request, to string) {
	w.Header().Set("Cache-Control", "no-store")
	http.Redirect(w, r, to, http.StatusSeeOther)
}
