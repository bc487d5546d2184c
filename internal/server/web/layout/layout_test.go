package layout

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func pageOf(content string) *Page[string] {
	return New[string](fstest.MapFS{
		"page.html": {Data: []byte(`{{define "content"}}` + content + `{{end}}`)},
		"page.css":  {Data: []byte("/* Its own. */\r\n.own > b { color: red; }")},
	}, nil)
}

func TestThePolicyAllowsExactlyThePagesOwnStyles(t *testing.T) {
	w := httptest.NewRecorder()
	if err := pageOf("{{.}}").Render(w, http.StatusOK, Frame{Title: "<t>", Login: "<l>"}, "<c>"); err != nil {
		t.Fatal(err)
	}
	_, style, _ := strings.Cut(w.Body.String(), "<style>")
	style, _, _ = strings.Cut(style, "</style>")
	hash := sha256.Sum256([]byte(style))
	want := "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "';"
	if got := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(got, want) || !strings.Contains(style, "\n.own > b") {
		t.Errorf("the policy is %q, for the styles %q", got, style)
	}
	for _, text := range []string{"&lt;t&gt;", "&lt;l&gt;", "&lt;c&gt;"} {
		if !strings.Contains(w.Body.String(), text) {
			t.Errorf("the page lacks %s", text)
		}
	}
}

func TestATemplateThatFailsShowsNoHalfOfAPage(t *testing.T) {
	w := httptest.NewRecorder()
	err := pageOf("passes {{.Missing}}").Render(w, http.StatusOK, Frame{}, "")
	if err == nil || w.Code != http.StatusInternalServerError || strings.Contains(w.Body.String(), "passes") {
		t.Errorf("got %v, %d and %q", err, w.Code, w.Body)
	}
}

func TestAProblemHasItsStatusAndAWayOn(t *testing.T) {
	w := httptest.NewRecorder()
	err := NotFound().Render(w, "")
	page := w.Body.String()
	if err != nil || w.Code != http.StatusNotFound || !strings.Contains(page, "Go to the inbox") || strings.Contains(page, "Sign out") {
		t.Errorf("got %v, %d and %q", err, w.Code, page)
	}
}

func TestPaging(t *testing.T) {
	for _, c := range []struct {
		query string
		want  []int
		pager Pager
	}{
		{"", []int{1, 2}, Pager{1, 3, "", "?page=2"}},
		{"page=2&team=a%2Fb", []int{3, 4}, Pager{2, 3, "?page=1&team=a%2Fb", "?page=3&team=a%2Fb"}},
		{"page=99999999999999999999", []int{5}, Pager{3, 3, "?page=2", ""}},
		{"page=-1", []int{1, 2}, Pager{1, 3, "", "?page=2"}},
		{"page=two", []int{1, 2}, Pager{1, 3, "", "?page=2"}},
	} {
		got, pager := Paged([]int{1, 2, 3, 4, 5}, 2, &url.URL{RawQuery: c.query})
		if !slices.Equal(got, c.want) || pager != c.pager {
			t.Errorf("%q gives %v and %+v", c.query, got, pager)
		}
	}
	if got, pager := Paged([]int(nil), 2, &url.URL{}); len(got) != 0 || pager != (Pager{Page: 1, Pages: 1}) {
		t.Errorf("an empty list gives %v and %+v", got, pager)
	}
}

func TestSpan(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Hour: "under a minute", time.Minute: "1 minute", 119 * time.Minute: "119 minutes",
		47 * time.Hour: "47 hours", 71 * time.Hour: "2 days",
	} {
		if got := Span(d); got != want {
			t.Errorf("Span(%v) = %q", d, got)
		}
	}
}
