package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"specwarrant/internal/server/web/inbox"
)

// These bound what a server that is not ours can make the command read.
const (
	maxInboxPages     = 200
	maxInboxPageBytes = 32 << 20
	inboxTimeout      = time.Minute
)

// inboxClient reads a server's inbox with the user's GitHub token.
type inboxClient struct {
	server *url.URL
	token  string
}

// all joins the pages. It builds each address itself, so that no answer can say where the token goes.
func (c inboxClient) all(ctx context.Context, filters url.Values) (inbox.Listing, error) {
	whole, seen := inbox.Listing{Version: inbox.Version, Pulls: []inbox.Pull{}}, map[string]bool{}
	for number := 1; number <= maxInboxPages; number++ {
		filters.Set("page", strconv.Itoa(number))
		page, err := c.page(ctx, filters)
		if err != nil {
			return whole, err
		}
		for _, p := range page.Pulls {
			// One may move to the next page while the list is being read.
			if key := fmt.Sprint(p.Repo, "#", p.Number); !seen[key] {
				seen[key], whole.Pulls = true, append(whole.Pulls, p)
			}
		}
		if number >= page.Pages {
			whole.Login, whole.Total, whole.Mine, whole.Month = page.Login, len(whole.Pulls), page.Mine, page.Month
			return whole, nil
		}
	}
	return whole, fmt.Errorf("the inbox has over %d pages; narrow it with --repo, --team or --state", maxInboxPages)
}

func (c inboxClient) page(ctx context.Context, query url.Values) (listing inbox.Listing, err error) {
	address := c.server.JoinPath(inbox.APIPath)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return listing, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	client := http.Client{
		Timeout:       inboxTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	reply, err := client.Do(request)
	if err != nil {
		return listing, fmt.Errorf("cannot reach %s (%w); check the address, and that the server is running", c.server, errors.Unwrap(err))
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxInboxPageBytes))
	if err := errors.Join(err, reply.Body.Close()); err != nil {
		return listing, fmt.Errorf("read the answer of %s: %w", c.server, err)
	}
	if reply.StatusCode != http.StatusOK {
		return listing, c.refusal(reply.StatusCode, body)
	}
	// The version is read alone first, since another one may give a field another type.
	var versioned struct{ Version int }
	if json.Unmarshal(body, &versioned) == nil && versioned.Version > inbox.Version {
		return listing, fmt.Errorf("%s sends version %d of the inbox; upgrade specwarrant here", c.server, versioned.Version)
	}
	if json.Unmarshal(body, &listing) != nil || listing.Version != inbox.Version || listing.Pages < 1 {
		return listing, fmt.Errorf("%s did not answer with an inbox; check that it is your specwarrant server", c.server)
	}
	return listing, nil
}

func (c inboxClient) refusal(status int, body []byte) error {
	var refusal inbox.Refusal
	switch {
	case status/100 == 3:
		return fmt.Errorf("%s answered with a redirect, which your token does not follow; give the server's own address", c.server)
	case json.Unmarshal(body, &refusal) != nil || refusal.Error == "":
		return fmt.Errorf("%s answered %d, and not with an inbox; check that it is your specwarrant server, and that its release has pages",
			c.server, status)
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%s: %w; for a server on another GitHub, set GITHUB_API_URL", c.server, errBadToken)
	}
	why := strings.Join(strings.Fields(strings.ReplaceAll(refusal.Error, c.token, "[token]")), " ")
	return fmt.Errorf("%s: %.500s", c.server, why)
}
