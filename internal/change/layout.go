package change

import (
	"iter"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// layout tells from paths alone where a change's specs and other paper lie.
// A spec's root is its file, or the folder of an OpenSpec change.
type layout struct {
	base, head *tree.Tree
	changed    map[string]tree.Change
	specGlobs  []string
}

func newLayout(d Diff, specGlobs []string) layout {
	l := layout{base: d.Base, head: d.HeadTree(), changed: make(map[string]tree.Change, len(d.Files)), specGlobs: specGlobs}
	for _, f := range d.Files {
		l.changed[f.Path] = f
	}
	return l
}

func (l *layout) paper(file string) bool {
	return IsPaper(file, l.specGlobs, func(dir string) iter.Seq[string] {
		return func(yield func(string) bool) {
			for _, t := range []*tree.Tree{l.head, l.base} {
				for it := range t.Files(dir) {
					if !isLink(it.Mode) && !yield(it.Path) {
						return
					}
				}
			}
		}
	})
}

func (l *layout) rootsIn(t *tree.Tree, dir string) []string {
	var roots []string
	for it := range t.Files(dir) {
		if place := spec.Locate(it.Path, l.specGlobs); place.Role == spec.Source && !isLink(it.Mode) {
			roots = append(roots, place.Root)
		}
	}
	return slices.Compact(roots)
}

// resolve returns the roots that a path at the head stands for. A file outside
// the usual places can be a spec too, but it does not stop being code.
func (l *layout) resolve(path string) []string {
	place := spec.Locate(path, l.specGlobs)
	switch {
	case isLink(l.head.Find(path).Mode):
		return nil
	case l.head.Blob(path) == "":
		return l.rootsIn(l.head, path)
	case place.Role == spec.Source:
		return []string{place.Root}
	case place.Role == spec.Companion && l.paper(path):
		return l.rootsIn(l.head, place.Dir)
	case readable(path):
		return []string{path}
	}
	return nil
}

func (l *layout) sources(t *tree.Tree, root string) []ledger.Blob {
	if sha := t.Blob(root); sha != "" && !isLink(t.Find(root).Mode) {
		return []ledger.Blob{{Path: root, SHA: sha}}
	}
	var files []ledger.Blob
	for it := range t.Files(root) {
		if place := spec.Locate(it.Path, l.specGlobs); place.Role == spec.Source && place.Root == root && !isLink(it.Mode) {
			files = append(files, ledger.Blob{Path: it.Path, SHA: it.SHA})
		}
	}
	return files
}

// specBlobs lists what reading the specs at roots takes.
func (l *layout) specBlobs(roots []string) []string {
	var shas []string
	for _, root := range roots {
		shas = append(shas, l.taskList(root))
		for _, f := range append(l.sources(l.head, root), l.sources(l.base, root)...) {
			shas = append(shas, f.SHA)
			if living := spec.LocateInChange(f.Path).Living; living != "" {
				shas = append(shas, l.base.Blob(living))
			}
		}
	}
	return shas
}

// folderOf returns the folder of the spec at root, or "" if it has none of its own.
func (l *layout) folderOf(t *tree.Tree, root string) string {
	if root == "" {
		return ""
	}
	for _, file := range l.sources(t, root) {
		return spec.Locate(file.Path, l.specGlobs).Dir
	}
	return ""
}

// taskList is the id of the task list beside the spec at root, or "".
func (l *layout) taskList(root string) string {
	if dir := l.folderOf(l.head, root); dir != "" {
		return l.head.Blob(dir + "/tasks.md")
	}
	return ""
}

func (l *layout) placeID(root string) string { return PlaceID(l.defaultID(root), root) }

// defaultID is the spec's folder or file name, or a stand-in where that could
// not name a claim file.
func (l *layout) defaultID(root string) string {
	id := strings.TrimSuffix(path.Base(root), path.Ext(root))
	for _, file := range append(l.sources(l.head, root), l.sources(l.base, root)...) {
		// As a glob, "**" gives a spec outside the usual places its id.
		if found := spec.Locate(file.Path, []string{"**"}).ID; found != "" {
			id = found
			break
		}
	}
	if claim.ValidID(id) {
		return id
	}
	var h hasher
	h.add(id)
	return "spec-" + h.hex()[:12]
}
