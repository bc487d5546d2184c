package github

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/sirupsen/logrus"
)

const (
	repoRoute  = "/api/v3/repos/acme/shop"
	graphRoute = "/api/graphql"
	tokenRoute = "/api/v3/app/installations/2/access_tokens"
)

// answer is a canned reply. Its status defaults to 200.
type answer struct {
	status int
	header map[string]string
	body   string
}

// stub is a GitHub that gives each path's answers in turn, and then repeats the last.
// It serves replies that the sandbox, which is always well formed, cannot.
type stub struct {
	mu      sync.Mutex
	answers map[string][]answer
	calls   map[string]int
}

func (s *stub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := answer{status: http.StatusNotFound, body: `{"message": "Not Found"}`}
	if all := s.answers[r.URL.Path]; len(all) > 0 {
		a = all[min(s.calls[r.URL.Path], len(all)-1)]
	}
	s.calls[r.URL.Path]++
	for name, value := range a.header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(max(a.status, http.StatusOK))
	_, _ = io.WriteString(w, a.body) // A client that has left fails its own test.
}

func (s *stub) count(path string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[path]
}

var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// stubbed returns acme/shop, read by App 1 through installation 2.
func stubbed(t *testing.T, answers map[string][]answer) (*Repo, *stub) {
	t.Helper()
	if answers[tokenRoute] == nil {
		answers[tokenRoute] = []answer{{status: http.StatusCreated, body: `{"token": "t", "expires_at": "2999-01-01T00:00:00Z"}`}}
	}
	s := &stub{answers: answers, calls: map[string]int{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	key, err := appKey()
	if err != nil {
		t.Fatal(err)
	}
	log := logrus.New()
	log.SetOutput(t.Output())
	private := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	app, err := New(Config{URL: server.URL, AppID: 1, PrivateKey: private, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(app.Close)
	return app.Repo(Repository{ID: 3, Installation: 2, Owner: "acme", Name: "shop"}), s
}

// id makes an object id of one hexadecimal digit.
func id(digit string) string { return strings.Repeat(digit, 40) }
