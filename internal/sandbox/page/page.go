// Package page is the sandbox's web page. It reads and acts only through the
// sandbox's public API, as the visitor's chosen account, and decides nothing.
package page

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/go-github/v62/github"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

const (
	accountCookie = "sandbox_account"
	maxForm       = 1 << 20
)

type account struct{ Login, Role string }

var accounts = []account{
	{"owner", "admin, in acme/leads"}, {"api-owner", "write, in acme/api"}, {"dev", "write"},
	{"triager", "triage"}, {"outsider", "read"}, {"agent", "a bot with write access"},
}

var (
	//go:embed *.html style.css
	files     embed.FS
	templates = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(template.FuncMap{
			"markdown": markdown, "status": statusOf, "state": stateOf, "diff": diffLines, "blob": blobURL, "unfolded": unfolded,
			"spans":   spans,
			"short":   func(sha string) string { return sha[:min(len(sha), 7)] },
			"subject": func(message string) string { subject, _, _ := strings.Cut(message, "\n"); return subject },
			"when":    func(t github.Timestamp) string { return t.UTC().Format("2 Jan 15:04 UTC") },
		}).ParseFS(files, "*.html"))
	})
)

// Mount serves the page at every address that box does not use itself.
func Mount(box *sandbox.Server) {
	api := user.New(box.URL(), "")
	api.HTTP = &http.Client{Transport: sandbox.InProcess(box.Handler())}
	mux, results := http.NewServeMux(), new(outcomes)
	for pattern, handle := range map[string]func(*visit) error{
		"GET /{$}":                                 (*visit).listPulls,
		"GET /{owner}/{repo}":                      (*visit).listPulls,
		"GET /{owner}/{repo}/pulls":                (*visit).listPulls,
		"GET /{owner}/{repo}/pull/{number}":        (*visit).showPull,
		"GET /{owner}/{repo}/pull/{number}/{tab}":  (*visit).showPull,
		"GET /{owner}/{repo}/progress/{number}":    (*visit).showProgress,
		"POST /{owner}/{repo}/pull/{number}":       (*visit).act,
		"GET /{owner}/{repo}/runs/{id}":            (*visit).showRun,
		"GET /{owner}/{repo}/commit/{sha}":         (*visit).showCommit,
		"GET /{owner}/{repo}/blob/{refAndPath...}": (*visit).showFile,
		"POST /account":                            (*visit).switchAccount,
		"/":                                        func(*visit) error { return errNotFound },
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			v := newVisit(api, results, w, r)
			if err := handle(v); err != nil {
				v.fail(err)
			}
		})
	}
	mux.HandleFunc("GET /style.css", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "style.css") })
	box.Mount("/", new(http.CrossOriginProtection).Handler(mux))
}

var errNotFound = &user.Error{Status: http.StatusNotFound, Message: "Not Found"}

// visit is one request. Its exported fields are what every template may use.
type visit struct {
	w        http.ResponseWriter
	r        *http.Request
	api      user.Client
	outcomes *outcomes

	Title, Login, Repo, Path string
	Accounts                 []account
	// HasReviewBox is true on a page whose buttons must all bring the typed text along.
	HasReviewBox bool
}

func newVisit(api user.Client, results *outcomes, w http.ResponseWriter, r *http.Request) *visit {
	w.Header().Set("Content-Security-Policy",
		"default-src 'none'; style-src 'self'; form-action 'self'; frame-src 'self'; frame-ancestors 'self'")
	w.Header().Set("Cache-Control", "no-store")
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	v := &visit{w: w, r: r, outcomes: results, Login: accounts[0].Login, Repo: sandbox.Repo, Path: r.URL.EscapedPath(), Accounts: accounts}
	if cookie, err := r.Cookie(accountCookie); err == nil && known(cookie.Value) {
		v.Login = cookie.Value
	}
	if owner := r.PathValue("owner"); owner != "" {
		v.Repo = url.PathEscape(owner) + "/" + url.PathEscape(r.PathValue("repo"))
	}
	v.api = api.As(v.Login).In(v.Repo)
	return v
}

func known(login string) bool {
	return slices.ContainsFunc(accounts, func(a account) bool { return a.Login == login })
}

// signIn takes the account from a form, so that a form acts as the account that
// its page showed, whatever another tab has chosen since.
func (v *visit) signIn() error {
	if err := v.r.ParseForm(); err != nil {
		return &user.Error{Status: http.StatusBadRequest, Message: "The form could not be read: " + err.Error()}
	}
	return v.become(v.r.PostFormValue("as"))
}

func (v *visit) become(login string) error {
	if !known(login) {
		return &user.Error{Status: http.StatusBadRequest, Message: "Choose one of the accounts at the top of the page."}
	}
	v.Login, v.api = login, v.api.As(login)
	http.SetCookie(v.w, &http.Cookie{Name: accountCookie, Value: login, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	return nil
}

func (v *visit) switchAccount() error {
	if err := v.signIn(); err != nil {
		return err
	}
	// One leading slash keeps the browser on this host.
	back := url.URL{Path: "/"}
	if from, err := url.Parse(v.r.PostFormValue("back")); err == nil {
		back.Path += strings.TrimLeft(from.Path, "/")
	}
	http.Redirect(v.w, v.r, back.String(), http.StatusSeeOther)
	return nil
}

func (v *visit) get(path string, out any) error {
	return v.api.Do(v.r.Context(), http.MethodGet, path, nil, out)
}

// number is 0, which GitHub does not find, for anything but a number.
func (v *visit) number() int {
	n, _ := strconv.Atoi(v.r.PathValue("number"))
	return n
}

func (v *visit) render(status int, name string, content any) error {
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name, struct {
		*visit
		Content any
	}{v, content}); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = page.WriteTo(v.w) // The visitor has left.
	return nil
}

func (v *visit) fail(cause error) {
	status := cmp.Or(user.Status(cause), http.StatusInternalServerError)
	v.Title = http.StatusText(status)
	if err := v.render(status, "problem", explain(cause)); err != nil {
		http.Error(v.w, err.Error(), http.StatusInternalServerError)
	}
}
