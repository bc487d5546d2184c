package signin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"specwarrant/internal/github"
	"specwarrant/internal/github/cache"
	"specwarrant/internal/server/store"
)

const (
	// maxAnswerAge bounds how long somebody sees a repository after they have lost it.
	maxAnswerAge = 2 * time.Minute
	askTimeout   = 25 * time.Second
	teamsTimeout = 5 * time.Second
	// cachedRepos bounds the cache, in repositories over all viewers.
	cachedRepos = 200_000
	// GitHub shuts out a caller for too many bad credentials, and verdicts come from the same address.
	refusalsAtOnce = 20
	refusalEvery   = 3 * time.Second
)

var (
	errStore           = errors.New("the database does not answer")
	errTooManyRefusals = errors.New("too many tokens were refused")
)

// access asks GitHub what a token may see, and remembers the answer briefly, in this process alone.
type access struct {
	db      *store.Store
	callers *github.Callers
	// answers have no GitHub client, so the cache holds no token.
	answers  *cache.Cache[question, Viewer]
	refusals *rate.Limiter
	log      logrus.FieldLogger
}

// question is a hash of a token and of the repositories asked about, so a new or renamed one is asked about at once.
type question [sha256.Size]byte

// newAccess keeps an answer as long as the App keeps what it knows of people: two sweeps.
func newAccess(db *store.Store, callers *github.Callers, sweepInterval time.Duration, log logrus.FieldLogger) *access {
	weigh := func(_ question, v Viewer) int { return 10 + len(v.Repos) + len(v.Teams) }
	return &access{
		db: db, callers: callers, log: log,
		answers:  cache.Weighted(cachedRepos, min(2*sweepInterval, maxAnswerAge), weigh),
		refusals: rate.NewLimiter(rate.Every(refusalEvery), refusalsAtOnce),
	}
}

// viewer is for a token that GitHub gave to this server.
func (a *access) viewer(ctx context.Context, token string) (*Viewer, error) {
	return a.lookUp(ctx, token, a.ask)
}

// bearer is for a token that anybody may have made up.
func (a *access) bearer(ctx context.Context, token string) (*Viewer, error) {
	return a.lookUp(ctx, token, func(ctx context.Context, caller *github.Caller, repos []store.Repo) (Viewer, error) {
		if a.refusals.Tokens() < 1 {
			return Viewer{}, errTooManyRefusals
		}
		viewer, err := a.ask(ctx, caller, repos)
		if errors.Is(err, github.ErrToken) {
			// Unlike Allow, this runs into debt, so refusals that came all at once are paid for too.
			a.refusals.Reserve()
		}
		return viewer, err
	})
}

func (a *access) lookUp(
	ctx context.Context, token string, ask func(context.Context, *github.Caller, []store.Repo) (Viewer, error),
) (*Viewer, error) {
	repos, err := a.db.Repos(ctx)
	if err != nil {
		a.log.WithError(err).Error("could not list the repositories for a page")
		return nil, errStore
	}
	caller := a.callers.With(token)
	viewer, err := a.answers.Get(ctx, sha256.Sum256(fmt.Appendf(nil, "%q %v", token, repos)), func() (Viewer, error) {
		// Other requests may be waiting for this answer.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askTimeout)
		defer cancel()
		return ask(ctx, caller, repos)
	})
	if err != nil {
		if !errors.Is(err, github.ErrToken) && !errors.Is(err, errTooManyRefusals) {
			a.log.WithError(err).Warn("GitHub did not say what a viewer can read")
		}
		return nil, err
	}
	// A page may sort its copies.
	viewer.Repos, viewer.Teams, viewer.GitHub = slices.Clone(viewer.Repos), slices.Clone(viewer.Teams), caller
	return &viewer, nil
}

// ask begins with the person, so that a bad token costs one call.
func (a *access) ask(ctx context.Context, caller *github.Caller, repos []store.Repo) (Viewer, error) {
	person, err := caller.Person(ctx)
	if err != nil {
		return Viewer{}, err
	}
	viewer := Viewer{ID: person.ID, Login: person.Login, Access: map[int64]github.ViewerAccess{}}
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, teamsTimeout)
		defer cancel()
		// Teams grant nothing here, and a token without read:org cannot list them.
		viewer.Teams, err = caller.Teams(ctx)
		if err != nil {
			a.log.WithError(err).WithField("login", person.Login).Debug("could not list a viewer's teams")
		}
		return nil
	})
	g.Go(func() error {
		named := make([]github.Repository, len(repos))
		for i, repo := range repos {
			named[i] = github.Repository{ID: repo.ID, Owner: repo.Owner, Name: repo.Name}
		}
		all, err := caller.Access(ctx, named)
		for i, access := range all {
			if access.Read {
				viewer.Repos, viewer.Access[repos[i].ID] = append(viewer.Repos, repos[i]), access
			}
		}
		return err
	})
	err = g.Wait()
	return viewer, err
}
