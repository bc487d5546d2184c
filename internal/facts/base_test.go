package facts_test

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/facts"
)

// layer maps paths to their text, which is also their blob's id. An empty text removes the file.
type layer map[string]string

func treeOf(layers ...layer) *tree.Tree {
	all := layer{}
	for _, l := range layers {
		maps.Copy(all, l)
	}
	var items []tree.Item
	for path, text := range all {
		if text != "" {
			items = append(items, tree.Item{Path: path, Mode: "100644", SHA: text})
		}
	}
	return tree.Build("", items)
}

type textBlobs struct{}

func (textBlobs) Blobs(_ context.Context, ids []string) (map[string]change.Blob, error) {
	blobs := map[string]change.Blob{}
	for _, text := range ids {
		blobs[text] = change.Blob{Data: []byte(text), Size: int64(len(text))}
	}
	return blobs, nil
}

func TestCompareBase(t *testing.T) {
	const (
		spec, guide     = "specs/a/spec.md", "docs/guide.md"
		folder          = "openspec/changes/add"
		delta, archived = folder + "/specs/cart/spec.md", "openspec/changes/archive/2026-01-02-add/specs/cart/spec.md"
		heading         = "## Acceptance criteria\n"
		v1, ticked, v2  = heading + "- [ ] One\n", heading + "- [x] One\n", heading + "- [ ] Two\n"
	)
	start, code := layer{spec: v1, delta: v2, guide: "Be kind."}, layer{"a.go": "pay()"}
	for name, c := range map[string]struct {
		head, tip layer
		names     string
		// want holds the replaced specs, the moved files, then the companions.
		want []string
	}{
		"other work lands":          {code, layer{"b.go": "ship()", spec: v2}, "", nil},
		"the spec is revised":       {code, layer{spec: v2}, spec, []string{spec}},
		"the spec is removed":       {code, layer{spec: ""}, spec, []string{spec}},
		"a box is ticked":           {code, layer{spec: ticked}, spec, nil},
		"both revise it alike":      {layer{spec: v2}, layer{spec: v2}, "", nil},
		"both revise it otherwise":  {layer{spec: v1 + "- More\n"}, layer{spec: v2}, "", []string{spec}},
		"it moves, and is revised":  {layer{spec: "", "specs/b/spec.md": v1}, layer{spec: v2}, "", []string{spec}},
		"it moves, and is removed":  {layer{spec: "", "specs/b/spec.md": v1}, layer{spec: ""}, "", []string{spec}},
		"a design loses its spec":   {layer{"specs/a/design.md": "So."}, layer{spec: ""}, "", []string{"specs/a/design.md"}},
		"a design gains a spec":     {layer{"specs/b/design.md": "So."}, layer{"specs/b/spec.md": v2}, "", []string{"specs/b/design.md"}},
		"a design gains a plan":     {layer{"specs/a/design.md": "So."}, layer{"specs/a/plan.md": "Then."}, "", nil},
		"the change is archived":    {code, layer{delta: "", archived: v2}, folder, nil},
		"another text is archived":  {code, layer{delta: "", archived: v1}, folder, []string{folder}},
		"the change gains a delta":  {code, layer{folder + "/specs/tax/spec.md": v1}, folder, []string{folder}},
		"the change's tasks change": {code, layer{folder + "/tasks.md": "- [x] Do it"}, folder, nil},
		"both archive it":           {layer{delta: "", archived: v2}, layer{delta: "", archived: v2}, "", nil},
		"both edit a file":          {layer{guide: "Be quick."}, layer{guide: "Be calm."}, "", nil},
		"an edited file is renamed": {layer{guide: "Be quick."}, layer{guide: "", "CLAUDE.md": "Be kind."}, "", []string{guide}},
		"it becomes a folder":       {layer{guide: "Be quick."}, layer{guide: "", guide + "/a.md": "Be kind."}, "", []string{guide}},
		"a deleted file is renamed": {layer{guide: ""}, layer{guide: "", "CLAUDE.md": "Be kind."}, "", []string{guide}},
		"a renamed file is edited":  {layer{guide: "", "CLAUDE.md": "Be kind."}, layer{guide: "Be quick."}, "", []string{guide}},
		"a renamed file is not":     {layer{guide: "", "CLAUDE.md": "Be kind."}, code, "", nil},
		"both delete it":            {layer{guide: ""}, layer{guide: ""}, "", nil},
		"both rename it alike":      {layer{guide: "", "docs/b.md": "Be kind."}, layer{guide: "", "docs/b.md": "Be kind."}, "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			base, tip := treeOf(start), treeOf(start, c.tip)
			d := change.Diff{Base: base, Files: tree.Diff(base, treeOf(start, c.head))}
			content, err := change.Load(t.Context(), textBlobs{}, d, change.Options{Body: "Spec: " + c.names})
			if err != nil {
				t.Fatal(err)
			}
			got, err := facts.CompareBase(t.Context(), textBlobs{}, d, content, nil, tip)
			found := slices.Concat(got.ReplacedSpecs, got.MovedFiles, got.Companions)
			if diff := cmp.Diff(c.want, found, cmpopts.EquateEmpty()); diff != "" || err != nil {
				t.Errorf("error %v\n%s", err, diff)
			}
		})
	}
}

func TestUnseenNamesWhatAMergeChangedBeyondTheDiff(t *testing.T) {
	judged := change.Diff{Files: []tree.Change{{Path: "README.md", Head: "Hello"}}}
	before := layer{"auth.go": "check()", "kept.go": "pay()"}
	got := facts.Unseen(judged, treeOf(before), treeOf(before, layer{"README.md": "Hello", "auth.go": ""}))
	if !slices.Equal(got, []string{"auth.go"}) {
		t.Errorf("got %v", got)
	}
}
