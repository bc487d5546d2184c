package sandbox_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"specwarrant/internal/sandbox"
)

func TestAppAuthentication(t *testing.T) {
	w := start(t)
	id := w.App().ID
	w.want(w.call(200, w.jwt, "GET /app", nil).Result, "slug", "specwarrant")
	for _, bad := range []string{
		w.app, "owner", w.sign(id, time.Hour), w.sign(id, -time.Second), w.sign(id+1, time.Minute), w.jwt[:len(w.jwt)-9],
	} {
		w.call(401, bad, "GET /app", nil)
	}
	w.call(401, w.jwt, "GET ~", nil)
	w.call(401, "specwarrant", "GET ~", nil)
	w.call(403, w.app, "GET /user", nil)
	w.call(400, w.app, "GET ~", nil, "X-GitHub-Api-Version", "1999-01-01")
	w.want(w.call(200, "agent", "GET /user", nil).Result, "login", "agent[bot]")
	w.want(w.get("/users/specwarrant%5Bbot%5D"), "type", "Bot")
	w.want(w.get("/installation/repositories"), "repositories.#.full_name", `["acme/shop"]`)
	if got := w.call(403, w.app, "GET ~/branches/main/protection",
		nil).header.Get("X-Accepted-GitHub-Permissions"); got != "administration=read" {
		t.Errorf("accepted permissions: %q", got)
	}

	path := "/app/installations/" + w.call(200, w.jwt, "GET /app/installations", nil).Get("0.id").Raw
	w.call(200, "", "POST !/_sandbox/suspend", nil)
	w.write("dev", "a", files{"a": "a"})
	if hooks := w.drain(); len(hooks) != 1 || hooks["installation.suspend"] == nil {
		t.Errorf("a suspended App got %v", hooks)
	}
	w.call(403, w.app, "GET ~", nil)
	w.call(403, w.jwt, "POST "+path+"/access_tokens", nil)
	w.call(204, w.jwt, "DELETE "+path+"/suspended", nil)
	w.hook("installation.unsuspend")
	w.get("~")
}

func TestPeople(t *testing.T) {
	w := start(t)
	for login, want := range map[string][2]string{
		"owner": {"admin", "admin"}, "api-owner": {"write", "write"}, "dev": {"write", "write"}, "triager": {"read", "triage"},
		"outsider": {"read", "read"}, "agent[bot]": {"write", "write"}, "dependabot[bot]": {"write", "write"},
	} {
		w.want(w.get("~/collaborators/"+login+"/permission"), "permission", want[0], "role_name", want[1])
	}
	w.call(404, w.app, "GET ~/collaborators/nobody/permission", nil)
	w.want(w.get("~/collaborators?permission=admin"), "#.login", `["owner"]`)
	const leads = "/orgs/acme/teams/leads"
	child := w.call(201, "owner", "POST /orgs/acme/teams", body{"name": "New Leads", "parent_team_id": w.get(leads).Get("id").Int()})
	w.want(child.Result, "slug", "new-leads")
	w.call(404, w.app, "GET "+leads+"/memberships/outsider", nil)
	w.call(403, "dev", "PUT /orgs/acme/teams/new-leads/memberships/outsider", nil)
	w.call(200, "owner", "PUT /orgs/acme/teams/new-leads/memberships/outsider", nil)
	w.want(w.hook("membership.added"), "member.login", "outsider")
	w.want(w.get(leads+"/members"), "#.login", `["outsider","owner"]`)
	w.want(w.get(leads+"/memberships/outsider"), "state", "active")
	w.want(w.get("~/collaborators/outsider/permission"), "permission", "write")
	w.want(w.get("/orgs/acme/teams"), "#", "3")
	w.call(204, "owner", "DELETE /orgs/acme/teams/new-leads/memberships/outsider", nil)
	w.hook("membership.removed")

	w.call(204, w.app, "GET "+leads+"~", nil)
	w.want(w.call(200, w.app, "GET "+leads+"~", nil, "Accept", "application/vnd.github.v3.repository+json").Result,
		"permissions.push", "true")
	for _, step := range [][3]string{
		{"PUT " + leads + "~", `{"permission": "pull"}`, "team.edited"}, {"DELETE " + leads + "~", "", "team.removed_from_repository"},
		{"PUT " + leads + "~", "", "team.added_to_repository"}, {"DELETE ~/collaborators/dev", "", "member.removed"},
		{"PUT ~/collaborators/dev", "", "member.added"}, {"PUT ~/collaborators/dev", `{"permission": "triage"}`, "member.edited"},
	} {
		w.call(204, "owner", step[0], step[1])
		w.hook(step[2])
	}
	w.want(w.get("~/collaborators/dev/permission"), "role_name", "triage")
}

func TestRepositories(t *testing.T) {
	w := start(t)
	w.call(201, "owner", "POST /orgs/acme/repos", body{"name": ".github", "private": true})
	w.want(w.hook("installation_repositories.added"), "repositories_added.0.full_name", "acme/.github")
	w.call(422, "owner", "POST /orgs/acme/repos", body{"name": "SHOP"})
	w.call(404, "dev", "GET /repos/acme/.github", nil)
	c := w.clone(w.as("owner").In("acme/.github").GitURL())
	c.commit(files{"floor.yml": "version: 1\n"})
	c.git("push", "origin", "HEAD:refs/heads/main")
	w.want(w.get("/repos/acme/.github/contents/floor.yml"), "size", "11")
	w.want(w.get("/orgs/acme/repos"), "#", "2")

	id := w.get("~").Get("id").Raw
	w.write("dev", "trunk", files{"a": "a"})
	w.call(200, "owner", "PATCH ~", body{"name": "store", "default_branch": "trunk"})
	hooks := w.drain()
	w.want(w.only(hooks, "repository.renamed"), "changes.repository.name.from", "shop")
	w.want(w.only(hooks, "repository.edited"), "changes.default_branch.from", "main")
	if got := w.call(301, w.app, "GET ~/pulls?state=all", nil).header.Get("Location"); got != w.URL()+"/api/v3/repositories/"+id+
		"/pulls?state=all" {
		t.Errorf("redirected to %s", got)
	}
	w.want(w.get("/repositories/"+id+"/branches/trunk"), "protected", "true")
	w.want(w.graph(w.app, inShop("nameWithOwner"), nil), "data.repository.nameWithOwner", "acme/store")

	w.call(201, "", "POST !/_sandbox/accounts", body{"login": "globex", "type": "Organization"})
	second := w.hook("installation.created").Get("installation.id").Raw
	w.call(202, "owner", "POST /repos/acme/store/transfer", body{"new_owner": "globex"})
	w.want(w.hook("repository.transferred"), "installation.id", second)
	put := body{"message": "m", "content": "", "branch": "main"}
	w.call(403, w.app, "PUT /repos/globex/store/contents/b", put)
	w.signIn("globex/store")
	w.call(201, w.app, "PUT /repos/globex/store/contents/b", put)
}

func TestRulesetsAndProtection(t *testing.T) {
	w := start(t)
	w.open("a", files{"a": "a"})
	head := w.open("b", files{"b": "b"})
	w.want(w.get("~/rules/branches/main"), "0.parameters.required_status_checks.0.integration_id", fmt.Sprint(w.App().ID))
	w.want(w.get("~/rules/branches/a"), "#", "0")
	path := "~/rulesets/" + w.get("~/rulesets").Get("0.id").Raw
	w.call(403, "dev", "DELETE "+path, nil)
	w.call(422, "owner", "POST ~/rulesets", body{"name": "Require specwarrant", "enforcement": "active"})
	w.call(200, "owner", "PUT "+path, body{
		"bypass_actors": []body{{"actor_type": "RepositoryRole", "actor_id": 5, "bypass_mode": "always"}},
	})
	w.want(w.get(path), "rules.#", "1", "bypass_actors", "")
	w.call(405, "dev", "PUT ~/pulls/1/merge", nil)
	w.call(200, "owner", "PUT ~/pulls/1/merge", nil)
	w.call(204, "owner", "DELETE "+path, nil)

	w.call(404, "owner", "GET ~/branches/main/protection", nil)
	w.call(200, "owner", "PUT ~/branches/main/protection", `{"enforce_admins": true, "restrictions": null,
		"required_status_checks": {"strict": false, "contexts": ["ci"]},
		"required_pull_request_reviews": {"required_approving_review_count": 1}}`)
	w.want(w.call(200, "owner", "GET ~/branches/main/protection", nil).Result,
		"required_status_checks.checks", `[{"context":"ci","app_id":null}]`)
	w.want(w.get("~/rules/branches/main"), "#", "0")
	w.call(201, "verifier", "POST ~/check-runs", body{"name": "ci", "head_sha": head, "conclusion": "skipped"})
	w.call(200, "outsider", "POST ~/pulls/2/reviews", body{"event": "APPROVE"})
	w.call(405, "owner", "PUT ~/pulls/2/merge", nil)
	w.call(200, "api-owner", "POST ~/pulls/2/reviews", body{"event": "APPROVE"})
	w.call(200, "owner", "PUT ~/pulls/2/merge", nil)
}

func TestManifestFlow(t *testing.T) {
	w := startWith(t, sandbox.Options{InMemory: true, Bare: true})
	const register = "POST !/organizations/acme/settings/apps/new?state=s1"
	manifest := `{"name": "<Gate>", "url": "http://localhost", "hook_attributes": {"url": "http://localhost/hook"},
		"redirect_url": "http://localhost/back", "setup_url": "http://localhost/done",
		"default_events": ["push"], "default_permissions": {"contents": "read"}}`
	form := func(manifest string) string { return url.Values{"manifest": {manifest}}.Encode() }
	w.call(422, "", register, form("{"))
	w.call(422, "", register, form(strings.Replace(manifest, "push", "merge_group", 1)))
	if page := w.call(200, "", register, form(manifest)).text; strings.Contains(page, "<Gate>") || w.App().ID != 0 {
		t.Errorf("the page holds markup, or the App exists before it is confirmed:\n%s", page)
	}
	back, err := url.Parse(w.call(302, "", register, form(manifest)+"&confirm=1").header.Get("Location"))
	w.ok(err)
	convert := "POST /app-manifests/" + back.Query().Get("code") + "/conversions"
	w.want(w.call(201, "", convert, nil).Result, "slug", "gate", "pem", w.App().PrivateKeyPEM, "webhook_secret", w.App().WebhookSecret)
	w.call(404, "", convert, nil)

	w.call(200, "", "GET !/apps/gate/installations/new", nil)
	done := w.call(302, "", "POST !/apps/gate/installations/new", "account=acme").header.Get("Location")
	id := w.hook("installation.created").Get("installation.id").Raw
	if back.Query().Get("state") != "s1" || done != "http://localhost/done?installation_id="+id+"&setup_action=install" {
		t.Errorf("redirected to %s and %s", back, done)
	}
	w.signIn("acme/shop")
	w.want(w.get("~/rulesets"), "#", "0")
	w.call(403, w.app, "GET ~/pulls", nil)
	w.write("dev", "main", files{"a": "a"})
	if hooks := w.drain(); len(hooks) != 1 || hooks["push"] == nil {
		t.Errorf("got %v, want only a push", hooks)
	}
}
