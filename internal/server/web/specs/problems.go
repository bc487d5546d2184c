package specs

import (
	"errors"
	"fmt"
	"net/http"

	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/web/layout"
)

var errNoAccess = errors.New("GitHub does not show the viewer this repository")

func unknownState(r *http.Request) layout.Problem {
	return layout.Problem{
		Status: http.StatusBadRequest, Title: "There is no such state", Link: r.URL.EscapedPath(), LinkText: "Show all specs",
		Text: []string{"A criterion is gone, changed, unknown, uncovered, intact or retired."},
	}
}

// problemOf says why a repository's specs cannot be shown, and logs a cause that the viewer cannot mend.
func (p *Pages) problemOf(w http.ResponseWriter, r *http.Request, repo store.Repo, err error) layout.Problem {
	again := func(status int, title, text string) layout.Problem {
		return layout.Problem{Status: status, Title: title, Text: []string{text}, Link: r.URL.RequestURI(), LinkText: "Try again"}
	}
	limited, isLimited := errors.AsType[*github.RateLimited](err)
	switch {
	case errors.Is(err, errNoAccess):
		return layout.NotFound()
	case errors.Is(err, errStillReading):
		w.Header().Set("Refresh", "1")
		return again(http.StatusAccepted, "Still reading "+repo.FullName(), "This page loads again by itself until the specs are ready.")
	case errors.Is(err, errTooLarge):
		return layout.Problem{
			Status: http.StatusUnprocessableEntity, Title: repo.FullName() + " is too large for this page",
			Link: "/repos", LinkText: "Go to the repositories",
			Text: []string{
				fmt.Sprintf("Its specs, tests and cited code come to more than %d files or %d MiB.", maxFiles, maxBytes>>20),
				"Run specwarrant trace in a clone, which has no such limit.",
			},
		}
	case isLimited:
		return again(http.StatusTooManyRequests, "GitHub's rate limit is reached",
			"This page reads GitHub with your account, which may call again at "+limited.Until.UTC().Format("15:04")+" UTC. Checks go on.")
	}
	p.log.WithError(err).WithField("repo", repo.FullName()).Warn("could not read a repository's specs")
	switch {
	case errors.Is(err, errServer):
		return layout.Failed()
	case errors.Is(err, github.ErrToken):
		return again(http.StatusBadGateway, "GitHub refused your sign-in", "Sign out, and sign in again.")
	}
	return again(http.StatusBadGateway, "GitHub did not answer",
		"The specs are read from GitHub. Try again in a moment. If this goes on, the server's log has the cause.")
}
