// Package mirror tells outside systems about the transitions of claims and
// scopes: a signed webhook, and an MCP task tracker. Each Send is one attempt
// that is safe to repeat; the caller's outbox orders and retries them.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"specwarrant/internal/format/text"
)

// The targets.
const (
	Webhook = "webhook"
	MCP     = "mcp"
)

const sendTimeout = 30 * time.Second

// Transition is one change of a claim or a scope.
type Transition struct {
	// ID is unique, and the same on every attempt.
	ID    string `json:"id"`
	Repo  string `json:"repo"`
	PR    int    `json:"pr"`
	Claim string `json:"claim,omitempty"`
	// Kind is the ledger entry's kind.
	Kind string `json:"kind"`
	// State is the claim's resulting subStatus, or the scope's state.
	State  string    `json:"state"`
	Actor  string    `json:"actor,omitempty"`
	Agent  string    `json:"agent,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Digest string    `json:"digest,omitempty"`
	URL    string    `json:"url,omitempty"`
	At     time.Time `json:"at"`
}

// Config names the targets. One with no URL is off.
type Config struct{ WebhookURL, WebhookSecret, MCPURL, MCPToken string }

// Mirror is safe for concurrent use.
type Mirror struct {
	config Config
	signer *standardwebhooks.Webhook
}

// New checks the settings. It sends nothing.
func New(c Config) (*Mirror, error) {
	c.WebhookSecret, c.MCPToken = strings.TrimSpace(c.WebhookSecret), strings.TrimSpace(c.MCPToken)
	m := &Mirror{config: c}
	if err := errors.Join(checkURL("webhook", c.WebhookURL), checkURL("MCP tracker", c.MCPURL)); err != nil {
		return nil, err
	}
	if c.WebhookURL != "" {
		var err error
		m.signer, err = standardwebhooks.NewWebhook(c.WebhookSecret)
		if err != nil {
			return nil, errors.New(`the mirror's webhook needs a secret in base64, with or without "whsec_"; ` +
				`make one with: openssl rand -base64 32`)
		}
	}
	return m, nil
}

func checkURL(what, raw string) error {
	if raw != "" && !text.IsWebURL(raw) {
		return fmt.Errorf("the URL of the mirror's %s must start with http:// or https:// and name a host", what)
	}
	return nil
}

// Targets lists the targets that are on.
func (m *Mirror) Targets() []string {
	var targets []string
	if m.config.WebhookURL != "" {
		targets = append(targets, Webhook)
	}
	if m.config.MCPURL != "" {
		targets = append(targets, MCP)
	}
	return targets
}

// Send makes one attempt. An error is worth retrying, and holds no secret and
// no URL. A target that has been turned off takes everything, so that its
// outbox drains.
func (m *Mirror) Send(ctx context.Context, target string, t Transition) error {
	attempt, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	var err error
	switch {
	case target != Webhook && target != MCP:
		err = errors.New("there is no such target")
	case target == Webhook && m.config.WebhookURL != "":
		err = m.post(attempt, t)
	case target == MCP && m.config.MCPURL != "":
		err = m.track(attempt, t)
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("mirror to %s: %.300s", target, text.Squash(m.redact(err.Error())))
}

// redact takes out what a server may have echoed. A hook's URL is often a secret too.
func (m *Mirror) redact(s string) string {
	c := m.config
	secrets := []string{c.WebhookURL, c.MCPURL, c.MCPToken, c.WebhookSecret}
	for _, raw := range secrets[:2] {
		if u, err := url.Parse(raw); err == nil && len(u.RequestURI()) > 1 {
			secrets = append(secrets, u.RequestURI())
		}
	}
	for _, secret := range secrets {
		if secret != "" {
			s = strings.ReplaceAll(s, secret, "[hidden]")
		}
	}
	return s
}

// newClient follows no redirect: only the settings say where a transition goes.
func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     transport,
		Timeout:       sendTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
