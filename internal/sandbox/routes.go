package sandbox

import (
	"net/http"
	"net/url"
	"strings"
)

// route is one REST operation. Its template is the path in GitHub's OpenAPI
// description, letter for letter.
type route struct {
	method, template string
	segments         []string
	need             need
	handle           func(*call) (any, error)
}

// Stand-ins for a permission, on routes that ask for none.
const (
	byJWT    = "jwt"
	byAnyone = "anyone"
)

// restRoutes lists the operations in the order that they are tried. A path
// that starts with "~" lies under a repository.
func (s apiService) restRoutes() []route {
	var routes []route
	var permission string
	add := func(operation string, least role, handle func(*call) (any, error)) {
		method, template, _ := strings.Cut(strings.Replace(operation, "~", "/repos/{owner}/{repo}", 1), " ")
		n := need{permission, method != http.MethodGet, least}
		routes = append(routes, route{method, template, strings.Split(template[1:], "/"), n, handle})
	}
	get := func(path string, handle func(*call) (any, error)) { add("GET "+path, roleRead, handle) }

	permission = byJWT
	get("/app", s.appAPI.getApp)
	get("/app/installations", s.appAPI.listInstallations)
	get("/app/installations/{installation_id}", s.appAPI.getInstallation)
	get("/orgs/{org}/installation", s.appAPI.getInstallation)
	get("~/installation", s.appAPI.getInstallation)
	add("POST /app/installations/{installation_id}/access_tokens", roleNone, s.appAPI.createToken)
	add("PUT /app/installations/{installation_id}/suspended", roleNone, s.appAPI.suspendInstallation)
	add("DELETE /app/installations/{installation_id}/suspended", roleNone, s.appAPI.suspendInstallation)
	get("/app/hook/config", s.webhooks.getHookConfig)
	get("/app/hook/deliveries", s.webhooks.listDeliveries)
	get("/app/hook/deliveries/{delivery_id}", s.webhooks.getDelivery)
	add("POST /app/hook/deliveries/{delivery_id}/attempts", roleNone, s.webhooks.redeliver)

	permission = byAnyone
	get("/meta", getMeta)
	get("/apps/{app_slug}", s.appAPI.getAppBySlug)
	add("POST /app-manifests/{code}/conversions", roleNone, s.appAPI.convertManifest)

	permission = "metadata"
	get("/installation/repositories", s.appAPI.listInstalledRepos)
	get("/user", s.peopleAPI.getViewer)
	get("/user/teams", s.peopleAPI.listOwnTeams)
	get("/user/{account_id}", s.peopleAPI.getUser)
	get("/users/{username}", s.peopleAPI.getUser)
	get("/orgs/{org}/repos", s.repoAPI.listOrgRepos)
	get("~", s.repoAPI.getRepo)
	get("~/collaborators", s.peopleAPI.listCollaborators)
	get("~/collaborators/{username}/permission", s.peopleAPI.getPermission)
	get("~/codeowners/errors", s.ruleAPI.listOwnerErrors)
	get("~/rulesets", s.ruleAPI.listRulesets)
	get("~/rulesets/{ruleset_id}", s.ruleAPI.getRuleset)
	get("~/rules/branches/{branch}", s.ruleAPI.listBranchRules)

	permission = "members"
	get("/orgs/{org}/teams", s.peopleAPI.listTeams)
	get("/orgs/{org}/teams/{team_slug}", s.peopleAPI.inTeam(s.peopleAPI.getTeam))
	get("/orgs/{org}/teams/{team_slug}/members", s.peopleAPI.inTeam(s.peopleAPI.listMembers))
	get("/orgs/{org}/teams/{team_slug}/memberships/{username}", s.peopleAPI.inTeam(s.peopleAPI.getMembership))
	get("/orgs/{org}/teams/{team_slug}/repos/{owner}/{repo}", s.peopleAPI.inTeam(s.peopleAPI.getTeamRepo))
	add("POST /orgs/{org}/teams", roleAdmin, s.peopleAPI.createTeam)
	add("PUT /orgs/{org}/teams/{team_slug}/memberships/{username}", roleAdmin, s.peopleAPI.inTeam(s.peopleAPI.setMembership))
	add("DELETE /orgs/{org}/teams/{team_slug}/memberships/{username}", roleAdmin, s.peopleAPI.inTeam(s.peopleAPI.setMembership))
	add("PUT /orgs/{org}/teams/{team_slug}/repos/{owner}/{repo}", roleAdmin, s.peopleAPI.inTeam(s.peopleAPI.setTeamRepo))
	add("DELETE /orgs/{org}/teams/{team_slug}/repos/{owner}/{repo}", roleAdmin, s.peopleAPI.inTeam(s.peopleAPI.setTeamRepo))

	permission = "administration"
	add("POST /orgs/{org}/repos", roleAdmin, s.repoAPI.createRepo)
	add("POST ~/forks", roleRead, s.repoAPI.createFork)
	add("PATCH ~", roleAdmin, s.repoAPI.updateRepo)
	add("POST ~/transfer", roleAdmin, s.repoAPI.transferRepo)
	add("PUT ~/collaborators/{username}", roleAdmin, s.peopleAPI.setCollaborator)
	add("DELETE ~/collaborators/{username}", roleAdmin, s.peopleAPI.setCollaborator)
	add("POST ~/rulesets", roleAdmin, s.ruleAPI.createRuleset)
	add("PUT ~/rulesets/{ruleset_id}", roleAdmin, s.ruleAPI.updateRuleset)
	add("DELETE ~/rulesets/{ruleset_id}", roleAdmin, s.ruleAPI.deleteRuleset)
	add("PUT ~/branches/{branch}/protection", roleAdmin, s.ruleAPI.setProtection)
	add("GET ~/branches/{branch}/protection", roleAdmin, s.ruleAPI.getProtection)

	permission = "pull_requests"
	get("~/pulls", s.pullAPI.listPulls)
	get("~/pulls/{pull_number}", s.pullAPI.getPull)
	get("~/pulls/{pull_number}/files", s.pullAPI.listPullFiles)
	get("~/pulls/{pull_number}/commits", s.pullAPI.listPullCommits)
	get("~/pulls/{pull_number}/merge", s.pullAPI.getMerged)
	get("~/pulls/{pull_number}/requested_reviewers", s.reviewAPI.listReviewRequests)
	get("~/pulls/{pull_number}/reviews", s.reviewAPI.listReviews)
	get("~/pulls/{pull_number}/reviews/{review_id}", s.reviewAPI.getReview)
	get("~/commits/{commit_sha}/pulls", s.pullAPI.listCommitPulls)
	add("POST ~/pulls", roleRead, s.pullAPI.createPull)
	add("PATCH ~/pulls/{pull_number}", roleRead, s.pullAPI.updatePull)
	add("POST ~/pulls/{pull_number}/requested_reviewers", roleTriage, s.reviewAPI.requestReviews)
	add("DELETE ~/pulls/{pull_number}/requested_reviewers", roleTriage, s.reviewAPI.removeReviewRequests)
	add("POST ~/pulls/{pull_number}/reviews", roleRead, s.reviewAPI.createReview)
	add("PUT ~/pulls/{pull_number}/reviews/{review_id}", roleRead, s.reviewAPI.updateReview)
	add("PUT ~/pulls/{pull_number}/reviews/{review_id}/dismissals", roleWrite, s.reviewAPI.dismissReview)
	get("~/issues/comments/{comment_id}", s.issueAPI.getComment)
	get("~/issues/{issue_number}/comments", s.issueAPI.listComments)
	get("~/issues/{issue_number}/labels", s.issueAPI.listLabels)
	get("~/issues/{issue_number}/events", s.issueAPI.listEvents)
	add("POST ~/issues/{issue_number}/comments", roleRead, s.issueAPI.createComment)
	add("PATCH ~/issues/comments/{comment_id}", roleRead, s.issueAPI.updateComment)
	add("DELETE ~/issues/comments/{comment_id}", roleRead, s.issueAPI.deleteComment)
	add("POST ~/issues/{issue_number}/labels", roleTriage, s.issueAPI.addLabels)
	add("DELETE ~/issues/{issue_number}/labels/{name}", roleTriage, s.issueAPI.removeLabel)
	add("POST ~/stacks", roleWrite, s.mergeAPI.createStack)
	add("POST ~/labels", roleWrite, s.issueAPI.createLabel)
	get("~/labels", s.issueAPI.listRepoLabels)
	add("DELETE ~/labels/{name}", roleWrite, s.issueAPI.deleteLabel)

	permission = "checks"
	get("~/check-runs/{check_run_id}", s.checkAPI.inRun(s.checkAPI.getRun))
	get("~/check-runs/{check_run_id}/annotations", s.checkAPI.inRun(s.checkAPI.listAnnotations))
	get("~/check-suites/{check_suite_id}", s.checkAPI.inSuite(s.checkAPI.getSuite))
	get("~/commits/{ref}/check-runs", s.checkAPI.listRuns)
	add("POST ~/check-runs", roleRead, s.checkAPI.createRun)
	add("PATCH ~/check-runs/{check_run_id}", roleRead, s.checkAPI.inRun(s.checkAPI.updateRun))
	add("POST ~/check-runs/{check_run_id}/rerequest", roleWrite, s.checkAPI.inRun(s.checkAPI.rerequestRun))
	add("POST ~/check-suites/{check_suite_id}/rerequest", roleWrite, s.checkAPI.inSuite(s.checkAPI.rerequestSuite))

	permission = "actions"
	get("~/actions/runs", s.checkAPI.listWorkflowRuns)
	get("~/actions/runs/{run_id}/artifacts", s.checkAPI.listArtifacts)
	get("~/actions/artifacts", s.checkAPI.listArtifacts)
	get("~/actions/artifacts/{artifact_id}/{archive_format}", s.checkAPI.downloadArtifact)

	permission = "contents"
	add("PUT ~/pulls/{pull_number}/merge", roleWrite, s.mergeAPI.mergePull)
	get("~/activity", s.refAPI.listActivity)
	get("~/branches", s.refAPI.listBranches)
	get("~/branches/{branch}", s.refAPI.getBranch)
	get("~/commits", s.contentAPI.listCommits)
	get("~/commits/{ref}", s.contentAPI.getCommit)
	get("~/compare/{basehead}", s.contentAPI.compare)
	get("~/contents/{path}", s.contentAPI.getContents)
	add("PUT ~/contents/{path}", roleWrite, s.contentAPI.writeContents)
	add("DELETE ~/contents/{path}", roleWrite, s.contentAPI.writeContents)
	get("~/git/blobs/{file_sha}", s.contentAPI.getBlob)
	get("~/git/trees/{tree_sha}", s.contentAPI.getTree)
	get("~/git/commits/{commit_sha}", s.contentAPI.getGitCommit)
	get("~/git/ref/{ref}", s.refAPI.getRef)
	get("~/git/refs/{ref}", s.refAPI.getRef)
	add("POST ~/git/blobs", roleWrite, s.contentAPI.createBlob)
	add("POST ~/git/trees", roleWrite, s.contentAPI.createTree)
	add("POST ~/git/commits", roleWrite, s.contentAPI.createGitCommit)
	add("POST ~/git/refs", roleWrite, s.refAPI.createRef)
	add("PATCH ~/git/refs/{ref}", roleWrite, s.refAPI.updateRef)
	add("DELETE ~/git/refs/{ref}", roleWrite, s.refAPI.deleteRef)
	return routes
}

// match sets c.route and c.params if a route fits. http.ServeMux cannot do
// this, as GitHub lets a ref with slashes sit in the middle of a path.
func (s apiService) match(c *call) {
	path, ok := strings.CutPrefix(c.r.URL.EscapedPath(), restPrefix+"/")
	if !ok {
		return
	}
	segments := strings.Split(strings.TrimSuffix(path, "/"), "/")
	for i, segment := range segments {
		if plain, err := url.PathUnescape(segment); err == nil {
			segments[i] = plain
		}
	}
	if len(segments) > 1 && segments[0] == "repositories" {
		s.mu.RLock()
		if r := s.repoByID(number(segments[1])); r != nil {
			segments = append([]string{"repos", r.Owner, r.Name}, segments[2:]...)
		}
		s.mu.RUnlock()
	}
	c.params = map[string]string{}
	for i := range s.routes {
		if r := &s.routes[i]; r.method == c.r.Method && bind(r.segments, segments, c.params) {
			c.route = r
			return
		}
	}
}

// bind fills params only if the whole path fits.
func bind(template, path []string, params map[string]string) bool {
	if len(template) == 0 {
		return len(path) == 0
	}
	take := 1
	switch template[0] {
	case "{path}":
		take = len(path)
	case "{ref}", "{branch}", "{basehead}", "{tree_sha}", "{name}":
		take = max(1, len(path)-len(template)+1)
	}
	name, isParam := strings.CutPrefix(template[0], "{")
	if len(path) < take {
		return false
	}
	wrongName, blank := !isParam && path[0] != name, take == 1 && path[0] == ""
	if wrongName || blank || !bind(template[1:], path[take:], params) {
		return false
	}
	if isParam {
		params[strings.TrimSuffix(name, "}")] = strings.Join(path[:take], "/")
	}
	return true
}
