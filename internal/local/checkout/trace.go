package checkout

import (
	"context"
	"errors"
	"os"
	"strings"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/facts/trace"
)

// Trace says where each criterion of the working tree that holds dir stands. It needs no base.
func Trace(ctx context.Context, dir string) (report trace.Report, err error) {
	repo, err := Open(ctx, dir)
	if err != nil {
		return report, err
	}
	w := &Work{}
	w.Base, err = repo.Base(ctx, "")
	if errors.Is(err, ErrNoDefaultBranch) {
		w.Base, err = repo.Base(ctx, "HEAD")
	}
	if err != nil {
		return report, err
	}
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return report, err
	}
	w.scratch, err = os.MkdirTemp("", "specwarrant-")
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	w.Repo, w.treeID, err = repo.snapshot(ctx, w.scratch)
	if err != nil {
		return report, err
	}
	files, err := w.tree(ctx, w.treeID)
	if err != nil {
		return report, err
	}
	return trace.All(ctx, w, files, head.Commit, w.Base.Policy.Specs)
}

// Tree implements trace.History.
func (w *Work) Tree(ctx context.Context, commit string) (*tree.Tree, error) {
	return w.tree(ctx, commit)
}

// LastChange implements trace.History. An uncommitted file was written against the working tree, whose id stands for a commit's.
func (w *Work) LastChange(ctx context.Context, commit, path, blob string) (string, error) {
	out, err := w.withoutIndex().with("GIT_LITERAL_PATHSPECS=1").log(ctx, "--max-count=1", "--format=%H %P", commit, "--", path)
	if err != nil {
		return "", err
	}
	last, parents, _ := strings.Cut(out, " ")
	found, err := w.read(ctx, commit+":"+path, last)
	switch {
	case err != nil:
		return "", err
	case found[0].sha != blob:
		return w.treeID, nil
	case parents == "" && len(parseCommit(found[1]).parents) > 0:
		return "", nil // A shallow clone ends here, so the file may be older.
	}
	return last, nil
}

// TagChanges implements trace.TagHistory.
func (w *Work) TagChanges(ctx context.Context, commit string) ([]tree.Change, error) {
	out, err := w.withoutIndex().log(ctx, "--root", "--reverse", "--first-parent", "-m", "--format=", "--raw", "-z", "--no-abbrev",
		"--no-renames", "--no-textconv", "--diff-filter=AM", "-G[Vv]alidates", commit, "--")
	var changes []tree.Change
	// Each file is ":oldmode newmode oldid newid status", then its path.
	for rest := fields(out); len(rest) >= 2; rest = rest[2:] {
		words := strings.Fields(rest[0])
		c := tree.Change{Path: rest[1], Head: words[3], Submodule: words[1] == tree.ModeSubmodule}
		if words[4] != "A" {
			c.Base = words[2]
		}
		changes = append(changes, c)
	}
	return changes, err
}
