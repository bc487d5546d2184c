package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	gogithub "github.com/google/go-github/v62/github"

	"specwarrant/config"
	"specwarrant/internal/github"
	"specwarrant/internal/local/doctor"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

// exampleAppID stands for the App in deploy/ruleset.json.
const exampleAppID = "123456"

// newAdminDesk has the owner's token, and the server's credentials.
func newAdminDesk(t *testing.T) desk {
	d := newDesk(t, "owner")
	return d.asApp(d.harness.App())
}

func (d desk) asApp(app sandbox.AppCredentials) desk {
	return d.with(fmt.Sprint("SPECWARRANT_APP_ID=", app.ID), "SPECWARRANT_PRIVATE_KEY="+app.PrivateKeyPEM)
}

// changeRuleset lays fields over the repository's one ruleset, and returns the result.
func (d desk) changeRuleset(fields string) (set github.Ruleset) {
	d.Helper()
	var sets []github.Ruleset
	if d.must(d.owner.Do(d.Context(), http.MethodGet, "rulesets", nil, &sets)); len(sets) != 1 {
		d.Fatalf("the repository has %d rulesets", len(sets))
	}
	d.must(d.owner.Do(d.Context(), http.MethodPut, fmt.Sprint("rulesets/", sets[0].ID), []byte(fields), &set))
	return set
}

// checksRule takes the required checks as JSON objects.
func checksRule(checks ...string) string {
	return `{"type": "required_status_checks", "parameters": {"strict_required_status_checks_policy": true, "required_status_checks": [` +
		strings.Join(checks, ",") + `]}}`
}

func TestProtectCreatesTheShippedRuleset(t *testing.T) {
	d := newDesk(t, "owner")
	d.unprotect()
	var calls atomic.Int64
	var sent atomic.Pointer[[]byte]
	d.harness.Observe(func(e sandbox.Exchange) {
		if e.Kind == sandbox.REST && !e.ByApp {
			if calls.Add(1); e.Method != http.MethodGet {
				sent.Store(&e.Request)
			}
		}
	})
	shipped := projectFile(t, "deploy/ruleset.json")
	printed := d.run("protect", "acme/shop", "--dry-run", "--app-id", exampleAppID).ends(0)
	if diff := cmp.Diff(shipped, printed); diff != "" {
		t.Errorf("-deploy/ruleset.json, +protect --dry-run --app-id %s:\n%s", exampleAppID, diff)
	}
	if calls.Load() != 0 {
		t.Error("--dry-run called GitHub")
	}

	appID := fmt.Sprint(d.harness.App().ID)
	d.run("protect", "acme/shop", "--app-id", appID).ends(0, "created", "refuses direct pushes to main")
	d.until("the ruleset's request", func() bool { return sent.Load() != nil })
	var want, got any
	d.must(json.Unmarshal([]byte(strings.ReplaceAll(shipped, exampleAppID, appID)), &want))
	d.must(json.Unmarshal(*sent.Load(), &got))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-deploy/ruleset.json, +sent:\n%s", diff)
	}
}

func TestProtectGivesTheCheckTeeth(t *testing.T) {
	d, ctx := newAdminDesk(t), t.Context()
	d.unprotect()
	d.run("protect", "acme/shop").ends(0, "main of acme/shop requires the check", "created", "!has no policy")
	d.run("protect", "acme/shop").ends(0, "kept")

	agent := d.me.As("agent")
	head, err := agent.Write(ctx, "work", map[string]string{refundPath: refundText})
	d.must(err)
	d.done(agent.Open(ctx, user.NewPull{Head: "work"}))
	d.done(d.me.As("verifier").PostCheck(ctx,
		gogithub.CreateCheckRunOptions{Name: "specwarrant", HeadSHA: head, Conclusion: new("success")}))
	if _, err := d.owner.Merge(ctx, 1, "squash"); user.Status(err) != http.StatusMethodNotAllowed {
		t.Fatalf("an admin's merge on another App's green check: %v", err)
	}
	d.done(d.owner.Approve(ctx, 1))
	d.done(d.owner.Merge(ctx, 1, "squash"))
}

func TestProtectMendsAndKeepsTheRest(t *testing.T) {
	d := newAdminDesk(t)
	d.changeRuleset(`{"enforcement": "disabled", "conditions": {"ref_name": {"include": ["refs/heads/release"], "exclude": []}},
		"bypass_actors": [{"actor_type": "RepositoryRole", "actor_id": 5, "bypass_mode": "always"}],
		"rules": [{"type": "deletion"}, ` + checksRule(`{"context": "ci"}`, `{"context": "specwarrant"}`) + `]}`)
	d.done(d.owner.Commit(t.Context(), sandbox.Commit{Branch: "main", Delete: []string{config.PolicyPath}}))
	d.run("protect", "acme/shop").ends(0, "mended", "has no policy", "specwarrant init", "!refuses direct pushes")
	d.run("protect", "acme/shop").ends(0, "kept")

	set := d.changeRuleset("{}")
	var got github.CheckParameters
	d.must(json.Unmarshal(set.Rules[1].Parameters, &got))
	want := github.CheckParameters{Strict: true,
		Checks: []github.RequiredCheck{{Name: "ci"}, {Name: "specwarrant", App: d.harness.App().ID}}}
	if !cmp.Equal(want, got) || set.Name != doctor.RulesetName || set.Enforcement != "active" || set.Rules[0].Type != "deletion" ||
		len(set.Bypass) != 1 || !cmp.Equal(set.Conditions.RefName.Include, []string{"refs/heads/release", "~DEFAULT_BRANCH"}) {
		t.Errorf("the ruleset is now %+v, with %+v", set, got)
	}

	d.changeRuleset(`{"conditions": {"ref_name": {"include": ["~ALL"], "exclude": ["refs/heads/ma*"]}}}`)
	d.run("protect", "acme/shop").ends(2, "excludes main", "!requires the check")
}

func TestProtectArguments(t *testing.T) {
	d := newAdminDesk(t)
	d.unprotect()
	d.run("protect", "shop").ends(2, "give OWNER/REPO")
	d.run("protect", "acme/typo").ends(2, "check the name")
	d.run("protect", "acme/shop", "--app-id", "0").ends(2, "--app-id must be above 0")
	d.with("GH_TOKEN=dev").run("protect", "acme/shop").ends(2, "the token of an admin")
	d.with("GH_TOKEN=nobody").run("protect", "acme/shop").ends(2, "refused the token")
	d.run("protect", "acme/shop", "--app-id", exampleAppID).ends(2, "install App 123456 on acme/shop first")
	d.answers("repos/acme/shop/rulesets", http.StatusForbidden,
		`{"message": "Upgrade to GitHub Pro or make this repository public to enable this feature."}`)
	d.run("protect", "acme/shop").ends(2, "Free plan", "!the token of an admin")
	d.intercept.Store(nil)

	// After the setup page, the data folder alone says which App and which GitHub.
	fresh := d.with("SPECWARRANT_APP_ID=", "SPECWARRANT_PRIVATE_KEY=", "GITHUB_API_URL=")
	fresh.run("protect", "acme/shop", "--dry-run").ends(2, "--app-id")
	app := d.harness.App()
	d.write(filepath.Join("data", "github-app.json"),
		fmt.Sprintf(`{"version": 1, "github_url": %q, "app_id": %d, "private_key": %q}`, d.harness.URL(), app.ID, app.PrivateKeyPEM))
	fresh.run("protect", "acme/shop", "--data", "data").ends(0, fmt.Sprint("from App ", app.ID), "created")
	fresh.run("doctor", "acme/shop", "--data", "data").ends(0)
}
