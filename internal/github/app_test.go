package github

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"specwarrant/gate"
)

func TestRepositoriesLeavesOutTheArchivedAndSuspended(t *testing.T) {
	repo, _ := stubbed(t, map[string][]answer{
		"/api/v3/app/installations": {{body: `[{"id": 2, "suspended_at": null}, {"id": 4, "suspended_at": "2026-01-01T12:00:00Z"}]`}},
		"/api/v3/installation/repositories": {
			{body: `{"repositories": [{"id": 8, "archived": true}]}`, header: map[string]string{"Link": `</x?page=2>; rel="next"`}},
			{body: `{"repositories": [{"id": 3, "name": "shop", "owner": {"login": "acme"}}]}`},
		},
		"/api/v3/app/installations/4/access_tokens": {failure(500, "must not be asked")},
	})
	got, err := repo.app.Repositories(t.Context())
	if diff := cmp.Diff([]Repository{repo.Repository}, got); diff != "" || err != nil {
		t.Errorf("error %v; -want, +got:\n%s", err, diff)
	}
}

func TestCheckRunsAreTheNewestOfOtherApps(t *testing.T) {
	repo, _ := stubbed(t, map[string][]answer{repoRoute + "/commits/abc/check-runs": {{body: `{"check_runs": [
		{"id": 1, "name": "test", "app": {"id": 7}, "status": "completed", "conclusion": "success"},
		{"id": 2, "name": "test", "app": {"id": 7}, "status": "queued", "conclusion": "success"},
		{"id": 3, "name": "test", "app": {"id": 8}, "status": "completed", "conclusion": "failure"},
		{"id": 4, "name": "test", "app": {"id": 1}, "status": "completed", "conclusion": "success"}]}`}}})
	got, err := repo.CheckRuns(t.Context(), "abc")
	want := []gate.CheckRun{{Name: "test", AppID: 7, ID: 2}, {Name: "test", AppID: 8, ID: 3, Conclusion: "failure"}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v; -want, +got:\n%s", err, diff)
	}
}
