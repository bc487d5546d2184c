package github

import (
	"errors"
	"net/http"
	"strings"
	"testing"
)

func TestASmallerAppGetsWhatItIsGranted(t *testing.T) {
	notGranted := answer{status: http.StatusUnprocessableEntity, body: `{"message": "The permissions requested are not granted"}`}
	repo, s := stubbed(t, map[string][]answer{
		tokenRoute: {notGranted, {status: http.StatusCreated, body: `{"token": "t", "expires_at": "2999-01-01T00:00:00Z"}`}, notGranted},
		repoRoute:  {{body: `{"id": 3, "name": "shop", "owner": {"login": "acme"}}`}},

		"/api/v3/app/installations/2": {{body: `{"permissions": {"contents": "read", "metadata": "read"}}`}},
	})
	if _, err := repo.About(t.Context()); err != nil {
		t.Fatal(err)
	}
	_, err := repo.Commit(t.Context(), "work", id("a"), "Approve", "", nil)
	refused, ok := errors.AsType[*Refused](err)
	if !ok || !strings.Contains(refused.Reason, "contents: write") || s.count(graphRoute) > 0 {
		t.Errorf("the commit gave %v, after %d calls", err, s.count(graphRoute))
	}
}
