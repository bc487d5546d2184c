package gitdb

import (
	"cmp"
	"slices"
)

// Comparison says how two commits relate.
type Comparison struct {
	// MergeBase is the deepest common ancestor, or nil for unrelated histories.
	MergeBase *Commit
	// Ahead holds what only the head has, oldest first.
	Ahead []*Commit
	// Behind counts what only the base has.
	Behind int
}

// Compare walks both histories down to where they meet. A base that names no
// commit has no history, so Ahead then lists all of head's.
func (db *DB) Compare(base, head Hash) Comparison {
	const fromBase, fromHead, fromBoth = 1, 2, 3
	var (
		result Comparison
		queue  []*Commit // deepest last, so a commit leaves after all its descendants
		seen   = map[Hash]int{}
	)
	visit := func(h Hash, from int) {
		c := db.Commit(h)
		if c == nil {
			return
		}
		if seen[c.Hash] == 0 {
			i, _ := slices.BinarySearchFunc(queue, c, func(a, b *Commit) int { return cmp.Compare(a.depth, b.depth) })
			queue = slices.Insert(queue, i, c)
		}
		seen[c.Hash] |= from
	}
	visit(base, fromBase)
	visit(head, fromHead)
	for len(queue) > 0 {
		if result.MergeBase != nil && !slices.ContainsFunc(queue, func(c *Commit) bool { return seen[c.Hash] != fromBoth }) {
			break
		}
		c := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		switch seen[c.Hash] {
		case fromBase:
			result.Behind++
		case fromHead:
			result.Ahead = append(result.Ahead, c)
		default:
			result.MergeBase = cmp.Or(result.MergeBase, c)
		}
		for _, p := range c.Parents {
			visit(p, seen[c.Hash])
		}
	}
	slices.Reverse(result.Ahead)
	return result
}

// Contains reports whether commit is tip or one of its ancestors.
func (db *DB) Contains(tip, commit Hash) bool {
	t, c := db.Commit(tip), db.Commit(commit)
	// A line with no merges needs no bookkeeping.
	for t != nil && c != nil && t.depth > c.depth && len(t.Parents) == 1 {
		t = db.Commit(t.Parents[0])
	}
	if t == nil || c == nil {
		return false
	}
	if t.Hash == c.Hash {
		return true
	}
	return t.depth > c.depth && len(db.Compare(t.Hash, commit).Ahead) == 0
}

// ParentTree returns the tree of c's first parent, or the zero tree for a root.
func (db *DB) ParentTree(c *Commit) Hash {
	if len(c.Parents) == 0 {
		return Hash{}
	}
	return db.Commit(c.Parents[0]).Tree
}
