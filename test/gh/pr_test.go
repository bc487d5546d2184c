package gh_test

import (
	"testing"

	"specwarrant/internal/sandbox/user"
)

func TestFromCreateToMerge(t *testing.T) {
	agent := start(t)
	owner, url := agent.as("owner"), agent.box.URL()+"/acme/shop/pull/1"
	agent.push("greeting", `mkdir -p specs/greeting
		printf '# Greeting\n\n## Acceptance criteria\n\n- The API greets a customer by name\n' > specs/greeting/spec.md`)
	agent.run("gh pr create --title 'Greet customers' --body 'The spec comes first.'", url)
	agent.exits(1, "gh pr create --fill", "already exists")
	agent.run("gh pr list", "1\tGreet customers\tgreeting\tOPEN")
	agent.run("gh pr view", "title:\tGreet customers", "state:\tOPEN", "leads (Requested)", "additions:\t5", "The spec comes first.")
	agent.run("gh pr diff", "+++ b/specs/greeting/spec.md\n@@ -0,0 +1,5 @@\n+# Greeting\n")
	agent.exits(1, "gh pr checks --required", "specwarrant\tfail")
	agent.exits(1, "gh pr merge --squash", "the base branch policy prohibits the merge")
	owner.exits(1, "gh pr merge --squash --admin", `Required status check "specwarrant" is failing`)
	agent.exits(1, "gh pr merge --squash --auto", "Auto merge is not allowed")

	agent.run("gh pr comment --body 'Please look'", url+"#issuecomment-")
	agent.run("gh pr comment --edit-last --body 'Please read it'")
	owner.run("gh pr view --comments "+url, "author:\tagent", "edited:\ttrue", "Please read it")
	agent.exits(1, "gh pr review --approve", "Can not approve your own pull request")
	owner.run("gh pr review --request-changes --body 'Not yet'")
	owner.run("gh pr review --approve")
	agent.sees("reviews,latestReviews", `[.reviews, .latestReviews | map(.state)]`, `[["CHANGES_REQUESTED","APPROVED"],["APPROVED"]]`)
	agent.run("gh pr checks", "specwarrant\tpass")
	agent.sees("mergeable,mergeStateStatus", ".mergeable + .mergeStateStatus", "MERGEABLECLEAN")

	agent.as("outsider").exits(1, "gh pr merge --squash", "mergePullRequest")
	owner.exits(1, "gh pr merge --squash --match-head-commit $(git rev-parse main)", "Head branch was modified")
	owner.run("gh pr merge --squash --subject 'Specify the greeting' --delete-branch")
	owner.sees("state,mergedBy", ".state + .mergedBy.login", "MERGEDowner")
	owner.run("git log -1 --format=%s main && cat specs/greeting/spec.md", "Specify the greeting\n# Greeting")
	owner.exits(2, "git ls-remote --exit-code origin greeting")
	owner.run("gh pr list --state merged", "Greet customers")
	owner.run("gh pr list --json number", "[]")
}

func TestEditing(t *testing.T) {
	agent := start(t)
	agent.run("gh api repos/acme/shop/labels -f name=bug && gh api repos/acme/shop/labels -f name=docs")
	agent.push("notes", "echo note > notes.txt")
	agent.run("gh pr create --fill --draft --label bug --reviewer dev,acme/api")
	const fields = "title,body,isDraft,labels,reviewRequests"
	const summary = `[.title, .body, .isDraft, .labels[].name, (.reviewRequests[] | .login // .name)]`
	agent.sees(fields, summary, `["Do the work","Why\n",true,"bug","dev","api"]`)
	agent.run("gh pr edit --title Notes --body Because --add-label docs --remove-label bug")
	agent.run("gh pr edit --add-reviewer api-owner --remove-reviewer dev,acme/api")
	agent.run("gh pr ready")
	agent.sees(fields, summary, `["Notes","Because",false,"docs","api-owner","leads"]`)
	agent.sees("commits", `.commits[] | [.messageHeadline, .messageBody, .authors[].name]`, `["Do the work","Why","agent"]`)
	agent.as("outsider").exits(1, "gh pr edit --title Mine", "Must have write access")
	agent.exits(1, "gh pr edit --add-assignee dev", "no assignees")

	agent.run("git push origin main:release && gh pr edit --base release && gh pr close 1")
	agent.sees("state,closed,baseRefName", "[.state, .closed, .baseRefName]", `["CLOSED",true,"release"]`)
	agent.run("gh pr reopen 1 && gh pr list --base release", "Notes\tnotes\tOPEN")
	agent.exits(1, "gh pr view 9", "Could not resolve to a PullRequest with the number of 9")
}

func TestFindingPullRequests(t *testing.T) {
	agent := start(t)
	dev := agent.as("dev")
	agent.run("gh api repos/acme/shop/labels -f name='good idea'")
	agent.push("first", "echo 1 > one")
	agent.run("gh pr create --title Apples --body Red --label 'good idea'")
	dev.push("second", "echo 2 > two")
	dev.run("gh pr create --title Pears --body Green --draft")
	for flags, want := range map[string]string{
		"": "[2,1]", "--label 'good idea'": "[1]", "--author @me": "[2]", "--app agent": "[1]", "--draft": "[2]",
		"--search green": "[2]", "--search=-author:dev": "[1]", "--author dev --state closed": "[]", "--head first": "[1]",
	} {
		dev.run("gh pr list --json number --jq 'map(.number)' "+flags, want)
	}
	dev.exits(1, "gh pr list --assignee dev", "cannot search by assignee:dev")
	agent.as("owner").run("gh pr status", "Current branch\n  #2  Pears", "You have no open pull requests", "from you\n  #1  Apples")
}

func TestGitAppliesTheDiff(t *testing.T) {
	agent := start(t)
	agent.push("before", "seq 20 > moved; seq 30 50 > edited; echo gone > gone; echo run > script")
	agent.push("after", `mv moved 'new name'; echo 21 >> 'new name'; printf 'no newline' >> edited; rm gone; chmod +x script
		: > empty; echo odd > 'a"é'`)
	agent.run("gh pr create --fill --base before")
	agent.sees("files", `.files | map(.changeType)`, `["ADDED","MODIFIED","ADDED","DELETED","RENAMED","CHANGED"]`)
	agent.run("git switch --detach before && gh pr diff 1 | git apply --index && git diff --exit-code after")
	agent.run("git reset --hard && gh pr diff 1 --patch | git am && git diff --exit-code after && git log -1 --format=%B",
		"Do the work\n\nWhy")
}

func TestRequiredReviewsAndTheMergeQueue(t *testing.T) {
	agent := start(t)
	owner := agent.as("owner")
	admin := user.New(agent.box.URL(), "owner")
	must(t, admin.RequireMergeQueue(t.Context()))
	must(t, admin.Do(t.Context(), "PUT", "branches/main/protection", []byte(`{"required_status_checks": null, "enforce_admins": true,
		"required_pull_request_reviews": {"required_approving_review_count": 1}, "restrictions": null}`), nil))
	agent.push("readme", "echo More >> README.md")
	agent.run("gh pr create --fill")
	agent.sees("reviewDecision", ".reviewDecision", "REVIEW_REQUIRED")
	owner.run("gh pr review --request-changes --body No")
	agent.sees("reviewDecision", ".reviewDecision", "CHANGES_REQUESTED")
	owner.run("gh pr review --approve")
	agent.sees("reviewDecision", ".reviewDecision", "APPROVED")
	owner.run("gh pr merge")
	agent.sees("state,mergedBy", ".state + .mergedBy.login", "MERGEDapp/github-merge-queue")
}
