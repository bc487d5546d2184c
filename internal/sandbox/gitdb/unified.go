package gitdb

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Unified writes changes as git diff does, without the likeness of a rename.
func (db *DB) Unified(changes []Change) string {
	var out strings.Builder
	for _, c := range changes {
		from, to := quotePath("a/"+c.OldPath), quotePath("b/"+c.Path)
		fmt.Fprintf(&out, "diff --git %s %s\n", from, to)
		sameMode := ""
		switch before, after := uint32(c.Old.Mode), uint32(c.New.Mode); {
		case c.Old.Hash.IsZero():
			from = "/dev/null"
			fmt.Fprintf(&out, "new file mode %o\n", after)
		case c.New.Hash.IsZero():
			to = "/dev/null"
			fmt.Fprintf(&out, "deleted file mode %o\n", before)
		case before != after:
			fmt.Fprintf(&out, "old mode %o\nnew mode %o\n", before, after)
		default:
			sameMode = fmt.Sprintf(" %o", after)
		}
		if c.OldPath != c.Path {
			fmt.Fprintf(&out, "rename from %s\nrename to %s\n", quotePath(c.OldPath), quotePath(c.Path))
		}
		if c.Old.Hash == c.New.Hash {
			continue
		}
		fmt.Fprintf(&out, "index %.7s..%.7s%s\n", c.Old.Hash.String(), c.New.Hash.String(), sameMode)
		before, _ := db.Blob(c.Old.Hash)
		after, _ := db.Blob(c.New.Hash)
		if Binary(before) || Binary(after) {
			fmt.Fprintf(&out, "Binary files %s and %s differ\n", from, to)
		} else if hunks := db.Patch(c).Text; hunks != "" {
			fmt.Fprintf(&out, "--- %s\n+++ %s\n%s\n", from, to, hunks)
		}
	}
	return out.String()
}

func quotePath(path string) string {
	if strings.ContainsAny(path, `"\`) || strings.ContainsFunc(path, unicode.IsControl) {
		return strconv.Quote(path)
	}
	return path
}

// Mailbox writes commits as git format-patch does, without the table of files. It leaves out merges.
func (db *DB) Mailbox(commits []*Commit) string {
	var out strings.Builder
	for _, c := range commits {
		if len(c.Parents) <= 1 {
			fmt.Fprintf(&out, "From %s Mon Sep 17 00:00:00 2001\nFrom: %s <%s>\nDate: %s\nSubject: [PATCH] %s\n\n---\n%s\n",
				c.Hash, c.Author.Name, c.Author.Email, c.Author.When.Format(time.RFC1123Z), strings.TrimSpace(c.Message),
				db.Unified(db.Diff(db.ParentTree(c), c.Tree)))
		}
	}
	return out.String()
}
