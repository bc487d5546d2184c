package github

import (
	"bytes"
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
	var entries []tree.Entry
	if t != nil {
		entries = slices.Clone(t.Entries)
	}
	// Git sorts a folder as if its name ended in a slash.
	order := func(e tree.Entry) string {
		if e.Sub != nil {
			return e.Name + "/"
		}
		return e.Name
	}
	slices.SortFunc(entries, func(a, b tree.Entry) int { return strings.Compare(order(a), order(b)) })
	var data bytes.Buffer
	for _, e := range entries {
		switch was := base.Find(e.Name); {
		case e.Sub != nil && e.SHA == "":
			e.SHA = treeID(e.Sub, was.Sub)
		case e.Sub == nil && was.Sub == nil && was.Mode != "":
			e.Mode = was.Mode
		}
		id, err := hex.DecodeString(e.SHA)
		if err != nil {
			return ""
		}
		data.WriteString(strings.TrimPrefix(e.Mode, "0") + " " + e.Name + "\x00")
		data.Write(id)
	}
	return objectID("tree", data.Bytes())
}
