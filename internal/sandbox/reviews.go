package sandbox

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

// Review states, as REST and GraphQL spell them. Webhooks use lower case.
const (
	stateApproved  = "APPROVED"
	stateChanges   = "CHANGES_REQUESTED"
	stateCommented = "COMMENTED"
	stateDismissed = "DISMISSED"
	statePending   = "PENDING"
)

var reviewStates = map[string]string{"APPROVE": stateApproved, "REQUEST_CHANGES": stateChanges, "COMMENT": stateCommented, "": statePending}

func (s reviewService) emitReview(p *pull, who actor, review item, event payload) {
	event.PullRequest, event.Review = s.views.pullView(p), s.views.reviewView(p, review)
	event.Review.State = strings.ToLower(review.State)
	s.webhooks.emit("pull_request_review", p.repo, who.login, event)
}

func (s reviewService) createReview(c *call) (any, error) {
	var in struct {
		Event, Body string
		CommitID    string `json:"commit_id"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	p, state := c.pull, reviewStates[in.Event]
	commit := c.repo.db.Commit(parseHash(cmp.Or(in.CommitID, p.Head.String())))
	switch {
	case state == "":
		return nil, refused("Variable $event of type PullRequestReviewEvent was provided invalid value")
	case state == stateApproved && c.who.login == p.Author:
		return nil, refused("Review Can not approve your own pull request")
	case state == stateChanges && c.who.login == p.Author:
		return nil, refused("Review Can not request changes on your own pull request")
	case in.Body == "" && (state == stateChanges || state == stateCommented):
		return nil, refused("Review You need to leave a comment indicating the requested changes.")
	case checkText("PullRequestReview", in.Body) != nil:
		return nil, refused("Body is too long (maximum is 65536 characters)")
	case commit == nil || !p.everHeld(commit.Hash):
		return nil, refused("The commitOID is not part of the pull request")
	}
	s.router.touch(p)
	review := s.pullAPI.note(p, c.who, item{Kind: kindReview, State: state, Body: in.Body, Commit: commit.Hash})
	if state != statePending {
		p.Reviewers = filter(p.Reviewers, func(login string) bool { return login != c.who.login })
		p.ReviewTeams = filter(p.ReviewTeams, func(id int64) bool { return !slices.Contains(s.members(s.teamByID(id)), c.who.login) })
		s.emitReview(p, c.who, review, payload{Action: "submitted"})
	}
	return s.views.reviewView(p, review), nil
}

// everHeld is also true of commits that a force-push has since replaced.
func (p *pull) everHeld(commit hash) bool {
	db := p.repo.db
	return db.Contains(p.Head, commit) || slices.ContainsFunc(p.Timeline, func(it item) bool { return db.Contains(it.Before, commit) })
}

// visibleTo hides a pending review from all but its author.
func (it item) visibleTo(who actor) bool { return it.State != statePending || it.Actor == who.login }

func (s reviewService) listReviews(c *call) (any, error) {
	reviews := filter(c.pull.items(kindReview), func(it item) bool { return it.visibleTo(c.who) })
	return each(page(c, reviews), func(it item) *reviewView { return s.views.reviewView(c.pull, it) }), nil
}

func (s reviewService) getReview(c *call) (any, error) {
	review := c.pull.item(kindReview, c.id("review_id"))
	if review == nil || !review.visibleTo(c.who) {
		return nil, errNotFound
	}
	return s.views.reviewView(c.pull, *review), nil
}

func (s reviewService) updateReview(c *call) (any, error) {
	var in struct{ Body string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	review := c.pull.item(kindReview, c.id("review_id"))
	if review == nil || review.Actor != c.who.login {
		return nil, errNotFound
	}
	s.router.touch(c.pull)
	changes := object{"body": object{"from": review.Body}}
	review.Body, review.Edited, review.Editor = in.Body, s.now(), c.who.login
	if review.State != statePending {
		s.emitReview(c.pull, c.who, *review, payload{Action: "edited", Changes: changes})
	}
	return s.getReview(c)
}

func (s reviewService) dismissReview(c *call) (any, error) {
	var in struct{ Message string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	review := c.pull.item(kindReview, c.id("review_id"))
	switch {
	case review == nil:
		return nil, errNotFound
	case in.Message == "":
		return nil, notSupplied("message")
	case review.State != stateApproved && review.State != stateChanges:
		return nil, refused("Can not dismiss a " + strings.ToLower(review.State) + " pull request review")
	}
	s.router.touch(c.pull)
	s.dismiss(c.pull, c.who, review.ID, item{Body: in.Message})
	return s.getReview(c)
}

func (s reviewService) dismissesStale(p *pull) bool {
	return s.faults.get().DismissStaleReviews || p.repo.rulesFor(p.BaseRef).dismissStale()
}

// dismissStale dismisses every approval, where the rules say so.
func (s reviewService) dismissStale(p *pull, who actor, event item) {
	for _, review := range p.items(kindReview) {
		if review.State == stateApproved && s.dismissesStale(p) {
			s.router.touch(p)
			s.dismiss(p, who, review.ID, event)
		}
	}
}

// followBase dismisses approvals if a move of the base has moved the merge base. GitHub names the author, and no commit.
func (s reviewService) followBase(p *pull, from, to hash) {
	db := p.repo.db
	if len(p.items(kindReview)) > 0 && s.dismissesStale(p) && db.Compare(from, p.Head).MergeBase != db.Compare(to, p.Head).MergeBase {
		s.dismissStale(p, actor{login: p.Author}, item{Body: "The merge-base changed after approval."})
	}
}

// dismiss records event, which holds a message or the commit that
// made the review stale.
func (s reviewService) dismiss(p *pull, who actor, id int64, event item) {
	review := p.item(kindReview, id)
	event.Kind, event.Review, event.State = kindDismissed, id, review.State
	review.State = stateDismissed
	s.emitReview(p, who, *review, payload{Action: "dismissed"})
	s.pullAPI.note(p, who, event)
}

func (s reviewService) reviewTeams(p *pull) []*team { return each(p.ReviewTeams, s.teamByID) }

func (s reviewService) listReviewRequests(c *call) (any, error) {
	return object{"users": each(c.pull.Reviewers, s.views.userJSON), "teams": each(s.reviewTeams(c.pull), s.peopleAPI.teamView)}, nil
}

type reviewerNames struct {
	Reviewers []string
	Teams     []string `json:"team_reviewers"`
}

func (s reviewService) requestReviews(c *call) (any, error) {
	var in reviewerNames
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r, users := c.repo, each(in.Reviewers, s.account)
	teams := each(in.Teams, func(slug string) *team { return s.team(r.Owner, slug) })
	switch {
	case slices.Contains(users, s.account(c.pull.Author)):
		return nil, unprocessable("Review cannot be requested from pull request author.")
	case slices.ContainsFunc(users, func(u *account) bool { return u == nil || s.auth.granted(r, u.Login) == roleNone }),
		slices.ContainsFunc(teams, func(t *team) bool { return t == nil || r.TeamRoles[t.ID] == roleNone }):
		return nil, unprocessable("Reviews may only be requested from collaborators. One or more of the users or teams "+
			"you specified is not a collaborator of the %s repository.", r.fullName())
	}
	s.request(c.pull, c.who, users, teams)
	c.status = http.StatusCreated
	return s.views.pullView(c.pull), nil
}

func (s reviewService) request(p *pull, who actor, users []*account, teams []*team) {
	for _, u := range users {
		if u.Login != p.Author && !slices.Contains(p.Reviewers, u.Login) {
			s.router.touch(p)
			p.Reviewers = append(p.Reviewers, u.Login)
			s.pullAPI.note(p, who, item{Kind: "review_requested", To: u.Login})
			s.pullAPI.emitPull(p, who, payload{Action: "review_requested", RequestedReviewer: u.json})
		}
	}
	for _, t := range teams {
		if !slices.Contains(p.ReviewTeams, t.ID) {
			s.router.touch(p)
			p.ReviewTeams = append(p.ReviewTeams, t.ID)
			s.pullAPI.note(p, who, item{Kind: "review_requested", To: t.Org + "/" + t.Slug})
			s.pullAPI.emitPull(p, who, payload{Action: "review_requested", RequestedTeam: s.peopleAPI.teamView(t)})
		}
	}
}

func (s reviewService) removeReviewRequests(c *call) (any, error) {
	var in reviewerNames
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	p := c.pull
	for _, u := range each(in.Reviewers, s.account) {
		if u != nil && slices.Contains(p.Reviewers, u.Login) {
			s.router.touch(p)
			p.Reviewers = filter(p.Reviewers, func(login string) bool { return login != u.Login })
			s.pullAPI.note(p, c.who, item{Kind: "review_request_removed", To: u.Login})
			s.pullAPI.emitPull(p, c.who, payload{Action: "review_request_removed", RequestedReviewer: u.json})
		}
	}
	for _, slug := range in.Teams {
		if t := s.team(c.repo.Owner, slug); t != nil && slices.Contains(p.ReviewTeams, t.ID) {
			s.router.touch(p)
			p.ReviewTeams = filter(p.ReviewTeams, func(id int64) bool { return id != t.ID })
			s.pullAPI.note(p, c.who, item{Kind: "review_request_removed", To: t.Org + "/" + t.Slug})
			s.pullAPI.emitPull(p, c.who, payload{Action: "review_request_removed", RequestedTeam: s.peopleAPI.teamView(t)})
		}
	}
	return s.views.pullView(p), nil
}
