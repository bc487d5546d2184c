package browser_test

import (
	"net/http"
	"strings"
	"testing"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
)

// signIn opens one of the App's pages in a tab that has no session, and signs in as a person of the sandbox.
func (b tab) signIn(page, login string) {
	b.t.Helper()
	b.open(page)
	b.press("Sign in with GitHub")
	b.press(login)
}

// privateShop starts an App that soon asks GitHub again what a viewer can read. Its one repository is private,
// and has a pull request.
func privateShop(t *testing.T) (*harness.Harness, user.Client) {
	t.Helper()
	app, err := harness.Start(t.Context(), harness.Options{
		Sandbox: sandbox.Options{Dir: t.TempDir(), InMemory: true}, Environ: []string{"SPECWARRANT_SWEEP_INTERVAL=300ms"},
	})
	must(t, err)
	t.Cleanup(func() { must(t, app.Close()) })
	owner := user.New(app.URL(), "owner")
	must(t, owner.Do(t.Context(), http.MethodPatch, "", []byte(`{"private": true}`), nil))
	_, err = owner.Write(t.Context(), "hello", map[string]string{"hello.go": "package hello\n"})
	must(t, err)
	must(t, owner.Do(t.Context(), http.MethodPost, "pulls", []byte(`{"title": "Say hello", "head": "hello", "base": "main"}`), nil))
	return app, owner
}

func TestSigningInAndOut(t *testing.T) {
	b := newTab(t)
	app, _ := privateShop(t)
	page := app.AppURL() + "/?page=1"
	b.open(page)
	b.shot("sign-in")
	b.press("Sign in with GitHub")
	b.shot("sign-in-consent")
	b.press("Cancel")
	b.shows("h1", "You did not authorize the App")
	b.shot("sign-in-declined")
	b.press("Sign in again")
	b.press("dev")
	b.shows("header", "dev")
	if at, readable := b.url(), b.eval(`() => document.cookie`); at != page || readable != "" {
		t.Errorf("the browser is at %s, where a script could read the cookies %q", at, readable)
	}
	b.awaits("main", "Say hello")

	b.press("Sign out")
	b.shows("h1", "Sign in")
	b.open(page)
	b.shows("h1", "Sign in")
}

func TestAccessThatIsTakenAwayOrWasNeverGiven(t *testing.T) {
	b := newTab(t)
	app, owner := privateShop(t)
	b.signIn(app.AppURL()+"/repos/acme/missing", "dev")
	b.shows("h1", "Not found")
	missing := b.text("main")
	b.open(app.AppURL())
	b.awaits("main", "Say hello")
	b.open(app.AppURL() + "/repos/acme/shop/pull/1")
	b.shows("main", "Say hello")

	must(t, owner.Do(t.Context(), http.MethodDelete, "collaborators/dev", nil, nil))
	b.awaits("main", missing)

	must(t, owner.Do(t.Context(), http.MethodPost, "/_sandbox/accounts", []byte(`{"login": "stranger"}`), nil))
	b = newTab(t)
	b.signIn(app.AppURL()+"/repos/acme/shop", "stranger")
	b.shows("main", missing)
	for _, path := range []string{"/", "/repos"} {
		b.open(app.AppURL() + path)
		b.shows("header", "stranger")
		if html := b.eval(`() => document.body.innerHTML`); strings.Contains(html, "acme") {
			t.Errorf("%s names what a stranger cannot read:\n%s", path, html)
		}
	}
}

func TestAnExpiredSessionLeadsThroughSignInToTheSamePage(t *testing.T) {
	b := newTab(t)
	app, _ := privateShop(t)
	app.SetFaults(sandbox.Faults{UserTokenSeconds: 3})
	page := app.AppURL() + "/?page=1"
	b.signIn(page, "dev")
	b.awaits("main", "Sign in with GitHub")

	app.SetFaults(sandbox.Faults{})
	b.press("Sign in with GitHub")
	b.press("dev")
	b.shows("header", "dev")
	if at := b.url(); at != page {
		t.Errorf("the browser is at %s", at)
	}
}
