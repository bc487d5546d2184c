package server_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

func newSigningKey(t *testing.T) string {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func answering(t *testing.T, status int) *httptest.Server {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
	t.Cleanup(web.Close)
	return web
}

// refusal starts a server that must stop at once, and returns the line that says why.
func (s site) refusal(t *testing.T, settings ...string) string {
	t.Helper()
	cmd := s.command(t, append([]string{"LOG_LEVEL=error"}, settings...)...)
	output, err := cmd.CombinedOutput()
	line := string(output)
	if cmd.ProcessState.ExitCode() != 2 || strings.Count(line, "\n") != 1 {
		t.Fatalf("want exit code 2 and one line, got %v:\n%s", err, line)
	}
	for _, secret := range []string{"hunter2", s.WebhookSecret, strings.Split(s.PrivateKeyPEM, "\n")[2]} {
		if strings.Contains(line, secret) {
			t.Errorf("a secret is shown: %s", line)
		}
	}
	return line
}

func TestAWrongSettingStopsTheStart(t *testing.T) {
	s := newSite(t)
	stranger := answering(t, http.StatusNotFound)
	taken := stranger.Listener.Addr().String()
	signing := "SIGNING_KEY_FILE=" + writeFile(t, newSigningKey(t))
	corrupt := t.TempDir()
	must(t, os.WriteFile(filepath.Join(corrupt, store.DatabaseFile), []byte(strings.Repeat("no database ", 99)), 0o600))
	unreadableKey := t.TempDir()
	must(t, os.WriteFile(filepath.Join(unreadableKey, "signing-key-1.pem"), []byte("hunter2"), 0o600))

	for name, c := range map[string]struct {
		settings   []string
		names, fix string
	}{
		"no webhook secret":      {[]string{"WEBHOOK_SECRET="}, "SPECWARRANT_WEBHOOK_SECRET", "set it to"},
		"a blank webhook secret": {[]string{"WEBHOOK_SECRET= \n"}, "SPECWARRANT_WEBHOOK_SECRET", "set it to"},
		"no App id":              {[]string{"APP_ID="}, "SPECWARRANT_APP_ID", "settings page"},
		"an App id in words":     {[]string{"APP_ID=hunter2"}, "SPECWARRANT_APP_ID", "whole number"},
		"another App's id":       {[]string{"APP_ID=987654"}, "SPECWARRANT_APP_ID", "the private key"},
		"no key":                 {[]string{"PRIVATE_KEY_FILE="}, "SPECWARRANT_PRIVATE_KEY_FILE", "generate"},
		"a key for a path":       {[]string{"PRIVATE_KEY_FILE=" + s.PrivateKeyPEM}, "SPECWARRANT_PRIVATE_KEY_FILE", "give the path"},
		"a folder for a key":     {[]string{"PRIVATE_KEY_FILE=" + corrupt}, "SPECWARRANT_PRIVATE_KEY_FILE", "give the path"},
		"a key that is not RSA": {
			[]string{"PRIVATE_KEY_FILE=" + writeFile(t, newSigningKey(t))}, "SPECWARRANT_PRIVATE_KEY_FILE", ".pem file",
		},
		"a key cut short": {
			[]string{"PRIVATE_KEY_FILE=", "PRIVATE_KEY=" + s.PrivateKeyPEM[:400]}, "SPECWARRANT_PRIVATE_KEY ", ".pem file",
		},
		"a URL with no scheme":    {[]string{"GITHUB_URL=" + taken}, "SPECWARRANT_GITHUB_URL", "such as https://"},
		"a URL with a password":   {[]string{"GITHUB_URL=http://me:hunter2@" + taken}, "SPECWARRANT_GITHUB_URL", "such as https://"},
		"a URL that is no GitHub": {[]string{"GITHUB_URL=" + stranger.URL}, "SPECWARRANT_GITHUB_URL", "check"},
		"a port in use":           {[]string{"LISTEN=" + taken}, "SPECWARRANT_LISTEN", "a free HOST:PORT"},
		"a bare port":             {[]string{"LISTEN=8080"}, "SPECWARRANT_LISTEN", "HOST:PORT"},
		"a file for a folder":     {[]string{"DATA=" + writeFile(t, "")}, "data folder", "--data"},
		"a corrupt database":      {[]string{"DATA=" + corrupt}, corrupt, "backup"},
		"a corrupt signing key":   {[]string{"DATA=" + unreadableKey}, "signing-key-1.pem", "backup"},
		"a wrong signing key": {
			[]string{"SIGNING_KEY_FILE=" + writeFile(t, s.PrivateKeyPEM)}, "SPECWARRANT_SIGNING_KEY_FILE", "openssl genpkey",
		},
		"replicas with no key": {
			[]string{"DATABASE_URL=postgres://me:hunter2@" + taken}, "SPECWARRANT_SIGNING_KEY_FILE", "openssl genpkey",
		},
		"a broken database URL": {
			[]string{signing, "DATABASE_URL=postgres://me:hunter2@" + taken + "/db?sslmode=maybe"},
			"SPECWARRANT_DATABASE_URL", "write it as",
		},
		"no PostgreSQL there": {
			[]string{signing, "DATABASE_URL=postgres://me:hunter2@" + taken + "/db?connect_timeout=1"},
			"SPECWARRANT_DATABASE_URL", "check the host",
		},
		"an unknown model": {
			[]string{"MODEL=hal", "MODEL_URL=" + stranger.URL, "MODEL_API_KEY=hunter2"}, "SPECWARRANT_MODEL", "anthropic:",
		},
		"a wrong mirror secret": {
			[]string{"MIRROR_WEBHOOK_URL=" + stranger.URL, "MIRROR_WEBHOOK_SECRET=hunter2!"}, "SPECWARRANT_MIRROR_WEBHOOK_SECRET", "base64",
		},
		"an unknown log level": {[]string{"LOG_LEVEL=loud"}, "SPECWARRANT_LOG_LEVEL", "one of"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			line := s.withNewData(t).refusal(t, c.settings...)
			t.Log(line)
			if !strings.Contains(line, c.names) || !strings.Contains(line, c.fix) {
				t.Errorf("want %q and %q", c.names, c.fix)
			}
		})
	}
}

func TestThePrivateKeyMayComeInAnyUsualForm(t *testing.T) {
	s := newSite(t)
	for name, settings := range map[string][]string{
		"as text":      {"PRIVATE_KEY_FILE=", "PRIVATE_KEY=" + s.PrivateKeyPEM},
		"on one line":  {"PRIVATE_KEY_FILE=", "PRIVATE_KEY=" + strings.ReplaceAll(s.PrivateKeyPEM, "\n", `\n`)},
		"from Windows": {"PRIVATE_KEY_FILE=" + writeFile(t, "\ufeff"+strings.ReplaceAll(s.PrivateKeyPEM, "\n", "\r\n"))},
	} {
		t.Run(name, func(t *testing.T) {
			if status, _ := s.withNewData(t).serve(t, settings...).get("/readyz"); status != http.StatusOK {
				t.Errorf("status %d", status)
			}
		})
	}
}

func TestAFolderHasOneServer(t *testing.T) {
	s := newSite(t)
	s.serve(t)
	if line := s.refusal(t); !strings.Contains(line, "another specwarrant is serving") {
		t.Error(line)
	}
}

func TestReplicasMustShareTheirSigningKey(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := newSite(t)
		s.settings = append(s.settings, "DATABASE_URL="+cfg.DatabaseURL)
		old, fresh := newSigningKey(t), newSigningKey(t)
		first := s.serve(t, "SIGNING_KEY_FILE="+writeFile(t, old))
		oldKeys := first.keys()
		first.kill()

		line := s.refusal(t, "SIGNING_KEY_FILE="+writeFile(t, fresh))
		if !strings.Contains(line, "SPECWARRANT_SIGNING_KEY_FILE lacks the key") {
			t.Fatal(line)
		}
		// The way out that the line offers, to whoever has lost the old key.
		words := strings.Fields(line)
		retired := "-----BEGIN PUBLIC KEY-----\n" + words[len(words)-1] + "\n-----END PUBLIC KEY-----\n"
		if keys := s.serve(t, "SIGNING_KEY_FILE="+writeFile(t, fresh+retired)).keys(); len(keys) != 2 || keys[1] != oldKeys[0] {
			t.Errorf("keys %v, want a new one and then %v", keys, oldKeys)
		}
	})
}
