package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

const queueRefs = heads + "gh-readonly-queue/"

// mergeQueueBot is who builds and merges the groups.
var mergeQueueBot = actor{login: "github-merge-queue[bot]"}

// queueEntry is a pull request in a merge queue. Head, its group's commit, is
// the pull request merged onto Base: the entry ahead, or else the branch.
type queueEntry struct {
	Number     int
	Branch     string
	Base, Head hash
}

func (e queueEntry) ref() string {
	return fmt.Sprintf("%s%s/pr-%d-%s", queueRefs, e.Branch, e.Number, e.Base)
}

func (r *repo) queueFor(branch string) []queueEntry {
	return filter(r.Queue, func(e queueEntry) bool { return e.Branch == branch })
}

// groupBranch is empty for a commit that is not a merge group's.
func (r *repo) groupBranch(commit hash) string {
	if e := find(r.Queue, func(e queueEntry) bool { return e.Head == commit }); e.Number != 0 {
		return strings.TrimPrefix(e.ref(), heads)
	}
	return ""
}

func (p *pull) queued() queueEntry {
	return find(p.repo.Queue, func(e queueEntry) bool { return e.Number == p.Number })
}

func (s mergeService) enqueue(p *pull, who actor) error {
	r, rules := p.repo, p.repo.rulesFor(p.BaseRef)
	_, conflict := p.mergedTree(r.branch(p.BaseRef))
	switch obstacle := s.mergeObstacle(p, rules); {
	case !rules.has(ruleMergeQueue):
		return unprocessable("No merge queue found for branch '%s'", p.BaseRef)
	case p.Draft || conflict != nil:
		return unprocessable("Pull request is not mergeable")
	case obstacle != "":
		return unprocessable("Pull request %s", obstacle)
	case p.queued().Number != 0:
		return unprocessable("Pull request is already in the queue")
	}
	r.Queue = append(r.Queue, queueEntry{Number: p.Number, Branch: p.BaseRef})
	s.pullAPI.emitPull(p, who, payload{Action: "enqueued"})
	s.rebuildQueue(r)
	s.advanceQueue(r)
	return nil
}

// dequeue does nothing to a pull request that is not queued.
func (s mergeService) dequeue(p *pull, who actor, reason string) {
	if e := p.queued(); e.Number != 0 {
		s.leaveQueue(p.repo, e, who, reason)
		s.rebuildQueue(p.repo)
	}
}

func (s mergeService) leaveQueue(r *repo, e queueEntry, who actor, reason string) {
	r.Queue = filter(r.Queue, func(other queueEntry) bool { return other.Number != e.Number })
	if reason == "MERGE" {
		s.destroyGroup(r, e, "merged")
	} else {
		s.destroyGroup(r, e, "dequeued")
	}
	s.pullAPI.emitPull(r.pull(e.Number), who, payload{Action: "dequeued", Reason: reason})
}

func (s mergeService) destroyGroup(r *repo, e queueEntry, reason string) {
	if !e.Head.IsZero() {
		delete(r.Refs, e.ref())
		s.emitGroup(r, e, payload{Action: "destroyed", Reason: reason})
	}
}

func (s mergeService) emitGroup(r *repo, e queueEntry, event payload) {
	event.MergeGroup = object{
		"head_sha": e.Head.String(), "head_ref": e.ref(), "base_sha": e.Base.String(), "base_ref": heads + e.Branch,
		"head_commit": r.simpleCommit(r.db.Commit(e.Head)),
	}
	s.webhooks.emit("merge_group", r, mergeQueueBot.login, event)
}

// rebuildQueue gives a new group to each entry whose base has moved.
func (s mergeService) rebuildQueue(r *repo) {
	tips := map[string]hash{}
	for _, e := range slices.Clone(r.Queue) {
		if tips[e.Branch].IsZero() {
			tips[e.Branch] = r.branch(e.Branch)
		}
		if p, base := r.pull(e.Number), tips[e.Branch]; e.Base != base {
			head, err := s.mergeOnto(p, base, mergeQueueBot.login, mergeRequest{Method: r.rulesFor(e.Branch).queueMethod()})
			if err != nil || !p.isOpen() {
				s.leaveQueue(r, e, mergeQueueBot, "MERGE_CONFLICT")
				continue
			}
			s.destroyGroup(r, e, "invalidated")
			i := slices.Index(r.Queue, e)
			e.Base, e.Head = base, head
			r.Queue[i], r.Refs[e.ref()] = e, head
			s.emitGroup(r, e, payload{Action: "checks_requested"})
		}
		tips[e.Branch] = e.Head
	}
}

// advanceQueue drops the groups whose checks failed, and merges those that
// passed and have reached the front.
func (s mergeService) advanceQueue(r *repo) {
	for i := 0; i < len(r.Queue); i++ {
		e := r.Queue[i]
		obstacle, failed := r.checkObstacle(e.Head, r.rulesFor(e.Branch))
		switch {
		case failed:
			s.dequeue(r.pull(e.Number), mergeQueueBot, "CI_FAILURE")
			i = -1
		case obstacle == "" && e.Base == r.branch(e.Branch):
			s.leaveQueue(r, e, mergeQueueBot, "MERGE")
			s.land(r.pull(e.Number), mergeQueueBot, e.Head, "merge_queue_merge")
			i = -1
		}
	}
}
