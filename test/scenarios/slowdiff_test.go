package scenarios

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/change"
	"specwarrant/internal/github"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

// The sizes lie on each side of the edges between pages.
func TestADiffIsTheSameWithoutItsFirstPage(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	box, err := sandbox.New(sandbox.Options{InMemory: true})
	check(err)
	defer func() { check(box.Close()) }()
	// Each read has a client of its own, so that none is answered from a cache.
	read := func(head string, faults sandbox.Faults) change.Diff {
		box.SetFaults(faults)
		app, err := github.New(github.Config{URL: box.URL(), AppID: box.App().ID, PrivateKey: []byte(box.App().PrivateKeyPEM)})
		check(err)
		defer app.Close()
		repos, err := app.Repositories(t.Context())
		check(err)
		d, _, err := app.Repo(repos[0]).Diff(t.Context(), "main", "", head)
		check(err)
		return change.Diff{MergeBase: d.MergeBase, Files: d.Files, Commits: d.Commits}
	}
	for n := 1; n <= 201; n++ {
		head, err := user.New(box.URL(), "dev").Write(t.Context(), "work", map[string]string{fmt.Sprint(n%5, ".txt"): fmt.Sprint(n)})
		check(err)
		if !slices.Contains([]int{1, 2, 3, 5, 128, 129, 200, 201}, n) {
			continue
		}
		want, got := read(head, sandbox.Faults{}), read(head, sandbox.Faults{DiffTimeouts: true})
		if diff := cmp.Diff(want, got); diff != "" || len(got.Commits) != n {
			t.Errorf("%d commits read as %d; -want, +got:\n%s", n, len(got.Commits), diff)
		}
	}
}
