package change

import (
	"slices"
	"strings"

	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

func isArchived(root string) bool { return spec.Unarchived(root) != root }

func isLiving(root string) bool { return strings.Contains("/"+root, "/openspec/specs/") }

// IsArchiving reports whether the pull request moves an OpenSpec change, unchanged, into the archive.
func (s Spec) IsArchiving() bool {
	return s.MovedFrom != "" && !isArchived(s.MovedFrom) && isArchived(s.Path)
}

// livingSpecs lists the living specs to which the files apply.
func livingSpecs(files []ledger.Blob) []string {
	var living []string
	for _, f := range files {
		if file := spec.LocateInChange(f.Path).Living; file != "" {
			living = append(living, file)
		}
	}
	return living
}

// isRepurposed reports whether a spec keeps its text and gets another effect. before holds its files at the base.
func isRepurposed(s Spec, before []ledger.Blob) bool {
	if s.Added || s.Edited {
		return false
	}
	leavesArchive := isArchived(s.MovedFrom) && !isArchived(s.Path)
	changesRole := s.MovedFrom != "" && isLiving(s.MovedFrom) != isLiving(s.Path)
	return leavesArchive || changesRole || !slices.Equal(livingSpecs(before), livingSpecs(s.Blobs))
}

// explain reports whether root is a living OpenSpec spec that changes only as this pull request's deltas say,
// and if so adds it to their Applies. A delta that was in the archive already has had its effect, and explains nothing.
// The placeholder of its Purpose may be filled in as well, which a reviewer must see.
func (l specReader) explain(root string, isNamed bool) bool {
	f, changed := l.changed[root]
	if !changed || l.files.read[f.Base].Size > MaxBlob || l.files.read[f.Head].Size > MaxBlob {
		return false
	}
	var deltas [][]byte
	var from []*Spec
	for i := range l.out.Specs {
		s := &l.out.Specs[i]
		revised := s.Edited && !isArchived(s.Path)
		if !s.Added && !revised && !s.IsArchiving() {
			continue
		}
		for _, file := range s.Blobs {
			if spec.LocateInChange(file.Path).Living == root {
				deltas, from = append(deltas, l.files.read[file.SHA].Data), append(from, s)
			}
		}
	}
	before, after := l.files.read[f.Base].Data, l.files.read[f.Head].Data
	if !spec.Archives(before, after, deltas...) {
		if (isNamed && len(deltas) == 0) || !spec.FillsPurpose(before, after, deltas...) {
			return false
		}
		l.addSideEffect(root, PurposeWritten)
	}
	for _, s := range from {
		s.Applies = append(s.Applies, f)
	}
	return true
}

// lintDeltas adds a finding for each part of an open change that does not fit its living spec.
func (l specReader) lintDeltas(s *Spec) {
	for _, f := range s.Blobs {
		place := spec.LocateInChange(f.Path)
		if place.Living == "" || place.Archived {
			continue
		}
		sha := l.head.Blob(place.Living)
		if main, fetched := l.files.read[sha]; sha == "" || (fetched && main.Size <= MaxBlob) {
			s.Findings = append(s.Findings, spec.LintDelta(spec.File{Path: f.Path, Data: l.files.read[f.SHA].Data}, main.Data)...)
		}
	}
}
