package cli

import (
	"fmt"
	"net/http"
	"testing"

	"specwarrant/config"
	"specwarrant/internal/github"
)

func TestDoctorOnEveryRepositoryOfAnOwner(t *testing.T) {
	d := newAdminDesk(t)
	d.run("doctor", "ACME").ends(0, "acme/shop: nothing is wrong")
	d.done(nil, d.owner.Do(t.Context(), http.MethodPost, "/api/v3/orgs/acme/repos", []byte(`{"name": "blog", "auto_init": true}`), nil))
	d.run("doctor", "acme").ends(1, "acme/shop: nothing is wrong", "acme/blog: main does not require the check", "protect acme/blog")
	d.run("doctor", "globex").ends(1, "not installed on globex", "!acme/shop")
	d.with("SPECWARRANT_PRIVATE_KEY=").run("doctor", "acme").ends(2, "could not tell")
}

func TestDoctorJudgesPermissionsByThePolicy(t *testing.T) {
	d := newAdminDesk(t)
	d.answers("repos/acme/shop/installation", http.StatusOK, fmt.Sprintf(`{"id": %d, "account": {"login": "acme"},
		"permissions": {"checks": "write", "contents": "read", "metadata": "read", "pull_requests": "read", "members": "read"},
		"events": ["check_run", "check_suite", "push", "repository", "pull_request", "pull_request_review",
			"member", "membership", "organization", "team", "team_add"]}`, d.installationID()))
	policy := func(keys string) {
		d.done(d.owner.Write(t.Context(), "main", map[string]string{config.PolicyPath: "version: 1\n" + keys + "\n"}))
	}
	policy("approval: {signals: [label, command]}\ncoverage: {executed: true}")
	d.diagnoses("contents: write", "pull_requests: write", "issues: read", "actions: read")
	policy("approval: {signals: [review], request_review: false, write_back: false}")
	d.diagnoses()

	readOnly := d.with("SPECWARRANT_WRITE_BACK=false")
	policy("approval: {signals: [review], request_review: false}")
	d.diagnoses("contents: write")
	readOnly.diagnoses()
	policy("approval: {signals: [review], request_review: false, write_back: true}")
	readOnly.diagnoses("asks for `approval.write_back: true`")

	policy("approval: {signals: [review], request_review: false, write_back: false}")
	d.done(nil, d.owner.RequireMergeQueue(t.Context()))
	d.diagnoses("merge_queues: read")
}

func (d desk) installationID() int64 {
	credentials := d.harness.App()
	app, err := github.New(github.Config{URL: d.harness.URL(), AppID: credentials.ID, PrivateKey: []byte(credentials.PrivateKeyPEM)})
	d.must(err)
	defer app.Close()
	all, err := app.Installations(d.Context(), github.Repository{})
	d.must(err)
	return all[0].ID
}
