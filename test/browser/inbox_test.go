package browser_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	"github.com/sirupsen/logrus"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
	"specwarrant/internal/server/web/inbox"
	"specwarrant/internal/server/web/inbox/inboxtest"
)

func inboxFitsAPhone(b tab, shot string) {
	b.t.Helper()
	b.resize(375, 700)
	if b.eval(`() => document.documentElement.scrollWidth <= document.documentElement.clientWidth`) != "true" {
		b.t.Error("the inbox scrolls sideways on a phone")
	}
	b.shot(shot)
	b.resize(1120, 800)
}

func TestInboxFromEmptyToAnOddTitle(t *testing.T) {
	b, ctx := newTab(t), t.Context()
	app, err := harness.Start(ctx, harness.Options{Sandbox: sandbox.Options{Dir: t.TempDir(), InMemory: true}})
	must(t, err)
	t.Cleanup(func() { must(t, app.Close()) })
	must(t, app.Settle(ctx))
	b.signIn(app.AppURL(), "owner")
	b.shows("main", "Nothing is waiting", "no spec was approved")
	b.shot("inbox-empty")

	dev, title := user.New(app.URL(), "dev"), `<img src=x> "></a><b>Refunds`+strings.Repeat("W", 120)
	_, err = dev.Write(ctx, "refunds", map[string]string{"specs/refunds/spec.md": "---\nrisk: low\napproach: Reverse the charge.\n---\n" +
		"## Acceptance criteria\n\n- Given a paid order, when it is refunded, then the balance is zero\n"})
	must(t, err)
	_, err = dev.Open(ctx, user.NewPull{Head: "refunds", Title: title})
	must(t, err)
	b.awaits(".group h2", "Waiting for you")
	b.shows(".group li", title, "Needs approval", "@acme/leads")
	if got := b.eval(`() => [...document.querySelectorAll(".group a, .group img, .group b")].map(e => e.href).join(" ")`); got !=
		app.AppURL()+"/repos/acme/shop/pull/1 "+app.URL()+"/acme/shop/pull/1" {
		t.Errorf("the row links to %s", got)
	}
	inboxFitsAPhone(b, "inbox-odd-title")
	b.open(app.AppURL() + "/?state=passing")
	b.press("Show the whole inbox")
	b.shows(".group h2", "Waiting for you")
}

func TestInboxWhenLarge(t *testing.T) {
	b, db := newTab(t), storetest.Open(t, store.Config{Dir: t.TempDir()})
	viewer, page := inboxtest.Fill(t, db, 12, 120), inbox.New(db, inboxtest.Site, logrus.New())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { page.Page(w, r, viewer) }))
	t.Cleanup(server.Close)
	b.open(server.URL)
	b.shows("main", "120 open pull requests in 12 repositories", "24 wait for you", "Page 1 of 3")
	b.press("Next")
	b.shows("main", "Page 2 of 3", "Waiting for the author")

	// With the keyboard alone: past the skip link to the repository, and on to the state and the button.
	b.open(server.URL)
	keys := b.page.Keyboard
	must(t, keys.Type(input.Tab, input.Enter, input.Tab, input.Tab, input.Tab, input.ArrowDown, input.Tab))
	b.load(func(*rod.Page) error { return keys.Type(input.Enter) })
	b.shows("main", "24 open pull requests match these filters")
	if !strings.HasSuffix(b.url(), "state=mine") {
		t.Errorf("the filter is not in the address %s", b.url())
	}

	b.open(server.URL + "/?repo=acme/service-2")
	b.shot("inbox-one-repository")
	b.open(server.URL + "/?repo=acme/service-1")
	inboxFitsAPhone(b, "inbox-phone")
	const background = `() => getComputedStyle(document.body).backgroundColor`
	light := b.eval(background)
	dark := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}
	must(t, proto.EmulationSetEmulatedMedia{Features: dark}.Call(b.page))
	if b.eval(background) == light {
		t.Error("dark mode changes nothing")
	}
	b.shot("inbox-dark")

	viewer.Repos = nil
	b.open(server.URL)
	b.shows("main", "No repositories yet")
}
