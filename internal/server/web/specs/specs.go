// Package specs serves the viewer's repositories, and for each of them what has become of its merged specs.
package specs

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"specwarrant/internal/facts/trace"
	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/web/layout"
	"specwarrant/internal/server/web/signin"
)

//go:embed page repos
var files embed.FS

const (
	reposPerPage = 50
	// defaultPatience is well within the server's write timeout, and a proxy's usual 30 seconds.
	defaultPatience = 20 * time.Second
)

// Pages serves both pages.
type Pages struct {
	surveyor *surveyor
	log      logrus.FieldLogger
	// patience is how long a request waits for a survey before it asks the browser to come back.
	patience time.Duration
	repos    *layout.Page[repoList]
	specs    *layout.Page[view]
}

type repoList struct {
	Repos []store.Repo
	Pager layout.Pager
}

// New reads approvals from db, and all else from GitHub with each viewer's token.
func New(db *store.Store, log logrus.FieldLogger) *Pages {
	// Sub fails only for a name that is not a valid path.
	repos, _ := fs.Sub(files, "repos")
	page, _ := fs.Sub(files, "page")
	return &Pages{
		surveyor: newSurveyor(db), log: log, patience: defaultPatience,
		repos: layout.New[repoList](repos, nil),
		specs: layout.New[view](page, template.FuncMap{"state": stateOf, "join": strings.Join}),
	}
}

// ServeRepos lists the viewer's repositories by name.
func (p *Pages) ServeRepos(w http.ResponseWriter, r *http.Request, viewer *signin.Viewer) {
	var list repoList
	list.Repos, list.Pager = layout.Paged(slices.SortedFunc(slices.Values(viewer.Repos), func(a, b store.Repo) int {
		return cmp.Compare(strings.ToLower(a.FullName()), strings.ToLower(b.FullName()))
	}), reposPerPage, r.URL)
	p.logFault(p.repos.Render(w, http.StatusOK, layout.Frame{Title: "Specs", Login: viewer.Login, Section: layout.Specs}, list))
}

// ServeSpecs shows the specs of the repository in the path values "owner" and "repo".
func (p *Pages) ServeSpecs(w http.ResponseWriter, r *http.Request, viewer *signin.Viewer) {
	repo, ok := viewer.Repo(r.PathValue("owner"), r.PathValue("repo"))
	if !ok {
		p.logFault(layout.NotFound().Render(w, viewer.Login))
		return
	}
	if asked := trace.Status(r.URL.Query().Get("state")); asked != "" && rankOf(asked) < 0 {
		p.logFault(unknownState(r).Render(w, viewer.Login))
		return
	}
	tip, found, err := p.read(r.Context(), viewer, repo)
	if err != nil {
		p.logFault(p.problemOf(w, r, repo, err).Render(w, viewer.Login))
		return
	}
	frame := layout.Frame{Title: "Specs of " + repo.FullName(), Login: viewer.Login, Section: layout.Specs}
	p.logFault(p.specs.Render(w, http.StatusOK, frame, viewOf(repo.FullName(), tip, found, r.URL)))
}

// read asks GitHub for the tip at each request, so a survey that is kept is shown only to someone who can read the repository now.
func (p *Pages) read(ctx context.Context, viewer *signin.Viewer, repo store.Repo) (github.DefaultTip, *survey, error) {
	ctx, cancel := context.WithTimeout(ctx, p.patience)
	defer cancel()
	gh := viewer.Client(repo)
	tip, err := gh.DefaultTip(ctx)
	if errors.Is(err, github.ErrNotFound) {
		return tip, nil, errNoAccess
	}
	if err != nil || tip.Commit == "" {
		return tip, &survey{}, err
	}
	found, err := p.surveyor.get(ctx, viewer.GitHub, gh, tip)
	if err == nil && found.tooLarge {
		err = errTooLarge
	}
	return tip, found, err
}

func (p *Pages) logFault(err error) {
	if err != nil {
		p.log.WithError(err).Warn("could not send a page of specs")
	}
}
