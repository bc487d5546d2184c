// Package github is the only client of GitHub. A read gives complete facts or an
// error, never a part. Nothing here waits or retries: the job queue does.
package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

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
	// PeopleTTL is how long teams and access are cached, if that is under two minutes.
	PeopleTTL time.Duration
	Writes    WriteLimits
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
	if c.Log == nil {
		c.Log = logrus.StandardLogger()
	}
	endpoints, err := Locate(cmp.Or(c.URL, "https://github.com"))
	if err != nil {
		return nil, fmt.Errorf("GitHub's address: %w", err)
	}
	a := &App{
		config:    c,
		endpoints: endpoints,
		transport: newTransport(),
		metrics:   newMetrics(c.Registerer),
		caches:    newCaches(c.PeopleTTL),
		sessions:  map[int64]*session{},
	}
	a.self = newSession(a, 0)
	if _, err := a.self.client(scope{}, nil); err != nil {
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
		a.sessions[id].watchWrites()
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
		active, err := a.activeInstallations(ctx)
		if err != nil {
			return Identity{}, err
		}
		if len(active) == 0 {
			return Identity{}, ErrNotInstalled
		}
		for _, in := range active {
			var bot account
			bot, err = a.installation(in.ID).botAccount(ctx, app.Slug+"[bot]")
			if err == nil {
				return Identity{ID: app.ID, Slug: app.Slug, Bot: bot.actor()}, nil
			}
		}
		// The error is not wrapped, or the caller would take another installation's failure for its own.
		return Identity{}, errors.New("read the App's account: " + err.Error())
	})
}

// botAccount asks GraphQL who is calling if REST does not show the account, as has happened to all bots at once.
func (s *session) botAccount(ctx context.Context, login string) (account, error) {
	var bot account
	_, err := s.get(ctx, "users/"+url.PathEscape(login), &bot)
	if !Denied(err) && !GaveUp(err) {
		return bot, err
	}
	data, err := graph[struct{ Viewer actorNode }](ctx, s, viewerQuery, variables{})
	if err == nil && data.Viewer.DatabaseID == 0 {
		err = errIncomplete
	}
	return account{ID: data.Viewer.DatabaseID, Login: login, Type: "Bot"}, err
}

// activeInstallations lists those that are not suspended.
func (a *App) activeInstallations(ctx context.Context) ([]Installation, error) {
	all, err := a.Installations(ctx, Repository{})
	if err != nil {
		return nil, fmt.Errorf("list installations: %w", err)
	}
	return slices.DeleteFunc(all, func(in Installation) bool { return !in.SuspendedAt.IsZero() }), nil
}

// Repositories lists those that the App can write to: archived ones and those
// of suspended installations are left out. One installation must not hold up
// the others, so with an error it still returns what the others gave.
func (a *App) Repositories(ctx context.Context) ([]Repository, error) {
	active, err := a.activeInstallations(ctx)
	if err != nil {
		return nil, err
	}
	var repos []Repository
	var faults []error
	for _, in := range active {
		listed, err := a.RepositoriesOf(ctx, in.ID)
		repos = append(repos, listed...)
		if err != nil && !errors.Is(err, ErrGone) {
			faults = append(faults, fmt.Errorf("list the repositories of installation %d: %w", in.ID, err))
		}
	}
	return repos, errors.Join(faults...)
}

// RepositoriesOf lists one installation's, without the archived ones. With an error it returns those read so far.
func (a *App) RepositoriesOf(ctx context.Context, installation int64) ([]Repository, error) {
	type page struct{ Repositories []restRepo }
	listed, err := listIn(ctx, a.installation(installation), "installation/repositories", func(p page) []restRepo { return p.Repositories })
	var repos []Repository
	for _, r := range listed {
		if !r.Archived {
			repos = append(repos, r.repository(installation))
		}
	}
	return repos, err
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
// Concurrent reads of immutable data, such as a blob, share one call. Other
// reads never do, since a call that began before an event may not show it.
// Results may come from a cache, so callers must not modify them.
type Repo struct {
	*repoClient
	gitClient
	checksClient
	Protection Protection
}

// repoClient is what every call about one repository needs.
type repoClient struct {
	Repository
	app *App
	api *session
}

type (
	// gitClient reads and writes commits, trees and blobs.
	gitClient struct{ *repoClient }
	// checksClient reads and writes check runs, and reads test reports.
	checksClient struct{ *repoClient }
	// Protection reads and writes the rules that guard branches.
	Protection struct{ *repoClient }
)

// Repo is cheap: tokens and caches belong to the App.
func (a *App) Repo(r Repository) *Repo { return a.installation(r.Installation).repo(r) }

func (s *session) repo(r Repository) *Repo {
	c := &repoClient{Repository: r, app: s.app, api: s}
	return &Repo{c, gitClient{c}, checksClient{c}, Protection{c}}
}

func (r *repoClient) key(name string) key { return key{repo: r.ID, name: name} }
