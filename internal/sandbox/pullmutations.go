package sandbox

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	graphql "github.com/graph-gophers/graphql-go"
)

// These mutations have twins in REST. Each runs its twin, so that the two
// have the same permissions, refusals and webhooks.

// rest runs an operation, named as in restRoutes, on the repository and pull request in c.
func (g *graph) rest(operation string, c call, body object) error {
	method, template, _ := strings.Cut(strings.Replace(operation, "~", "/repos/{owner}/{repo}", 1), " ")
	c.route = new(find(g.s.routes, func(r route) bool { return r.method == method && r.template == template }))
	c.r, c.who, c.faults, c.body = g.c.r, g.c.who, g.c.faults, mustJSON(body)
	err := g.s.auth.authorize(c.who, c.repo, c.route.need)
	if err == nil {
		_, err = c.route.handle(&c)
	}
	if err == nil {
		return nil
	}
	// GraphQL gives as its message the reason that REST puts in a list.
	refusal := *asAPIError(err)
	switch reasons := refusal.Errors.(type) {
	case []string:
		refusal.Message = reasons[0]
	case []fieldError:
		refusal.Message = cmp.Or(reasons[0].Message, reasons[0].Field+" is invalid")
	}
	refusal.Errors = nil
	return &refusal
}

func (p *pull) call() call { return call{repo: p.repo, pull: p} }

type createPullInput struct {
	ClientMutationID, Body          *string
	RepositoryID                    graphql.ID
	BaseRefName, HeadRefName, Title string
	Draft, MaintainerCanModify      *bool
}

func (*root) CreatePullRequest(ctx context.Context, args struct{ Input createPullInput }) (*outcome, error) {
	g, in := enter(ctx, true), args.Input
	r := find(g.s.Repos, func(r *repo) bool { return nodeID("R", r.ID) == string(in.RepositoryID) })
	if r == nil {
		return nil, unknownNode(in.RepositoryID)
	}
	body := object{"title": in.Title, "body": in.Body, "head": in.HeadRefName, "base": in.BaseRefName, "draft": in.Draft}
	if err := g.rest("POST ~/pulls", call{repo: r}, body); err != nil {
		return nil, err
	}
	return &outcome{ClientMutationID: in.ClientMutationID, PullRequest: (&repoNode{g, r}).pull(r.pull(r.LastNumber))}, nil
}

type updatePullInput struct {
	PullRequestID                              graphql.ID
	ClientMutationID, Title, Body, BaseRefName *string
	LabelIDs, AssigneeIDs                      *[]graphql.ID
}

const patchPull = "PATCH ~/pulls/{pull_number}"

func (*root) UpdatePullRequest(ctx context.Context, args struct{ Input updatePullInput }) (*outcome, error) {
	in := args.Input
	return changePull(ctx, in.PullRequestID, in.ClientMutationID, func(g *graph, p *pull) error {
		if len(valueOr(in.AssigneeIDs, nil)) > 0 {
			return unprocessable("The sandbox has no assignees")
		}
		labels, err := labelsByID(p.repo, in.LabelIDs)
		if err == nil {
			err = g.rest(patchPull, p.call(), object{"title": in.Title, "body": in.Body, "base": in.BaseRefName})
		}
		if err != nil || in.LabelIDs == nil {
			return err
		}
		others := filter(p.Labels, func(l label) bool { return !slices.Contains(labels, l) })
		return cmp.Or(g.removeLabels(p, others), g.addLabels(p, labels))
	})
}

func (*root) ClosePullRequest(ctx context.Context, args pullInput) (*outcome, error) {
	return args.change(ctx, func(g *graph, p *pull) error { return g.rest(patchPull, p.call(), object{"state": "closed"}) })
}

func (*root) ReopenPullRequest(ctx context.Context, args pullInput) (*outcome, error) {
	return changePull(ctx, args.Input.PullRequestID, args.Input.ClientMutationID, func(g *graph, p *pull) error {
		return g.rest(patchPull, p.call(), object{"state": "open"})
	})
}

type mergeInput struct {
	PullRequestID                                             graphql.ID
	ClientMutationID, MergeMethod, CommitHeadline, CommitBody *string
	ExpectedHeadOID                                           *text
}

func (*root) MergePullRequest(ctx context.Context, args struct{ Input mergeInput }) (*outcome, error) {
	in := args.Input
	return changePull(ctx, in.PullRequestID, in.ClientMutationID, func(g *graph, p *pull) error {
		return g.rest("PUT ~/pulls/{pull_number}/merge", p.call(), object{
			"sha": in.ExpectedHeadOID, "commit_title": in.CommitHeadline, "commit_message": in.CommitBody,
			"merge_method": strings.ToLower(valueOr(in.MergeMethod, "")),
		})
	})
}

// EnablePullRequestAutoMerge is how gh joins a merge queue. Auto-merge itself is off, as in a new repository.
func (*root) EnablePullRequestAutoMerge(ctx context.Context, args struct{ Input mergeInput }) (*outcome, error) {
	in := args.Input
	return changePull(ctx, in.PullRequestID, in.ClientMutationID, func(g *graph, p *pull) error {
		if !p.isOpen() || !p.repo.rulesFor(p.BaseRef).has(ruleMergeQueue) {
			return unprocessable("Auto merge is not allowed for this repository")
		}
		return g.enqueue(p, in.ExpectedHeadOID)
	})
}

// commentInput names a pull request by SubjectID, or a comment by ID.
type commentInput struct {
	ClientMutationID *string
	ID, SubjectID    graphql.ID
	Body             string
}

func (*root) AddComment(ctx context.Context, args struct{ Input commentInput }) (*outcome, error) {
	in := args.Input
	result, err := changePull(ctx, in.SubjectID, in.ClientMutationID, func(g *graph, p *pull) error {
		return g.rest("POST ~/issues/{issue_number}/comments", p.call(), object{"body": in.Body})
	})
	if err == nil {
		comments := result.PullRequest.visible(kindComment)
		result.CommentEdge = &edge[*itemNode]{result.PullRequest.item(comments[len(comments)-1])}
	}
	return result, err
}

func (*root) UpdateIssueComment(ctx context.Context, args struct{ Input commentInput }) (*outcome, error) {
	g, in := enter(ctx, true), args.Input
	id := number(strings.TrimPrefix(string(in.ID), "IC_"))
	r := find(g.s.Repos, func(r *repo) bool { return r.comments[id] != nil })
	if r == nil {
		return nil, unknownNode(in.ID)
	}
	c := call{repo: r, params: map[string]string{"comment_id": itoa(id)}}
	if err := g.rest("PATCH ~/issues/comments/{comment_id}", c, object{"body": in.Body}); err != nil {
		return nil, err
	}
	p := r.comments[id]
	return &outcome{ClientMutationID: in.ClientMutationID, IssueComment: (&repoNode{g, r}).pull(p).item(*p.item(kindComment, id))}, nil
}

type reviewInput struct {
	PullRequestID                 graphql.ID
	ClientMutationID, Event, Body *string
	CommitOID                     *text
}

func (*root) AddPullRequestReview(ctx context.Context, args struct{ Input reviewInput }) (*outcome, error) {
	in := args.Input
	return changePull(ctx, in.PullRequestID, in.ClientMutationID, func(g *graph, p *pull) error {
		return g.rest("POST ~/pulls/{pull_number}/reviews", p.call(), object{"event": in.Event, "body": in.Body, "commit_id": in.CommitOID})
	})
}

type requestInput struct {
	ClientMutationID *string
	PullRequestID    graphql.ID
	UserIDs, TeamIDs *[]graphql.ID
	Union            *bool
}

func (*root) RequestReviews(ctx context.Context, args struct{ Input requestInput }) (*outcome, error) {
	const path = " ~/pulls/{pull_number}/requested_reviewers"
	in := args.Input
	return changePull(ctx, in.PullRequestID, in.ClientMutationID, func(g *graph, p *pull) error {
		users, badUser := byID(in.UserIDs, slices.Collect(maps.Values(g.s.Accounts)), (*account).nodeID)
		teams, badTeam := byID(in.TeamIDs, g.s.Teams, func(t *team) string { return nodeID("T", t.ID) })
		if err := cmp.Or(badUser, badTeam); err != nil {
			return err
		}
		slug := func(t *team) string { return t.Slug }
		logins := each(users, func(a *account) string { return a.Login })
		err := g.rest("POST"+path, p.call(), object{"reviewers": logins, "team_reviewers": each(teams, slug)})
		if err != nil || valueOr(in.Union, false) {
			return err
		}
		return g.rest("DELETE"+path, p.call(), object{
			"reviewers":      filter(p.Reviewers, func(login string) bool { return !slices.Contains(logins, login) }),
			"team_reviewers": each(filter(g.s.reviewAPI.reviewTeams(p), func(t *team) bool { return !slices.Contains(teams, t) }), slug),
		})
	})
}

// byID picks from all what ids name, and fails if one names nothing.
func byID[T any](ids *[]graphql.ID, all []T, idOf func(T) string) (picked []T, err error) {
	for _, id := range valueOr(ids, nil) {
		i := slices.IndexFunc(all, func(v T) bool { return idOf(v) == string(id) })
		if i < 0 {
			return nil, unknownNode(id)
		}
		picked = append(picked, all[i])
	}
	return picked, nil
}

func labelsByID(r *repo, ids *[]graphql.ID) ([]label, error) {
	return byID(ids, slices.Collect(maps.Values(r.Labels)), func(l label) string { return nodeID("LA", l.ID) })
}

func (g *graph) addLabels(p *pull, labels []label) error {
	if len(labels) == 0 {
		return nil
	}
	return g.rest("POST ~/issues/{issue_number}/labels", p.call(), object{"labels": each(labels, func(l label) string { return l.Name })})
}

// removeLabels passes over those that p lacks, where REST would refuse.
func (g *graph) removeLabels(p *pull, labels []label) error {
	for _, l := range filter(p.Labels, func(l label) bool { return slices.Contains(labels, l) }) {
		c := call{repo: p.repo, pull: p, params: map[string]string{"name": l.Name}}
		if err := g.rest("DELETE ~/issues/{issue_number}/labels/{name}", c, nil); err != nil {
			return err
		}
	}
	return nil
}

func relabel(apply func(*graph, *pull, []label) error, ids *[]graphql.ID) func(*graph, *pull) error {
	return func(g *graph, p *pull) error {
		labels, err := labelsByID(p.repo, ids)
		if err != nil {
			return err
		}
		return apply(g, p, labels)
	}
}

// labelInput takes the type of the list, which only an addition may leave out.
type labelInput[IDs any] struct {
	Input struct {
		ClientMutationID *string
		LabelableID      graphql.ID
		LabelIDs         IDs
	}
}

func (*root) AddLabelsToLabelable(ctx context.Context, args labelInput[*[]graphql.ID]) (*outcome, error) {
	return changePull(ctx, args.Input.LabelableID, args.Input.ClientMutationID, relabel((*graph).addLabels, args.Input.LabelIDs))
}

func (*root) RemoveLabelsFromLabelable(ctx context.Context, args labelInput[[]graphql.ID]) (*outcome, error) {
	return changePull(ctx, args.Input.LabelableID, args.Input.ClientMutationID, relabel((*graph).removeLabels, &args.Input.LabelIDs))
}
