package setup

import (
	"cmp"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"specwarrant"
)

// manifest is app.yml with this server's addresses, as GitHub takes it.
type manifest struct {
	Name         string            `json:"name"`
	Description  string            `json:"description"`
	Public       bool              `json:"public"`
	Permissions  map[string]string `json:"default_permissions"`
	Events       []string          `json:"default_events"`
	URL          string            `json:"url"`
	RedirectURL  string            `json:"redirect_url"`
	SetupURL     string            `json:"setup_url"`
	CallbackURLs []string          `json:"callback_urls"`
	Hook         struct {
		URL    string `json:"url"`
		Active bool   `json:"active"`
	} `json:"hook_attributes"`
}

// newManifest sends webhooks and sign-ins to the public address, and setup's browser
// back to where it came from: the public address may not pass on the setup pages.
func newManifest(publicURL string, r *http.Request) (manifest, error) {
	var m manifest
	// Strict, so that a key added to app.yml cannot be dropped unseen.
	err := yaml.UnmarshalWithOptions([]byte(specwarrant.Manifest()), &m, yaml.Strict())
	own := ownURL(publicURL, r)
	m.URL, m.RedirectURL = cmp.Or(publicURL, own), own+"/setup/registered"
	m.SetupURL, m.CallbackURLs = own+installedPath, []string{m.URL + "/sign-in/callback"}
	m.Hook.URL, m.Hook.Active = m.URL+"/webhook", true
	return m, err
}

// readingCode returns the manifest of an App that cannot commit, push or merge.
func (m manifest) readingCode() manifest {
	m.Permissions = maps.Clone(m.Permissions)
	m.Permissions["contents"] = "read"
	return m
}

// ownURL is the server's address as this browser sees it. The headers can be
// trusted, as only the browser that holds the token gets this far.
func ownURL(publicURL string, r *http.Request) string {
	forwarded := func(header string) string {
		first, _, _ := strings.Cut(r.Header.Get(header), ",")
		return strings.TrimSpace(first)
	}
	host := cmp.Or(forwarded("X-Forwarded-Host"), r.Host)
	if public, err := url.Parse(publicURL); err == nil && strings.EqualFold(public.Host, host) {
		return publicURL
	}
	if forwarded("X-Forwarded-Proto") == "https" {
		return "https://" + host
	}
	return "http://" + host
}

// reach says from where a host can be reached.
type reach int

const (
	thisMachine reach = iota
	thisNetwork
	anywhere
)

func reachOf(address string) reach {
	u, err := url.Parse(address)
	if err != nil {
		return thisMachine
	}
	host := strings.ToLower(u.Hostname())
	if ip, err := netip.ParseAddr(host); err == nil {
		switch {
		case ip.IsLoopback() || ip.IsUnspecified():
			return thisMachine
		case ip.IsPrivate() || ip.IsLinkLocalUnicast():
			return thisNetwork
		}
		return anywhere
	}
	switch last := host[strings.LastIndex(host, ".")+1:]; {
	case last == "localhost":
		return thisMachine
	case last == host || slices.Contains([]string{"local", "internal", "lan"}, last):
		return thisNetwork
	}
	return anywhere
}

// unreachable reports whether the GitHub at web surely cannot call hook. An
// Enterprise Server may share a private network with this server.
func unreachable(web, rest, hook string) bool {
	need := reachOf(web)
	if enterprise := strings.HasPrefix(rest, web+"/"); enterprise {
		need = min(need, thisNetwork)
	}
	return reachOf(hook) < need
}
