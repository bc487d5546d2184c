package github

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"specwarrant/gate"
)

// Names come from files and comments, so only those that GitHub could have
// issued get into a request's path.
var (
	loginForm = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*(\[bot\])?$`)
	slugForm  = regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]*$`)
)

// User returns an account and its access, or the zero User if there is none.
// Answers are kept for Config.PeopleTTL, or until epoch changes.
func (r *Repo) User(ctx context.Context, login string, epoch int64) (gate.User, error) {
	login = strings.ToLower(login)
	if !loginForm.MatchString(login) {
		return gate.User{}, nil
	}
	return r.app.users.load(ctx, r.key(fmt.Sprint(epoch, " ", login)), func(ctx context.Context) (gate.User, error) {
		type access struct {
			Permission string
			User       account
		}
		reply, err := getAgain[access](ctx, r.api, r.path("collaborators/%s/permission", url.PathEscape(login)))
		// Some accounts, such as bots, exist but cannot be collaborators.
		unnamed := err == nil && reply.User.ID == 0
		if unnamed || errors.Is(err, ErrNotFound) {
			reply.User, err = getAgain[account](ctx, r.api, "users/"+url.PathEscape(login))
		}
		if errors.Is(err, ErrNotFound) {
			return gate.User{}, nil
		}
		if err != nil {
			return gate.User{}, fmt.Errorf("read the access of %s: %w", login, err)
		}
		admin := reply.Permission == "admin"
		return gate.User{Actor: reply.User.actor(), Write: admin || reply.Permission == "write", Admin: admin}, nil
	})
}

// ViaApp says, for the "label:" and "comment:" sources of a pull request,
// whether an App acted with the person's token, which only REST tells. A source
// that REST does not show, perhaps not yet, is absent from the map.
func (r *Repo) ViaApp(ctx context.Context, number int, sources []string) (map[string]bool, error) {
	type restEvent struct {
		NodeID string    `json:"node_id"`
		App    *struct{} `json:"performed_via_github_app"`
	}
	via := map[string]bool{}
	var mu sync.Mutex
	note := func(source string, e restEvent) {
		mu.Lock()
		defer mu.Unlock()
		via[source] = e.App != nil
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(fanOut)
	if slices.ContainsFunc(sources, func(s string) bool { return strings.HasPrefix(s, "label:") }) {
		g.Go(func() error {
			events, err := list[restEvent](ctx, r.api, r.path("issues/%d/events", number))
			for _, e := range events {
				if source := "label:" + e.NodeID; slices.Contains(sources, source) {
					note(source, e)
				}
			}
			return err
		})
	}
	for _, source := range sources {
		id, err := strconv.ParseInt(strings.TrimPrefix(source, "comment:"), 10, 64)
		if err != nil {
			continue
		}
		g.Go(func() error {
			var comment restEvent
			_, err := r.api.get(ctx, r.path("issues/comments/%d", id), &comment)
			if errors.Is(err, ErrNotFound) {
				return nil
			}
			note(source, comment)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, fmt.Errorf("read who acted on #%d: %w", number, err)
	}
	return via, nil
}
