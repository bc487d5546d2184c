package outcomes

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"iter"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/facts"
)

const (
	modePlain      = "100644"
	modeExecutable = "100755"
	modeSymlink    = "120000"
)

// file is the zero value where a path does not exist.
type file struct{ mode, text string }

func plain(lines ...string) file { return file{modePlain, strings.Join(lines, "\n") + "\n"} }

func (f file) exists() bool { return f.mode != "" }

func (f file) lines() []string {
	if !f.exists() {
		return nil
	}
	return strings.Split(strings.TrimSuffix(f.text, "\n"), "\n")
}

// files is a whole tree, or a set of edits in which the zero file removes a path.
type files map[string]file

func (fs files) with(edits files) files {
	all := maps.Clone(fs)
	for path, f := range edits {
		all[path] = f
		if !f.exists() {
			delete(all, path)
		}
	}
	return all
}

func (fs files) paths(match func(string) bool) []string {
	var found []string
	for path := range fs {
		if match(path) {
			found = append(found, path)
		}
	}
	slices.Sort(found)
	return found
}

// changedPaths lists the paths at which two trees differ.
func changedPaths(from, to files) []string {
	removed := from.paths(func(path string) bool { return !to[path].exists() })
	return append(to.paths(func(path string) bool { return from[path] != to[path] }), removed...)
}

type commit struct {
	id      string
	number  int
	parents []*commit
	files   files
	// history has a bit for the number of this commit and of each ancestor.
	history big.Int
	// tree is built when the App first reads it.
	tree *tree.Tree
}

func (c *commit) contains(other *commit) bool { return c.history.Bit(other.number) == 1 }

// repository is the objects of a repository and its forks. It is a facts.Source.
type repository struct {
	commits []*commit
	byID    map[string]*commit
	blobIDs map[string]string
	// blobs maps ids to change.Blob. facts.Decide reads it from several goroutines.
	blobs sync.Map
}

func newRepository() *repository {
	return &repository{byID: map[string]*commit{}, blobIDs: map[string]string{}}
}

func objectID(content string) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:20])
}

func (r *repository) commit(content files, parents ...*commit) *commit {
	c := &commit{id: objectID("commit " + strconv.Itoa(len(r.commits))), number: len(r.commits), parents: parents, files: content}
	c.history.SetBit(&c.history, c.number, 1)
	for _, parent := range parents {
		c.history.Or(&c.history, &parent.history)
	}
	r.commits, r.byID[c.id] = append(r.commits, c), c
	return c
}

func (r *repository) blobID(text string) string {
	id, ok := r.blobIDs[text]
	if !ok {
		id = objectID(text)
		r.blobIDs[text] = id
		r.blobs.Store(id, change.Blob{Data: []byte(text), Size: int64(len(text))})
	}
	return id
}

func (r *repository) treeOf(c *commit) *tree.Tree {
	if c.tree == nil {
		items := make([]tree.Item, 0, len(c.files))
		for path, f := range c.files {
			items = append(items, tree.Item{Path: path, Mode: f.mode, SHA: r.blobID(f.text)})
		}
		c.tree = tree.Build("", items)
	}
	return c.tree
}

func (r *repository) Blobs(_ context.Context, ids []string) (map[string]change.Blob, error) {
	found := make(map[string]change.Blob, len(ids))
	for _, id := range ids {
		blob, ok := r.blobs.Load(id)
		if !ok {
			return nil, errors.New("no blob has the id " + id)
		}
		found[id] = blob.(change.Blob)
	}
	return found, nil
}

// Versions yields nothing: it serves a broken policy, and no world has one.
func (*repository) Versions(context.Context, string, string, int) iter.Seq2[facts.Version, error] {
	return func(func(facts.Version, error) bool) {}
}

// CommitMessage knows no message: it serves trailers, and no commit has any.
func (*repository) CommitMessage(context.Context, string) (string, error) { return "", nil }

// mergeBases returns the common ancestors that no other descends from, newest first. GitHub shows the diff from the first.
func (r *repository) mergeBases(a, b *commit) []*commit {
	var bases []*commit
	for common := new(big.Int).And(&a.history, &b.history); common.BitLen() > 0; {
		newest := r.commits[common.BitLen()-1]
		bases = append(bases, newest)
		common.AndNot(common, &newest.history)
	}
	return bases
}

func (r *repository) mergeBase(a, b *commit) *commit { return r.mergeBases(a, b)[0] }

// ahead lists the commits that head has and base lacks, oldest first.
func (r *repository) ahead(base, head *commit) []*commit {
	var found []*commit
	for _, c := range r.commits[:head.number+1] {
		if head.contains(c) && !base.contains(c) {
			found = append(found, c)
		}
	}
	return found
}

// merge joins two commits. Like git, it first merges several merge bases into one. A conflict takes ours, and clean is false.
func (r *repository) merge(ours, theirs *commit) (merged files, clean bool) {
	bases := r.mergeBases(ours, theirs)
	base, clean := bases[0].files, true
	for _, other := range bases[1:] {
		joined, ok := mergeTrees(r.mergeBase(bases[0], other).files, base, other.files)
		base, clean = joined, clean && ok
	}
	merged, ok := mergeTrees(base, ours.files, theirs.files)
	return merged, clean && ok
}

// rebase replays onto a commit what head has beyond upstream, without its merges. A conflict takes the replayed side.
func (r *repository) rebase(head, upstream, onto *commit) (tip *commit, clean bool) {
	tip, clean = onto, true
	for _, c := range r.ahead(upstream, head) {
		if len(c.parents) == 1 {
			replayed, ok := mergeTrees(c.parents[0].files, c.files, tip.files)
			tip, clean = r.commit(replayed, tip), clean && ok
		}
	}
	return tip, clean
}

// mergeTrees is a three-way merge that follows exact renames.
func mergeTrees(base, ours, theirs files) (merged files, clean bool) {
	base, theirs, oursClean := followRenames(base, ours, theirs)
	base, ours, theirsClean := followRenames(base, theirs, ours)
	edits, clean := files{}, oursClean && theirsClean
	for _, path := range changedPaths(base, theirs) {
		f, ok := mergeFiles(base[path], ours[path], theirs[path])
		edits[path], clean = f, clean && ok
	}
	return ours.with(edits), clean
}

// followRenames makes in base and other the renames that one side made. Renaming a file that the other removed is a conflict.
func followRenames(base, renamer, other files) (newBase, newOther files, clean bool) {
	clean = true
	for _, from := range base.paths(func(path string) bool { return !renamer[path].exists() }) {
		added := renamer.paths(func(path string) bool { return renamer[path].text == base[from].text && !base[path].exists() })
		switch {
		case len(added) == 0 || other[added[0]].exists():
		case !other[from].exists():
			clean = false
		default:
			base, other = base.with(files{from: {}, added[0]: base[from]}), other.with(files{from: {}, added[0]: other[from]})
		}
	}
	return base, other, clean
}

func mergeValues[T comparable](base, ours, theirs T) (merged T, clean bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

// mergeFiles joins edits that replace lines, unless they touch. It takes any other pair of edits as a conflict.
func mergeFiles(base, ours, theirs file) (merged file, clean bool) {
	if f, ok := mergeValues(base, ours, theirs); ok || !base.exists() || !ours.exists() || !theirs.exists() {
		return f, ok
	}
	mode, modeClean := mergeValues(base.mode, ours.mode, theirs.mode)
	if text, ok := mergeValues(base.text, ours.text, theirs.text); ok {
		return file{mode, text}, modeClean && mode != modeSymlink
	}
	was, lines, other := base.lines(), ours.lines(), theirs.lines()
	if len(lines) != len(was) || len(other) != len(was) {
		return ours, false
	}
	joined := slices.Clone(lines)
	for i := range was {
		if other[i] == was[i] || other[i] == lines[i] {
			continue
		}
		from, to := max(i-1, 0), min(i+2, len(was))
		if !slices.Equal(was[from:to], lines[from:to]) {
			return ours, false
		}
		joined[i] = other[i]
	}
	return file{mode, plain(joined...).text}, modeClean
}
