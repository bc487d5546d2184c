package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
)

// snapshot stages the working tree as `git add -A` would, clean filters and
// all, but into an index and an object store under scratch. It returns the
// tree's id and a repository that can read it.
func (r *Repo) snapshot(ctx context.Context, scratch string) (*Repo, string, error) {
	index, objects := filepath.Join(scratch, "index"), filepath.Join(scratch, "objects")
	if err := os.MkdirAll(filepath.Join(objects, "info"), 0o700); err != nil {
		return nil, "", err
	}
	if err := os.WriteFile(filepath.Join(objects, "info", "alternates"), []byte(filepath.ToSlash(r.objects)+"\n"), 0o600); err != nil {
		return nil, "", err
	}
	if err := copyIndex(r.index, index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, "", err
	}
	staged := r.with("GIT_INDEX_FILE="+index, "GIT_OBJECT_DIRECTORY="+objects)
	// A split index and a hook would each reach outside scratch.
	run := func(args ...string) (string, error) {
		return staged.git(ctx, append([]string{
			"-c", "core.splitIndex=false", "-c", "core.hooksPath=" + scratch, "-c", "core.safecrlf=false",
		}, args...)...)
	}
	if _, err := run("add", "--all"); err != nil {
		return nil, "", err
	}
	id, err := run("write-tree")
	return staged, id, err
}

// copyIndex keeps the file's time, by which git tells the entries whose size
// and time it cannot trust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, 0o600); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// diff compares the tree with the given id, as HEAD's content, with HEAD's merge base.
func (r *Repo) diff(ctx context.Context, base Ref, treeID string) (change.Diff, error) {
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return change.Diff{}, err
	}
	d := change.Diff{Head: head.Commit}
	d.MergeBase, err = r.git(ctx, "merge-base", base.Commit, "HEAD")
	if saidNo(err) {
		return d, fmt.Errorf("HEAD shares no history with %s; in a shallow clone, run `git fetch --unshallow`", base.Name)
	} else if err != nil {
		return d, err
	}
	d.Base, err = r.tree(ctx, d.MergeBase)
	if err != nil {
		return d, err
	}
	now, err := r.tree(ctx, treeID)
	if err != nil {
		return d, err
	}
	d.Files = tree.Diff(d.Base, now)
	out, err := r.log(ctx, "--reverse", "-z", "--format=%H %B", base.Commit+".."+d.Head, "--")
	for _, record := range fields(out) {
		sha, message, _ := strings.Cut(record, " ")
		d.Commits = append(d.Commits, change.Commit{SHA: sha, Message: strings.TrimRight(message, "\n")})
	}
	return d, err
}

// log runs git log, whatever the user's settings would add to it.
func (r *Repo) log(ctx context.Context, args ...string) (string, error) {
	plain := []string{
		"-c", "log.showRoot=false", "-c", "log.follow=false",
		"log", "--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8",
	}
	return r.git(ctx, append(plain, args...)...)
}

// Touched lists the files under dirs that the branch's commits change, and
// those that the base lacks, committed or not. It reads no index, so it cannot
// see an uncommitted edit to a file that the base has. It may repeat a path.
func (r *Repo) Touched(ctx context.Context, base Ref, dirs ...string) ([]string, error) {
	var committed []string
	var onDisk, onBase string
	var calls errgroup.Group
	bare := r.withoutIndex().with("GIT_LITERAL_PATHSPECS=1")
	calls.Go(func() (err error) {
		committed, err = bare.Committed(ctx, base, dirs...)
		return err
	})
	calls.Go(func() (err error) {
		onDisk, err = bare.git(ctx, append([]string{"ls-files", "-z", "--others", "--exclude-standard", "--"}, dirs...)...)
		return err
	})
	calls.Go(func() (err error) {
		onBase, err = bare.git(ctx, append([]string{"ls-tree", "-r", "-z", "--name-only", base.Commit, "--"}, dirs...)...)
		return err
	})
	err := calls.Wait()
	old := slices.Sorted(slices.Values(fields(onBase)))
	return append(committed, slices.DeleteFunc(fields(onDisk), func(file string) bool {
		_, found := slices.BinarySearch(old, file)
		return found
	})...), err
}

// Committed lists the files under dirs that the branch's commits change or
// add. It needs no merge base, which a shallow clone may lack, and may repeat a path.
func (r *Repo) Committed(ctx context.Context, base Ref, dirs ...string) ([]string, error) {
	args := []string{
		"-z", "--format=", "--name-only", "--no-renames", "--diff-filter=d", "--ignore-missing", "HEAD", "^" + base.Commit, "--",
	}
	out, err := r.withoutIndex().log(ctx, append(args, dirs...)...)
	return fields(out), err
}
