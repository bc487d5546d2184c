package sandbox

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// object is JSON that is rendered once or rarely. What the App reads at every
// event has a struct.
type object map[string]any

// mustJSON encodes the sandbox's own views, which cannot fail to encode.
func mustJSON(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// stamp is a time at GitHub's grain of one second. The zero time is null.
type stamp time.Time

func (t stamp) MarshalJSON() ([]byte, error) {
	if time.Time(t).IsZero() {
		return []byte("null"), nil
	}
	return time.Time(t).UTC().AppendFormat(nil, `"`+time.RFC3339+`"`), nil
}

// null is a key that is always there and always empty.
type null *struct{}

func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

func hashOrNull(h hash) *string {
	if h.IsZero() {
		return nil
	}
	return new(h.String())
}

func itoa[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

// nodeID is an object's id in GraphQL, and its node_id in REST.
func nodeID(prefix string, id int64) string { return prefix + "_" + itoa(id) }

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

func (a *account) nodeID() string {
	return nodeID(map[string]string{typeUser: "U", typeBot: "BOT", typeOrg: "O"}[a.Type], a.ID)
}

// userJSON is null for a login that names nobody.
func (s viewService) userJSON(login string) json.RawMessage {
	if a := s.account(login); a != nil {
		return a.json
	}
	return nil
}

func (s viewService) appJSON(id int64) json.RawMessage {
	if a := s.app(id); a != nil {
		return a.json
	}
	return nil
}

func (s viewService) accountView(a *account) object {
	api := s.api + "/users/" + url.PathEscape(a.Login)
	v := object{
		"login": a.restLogin(), "id": a.ID, "node_id": a.nodeID(), "type": a.Type, "site_admin": false, "gravatar_id": "",
		"url": api, "html_url": s.url + "/" + url.PathEscape(a.Login), "avatar_url": s.url + "/avatars/u/" + itoa(a.ID),
	}
	addLinks(v, api, `followers following{/other_user} gists{/gist_id} starred{/owner}{/repo} subscriptions
		organizations=orgs repos events{/privacy} received_events`)
	return v
}

func (s viewService) orgView(a *account) object {
	api := s.api + "/orgs/" + a.Login
	v := object{
		"login": a.Login, "id": a.ID, "node_id": a.nodeID(), "url": api, "description": nil,
		"avatar_url": s.url + "/avatars/u/" + itoa(a.ID),
	}
	addLinks(v, api, "repos events hooks issues members{/member} public_members{/member}")
	return v
}

// addLinks sets NAME_url for each NAME=PATH in links. A bare PATH is named by
// its first word.
func addLinks(v object, base, links string) {
	for link := range strings.FieldsSeq(links) {
		name, path, named := strings.Cut(link, "=")
		if !named {
			path, name = link, link[:strings.IndexAny(link+"/", "/{")]
		}
		v[name+"_url"] = base + "/" + path
	}
}

func (s viewService) renderAccount(a *account) {
	a.json = mustJSON(s.accountView(a))
	if a.Type == typeOrg {
		a.orgJSON = mustJSON(s.orgView(a))
	}
}

// renderRepo must follow each change to what repoView shows.
func (s viewService) renderRepo(r *repo) {
	r.url, r.web = s.api+"/repos/"+r.fullName(), s.url+"/"+r.fullName()
	r.json = mustJSON(s.repoView(r))
}

func repoJSON(r *repo) json.RawMessage { return r.json }

func sshURL(r *repo) string { return "git@localhost:" + r.fullName() + ".git" }

func shortRepoView(r *repo) object {
	return object{"id": r.ID, "node_id": nodeID("R", r.ID), "name": r.Name, "full_name": r.fullName(), "private": r.Private}
}

func (s viewService) repoView(r *repo) object {
	v := shortRepoView(r).with(object{
		"owner": s.userJSON(r.Owner), "fork": r.Network != r.ID, "default_branch": r.DefaultBranch,
		"visibility": "public", "topics": []string{}, "url": r.url, "html_url": r.web, "svn_url": r.web,
		"clone_url": r.web + ".git", "git_url": r.web + ".git", "ssh_url": sshURL(r),
		"created_at": stamp(r.Created), "updated_at": stamp(r.Created), "pushed_at": stamp(r.Created),
	})
	if r.Private {
		v["visibility"] = "private"
	}
	v.fill(nil, "description homepage language license mirror_url")
	v.fill(0, "size forks forks_count open_issues open_issues_count stargazers_count watchers watchers_count")
	v.fill(false, "archived disabled has_downloads has_issues has_projects has_wiki has_pages has_discussions")
	addLinks(v, r.url, `archive={archive_format}{/ref} assignees{/user} blobs=git/blobs{/sha} branches{/branch}
		collaborators{/collaborator} comments{/number} commits{/sha} compare/{base}...{head} contents/{+path}
		contributors deployments downloads events forks git_commits=git/commits{/sha} git_refs=git/refs{/sha}
		git_tags=git/tags{/sha} hooks issue_comment=issues/comments{/number} issue_events=issues/events{/number}
		issues{/number} keys{/key_id} labels{/name} languages merges milestones{/number}
		notifications{?since,all,participating} pulls{/number} releases{/id} stargazers statuses/{sha}
		subscribers subscription tags teams trees=git/trees{/sha}`)
	return v
}

// fill sets each of the space-separated keys to value.
func (v object) fill(value any, keys string) object {
	for key := range strings.FieldsSeq(keys) {
		v[key] = value
	}
	return v
}

func (v object) with(more object) object {
	for key, value := range more {
		v[key] = value
	}
	return v
}
