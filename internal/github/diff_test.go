package github

import (
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/change/tree"
)

// gitTree has real git build a tree of files, each given as "MODE DIGIT PATH". It returns the tree's id and its listing.
func gitTree(t *testing.T, files []string) (string, treeListing) {
	t.Helper()
	dir := t.TempDir()
	git := func(stdin string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), t.Output()
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(out))
	}
	var index strings.Builder
	for _, file := range files {
		f := strings.Fields(file)
		index.WriteString(f[0] + " " + id(f[1]) + "\t" + f[2] + "\n")
	}
	git("", "init", "-q", "--object-format=sha1")
	git(index.String(), "update-index", "--index-info")
	sha := git("", "write-tree", "--missing-ok")
	listing := treeListing{Tree: []tree.Item{}}
	for line := range strings.Lines(git("", "ls-tree", "-r", "-t", sha)) {
		f := strings.Fields(line)
		listing.Tree = append(listing.Tree, tree.Item{Mode: f[0], SHA: f[2], Path: f[3]})
	}
	return sha, listing
}

func jsonAnswer[T any](t *testing.T, body T) []answer {
	t.Helper()
	data, err := json.Marshal(body)
	if err != nil {
		t.Fatal(err)
	}
	return []answer{{body: string(data)}}
}

func TestDiffBelievesOnlyAListThatGivesTheHeadsTree(t *testing.T) {
	const readme, script, code = "100644 1 lib.md", "100755 2 run.sh", "100644 3 lib/a.go"
	baseCommit, headCommit := id("b"), id("c")
	_, base := gitTree(t, []string{readme, script, code})
	listed := func(status, path, digit string) compareFile {
		return compareFile{Status: status, Filename: path, SHA: id(digit)}
	}
	renamed := compareFile{Status: "renamed", Previous: "lib/a.go", Filename: "lib/b.go", SHA: id("3")}
	edited := tree.Change{Path: "lib/a.go", Base: id("3"), Head: id("4")}

	for name, tc := range map[string]struct {
		head     []string
		listed   []compareFile
		believed bool
		want     []tree.Change
	}{
		"an edit": {
			head: []string{readme, script, "100644 4 lib/a.go"}, listed: []compareFile{listed("modified", "lib/a.go", "4")},
			believed: true, want: []tree.Change{edited},
		},
		"an edit of an executable": {
			head: []string{readme, "100755 4 run.sh", code}, listed: []compareFile{listed("modified", "run.sh", "4")},
			believed: true, want: []tree.Change{{Path: "run.sh", Base: id("2"), Head: id("4"), BaseMode: "100755", HeadMode: "100755"}},
		},
		"a removal that empties a folder": {
			head: []string{readme, script}, listed: []compareFile{listed("removed", "lib/a.go", "3")},
			believed: true, want: []tree.Change{{Path: "lib/a.go", Base: id("3")}},
		},
		"a rename whose old path is taken again": {
			head:     []string{readme, script, "100644 4 lib/a.go", "100644 3 lib/b.go"},
			listed:   []compareFile{listed("added", "lib/a.go", "4"), renamed},
			believed: true, want: []tree.Change{edited, {Path: "lib/b.go", Head: id("3")}},
		},
		"a list that is cut short": {
			head:   []string{readme, script, "100644 4 lib/a.go", "100644 5 z.go"},
			listed: []compareFile{listed("modified", "lib/a.go", "4")},
			want:   []tree.Change{edited, {Path: "z.go", Head: id("5")}},
		},
		"a list with the wrong content": {
			head: []string{readme, script, "100644 4 lib/a.go"}, listed: []compareFile{listed("modified", "lib/a.go", "5")},
			want: []tree.Change{edited},
		},
		"a change of mode alone": {
			head: []string{readme, script, "100755 3 lib/a.go"}, listed: []compareFile{listed("changed", "lib/a.go", "3")},
			want: []tree.Change{{Path: "lib/a.go", Base: id("3"), Head: id("3"), HeadMode: "100755"}},
		},
		"a new submodule": {
			head: []string{readme, script, code, "160000 6 vendor"}, listed: []compareFile{listed("added", "vendor", "6")},
			want: []tree.Change{{Path: "vendor", Head: id("6"), HeadMode: tree.ModeSubmodule, Submodule: true}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			treeID, head := gitTree(t, tc.head)
			from, to := compareCommit{SHA: baseCommit}, compareCommit{SHA: headCommit}
			to.Commit.Tree.SHA = treeID
			compareRoute, headRoute := repoRoute+"/compare/main..."+headCommit, repoRoute+"/git/trees/"+headCommit
			repo, server := stubbed(t, map[string][]answer{
				compareRoute: jsonAnswer(t, compareReply{
					BaseCommit: from, MergeBaseCommit: from, TotalCommits: 1, Commits: []compareCommit{to}, Files: tc.listed,
				}),
				repoRoute + "/git/trees/" + baseCommit: jsonAnswer(t, base),
				headRoute:                              jsonAnswer(t, head),
			})
			for range 2 {
				got, _, err := repo.Diff(t.Context(), "main", baseCommit, headCommit)
				if diff := cmp.Diff(tc.want, got.Files); err != nil || diff != "" {
					t.Errorf("error %v; -want, +got:\n%s", err, diff)
				}
			}
			if believed := server.count(headRoute) == 0; believed != tc.believed {
				t.Errorf("the list is believed: %t, want %t", believed, tc.believed)
			}
			if n := server.count(compareRoute); n != 1 {
				t.Errorf("two reads of one comparison take %d calls", n)
			}
		})
	}
}

func TestDiffFailsOnAPartialReply(t *testing.T) {
	from := compareCommit{SHA: id("b")}
	whole := compareReply{BaseCommit: from, MergeBaseCommit: from}
	for name, tc := range map[string]struct {
		commits int
		reply   compareReply
		tree    string
		want    error
	}{
		"no merge base":          {reply: compareReply{BaseCommit: from}, tree: `{"tree": []}`, want: errIncomplete},
		"no tree listing":        {reply: whole, tree: `{}`, want: errIncomplete},
		"a commit left out":      {reply: whole, commits: 1, tree: `{"tree": []}`, want: errIncomplete},
		"more commits than fit":  {reply: whole, commits: 100*maxPages + 1, tree: `{"tree": []}`, want: errTooLong},
		"a head with no listing": {reply: whole, tree: `{"tree": []}`, want: ErrNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			tc.reply.TotalCommits = tc.commits
			repo, _ := stubbed(t, map[string][]answer{
				repoRoute + "/compare/" + id("b") + "..." + id("c"): jsonAnswer(t, tc.reply),
				repoRoute + "/git/trees/" + id("b"):                 {{body: tc.tree}},
			})
			if _, _, err := repo.Diff(t.Context(), id("b"), "", id("c")); !errors.Is(err, tc.want) {
				t.Errorf("got %v, want %v", err, tc.want)
			}
		})
	}
}
