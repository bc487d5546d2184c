package signin

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"golang.org/x/oauth2"

	"specwarrant/internal/github"
	"specwarrant/internal/server/web/layout"
)

// CallbackPath is where GitHub sends a browser back to.
const CallbackPath = "/sign-in/callback"

const (
	signInPath = "/sign-in"
	startPath  = "/sign-in/start"

	// attemptLifetime leaves time for a password and a second factor on GitHub.
	attemptLifetime = 15 * time.Minute
	// maxReturn keeps the address at GitHub, which holds the return address, short enough to be served.
	maxReturn = 1000
)

// Mount adds the routes that sign in and out.
func (g *Guard) Mount(mux *http.ServeMux) {
	mux.HandleFunc("GET "+signInPath, g.invite)
	mux.HandleFunc("GET "+startPath, g.start)
	mux.HandleFunc("GET "+CallbackPath, g.finish)
	mux.Handle("POST /sign-out", http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.endSession(w, r, signInPath)
	})))
}

// invite waits for a click. GitHub asks nothing of somebody who has consented before,
// so going there at once would undo a sign-out.
func (g *Guard) invite(w http.ResponseWriter, r *http.Request) {
	g.show(w, layout.Problem{
		Status: http.StatusOK, Title: "Sign in",
		Text: []string{
			"See which pull requests wait on you, and what each spec still guards.",
			"You see only the repositories that your GitHub account can read.",
		},
		Link: withReturn(startPath, localPath(r.URL.Query().Get("return"))), LinkText: "Sign in with GitHub",
	}, "")
}

// start keeps the attempt in a cookie, so that a stranger cannot make the server write to its database.
// Tabs that sign in at the same time share the cookie, and each has its own return address in its state.
func (g *Guard) start(w http.ResponseWriter, r *http.Request) {
	cookie := g.sessions.attemptCookie(r)
	cookie.Value, cookie.MaxAge = oauth2.GenerateVerifier(), int(attemptLifetime/time.Second)
	if earlier, err := r.Cookie(cookie.Name); err == nil && len(earlier.Value) == len(cookie.Value) {
		cookie.Value = earlier.Value
	}
	http.SetCookie(w, cookie)
	state := proofOf(cookie.Value) + "." + hex.EncodeToString([]byte(localPath(r.URL.Query().Get("return"))))
	redirect(w, r, g.oauth.AuthorizeURL(state, cookie.Value))
}

// proofOf ties a state to the browser that holds the verifier, without giving the verifier away.
func proofOf(verifier string) string {
	sum := sha256.Sum256([]byte("state " + verifier))
	return hex.EncodeToString(sum[:])
}

func (g *Guard) finish(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	proof, encoded, _ := strings.Cut(query.Get("state"), ".")
	back := "/"
	if path, err := hex.DecodeString(encoded); err == nil {
		back = localPath(string(path))
	}
	spent := g.sessions.attemptCookie(r)
	attempt, err := r.Cookie(spent.Name)
	if err != nil || subtle.ConstantTimeCompare([]byte(proof), []byte(proofOf(attempt.Value))) != 1 {
		// Another tab may have finished first.
		if current, err := g.sessions.find(r); err == nil && current.token != "" {
			redirect(w, r, back)
			return
		}
		g.show(w, staleProblem(back), "")
		return
	}
	spent.MaxAge = -1
	http.SetCookie(w, spent)

	granted, err := g.redeem(r, attempt.Value)
	if err != nil {
		if !errors.Is(err, errDeclined) {
			g.log.WithError(err).Warn("a sign-in failed")
		}
		g.show(w, signInProblem(err, back), "")
		return
	}
	if err := g.sessions.begin(w, r, granted); err != nil {
		g.failed(w, err)
		return
	}
	g.log.WithField("login", granted.login).Info("signed in")
	redirect(w, r, back)
}

// redeem turns GitHub's answer into a session.
func (g *Guard) redeem(r *http.Request, verifier string) (session, error) {
	query := r.URL.Query()
	if refusal := query.Get("error"); refusal != "" {
		return session{}, github.OAuthError(refusal)
	}
	token, expires, err := g.oauth.Exchange(r.Context(), query.Get("code"), verifier)
	if err != nil {
		return session{}, err
	}
	person, err := g.access.callers.With(token).Person(r.Context())
	return session{login: person.Login, token: token, expires: expires}, err
}

func (g *Guard) endSession(w http.ResponseWriter, r *http.Request, next string) {
	if err := g.sessions.end(w, r); err != nil {
		g.failed(w, err)
		return
	}
	redirect(w, r, next)
}

// localPath returns an address if it stays on this server, and otherwise the inbox's.
// Browsers read a backslash as a slash and drop tabs and line breaks, so "/\t/host" would leave.
func localPath(address string) string {
	path, _, _ := strings.Cut(address, "?")
	local := strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") && !strings.Contains(path, `\`)
	if !local || len(address) > maxReturn || strings.ContainsFunc(address, unicode.IsControl) {
		return "/"
	}
	return address
}

func withReturn(path, back string) string {
	if back == "/" {
		return path
	}
	return path + "?return=" + url.QueryEscape(back)
}
