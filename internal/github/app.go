// Package github is the only client of GitHub. A read gives complete facts or an
// error, never a part. Nothing here waits or retries: the job queue does.
package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/google/go-github/v62/github"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"

	"specwarrant/internal/record/ledger"
)

// Config says which GitHub to call, and as which App.
type Config struct {
	// URL is as Locate takes it. Empty means github.com.
	URL   string
	AppID int64
	// PrivateKey is the PEM file that GitHub made for the App.
	PrivateKey []byte
	// Log and Registerer may be nil.
	Log        logrus.FieldLogger
	Registerer prometheus.Registerer
}

// App is a GitHub App and all its installations. It is safe for concurrent use.
type App struct {
	config    Config
	endpoints Endpoints
	transport *http.Transport
	metrics   metrics
	caches
	// self calls with the App's own token rather than an installation's.
	self *session

	mu       sync.Mutex
	sessions map[int64]*session
}

// New checks the address and the key, and makes no call.
func New(c Config) (*App, error) {
	if c.URL == "" {
		c.URL = "https://github.com"
	}
	if c.Log == nil {
		c.Log = logrus.StandardLogger()
	}
	endpoints, err := Locate(c.URL)
	if err != nil {
		return nil, fmt.Errorf("GitHub's address: %w", err)
	}
	a := &App{
		config:    c,
		endpoints: endpoints,
		transport: newTransport(),
		metrics:   newMetrics(c.Registerer),
		caches:    newCaches(),
		sessions:  map[int64]*session{},
	}
	a.self = newSession(a, 0)
	if _, err := a.self.client(nil); err != nil {
		return nil, err
	}
	return a, nil
}

// Close drops the idle connections.
func (a *App) Close() { a.transport.CloseIdleConnections() }

func (a *App) installation(id int64) *session {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.sessions[id] == nil {
		a.sessions[id] = newSession(a, id)
	}
	return a.sessions[id]
}

// Identity is who the App is on GitHub.
type Identity struct {
	ID   int64
	Slug string
	// Bot is the account that the App's commits and comments come from.
	Bot ledger.Actor
}

// Identity is read once. It fails while the App is installed nowhere, because
// GitHub tells the bot's id only to an installation.
func (a *App) Identity(ctx context.Context) (Identity, error) {
	return a.identity.load(Urgent(ctx), key{}, func(ctx context.Context) (Identity, error) {
		var app struct {
			ID   int64
			Slug string
		}
		if _, err := a.self.get(ctx, "app", &app); err != nil {
			return Identity{}, fmt.Errorf("read the App: %w", err)
		}
		ids, err := a.installations(ctx)
		if err != nil {
			return Identity{}, err
		}
		if len(ids) == 0 {
			return Identity{}, ErrNotInstalled
		}
		for _, id := range ids {
			var bot account
			if _, err = a.installation(id).get(ctx, "users/"+url.PathEscape(app.Slug+"[bot]"), &bot); err == nil {
				return Identity{ID: app.ID, Slug: app.Slug, Bot: bot.actor()}, nil
			}
		}
		// Not wrapped: one installation's trouble says nothing about the caller's.
		return Identity{}, errors.New("read the App's account: " + err.Error())
	})
}

// installations lists those that are not suspended.
func (a *App) installations(ctx context.Context) ([]int64, error) {
	type installation struct {
		ID          int64
		SuspendedAt *string `json:"suspended_at"`
	}
	all, err := list[installation](ctx, a.self, "app/installations")
	if err != nil {
		return nil, fmt.Errorf("list installations: %w", err)
	}
	var ids []int64
	for _, i := range all {
		if i.SuspendedAt == nil {
			ids = append(ids, i.ID)
		}
	}
	return ids, nil
}

// Repositories lists those that the App can write to: archived ones and those
// of suspended installations are left out. One installation must not hold up
// the others, so with an error it still returns what the others gave.
func (a *App) Repositories(ctx context.Context) ([]Repository, error) {
	ids, err := a.installations(ctx)
	if err != nil {
		return nil, err
	}
	type page struct {
		Repositories []struct {
			ID       int64
			Name     string
			Owner    account
			Archived bool
		}
	}
	var repos []Repository
	var faults []error
	for _, id := range ids {
		err := eachPage(ctx, a.installation(id), "installation/repositories", func(p page) bool {
			for _, r := range p.Repositories {
				if !r.Archived {
					repos = append(repos, Repository{ID: r.ID, Installation: id, Owner: r.Owner.Login, Name: r.Name})
				}
			}
			return true
		})
		if err != nil && !errors.Is(err, ErrGone) {
			faults = append(faults, fmt.Errorf("list the repositories of installation %d: %w", id, err))
		}
	}
	return repos, errors.Join(faults...)
}

// Delivery is one attempt to send a webhook. Attempts at one event share a GUID.
type Delivery struct {
	ID   int64
	GUID string
}

// maxDeliveries bounds the search for failures. Sweeps find what lies further back.
const maxDeliveries = 10_000

// FailedDeliveries returns, oldest first, the latest attempt at each event that
// has been tried since the given time and never accepted. It leaves out those
// that were refused for their content, which would only be refused again.
func (a *App) FailedDeliveries(ctx context.Context, since time.Time) ([]Delivery, error) {
	type attempt struct {
		Delivery
		At     time.Time `json:"delivered_at"`
		Status int       `json:"status_code"`
	}
	since = since.Truncate(time.Second)
	var latest []Delivery
	settled := map[string]bool{}
	err := eachPage(ctx, a.self, "app/hook/deliveries", func(page []attempt) bool {
		for _, d := range page {
			if d.At.Before(since) {
				return false
			}
			was, seen := settled[d.GUID]
			if !seen {
				latest = append(latest, d.Delivery)
			}
			settled[d.GUID] = was || d.Status/100 == 2 ||
				d.Status == http.StatusBadRequest || d.Status == http.StatusRequestEntityTooLarge
		}
		return len(latest) < maxDeliveries
	})
	if err != nil {
		return nil, fmt.Errorf("list deliveries: %w", err)
	}
	slices.Reverse(latest)
	return slices.DeleteFunc(latest, func(d Delivery) bool { return settled[d.GUID] }), nil
}

// Redeliver asks GitHub to send a delivery again.
func (a *App) Redeliver(ctx context.Context, id int64) error {
	err := a.self.call(ctx, rest, func(c *github.Client) error {
		_, _, err := c.Apps.RedeliverHookDelivery(ctx, id)
		return err
	})
	if _, accepted := errors.AsType[*github.AcceptedError](err); err != nil && !accepted {
		return fmt.Errorf("redeliver %d: %w", id, err)
	}
	return nil
}

// Repository names a repository, and the installation through which it is read.
type Repository struct {
	ID, Installation int64
	Owner, Name      string
}

// String returns "owner/name".
func (r Repository) String() string { return r.Owner + "/" + r.Name }

func (r Repository) path(format string, args ...any) string {
	return "repos/" + url.PathEscape(r.Owner) + "/" + url.PathEscape(r.Name) + "/" + fmt.Sprintf(format, args...)
}

// Repo reads and writes one repository, and is safe for concurrent use.
//
// Concurrent reads of what cannot change share one call. Reads of what can are
// never shared, since a call that began before an event may not show it.
// Results may come from a cache, so callers must not modify them.
type Repo struct {
	Repository
	app *App
	api *session
}

// Repo is cheap: tokens and caches belong to the App.
func (a *App) Repo(r Repository) *Repo {
	return &Repo{Repository: r, app: a, api: a.installation(r.Installation)}
}

func (r *Repo) key(name string) key { return key{repo: r.ID, name: name} }
