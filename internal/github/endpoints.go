package github

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// Endpoints are the addresses of one GitHub. None ends in a slash.
type Endpoints struct{ Web, REST, GraphQL string }

// Locate returns the endpoints of the GitHub whose web or API address is given.
// Any host but github.com and those under ghe.com is an Enterprise Server.
func Locate(address string) (Endpoints, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || !slices.Contains([]string{"https", "http"}, u.Scheme) || u.Hostname() == "" {
		return Endpoints{}, errors.New("not an http or https address; give one such as https://github.com")
	}
	if u.User != nil || u.RawQuery != "" || !slices.Contains([]string{"", "api/v3"}, strings.Trim(u.Path, "/")) {
		return Endpoints{}, errors.New("more than a host is given; give GitHub's own address, such as https://github.com")
	}
	cloud := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(u.Hostname()), "www."), "api.")
	if cloud == "github.com" || strings.HasSuffix(cloud, ".ghe.com") {
		return Endpoints{Web: "https://" + cloud, REST: "https://api." + cloud, GraphQL: "https://api." + cloud + "/graphql"}, nil
	}
	web := u.Scheme + "://" + strings.ToLower(u.Host)
	return Endpoints{Web: web, REST: web + "/api/v3", GraphQL: web + "/api/graphql"}, nil
}

// IsEnterpriseServer is false for github.com and the hosts under ghe.com.
func (e Endpoints) IsEnterpriseServer() bool { return e.REST == e.Web+"/api/v3" }
