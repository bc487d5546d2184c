package checkout

import (
	"context"
	"os"
	"path/filepath"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
)

// Links knows a working tree's symbolic links and submodules, and what the guarded links lead to.
type Links struct {
	tree    *tree.Tree
	guarded change.LinkTargets
}

// linkTexts holds where each link points. A link's path stands in for its blob id.
type linkTexts map[string]change.Blob

func (t linkTexts) Blobs(context.Context, []string) (map[string]change.Blob, error) { return t, nil }

// Links reads the links among the working tree's files.
func (r *Repo) Links(ctx context.Context) (Links, error) {
	files, err := r.Files(ctx)
	if err != nil {
		return Links{}, err
	}
	var items []tree.Item
	texts := linkTexts{}
	for _, file := range files {
		onDisk := filepath.Join(r.Root, file)
		if target, err := os.Readlink(onDisk); err == nil {
			items, texts[file] = append(items, tree.Item{Path: file, Mode: tree.ModeSymlink, SHA: file}), change.Blob{Data: []byte(target)}
		} else if info, err := os.Lstat(onDisk); err == nil && info.IsDir() {
			// The only folders that git lists as files are submodules.
			items = append(items, tree.Item{Path: file, Mode: tree.ModeSubmodule})
		}
	}
	links := Links{tree: tree.Build("", items)}
	links.guarded, err = change.GuardedTargets(ctx, texts, links.tree)
	return links, err
}

// File describes a path as a change to it would.
func (l Links) File(path string) change.File {
	mode := l.tree.Find(path).Mode
	return change.File{Change: tree.Change{Path: path, HeadMode: mode, Submodule: mode == tree.ModeSubmodule}, Linked: l.guarded.Hold(path)}
}
