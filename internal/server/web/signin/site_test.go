package signin

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	logtest "github.com/sirupsen/logrus/hooks/test"

	"specwarrant/config"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/conform"
	"specwarrant/internal/sandbox/user"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

// site is a Guard before a page that prints its viewer, with the sandbox for GitHub.
type site struct {
	t        *testing.T
	url      string
	box      *sandbox.Server
	owner    user.Client
	db       *store.Store
	settings config.Settings
	log      *logtest.Hook
	// userCalls counts the API calls that are not the App's own, and token is the last user token among them.
	userCalls *atomic.Int64
	token     *atomic.Value
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// forgetful asks GitHub again within a moment.
const forgetful = "SPECWARRANT_SWEEP_INTERVAL=100ms"

func newSite(t *testing.T, environ ...string) site {
	t.Helper()
	return newSiteOn(t, store.Config{Dir: t.TempDir()}, environ...)
}

func newSiteOn(t *testing.T, database store.Config, environ ...string) site {
	t.Helper()
	box, err := sandbox.New(sandbox.Options{InMemory: true})
	ok(t, err)
	t.Cleanup(func() { ok(t, box.Close()) })
	s := site{t: t, box: box, owner: user.New(box.URL(), "owner"), db: storetest.Open(t, database)}
	s.userCalls, s.token = new(atomic.Int64), new(atomic.Value)
	box.Observe(func(e sandbox.Exchange) {
		s.userCalls.Add(1)
		if token := strings.TrimPrefix(e.Header.Get("Authorization"), "Bearer "); strings.HasPrefix(token, "ghu_") {
			s.token.Store(token)
		}
	})
	s.settings, err = config.LoadSettings(append([]string{
		"SPECWARRANT_GITHUB_URL=" + box.URL(), "SPECWARRANT_CLIENT_ID=" + box.App().ClientID,
		"SPECWARRANT_CLIENT_SECRET=" + box.App().ClientSecret,
	}, environ...))
	ok(t, err)
	s.activate("acme/shop")
	s = s.replica()
	box.SetCallbacks(s.url + CallbackPath)
	return s
}

// replica starts another server on the same database.
func (s site) replica() site {
	log, hook := logtest.NewNullLogger()
	log.SetLevel(logrus.TraceLevel)
	guard, err := New(s.settings, s.db, log)
	ok(s.t, err)
	show := func(w http.ResponseWriter, _ *http.Request, v *Viewer) {
		var names []string
		for _, repo := range v.Repos {
			names = append(names, repo.FullName())
		}
		_, _ = fmt.Fprintf(w, "%s in %v reads %v", v.Login, v.Teams, names) // A client that has left fails its own test.
	}
	mux := http.NewServeMux()
	guard.Mount(mux)
	mux.Handle("GET /", guard.Page(show))
	mux.Handle("GET /api/inbox", guard.API(show))
	server := httptest.NewServer(mux)
	s.t.Cleanup(func() { server.Close(); guard.Close() })
	s.url, s.log = server.URL, hook
	return s
}

func (s site) conforms() { conform.WatchIfPresent(s.t, s.box) }

// admin sends a request as the organization's owner.
func (s site) admin(method, path, body string) {
	s.t.Helper()
	ok(s.t, s.owner.Do(s.t.Context(), method, path, []byte(body), nil))
}

// activate tells the store of a repository, as a webhook would.
func (s site) activate(name string) {
	s.t.Helper()
	var about struct{ ID int64 }
	ok(s.t, s.owner.In(name).Do(s.t.Context(), http.MethodGet, "", nil, &about))
	owner, name, _ := strings.Cut(name, "/")
	ok(s.t, s.db.PutRepo(s.t.Context(), store.Repo{ID: about.ID, Installation: 1, Owner: owner, Name: name}))
}

func (s site) addPrivate(name string, readers ...string) {
	s.t.Helper()
	s.admin("POST", "/api/v3/orgs/acme/repos", `{"private": true, "name": "`+name+`"}`)
	for _, login := range readers {
		s.admin("PUT", "/api/v3/repos/acme/"+name+"/collaborators/"+login, `{"permission": "pull"}`)
	}
	s.activate("acme/" + name)
}

// browser follows no redirect by itself.
type browser struct {
	t      *testing.T
	client *http.Client
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (a answer) location() string { return a.header.Get("Location") }

func (s site) browser() browser {
	jar, err := cookiejar.New(nil)
	ok(s.t, err)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return browser{s.t, &http.Client{Jar: jar, CheckRedirect: stay}}
}

// send takes headers as names and values in turn.
func (b browser) send(method, address, body string, headers ...string) answer {
	b.t.Helper()
	req, err := http.NewRequestWithContext(b.t.Context(), method, address, strings.NewReader(body))
	ok(b.t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := b.client.Do(req)
	ok(b.t, err)
	text, err := io.ReadAll(resp.Body)
	ok(b.t, err)
	ok(b.t, resp.Body.Close())
	return answer{resp.StatusCode, resp.Header, string(text)}
}

func (b browser) get(address string, headers ...string) answer {
	b.t.Helper()
	return b.send(http.MethodGet, address, "", headers...)
}

// consent starts a sign-in, answers GitHub's form, and returns the callback's address.
func (b browser) consent(s site, back, form string) string {
	b.t.Helper()
	return b.send(http.MethodPost, b.get(s.url+withReturn(startPath, back)).location(), form).location()
}

// cookie is the session's, as a header's value.
func (b browser) cookie(s site) string {
	b.t.Helper()
	address, err := url.Parse(s.url)
	ok(b.t, err)
	cookies := b.client.Jar.Cookies(address)
	if len(cookies) != 1 {
		b.t.Fatalf("the cookies are %v", cookies)
	}
	return cookies[0].String()
}

func (s site) signIn(login string) browser {
	s.t.Helper()
	b := s.browser()
	s.expect(b.get(b.consent(s, "/", "login="+login)), http.StatusSeeOther, `href="/"`)
	return b
}

func (s site) bearer(token string) answer {
	s.t.Helper()
	return s.browser().get(s.url+"/api/inbox", "Authorization", "Bearer "+token)
}

func (s site) expect(got answer, status int, wants ...string) {
	s.t.Helper()
	_, shown, framed := strings.Cut(got.body, "<main")
	if !framed {
		shown = got.body
	}
	for _, want := range wants {
		if got.status != status || !strings.Contains(shown, want) {
			s.t.Fatalf("want %d with %q, got %d: %s", status, want, got.status, shown)
		}
	}
}

// await loads the page until its answer holds want.
func (s site) await(b browser, status int, want string) {
	s.t.Helper()
	got := b.get(s.url)
	for end := time.Now().Add(time.Minute); !strings.Contains(got.body, want) && time.Now().Before(end); got = b.get(s.url) {
		time.Sleep(20 * time.Millisecond)
	}
	s.expect(got, status, want)
}

func (s site) logged() string {
	var all strings.Builder
	for _, entry := range s.log.AllEntries() {
		fmt.Fprintln(&all, entry.Message, entry.Data)
	}
	return all.String()
}
