package page_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-github/v62/github"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/page"
	"specwarrant/internal/sandbox/user"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The browser tests cover the page with the App. These are the requests that its own forms and links don't make.
func TestRequests(t *testing.T) {
	box, err := sandbox.New(sandbox.Options{InMemory: true, Bare: true})
	must(t, err)
	t.Cleanup(func() { must(t, box.Close()) })
	page.Mount(box)
	dev := user.New(box.URL(), "dev")
	old, err := dev.Write(t.Context(), "topic/one", map[string]string{"pay/a b.go": "first\n"})
	must(t, err)
	_, err = dev.Open(t.Context(), user.NewPull{Head: "topic/one"})
	must(t, err)
	run, err := dev.As("verifier").PostCheck(t.Context(), github.CreateCheckRunOptions{
		Name: "lint", HeadSHA: old, Conclusion: new("failure"),
		Output: &github.CheckRunOutput{Title: new("Two faults"), Summary: new("~~x~~")},
	})
	must(t, err)
	head, err := dev.Write(t.Context(), "topic/one", map[string]string{"pay/a b.go": "second\n"})
	must(t, err)

	const pull = "/acme/shop/pull/1"
	for _, c := range []struct {
		path, form, site string
		status           int
		want             string
	}{
		{path: pull, status: 200, want: "No check has reported"},
		{path: "/acme/shop/runs/" + strconv.FormatInt(run, 10), status: 200, want: "<del>x</del>"},
		{path: "/acme/shop/blob/topic/one/pay/a%20b.go", status: 200, want: "second"},
		{path: "/acme/shop/blob/" + old + "/pay", status: 200, want: old + "/pay/a%20b.go"},
		{path: "/acme/shop/blob/main/pay", status: 404},
		{path: "/acme/shop/pull/2", status: 404},
		{path: "/acme/shop/pull/x", status: 404},
		{path: "/acme/other", status: 404},
		{path: "/favicon.ico", status: 404},
		{path: "/account", form: "as=dev&back=//example.com/x", status: 303, want: "Location: /x\r"},
		{path: "/account", form: "as=dev&back=/%5Cexample.com", status: 303, want: "Location: /%5Cexample.com"},
		{path: pull, form: "as=nobody&do=merge", status: 400, want: "Choose one of the accounts"},
		{path: pull, form: "as=owner&do=comment&body=" + strings.Repeat("x", 1<<20), status: 400, want: "too large"},
		{path: pull, form: "as=owner&do=merge&head=" + head, site: "cross-site", status: 403},
		{path: pull, form: "as=owner&do=merge&head=" + head, site: "same-site", status: 403},
		{path: pull, form: "as=owner&do=switch&to=nobody", status: 400, want: "Choose one of the accounts"},
		{path: "/acme/shop/pull/2", form: "as=owner&do=fly", status: 404},
		{path: pull, form: "as=owner&do=merge&head=" + head, site: "same-origin", status: 303},
		{path: "/", status: 200, want: "Merged"},
	} {
		req := httptest.NewRequest(http.MethodGet, c.path, strings.NewReader(c.form))
		if c.form != "" {
			req.Method = http.MethodPost
			req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			req.Header.Set("Sec-Fetch-Site", c.site)
		}
		w := httptest.NewRecorder()
		box.Handler().ServeHTTP(w, req)
		must(t, w.Header().Write(w.Body))
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.want) {
			t.Errorf("%s %.40s gave %d, want %d and %q:\n%s", c.path, c.form, w.Code, c.status, c.want, w.Body)
		}
	}
}
