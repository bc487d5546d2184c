package sandbox

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"specwarrant/internal/sandbox/gitdb"
)

type mergeRequest struct {
	SHA     string
	Title   string `json:"commit_title"`
	Message string `json:"commit_message"`
	Method  string `json:"merge_method"`
}

func (s mergeService) mergePull(c *call) (any, error) {
	var in mergeRequest
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	p, r := c.pull, c.repo
	switch {
	case !slices.Contains([]string{"", "merge", "squash", "rebase"}, in.Method):
		return nil, invalidRequest(`%s is not a member of ["merge", "squash", "rebase"].`, in.Method)
	case !p.isOpen():
		return nil, fail(http.StatusMethodNotAllowed, "Pull Request is not mergeable")
	case in.SHA != "" && in.SHA != p.Head.String():
		return nil, fail(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	case p.Draft:
		return nil, fail(http.StatusMethodNotAllowed, "Pull Request is still a draft")
	}
	rules := s.ruleAPI.binding(c.who, r, p.finalBase(), true)
	obstacle := s.mergeObstacle(p, rules)
	if rules.has(ruleMergeQueue) {
		obstacle = "Changes must be made through the merge queue"
	}
	if obstacle != "" {
		return nil, fail(http.StatusMethodNotAllowed, "Repository rule violations found\n\n%s\n\n", obstacle)
	}
	merged, err := s.mergeOnto(p, r.branch(p.BaseRef), c.who.login, in)
	if err != nil {
		return nil, fail(http.StatusMethodNotAllowed, "Pull Request has merge conflicts")
	}
	s.land(p, c.who, merged, "pr_merge")
	return object{"sha": merged.String(), "merged": true, "message": "Pull Request successfully merged"}, nil
}

// land moves p's base branch to the commit that merges p.
func (s mergeService) land(p *pull, who actor, merged hash, activity string) {
	s.markMerged(p, who, p.repo.branch(p.BaseRef), merged)
	s.refAPI.moveRef(who, refUpdate{repo: p.repo, ref: heads + p.BaseRef, to: merged, activity: activity})
}

func (s mergeService) markMerged(p *pull, who actor, base, merged hash) {
	s.router.touch(p)
	p.Base, p.MergeCommit, p.Merged, p.MergedBy = base, merged, s.now(), who.login
	s.pullAPI.note(p, who, item{Kind: "merged", Commit: merged})
	s.pullAPI.finish(p, who)
}

func (p *pull) mergedTree(onto hash) (hash, error) {
	db := p.repo.db
	base := db.Compare(onto, p.Head).MergeBase
	if base == nil {
		return hash{}, gitdb.ErrConflict
	}
	return db.Merge(base.Tree, db.Commit(onto).Tree, db.Commit(p.Head).Tree)
}

// mergeOnto makes the commits of a merge, and moves no ref.
func (s mergeService) mergeOnto(p *pull, onto hash, login string, in mergeRequest) (hash, error) {
	db := p.repo.db
	tree, err := p.mergedTree(onto)
	if err != nil {
		return hash{}, err
	}
	if in.Method == "rebase" {
		return s.rebase(p, onto, tree, login)
	}
	commit := gitdb.Commit{
		Tree: tree, Parents: []hash{onto, p.Head}, Author: s.contentAPI.signature(login), Committer: s.contentAPI.webFlow(),
	}
	title, body := fmt.Sprintf("Merge pull request #%d from %s/%s", p.Number, p.headRepo.Owner, p.HeadRef), p.Title
	if in.Method == "squash" {
		commit.Parents, commit.Author = []hash{onto}, s.contentAPI.signature(p.Author)
		messages := each(p.commits(), func(c *gitdb.Commit) string { return "* " + strings.TrimSpace(c.Message) })
		title, body = fmt.Sprintf("%s (#%d)", p.Title, p.Number), strings.Join(messages, "\n\n")
	}
	commit.Message = cmp.Or(in.Title, title) + "\n\n" + cmp.Or(in.Message, body)
	return db.PutCommit(commit), nil
}

// rebase fails unless it gives the tree that a merge would. GitHub calls any other rebase unsafe, and refuses it.
func (s mergeService) rebase(p *pull, onto, merged hash, login string) (hash, error) {
	db := p.repo.db
	for _, c := range db.Compare(onto, p.Head).Ahead {
		if len(c.Parents) > 1 {
			continue
		}
		tree, err := db.Merge(db.ParentTree(c), db.Commit(onto).Tree, c.Tree)
		if err != nil {
			return hash{}, err
		}
		onto = db.PutCommit(gitdb.Commit{
			Tree: tree, Parents: []hash{onto}, Author: c.Author, Committer: s.contentAPI.signature(login), Message: c.Message,
		})
	}
	if db.Commit(onto).Tree != merged {
		return hash{}, gitdb.ErrConflict
	}
	return onto, nil
}

// mergeObstacle names the first rule that p does not meet, if any.
func (s mergeService) mergeObstacle(p *pull, rules rules) string {
	if obstacle, _ := p.repo.checkObstacle(p.Head, rules); obstacle != "" {
		return obstacle
	}
	for _, rule := range rules {
		switch {
		case rule.Type == "update":
			return "Cannot update this protected ref."
		case rule.Settings.Strict && !p.repo.db.Contains(p.Head, p.repo.branch(p.BaseRef)):
			return "The head branch is not up to date with the base branch."
		case rule.Settings.Approvals > s.verdicts(p, stateApproved):
			return fmt.Sprintf("At least %d approving review is required by reviewers with write access.", rule.Settings.Approvals)
		}
	}
	return ""
}

// mergeState is REST's mergeable_state.
func (s mergeService) mergeState(p *pull) string {
	if !p.isOpen() {
		return "unknown"
	}
	switch _, err := p.mergedTree(p.repo.branch(p.BaseRef)); {
	case err != nil:
		return "dirty"
	case p.Draft:
		return "draft"
	case s.mergeObstacle(p, p.repo.rulesFor(p.finalBase())) != "":
		return "blocked"
	}
	return "clean"
}

func (run *checkRun) answers(required requiredCheck) bool {
	return run.Name == required.Context && cmp.Or(required.App, run.suite.AppID) == run.suite.AppID
}

// checkObstacle names a required check that is not passing on commit, and
// says whether one has failed outright.
func (r *repo) checkObstacle(commit hash, rules rules) (obstacle string, failed bool) {
	for _, rule := range rules {
		for _, required := range rule.Settings.Checks {
			runs := filter(r.runsOn(commit, true), func(run *checkRun) bool { return run.answers(required) })
			switch {
			case len(runs) == 0 || runs[0].suite.Rerequested:
				obstacle = fmt.Sprintf("Required status check %q is expected.", required.Context)
			case runs[0].Status != statusCompleted:
				obstacle = fmt.Sprintf("Required status check %q is in progress.", required.Context)
			case !runs[0].passes():
				return fmt.Sprintf("Required status check %q is failing.", required.Context), true
			}
		}
	}
	return obstacle, false
}

// verdicts counts the writers whose latest verdict is state.
func (s mergeService) verdicts(p *pull, state string) int {
	writers := map[string]bool{}
	for _, review := range p.items(kindReview) {
		if review.State == state && s.auth.role(p.repo, review.Actor) >= roleWrite {
			writers[review.Actor] = true
		} else if review.State != stateCommented && review.State != statePending {
			delete(writers, review.Actor)
		}
	}
	return len(writers)
}
