package github

import (
	"bytes"
	"slices"

	"github.com/sourcegraph/go-diff/diff"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
)

// filePatch is how a comparison says that a blob differs from another. base is empty for a new file.
type filePatch struct{ base, hunks string }

// keepPatches saves the patches that came with a comparison. A file whose old version is cached then costs no call.
func (r gitClient) keepPatches(base *tree.Tree, listed []compareFile) {
	for _, f := range listed {
		from := f.Filename
		if f.Previous != "" {
			from = f.Previous
		}
		if f.Status != "removed" && f.Patch != "" {
			r.app.patches.Set(r.key(f.SHA), filePatch{base.Blob(from), f.Patch})
		}
	}
}

// cachedBlob returns a blob that is cached, or that a patch gives. A patched file is believed only if it hashes to sha.
func (r gitClient) cachedBlob(sha string) (change.Blob, bool) {
	if b, ok := r.app.blobs.GetIfPresent(r.key(sha)); ok {
		return b, true
	}
	p, ok := r.app.patches.GetIfPresent(r.key(sha))
	if !ok {
		return change.Blob{}, false
	}
	old, ok := r.app.blobs.GetIfPresent(r.key(p.base))
	if !ok && p.base != "" {
		return change.Blob{}, false
	}
	data := applyPatch(old.Data, p.hunks)
	if len(data) > change.MaxBlob || objectID("blob", data) != sha {
		return change.Blob{}, false
	}
	b := change.Blob{Data: data, Size: int64(len(data))}
	r.app.blobs.Set(r.key(sha), b)
	return b, true
}

// applyPatch returns nil for hunks that do not fit.
func applyPatch(old []byte, patch string) []byte {
	hunks, err := diff.ParseHunks([]byte(patch + "\n"))
	if err != nil {
		return nil
	}
	lines, next := slices.Collect(bytes.Lines(old)), 0
	var out []byte
	for _, h := range hunks {
		from := int(h.OrigStartLine)
		if h.OrigLines > 0 {
			from--
		}
		to := from + int(h.OrigLines)
		if from < next || to < from || to > len(lines) {
			return nil
		}
		out, next = append(out, bytes.Join(lines[next:from], nil)...), to
		for line := range bytes.Lines(h.Body) {
			if line[0] != '-' {
				out = append(out, line[1:]...)
			}
		}
	}
	return append(out, bytes.Join(lines[next:], nil)...)
}
