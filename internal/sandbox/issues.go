package sandbox

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

func (s issueService) emitComment(p *pull, who actor, comment item, event payload) {
	event.Issue, event.Comment = s.views.issueView(p), s.views.commentView(p, comment)
	s.webhooks.emit("issue_comment", p.repo, who.login, event)
}

func commentBody(c *call) (string, error) {
	var in struct{ Body string }
	if err := c.decode(&in); err != nil {
		return "", err
	}
	if strings.TrimSpace(in.Body) == "" {
		return "", invalid("IssueComment", "body", "Body cannot be blank")
	}
	return in.Body, checkText("IssueComment", in.Body)
}

func (s issueService) createComment(c *call) (any, error) {
	body, err := commentBody(c)
	if err != nil {
		return nil, err
	}
	s.router.touch(c.pull)
	comment := s.pullAPI.note(c.pull, c.who, item{Kind: kindComment, Body: body})
	c.repo.comments[comment.ID] = c.pull
	s.emitComment(c.pull, c.who, comment, payload{Action: "created"})
	return c.created(s.views.commentView(c.pull, comment))
}

func (s issueService) listComments(c *call) (any, error) {
	comments := c.pull.items(kindComment)
	if since, err := time.Parse(time.RFC3339, c.query.Get("since")); err == nil {
		comments = filter(comments, func(it item) bool { return !it.updated().Before(since) })
	}
	return each(page(c, comments), func(it item) *commentView { return s.views.commentView(c.pull, it) }), nil
}

// namedComment also sets c.pull, and checks a writer's right to the comment.
func (s issueService) namedComment(c *call) (*item, error) {
	c.pull = c.repo.comments[c.id("comment_id")]
	if c.pull == nil {
		return nil, errNotFound
	}
	comment := c.pull.item(kindComment, c.id("comment_id"))
	if !c.route.need.write {
		return comment, nil
	}
	return comment, s.auth.authorizeOwn(c.who, c.repo, comment.Actor, roleWrite)
}

func (s issueService) getComment(c *call) (any, error) {
	comment, err := s.namedComment(c)
	if err != nil {
		return nil, err
	}
	return s.views.commentView(c.pull, *comment), nil
}

func (s issueService) updateComment(c *call) (any, error) {
	comment, err := s.namedComment(c)
	body, badBody := commentBody(c)
	err = cmp.Or(err, badBody)
	if err != nil {
		return nil, err
	}
	if body != comment.Body {
		s.router.touch(c.pull)
		changes := object{"body": object{"from": comment.Body}}
		comment.Body, comment.Edited, comment.Editor = body, s.now(), c.who.login
		s.emitComment(c.pull, c.who, *comment, payload{Action: "edited", Changes: changes})
	}
	return s.views.commentView(c.pull, *comment), nil
}

func (s issueService) deleteComment(c *call) (any, error) {
	comment, err := s.namedComment(c)
	if err != nil {
		return nil, err
	}
	s.router.touch(c.pull)
	deleted := *comment
	c.pull.Timeline = filter(c.pull.Timeline, func(it item) bool { return it.ID != deleted.ID })
	delete(c.repo.comments, deleted.ID)
	s.emitComment(c.pull, c.who, deleted, payload{Action: "deleted"})
	return nil, nil
}

// label returns the repository's label of that name in any case, making it
// if need be.
func (s issueService) label(r *repo, name string) label {
	key := strings.ToLower(name)
	if _, ok := r.Labels[key]; !ok {
		r.Labels[key] = label{s.nextID(), name}
	}
	return r.Labels[key]
}

func (s issueService) createLabel(c *call) (any, error) {
	var in struct{ Name string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if _, taken := c.repo.Labels[strings.ToLower(in.Name)]; taken || in.Name == "" {
		return nil, invalid("Label", "name", "")
	}
	return c.created(c.repo.labelView(s.label(c.repo, in.Name)))
}

// deleteLabel takes a label off every pull request, and leaves no event of that.
func (s issueService) deleteLabel(c *call) (any, error) {
	key := strings.ToLower(c.param("name"))
	deleted, ok := c.repo.Labels[key]
	if !ok {
		return nil, errNotFound
	}
	delete(c.repo.Labels, key)
	for _, p := range c.repo.Pulls {
		p.Labels = filter(p.Labels, func(l label) bool { return l != deleted })
	}
	return nil, nil
}

func (s issueService) listRepoLabels(c *call) (any, error) {
	labels := slices.SortedFunc(maps.Values(c.repo.Labels), func(a, b label) int { return cmp.Compare(a.Name, b.Name) })
	return each(page(c, labels), c.repo.labelView), nil
}

func (s issueService) listLabels(c *call) (any, error) {
	return each(page(c, c.pull.Labels), c.repo.labelView), nil
}

// labelName is sent either as a string or as an object with a name.
type labelName struct{ Name string }

func (l *labelName) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &l.Name)
	}
	return json.Unmarshal(data, (*struct{ Name string })(l))
}

func (s issueService) addLabels(c *call) (any, error) {
	var in struct{ Labels []labelName }
	if c.decode(&in.Labels) != nil {
		if err := c.decode(&in); err != nil {
			return nil, err
		}
	}
	if len(in.Labels) == 0 || slices.Contains(in.Labels, labelName{}) {
		return nil, invalid("Label", "name", "")
	}
	p := c.pull
	for _, named := range in.Labels {
		if l := s.label(c.repo, named.Name); !slices.Contains(p.Labels, l) {
			s.router.touch(p)
			p.Labels = append(p.Labels, l)
			s.noteLabel(c, "labeled", l)
		}
	}
	return each(p.Labels, c.repo.labelView), nil
}

func (s issueService) removeLabel(c *call) (any, error) {
	p, l := c.pull, c.repo.Labels[strings.ToLower(c.param("name"))]
	if !slices.Contains(p.Labels, l) {
		return nil, fail(http.StatusNotFound, "Label does not exist")
	}
	s.router.touch(p)
	p.Labels = filter(p.Labels, func(other label) bool { return other != l })
	s.noteLabel(c, "unlabeled", l)
	return each(p.Labels, c.repo.labelView), nil
}

func (s issueService) noteLabel(c *call, action string, l label) {
	s.pullAPI.note(c.pull, c.who, item{Kind: action, Label: l})
	s.pullAPI.emitPull(c.pull, c.who, payload{Action: action, Label: new(c.repo.labelView(l))})
}

func (s issueService) listEvents(c *call) (any, error) {
	events := filter(c.pull.Timeline, func(it item) bool { return it.Kind != kindReview && it.Kind != kindComment })
	return each(page(c, events), func(it item) object { return s.eventView(c.repo, it) }), nil
}

func (s issueService) eventView(r *repo, it item) object {
	v := object{
		"id": it.ID, "node_id": it.nodeID(), "url": r.url + "/issues/events/" + itoa(it.ID), "event": it.Kind,
		"actor": s.views.userJSON(it.Actor), "created_at": stamp(it.At), "performed_via_github_app": s.views.appJSON(it.Via),
		"commit_id": nil, "commit_url": nil,
	}
	switch it.Kind {
	case "labeled", "unlabeled":
		v["label"] = object{"name": it.Label.Name, "color": labelColor}
	case "renamed":
		v["rename"] = object{"from": it.From, "to": it.To}
	case "merged", "head_ref_force_pushed":
		v["commit_id"], v["commit_url"] = it.Commit.String(), r.url+"/commits/"+it.Commit.String()
	case "review_requested", "review_request_removed":
		v["review_requester"] = v["actor"]
		if org, slug, isTeam := strings.Cut(it.To, "/"); isTeam {
			v["requested_team"] = s.peopleAPI.teamView(s.team(org, slug))
		} else {
			v["requested_reviewer"] = s.views.userJSON(it.To)
		}
	case kindDismissed:
		review := object{"review_id": it.Review, "state": strings.ToLower(it.State), "dismissal_message": orNull(it.Body)}
		if !it.Commit.IsZero() {
			review["dismissal_commit_id"] = it.Commit.String()
		}
		v["dismissed_review"] = review
	}
	return v
}
