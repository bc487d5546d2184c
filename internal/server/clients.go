package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"

	"specwarrant/config"
	"specwarrant/internal/evidence/judge"
	"specwarrant/internal/format/text"
	"specwarrant/internal/github"
	"specwarrant/internal/server/mirror"
)

// ErrNoCredentials means that no App has been registered for the server yet.
var ErrNoCredentials = errors.New("no GitHub App is set up; register one from app.yml, then set " +
	"SPECWARRANT_APP_ID, SPECWARRANT_PRIVATE_KEY_FILE and SPECWARRANT_WEBHOOK_SECRET")

// probeTimeout is the longest that a silent GitHub delays the start.
const probeTimeout = 3 * time.Second

func newApp(s config.Settings, log logrus.FieldLogger, metrics prometheus.Registerer) (*github.App, error) {
	hasKey := s.PrivateKey != "" || s.PrivateKeyFile != ""
	switch {
	case s.AppID == 0 && !hasKey && s.WebhookSecret == "":
		return nil, ErrNoCredentials
	case s.WebhookSecret == "":
		return nil, errors.New("SPECWARRANT_WEBHOOK_SECRET is not set, so anyone could forge an approval; " +
			"set it to the App's webhook secret")
	case s.AppID == 0:
		return nil, errors.New("SPECWARRANT_APP_ID is not set; copy the App ID from the App's settings page")
	case !hasKey:
		return nil, errors.New("SPECWARRANT_PRIVATE_KEY_FILE is not set; " +
			"generate a private key on the App's settings page, and name its file")
	}
	return GitHubApp(s, log, metrics)
}

// GitHubApp returns a client with the settings' App id and private key. It makes no call, and metrics may be nil.
func GitHubApp(s config.Settings, log logrus.FieldLogger, metrics prometheus.Registerer) (*github.App, error) {
	if _, err := github.Locate(s.GitHubURL); err != nil {
		return nil, fmt.Errorf("SPECWARRANT_GITHUB_URL: %w", err)
	}
	// Environment files cannot hold a line break, so a key there has them as \n.
	setting, key := "SPECWARRANT_PRIVATE_KEY", []byte(strings.ReplaceAll(s.PrivateKey, `\n`, "\n"))
	if s.PrivateKeyFile != "" {
		var err error
		setting = "SPECWARRANT_PRIVATE_KEY_FILE"
		key, err = readSecret(setting, s.PrivateKeyFile)
		if err != nil {
			return nil, err
		}
	}
	pem, err := text.Decode(key)
	var app *github.App
	if err == nil {
		app, err = github.New(github.Config{
			URL: s.GitHubURL, AppID: s.AppID, PrivateKey: []byte(pem), PeopleTTL: 2 * s.SweepInterval, Log: log, Registerer: metrics,
			Writes: github.WriteLimits{PerMinute: s.WritesPerMinute, PerHour: s.WritesPerHour},
		})
	}
	if err != nil {
		return nil, fmt.Errorf("%s holds no RSA private key in PEM form; use the .pem file from the App's settings page", setting)
	}
	return app, nil
}

// readSecret keeps the path out of its error, in case it is the secret itself.
func readSecret(setting, path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give the path of a file that this user can read", setting, errors.Unwrap(err))
	}
	return data, nil
}

// checkGitHub fails only if GitHub answers and does not know the App. While
// GitHub is down the server must still start, and keep what webhooks arrive.
func checkGitHub(ctx context.Context, app *github.App, log logrus.FieldLogger) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	identity, err := app.Identity(ctx)
	switch {
	case errors.Is(err, github.ErrCredentials):
		return fmt.Errorf("%w; check SPECWARRANT_APP_ID, the private key and this machine's clock", err)
	case errors.Is(err, github.ErrNotFound):
		return fmt.Errorf("%w; check SPECWARRANT_GITHUB_URL and SPECWARRANT_APP_ID", err)
	case errors.Is(err, github.ErrNotInstalled):
		if registered, err := app.Registered(ctx); err == nil {
			log = log.WithField("install", github.InstallURL(registered.URL))
		}
		log.Info("GitHub knows the App, and it is not installed yet; install it from its page on GitHub")
	case err != nil:
		log.WithError(err).Warn("could not confirm the App with GitHub; starting all the same")
	default:
		log.WithField("app", identity.Slug).Info("GitHub knows the App")
	}
	return nil
}

// NewJudge returns nil where no model is set.
func NewJudge(s config.Settings) (*judge.Reviewer, error) {
	if s.Model == "" {
		return nil, nil
	}
	reviewer, err := judge.New(judge.Config{
		Model: s.Model, URL: s.ModelURL, APIKey: s.ModelAPIKey, Timeout: s.ModelTimeout, MaxTurns: s.ModelTurns,
		MaxOutput: s.ModelMaxOutput, Effort: unlessAuto(s.ModelEffort), API: unlessAuto(s.ModelAPI),
		KeyHeader: unlessAuto(s.ModelKeyHeader), SendMaxTokens: s.ModelLimitField == "max_tokens",
	})
	if err != nil {
		return nil, fmt.Errorf("SPECWARRANT_MODEL, SPECWARRANT_MODEL_URL, SPECWARRANT_MODEL_API_KEY or another model setting: %w", err)
	}
	return reviewer, nil
}

func unlessAuto(choice string) string {
	if choice == "auto" {
		return ""
	}
	return choice
}

// newMirror returns nil where no target is set.
func newMirror(s config.Settings) (*mirror.Mirror, error) {
	if s.MirrorWebhookURL == "" && s.MirrorMCPURL == "" {
		return nil, nil
	}
	m, err := mirror.New(mirror.Config{
		WebhookURL: s.MirrorWebhookURL, WebhookSecret: s.MirrorWebhookSecret, MCPURL: s.MirrorMCPURL, MCPToken: s.MirrorMCPToken,
	})
	if err != nil {
		return nil, errors.New("SPECWARRANT_MIRROR_WEBHOOK_URL, SPECWARRANT_MIRROR_WEBHOOK_SECRET or SPECWARRANT_MIRROR_MCP_URL: " +
			text.Squash(err.Error()))
	}
	return m, nil
}
