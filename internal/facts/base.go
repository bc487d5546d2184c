package facts

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/text"
	"specwarrant/internal/record/ledger"
)

// Footing lists what a pull request takes for granted about its base. The server stores it.
type Footing struct {
	// Files holds the files that it edits or deletes. Specs holds the roots of the specs that it has, moves or deletes.
	Files []string `json:"files,omitempty"`
	Specs []string `json:"specs,omitempty"`
	// Renamed holds those of Files that git may take as renamed, and so follow with the base's edits.
	Renamed []string `json:"renamed,omitempty"`
	// Cited holds the files in which it cites lines that it does not change.
	Cited []string `json:"cited,omitempty"`
	// Folders holds those in which it changes a file that is a companion if a spec lies beside it.
	Folders []string `json:"folders,omitempty"`
}

// FootingOf returns the footing of a diff whose specs are those of c.
func FootingOf(d change.Diff, c change.Change, globs []string) Footing {
	var f Footing
	for _, s := range c.Specs {
		f.Specs = append(f.Specs, s.Path)
	}
	// Git pairs a removed file with an added one by likeness, so any may be its new name.
	addsFiles := slices.ContainsFunc(d.Files, func(file tree.Change) bool { return file.Base == "" })
	for _, file := range d.Files {
		if file.Base != "" {
			f.Files = append(f.Files, file.Path)
		}
		place := spec.Locate(file.Path, globs)
		if place.Role == spec.Companion {
			f.Folders = append(f.Folders, place.Dir)
		}
		if file.Head != "" {
			continue
		}
		if place.Role == spec.Source {
			f.Specs = append(f.Specs, place.Root)
		} else if addsFiles {
			f.Renamed = append(f.Renamed, file.Path)
		}
	}
	slices.Sort(f.Specs)
	slices.Sort(f.Folders)
	f.Folders = slices.Compact(f.Folders)
	f.Specs, f.Cited = slices.Compact(f.Specs), slices.Sorted(maps.Keys(citedFromBase(c)))
	return f
}

// citedFromBase returns, by file, the text of each cited line that the change does not write.
func citedFromBase(c change.Change) map[string][]string {
	lines := map[string][]string{}
	for _, s := range c.Specs {
		for _, result := range s.Evidence {
			for _, cite := range result.Citations {
				src, n := c.Sources[cite.File], cite.Line
				if quote := text.Squash(cite.Quote); quote != "" {
					n = src.Nearest(quote, n)
				}
				if path := change.CleanPath(cite.File); n >= 1 && n <= len(src.Lines) && !src.Changed[n-1] {
					lines[path] = append(lines[path], text.Squash(src.Lines[n-1]))
				}
			}
		}
	}
	return lines
}

// lostCitations lists the files from which the tip has taken a cited line. An edit elsewhere in the file is no reason to block.
func (m threeWay) lostCitations(ctx context.Context, c change.Change) ([]string, error) {
	cited := citedFromBase(c)
	maps.DeleteFunc(cited, func(path string, _ []string) bool { return m.tip.Blob(path) == m.base.Blob(path) })
	var shas, lost []string
	for path := range cited {
		if sha := m.tip.Blob(path); sha != "" {
			shas = append(shas, sha)
		}
	}
	read, err := m.blobs.Blobs(ctx, shas)
	for _, path := range slices.Sorted(maps.Keys(cited)) {
		kept := map[string]bool{}
		for line := range strings.Lines(strings.TrimPrefix(string(read[m.tip.Blob(path)].Data), "\ufeff")) {
			kept[text.Squash(line)] = true
		}
		if slices.ContainsFunc(cited[path], func(line string) bool { return !kept[line] }) {
			lost = append(lost, path)
		}
	}
	return lost, err
}

// Digest reads no file. While it stays the same for a new tip of the base, CompareBase need not be asked again.
func (f Footing) Digest(tip *tree.Tree) string {
	h := sha256.New()
	for _, path := range f.Files {
		h.Write(fmt.Appendln(nil, hasFile(tip, path)))
	}
	for _, path := range slices.Concat(f.Renamed, f.Cited) {
		e := tip.Find(path)
		h.Write(fmt.Appendln(nil, e.Mode, e.SHA))
	}
	for _, root := range f.Specs {
		h.Write(fmt.Appendln(nil, tip.Blob(root), slices.Collect(tip.Files(root))))
	}
	for _, dir := range f.Folders {
		for it := range tip.Files(dir) {
			h.Write(fmt.Appendln(nil, it.Path))
		}
	}
	// A guarded link can lead through any other, and to any file.
	if links := tip.Links(); slices.ContainsFunc(links, func(link tree.Item) bool { return change.IsGuarded(link.Path) }) {
		h.Write(fmt.Appendln(nil, links))
	}
	return fmt.Sprintf("%.12x", h.Sum(nil))
}

func hasFile(t *tree.Tree, path string) bool {
	e := t.Find(path)
	return e.Sub == nil && e.SHA != ""
}

// CompareBase finds where the base's tip has left a pull request's footing since their merge base.
// It reads blobs only for links, and for a spec or a cited file whose files differ between the two.
func CompareBase(
	ctx context.Context, blobs change.Blobs, d change.Diff, c change.Change, globs []string, tip *tree.Tree,
) (gate.Base, error) {
	footing := FootingOf(d, c, globs)
	if tip == d.Base || footing.Digest(tip) == footing.Digest(d.Base) {
		return gate.Base{}, nil
	}
	m := threeWay{blobs: blobs, globs: globs, base: d.Base, head: d.HeadTree(), tip: tip}
	m.added = slices.DeleteFunc(tree.Diff(d.Base, tip), func(f tree.Change) bool { return f.Base != "" })
	b := gate.Base{MovedFiles: slices.DeleteFunc(footing.Files, m.staysPut)}
	for _, path := range footing.Renamed {
		if hasFile(tip, path) && tip.Find(path) != d.Base.Find(path) {
			b.MovedFiles = append(b.MovedFiles, path)
		}
	}
	for _, root := range footing.Specs {
		replaced, err := m.replaced(ctx, root)
		if err != nil {
			return gate.Base{}, fmt.Errorf("read %s on the base: %w", root, err)
		}
		if replaced || m.revives(c, root) {
			b.ReplacedSpecs = append(b.ReplacedSpecs, root)
		}
	}
	b.Companions = m.changedRoles(d.Files)
	var linkErr, citeErr error
	b.LinkedFiles, linkErr = m.newlyLinked(ctx, d.Files)
	b.CitedFiles, citeErr = m.lostCitations(ctx, c)
	return b, errors.Join(linkErr, citeErr)
}

// Unseen lists the paths that a real merge changed, between two trees, and that the judged diff does not have.
func Unseen(judged change.Diff, before, after *tree.Tree) []string {
	seen := make(map[string]bool, len(judged.Files))
	for _, f := range judged.Files {
		seen[f.Path] = true
	}
	var paths []string
	for _, f := range tree.Diff(before, after) {
		if !seen[f.Path] {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// threeWay is the trees of a merge: the merge base, the pull request's head and the base's tip.
type threeWay struct {
	blobs           change.Blobs
	globs           []string
	base, head, tip *tree.Tree
	// added holds the files that the tip has and the merge base lacks.
	added []tree.Change
}

// staysPut reports whether a merge would apply the pull request's change of a file at that path, and nowhere else.
func (m threeWay) staysPut(path string) bool {
	switch {
	case hasFile(m.tip, path):
		return true
	case hasFile(m.head, path):
		return false
	}
	// Both sides have removed it. They agree, unless the tip keeps it under a name that the head lacks.
	old := m.base.Find(path).SHA
	return !slices.ContainsFunc(m.added, func(f tree.Change) bool { return f.Head == old && !hasFile(m.head, f.Path) })
}

// revives reports whether the pull request moves a spec that the tip has removed. The merge would add a spec, and move none.
func (m threeWay) revives(c change.Change, root string) bool {
	removed := len(m.sources(m.base, root)) > 0 && len(m.sources(m.tip, root)) == 0
	return removed && slices.ContainsFunc(c.Specs, func(s change.Spec) bool {
		return s.MovedFrom == root && len(m.sources(m.tip, s.Path)) == 0
	})
}

// changedRoles lists the changed files that are companions in the diff and would not be in the merge, or the reverse.
func (m threeWay) changedRoles(files []tree.Change) []string {
	var paths []string
	for _, f := range files {
		if spec.Locate(f.Path, m.globs).Role != spec.Companion || m.tip.Find(f.Path).SHA == f.Head {
			continue
		}
		besideSpec := func(t *tree.Tree) bool { return change.IsPaper(f.Path, m.globs, pathsUnder(t)) }
		before, ours := besideSpec(m.base), besideSpec(m.head)
		bringsSpec := ours && !before
		if !bringsSpec && besideSpec(m.tip) != before {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

func pathsUnder(t *tree.Tree) func(dir string) iter.Seq[string] {
	return func(dir string) iter.Seq[string] {
		return func(yield func(string) bool) {
			for it := range t.Files(dir) {
				if isLink := it.Mode == tree.ModeSymlink || it.Mode == tree.ModeSubmodule; !isLink && !yield(it.Path) {
					return
				}
			}
		}
	}
}

// newlyLinked lists the changed files that the tip's guarded links lead to, and neither the merge base's nor the head's.
func (m threeWay) newlyLinked(ctx context.Context, files []tree.Change) ([]string, error) {
	now, err := change.GuardedTargets(ctx, m.blobs, m.tip)
	if err != nil || len(now) == 0 {
		return nil, err
	}
	before, baseErr := change.GuardedTargets(ctx, m.blobs, m.base)
	ours, headErr := change.GuardedTargets(ctx, m.blobs, m.head)
	var paths []string
	for _, f := range files {
		if now.Hold(f.Path) && !before.Hold(f.Path) && !ours.Hold(f.Path) {
			paths = append(paths, f.Path)
		}
	}
	return paths, errors.Join(baseErr, headErr)
}

// replaced reports whether the tip's text of a spec is neither the merge base's nor the head's.
func (m threeWay) replaced(ctx context.Context, root string) (bool, error) {
	before, ours, theirs := m.sources(m.base, root), m.sources(m.head, root), m.sources(m.tip, root)
	if slices.Equal(theirs, before) || slices.Equal(theirs, ours) {
		return false, nil
	}
	if len(theirs) == 0 {
		theirs = m.archive(before[0].Path)
	}
	if len(theirs) == 0 {
		return true, nil
	}
	var shas []string
	for _, f := range slices.Concat(before, ours, theirs) {
		shas = append(shas, f.SHA)
	}
	slices.Sort(shas)
	read, err := m.blobs.Blobs(ctx, slices.Compact(shas))
	if err != nil {
		return false, err
	}
	digest := change.ReadSpec(theirs, read, false).Digest
	same := func(files []ledger.Blob) bool {
		return len(files) > 0 && change.ReadSpec(files, read, false).Digest == digest
	}
	return !same(before) && !same(ours), nil
}

// archive returns the files under which the tip has newly archived the OpenSpec change that a delta belongs to.
func (m threeWay) archive(delta string) []ledger.Blob {
	root := spec.Unarchived(spec.Locate(delta, m.globs).Root)
	for _, f := range m.added {
		if place := spec.Locate(f.Path, m.globs); place.Role == spec.Source && place.Archived && spec.Unarchived(place.Root) == root {
			return m.sources(m.tip, place.Root)
		}
	}
	return nil
}

// sources lists the files that hold a spec's text: the root itself, or the deltas in an OpenSpec change's folder.
func (m threeWay) sources(t *tree.Tree, root string) []ledger.Blob {
	if sha := t.Blob(root); sha != "" {
		return []ledger.Blob{{Path: root, SHA: sha}}
	}
	var files []ledger.Blob
	for it := range t.Files(root) {
		if spec.Locate(it.Path, m.globs).Root == root && it.Mode != tree.ModeSubmodule {
			files = append(files, ledger.Blob{Path: it.Path, SHA: it.SHA})
		}
	}
	return files
}
