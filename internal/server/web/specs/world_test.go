package specs

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"

	"specwarrant/gate"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/github"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
	"specwarrant/internal/server/web/signin"
)

// world is the pages, a store and a sandbox. No App runs, so a test writes the ledger as the App would.
type world struct {
	tb     testing.TB
	box    *sandbox.Server
	db     *store.Store
	pages  *Pages
	github string
	repo   store.Repo
	merges int
	calls  atomic.Int64
	// intercept, if set, sees each call to GitHub first, and reports whether it has answered.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newWorld(tb testing.TB) *world { return newWorldOn(tb, store.Config{Dir: tb.TempDir()}) }

func newWorldOn(tb testing.TB, cfg store.Config) *world {
	box, err := sandbox.New(sandbox.Options{InMemory: true, Bare: true})
	w := &world{tb: tb, box: box, db: storetest.Open(tb, cfg)}
	w.must(err)
	front := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		w.calls.Add(1)
		if see := w.intercept.Load(); see == nil || !(*see)(reply, r) {
			box.Handler().ServeHTTP(reply, r)
		}
	}))
	tb.Cleanup(func() { front.Close(); w.must(box.Close()) })
	log, _ := test.NewNullLogger()
	w.github, w.pages = front.URL, New(w.db, log)
	w.pages.patience = time.Minute
	w.look("shop")
	return w
}

func (w *world) must(err error) {
	w.tb.Helper()
	if err != nil {
		w.tb.Fatal(err)
	}
}

// look chooses the repository that the viewers are taken to have access to.
func (w *world) look(name string) {
	about, err := w.viewer("owner").GitHub.Repo(github.Repository{Owner: "acme", Name: name}).About(w.tb.Context())
	w.must(err)
	w.repo = store.Repo{ID: about.Repo.ID, Owner: "acme", Name: name}
}

func (w *world) viewer(login string) *signin.Viewer {
	at, err := github.Locate(w.github)
	w.must(err)
	caller, err := github.NewCaller(at, login)
	w.must(err)
	w.tb.Cleanup(caller.Close)
	return &signin.Viewer{Login: login, Repos: []store.Repo{w.repo}, GitHub: caller}
}

func (w *world) commit(files map[string]string) string {
	sha, err := w.box.Commit(sandbox.Commit{Login: "owner", Branch: "main", Files: files})
	w.must(err)
	return sha
}

func specPath(id string) string { return "specs/" + id + "/requirements.md" }

// feature is a spec of three criteria. The first has a test, the second cites a short line, and the third has nothing.
func feature(id string) map[string]string {
	var text strings.Builder
	text.WriteString("# " + id + "\n\n## Requirements\n")
	for i := 1; i <= 3; i++ {
		fmt.Fprintf(&text, "\n#### R1.%d: Rule\n- given: an order\n- when: it is paid\n- then: rule %d of %s holds\n", i, i, id)
	}
	return map[string]string{
		specPath(id):             text.String(),
		"pay/" + id + ".go":      "package pay\n\n// For " + id + ".\nfunc pay() {\n\t" + id + " += 100\n}\n",
		"pay/" + id + "_test.go": "package pay\n\n// Validates: " + id + ":R1.1\nfunc TestPay(t *testing.T) {\n\twant(t, 100)\n}\n",
		".specwarrant/coverage/" + id + ".json": `[{"verdict": "PASS", "citations": [{"sub_req_id": "R1.2", "then": "rule 2 of ` + id +
			` holds", "file_path": "pay/` + id + `.go", "line": 5, "quote": "` + id + ` += 100"}]}]`,
	}
}

// deliver commits a feature, and records its approval and its merge, whose receipt edit may change.
func (w *world) deliver(id string, edit func(*ledger.Receipt)) {
	w.record(id, w.commit(feature(id)), edit)
}

func (w *world) record(id, commit string, edit func(*ledger.Receipt)) {
	w.merges++
	digest := spec.Read(spec.File{Path: specPath(id), Data: []byte(feature(id)[specPath(id)])}).Digest
	approvers := []ledger.Actor{{ID: 1, Login: "api-owner"}}
	r := ledger.Receipt{PR: w.merges, Base: "main", MergeCommit: commit, MergedAt: time.Now(), Specs: []ledger.ReceiptSpec{{
		Claim: id, Path: specPath(id), Digest: digest, Approvers: approvers,
		Criteria: []ledger.ReceiptCriterion{{ID: "R1.1", Citations: []string{"pay/" + id + "_test.go:4"}}},
	}}}
	warrant := ledger.Entry{Source: "review:1", Kind: ledger.Warrant, PR: r.PR, Claim: id, Digest: digest, Approvers: approvers}
	warrant.Key = ledger.KeyOf(warrant)
	if edit != nil {
		edit(&r)
	}
	entries := append([]ledger.Entry{warrant}, gate.Merged(r, r.Base == "main", nil)...)
	_, err := w.db.Append(w.tb.Context(), store.Filter{Repo: w.repo.ID}, 0, entries)
	w.must(err)
}

func (w *world) get(viewer *signin.Viewer, name, query string) page {
	r := httptest.NewRequestWithContext(w.tb.Context(), http.MethodGet, "/repos/acme/"+name+query, nil)
	r.SetPathValue("owner", "acme")
	r.SetPathValue("repo", name)
	reply := httptest.NewRecorder()
	w.pages.ServeSpecs(reply, r, viewer)
	return page{w.tb, reply}
}

func (w *world) open(query string) page { return w.get(w.viewer("owner"), w.repo.Name, query) }

type page struct {
	tb testing.TB
	*httptest.ResponseRecorder
}

var markup = regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>`)

func (p page) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(p.Body.String(), ""))), " ")
}

// shows expects a status, and each of wants after the one before.
func (p page) shows(status int, wants ...string) {
	p.tb.Helper()
	rest := p.text()
	for _, want := range wants {
		_, after, found := strings.Cut(rest, want)
		if !found || p.Code != status {
			p.tb.Fatalf("want status %d and %q, got %d:\n%s", status, want, p.Code, p.text())
		}
		rest = after
	}
}

func (p page) lacks(unwanted string) {
	p.tb.Helper()
	if strings.Contains(p.text(), unwanted) {
		p.tb.Fatalf("the page has %q:\n%s", unwanted, p.text())
	}
}
