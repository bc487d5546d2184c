package sandbox

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"specwarrant/internal/sandbox/gitdb"
)

const (
	maxText        = 65536 // characters in a body or a comment
	maxPullFiles   = 3000
	maxListCommits = 250
)

func (p *pull) commits() []*gitdb.Commit { return p.repo.db.Compare(p.Base, p.Head).Ahead }

func (p *pull) changes() []gitdb.Change {
	db := p.repo.db
	var from hash
	if base := db.Compare(p.Base, p.Head).MergeBase; base != nil {
		from = base.Tree
	}
	return db.Diff(from, db.Commit(p.Head).Tree)
}

// setHead moves p to its branches' tips.
func (p *pull) setHead() {
	p.Head, p.Base = p.headRepo.branch(p.HeadRef), p.repo.branch(p.BaseRef)
	p.repo.Refs["refs/pull/"+itoa(p.Number)+"/head"] = p.Head
}

// note adds an item to p's timeline, after touch.
func (s pullService) note(p *pull, who actor, it item) item {
	it.ID, it.Actor, it.Via, it.At = s.nextID(), who.login, who.via, s.now()
	if who.app == nil && s.faults.get().HideViaApp {
		it.Via = 0
	}
	p.Timeline = append(p.Timeline, it)
	return it
}

func (s pullService) emitPull(p *pull, who actor, event payload) {
	event.Number, event.PullRequest = p.Number, s.views.fullPullView(p)
	s.webhooks.emit("pull_request", p.repo, who.login, event)
}

func checkText(resource, body string) error {
	if utf8.RuneCountInString(body) > maxText {
		return invalid(resource, "body", fmt.Sprintf("body is too long (maximum is %d characters)", maxText))
	}
	return nil
}

func (s pullService) createPull(c *call) (any, error) {
	var in struct {
		Title, Body, Head, Base string
		Draft                   bool
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r := c.repo
	p := &pull{
		Author: c.who.login, Title: in.Title, Body: in.Body, Draft: in.Draft, HeadRef: in.Head, BaseRef: in.Base, repo: r, headRepo: r,
	}
	if owner, branch, ok := strings.Cut(in.Head, ":"); ok {
		p.HeadRef, p.headRepo = branch, s.forkOf(r, owner)
	}
	switch {
	case in.Head == "":
		return nil, notSupplied("head")
	case in.Base == "":
		return nil, notSupplied("base")
	case strings.TrimSpace(in.Title) == "":
		return nil, invalid("PullRequest", "title", "title can't be blank")
	}
	if err := cmp.Or(checkText("Issue", in.Body), p.checkBranches(in.Base)); err != nil {
		return nil, err
	}
	r.LastNumber++
	p.ID, p.Number, p.HeadRepo, p.Created = s.nextID(), r.LastNumber, p.headRepo.ID, s.now()
	s.router.touch(p)
	p.setHead()
	r.Pulls, r.open = append(r.Pulls, p), append(r.open, p)
	s.emitPull(p, c.who, payload{Action: "opened"})
	s.ruleAPI.requestOwners(p, c.who)
	return c.created(s.views.fullPullView(p))
}

// forkOf finds owner's repository in r's network.
func (s pullService) forkOf(r *repo, owner string) *repo {
	return find(s.Repos, func(f *repo) bool { return f.Network == r.Network && strings.EqualFold(f.Owner, owner) })
}

// checkBranches says why p cannot be open against base.
func (p *pull) checkBranches(base string) error {
	switch {
	case p.headRepo == nil || p.headRepo.branch(p.HeadRef).IsZero():
		return invalid("PullRequest", "head", "")
	case p.repo.branch(base).IsZero():
		return invalid("PullRequest", "base", "")
	case slices.ContainsFunc(p.repo.open, func(o *pull) bool {
		return o != p && o.headRepo == p.headRepo && o.HeadRef == p.HeadRef && o.BaseRef == base
	}):
		return invalid("PullRequest", "", fmt.Sprintf("A pull request already exists for %s:%s.", p.headRepo.Owner, p.HeadRef))
	}
	switch diff := p.repo.db.Compare(p.repo.branch(base), p.headRepo.branch(p.HeadRef)); {
	case diff.MergeBase == nil:
		return invalid("PullRequest", "", fmt.Sprintf("The %s branch has no history in common with %s", p.HeadRef, base))
	case len(diff.Ahead) == 0:
		return invalid("PullRequest", "", fmt.Sprintf("No commits between %s and %s", base, p.HeadRef))
	}
	return nil
}

func (s pullService) listPulls(c *call) (any, error) {
	state, head, base := cmp.Or(c.query.Get("state"), "open"), c.query.Get("head"), c.query.Get("base")
	// GitHub ignores a head that does not name its owner.
	owner, branch, byHead := strings.Cut(head, ":")
	pulls := filter(c.faults.allAsSeen(c.repo.Pulls), func(p *pull) bool {
		sameHead := strings.EqualFold(owner, p.headRepo.Owner) && branch == p.HeadRef
		return (state == "all" || state == p.state()) && (base == "" || base == p.BaseRef) && (!byHead || sameHead)
	})
	direction := "desc"
	if c.query.Get("sort") == "updated" {
		direction = "asc"
		slices.SortStableFunc(pulls, byUpdate)
	}
	if cmp.Or(c.query.Get("direction"), direction) == "desc" {
		slices.Reverse(pulls)
	}
	return each(page(c, pulls), s.views.pullView), nil
}

func byUpdate(a, b *pull) int { return a.Updated.Compare(b.Updated) }

func (s pullService) getPull(c *call) (any, error) {
	p := c.pull
	switch accept := c.r.Header.Get("Accept"); {
	case strings.HasSuffix(accept, ".diff"):
		return raw{accept + "; charset=utf-8", []byte(p.repo.db.Unified(p.changes()))}, nil
	case strings.HasSuffix(accept, ".patch"):
		return raw{accept + "; charset=utf-8", []byte(p.repo.db.Mailbox(p.commits()))}, nil
	}
	v := s.views.fullPullView(p)
	v.MergeableState = s.mergeAPI.mergeState(p)
	if p.isOpen() {
		v.Mergeable = new(v.MergeableState != "dirty")
	}
	return v, nil
}

func (s pullService) updatePull(c *call) (any, error) {
	p := c.pull
	in := struct {
		Title, Body, Base, State string
		Draft                    bool
	}{p.Title, p.Body, p.BaseRef, p.state(), p.Draft}
	if err := cmp.Or(s.auth.authorizeOwn(c.who, p.repo, p.Author, roleWrite), c.decode(&in)); err != nil {
		return nil, err
	}
	reopening, retargeting := in.State == "open" && !p.isOpen(), in.Base != p.BaseRef
	err := checkText("Issue", in.Body)
	switch {
	case in.State != "open" && in.State != "closed":
		err = invalid("PullRequest", "state", "")
	case reopening && !p.Merged.IsZero():
		err = invalid("PullRequest", "state", "state cannot be changed. The pull request has been merged.")
	case reopening && !p.repo.db.Contains(p.headRepo.branch(p.HeadRef), p.Head):
		err = invalid("PullRequest", "state", "state cannot be changed. The "+p.HeadRef+" branch was force-pushed, recreated or deleted.")
	case (retargeting || in.Draft != p.Draft) && in.State == "closed":
		err = invalid("PullRequest", "base", "Cannot change the base branch or draft state of a closed pull request.")
	case reopening || retargeting:
		err = cmp.Or(err, p.checkBranches(in.Base))
	}
	if err != nil {
		return nil, err
	}
	s.edit(p, c.who, in.Title, in.Body, in.Base)
	if reopening {
		s.reopen(p, c.who)
	} else if in.State == "closed" && p.isOpen() {
		s.closePull(p, c.who)
	}
	s.setDraft(p, c.who, in.Draft)
	return s.views.fullPullView(p), nil
}

func (s pullService) edit(p *pull, who actor, title, body, base string) {
	if title == p.Title && body == p.Body && base == p.BaseRef {
		return
	}
	s.router.touch(p)
	changes := object{}
	if title != p.Title {
		changes["title"] = object{"from": p.Title}
		s.note(p, who, item{Kind: "renamed", From: p.Title, To: title})
		p.Title = title
	}
	if body != p.Body {
		changes["body"] = object{"from": p.Body}
		p.Body, p.Edited, p.Editor = body, s.now(), who.login
	}
	if base != p.BaseRef {
		changes["base"] = s.setBase(p, who, base, "base_ref_changed")
	}
	s.emitPull(p, who, payload{Action: "edited", Changes: changes})
}

// setBase returns the change as the edited webhook shows it.
func (s pullService) setBase(p *pull, who actor, base, kind string) object {
	s.mergeAPI.dequeue(p, who, "MANUAL")
	change := object{"ref": object{"from": p.BaseRef}, "sha": object{"from": p.Base.String()}}
	s.note(p, who, item{Kind: kind, From: p.BaseRef, To: base})
	s.reviewAPI.dismissStale(p, who, item{Body: "The base branch was changed."})
	p.BaseRef, p.Base = base, p.repo.branch(base)
	return change
}

func (s pullService) setDraft(p *pull, who actor, draft bool) {
	if p.Draft == draft {
		return
	}
	s.router.touch(p)
	kind, action := "ready_for_review", "ready_for_review"
	p.Draft = draft
	if draft {
		kind, action = "convert_to_draft", "converted_to_draft"
		s.mergeAPI.dequeue(p, who, "MANUAL")
	}
	s.note(p, who, item{Kind: kind})
	s.emitPull(p, who, payload{Action: action})
	s.ruleAPI.requestOwners(p, who)
}

func (s pullService) closePull(p *pull, who actor) {
	s.mergeAPI.dequeue(p, who, "MANUAL")
	s.router.touch(p)
	s.finish(p, who)
}

// finish closes p, merged or not, after touch.
func (s pullService) finish(p *pull, who actor) {
	p.Closed = s.now()
	p.repo.open = filter(p.repo.open, (*pull).isOpen)
	s.note(p, who, item{Kind: "closed"})
	s.emitPull(p, who, payload{Action: "closed"})
}

func (s pullService) reopen(p *pull, who actor) {
	s.router.touch(p)
	p.Closed = time.Time{}
	p.setHead()
	p.repo.open = append(p.repo.open, p)
	s.note(p, who, item{Kind: "reopened"})
	s.emitPull(p, who, payload{Action: "reopened"})
}

// synchronize follows a push to p's head branch.
func (s pullService) synchronize(p *pull, who actor) {
	s.mergeAPI.dequeue(p, who, "MANUAL")
	s.router.touch(p)
	before, oldChanges, f := p.Head, p.changes(), s.faults.get()
	p.setHead()
	if !p.repo.db.Contains(p.Head, before) {
		s.note(p, who, item{Kind: "head_ref_force_pushed", Before: before, Commit: p.Head})
		for i, it := range p.Timeline {
			if f.MoveReviewCommits && it.Kind == kindReview && it.State == stateApproved {
				p.Timeline[i].Commit = p.Head
			}
		}
	}
	s.emitPull(p, who, payload{Action: "synchronize", Before: before.String(), After: p.Head.String()})
	if !slices.Equal(oldChanges, p.changes()) {
		s.reviewAPI.dismissStale(p, who, item{Commit: p.Head})
	}
}

func (s pullService) listPullFiles(c *call) (any, error) {
	changes := c.pull.changes()
	return c.repo.fileViews(c.pull.Head, page(c, changes[:min(len(changes), maxPullFiles)])), nil
}

func (s pullService) listPullCommits(c *call) (any, error) {
	commits := c.pull.commits()
	return s.contentAPI.commitViews(c.repo, page(c, commits[:min(len(commits), maxListCommits)])), nil
}

// pullsWith lists the pull requests that hold a commit: on the default branch
// the merged ones, elsewhere the open ones too.
func (r *repo) pullsWith(f *Faults, commit hash) []*pull {
	landed := r.db.Contains(r.branch(r.DefaultBranch), commit)
	return filter(f.allAsSeen(r.Pulls), func(p *pull) bool {
		if p.Merged.IsZero() && (landed || !p.isOpen()) {
			return false
		}
		return (r.db.Contains(p.Head, commit) || r.db.Contains(p.MergeCommit, commit)) && !r.db.Contains(p.Base, commit)
	})
}

func (s pullService) listCommitPulls(c *call) (any, error) {
	commit := c.repo.resolve(c.param("commit_sha"))
	if commit == nil {
		return nil, noCommit(c.param("commit_sha"))
	}
	return each(page(c, c.repo.pullsWith(c.faults, commit.Hash)), s.views.pullView), nil
}

func (s pullService) getMerged(c *call) (any, error) {
	if c.pull.Merged.IsZero() {
		c.status = http.StatusNotFound
	}
	return nil, nil
}
