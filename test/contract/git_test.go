package contract

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	rest "github.com/google/go-github/v62/github"

	"specwarrant/internal/github"
	"specwarrant/internal/record/event"
)

var gitAssumptions = []assumption{
	{name: "queries", claim: "This GitHub's schema has all that the App's queries and its commit ask for.", try: queries},
	{name: "activity-lag", claim: "The activity log shows a push, and who made it, within ten seconds.", try: activityLag},
	{name: "later-page", claim: "A comparison's later page has the merge base and the count, and no files.", try: laterPage},
	{name: "viewer", claim: "GraphQL's viewer is the App's bot account.", try: viewer},
	{name: "organization-event", claim: "An App with members: read can subscribe to the organization event.", try: organizationEvent},
}

func queries(t *trial) {
	p := t.open()
	added := []github.File{{Path: t.id + "/app.txt", Data: []byte("App\n")}}
	head, err := t.gh.Commit(t.ctx, p.branch, p.head, "Add a file as the App", "", added)
	t.want(err == nil, "%v", err)
	wantReadable(t, p.number)
	_, err = t.gh.OpenPulls(t.ctx)
	t.want(err == nil, "%v", err)
	_, err = t.gh.MergeQueue(t.ctx, p.base)
	t.want(err == nil, "%v", err)
	_, err = t.gh.Runs(t.ctx, p.head)
	t.want(err == nil, "%v", err)
	files, err := t.gh.Tree(t.ctx, head)
	t.must(err)
	id := files.Blob(t.id + "/first.txt")
	blobs, err := t.gh.Blobs(t.ctx, []string{id})
	t.want(string(blobs[id].Data) == "first.txt\n", "a file reads as %q; error: %v", blobs[id].Data, err)
}

func activityLag(t *trial) {
	admin, _, err := t.asAdmin.Users.Get(t.ctx, "")
	t.must(err)
	branch := t.branch("head", t.start)
	start := time.Now()
	head := t.commit(branch, "first.txt")
	shown := t.within(brief, func() bool {
		pushes, err := t.gh.Activity(t.ctx, t.repo, branch)
		t.must(err)
		return slices.ContainsFunc(pushes, func(p event.Push) bool { return p.After == head && p.By.ID == admin.GetID() })
	})
	t.want(shown, "it is not there after %s", brief)
	t.note("seen after %s", time.Since(start).Round(100*time.Millisecond))
}

func laterPage(t *trial) {
	branch := t.branch("head", t.start)
	first, second := t.commit(branch, "first.txt"), t.commit(branch, "second.txt")
	// With one commit, the second page is past the end.
	for total, head := range []string{t.start, first, second} {
		var page rest.CommitsComparison
		path := fmt.Sprintf("repos/%s/compare/%s...%s?per_page=1&page=2", t.repo, t.start, head)
		err := send(t.ctx, t.asBot, http.MethodGet, path, nil, &page)
		t.want(err == nil, "%v", err)
		t.want(page.GetMergeBaseCommit().GetSHA() == t.start && page.GetTotalCommits() == total && len(page.Files) == 0,
			"of %d commits it counts %d, with %d files", total, page.GetTotalCommits(), len(page.Files))
		t.want(head != second || len(page.Commits) == 1 && page.Commits[0].GetSHA() == second, "the commits are not oldest first")
	}
}

func viewer(t *trial) {
	app, err := t.product.Identity(t.ctx)
	t.must(err)
	bot, _, err := t.asBot.Users.Get(t.ctx, app.Slug+"[bot]")
	t.must(err)
	var data struct{ Viewer struct{ DatabaseID int64 } }
	err = t.graph(t.asBot, `{ viewer { databaseId } }`, &data)
	t.want(data.Viewer.DatabaseID == bot.GetID(), "it is %d, and the bot %d; error: %v", data.Viewer.DatabaseID, bot.GetID(), err)
}

func organizationEvent(t *trial) {
	installations, err := t.product.Installations(t.ctx, t.repo)
	t.must(err)
	for _, in := range installations {
		if level := in.Permissions["members"]; level != "read" {
			t.end(notTried, "the installation's access to members is %q", level)
		}
		t.want(slices.Contains(in.Events, "organization"), "the installation has only %v", in.Events)
	}
}
