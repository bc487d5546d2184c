// Package setup registers the GitHub App through a web page, and keeps the
// credentials that GitHub issues.
package setup

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"specwarrant/config"
	"specwarrant/internal/format/text"
)

// FileName is the file in the data folder that holds the App's credentials.
const FileName = "github-app.json"

const fileVersion = 1

type credentials struct {
	Version       int    `json:"version"`
	GitHubURL     string `json:"github_url"`
	AppID         int64  `json:"app_id"`
	PrivateKey    string `json:"private_key"`
	WebhookSecret string `json:"webhook_secret"`
}

// WithCredentials fills in what the settings lack from the credentials that the
// setup page stored in the data folder. Settings that name another App, or that
// have no such file, come back unchanged. It writes nothing.
func WithCredentials(settings config.Settings) (config.Settings, error) {
	hasKey := settings.PrivateKey != "" || settings.PrivateKeyFile != ""
	if settings.AppID != 0 && hasKey && settings.WebhookSecret != "" {
		return settings, nil
	}
	stored, err := load(filepath.Join(settings.Data, FileName))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return settings, nil
	case err != nil:
		return settings, err
	case settings.AppID != 0 && settings.AppID != stored.AppID:
		return settings, nil
	}
	settings.AppID, settings.WebhookSecret = stored.AppID, cmp.Or(settings.WebhookSecret, stored.WebhookSecret)
	if !hasKey {
		settings.PrivateKey = stored.PrivateKey
	}
	// Settings cannot tell this default from a choice of the same address.
	if settings.GitHubURL == "https://github.com" && os.Getenv("SPECWARRANT_GITHUB_URL") == "" {
		settings.GitHubURL = stored.GitHubURL
	}
	return settings, nil
}

func load(path string) (credentials, error) {
	var c credentials
	data, err := os.ReadFile(path)
	if err != nil {
		return c, fmt.Errorf("%w; give a data folder that this user can read, with --data or SPECWARRANT_DATA", err)
	}
	src, err := text.Decode(data)
	if err == nil {
		err = json.Unmarshal([]byte(src), &c)
	}
	// The decoder's error is left out, as it may quote a secret.
	switch {
	case c.Version > fileVersion:
		return c, fmt.Errorf("%s was written by a newer release and is untouched: upgrade specwarrant", path)
	case err != nil || c.AppID <= 0 || c.PrivateKey == "" || c.GitHubURL == "":
		return c, fmt.Errorf("%s is damaged; restore it from a backup, or remove it to register a new App", path)
	}
	return c, nil
}
