package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v62/github"

	"specwarrant/internal/record/ledger"
)

// maxPages bounds every paged read. Reaching it is an error, not the end of the list.
const maxPages = 200

var errTooLong = fmt.Errorf("the list has over %d pages", maxPages)

// get decodes a REST reply into out. Callers give types with just the fields
// that they need: go-github's own lack several, and cost far more to fill.
func (s *session) get(ctx context.Context, path string, out any, opts ...github.RequestOption) (*github.Response, error) {
	return s.send(ctx, rest, http.MethodGet, path, nil, out, opts...)
}

func (s *session) send(
	ctx context.Context, api api, method, path string, in, out any, opts ...github.RequestOption,
) (resp *github.Response, err error) {
	err = s.call(ctx, api, func(c *github.Client) error {
		req, err := c.NewRequest(method, path, in, opts...)
		if err != nil {
			return err
		}
		resp, err = c.Do(ctx, req, out)
		return err
	})
	return resp, err
}

func accept(mediaType string) github.RequestOption {
	return func(req *http.Request) { req.Header.Set("Accept", mediaType) }
}

// eachPage gives visit each page of a list, until it returns false. It copies
// only the cursor or page number from a Link header, and never follows its URL.
func eachPage[Page any](ctx context.Context, s *session, path string, visit func(Page) bool) error {
	if strings.Contains(path, "?") {
		path += "&per_page=100"
	} else {
		path += "?per_page=100"
	}
	position := ""
	for range maxPages {
		var page Page
		resp, err := s.get(ctx, path+position, &page)
		switch {
		case err != nil:
			return err
		case !visit(page):
			return nil
		case resp.Cursor != "":
			position = "&cursor=" + url.QueryEscape(resp.Cursor)
		case resp.After != "":
			position = "&after=" + url.QueryEscape(resp.After)
		case resp.NextPage != 0:
			position = fmt.Sprintf("&page=%d", resp.NextPage)
		default:
			return nil
		}
	}
	return errTooLong
}

// list reads all of a route whose pages are plain arrays.
func list[T any](ctx context.Context, s *session, path string) ([]T, error) {
	return listIn(ctx, s, path, func(page []T) []T { return page })
}

// listIn reads all of a route, and takes each page's items from it with items.
func listIn[Page, T any](ctx context.Context, s *session, path string, items func(Page) []T) ([]T, error) {
	var all []T
	err := eachPage(ctx, s, path, func(page Page) bool {
		all = append(all, items(page)...)
		return true
	})
	return all, err
}

// account is a user as REST gives it. It is zero for a null one.
type account struct {
	ID          int64
	Login, Type string
}

func (a account) actor() ledger.Actor {
	if a.Login == "" {
		return ledger.Actor{}
	}
	return ledger.ActorOf(a.ID, a.Login, a.Type)
}
