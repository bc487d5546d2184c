// Package tree holds git trees in memory. A Tree never changes once built,
// so commits share the subtrees that they have in common.
package tree

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
)

// Git's modes.
const (
	ModeFile      = "100644"
	ModeDir       = "040000"
	ModeSymlink   = "120000"
	ModeSubmodule = "160000"
)

// Tree is a folder. A nil Tree is an empty one.
type Tree struct {
	// SHA may be empty where the id is not known; such trees are never taken as equal.
	SHA string
	// Entries is sorted by Name.
	Entries []Entry
	// linkless is set once a walk has found no symbolic link below it.
	linkless atomic.Bool
}

// Entry is a file, or a folder when Sub is set.
type Entry struct {
	Name, Mode, SHA string
	Sub             *Tree
}

// Item is a row of a recursive listing.
type Item struct{ Path, Mode, SHA string }

// Change is a path whose content or mode differs. Base is empty for an added
// file and Head for a removed one; otherwise they are blob ids.
type Change struct {
	Path, Base, Head string
	// BaseMode and HeadMode are empty for a plain file, and where there is none.
	BaseMode, HeadMode string
	// Submodule is true when either id names a submodule's commit, not a blob.
	Submodule bool
}

// Build makes a tree from a recursive listing in any order. Rows for folders
// are optional, and give the subtrees their ids.
func Build(sha string, items []Item) *Tree {
	dirs := map[string]*Tree{"": {SHA: sha}}
	var dir func(path string) *Tree
	add := func(path string, e Entry) {
		i := strings.LastIndexByte(path, '/')
		parent := dir(path[:max(i, 0)])
		e.Name = strings.Clone(path[i+1:])
		parent.Entries = append(parent.Entries, e)
	}
	dir = func(path string) *Tree {
		if dirs[path] == nil {
			dirs[path] = &Tree{}
			add(path, Entry{Mode: ModeDir, Sub: dirs[path]})
		}
		return dirs[path]
	}
	for _, it := range items {
		if it.Mode == ModeDir {
			dir(it.Path).SHA = it.SHA
		} else {
			add(it.Path, Entry{Mode: it.Mode, SHA: it.SHA})
		}
	}
	for _, t := range dirs {
		for i, e := range t.Entries {
			if e.Sub != nil {
				t.Entries[i].SHA = e.Sub.SHA
			}
		}
		slices.SortFunc(t.Entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	}
	return dirs[""]
}

func (t *Tree) entries() []Entry {
	if t == nil {
		return nil
	}
	return t.Entries
}

// Find returns the entry at path, or the zero Entry.
func (t *Tree) Find(path string) Entry {
	e := Entry{Sub: t}
	for name := range strings.SplitSeq(path, "/") {
		list := e.Sub.entries()
		i, ok := slices.BinarySearchFunc(list, name, byName)
		if !ok {
			return Entry{}
		}
		e = list[i]
	}
	return e
}

// Blob returns the id of the file at path, or "".
func (t *Tree) Blob(path string) string {
	e := t.Find(path)
	if e.Sub != nil || e.Mode == ModeSubmodule {
		return ""
	}
	return e.SHA
}

// Files yields every file under dir, which is "" for the root.
func (t *Tree) Files(dir string) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		if dir == "" {
			t.walk("", yield)
			return
		}
		t.Find(dir).Sub.walk(dir+"/", yield)
	}
}

func (t *Tree) walk(prefix string, yield func(Item) bool) bool {
	for _, e := range t.entries() {
		if e.Sub != nil && !e.Sub.walk(prefix+e.Name+"/", yield) {
			return false
		}
		if e.Sub == nil && !yield(Item{Path: prefix + e.Name, Mode: e.Mode, SHA: e.SHA}) {
			return false
		}
	}
	return true
}

// Links lists the symbolic links.
func (t *Tree) Links() []Item {
	if t == nil || t.linkless.Load() {
		return nil
	}
	var links []Item
	for i := range t.Entries {
		e := &t.Entries[i]
		if e.Mode == ModeSymlink {
			links = append(links, Item{Path: e.Name, Mode: e.Mode, SHA: e.SHA})
		}
		for _, link := range e.Sub.Links() {
			link.Path = e.Name + "/" + link.Path
			links = append(links, link)
		}
	}
	t.linkless.Store(len(links) == 0)
	return links
}

// Diff lists the files that differ, sorted by path.
func Diff(base, head *Tree) []Change {
	changes := diff(nil, "", base, head)
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

func diff(out []Change, prefix string, base, head *Tree) []Change {
	sameID := base != nil && head != nil && base.SHA != "" && base.SHA == head.SHA
	if base == head || sameID {
		return out
	}
	old, now := base.entries(), head.entries()
	for len(old)+len(now) > 0 {
		var a, b Entry
		oldFirst := len(old) > 0 && len(now) > 0 && old[0].Name < now[0].Name
		switch {
		case len(now) == 0 || oldFirst:
			a, old = old[0], old[1:]
		case len(old) == 0 || now[0].Name < old[0].Name:
			b, now = now[0], now[1:]
		default:
			a, b, old, now = old[0], now[0], old[1:], now[1:]
		}
		path := prefix + max(a.Name, b.Name)
		out = diff(out, path+"/", a.Sub, b.Sub)
		if a.Sub != nil {
			a = Entry{}
		}
		if b.Sub != nil {
			b = Entry{}
		}
		if a != b {
			out = append(out, Change{
				Path: path, Base: a.SHA, Head: b.SHA, BaseMode: a.SpecialMode(), HeadMode: b.SpecialMode(),
				Submodule: a.Mode == ModeSubmodule || b.Mode == ModeSubmodule,
			})
		}
	}
	return out
}

// SpecialMode is the mode, or "" for a plain file.
func (e Entry) SpecialMode() string {
	if e.Mode == ModeFile {
		return ""
	}
	return e.Mode
}

// IsLink reports whether either side of the change is a symbolic link or a submodule.
func (c Change) IsLink() bool {
	return c.Submodule || c.BaseMode == ModeSymlink || c.HeadMode == ModeSymlink
}

// Apply returns t with the changes made.
func (t *Tree) Apply(changes []Change) *Tree {
	if len(changes) == 0 {
		return t
	}
	// edited holds each entry that changes. It is the zero Entry for one that goes.
	edited := map[string]Entry{}
	below := map[string][]Change{}
	for _, c := range changes {
		name, rest, nested := strings.Cut(c.Path, "/")
		switch {
		case nested:
			c.Path = rest
			below[name] = append(below[name], c)
		case c.Head == "":
			edited[name] = Entry{}
		default:
			edited[name] = Entry{Name: name, Mode: cmp.Or(c.HeadMode, ModeFile), SHA: c.Head}
		}
	}
	for name, inner := range below {
		was := t.Find(name).Sub
		if sub := was.Apply(inner); len(sub.Entries) > 0 {
			edited[name] = Entry{Name: name, Mode: ModeDir, Sub: sub}
		} else if _, isReplaced := edited[name]; was != nil && !isReplaced {
			edited[name] = Entry{}
		}
	}
	rest := t.entries()
	out := &Tree{Entries: make([]Entry, 0, len(rest)+len(edited))}
	for _, name := range slices.Sorted(maps.Keys(edited)) {
		i, found := slices.BinarySearchFunc(rest, name, byName)
		out.Entries, rest = append(out.Entries, rest[:i]...), rest[i:]
		if found {
			rest = rest[1:]
		}
		if e := edited[name]; e.Name != "" {
			out.Entries = append(out.Entries, e)
		}
	}
	out.Entries = append(out.Entries, rest...)
	return out
}

func byName(e Entry, name string) int { return strings.Compare(e.Name, name) }
