package contract

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	rest "github.com/google/go-github/v62/github"

	"specwarrant/internal/github"
)

var ruleAssumptions = []assumption{
	{name: "pin-before-run", claim: "A ruleset can pin a check that the App has never posted.", try: pinBeforeRun},
	{name: "newest-run-decides", claim: "A new run in progress hides an older success from a merge.", try: newestRunDecides},
	{name: "newest-run-in-queue", claim: "It hides it from the merge queue too.", try: newestRunInQueue},
	{name: "group-commit", claim: "A queue entry, its webhook and its check suite name the same commit and branch.", try: groupCommit},
	{name: "rerun", claim: "Re-run on a green check reaches the App, and a new run lets the pull request merge.", try: rerun},
	{name: "wide-run-id", claim: "GraphQL gives a run's id whole, though it is above 2^31.", try: wideRunID},
}

// afterthought is how many pauses GitHub gets to act on a check before it is taken not to have.
const afterthought = 20

func pinBeforeRun(t *trial) {
	p := t.open()
	err := t.protect(p.base, t.requiring(t.id))
	t.want(statusOf(err) != http.StatusUnprocessableEntity, "%v", err)
	t.must(err)
	t.want(!t.merges(p), "the pull request merged with no run")
	t.post(p.head, t.id, "success")
	t.want(t.soon(func() bool { return t.merges(p) }), "the App's success did not meet the rule")
}

func newestRunDecides(t *trial) {
	p := t.open()
	t.post(p.head, t.id, "success")
	t.must(t.protect(p.base, t.requiring(t.id)))
	t.wait(afterthought)
	t.post(p.head, t.id, "")
	t.want(!t.merges(p), "the pull request merged on the older success")
	t.post(p.head, t.id, "success")
	t.want(t.soon(func() bool { return t.merges(p) }), "a third run's success did not hide the unfinished one")
}

const queueParameters = `{"merge_method": "MERGE", "grouping_strategy": "ALLGREEN", "check_response_timeout_minutes": 10,
	"max_entries_to_build": 5, "min_entries_to_merge": 1, "max_entries_to_merge": 5, "min_entries_to_merge_wait_minutes": 0}`

const enqueueMutation = `mutation { enqueuePullRequest(input: {pullRequestId: %q}) { clientMutationId } }`

// enqueue puts a new pull request in a queue that requires these checks, and returns its group's commit too.
func enqueue(t *trial, required ...string) (p pull, group string) {
	p = t.open()
	for _, name := range required {
		t.post(p.head, name, "success")
	}
	t.must(t.protect(p.base, t.requiring(required...)))
	err := t.protect(p.base, github.Rule{Type: "merge_queue", Parameters: []byte(queueParameters)})
	if statusOf(err) == http.StatusUnprocessableEntity || statusOf(err) == http.StatusForbidden {
		t.end(notTried, "the repository cannot have a merge queue: %v", err)
	}
	t.must(err)
	// GitHub refuses until it has worked out that the pull request can merge.
	t.soon(func() bool {
		err = t.graph(t.asAdmin, fmt.Sprintf(enqueueMutation, p.nodeID), nil)
		return err == nil
	})
	t.must(err)
	built := t.soon(func() bool {
		queue, err := t.gh.MergeQueue(t.ctx, p.base)
		t.must(err)
		if len(queue) > 0 {
			group = queue[0].Head
		}
		return group != ""
	})
	t.want(built, "the queue shows no entry with a commit")
	return p, group
}

func newestRunInQueue(t *trial) {
	// The second check holds the group until the first has both its runs.
	second := t.id + "-second"
	p, group := enqueue(t, t.id, second)
	t.post(group, t.id, "success")
	t.post(group, t.id, "")
	t.post(group, second, "success")
	t.wait(3 * afterthought)
	t.want(t.read(p.number).State != "merged", "the group merged on the older success")
	t.post(group, t.id, "success")
	t.want(t.soon(func() bool { return t.read(p.number).State == "merged" }), "a third run's success did not merge the group")
}

func groupCommit(t *trial) {
	p, group := enqueue(t, t.id)
	sent := webhook(t, "merge_group", "checks_requested", func(e *rest.MergeGroupEvent) bool {
		return strings.HasSuffix(e.GetMergeGroup().GetBaseRef(), p.base)
	}).GetMergeGroup()
	t.want(sent.GetHeadSHA() == group, "the webhook has %s, and the entry %s", sent.GetHeadSHA(), group)
	branch := suiteOf(t, t.post(group, t.id, "")).GetHeadBranch()
	read, ok := github.GroupOn(branch)
	t.want(ok && read.Base == p.base, "the check suite's branch is %q", branch)
}

func suiteOf(t *trial, id int64) *rest.CheckSuite {
	run, _, err := t.asBot.Checks.GetCheckRun(t.ctx, t.owner, t.name, id)
	t.must(err)
	suite, _, err := t.asBot.Checks.GetCheckSuite(t.ctx, t.owner, t.name, run.GetCheckSuite().GetID())
	t.must(err)
	return suite
}

func rerun(t *trial) {
	p := t.open()
	id := t.post(p.head, t.id, "success")
	t.must(t.protect(p.base, t.requiring(t.id)))
	_, err := t.asBot.Checks.ReRequestCheckRun(t.ctx, t.owner, t.name, id)
	t.wrote(err)
	webhook(t, "check_run", "rerequested", func(e *rest.CheckRunEvent) bool { return e.GetCheckRun().GetID() == id })
	t.note("meanwhile the suite was %s", suiteOf(t, id).GetStatus())
	t.post(p.head, t.id, "success")
	t.want(t.soon(func() bool { return t.merges(p) }), "the pull request stayed blocked")
}

func wideRunID(t *trial) {
	head := t.commit(t.branch("head", t.start), "first.txt")
	id := t.post(head, t.id, "success")
	if id <= math.MaxInt32 {
		t.end(notTried, "ids here have only reached %d", id)
	}
	var err error
	shown := t.soon(func() bool {
		var runs []github.Run
		runs, err = t.gh.Runs(t.ctx, head)
		return slices.ContainsFunc(runs, func(r github.Run) bool { return r.ID == id })
	})
	t.want(shown, "run %d is not shown; error: %v", id, err)
}

var writeLimit = assumption{
	name: "runs-count-as-writes", claim: "Check runs count towards the 500 writes of an hour.",
	try: func(t *trial) {
		t.needs("SPEND_WRITES")
		head := t.commit(t.branch("head", t.start), "first.txt")
		// The App's own client would hold back before GitHub does. The pauses keep under the limit for a minute.
		for n := range 520 {
			_, _, err := t.asBot.Checks.CreateCheckRun(t.ctx, t.owner, t.name, rest.CreateCheckRunOptions{
				Name: t.id, HeadSHA: head, Conclusion: new("neutral"),
			})
			if _, limited := errors.AsType[*rest.AbuseRateLimitError](err); limited || statusOf(err) == http.StatusTooManyRequests {
				t.note("refused after %d", n)
				return
			}
			t.wrote(err)
		}
		t.want(false, "520 runs were taken, so the App saves writes that it need not")
	},
}
