package page_test

import (
	"errors"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-github/v62/github"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/page"
	"specwarrant/internal/sandbox/user"
)

// visitor is a browser on dev's pull request, in a sandbox where no App answers.
type visitor struct {
	t          *testing.T
	dev        user.Client
	client     *http.Client
	pull, head string
}

func newVisitor(t *testing.T, pull user.NewPull) visitor {
	t.Helper()
	t.Parallel()
	box, err := sandbox.New(sandbox.Options{InMemory: true, Bare: true})
	must(t, err)
	t.Cleanup(func() { must(t, box.Close()) })
	page.Mount(box)
	jar, err := cookiejar.New(nil)
	must(t, err)
	v := visitor{t: t, dev: user.New(box.URL(), "dev"), client: &http.Client{Jar: jar}, pull: box.URL() + "/acme/shop/pull/1"}
	pull.Head = "topic"
	v.head, err = v.dev.Write(t.Context(), pull.Head, map[string]string{"spec.md": "---\nrisk: low\n---\n"})
	must(t, err)
	_, err = v.dev.Open(t.Context(), pull)
	must(t, err)
	return v
}

// shown is a page, and the address at which the browser ended.
type shown struct{ url, html string }

func (v visitor) read(resp *http.Response, err error) shown {
	v.t.Helper()
	must(v.t, err)
	body, err := io.ReadAll(resp.Body)
	must(v.t, errors.Join(err, resp.Body.Close()))
	if resp.StatusCode != http.StatusOK {
		v.t.Fatalf("status %d:\n%s", resp.StatusCode, body)
	}
	return shown{resp.Request.URL.String(), string(body)}
}

func (v visitor) open(address string) shown { v.t.Helper(); return v.read(v.client.Get(address)) }

// press sends the review form, with more fields as names and values.
func (v visitor) press(login, action string, fields ...string) shown {
	v.t.Helper()
	form := url.Values{"as": {login}, "do": {action}, "head": {v.head}}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return v.read(v.client.PostForm(v.pull, form))
}

// check posts a run as the App would, and returns its id.
func (v visitor) check(title string, replies ...gate.Reply) string {
	v.t.Helper()
	run := checks.Render(gate.Decision{Title: title, Replies: replies, Report: gate.Report{Verdict: gate.Pass}}, checks.Context{})
	id, err := v.dev.As("verifier").PostCheck(v.t.Context(), github.CreateCheckRunOptions{
		Name: "specwarrant", HeadSHA: v.head, Conclusion: &run.Conclusion,
		Output:  &github.CheckRunOutput{Title: &run.Title, Summary: &run.Summary},
		Actions: []*github.CheckRunAction{{Label: "Go", Description: "Go on", Identifier: "go"}},
	})
	must(v.t, err)
	return strconv.FormatInt(id, 10)
}

func (s shown) find(pattern string) string {
	if m := regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(s.html); m != nil {
		return m[1]
	}
	return ""
}

func words(markup string) string {
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(markup, ""))), " ")
}

func (s shown) banner() string { return words(s.find(`class="banner[^>]*>(.*?)</div>`)) }

func (s shown) draft() string {
	return html.UnescapeString(s.find(`<textarea[^>]*>\n(.*?)</textarea>`))
}

func (s shown) awaited() string { return s.find(`name="awaited" value="(\w+)"`) }

func (v visitor) wants(got, want string) {
	v.t.Helper()
	if got != want {
		v.t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestRefusalsAreSentences(t *testing.T) {
	v := newVisitor(t, user.NewPull{Draft: true})
	run := v.check("Fine")
	const choose = " Choose another account at the top."
	for _, c := range []struct{ login, action, body, want string }{
		{"outsider", "merge", "", "The account outsider cannot merge, which takes write access." + choose},
		{"triager", "merge", "", "The account triager cannot merge, which takes write access." + choose},
		{"triager", "click", "", "The account triager cannot press a check's button, which takes write access." + choose},
		{"outsider", "ready", "", "The account outsider cannot mark this as ready for review, which takes write access." + choose},
		{"owner", "click", "", "The check has changed, and no longer has that button."},
		{"owner", "merge", "", "A draft cannot be merged. Press Ready for review first."},
		{"owner", "comment", " ", "A comment needs some text. Type it in the review box first."},
		{"owner", "comment", strings.Repeat("x", 70_000), "Body is too long (maximum is 65536 characters)."},
		{"owner", "request-changes", "", "A request for changes needs some text. Say in the review box what should change."},
		{"dev", "approve", "Fine", "You cannot approve your own pull request." + choose},
		{"dev", "request-changes", "No", "You cannot request changes on your own pull request." + choose},
	} {
		got := v.press(c.login, c.action, "body", c.body, "run", run, "button", "gone")
		v.wants(got.banner(), "GitHub refused. "+c.want)
		v.wants(got.draft(), c.body)
	}
}

func TestABannerIsTrueAndShowsOnce(t *testing.T) {
	v := newVisitor(t, user.NewPull{})
	for _, query := range []string{"?did=merge&draft=x", "?after=merge", "?after="} {
		v.wants(v.open(v.pull+query).banner(), "")
	}
	refused := v.press("owner", "merge", "head", strings.Repeat("1", 40))
	v.wants(refused.banner(), "GitHub refused. Head branch was modified. Review and try the merge again.")
	v.wants(v.open(refused.url).banner(), "")

	merged := v.press("api-owner", "merge")
	v.wants(merged.banner(), "You merged it.")
	again := v.open(merged.url)
	v.wants(again.banner(), "")
	v.wants(again.find(`merged by <b>(.*?)</b>`), "api-owner")
	v.wants(v.press("owner", "merge").banner(), "GitHub refused. This pull request is no longer open.")
}

func TestTheBannerFollowsTheAppsAnswer(t *testing.T) {
	v := newVisitor(t, user.NewPull{})
	refusal := gate.Reply{To: "owner", Text: "Say `why`.", Refused: true, Standing: true}
	clicked := v.press("owner", "click", "run", v.check("Fine", refusal), "button", "go")
	v.wants(clicked.banner(), "GitHub has your click. The App has not answered so far.")
	refresh := func() shown { return v.press("owner", "refresh", "awaited", clicked.awaited()) }

	v.check("All is well", refusal, gate.Reply{To: "dev", Text: "Not you.", Refused: true, Standing: true})
	v.wants(refresh().banner(), "GitHub has your click. The check now says: All is well.")
	v.check("Fine", refusal, gate.Reply{To: "owner", Text: "It is recorded."})
	v.wants(refresh().banner(), "GitHub has your click. It is recorded.")
	v.check("Fine", refusal, refusal)
	last := refresh()
	v.wants(last.banner(), "The App refused. Say why.")
	v.wants(last.awaited(), "")
}

func TestTypedTextOutlivesEveryButtonThatDoesNotSendIt(t *testing.T) {
	v := newVisitor(t, user.NewPull{Draft: true})
	const text = "\nHalf a <thought> \r\n"
	for _, action := range []string{"refresh", "switch", "ready", "merge"} {
		got := v.press("owner", action, "body", text, "to", "dev")
		v.wants(got.draft(), text)
		v.wants(v.open(got.url).draft(), text)
	}
	v.wants(v.press("owner", "switch", "to", "dev").find(`Review as (\w+)`), "dev")
	v.wants(v.press("owner", "comment", "body", text).draft(), "")
}

func TestNotesShowCodeAsCodeAndQuoteOnlyWords(t *testing.T) {
	v := newVisitor(t, user.NewPull{})
	note := func(line int, message string) *github.CheckRunAnnotation {
		return &github.CheckRunAnnotation{
			Path: new("spec.md"), StartLine: &line, EndLine: &line, AnnotationLevel: new("notice"), Message: &message,
		}
	}
	_, err := v.dev.As("verifier").PostCheck(t.Context(), github.CreateCheckRunOptions{
		Name: "lint", HeadSHA: v.head, Conclusion: new("failure"), Output: &github.CheckRunOutput{
			Title: new("Notes"), Summary: new("Two"),
			Annotations: []*github.CheckRunAnnotation{note(1, "Run `a <b>` on *it*, not ` this"), note(2, "Too low")},
		},
	})
	must(t, err)
	got := v.open(v.pull)
	v.wants(got.find(`<p class="plain">(.*?)</p>`), "Run <code>a &lt;b&gt;</code> on *it*, not ` this")
	v.wants(got.find(`class="note .*?<pre>(.*?)</pre>`), "risk: low")
}
