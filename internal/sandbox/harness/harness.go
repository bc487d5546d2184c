// Package harness attaches the real App to a sandbox, over HTTP and in one process.
package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"specwarrant/config"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/page"
	"specwarrant/internal/sandbox/user"
	"specwarrant/internal/server"
	"specwarrant/internal/server/web/signin"
)

// Options configures a Harness.
type Options struct {
	// Sandbox.Dir is the App's data folder too, and Sandbox.Log its log.
	Sandbox sandbox.Options
	// Environ holds the App's settings as "NAME=value". Those that say where
	// it runs, or with what credentials, are replaced.
	Environ []string
	// DatabaseURL and SigningKeyFile put the App on PostgreSQL.
	DatabaseURL, SigningKeyFile string
	// LinkPages keeps the App on one port and makes that its public address, so that checks link to its pages.
	LinkPages bool
}

// Harness is a running sandbox with an App that can be stopped and started.
type Harness struct {
	*sandbox.Server
	// Settings are read at each start of the App.
	Settings config.Settings
	log      logrus.FieldLogger
	app      atomic.Pointer[server.Server]
	// exchanges counts the App's calls and its webhooks.
	exchanges atomic.Int64
}

// Start returns once both take requests.
func Start(ctx context.Context, opts Options) (*Harness, error) {
	settings, err := config.LoadSettings(opts.Environ)
	if err != nil {
		return nil, err
	}
	settings.Listen = "127.0.0.1:0"
	if opts.LinkPages {
		settings.Listen, err = freeAddress(ctx)
		if err != nil {
			return nil, err
		}
		settings.PublicURL = "http://" + settings.Listen
	}
	if opts.Sandbox.Log == nil {
		silent := logrus.New()
		silent.SetOutput(io.Discard)
		opts.Sandbox.Log = silent
	}
	box, err := sandbox.New(opts.Sandbox)
	if err != nil {
		return nil, err
	}
	page.Mount(box)
	app := box.App()
	settings.GitHubURL, settings.AppID, settings.WebhookSecret = box.URL(), app.ID, app.WebhookSecret
	settings.ClientID, settings.ClientSecret = app.ClientID, app.ClientSecret
	settings.PrivateKey, settings.PrivateKeyFile = app.PrivateKeyPEM, ""
	settings.Data = opts.Sandbox.Dir
	settings.DatabaseURL, settings.SigningKeyFile = opts.DatabaseURL, opts.SigningKeyFile

	r := &Harness{Server: box, Settings: settings, log: opts.Sandbox.Log}
	box.Observe(func(e sandbox.Exchange) {
		if e.ByApp || e.Kind == sandbox.Webhook {
			r.exchanges.Add(1)
		}
	})
	if err := r.StartApp(ctx); err != nil {
		return nil, errors.Join(err, box.Close())
	}
	// The App's port changes with each start, so its keys are offered at the sandbox's.
	box.Mount("GET "+server.KeysPath, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		http.Redirect(w, req, r.AppURL()+server.KeysPath, http.StatusTemporaryRedirect)
	}))
	return r, nil
}

func freeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// StartApp starts a stopped App, on a new port unless LinkPages was set, and sends the webhooks there.
func (r *Harness) StartApp(ctx context.Context) error {
	app, err := server.Start(context.WithoutCancel(ctx), r.Settings, r.log)
	if err != nil {
		return err
	}
	r.app.Store(app)
	r.SetCallbacks(r.AppURL()+signin.CallbackPath, strings.TrimRight(cmp.Or(r.Settings.PublicURL, r.AppURL()), "/")+signin.CallbackPath)
	return r.SetAppURL(r.AppURL())
}

// SignIn returns a client that has a session on the App's pages, as one of the sandbox's people.
func (r *Harness) SignIn(ctx context.Context, login string) (*http.Client, error) {
	return user.New(r.URL(), login).SignIn(ctx, r.AppURL()+"/sign-in/start")
}

// StopApp leaves the sandbox running. Webhooks fail until the next StartApp.
func (r *Harness) StopApp() error {
	if app := r.app.Swap(nil); app != nil {
		return app.Close()
	}
	return nil
}

// AppURL is the base of the App's routes, or "" while it is stopped.
func (r *Harness) AppURL() string {
	if app := r.app.Load(); app != nil {
		return "http://" + app.Addr()
	}
	return ""
}

// Settle waits until every webhook has been sent and the App has no work left.
// It does not wait for timers, sweeps included.
func (r *Harness) Settle(ctx context.Context) error {
	// Each side gives the other work before it falls idle itself, so the App
	// is asked on both sides of the sandbox, and nothing may happen between.
	for {
		app, seen := r.app.Load(), r.exchanges.Load()
		idle := func() bool { return r.Idle() && (app == nil || app.Idle(ctx)) }
		if idle() && idle() && r.exchanges.Load() == seen { //nolint:staticcheck // each call looks again
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the App is still at work: %w", context.Cause(ctx))
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Close stops both, and saves the sandbox's state.
func (r *Harness) Close() error { return errors.Join(r.StopApp(), r.Server.Close()) }
