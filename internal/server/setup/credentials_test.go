package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"specwarrant/config"
)

func TestWithCredentials(t *testing.T) {
	const stored = `{"version": 1, "github_url": "https://ghe", "app_id": 7, "private_key": "KEY", "webhook_secret": "SECRET"}`
	for _, c := range []struct{ file, environ, want string }{
		{"", "", "https://github.com 0 ||"},
		{stored, "", "https://ghe 7 KEY||SECRET"},
		{"\ufeff" + stored + "\r\n", "", "https://ghe 7 KEY||SECRET"},
		{stored, "PRIVATE_KEY_FILE=new.pem", "https://ghe 7 |new.pem|SECRET"},
		{stored, "APP_ID=7 WEBHOOK_SECRET=new GITHUB_URL=https://moved", "https://moved 7 KEY||new"},
		{stored, "GITHUB_URL=https://github.com", "https://github.com 7 KEY||SECRET"},
		{stored, "APP_ID=8", "https://github.com 8 ||"},
		{"damaged", "APP_ID=8 PRIVATE_KEY=k WEBHOOK_SECRET=s", "https://github.com 8 k||s"},
		{stored[:80], "", "is damaged; restore it"},
		{"{}", "", "is damaged; restore it"},
		{`{"version": 2, "app_id": "new form"}`, "", "newer release and is untouched"},
	} {
		t.Run("", func(t *testing.T) {
			dir := t.TempDir()
			if c.file != "" {
				must(t, os.WriteFile(filepath.Join(dir, FileName), []byte(c.file), 0o600))
			}
			for pair := range strings.FieldsSeq("GITHUB_URL= APP_ID= PRIVATE_KEY= PRIVATE_KEY_FILE= WEBHOOK_SECRET= " + c.environ) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv("SPECWARRANT_"+name, value)
			}
			s, err := config.LoadSettings(append(os.Environ(), "SPECWARRANT_DATA="+dir))
			must(t, err)
			s, err = WithCredentials(s)
			got := fmt.Sprintf("%s %d %s|%s|%s", s.GitHubURL, s.AppID, s.PrivateKey, s.PrivateKeyFile, s.WebhookSecret)
			wrongValue := err == nil && got != c.want
			wrongError := err != nil && !strings.Contains(err.Error(), c.want)
			if wrongValue || wrongError {
				t.Errorf("%q with %q gave %q, %v; want %q", c.file, c.environ, got, err, c.want)
			}
		})
	}
}

func TestTheClientIDAndSecretComeFromTheFileUnlessSet(t *testing.T) {
	const (
		released = `{"version": 1, "github_url": "https://ghe", "app_id": 7, "private_key": "KEY", "webhook_secret": "SECRET"`
		current  = released + `, "client_id": "Iv1", "client_secret": "stored"}`
	)
	for _, c := range []struct{ file, environ, want string }{
		{released + "}", "", "|"},
		{released + "}", "CLIENT_ID=Iv2 CLIENT_SECRET=set", "Iv2|set"},
		{current, "", "Iv1|stored"},
		{current, "CLIENT_SECRET=rotated", "Iv1|rotated"},
		{current, "APP_ID=7 PRIVATE_KEY=k WEBHOOK_SECRET=s", "Iv1|stored"},
		{current, "APP_ID=8 PRIVATE_KEY=k WEBHOOK_SECRET=s", "|"},
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, FileName), []byte(c.file), 0o600))
		environ := []string{"SPECWARRANT_DATA=" + dir}
		for pair := range strings.FieldsSeq(c.environ) {
			environ = append(environ, "SPECWARRANT_"+pair)
		}
		s, err := config.LoadSettings(environ)
		must(t, err)
		s, err = WithCredentials(s)
		if got := s.ClientID + "|" + s.ClientSecret; err != nil || got != c.want {
			t.Errorf("%s with %q gave %q, %v; want %q", c.file, c.environ, got, err, c.want)
		}
	}
}
