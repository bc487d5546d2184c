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
	"slices"
	"strings"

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
	// A file from before the server had pages lacks these two.
	ClientID     string `json:"client_id,omitempty"`
	ClientSecret string `json:"client_secret,omitempty"`
	choices
}

// choices are the answers given on the setup page, as values of the settings of the same names. Each may be empty.
type choices struct {
	Unconfigured string `json:"unconfigured,omitempty"`
	WriteBack    string `json:"write_back,omitempty"`
}

func (c choices) valid() bool {
	return slices.Contains([]string{"", "enforce", "observe", "ignore"}, c.Unconfigured) &&
		slices.Contains([]string{"", "true", "false"}, c.WriteBack)
}

// fill leaves alone what the environment sets.
func (c choices) fill(settings config.Settings) config.Settings {
	if !isSet("SPECWARRANT_UNCONFIGURED") {
		settings.Unconfigured = cmp.Or(c.Unconfigured, settings.Unconfigured)
	}
	if !isSet("SPECWARRANT_WRITE_BACK") {
		settings.WriteBack = cmp.Or(c.WriteBack, settings.WriteBack)
	}
	return settings
}

func (c credentials) fill(settings config.Settings) config.Settings {
	settings.ClientID, settings.ClientSecret = cmp.Or(settings.ClientID, c.ClientID), cmp.Or(settings.ClientSecret, c.ClientSecret)
	return c.choices.fill(settings)
}

// isSet tells a setting's default from a choice of the same value, which config.Settings cannot.
func isSet(variable string) bool { return strings.TrimSpace(os.Getenv(variable)) != "" }

// WithCredentials fills in what the settings lack from the credentials and choices that the
// setup page stored in the data folder. Settings that name another App, or that
// have no such file, come back unchanged. It writes nothing.
func WithCredentials(settings config.Settings) (config.Settings, error) {
	hasKey := settings.PrivateKey != "" || settings.PrivateKeyFile != ""
	complete := settings.AppID != 0 && hasKey && settings.WebhookSecret != ""
	stored, err := load(filepath.Join(settings.Data, FileName))
	switch {
	case errors.Is(err, fs.ErrNotExist), err != nil && complete:
		return settings, nil
	case err != nil:
		return settings, err
	case settings.AppID != 0 && settings.AppID != stored.AppID:
		return settings, nil
	case complete:
		return stored.fill(settings), nil
	}
	settings = stored.fill(settings)
	settings.AppID, settings.WebhookSecret = stored.AppID, cmp.Or(settings.WebhookSecret, stored.WebhookSecret)
	if !hasKey {
		settings.PrivateKey = stored.PrivateKey
	}
	if settings.GitHubURL == "https://github.com" && !isSet("SPECWARRANT_GITHUB_URL") {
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
	case err != nil || c.AppID <= 0 || c.PrivateKey == "" || c.GitHubURL == "" || !c.valid():
		return c, fmt.Errorf("%s is damaged; restore it from a backup, or remove it to register a new App", path)
	}
	return c, nil
}
