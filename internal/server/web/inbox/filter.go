package inbox

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"specwarrant/internal/server/store"
	"specwarrant/internal/server/web/layout"
	"specwarrant/internal/server/web/signin"
)

// filter is what the address asks for. An empty field allows all.
type filter struct {
	// Repo is "owner/name" as the store spells it, and Team "org/slug" in lower case.
	Repo, Team string
	State      State
	// repos are the viewer's that Repo allows.
	repos []store.Repo
}

var teamName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.-]{1,100}/[^\s/@]{1,200}$`) })

// parseFilter never repeats a value, and answers a repository that the viewer cannot read like one that does not exist.
// A team is only matched against the viewer's own list, so any well-formed one is taken.
func parseFilter(rawQuery string, viewer *signin.Viewer) (filter, *layout.Problem) {
	query, err := url.ParseQuery(rawQuery)
	f := filter{Team: strings.ToLower(strings.TrimPrefix(query.Get("team"), "@")), State: State(query.Get("state")), repos: viewer.Repos}
	switch {
	case err != nil:
		return f, badFilter(http.StatusBadRequest, "The address's query cannot be read.")
	case len(query["repo"]) > 1 || len(query["team"]) > 1 || len(query["state"]) > 1:
		return f, badFilter(http.StatusBadRequest, "Give each of repo, team and state at most once.")
	case f.State != "" && f.State.rank() < 0:
		return f, badFilter(http.StatusBadRequest, "The state must be one of "+strings.Join(States(), ", ")+".")
	case f.Team != "" && !teamName().MatchString(f.Team):
		return f, badFilter(http.StatusBadRequest, "Give the team as ORG/TEAM.")
	case query.Get("repo") == "":
		return f, nil
	}
	owner, name, whole := strings.Cut(query.Get("repo"), "/")
	if !whole {
		return f, badFilter(http.StatusBadRequest, "Give the repository as OWNER/REPO.")
	}
	repo, found := viewer.Repo(owner, name)
	if !found {
		return f, badFilter(http.StatusNotFound, "The App is not installed on such a repository, or your GitHub account cannot read it.")
	}
	f.Repo, f.repos = repo.FullName(), []store.Repo{repo}
	return f, nil
}

func badFilter(status int, why string) *layout.Problem {
	return &layout.Problem{
		Status: status, Title: "That filter cannot be used", Text: []string{why}, Link: "/", LinkText: "Show the whole inbox",
	}
}

// Active reports whether anything is filtered out.
func (f filter) Active() bool { return f.Repo != "" || f.Team != "" || f.State != "" }

// allows wants one and the same wait to have the team and the state.
func (f filter) allows(p Pull) bool {
	state := f.State
	if state == Mine {
		if !p.Mine {
			return false
		}
		state = ""
	}
	if f.Team == "" && (state == "" || state == p.State) {
		return true
	}
	return slices.ContainsFunc(p.Awaited, func(a Awaited) bool {
		return (state == "" || a.State == state) && (f.Team == "" || hasName(a.Names, f.Team))
	})
}
