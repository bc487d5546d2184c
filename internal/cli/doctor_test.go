package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"specwarrant/config"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/conform"
)

// diagnoses wants doctor to find exactly one problem in acme/shop for each text, and a fix for each.
func (d desk) diagnoses(texts ...string) string {
	d.Helper()
	out := d.run("doctor", "acme/shop").ends(min(len(texts), 1), texts...)
	if problems := strings.Count("\n"+out, "\nproblem "); problems != len(texts) || strings.Count(out, " Fix: ") < problems {
		d.Errorf("want %d problems, each with its fix, in\n%s", len(texts), out)
	}
	return out
}

// answers replies for GitHub on one route, with a state that the sandbox cannot be put in.
func (d desk) answers(route string, status int, body string) {
	d.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/api/v3/"+route {
			return false
		}
		w.WriteHeader(status)
		_, err := io.WriteString(w, body)
		return err == nil
	}))
}

func TestDoctorFindsNothingInASoundSetup(t *testing.T) {
	d := newAdminDesk(t)
	d.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/access_tokens") && r.URL.Path != "/api/graphql" {
			t.Errorf("doctor sent %s %s", r.Method, r.URL)
		}
		return false
	}))
	t.Log(d.diagnoses())
	d.run("doctor").ends(0, "installed on acme", "doctor OWNER/REPO", "!main requires")
	d.run("doctor", "acme/typo").ends(1, "no such repository")
	d.run("doctor", "acme/shop/x").ends(2, "give OWNER/REPO")
}

func TestDoctorNotesThatThePagesAreOff(t *testing.T) {
	d := newAdminDesk(t).with("SPECWARRANT_CLIENT_ID=id")
	d.with("SPECWARRANT_CLIENT_SECRET=secret").run("doctor").ends(0, "!pages are off")
	off := d.with("SPECWARRANT_CLIENT_SECRET=")
	off.run("doctor", "acme/shop").ends(0, "the pages are off", "/sign-in/callback", "SPECWARRANT_CLIENT_SECRET")
	off.with("SPECWARRANT_PRIVATE_KEY=").run("doctor", "acme/shop").ends(2, "!pages are off")
}

func TestDoctorNeverCallsFineWhatItCannotRead(t *testing.T) {
	d := newAdminDesk(t)
	noKey := d.with("SPECWARRANT_PRIVATE_KEY=")
	noKey.run("doctor", "acme/shop").ends(2, "could not tell  The App's permissions", "main requires the check, pinned to this App")
	noKey.with("SPECWARRANT_APP_ID=").run("doctor", "acme/shop").ends(2, "pins the check, is this one", "!pinned to this App")
	for _, token := range []string{"", "dev"} {
		d.with("GH_TOKEN="+token, "PATH=").run("doctor", "acme/shop").
			ends(2, "could not tell  Who can bypass", "could not tell  The classic protection", "admin's token", "!undoes no review")
	}
	d.with("GH_TOKEN=nobody").run("doctor", "acme/shop").ends(2, "refused the token", "!does not require")
	noKey.with("GH_TOKEN=", "PATH=").run("doctor", "acme/shop").ends(2, "could not tell 2 of 2")
	d.with("SPECWARRANT_PRIVATE_KEY=hello").run("doctor").ends(2, "holds no RSA private key")
	d.with("SPECWARRANT_APP_ID=99999").run("doctor").ends(1, "refused the App's id and private key")

	d.answers("repos/acme/shop/rules/branches/main", http.StatusBadGateway, "{}")
	d.run("doctor", "acme/shop").ends(2, "could not tell  The rulesets of main", "!does not require")
}

func TestDoctorShowsWhyGitHubRefusesAToken(t *testing.T) {
	d := newAdminDesk(t)
	d.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		refused := strings.HasSuffix(r.URL.Path, "/access_tokens")
		if refused {
			http.Error(w, `{"message": "Your address is not permitted"}`, http.StatusForbidden)
		}
		return refused
	}))
	d.run("doctor").ends(1, "Your address is not permitted", "IP allow list", "!suspended")
}

func TestDoctorOnRules(t *testing.T) {
	d := newAdminDesk(t)
	pinned := checksRule(fmt.Sprintf(`{"context": "specwarrant", "integration_id": %d}`, d.harness.App().ID))
	d.changeRuleset(`{"rules": [` + checksRule(`{"context": "specwarrant"}`) + `]}`)
	d.diagnoses("is not pinned to this App")
	var other struct{ ID int64 }
	d.must(d.owner.Do(t.Context(), http.MethodGet, "/api/v3/apps/verifier", nil, &other))
	d.changeRuleset(`{"rules": [` + checksRule(fmt.Sprintf(`{"context": "specwarrant", "integration_id": %d}`, other.ID)) + `]}`)
	d.diagnoses(fmt.Sprint("pinned to App ", other.ID))
	d.changeRuleset(`{"enforcement": "evaluate", "rules": [` + pinned + `]}`)
	d.diagnoses("main does not require the check")
	d.run("protect", "acme/shop").ends(0)
	d.diagnoses()

	d.changeRuleset(`{"bypass_actors": [{"actor_type": "RepositoryRole", "actor_id": 5, "bypass_mode": "always"}]}`)
	d.diagnoses("can be bypassed by RepositoryRole 5")
	d.changeRuleset(`{"bypass_actors": [], "rules": [` + pinned + `, {"type": "pull_request", "parameters": {
		"dismiss_stale_reviews_on_push": true, "require_last_push_approval": true, "require_code_owner_review": false,
		"required_approving_review_count": 1, "required_review_thread_resolution": false}}]}`)
	d.diagnoses("Stale reviews are dismissed", "The last push must be approved")
	d.done(d.owner.Write(t.Context(), "main", map[string]string{config.PolicyPath: "version: 1\napproval: {write_back: false}\n"}))
	d.diagnoses()
}

func TestDoctorOnClassicProtection(t *testing.T) {
	d := newAdminDesk(t)
	d.unprotect()
	protect := func(app int64, strict bool) {
		d.must(d.owner.Do(t.Context(), http.MethodPut, "branches/main/protection", fmt.Appendf(nil, `{
			"required_status_checks": {"strict": false, "contexts": [], "checks": [{"context": "specwarrant", "app_id": %d}]},
			"enforce_admins": %t, "required_pull_request_reviews": {"dismiss_stale_reviews": %t}, "restrictions": null}`,
			app, strict, !strict), nil))
	}
	protect(-1, true)
	d.diagnoses("not pinned to this App (classic protection)")
	protect(d.harness.App().ID, false)
	d.diagnoses("Admins can bypass", "Stale reviews are dismissed (classic protection)")
	protect(d.harness.App().ID, true)
	d.diagnoses()
}

func TestDoctorOnFiles(t *testing.T) {
	d := newAdminDesk(t)
	commit := func(path, content string) {
		d.done(d.owner.Write(t.Context(), "main", map[string]string{path: content}))
	}
	commit(config.PolicyPath, "version: 1\nmode: observe\n")
	d.diagnoses("observe mode")
	commit(config.PolicyPath, "version: 1\nrule: []\n")
	d.diagnoses("The policy is broken: .github/specwarrant.yml:2")
	commit(config.PolicyPath, "version: 1\napprovers: ['@acme/leads', '@acme/gone', '@dev']\noverriders: ['@triager']\n")
	d.diagnoses("names @acme/gone", "names @triager")

	d.done(d.owner.Commit(t.Context(), sandbox.Commit{Branch: "main", Delete: []string{config.PolicyPath}}))
	d.diagnoses()
	d.with("SPECWARRANT_UNCONFIGURED=ignore").diagnoses("set to ignore")

	commit(".github/CODEOWNERS", "* @acme/leads\n/api/ @outsider\n/lib/ nobody\n/web/ @acme/gone # \x1b[2J\n")
	if out := d.diagnoses("CODEOWNERS:2: Unknown owner", "CODEOWNERS:3", "CODEOWNERS:4: Unknown owner"); strings.Contains(out, "\x1b") {
		t.Errorf("a control character reached the terminal: %q", out)
	}
	d.done(d.owner.Commit(t.Context(), sandbox.Commit{Branch: "main", Delete: []string{".github/CODEOWNERS"}}))
	d.diagnoses()

	d.done(nil, d.owner.Do(t.Context(), http.MethodPost, "/api/v3/orgs/acme/repos", []byte(`{"name": "empty"}`), nil))
	d.run("doctor", "acme/empty").ends(1, "does not require the check", "no CODEOWNERS")
	d.done(nil, d.owner.Do(t.Context(), http.MethodPost, "/api/v3/orgs/acme/repos", []byte(`{"name": ".github", "auto_init": true}`), nil))
	d.done(d.owner.In("acme/.github").Write(t.Context(), "main", map[string]string{config.PolicyPath: "version: 9\n"}))
	d.diagnoses("of acme/.github")
}

func TestDoctorOnWebhooks(t *testing.T) {
	d := newAdminDesk(t)
	d.with("SPECWARRANT_PUBLIC_URL=" + d.harness.AppURL() + "/").diagnoses()
	d.with("SPECWARRANT_PUBLIC_URL=" + d.harness.AppURL() + "/gate").diagnoses("the server expects them at")
	d.answers("app/hook/config", http.StatusOK, `{"url": "http://127.0.0.1/webhook"}`)
	d.diagnoses("not signed")
	d.answers("app/hook/config", http.StatusNotFound, "{}")
	d.diagnoses("webhook is off")
	d.intercept.Store(nil)

	fails := func(fix string) {
		t.Helper()
		d.done(d.owner.Write(t.Context(), "main", map[string]string{"README.md": fix}))
		if out := d.diagnoses("webhooks failed"); !strings.Contains(out, fix) {
			t.Errorf("want %q in\n%s", fix, out)
		}
	}
	d.must(d.harness.StopApp())
	for status, fix := range map[int]string{
		http.StatusUnauthorized: "SPECWARRANT_WEBHOOK_SECRET", http.StatusNotFound: "address with /webhook",
		http.StatusInternalServerError: "the server's log", http.StatusBadGateway: "Start the server",
	} {
		wrong := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		t.Cleanup(wrong.Close)
		d.must(d.harness.SetAppURL(wrong.URL))
		fails(fix)
	}

	// The server asks again for what it missed, and then nothing is wrong.
	d.harness.Settings.SweepInterval = time.Second
	d.must(d.harness.StartApp(t.Context()))
	d.until("every failed webhook redelivered", func() bool { return d.run("doctor").cmd.Wait() == nil })
}

func TestDoctorOnTheApp(t *testing.T) {
	d := newAdminDesk(t)
	d.done(nil, d.owner.Do(t.Context(), http.MethodPost, "/_sandbox/suspend", []byte(`{"suspended": true}`), nil))
	d.diagnoses("installation on acme is suspended")

	// An App that was registered by hand, with too little.
	bare, err := sandbox.New(sandbox.Options{InMemory: true, Bare: true})
	d.must(err)
	t.Cleanup(func() { d.must(bare.Close()) })
	conform.WatchIfPresent(t, bare)
	submit := func(path string, form url.Values) {
		resp, err := http.PostForm(bare.URL()+path, form)
		d.must(err)
		if d.must(resp.Body.Close()); resp.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s", path, resp.Status)
		}
	}
	sink := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(sink.Close)
	submit("/organizations/acme/settings/apps/new", url.Values{"confirm": {"1"}, "manifest": {fmt.Sprintf(`{
		"name": "weak", "url": %[1]q, "hook_attributes": {"url": %[1]q}, "default_events": ["pull_request"],
		"default_permissions": {"checks": "read", "contents": "write", "pull_requests": "write"}}`, sink.URL)}})
	d = d.asApp(bare.App()).with("GITHUB_API_URL=" + bare.URL() + "/api/v3")
	d.run("doctor").ends(1, "The App lacks", "permission checks: write", "event pull_request_review", "!permission contents",
		"not installed anywhere", "/apps/weak/installations/new", "GitHub lists none")
	d.run("doctor", "acme/shop").ends(1, "not installed on acme/shop", "main does not require the check")
	submit("/apps/weak/installations/new", nil)
	d.run("doctor").ends(1, "The installation on acme lacks", "!not installed")
}
