package github

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"specwarrant/internal/change/tree"
)

const (
	emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
	modePlain = "100644"
)

var fullID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// objectID returns git's name for an object.
func objectID(kind string, data []byte) string {
	h := sha1.New() // git names its objects by SHA-1
	h.Write(fmt.Appendf(nil, "%s %d\x00", kind, len(data)))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}

// treeID returns git's name for t, which is base with changes applied. A file
// that base has too is taken to have kept its mode.
func treeID(t, base *tree.Tree) string {
	var entries, before []tree.Entry
	if t != nil {
		entries = t.Entries
	}
	if base != nil {
		before = base.Entries
	}
	inOrder := entries
	if !slices.IsSortedFunc(entries, gitOrder) {
		inOrder = slices.SortedFunc(slices.Values(entries), gitOrder)
	}
	data := make([]byte, 0, 64*len(entries))
	for _, e := range inOrder {
		// Most entries of a large folder are as they were, and in step with the base's.
		var was tree.Entry
		if len(before) > 0 && before[0].Name == e.Name {
			was, before = before[0], before[1:]
		} else {
			was = base.Find(e.Name)
			for len(before) > 0 && before[0].Name <= e.Name {
				before = before[1:]
			}
		}
		switch {
		case e.Sub != nil && e.SHA == "":
			e.SHA = treeID(e.Sub, was.Sub)
		case e.Sub == nil && was.Sub == nil && was.Mode != "":
			e.Mode = was.Mode
		}
		data = append(append(data, strings.TrimPrefix(e.Mode, "0")...), ' ')
		data = append(append(data, e.Name...), 0)
		var err error
		data, err = hex.AppendDecode(data, []byte(e.SHA))
		if err != nil {
			return ""
		}
	}
	return objectID("tree", data)
}

// gitOrder sorts a folder as if its name ended in a slash.
func gitOrder(a, b tree.Entry) int {
	if a.Sub != nil && strings.HasPrefix(b.Name, a.Name) {
		a.Name += "/"
	}
	if b.Sub != nil && strings.HasPrefix(a.Name, b.Name) {
		b.Name += "/"
	}
	return strings.Compare(a.Name, b.Name)
}
