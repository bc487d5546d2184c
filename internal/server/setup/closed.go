package setup

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"specwarrant/config"
	"specwarrant/internal/github"
	"specwarrant/internal/server/web/signin"
)

const (
	// installedPath is where GitHub sends the browser after an installation.
	installedPath = "/setup/installed"
	askTimeout    = 5 * time.Second
	// installedFor keeps these pages, which anyone can open, from spending the calls that verdicts need.
	installedFor = 10 * time.Minute
)

// StartAgain says how to register another App in place of the one in use. It completes a sentence.
func StartAgain(settings config.Settings) string {
	path := filepath.Join(settings.Data, FileName)
	if _, err := os.Stat(path); err != nil || isSet("SPECWARRANT_APP_ID") {
		return "start the server with an empty data folder, and without the App's id, private key and secrets in its settings"
	}
	return "remove " + path + " and start the server again, which opens setup"
}

// progress is how far the App has come, as GitHub tells it.
type progress struct {
	Owner, InstallURL string
	// Account is one on which the App is installed, if there is any.
	Account string
}

// nextView is what the pages after registration show.
type nextView struct {
	progress
	Observes bool
	// Inbox is the inbox's address. While the pages are off, WhyOff says how to turn them on.
	Inbox, WhyOff string
}

func newNextView(settings config.Settings, at progress) nextView {
	return nextView{
		progress: at, Observes: settings.Unconfigured == "observe",
		Inbox: strings.TrimRight(settings.PublicURL, "/") + "/", WhyOff: signin.WhyOff(settings),
	}
}

// Closed serves /setup and all below it once the server has its App. It shows the step that is
// left to do, and changes nothing. It needs no token, so it tells no secret and no path.
func Closed(app *github.App, settings config.Settings, log logrus.FieldLogger) http.Handler {
	known := &progressReader{app: app}
	out := writer{log}
	return secured(func(w http.ResponseWriter, r *http.Request) {
		at, err := known.read(r.Context())
		if err != nil {
			log.WithError(err).Warn("could not ask GitHub whether the App is installed")
			out.problem(w, http.StatusGone, "Setup is closed",
				"This server has its GitHub App, but GitHub did not say where that is installed. Reload, or run specwarrant doctor.")
			return
		}
		status, page := http.StatusGone, "protect"
		if r.URL.Path == installedPath {
			status = http.StatusOK
		}
		if at.Account == "" {
			page = "install"
		}
		out.render(w, status, page, newNextView(settings, at))
	})
}

// progressReader asks GitHub for one visitor at a time. It remembers only an App that is
// installed, since the visit that follows an installation must see it.
type progressReader struct {
	app *github.App

	mu        sync.Mutex
	installed progress
	expires   time.Time
}

func (p *progressReader) read(ctx context.Context) (progress, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().Before(p.expires) {
		return p.installed, nil
	}
	registered, err := p.app.Registered(ctx)
	if err != nil {
		return progress{}, err
	}
	at := progress{Owner: registered.Owner.Login, InstallURL: github.InstallURL(registered.URL)}
	installations, err := p.app.Installations(ctx, github.Repository{})
	if len(installations) > 0 {
		at.Account = installations[0].Account.Login
		p.installed, p.expires = at, time.Now().Add(installedFor)
	}
	return at, err
}
