package inbox

import (
	"context"
	"embed"
	"encoding/json"
	"html/template"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"specwarrant/internal/server/store"
	"specwarrant/internal/server/web/layout"
	"specwarrant/internal/server/web/signin"
)

// APIPath is where the inbox is served as JSON.
const APIPath = "/api/inbox"

// The pull requests on one page, for a person and for a program.
const pageSize, apiPageSize = 50, 500

// monthTimeout keeps the list from waiting for a long ledger that is counted for the first time. The next request goes on from there.
const monthTimeout = 3 * time.Second

//go:embed inbox.html inbox.css
var files embed.FS

// Inbox serves the page and its JSON. It reads only the store.
type Inbox struct {
	reports store.Reports
	site    string
	log     logrus.FieldLogger
	page    *layout.Page[view]
}

// New parses the page's templates. The site is the address of GitHub's web pages.
func New(db *store.Store, site string, log logrus.FieldLogger) *Inbox {
	return &Inbox{store.ReportsOf(db), site, log, layout.New[view](files, template.FuncMap{"elapsed": time.Since})}
}

// view is what the template gets.
type view struct {
	Listing
	Filter filter
	Groups []group
	Pager  layout.Pager
	// Repos, Teams and States are the filters' options.
	Repos, Teams, States []option
}

// group is the rows of one page that share a heading. Total counts those on other pages too.
type group struct {
	Heading string
	Total   int
	Pulls   []Pull
}

type option struct {
	Value, Label string
	Selected     bool
}

// Page is a signin.Handler.
func (in *Inbox) Page(w http.ResponseWriter, r *http.Request, viewer *signin.Viewer) {
	v, problem := in.read(r, viewer, pageSize)
	if problem != nil {
		in.sent(problem.Render(w, viewer.Login))
		return
	}
	in.sent(in.page.Render(w, http.StatusOK, layout.Frame{Title: "Inbox", Login: viewer.Login, Section: layout.Inbox}, v))
}

// Refusal is the JSON of any answer but 200.
type Refusal struct {
	Error string `json:"error"`
}

// API is a signin.Handler.
func (in *Inbox) API(w http.ResponseWriter, r *http.Request, viewer *signin.Viewer) {
	v, problem := in.read(r, viewer, apiPageSize)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if problem != nil {
		w.WriteHeader(problem.Status)
		in.sent(json.NewEncoder(w).Encode(Refusal{strings.Join(problem.Text, " ")}))
		return
	}
	in.sent(json.NewEncoder(w).Encode(v.Listing))
}

func (in *Inbox) sent(err error) {
	if err != nil {
		in.log.WithError(err).Warn("the inbox was not sent")
	}
}

func (in *Inbox) read(r *http.Request, viewer *signin.Viewer, size int) (view, *layout.Problem) {
	f, problem := parseFilter(r.URL.RawQuery, viewer)
	if problem != nil {
		return view{}, problem
	}
	summaries, err := in.reports.Open(r.Context(), f.repos)
	if err != nil {
		in.log.WithError(err).Error("could not read the inbox")
		return view{}, new(layout.Failed())
	}
	repos := map[int64]store.Repo{}
	for _, repo := range f.repos {
		repos[repo.ID] = repo
	}
	v := view{Filter: f, Listing: Listing{Version: Version, Login: viewer.Login, Month: in.month(r.Context(), f.repos)}}
	pulls, totals := make([]Pull, 0, len(summaries)), map[string]int{}
	for _, s := range summaries {
		p := in.describe(s, repos[s.Repo], viewer, f.Team)
		if !f.allows(p) {
			continue
		}
		pulls = append(pulls, p)
		totals[p.Group]++
		if p.Mine {
			v.Mine++
		}
	}
	sortPulls(pulls)
	v.Pulls, v.Pager = layout.Paged(pulls, size, r.URL)
	v.Total, v.Page, v.Pages, v.Groups = len(pulls), v.Pager.Page, v.Pager.Pages, grouped(v.Pulls, totals)
	v.Repos, v.Teams, v.States = repoOptions(viewer, f), teamOptions(summaries, f), stateOptions(f)
	return v, nil
}

// month returns nil if it fails, since the list is of use without it.
func (in *Inbox) month(ctx context.Context, repos []store.Repo) *Month {
	ctx, cancel := context.WithTimeout(ctx, monthTimeout)
	defer cancel()
	totals, err := in.reports.Totals(ctx, repos, time.Now().Add(-monthLength))
	if err != nil {
		in.log.WithError(err).Warn("could not count the last 30 days")
		return nil
	}
	return monthOf(totals)
}

func grouped(pulls []Pull, totals map[string]int) []group {
	var groups []group
	for i, p := range pulls {
		if i == 0 || p.Group != pulls[i-1].Group {
			groups = append(groups, group{Heading: p.Group, Total: totals[p.Group]})
		}
		last := &groups[len(groups)-1]
		last.Pulls = append(last.Pulls, p)
	}
	return groups
}

func repoOptions(viewer *signin.Viewer, f filter) []option {
	var options []option
	for _, repo := range viewer.Repos {
		name := repo.FullName()
		options = append(options, option{name, name, name == f.Repo})
	}
	slices.SortFunc(options, func(a, b option) int { return strings.Compare(strings.ToLower(a.Value), strings.ToLower(b.Value)) })
	return options
}

// teamOptions offers the teams that are awaited in the listed repositories, and the one that is chosen.
func teamOptions(summaries []store.Summary, f filter) []option {
	teams := map[string]bool{f.Team: true}
	for _, s := range summaries {
		for _, a := range s.Awaited {
			for _, name := range a.Names {
				teams[strings.ToLower(strings.TrimPrefix(name, "@"))] = true
			}
		}
	}
	var options []option
	for _, team := range slices.Sorted(maps.Keys(teams)) {
		if strings.Contains(team, "/") {
			options = append(options, option{team, "@" + team, team == f.Team})
		}
	}
	return options
}

func stateOptions(f filter) []option {
	var options []option
	for _, w := range states {
		options = append(options, option{string(w.state), w.label, w.state == f.State})
	}
	return options
}
