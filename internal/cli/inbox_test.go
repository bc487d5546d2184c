package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"specwarrant/internal/sandbox/user"
	"specwarrant/internal/server/web/inbox"
)

// inbox runs the command, and checks its exit code and that its output holds each of wants.
func (d desk) inbox(code int, args []string, wants ...string) string {
	d.Helper()
	j := d.start(nil, append([]string{"inbox"}, args...)...)
	_ = j.cmd.Wait() // The exit code says more.
	out := j.stdout.String() + j.stderr.String()
	for _, want := range wants {
		if got := j.cmd.ProcessState.ExitCode(); got != code || !strings.Contains(out, want) {
			d.Errorf("inbox %v exits %d, want %d with %q:\n%s", args, got, code, want, out)
		}
	}
	return out
}

func TestInbox(t *testing.T) {
	d := newDesk(t, "owner")
	d = d.with("SPECWARRANT_SERVER=" + d.harness.AppURL())
	d.inbox(0, nil, "No open pull request in the repositories that owner can read.")
	dev := d.me.As("dev")
	d.done(dev.Write(t.Context(), "refunds", map[string]string{refundPath: refundText}))
	d.done(dev.Open(t.Context(), user.NewPull{Head: "refunds", Title: "Refunds \x1b[2J"}))

	out := d.inbox(0, nil, "1 waiting for owner", "\nWaiting for you\n  acme/shop#1  Refunds", "Needs approval for ", "/acme/shop/pull/1")
	if strings.Contains(out, "\x1b") {
		t.Errorf("a title reached the terminal as it was: %q", out)
	}
	var l inbox.Listing
	d.must(json.Unmarshal([]byte(d.inbox(0, []string{"--json", "--team", "acme/leads", "--repo", "acme/shop"}, `"version": 1`)), &l))
	if len(l.Pulls) != 1 || l.Pulls[0].Title != "Refunds \x1b[2J" {
		t.Errorf("got %+v", l)
	}
	d.inbox(0, []string{"--state", "passing"}, "No open pull request matches")
	d.inbox(2, []string{"--state", "green"}, "must be one of mine")
	d.inbox(2, []string{"--repo", "acme/other"}, "not installed on such a repository")
	d.inbox(2, []string{"--server", d.harness.URL()}, "check that it is your specwarrant server")
	d.with("SPECWARRANT_SERVER=").inbox(2, nil, "--server URL")
	d.with("GH_TOKEN=nobody").inbox(2, nil, "GitHub refused the token")
	d.with("GH_TOKEN=").inbox(2, nil, "found no GitHub token")

	stopped := d.harness.AppURL()
	d.must(d.harness.StopApp())
	d.inbox(2, []string{"--server", stopped}, "cannot reach")
	d.harness.Settings.ClientSecret = ""
	d.must(d.harness.StartApp(t.Context()))
	d.inbox(2, []string{"--server", d.harness.AppURL()}, "The pages are off", "SPECWARRANT_CLIENT_SECRET")
}

func TestInboxSendsTheTokenOnlyOverHTTPSOrToThisMachine(t *testing.T) {
	for address, want := range map[string]bool{
		"https://gate.example": true, "http://localhost:8080": true, "http://[::1]:8080/": true,
		"http://gate.example": false, "http://localhost.example": false, "gate.example": false, "ftp://localhost": false,
		"https://me:hunter2@gate.example": false, "https://gate.example/?a=b": false,
	} {
		if _, err := serverAddress(address); (err == nil) != want || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestInboxFollowsPagesAndNoRedirect(t *testing.T) {
	var redirected atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := map[string]string{
			"/api/inbox1":       `{"version":1,"pages":2,"pulls":[{"number":1},{"number":2}]}`,
			"/api/inbox2":       `{"version":1,"pages":2,"pulls":[{"number":2},{"number":3}]}`,
			"/newer/api/inbox1": `{"version":2,"pulls":{}}`,
			"/other/api/inbox1": `{}`,
		}[r.URL.Path+r.FormValue("page")]
		switch r.URL.Path {
		case "/moved/api/inbox":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case "/elsewhere":
			redirected.Store(true)
		}
		_, _ = fmt.Fprint(w, body)
	}))
	defer server.Close()
	for path, want := range map[string]string{
		"": "3 <nil>", "/moved": "a redirect", "/newer": "upgrade specwarrant", "/other": "did not answer with an inbox",
	} {
		address, err := serverAddress(server.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		l, err := inboxClient{address, "token"}.all(t.Context(), address.Query())
		if got := fmt.Sprint(len(l.Pulls), " ", err); !strings.Contains(got, want) || redirected.Load() {
			t.Errorf("%q gives %q, want %q; redirected: %v", path, got, want, redirected.Load())
		}
	}
}
