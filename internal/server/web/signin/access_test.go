package signin

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"specwarrant/internal/sandbox"
)

func TestAViewerHasWhatGitHubLetsThemRead(t *testing.T) {
	s := newSite(t, forgetful)
	s.conforms()
	s.addPrivate("vault", "dev")
	s.admin("POST", "/api/v3/orgs/acme/repos", `{"name": "unknown-here"}`)
	dev := s.signIn("dev")
	s.expect(dev.get(s.url), http.StatusOK, "reads [acme/shop acme/vault]")
	s.expect(s.bearer("dev"), http.StatusOK, "reads [acme/shop acme/vault]")
	s.expect(s.signIn("outsider").get(s.url), http.StatusOK, "reads [acme/shop]")
	s.expect(s.bearer("outsider"), http.StatusOK, "reads [acme/shop]")

	// A user token reaches only what the App does.
	s.admin("POST", "/_sandbox/suspend", `{"suspended": true}`)
	s.await(dev, http.StatusOK, "reads [acme/shop]")
	s.admin("POST", "/_sandbox/suspend", `{"suspended": false}`)
	s.await(dev, http.StatusOK, "reads [acme/shop acme/vault]")

	s.admin("DELETE", "/api/v3/repos/acme/vault/collaborators/dev", "")
	s.await(dev, http.StatusOK, "reads [acme/shop]")
}

func TestAReusedNameDoesNotOpenTheOldRepository(t *testing.T) {
	s := newSite(t)
	s.addPrivate("vault", "dev")
	// The store has not heard of either change.
	s.admin("PATCH", "/api/v3/repos/acme/vault", `{"name": "old-vault"}`)
	s.expect(s.bearer("dev"), http.StatusOK, "reads [acme/shop acme/vault]")
	s.admin("POST", "/api/v3/orgs/acme/repos", `{"name": "vault"}`)
	s.expect(s.bearer("outsider"), http.StatusOK, "reads [acme/shop]")
}

func TestThreeHundredRepositoriesTakeFiveCalls(t *testing.T) {
	s := newSite(t)
	want := []string{"acme/shop"}
	for i := range 299 {
		name := fmt.Sprint("r", i)
		if i%3 == 0 {
			s.addPrivate(name)
			continue
		}
		s.addPrivate(name, "dev")
		want = append(want, "acme/"+name)
	}
	b := s.signIn("dev")
	s.userCalls.Store(0)
	for range 3 {
		s.expect(b.get(s.url), http.StatusOK, fmt.Sprint("reads ", want))
	}
	if calls := s.userCalls.Load(); calls != 5 {
		t.Errorf("three pages took %d calls", calls)
	}
	s.addPrivate("new", "dev")
	s.expect(b.get(s.url), http.StatusOK, "acme/new]")
}

func TestNothingIsShownWhileGitHubCannotAnswer(t *testing.T) {
	s := newSite(t, forgetful)
	b := s.signIn("dev")
	s.expect(b.get(s.url), http.StatusOK, "acme/shop")
	s.box.SetFaults(sandbox.Faults{Calls: []sandbox.CallFault{{Path: "graphql", Status: http.StatusBadGateway, Times: -1}}})
	s.await(b, http.StatusBadGateway, "GitHub did not answer")
	s.expect(b.get(s.url+"/repos?page=2"), http.StatusBadGateway, `href="/repos?page=2">Try again`)
	s.box.SetFaults(sandbox.Faults{})
	s.expect(b.get(s.url), http.StatusOK, "acme/shop")

	s.box.SetFaults(sandbox.Faults{RateLimits: true, RateBudget: 4})
	s.await(b, http.StatusTooManyRequests, "Your GitHub rate limit is reached")
	s.expect(s.signIn("owner").get(s.url), http.StatusOK, "acme/shop")
}

func TestARevokedTokenEndsItsSession(t *testing.T) {
	s := newSite(t, forgetful)
	b := s.signIn("owner")
	cookie := b.cookie(s)
	s.admin("POST", "/_sandbox/revoke", "")
	s.await(b, http.StatusSeeOther, toSignIn)
	s.userCalls.Store(0)
	s.expect(s.browser().get(s.url, "Cookie", cookie), http.StatusSeeOther, toSignIn)
	if s.userCalls.Load() > 0 {
		t.Error("the session still has its token")
	}
}

func TestTeamsIncludeTheirParentsAndAreNotNeeded(t *testing.T) {
	s := newSite(t, forgetful)
	var made struct{ ID int64 }
	for _, name := range []string{"Top", "Middle", "Low"} {
		team := map[string]any{"name": name, "parent_team_id": made.ID}
		ok(t, s.owner.Do(t.Context(), http.MethodPost, "/api/v3/orgs/acme/teams", team, &made))
	}
	s.admin("PUT", "/api/v3/orgs/acme/teams/low/memberships/dev", "")
	b := s.signIn("dev")
	s.expect(b.get(s.url), http.StatusOK, "dev in [acme/low acme/middle acme/top]")
	s.box.SetFaults(sandbox.Faults{Calls: []sandbox.CallFault{{Path: "/user/teams", Status: http.StatusForbidden, Times: -1}}})
	s.await(b, http.StatusOK, "dev in [] reads [acme/shop]")
}

func TestTheAPITakesOnlyAPersonsToken(t *testing.T) {
	s := newSite(t)
	s.expect(s.signIn("dev").get(s.url+"/api/inbox"), http.StatusUnauthorized, `{"error":"Send your GitHub token`)
	s.expect(s.bearer(strings.Repeat("a", maxToken+1)), http.StatusUnauthorized, "Send your GitHub token")
	s.expect(s.bearer("verifier"), http.StatusUnauthorized, "GitHub refused the token")
	s.expect(s.bearer("github_pat_api-owner"), http.StatusOK, "api-owner in [acme/api] reads [acme/shop]")

	// Made-up tokens soon stop reaching GitHub, while known ones and sessions go on working.
	got := s.bearer("made-up")
	for i := 0; got.status == http.StatusUnauthorized && i < 10*refusalsAtOnce; i++ {
		got = s.bearer(fmt.Sprint("made-up-", i))
	}
	s.expect(got, http.StatusTooManyRequests, "too many bad tokens")
	s.expect(s.bearer("github_pat_api-owner"), http.StatusOK, "api-owner in")
	s.expect(s.signIn("owner").get(s.url), http.StatusOK, "owner in")
}
