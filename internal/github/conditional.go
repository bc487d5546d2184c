package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/google/go-github/v62/github"
)

// tagged is a reply, cut down to the fields that were decoded, and its ETag.
type tagged struct {
	etag string
	body []byte
}

// getAgain is get for what is read over and over. GitHub charges nothing when it answers that the last reply still holds.
// An ETag is good for one token, so the first read in each hour is charged all the same.
func getAgain[T any](ctx context.Context, s *session, path string, opts ...github.RequestOption) (T, error) {
	var out T
	k := key{name: fmt.Sprint(s.id, " ", path)}
	last, known := s.app.replies.GetIfPresent(k)
	if known {
		opts = append(opts, func(req *http.Request) { req.Header.Set("If-None-Match", last.etag) })
	}
	resp, err := s.get(ctx, path, &out, opts...)
	if known && statusOf(err) == http.StatusNotModified {
		err = json.Unmarshal(last.body, &out)
		return out, err
	}
	if err != nil || resp.Header.Get("ETag") == "" {
		return out, err
	}
	body, err := json.Marshal(out)
	if err == nil {
		s.app.replies.Set(k, tagged{resp.Header.Get("ETag"), body})
	}
	return out, err
}

// listAgain is list through getAgain. It goes on after any full page, since a page keeps its ETag when another is added after it.
func listAgain[T any](ctx context.Context, s *session, path string) ([]T, error) {
	const full = 100
	var all []T
	for number := 1; number <= maxPages; number++ {
		page, err := getAgain[[]T](ctx, s, fmt.Sprintf("%s?per_page=%d&page=%d", path, full, number))
		all = append(all, page...)
		if err != nil || len(page) < full {
			return all, err
		}
	}
	return nil, errTooLong
}
