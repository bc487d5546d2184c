package setup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"specwarrant/config"
	"specwarrant/internal/github"
)

// Page is a running setup page. It serves until one App is registered and stored.
type Page struct {
	settings config.Settings
	github   github.Endpoints
	writer
	listener net.Listener
	web      *http.Server
	// The token admits one browser, which then holds session as a cookie.
	// GitHub hands state back, to show that a code comes from that browser.
	token, session, state string
	// ended gets nil once the credentials are stored, or why serving failed.
	ended chan error

	// mu is held from the call that spends a code until its result is stored.
	mu         sync.Mutex
	tokenSpent bool
	// chosen is from the form that was last sent on to GitHub.
	chosen choices
	// issued outlives a failure to store it, so that a reload can try again.
	issued *github.Registration
	stored bool
	closed bool
}

// Open starts the page at the settings' address. It first makes sure that the
// credentials could be stored, since GitHub issues them only once.
func Open(ctx context.Context, settings config.Settings, log logrus.FieldLogger) (*Page, error) {
	endpoints, err := github.Locate(settings.GitHubURL)
	if err != nil {
		return nil, fmt.Errorf("SPECWARRANT_GITHUB_URL: %w", err)
	}
	if err := checkWritable(settings.Data); err != nil {
		return nil, fmt.Errorf("the App's credentials could not be stored (%w); give a folder that this user can write, "+
			"with --data or SPECWARRANT_DATA", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; give a free HOST:PORT with --listen or SPECWARRANT_LISTEN", err)
	}
	settings.PublicURL = strings.TrimRight(settings.PublicURL, "/")
	p := &Page{
		settings: settings, github: endpoints, writer: writer{log}, listener: listener,
		token: rand.Text(), session: rand.Text(), state: rand.Text(), ended: make(chan error, 2),
	}
	p.web = &http.Server{Handler: p.routes(), ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, MaxHeaderBytes: 64 << 10}
	go func() { p.ended <- p.web.Serve(listener) }()
	return p, nil
}

func checkWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, ".probe-*")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// Addr is the HOST:PORT that the page listens on.
func (p *Page) Addr() string { return p.listener.Addr().String() }

// LocalURL is the server's address as a browser on this machine reaches it.
func (p *Page) LocalURL() string {
	if at, ok := p.listener.Addr().(*net.TCPAddr); ok && at.IP.IsUnspecified() {
		return fmt.Sprintf("http://localhost:%d", at.Port)
	}
	return "http://" + p.Addr()
}

// Link admits the first browser that opens it. It must not be logged.
func (p *Page) Link() string {
	base := p.settings.PublicURL
	if base == "" {
		base = p.LocalURL()
	}
	return base + "/setup?token=" + p.token
}

// Close stops a page that will not be waited for.
func (p *Page) Close() error { return p.web.Close() }

// Done is how setup ended.
type Done struct {
	// File holds the credentials. It is empty if no App was registered.
	File string
	// InstallURL is the page on GitHub that installs the App.
	InstallURL string
}

// Wait returns once an App's credentials are stored or ctx ends, with the
// address free again. A registration that is under way is completed first.
func (p *Page) Wait(ctx context.Context) (Done, error) {
	var err error
	select {
	case err = <-p.ended:
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	err = errors.Join(err, p.Close())
	if p.issued == nil {
		return Done{}, err
	}
	if failed := p.store(); failed != nil {
		return Done{}, errors.Join(err, fmt.Errorf("the credentials of App %d are not stored (%w); "+
			"save the copy that the page showed, or make a new key and webhook secret on the App's settings page", p.issued.ID, failed))
	}
	return p.done(), err
}

func (p *Page) done() Done {
	return Done{File: filepath.Join(p.settings.Data, FileName), InstallURL: github.InstallURL(p.issued.Page)}
}
