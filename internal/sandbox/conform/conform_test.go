package conform_test

import (
	"net/http"
	"strings"
	"testing"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/conform"
	"specwarrant/internal/sandbox/fixtures"
)

func TestCheckFindsEachKindOfBreach(t *testing.T) {
	fixtures.Path(t, "github")
	blob := func(request string, status int, reply string) sandbox.Exchange {
		return sandbox.Exchange{
			Kind: sandbox.REST, ByApp: true, Method: "POST", URL: "/api/v3/repos/acme/shop/git/blobs",
			Route: "/repos/{owner}/{repo}/git/blobs", Params: map[string]string{"owner": "acme", "repo": "shop"},
			Request: []byte(request), Status: status, Reply: []byte(reply), ReplyHeader: http.Header{"Content-Type": {"application/json"}},
		}
	}
	graph := func(request, reply string) sandbox.Exchange {
		return sandbox.Exchange{Kind: sandbox.GraphQL, Request: []byte(request), Reply: []byte(reply)}
	}
	const request, reply = `{"content": "x"}`, `{"sha": "1", "url": "u"}`
	if err := conform.Check(blob(request, 201, reply)); err != nil {
		t.Fatal(err)
	}
	for want, e := range map[string]sandbox.Exchange{
		`"content" is missing`:    blob(`{}`, 201, reply),
		`"url" is missing`:        blob(request, 201, `{"sha": "1"}`),
		"does not succeed with":   blob(request, 200, reply),
		`"message" is missing`:    blob(request, 502, `{}`),
		"does not serve":          {Kind: sandbox.REST, ByApp: true, URL: "/api/v3/zen"},
		"no such operation":       {Kind: sandbox.REST, Method: "GET", Route: "/invented"},
		`no query parameter "x"`:  {Kind: sandbox.REST, ByApp: true, Method: "GET", Route: "/app", URL: "/api/v3/app?x=1"},
		`Cannot query field "no"`: graph(`{"query": "{ no }"}`, `{}`),
		"must be defined":         graph(`{"query": "query($l: String!) { user(login: $l) { id } }"}`, `{}`),
		"the sandbox does not":    graph(`{"query": "{ viewer { id } }"}`, `{"errors": [{"message": "no viewer"}]}`),
		"missing properties":      {Kind: sandbox.Webhook, Event: "pull_request", Request: []byte(`{"action": "opened"}`)},
		"no webhook":              {Kind: sandbox.Webhook, Event: "pull_request", Request: []byte(`{"action": "invented"}`)},
	} {
		if err := conform.Check(e); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
