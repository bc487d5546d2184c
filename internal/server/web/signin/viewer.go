// Package signin decides who is looking at a page, and which repositories they may see.
package signin

import (
	"net/http"
	"strings"

	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
)

// Handler serves a page to somebody whom GitHub has vouched for.
type Handler func(w http.ResponseWriter, r *http.Request, viewer *Viewer)

// Viewer is the person behind one request.
type Viewer struct {
	// ID is GitHub's, and outlasts a change of Login.
	ID    int64
	Login string
	// Teams are "org/slug" in lower case. They only order what is shown, and are empty if GitHub would not list them.
	Teams []string
	// Repos are those that are active here and that GitHub lets the viewer read, by ID. A page shows and counts no other.
	Repos []store.Repo
	// Access holds the viewer's access to each of Repos, by ID. Like Teams, it only orders what is shown.
	Access map[int64]github.ViewerAccess
	// GitHub calls with the viewer's token.
	GitHub *github.Caller
}

// Repo finds one of Repos, whatever the case of its name.
func (v *Viewer) Repo(owner, name string) (store.Repo, bool) {
	for _, repo := range v.Repos {
		if strings.EqualFold(repo.Owner, owner) && strings.EqualFold(repo.Name, name) {
			return repo, true
		}
	}
	return store.Repo{}, false
}

// Client reads one of Repos with the viewer's token, so it spends none of the quota that verdicts need.
func (v *Viewer) Client(repo store.Repo) *github.Repo {
	return v.GitHub.Repo(github.Repository{ID: repo.ID, Owner: repo.Owner, Name: repo.Name})
}
