package contract

import (
	"slices"
	"strconv"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	rest "github.com/google/go-github/v62/github"

	"specwarrant/internal/github"
	"specwarrant/internal/record/event"
)

var timelineAssumptions = []assumption{
	{name: "updated-at", claim: "GraphQL's updatedAt catches up with a webhook's updated_at.", try: updatedAt},
	{name: "own-comment", claim: "viewerDidAuthor marks the App's own comment, and no other.", try: ownComment},
	{name: "label-ids", claim: "REST and GraphQL give a label's event the same id, and a person's has no App.", try: labelIDs},
	{name: "through-an-app", claim: "A label or a comment made with an App's user token names that App.", try: throughAnApp},
	{name: "deleted-label", claim: "A pull request can be read after one of its labels is deleted.", try: deletedLabel},
	{name: "read-in-parts", claim: "The small calls show a pull request as the one large query does.", try: readInParts},
	{name: "base-dismissal", claim: "A dismissal for a moved merge base can be told from a person's.", try: baseDismissal},
	{name: "private-fork", claim: "A pull request from a private fork can be read.", try: readable("FORK_PR")},
	{name: "copilot", claim: "A pull request that Copilot opened can be read.", try: readable("COPILOT_PR")},
}

// brief is the longest that the App waits for a read where it has no webhook to prove that the read lags.
const brief = 10 * time.Second

func updatedAt(t *trial) {
	p := t.open()
	caughtUp := func(action string) {
		sent := webhook(t, "pull_request", action, func(e *rest.PullRequestEvent) bool {
			return e.GetPullRequest().GetNodeID() == p.nodeID
		}).GetPullRequest().GetUpdatedAt()
		t.want(t.soon(func() bool { return !t.read(p.number).UpdatedAt.Before(sent.Time) }), "it stays behind after %q", action)
	}
	caughtUp("opened")
	t.label(t.asAdmin, p)
	caughtUp("labeled")
	_, _, err := t.asAdmin.PullRequests.Edit(t.ctx, t.owner, t.name, p.number, &rest.PullRequest{Body: new("Edited")})
	t.wrote(err)
	caughtUp("edited")
	t.commit(p.branch, "second.txt")
	caughtUp("synchronize")
}

func command(t *trial, as *rest.Client, p pull) {
	_, _, err := as.Issues.CreateComment(t.ctx, t.owner, t.name, p.number, &rest.IssueComment{Body: new("/specwarrant help")})
	t.wrote(err)
}

// awaitSignal returns the pull request's first signal of a kind.
func awaitSignal(t *trial, p pull, kind event.Kind) (found event.Signal) {
	shown := t.soon(func() bool {
		signals := t.read(p.number).Signals
		i := slices.IndexFunc(signals, func(s event.Signal) bool { return s.Kind == kind })
		if i >= 0 {
			found = signals[i]
		}
		return i >= 0
	})
	t.want(shown, "the timeline shows nothing of the kind %q", kind)
	return found
}

func ownComment(t *trial) {
	p := t.open()
	command(t, t.asAdmin, p)
	id, err := t.gh.PutComment(t.ctx, p.number, 0, "From the contract suite.")
	t.wrote(err)
	t.want(t.soon(func() bool { return t.read(p.number).Comment == id }), "the App does not find its comment")
}

func cameViaApp(t *trial, p pull, kind event.Kind) (viaApp bool) {
	source := awaitSignal(t, p, kind).Source
	t.want(t.soon(func() (known bool) {
		via, err := t.gh.ViaApp(t.ctx, p.number, []string{source})
		t.must(err)
		viaApp, known = via[source]
		return known
	}), "REST does not show %s", source)
	return viaApp
}

func labelIDs(t *trial) {
	p := t.open()
	t.label(t.asAdmin, p)
	t.want(!cameViaApp(t, p, event.Labeled), "the admin's label names an App; is the token an App's?")
}

func throughAnApp(t *trial) {
	as, p := t.person(t.needs("APP_USER_TOKEN")), t.open()
	t.label(as, p)
	command(t, as, p)
	label, comment := cameViaApp(t, p, event.Labeled), cameViaApp(t, p, event.Comment)
	t.want(label && comment, "named on the label: %t, on the comment: %t", label, comment)
}

func deletedLabel(t *trial) {
	p := t.open()
	t.label(t.asAdmin, p)
	command(t, t.asAdmin, p)
	awaitSignal(t, p, event.Labeled)
	_, err := t.asAdmin.Issues.DeleteLabel(t.ctx, t.owner, t.name, t.id)
	t.wrote(err)
	t.wait(afterthought)
	wantReadable(t, p.number)
	awaitSignal(t, p, event.Comment)
}

func wantReadable(t *trial, number int) {
	p, err := t.gh.Pull(t.ctx, number)
	t.want(err == nil, "%v", err)
	t.want(p.Unread == nil, "%v", p.Unread)
	if slices.ContainsFunc(p.Signals, func(s event.Signal) bool { return s.Unordered }) {
		t.note("but only in parts")
	}
}

// readable only reads a pull request that a person has prepared, since the suite can neither make nor remove one of its kind.
func readable(setting string) func(*trial) {
	return func(t *trial) {
		number, err := strconv.Atoi(t.needs(setting))
		t.must(err)
		_, _, err = t.asAdmin.PullRequests.Get(t.ctx, t.owner, t.name, number)
		t.must(err)
		wantReadable(t, number)
	}
}

func approve(t *trial, as *rest.Client, p pull) int64 {
	review, _, err := as.PullRequests.CreateReview(t.ctx, t.owner, t.name, p.number, &rest.PullRequestReviewRequest{Event: new("APPROVE")})
	t.wrote(err)
	return review.GetID()
}

func readInParts(t *trial) {
	reviewer, p := t.person(t.needs("REVIEWER_TOKEN")), t.open()
	t.label(t.asAdmin, p)
	command(t, t.asAdmin, p)
	t.post(p.head, t.id, "success")
	why := &rest.PullRequestReviewDismissalRequest{Message: new("On second thoughts")}
	_, _, err := t.asAdmin.PullRequests.DismissReview(t.ctx, t.owner, t.name, p.number, approve(t, reviewer, p), why)
	t.wrote(err)
	retargeted := &rest.PullRequest{Base: &rest.PullRequestBranch{Ref: new(t.branch("other", t.start))}}
	_, _, err = t.asAdmin.PullRequests.Edit(t.ctx, t.owner, t.name, p.number, retargeted)
	t.wrote(err)
	t.want(!awaitSignal(t, p, event.Dismissed).Automatic, "a person's dismissal reads as GitHub's own")
	var diff string
	same := t.soon(func() bool {
		parts, err := t.gh.PullInParts(t.ctx, p.number)
		t.must(err)
		diff = cmp.Diff(t.read(p.number), parts, cmpopts.EquateErrors(),
			cmpopts.IgnoreFields(github.Pull{}, "StackKnown"), cmpopts.IgnoreFields(event.Signal{}, "Unordered"),
			cmpopts.SortSlices(func(a, b event.Signal) bool { return a.Source < b.Source }))
		return diff == ""
	})
	t.want(same, "-query, +parts: %s", diff)
}

const staleReviewParameters = `{"dismiss_stale_reviews_on_push": true, "required_approving_review_count": 1,
	"require_code_owner_review": false, "require_last_push_approval": false, "required_review_thread_resolution": false}`

func baseDismissal(t *trial) {
	reviewer, lower := t.person(t.needs("REVIEWER_TOKEN")), t.open()
	branch := t.branch("upper", lower.head)
	upper := t.propose(lower.base, branch, t.commit(branch, "second.txt"))
	t.must(t.protect(lower.base, github.Rule{Type: "pull_request", Parameters: []byte(staleReviewParameters)}))
	approve(t, reviewer, upper)
	approve(t, reviewer, lower)
	if !t.soon(func() bool { return t.merges(lower) }) {
		t.end(undecided, "the lower pull request did not merge; are merge commits allowed?")
	}
	dismissed := t.soon(func() bool {
		return slices.ContainsFunc(t.read(upper.number).Signals, func(s event.Signal) bool { return s.Kind == event.Dismissed })
	})
	if !dismissed {
		t.end(notTried, "GitHub dismissed nothing")
	}
	t.want(awaitSignal(t, upper, event.Dismissed).Automatic, "it reads as a person's, and would withdraw the approval")
}
