package github

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestGraphQLReplies(t *testing.T) {
	const data, pull = `"data": {"repository": {}}`, `"repository", "pullRequest", `
	fault := func(kind, path string) string {
		return fmt.Sprintf(`{%s, "errors": [{"type": %q, "path": [%s]}]}`, data, kind, path)
	}
	for name, tc := range map[string]struct {
		reply answer
		want  string
	}{
		"data":                      {answer{body: "{" + data + "}"}, "none"},
		"no .github repository":     {answer{body: fault("NOT_FOUND", `"floor"`)}, "none"},
		"an unreadable floor":       {answer{body: fault("FORBIDDEN", `"floor"`)}, "other"},
		"a missing repository":      {answer{body: fault("NOT_FOUND", `"repository"`)}, "not found"},
		"a missing pull request":    {answer{body: fault("NOT_FOUND", `"repository", "pullRequest"`)}, "not found"},
		"something missing deeper":  {answer{body: fault("NOT_FOUND", `"repository", "pullRequest", "commits", 0`)}, "other"},
		"a hidden reviewer":         {answer{body: fault("FORBIDDEN", pull+`"reviewRequests", "nodes", 0, "requestedReviewer"`)}, "none"},
		"a null timeline item":      {answer{body: fault("NOT_FOUND", pull+`"timelineItems", "nodes", 3`)}, "none"},
		"a hidden review's author":  {answer{body: fault("FORBIDDEN", pull+`"timelineItems", "nodes", 3, "author"`)}, "other"},
		"a foreign pull request":    {answer{body: fault("FORBIDDEN", `"associatedPullRequests", "nodes", 0`)}, "none"},
		"a pull request that fails": {answer{body: fault("INTERNAL", `"associatedPullRequests", "nodes", 0`)}, "other"},
		"a limit in a spare field":  {answer{body: fault("RATE_LIMITED", pull+`"editor"`)}, "rate limited"},
		"a limit with no type":      {answer{body: `{"errors": [{"message": "Over a secondary rate limit"}]}`}, "rate limited"},
		"a rate limit":              {answer{body: fault("RATE_LIMITED", "")}, "rate limited"},
		"no data":                   {answer{body: `{"data": null}`}, "incomplete"},
		"an empty body":             {answer{}, "incomplete"},
		"a null repository":         {answer{body: `{"data": {"repository": null}}`}, "incomplete"},
		"a body that is cut short":  {answer{body: `{"data": {"repos`}, "other"},
		"no GraphQL API":            {failure(404, "Not Found"), "other"},
	} {
		t.Run(name, func(t *testing.T) {
			repo, _ := stubbed(t, map[string][]answer{graphRoute: {tc.reply}})
			if _, err := repo.MergeQueue(t.Context(), "main"); kindOf(err) != tc.want {
				t.Errorf("got %s (%v), want %s", kindOf(err), err, tc.want)
			}
		})
	}
}

func TestAConnectionIsReadWholeOrNotAtAll(t *testing.T) {
	page := func(more bool, nodes string) answer {
		entries := fmt.Sprintf(`{"pageInfo": {"hasNextPage": %t, "endCursor": "c"}, "nodes": %s}`, more, nodes)
		return answer{body: `{"data": {"repository": {"mergeQueue": {"entries": ` + entries + `}}}}`}
	}
	first := page(true, `[{"position": 2, "pullRequest": {"number": 7}}]`)
	for name, tc := range map[string]struct {
		next  answer
		want  []QueueEntry
		fails string
	}{
		"two pages": {
			next: page(false, `[{"position": 1, "pullRequest": {"number": 9}}]`),
			want: []QueueEntry{{Position: 1, PR: 9}, {Position: 2, PR: 7}}, fails: "none",
		},
		"a page that fails":    {next: failure(502, "Bad Gateway"), fails: "other"},
		"a page with no nodes": {next: page(false, "null"), fails: "incomplete"},
		"a null node":          {next: page(false, "[null]"), fails: "incomplete"},
		"pages with no end":    {next: first, fails: "other"},
	} {
		t.Run(name, func(t *testing.T) {
			repo, _ := stubbed(t, map[string][]answer{graphRoute: {first, tc.next}})
			got, err := repo.MergeQueue(t.Context(), "main")
			if diff := cmp.Diff(tc.want, got); diff != "" || kindOf(err) != tc.fails {
				t.Errorf("error %v, want %s; -want, +got:\n%s", err, tc.fails, diff)
			}
		})
	}
}

func TestFailuresOfACommit(t *testing.T) {
	for body, want := range map[string]string{
		`{"data": {"createCommitOnBranch": {"commit": {"oid": "a"}}}}`:  "none",
		`{"data": {"createCommitOnBranch": null}}`:                      "incomplete",
		`{"errors": [{"type": "STALE_DATA"}]}`:                          "head moved",
		`{"errors": [{"type": "FORBIDDEN"}]}`:                           "refused",
		`{"errors": [{"type": "REPOSITORY_RULE_VIOLATION"}]}`:           "refused",
		`{"errors": [{"message": "Repository rule violations found"}]}`: "refused",
		`{"errors": [{"type": "BRANCH_PROTECTION_RULE_VIOLATION"}]}`:    "refused",
		`{"errors": [{"type": "INTERNAL"}]}`:                            "other",
	} {
		repo, _ := stubbed(t, map[string][]answer{graphRoute: {{body: body}}})
		if _, err := repo.Commit(t.Context(), "work", id("a"), "Approve", "", nil); kindOf(err) != want {
			t.Errorf("%s gives %s (%v), want %s", body, kindOf(err), err, want)
		}
	}
}

func TestABlobMustHashToItsID(t *testing.T) {
	const sha = "ce013625030ba8dba906f756967f9e9ca394464a" // Git's id of "hello\n".
	for name, tc := range map[string]struct{ node, raw, want, fails string }{
		"whole text":       {node: `{"byteSize": 6, "text": "hello\n"}`, want: "hello\n", fails: "none"},
		"text that is cut": {node: `{"byteSize": 6, "text": "hel"}`, raw: "hello\n", want: "hello\n", fails: "none"},
		"other content":    {node: `{"byteSize": 6, "text": null}`, raw: "hullo\n", fails: "other"},
		"no such blob":     {node: `null`, fails: "not found"},
	} {
		repo, _ := stubbed(t, map[string][]answer{
			graphRoute:                      {{body: `{"data": {"repository": {"b0": ` + tc.node + `}}}`}},
			repoRoute + "/git/blobs/" + sha: {{body: tc.raw}},
		})
		blobs, err := repo.Blobs(t.Context(), []string{sha})
		if got := string(blobs[sha].Data); got != tc.want || kindOf(err) != tc.fails {
			t.Errorf("%s: got %q and %v, want %q and %s", name, got, err, tc.want, tc.fails)
		}
		if repo.Cached(sha) != (err == nil) {
			t.Errorf("%s: cached is %t after error %v", name, repo.Cached(sha), err)
		}
	}
}
