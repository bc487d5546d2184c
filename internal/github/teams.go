package github

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"specwarrant/gate"
	"specwarrant/internal/record/ledger"
)

// roster is what is true of a team in every repository. It is zero for a team that is missing or secret.
type roster struct {
	visible bool
	members []ledger.Actor
}

type aboutTeam struct {
	Privacy string
	Parent  struct{ Slug string }
}

func teamPath(org, slug string) string {
	return "orgs/" + url.PathEscape(org) + "/teams/" + url.PathEscape(slug)
}

// Team takes "org/slug", and is cached as User is. It returns the zero Team for
// one that cannot own code here: missing, secret, or in another organization.
func (r *Repo) Team(ctx context.Context, name string, epoch int64) (gate.Team, error) {
	name = strings.ToLower(name)
	org, slug, _ := strings.Cut(name, "/")
	if !strings.EqualFold(org, r.Owner) || !slugForm.MatchString(slug) {
		return gate.Team{}, nil
	}
	var (
		team   roster
		writes bool
	)
	path, version := teamPath(r.Owner, slug), fmt.Sprint(r.Installation, " ", epoch, " ", name)
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		team, err = r.app.rosters.load(ctx, key{name: version}, func(ctx context.Context) (roster, error) {
			return r.api.roster(ctx, path)
		})
		return err
	})
	g.Go(func() (err error) {
		writes, err = r.app.teamWrites.load(ctx, r.key(version), func(ctx context.Context) (bool, error) { return r.teamWrites(ctx, path) })
		return err
	})
	if err := g.Wait(); err != nil {
		return gate.Team{}, fmt.Errorf("read team %s: %w", name, err)
	}
	return gate.Team{Write: writes && team.visible, Members: team.members}, nil
}

func (s *session) roster(ctx context.Context, path string) (roster, error) {
	var (
		about   aboutTeam
		members []account
	)
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) { about, err = getAgain[aboutTeam](ctx, s, path); return err })
	g.Go(func() (err error) { members, err = listAgain[account](ctx, s, path+"/members"); return err })
	err := g.Wait()
	if errors.Is(err, ErrNotFound) {
		return roster{}, nil
	}
	if err != nil || about.Privacy == "secret" {
		return roster{}, err
	}
	team := roster{visible: true}
	for _, m := range members {
		team.members = append(team.members, m.actor())
	}
	return team, nil
}

func (r *repoClient) teamWrites(ctx context.Context, team string) (bool, error) {
	type access struct{ Permissions struct{ Push bool } }
	path := team + "/" + strings.TrimSuffix(r.path(""), "/")
	reply, err := getAgain[access](ctx, r.api, path, accept("application/vnd.github.v3.repository+json"))
	if errors.Is(err, ErrNotFound) {
		return false, nil // The team has no access.
	}
	return reply.Permissions.Push, err
}

// TeamAndParents returns the teams that a member of one belongs to through it, as "org/slug" in lower case. It takes a call for each.
func (a *App) TeamAndParents(ctx context.Context, installation int64, org, slug string) ([]string, error) {
	return a.installation(installation).teamAndParents(ctx, org, slug)
}

func (s *session) teamAndParents(ctx context.Context, org, slug string) ([]string, error) {
	var names []string
	for slug != "" && !slices.Contains(names, strings.ToLower(org+"/"+slug)) {
		about, err := getAgain[aboutTeam](ctx, s, teamPath(org, slug))
		if err != nil {
			return nil, fmt.Errorf("read team %s/%s: %w", org, slug, err)
		}
		names, slug = append(names, strings.ToLower(org+"/"+slug)), about.Parent.Slug
	}
	return names, nil
}
