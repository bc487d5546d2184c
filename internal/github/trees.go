package github

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-github/v62/github"
	"golang.org/x/sync/errgroup"

	"specwarrant/internal/change/tree"
)

const (
	// treeEntryBytes is roughly what a tree.Entry and its strings cost.
	treeEntryBytes = 130
	maxRoots       = 128
)

// recentTrees holds the trees of one repository's recent commits, newest first.
// They share their common subtrees, so they are cached and weighed as one.
type recentTrees struct {
	roots []root
	bytes int
}

type root struct {
	commit string
	tree   *tree.Tree
}

func (recent recentTrees) find(commit string) (*tree.Tree, bool) {
	i := slices.IndexFunc(recent.roots, func(r root) bool { return r.commit == commit })
	if i < 0 {
		return nil, false
	}
	return recent.roots[i].tree, true
}

// subtrees indexes folders by their ids.
type subtrees map[string]*tree.Tree

// add indexes the folders of t, and returns the bytes that the new ones hold.
func (s subtrees) add(t *tree.Tree) int {
	if t == nil || s[t.SHA] == t {
		return 0
	}
	s[t.SHA] = t
	bytes := len(t.Entries) * treeEntryBytes
	for _, e := range t.Entries {
		bytes += s.add(e.Sub)
	}
	return bytes
}

// reuse swaps the folders of t, which nobody else holds yet, for known ones.
func (s subtrees) reuse(t *tree.Tree) *tree.Tree {
	if known := s[t.SHA]; known != nil && t.SHA != "" {
		return known
	}
	for i, e := range t.Entries {
		if e.Sub != nil {
			t.Entries[i].Sub = s.reuse(e.Sub)
		}
	}
	return t
}

func (recent recentTrees) subtrees() subtrees {
	s := subtrees{}
	for _, r := range recent.roots {
		s.add(r.tree)
	}
	return s
}

// with returns recent with one more tree, less the oldest ones that no longer fit.
func (recent recentTrees) with(r root) recentTrees {
	seen := subtrees{}
	next := recentTrees{roots: []root{r}, bytes: seen.add(r.tree)}
	limit := max(next.bytes, treeBytes/2) + treeBytes/8
	for _, old := range recent.roots[:min(len(recent.roots), maxRoots-1)] {
		bytes := next.bytes + entryBytes + seen.add(old.tree)
		if bytes > limit {
			break
		}
		next = recentTrees{roots: append(next.roots, old), bytes: bytes}
	}
	return next
}

func (r gitClient) cachedTrees() recentTrees {
	recent, _ := r.app.trees.GetIfPresent(r.key(""))
	return recent
}

// Tree returns all the files of a commit, given by its full id.
func (r gitClient) Tree(ctx context.Context, commit string) (*tree.Tree, error) {
	if t, ok := r.cachedTrees().find(commit); ok {
		return t, nil
	}
	if !fullID.MatchString(commit) {
		return nil, fmt.Errorf("read the tree of %q: not a commit id", commit)
	}
	return share(ctx, r.app.flights, r.key("tree "+commit), func(ctx context.Context) (*tree.Tree, error) {
		recent := r.cachedTrees()
		if t, ok := recent.find(commit); ok {
			return t, nil
		}
		t, err := r.fetchTree(ctx, commit, recent.subtrees())
		if errors.Is(err, ErrNotFound) {
			t, err = r.emptyRoot(ctx, commit)
		}
		if err != nil {
			return nil, fmt.Errorf("read the tree of %s: %w", commit, err)
		}
		r.app.treesMu.Lock()
		defer r.app.treesMu.Unlock()
		r.app.trees.Set(r.key(""), r.cachedTrees().with(root{commit, t}))
		return t, nil
	})
}

// emptyRoot returns the tree of a commit that holds no files. GitHub answers 404
// for that tree, as it does for a commit that does not exist.
func (r gitClient) emptyRoot(ctx context.Context, commit string) (*tree.Tree, error) {
	var c github.Commit
	if _, err := r.api.get(ctx, r.path("git/commits/%s", commit), &c); err != nil {
		return nil, err
	}
	if c.GetTree().GetSHA() != emptyTree {
		return nil, errIncomplete
	}
	return &tree.Tree{SHA: emptyTree}, nil
}

type treeListing struct {
	Tree      []tree.Item
	Truncated bool
}

// fetchTree takes one call, unless GitHub truncates the listing or gives up on it. It then lists
// the top level alone, and fetches each folder there that is not known.
func (r gitClient) fetchTree(ctx context.Context, sha string, known subtrees) (*tree.Tree, error) {
	list := func(query string) (treeListing, error) {
		var l treeListing
		_, err := r.api.get(ctx, r.path("git/trees/%s%s", sha, query), &l)
		if err == nil && l.Tree == nil {
			err = errIncomplete
		}
		return l, err
	}
	whole, err := list("?recursive=1")
	if err != nil && !GaveUp(err) {
		return nil, err
	}
	if err == nil && !whole.Truncated {
		return known.reuse(tree.Build(sha, whole.Tree)), nil
	}
	top, err := list("")
	if err != nil {
		return nil, err
	}
	if top.Truncated {
		return nil, errors.New("a folder holds more entries than GitHub will list")
	}
	t := &tree.Tree{SHA: sha, Entries: make([]tree.Entry, len(top.Tree))}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(fanOut / 2)
	for i, item := range top.Tree {
		e := &t.Entries[i]
		*e = tree.Entry{Name: item.Path, Mode: item.Mode, SHA: item.SHA}
		if e.Mode != tree.ModeDir {
			continue
		}
		e.Sub = known[e.SHA]
		if e.Sub == nil {
			g.Go(func() (err error) {
				e.Sub, err = r.fetchTree(ctx, e.SHA, known)
				return err
			})
		}
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	slices.SortFunc(t.Entries, func(a, b tree.Entry) int { return strings.Compare(a.Name, b.Name) })
	return t, nil
}
