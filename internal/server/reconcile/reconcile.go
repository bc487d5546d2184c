// Package reconcile makes GitHub and the ledger agree with the gate. A webhook
// only says where to look: each pass reads the whole state, decides, and
// writes what differs, so it is safe to repeat after any fault.
package reconcile

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"

	"specwarrant/internal/evidence/judge"
	"specwarrant/internal/facts"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/github"
	"specwarrant/internal/github/cache"
	"specwarrant/internal/record/warrant"
	"specwarrant/internal/server/mirror"
	"specwarrant/internal/server/recovery"
	"specwarrant/internal/server/store"
)

// Config is what a Reconciler works with.
type Config struct {
	Store *store.Store
	App   *github.App
	Keys  *warrant.Keyring
	// Judge is nil when people judge. Budget is its tokens for each pull
	// request, and Judges how many criteria it takes at once.
	Judge  *judge.Reviewer
	Budget int64
	Judges int
	// Mirror is nil when no tracker is set.
	Mirror *mirror.Mirror
	// Unconfigured is "enforce", "observe" or "ignore", for a repository with no policy.
	Unconfigured string
	// SweepEvery is the time between sweeps, and between searches for failed webhooks.
	SweepEvery time.Duration
	// Gap is the time before this start that the database may have missed.
	Gap recovery.Gap
	// NoCommits overrules every policy's write_back, for an App that may only read code.
	NoCommits bool
	// PagesURL is the public address of the server's pages, with no slash at its end. It is empty if a check cannot link to them.
	PagesURL string
	// ReviewBodiesSince is when this database first met a server that reads commands in reviews.
	ReviewBodiesSince time.Time
	Log               logrus.FieldLogger
	Registerer        prometheus.Registerer
}

// Reconciler works the store's tasks.
type Reconciler struct {
	Config
	metrics metrics
	parsed  facts.Caches
	catchUp *catchUp
	// clearedTips holds, for a baseWatch, the last tip that was found to keep its merge base.
	clearedTips *cache.Cache[string, string]
	// suspect is held by the pass of a pull request that may have crashed the server.
	suspect sync.Mutex
}

// New makes no call.
func New(c Config) *Reconciler {
	return &Reconciler{
		Config:      c,
		metrics:     newMetrics(c.Registerer),
		catchUp:     &catchUp{db: c.Store, app: c.App, gap: c.Gap, log: c.Log},
		parsed:      facts.Caches{Policies: cache.New[string, facts.ParsedPolicy](1000), Owners: cache.New[string, owners.File](200)},
		clearedTips: cache.New[string, string](20000),
	}
}

// Handlers is what store.Run takes.
func (r *Reconciler) Handlers() map[store.Kind]store.Handler {
	return map[store.Kind]store.Handler{
		store.Pull:    r.withRateLimit(r.pull),
		store.Group:   r.withRateLimit(r.group),
		store.Base:    r.withRateLimit(r.baseMoved),
		store.Sweep:   r.withRateLimit(sweeper{r}.run),
		store.Access:  r.withRateLimit(r.accessChanged),
		store.Recover: r.withRateLimit(r.recoverLost),
		store.Judge:   r.withRateLimit(r.runModelReview),
		store.Mirror:  r.sendTransition,
	}
}

// withRateLimit waits as long as GitHub says. It drops the work of an installation
// that is suspended or removed: if that comes back, a sweep finds the work again.
func (r *Reconciler) withRateLimit(handle store.Handler) store.Handler {
	return func(ctx context.Context, t store.Task) error {
		err := handle(ctx, t)
		if limit, ok := errors.AsType[*github.RateLimited](err); ok {
			return store.RetryAt(limit.Until, err)
		}
		if errors.Is(err, github.ErrGone) {
			r.logger(t).Info("the installation is suspended or removed")
			return nil
		}
		return err
	}
}

func (r *Reconciler) logger(t store.Task) logrus.FieldLogger {
	fields := logrus.Fields{"repo": t.Repo.FullName(), "delivery": t.Delivery}
	if t.Kind == store.Pull {
		fields["pr"] = t.Key
	} else {
		fields[string(t.Kind)] = t.Key
	}
	return r.Log.WithFields(fields)
}

func (r *Reconciler) repo(of store.Repo) *github.Repo { return r.App.Repo(github.Repository(of)) }

// within reports whether t is less than d ago.
func within(t time.Time, d time.Duration) bool { return time.Since(t) < d }
