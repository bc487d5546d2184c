package scratch

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(name); string(got) != want {
		t.Errorf("%s holds %q, want %q (%v)", name, got, want, err)
	}
}

var fileNames = []string{"top.txt", "app/src/a.js", "app/node_modules/lib/b.js", "other/deep/c.js"}

func workingTree(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	files := fstest.MapFS{".gitignore": {Data: []byte("node_modules\n")}}
	for _, name := range fileNames {
		files[name] = &fstest.MapFile{Data: []byte("mine")}
	}
	must(t, os.CopyFS(root, files))
	must(t, os.Symlink(filepath.Join(root, "other"), filepath.Join(root, "app", "alias")))
	must(t, exec.Command("git", "init", "-q", root).Run())
	return root
}

func TestOnlyWhatIsNamedIsCopied(t *testing.T) {
	c, err := NewCopy(t.Context(), workingTree(t), "app")
	must(t, err)
	for name, want := range map[string]bool{"top.txt": false, "app/src/a.js": false, "app/node_modules": true, "other": true} {
		info, err := os.Lstat(c.Abs(name))
		must(t, err)
		if isLink := info.Mode()&fs.ModeSymlink != 0; isLink != want {
			t.Errorf("%s is a link: %v", name, isLink)
		}
	}
	must(t, c.Close())
}

func TestNoWriteReachesTheWorkingTree(t *testing.T) {
	root := workingTree(t)
	c, err := NewCopy(t.Context(), root, "app")
	must(t, err)
	for _, name := range append([]string{"app/alias/deep/c.js"}, fileNames...) {
		must(t, c.With(name, []byte("mutant"), func() error {
			wantContent(t, c.Abs(name), "mutant")
			wantContent(t, filepath.Join(root, name), "mine")
			return nil
		}))
		wantContent(t, c.Abs(name), "mine")
	}
	if c.Write("../outside", nil) == nil {
		t.Error("a path outside the tree was accepted")
	}
	must(t, c.Close())
	for _, name := range fileNames {
		wantContent(t, filepath.Join(root, name), "mine")
	}
}

func TestAPoolLendsEachCopyToOneUserAtATime(t *testing.T) {
	pool := NewPool(workingTree(t), "app")
	uses := map[string]int{}
	count := func(c *Copy) error {
		uses[c.Path]++
		_, err := os.Stat(c.Abs("app"))
		return err
	}
	must(t, pool.Use(t.Context(), func(c *Copy) error { return errors.Join(count(c), pool.Use(t.Context(), count)) }))
	must(t, pool.Use(t.Context(), count))
	must(t, pool.Close())
	if len(uses) != 2 {
		t.Errorf("three uses, two of them at once, took %v", uses)
	}
}

func TestOnlyAFolderWhoseOwnerIsGoneIsRemoved(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	live, err := NewDir()
	must(t, err)
	stale, err := NewDir()
	must(t, err)
	must(t, stale.lock.Unlock())
	next, err := NewDir()
	must(t, err)
	_, liveErr := os.Stat(live.Path)
	if _, err := os.Stat(filepath.Dir(stale.Path)); !errors.Is(err, fs.ErrNotExist) || liveErr != nil {
		t.Errorf("the stale folder gave %v, and the live one %v", err, liveErr)
	}
	must(t, errors.Join(live.Close(), next.Close()))
}
