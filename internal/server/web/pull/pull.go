// Package pull is the page of one pull request: its verdict, each criterion beside its evidence, and its history.
package pull

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strconv"

	"github.com/sirupsen/logrus"

	"specwarrant/internal/format/text"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/web/layout"
	"specwarrant/internal/server/web/signin"
)

//go:embed *.html *.css
var files embed.FS

// Page serves an address with the path values owner, repo and number.
type Page struct {
	db   *store.Store
	log  logrus.FieldLogger
	page *layout.Page[view]
}

// New parses the page's templates.
func New(db *store.Store, log logrus.FieldLogger) *Page {
	return &Page{db: db, log: log, page: layout.New[view](files, template.FuncMap{"plain": text.BlankControls, "phrases": phrases})}
}

// view is all that the page shows.
type view struct {
	Repo    string
	Pull    store.Summary
	GitHub  links
	Verdict verdict
	// Gaps says what could not be read.
	Gaps      []string
	Changes   []change
	Specs     []specView
	Criteria  criteria
	Unreached unreached
	History   history
}

// Serve is a signin.Handler.
func (p *Page) Serve(w http.ResponseWriter, r *http.Request, viewer *signin.Viewer) {
	v, err := p.read(r, viewer)
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = layout.NotFound().Render(w, viewer.Login)
	case err != nil:
		err = errors.Join(err, layout.Failed().Render(w, viewer.Login))
	default:
		title := fmt.Sprintf("%s#%d %s", v.Repo, v.Pull.Number, text.BlankControls(v.Pull.Title))
		err = p.page.Render(w, http.StatusOK, layout.Frame{Title: title, Login: viewer.Login}, v)
	}
	if err != nil && r.Context().Err() == nil {
		p.log.WithError(err).Warn("could not show a pull request's page")
	}
}

func (p *Page) read(r *http.Request, viewer *signin.Viewer) (view, error) {
	repo, readable := viewer.Repo(r.PathValue("owner"), r.PathValue("repo"))
	number, err := strconv.ParseUint(r.PathValue("number"), 10, 31)
	if !readable || err != nil {
		return view{}, store.ErrNotFound
	}
	ctx := r.Context()
	summary, report, err := store.ReportsOf(p.db).Latest(ctx, repo.ID, int(number))
	if err != nil {
		return view{}, err
	}
	v := viewOf(summary, report, r.URL, func(want wanted) sources {
		found, err := fetch(ctx, viewer.Client(repo), summary.JudgedBase, report.Head, want)
		if err != nil {
			p.log.WithError(err).Info("could not read the code for a pull request's page")
		}
		return found
	})
	v.Repo = repo.FullName()
	v.History, err = p.readHistory(ctx, repo.ID, v, report)
	if err != nil {
		p.log.WithError(err).Warn("could not read a pull request's history")
		v.History.Unread = true
	}
	return v, nil
}

func (p *Page) readHistory(ctx context.Context, repo int64, v view, report *store.Report) (history, error) {
	filter := store.Filter{Repo: repo, PR: v.Pull.Number}
	if report != nil {
		for _, s := range report.Specs {
			filter.Claims, filter.Digests = append(filter.Claims, s.ID), append(filter.Digests, s.Digest)
		}
	}
	entries, err := p.db.Ledger(ctx, filter)
	return historyOf(entries, v.Pull.Number, v.GitHub), err
}

// viewOf calls read at most once, and only for the files that this page of criteria shows. The report may be nil.
func viewOf(summary store.Summary, report *store.Report, address *url.URL, read func(wanted) sources) view {
	v := view{Pull: summary, GitHub: linksOf(summary)}
	v.Verdict = verdictOf(summary, report, v.GitHub)
	if report == nil {
		return v
	}
	// Nothing is green on the strength of a report that has been overtaken.
	outdated := !summary.Judged() && (summary.Standing != store.Merged || summary.Head != summary.JudgedHead)
	v.Specs, v.Changes = specsOf(report, outdated, v.GitHub), changesOf(report, v.GitHub)
	v.Criteria = criteriaOf(report.Specs, outdated, address)

	var want wanted
	for _, c := range v.Criteria.Shown {
		want.files = append(want.files, c.paths()...)
	}
	missed := groupUnreached(report.Unreached)
	missed.want(&want)
	var found sources
	if len(want.files) > 0 {
		found = read(want)
	}
	for i := range v.Criteria.Shown {
		v.Criteria.Shown[i].addEvidence(found, v.GitHub)
	}
	v.Unreached = missed.show(found, v.GitHub)

	if found.unanswered {
		v.Gaps = append(v.Gaps, "GitHub did not send all of the code, so some is missing below. Reload the page to try again.")
	}
	switch {
	case report.Truncated:
		v.Gaps = append(v.Gaps, "The report is too large to store, so only its verdict is here. `specwarrant check` prints all of it.")
	case report.TextsLeftOut:
		v.Gaps = append(v.Gaps, "The report is too large to store whole, so the changes to its specs and tests are not shown here.")
	}
	return v
}

// first returns at most n items, and how many it left out.
func first[T any](items []T, n int) (kept []T, more int) {
	return items[:min(len(items), n)], max(len(items)-n, 0)
}
