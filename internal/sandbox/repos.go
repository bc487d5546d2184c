package sandbox

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"specwarrant/internal/sandbox/gitdb"
)

var (
	repoName = regexp.MustCompile(`^\.?[\w-][\w.-]{0,98}$`)
	notSlug  = regexp.MustCompile(`[^a-z0-9]+`)
)

func slugOf(name string) string {
	return strings.Trim(notSlug.ReplaceAllString(strings.ToLower(name), "-"), "-")
}

func (s repoService) fullRepoView(r *repo, who actor) object {
	v := s.views.repoView(r).fill(0, "network_count subscribers_count")
	if who.app == nil && who.login != "" {
		v["permissions"] = s.auth.role(r, who.login).permissions()
	}
	if r.Network != r.ID {
		v.fill(s.repoByID(r.Network).json, "parent source")
	}
	return v
}

func (s repoService) getRepo(c *call) (any, error) { return s.fullRepoView(c.repo, c.who), nil }

func (s repoService) listOrgRepos(c *call) (any, error) {
	repos := filter(s.appAPI.reposOf(c.param("org")), func(r *repo) bool { return s.auth.authorize(c.who, r, c.route.need) == nil })
	return each(page(c, repos), repoJSON), nil
}

// checkName says why owner cannot have a repository of that name.
func (s repoService) checkName(owner, name string) error {
	if !repoName.MatchString(name) {
		return invalid("Repository", "name", "")
	}
	if find(s.appAPI.reposOf(owner), func(r *repo) bool { return strings.EqualFold(r.Name, name) }) != nil {
		return invalid("Repository", "name", "name already exists on this account")
	}
	return nil
}

func (s repoService) createRepo(c *call) (any, error) {
	var in struct {
		Name     string
		Private  bool
		AutoInit bool `json:"auto_init"`
	}
	owner := s.account(c.param("org")).Login
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if err := s.checkName(owner, in.Name); err != nil {
		return nil, err
	}
	r := s.storage.addRepo(owner, in.Name, nil)
	r.Private = in.Private
	s.views.renderRepo(r)
	if in.AutoInit {
		if err := s.storage.initRepo(r, c.who.login, map[string]gitdb.Entry{}); err != nil {
			return nil, err
		}
	}
	s.webhooks.emit("repository", r, c.who.login, payload{Action: "created"})
	s.emitReposChange(r, c.who, true)
	return c.created(s.fullRepoView(r, c.who))
}

// emitReposChange tells the Apps on r's owner that they gained or lost r.
func (s repoService) emitReposChange(r *repo, who actor, added bool) {
	event := payload{Action: "removed", reposChange: &reposChange{Selection: "all", Added: []object{}, Removed: []object{shortRepoView(r)}}}
	if added {
		event.Action, event.Added, event.Removed = "added", event.Removed, event.Added
	}
	for _, in := range s.Installations {
		if in.Account == r.Owner {
			s.webhooks.emitInstallation("installation_repositories", in, who.login, event)
		}
	}
}

func (s repoService) createFork(c *call) (any, error) {
	fork := s.pullAPI.forkOf(c.repo, c.who.login)
	if fork == nil {
		if err := s.checkName(c.who.login, c.repo.Name); err != nil {
			return nil, err
		}
		fork = s.storage.addRepo(c.who.login, c.repo.Name, c.repo)
		for ref, h := range c.repo.Refs {
			if strings.HasPrefix(ref, heads) {
				fork.Refs[ref] = h
			}
		}
	}
	c.status = http.StatusAccepted
	return s.fullRepoView(fork, c.who), nil
}

func (s repoService) move(r *repo, owner, name string) {
	r.FormerNames = append(r.FormerNames, strings.ToLower(r.fullName()))
	r.Owner, r.Name = owner, name
	s.views.renderRepo(r)
}

func (s repoService) updateRepo(c *call) (any, error) {
	r := c.repo
	var in struct {
		Name          string
		DefaultBranch string `json:"default_branch"`
		Private       *bool
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if in.DefaultBranch != "" && r.branch(in.DefaultBranch).IsZero() {
		return nil, invalid("Repository", "default_branch", "The branch "+in.DefaultBranch+" was not found.")
	}
	if from := r.Name; cmp.Or(in.Name, from) != from {
		if err := s.checkName(r.Owner, in.Name); err != nil {
			return nil, err
		}
		s.move(r, r.Owner, in.Name)
		s.webhooks.emit("repository", r, c.who.login, payload{
			Action: "renamed", Changes: object{"repository": object{"name": object{"from": from}}},
		})
	}
	if from := r.DefaultBranch; cmp.Or(in.DefaultBranch, from) != from {
		r.DefaultBranch = in.DefaultBranch
		s.views.renderRepo(r)
		s.webhooks.emit("repository", r, c.who.login, payload{Action: "edited", Changes: object{"default_branch": object{"from": from}}})
	}
	if in.Private != nil {
		r.Private = *in.Private
		s.views.renderRepo(r)
	}
	return s.getRepo(c)
}

// transferRepo keeps collaborators, and drops the old organization's teams.
func (s repoService) transferRepo(c *call) (any, error) {
	var in struct {
		Owner string `json:"new_owner"`
		Name  string `json:"new_name"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r, from, to, name := c.repo, s.account(c.repo.Owner), s.account(in.Owner), cmp.Or(in.Name, c.repo.Name)
	if to == nil || to.Type == typeBot {
		return nil, invalid("Repository", "new_owner", "")
	}
	if err := s.checkName(to.Login, name); err != nil {
		return nil, err
	}
	s.emitReposChange(r, c.who, false)
	s.move(r, to.Login, name)
	clear(r.TeamRoles)
	s.emitReposChange(r, c.who, true)
	former := object{"user": from.json}
	if from.Type == typeOrg {
		former = object{"organization": from.orgJSON}
	}
	s.webhooks.emit("repository", r, c.who.login, payload{Action: "transferred", Changes: object{"owner": object{"from": former}}})
	c.status = http.StatusAccepted
	return r.json, nil
}
