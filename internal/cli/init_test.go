package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"specwarrant/config"
	"specwarrant/internal/server"
)

func TestInitTakesKeysOnlyFromTheNamedHost(t *testing.T) {
	d := newDesk(t, "dev")
	d.git("init", "-q")
	// The App itself, under another name.
	elsewhere := strings.Replace(d.harness.AppURL(), "127.0.0.1", "localhost", 1) + server.KeysPath
	front := httptest.NewServer(http.RedirectHandler(elsewhere, http.StatusFound))
	t.Cleanup(front.Close)
	d.run("init", "--app-url", front.URL).ends(2, "answered 302")

	// The sandbox redirects to the App's port.
	d.run("init", "--app-url", d.harness.URL()).ends(0)
	policy, err := os.ReadFile(filepath.Join(d.dir, config.PolicyPath))
	d.must(err)
	key := strings.TrimSpace(d.run("keys", "--data", d.harness.Settings.Data).ends(0, "ed25519:"))
	if !strings.Contains(string(policy), key) {
		t.Errorf("the policy lacks %s:\n%s", key, policy)
	}
}
