package sandbox_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"
	"github.com/tidwall/gjson"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/conform"
	"specwarrant/internal/sandbox/user"
)

type (
	files = map[string]string
	body  = map[string]any
)

// world is a sandbox whose App is a recorder, with its traffic held to
// GitHub's schemas.
type world struct {
	*sandbox.Server
	t *testing.T
	// app and jwt are the App's two tokens.
	app, jwt string

	mu    sync.Mutex
	hooks []hook
}

type hook struct {
	gjson.Result
	name, guid string
}

func start(t *testing.T) *world {
	t.Helper()
	return startWith(t, sandbox.Options{Dir: t.TempDir()})
}

func startWith(t *testing.T, opts sandbox.Options) *world {
	t.Helper()
	s, err := sandbox.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	w := &world{Server: s, t: t}
	conform.WatchIfPresent(t, s)
	app := httptest.NewServer(http.HandlerFunc(w.receive))
	t.Cleanup(func() {
		w.drain()
		w.ok(s.Close())
		app.Close()
	})
	w.ok(s.SetAppURL(app.URL))
	if !opts.Bare {
		w.signIn("acme/shop")
	}
	return w
}

func (w *world) sign(id int64, life time.Duration) string {
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(w.App().PrivateKeyPEM))
	w.ok(err)
	claims := jwt.MapClaims{"iss": fmt.Sprint(id), "iat": time.Now().Unix() - 60, "exp": time.Now().Add(life).Unix()}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
	w.ok(err)
	return signed
}

func (w *world) signIn(repo string) {
	w.jwt = w.sign(w.App().ID, 9*time.Minute)
	id := w.call(200, w.jwt, "GET /repos/"+repo+"/installation", nil).Get("id").Raw
	w.app = w.call(201, w.jwt, "POST /app/installations/"+id+"/access_tokens", nil).Get("token").Str
}

func (w *world) receive(_ http.ResponseWriter, r *http.Request) {
	data, err := io.ReadAll(r.Body)
	mac := hmac.New(sha256.New, []byte(w.App().WebhookSecret))
	mac.Write(data)
	if err != nil || r.URL.Path != "/webhook" || r.Header.Get("X-Hub-Signature-256") != fmt.Sprintf("sha256=%x", mac.Sum(nil)) {
		w.t.Errorf("a webhook to %s is unreadable or badly signed: %v", r.URL, err)
	}
	h := hook{gjson.ParseBytes(data), r.Header.Get("X-GitHub-Event"), r.Header.Get("X-GitHub-Delivery")}
	h.name = strings.TrimSuffix(h.name+"."+h.Get("action").Str, ".")
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hooks = append(w.hooks, h)
}

func until(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}

// drain returns the webhooks since the last drain, once all have arrived.
func (w *world) drain() map[string][]hook {
	until(w.t, "the webhooks", w.Idle)
	w.mu.Lock()
	defer w.mu.Unlock()
	byName := map[string][]hook{}
	for _, h := range w.hooks {
		byName[h.name] = append(byName[h.name], h)
	}
	w.hooks = nil
	return byName
}

// hook drains, and returns the one webhook of that name.
func (w *world) hook(name string) gjson.Result {
	w.t.Helper()
	return w.only(w.drain(), name)
}

func (w *world) only(hooks map[string][]hook, name string) gjson.Result {
	w.t.Helper()
	if len(hooks[name]) != 1 {
		w.t.Fatalf("got %d %s webhooks, want one", len(hooks[name]), name)
	}
	return hooks[name][0].Result
}

func (w *world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) as(login string) user.Client { return user.New(w.URL(), login) }

type reply struct {
	gjson.Result
	text   string
	header http.Header
}

// call sends "METHOD PATH" and wants a status. The path is under /api/v3
// unless it starts with "!"; "~" is acme/shop. Headers come in pairs.
func (w *world) call(want int, token, request string, in any, headers ...string) reply {
	w.t.Helper()
	method, path, _ := strings.Cut(strings.Replace(request, "~", "/repos/acme/shop", 1), " ")
	path, absolute := strings.CutPrefix(path, "!")
	if !absolute {
		path = "/api/v3" + path
	}
	data, isText := in.(string)
	if !isText && in != nil {
		encoded, err := json.Marshal(in)
		w.ok(err)
		data = string(encoded)
	}
	req, err := http.NewRequestWithContext(w.t.Context(), method, w.URL()+path, strings.NewReader(data))
	w.ok(err)
	req.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	w.ok(err)
	got, err := io.ReadAll(resp.Body)
	w.ok(err)
	w.ok(resp.Body.Close())
	if resp.StatusCode != want {
		w.t.Fatalf("%s: got %d, want %d: %.400s", request, resp.StatusCode, want, got)
	}
	return reply{gjson.ParseBytes(got), string(got), resp.Header}
}

func (w *world) get(path string) gjson.Result {
	w.t.Helper()
	return w.call(200, w.app, "GET "+path, nil).Result
}

func (w *world) graph(token, query string, variables body) gjson.Result {
	w.t.Helper()
	return w.call(200, token, "POST !/api/graphql", body{"query": query, "variables": variables}).Result
}

func (w *world) faults(settings string) {
	w.t.Helper()
	w.call(200, "", "POST !/_sandbox/faults", settings)
}

// want compares gjson paths with their values, in pairs.
func (w *world) want(got gjson.Result, pairs ...string) {
	w.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		value := got.Get(pairs[i])
		text := value.String()
		if value.Type == gjson.Null {
			text = value.Raw
		}
		if text != pairs[i+1] {
			w.t.Errorf("%s is %q, want %q", pairs[i], text, pairs[i+1])
		}
	}
}

func (w *world) write(login, branch string, f files) string {
	w.t.Helper()
	return w.commit(sandbox.Commit{Login: login, Branch: branch, Files: f})
}

func (w *world) commit(c sandbox.Commit) string {
	w.t.Helper()
	sha, err := w.Commit(c)
	w.ok(err)
	return sha
}

// open has dev open a pull request from a new branch, and returns its head.
func (w *world) open(branch string, f files) string {
	w.t.Helper()
	head := w.write("dev", branch, f)
	_, err := w.as("dev").Open(w.t.Context(), user.NewPull{Head: branch})
	w.ok(err)
	w.drain()
	return head
}

// check has the App conclude the required check, and returns the run's id.
func (w *world) check(sha, conclusion string) string {
	w.t.Helper()
	return w.call(201, w.app, "POST ~/check-runs", body{"name": "specwarrant", "head_sha": sha, "conclusion": conclusion}).Get("id").Raw
}

type checkout struct {
	w   *world
	dir string
}

func (w *world) clone(url string, flags ...string) checkout {
	w.t.Helper()
	c := checkout{w, w.t.TempDir()}
	c.git(append([]string{"clone", url, "."}, flags...)...)
	return c
}

func (c checkout) try(args ...string) (string, error) {
	cmd := exec.CommandContext(c.w.t.Context(), "git",
		append([]string{"-c", "user.name=Dev", "-c", "user.email=dev@example.com"}, args...)...)
	cmd.Dir = c.dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0")
	out, err := cmd.CombinedOutput()
	return string(bytes.TrimSpace(out)), err
}

func (c checkout) git(args ...string) string {
	c.w.t.Helper()
	out, err := c.try(args...)
	if err != nil {
		c.w.t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return out
}

func (c checkout) refused(reason string, args ...string) {
	c.w.t.Helper()
	if out, err := c.try(args...); err == nil || !strings.Contains(out, reason) {
		c.w.t.Errorf("git %s: got %v, want a refusal with %q:\n%s", args, err, reason, out)
	}
}

func (c checkout) commit(f files) string {
	c.w.t.Helper()
	for path, text := range f {
		c.w.ok(os.MkdirAll(filepath.Dir(filepath.Join(c.dir, path)), 0o700))
		c.w.ok(os.WriteFile(filepath.Join(c.dir, path), []byte(text), 0o600))
	}
	c.git("add", "-A")
	c.git("commit", "-m", "Change")
	return c.git("rev-parse", "HEAD")
}
