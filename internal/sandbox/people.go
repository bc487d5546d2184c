package sandbox

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
)

func (s peopleService) profile(a *account) object {
	since := stamp(s.Repos[0].Created)
	return s.views.accountView(a).with(object{"created_at": since, "updated_at": since, "user_view_type": "public"}).
		fill(nil, "name company blog location email hireable bio").fill(0, "public_repos public_gists followers following")
}

func (s peopleService) getViewer(c *call) (any, error) {
	if c.who.app != nil {
		return nil, errIntegration
	}
	if c.who.login == "" {
		return nil, errAnonymous
	}
	return s.profile(s.account(c.who.login)), nil
}

func (s peopleService) getUser(c *call) (any, error) {
	for _, a := range s.Accounts {
		if a.ID == c.id("account_id") || strings.EqualFold(a.Login, c.param("username")) {
			return s.profile(a), nil
		}
	}
	return nil, errNotFound
}

// namedUser is the user or bot in the route's path.
func (s peopleService) namedUser(c *call) (*account, error) {
	a := s.account(c.param("username"))
	if a == nil || a.Type == typeOrg {
		return nil, fail(http.StatusNotFound, "%s is not a user", c.param("username"))
	}
	return a, nil
}

func (r role) permissions() object {
	v := object{}
	for level := roleRead; level <= roleAdmin; level++ {
		v[rolePermissions[level]] = r >= level
	}
	return v
}

func (s peopleService) collaboratorView(r *repo, a *account) object {
	held := s.auth.role(r, a.Login)
	return s.views.accountView(a).with(object{"role_name": roleNames[held], "permissions": held.permissions()})
}

func (s peopleService) getPermission(c *call) (any, error) {
	a, err := s.namedUser(c)
	if err != nil {
		return nil, err
	}
	held := s.auth.role(c.repo, a.Login)
	return object{"permission": roleLevels[held], "role_name": roleNames[held], "user": s.collaboratorView(c.repo, a)}, nil
}

func (s peopleService) listCollaborators(c *call) (any, error) {
	least := max(roleRead, role(slices.Index(rolePermissions, c.query.Get("permission"))))
	found := filter(slices.Collect(maps.Values(s.Accounts)), func(a *account) bool {
		return a.Type != typeOrg && s.auth.granted(c.repo, a.Login) >= least
	})
	slices.SortFunc(found, func(a, b *account) int { return cmp.Compare(a.ID, b.ID) })
	return each(page(c, found), func(a *account) object { return s.collaboratorView(c.repo, a) }), nil
}

// requestedRole reads the role that a PUT grants. A DELETE grants none.
func requestedRole(c *call) (role, error) {
	in := struct{ Permission string }{"push"}
	if err := c.decode(&in); err != nil || c.r.Method == http.MethodDelete {
		return roleNone, err
	}
	if i := max(slices.Index(rolePermissions, in.Permission), slices.Index(roleNames, in.Permission)); i > 0 {
		return role(i), nil
	}
	return roleNone, invalid("Repository", "permission", "")
}

// setCollaborator takes effect at once, with no invitation.
func (s peopleService) setCollaborator(c *call) (any, error) {
	a, err := s.namedUser(c)
	to, badRole := requestedRole(c)
	err = cmp.Or(err, badRole)
	if err != nil {
		return nil, err
	}
	from, event := c.repo.Roles[a.Login], payload{Member: a.json}
	switch c.repo.Roles[a.Login] = to; {
	case from == to:
		return nil, nil
	case from == roleNone:
		event.Action = "added"
	case to == roleNone:
		event.Action = "removed"
	default:
		event.Action, event.Changes = "edited", object{"permission": object{"from": roleNames[from], "to": roleNames[to]}}
	}
	s.webhooks.emit("member", c.repo, c.who.login, event)
	return nil, nil
}

func (st *state) teamByID(id int64) *team {
	return find(st.Teams, func(t *team) bool { return t.ID == id })
}

// members includes those of child teams. A nil team has none.
func (st *state) members(t *team) []string {
	if t == nil {
		return nil
	}
	all := slices.Clone(t.Members)
	for _, child := range st.Teams {
		if child.Parent == t.ID {
			all = append(all, st.members(child)...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (s peopleService) teamURL(t *team) string { return s.api + "/orgs/" + t.Org + "/teams/" + t.Slug }

func (s peopleService) teamView(t *team) object {
	v := object{
		"id": t.ID, "node_id": nodeID("T", t.ID), "name": t.Slug, "slug": t.Slug, "description": nil, "parent": nil,
		"privacy": "closed", "notification_setting": "notifications_enabled", "permission": "pull", "type": "organization",
		"url": s.teamURL(t), "html_url": s.url + "/orgs/" + t.Org + "/teams/" + t.Slug,
	}
	if parent := s.teamByID(t.Parent); parent != nil {
		v["parent"] = s.teamView(parent)
	}
	addLinks(v, s.teamURL(t), "members{/member} repositories=repos")
	return v
}

func (s peopleService) inTeam(handle func(*call, *team) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		if t := s.team(c.param("org"), c.param("team_slug")); t != nil {
			return handle(c, t)
		}
		return nil, errNotFound
	}
}

func (s peopleService) listTeams(c *call) (any, error) {
	return each(page(c, filter(s.Teams, func(t *team) bool { return strings.EqualFold(t.Org, c.param("org")) })), s.teamView), nil
}

// listOwnTeams leaves out the teams that the caller is in only through a child, since GitHub does not promise those.
func (s peopleService) listOwnTeams(c *call) (any, error) {
	if _, err := s.getViewer(c); err != nil {
		return nil, err
	}
	teams := filter(s.Teams, func(t *team) bool {
		return slices.Contains(t.Members, c.who.login) && s.auth.limitUserToken(c.who, t.Org, false, need{permission: "members"}) == nil
	})
	return each(page(c, teams), s.fullTeamView), nil
}

func (s peopleService) getTeam(_ *call, t *team) (any, error) { return s.fullTeamView(t), nil }

func (s peopleService) fullTeamView(t *team) object {
	since := stamp(s.Repos[0].Created)
	org := s.views.orgView(s.account(t.Org)).with(object{
		"type": typeOrg, "html_url": s.url + "/" + t.Org, "created_at": since, "updated_at": since, "archived_at": nil,
	}).fill(false, "has_organization_projects has_repository_projects").fill(0, "public_repos public_gists followers following")
	return s.teamView(t).with(object{
		"created_at": since, "updated_at": since, "organization": org, "members_count": len(s.members(t)),
		"repos_count": len(filter(s.Repos, func(r *repo) bool { return r.TeamRoles[t.ID] > roleNone })),
	})
}

func (s peopleService) createTeam(c *call) (any, error) {
	var in struct {
		Name   string
		Parent int64 `json:"parent_team_id"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	org, slug := s.account(c.param("org")).Login, slugOf(in.Name)
	if slug == "" || s.team(org, slug) != nil {
		return nil, invalid("Team", "name", "Name must be unique for this org")
	}
	if in.Parent != 0 && s.teamByID(in.Parent) == nil {
		return nil, invalid("Team", "parent_team_id", "")
	}
	t := s.storage.addTeam(org, slug)
	t.Parent, c.status = in.Parent, http.StatusCreated
	s.webhooks.emitOrg("team", org, c.who.login, payload{Action: "created", Team: s.teamView(t)})
	return s.getTeam(c, t)
}

func (s peopleService) listMembers(c *call, t *team) (any, error) {
	return each(page(c, s.members(t)), s.views.userJSON), nil
}

func (s peopleService) getMembership(c *call, t *team) (any, error) {
	a, err := s.namedUser(c)
	if err != nil || !slices.Contains(s.members(t), a.Login) {
		return nil, errNotFound
	}
	return object{"role": "member", "state": "active", "url": s.teamURL(t) + "/memberships/" + escapePath(a.Login)}, nil
}

func (s peopleService) setMembership(c *call, t *team) (any, error) {
	a, err := s.namedUser(c)
	if err != nil {
		return nil, err
	}
	joining := c.r.Method == http.MethodPut
	if joining != slices.Contains(t.Members, a.Login) {
		action := "removed"
		t.Members = filter(t.Members, func(login string) bool { return login != a.Login })
		if joining {
			action, t.Members = "added", append(t.Members, a.Login)
		}
		s.webhooks.emitOrg("membership", t.Org, c.who.login, payload{Action: action, Scope: "team", Member: a.json, Team: s.teamView(t)})
	}
	if joining {
		return s.getMembership(c, t)
	}
	return nil, nil
}

// getTeamRepo has a body only under the media type that asks for one.
func (s peopleService) getTeamRepo(c *call, t *team) (any, error) {
	held := roleNone
	for ; t != nil; t = s.teamByID(t.Parent) {
		held = max(held, c.repo.TeamRoles[t.ID])
	}
	if held == roleNone {
		return nil, errNotFound
	}
	if !strings.Contains(c.r.Header.Get("Accept"), ".repository") {
		return nil, nil
	}
	return s.views.repoView(c.repo).with(object{"permissions": held.permissions(), "role_name": roleNames[held]}), nil
}

func (s peopleService) setTeamRepo(c *call, t *team) (any, error) {
	to, err := requestedRole(c)
	if err != nil {
		return nil, err
	}
	if c.repo.Owner != t.Org {
		return nil, invalid("TeamMember", "repository", "")
	}
	from, event := c.repo.TeamRoles[t.ID], payload{Team: s.teamView(t)}
	switch c.repo.TeamRoles[t.ID] = to; {
	case from == to:
		return nil, nil
	case from == roleNone:
		s.webhooks.emit("team_add", c.repo, c.who.login, event)
		event.Action = "added_to_repository"
	case to == roleNone:
		event.Action = "removed_from_repository"
	default:
		event.Action, event.Changes = "edited", object{"repository": object{"permissions": object{"from": from.permissions()}}}
	}
	s.webhooks.emit("team", c.repo, c.who.login, event)
	return nil, nil
}
