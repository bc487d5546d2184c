package judge

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// The values of Config.API.
const (
	Responses       = "responses"
	ChatCompletions = "chat"
)

const bearerHeader = "authorization"

// endpoint is where requests go, and how they carry the key.
type endpoint struct {
	// base has no query, and is empty for the maker's own server.
	base      string
	keyHeader string
	// servesResponses is true for OpenAI and Azure, whose newest models take tools only through the Responses API.
	servesResponses bool
	wire            wire
}

var azureDomains = []string{".openai.azure.com", ".openai.azure.us", ".cognitiveservices.azure.com", ".services.ai.azure.com"}

func newEndpoint(maker string, c Config) (endpoint, error) {
	u, err := url.Parse(c.URL)
	if err != nil {
		return endpoint{}, errBadURL
	}
	limit := max(c.MaxOutput, DefaultMaxOutput) * bytesPerOutputToken
	e := endpoint{wire: wire{query: u.RawQuery, maxResponse: limit, secrets: secretsOf(c.APIKey, u)}}
	u.RawQuery, u.ForceQuery, u.Fragment = "", false, ""
	e.base = strings.TrimRight(u.String(), "/")

	host := "." + strings.ToLower(u.Hostname())
	azure := slices.ContainsFunc(azureDomains, func(domain string) bool { return strings.HasSuffix(host, domain) })
	// Azure's older form of URL names a deployment, and has no Responses API under it.
	deployment := strings.Contains(u.Path, "/openai/deployments/")
	e.servesResponses = c.URL == "" || strings.HasSuffix(host, ".api.openai.com") || (azure && !deployment)

	header := bearerHeader
	switch entraToken := strings.HasPrefix(c.APIKey, "eyJ"); {
	case !azure || entraToken:
	case maker == "anthropic":
		header = "x-api-key"
	case deployment:
		header = "api-key"
	}
	e.keyHeader = cmp.Or(c.KeyHeader, header)
	return e, nil
}
