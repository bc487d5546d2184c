package change

import (
	"strings"

	"specwarrant/internal/format/spec"
)

// A spec's plan is the files beside it that say how it will be built: its companions and its contracts.

// Plan returns the paths of a spec's plan at the head, whether the change touches them or not.
func (c Change) Plan(s *Spec) []string {
	if s.Dir == "" {
		return nil
	}
	var paths []string
	for it := range c.Tree.Files(s.Dir) {
		place := spec.Locate(it.Path, c.SpecGlobs)
		isCompanion := place.Role == spec.Companion && place.Dir == s.Dir
		if isCompanion || isContract(s, it.Path) {
			paths = append(paths, it.Path)
		}
	}
	return paths
}

func isContract(s *Spec, file string) bool { return strings.HasPrefix(file, s.Dir+"/contracts/") }

// PlanEdit is what a change does to one file of a plan.
type PlanEdit struct {
	Path string
	// Base and Head are git blobs, and are empty where there is no file.
	Base, Head string
	// Content identifies the file at the head, whatever is ticked in it.
	Content string
}

// PlanEdits returns the edits to a spec's plan, by the path inside its folder, which archiving leaves as it is.
func (c Change) PlanEdits(s *Spec) map[string]PlanEdit {
	edits := map[string]PlanEdit{}
	if s.Dir == "" {
		return edits
	}
	for _, f := range c.Code {
		if isContract(s, f.Path) {
			edits[strings.TrimPrefix(f.Path, s.Dir)] = PlanEdit{Path: f.Path, Base: f.Base, Head: f.Head, Content: f.Head}
		}
	}
	for _, f := range c.Companions {
		if f.Dir == s.Dir {
			edits[strings.TrimPrefix(f.Path, s.Dir)] = PlanEdit{Path: f.Path, Base: f.BaseBlob, Head: c.BlobAt(f.Path), Content: f.After}
		}
	}
	return edits
}
