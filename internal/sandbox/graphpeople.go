package sandbox

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	graphql "github.com/graph-gophers/graphql-go"
)

// actorNode is an account or a team. Only a team has a Name.
type actorNode struct {
	ID                        graphql.ID
	DatabaseID                *wideInt
	Login, Slug, CombinedSlug string
	Name                      *string
	Organization              *actorNode

	g    *graph
	kind string
}

func (g *graph) actor(login string) *actorNode {
	a := g.s.account(login)
	if a == nil {
		return nil
	}
	return &actorNode{
		ID: graphql.ID(a.nodeID()), DatabaseID: new(wideInt(a.ID)), Login: strings.TrimSuffix(a.Login, "[bot]"), g: g, kind: a.Type,
	}
}

func (g *graph) team(t *team) *actorNode {
	return &actorNode{
		ID: graphql.ID(nodeID("T", t.ID)), DatabaseID: new(wideInt(t.ID)), Name: new(t.Slug), Slug: t.Slug,
		CombinedSlug: t.Org + "/" + t.Slug, Organization: g.actor(t.Org),
	}
}

func (n *actorNode) ToUser() (*actorNode, bool)         { return n, n.kind == typeUser }
func (n *actorNode) ToBot() (*actorNode, bool)          { return n, n.kind == typeBot }
func (n *actorNode) ToOrganization() (*actorNode, bool) { return n, n.kind == typeOrg }
func (n *actorNode) ToTeam() (*actorNode, bool)         { return n, n.Slug != "" }
func (n *actorNode) ToMannequin() (*actorNode, bool)    { return n, false }

func (*root) Organization(ctx context.Context, args struct{ Login string }) (*actorNode, error) {
	if org := enter(ctx, false).actor(args.Login); org != nil && org.kind == typeOrg {
		return org, nil
	}
	return nil, unresolved("an Organization with the login of '%s'", args.Login)
}

func (n *actorNode) Teams(args orderedArgs) (*connection[*actorNode], error) {
	s := n.g.s
	if err := s.auth.authorizeOrg(n.g.c.who, s.account(n.Login), need{"members", false, roleRead}); err != nil {
		return nil, err
	}
	teams := filter(s.Teams, func(t *team) bool { return strings.EqualFold(t.Org, n.Login) })
	slices.SortFunc(teams, func(a, b *team) int { return cmp.Compare(a.Slug, b.Slug) })
	if args.OrderBy != nil && args.OrderBy.Direction == "DESC" {
		slices.Reverse(teams)
	}
	return connect(args.Window, teams, n.g.team)
}

func (n *repoNode) AssignableUsers(w Window) (*connection[*actorNode], error) {
	s := n.g.s
	logins := filter(slices.Sorted(maps.Keys(s.Accounts)), func(login string) bool {
		a := s.account(login)
		return a.Type == typeUser && s.auth.granted(n.r, a.Login) > roleNone
	})
	return connect(w, logins, n.g.actor)
}

type gitActorNode struct {
	Name, Email *string
	User        *actorNode
}

// Authors leaves out co-authors.
func (n *objectNode) Authors(w Window) (*connection[*gitActorNode], error) {
	g, author := n.in.g, n.commit().Author
	return connect(w, []string{author.Email}, func(email string) *gitActorNode {
		return &gitActorNode{&author.Name, &email, g.actor(loginOf(email))}
	})
}
