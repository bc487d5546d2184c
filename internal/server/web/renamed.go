package web

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/web/signin"
)

const renameTimeout = 5 * time.Second

// followRename leads from a repository's earlier name to its present one, since checks keep the links that they were posted with.
func followRename(serve signin.Handler) signin.Handler {
	return func(w http.ResponseWriter, r *http.Request, viewer *signin.Viewer) {
		repo, renamed := renamedTo(r.Context(), viewer, r.PathValue("owner"), r.PathValue("repo"))
		if !renamed {
			serve(w, r, viewer)
			return
		}
		to := url.URL{Path: "/repos/" + repo.FullName(), RawQuery: r.URL.RawQuery}
		if number := r.PathValue("number"); number != "" {
			to.Path += "/pull/" + number
		}
		w.Header().Set("Cache-Control", "no-store")
		http.Redirect(w, r, to.String(), http.StatusSeeOther)
	}
}

// renamedTo asks GitHub about a name that none of the viewer's repositories has. It finds only one of those.
func renamedTo(ctx context.Context, viewer *signin.Viewer, owner, name string) (store.Repo, bool) {
	old, err := github.ParseRepository(owner + "/" + name)
	if _, present := viewer.Repo(owner, name); present || err != nil {
		return store.Repo{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, renameTimeout)
	defer cancel()
	about, err := viewer.GitHub.Repo(old).About(ctx)
	i := slices.IndexFunc(viewer.Repos, func(repo store.Repo) bool { return repo.ID == about.Repo.ID })
	if err != nil || i < 0 {
		return store.Repo{}, false
	}
	return viewer.Repos[i], true
}
