package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// A spec's root is its file, or the folder of an OpenSpec change.

func (l *loader) touchedRoots() []string {
	var roots []string
	for _, path := range l.out.Paper {
		if place := spec.Locate(path, l.opts.SpecGlobs); place.Role == spec.Source {
			roots = append(roots, place.Root)
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

func (l *loader) rootsIn(t *tree.Tree, dir string) []string {
	var roots []string
	for it := range t.Files(dir) {
		if place := spec.Locate(it.Path, l.opts.SpecGlobs); place.Role == spec.Source {
			roots = append(roots, place.Root)
		}
	}
	return slices.Compact(roots)
}

// resolve returns the roots that a path at the head stands for. A file outside
// the usual places can be a spec too, but it does not stop being code.
func (l *loader) resolve(path string) []string {
	place := spec.Locate(path, l.opts.SpecGlobs)
	switch {
	case l.head.Blob(path) == "":
		return l.rootsIn(l.head, path)
	case place.Role == spec.Source:
		return []string{place.Root}
	case place.Role == spec.Companion && l.paper(path):
		return l.rootsIn(l.head, place.Dir)
	case readable(path):
		return []string{path}
	}
	return nil
}

func (l *loader) sources(t *tree.Tree, root string) []ledger.Blob {
	if sha := t.Blob(root); sha != "" {
		return []ledger.Blob{{Path: root, SHA: sha}}
	}
	var files []ledger.Blob
	for it := range t.Files(root) {
		if place := spec.Locate(it.Path, l.opts.SpecGlobs); place.Role == spec.Source && place.Root == root && t.Blob(it.Path) != "" {
			files = append(files, ledger.Blob{Path: it.Path, SHA: it.SHA})
		}
	}
	return files
}

// specBlobs lists what reading the specs at roots takes.
func (l *loader) specBlobs(roots []string) []string {
	var shas []string
	for _, root := range roots {
		for _, f := range append(l.sources(l.head, root), l.sources(l.base, root)...) {
			shas = append(shas, f.SHA)
			if living := spec.Locate(f.Path, nil).Living; living != "" {
				shas = append(shas, l.base.Blob(living))
			}
		}
	}
	return shas
}

// ReadSpec reads a spec from its files. prose lets a claim's specFile be free text.
func ReadSpec(files []ledger.Blob, blobs map[string]Blob, prose bool) spec.Spec {
	in := make([]spec.File, len(files))
	for i, f := range files {
		in[i] = spec.File{Path: f.Path, Data: blobs[f.SHA].Data}
		if size := blobs[f.SHA].Size; size > MaxBlob {
			in[i].Size = size
		}
	}
	if prose && len(in) == 1 {
		return spec.ReadProse(in[0])
	}
	return spec.Read(in...)
}

func (l *loader) readSpecs(ctx context.Context, touched, named []string) error {
	fixed := slices.Concat(touched, l.claimedRoots())
	roots := slices.Concat(fixed, l.namedRoots(named))
	slices.Sort(roots)
	roots = slices.Compact(roots)
	if len(roots) > MaxSpecs {
		l.fault(TooManySpecs, "", fmt.Errorf("it has more than %d specs", MaxSpecs))
		return nil
	}
	if err := l.fetch(ctx, l.specBlobs(roots)); err != nil {
		return err
	}
	roots = slices.DeleteFunc(roots, func(root string) bool { return l.archived(root, touched) })

	// A spec that the change removes may only have moved.
	gone := map[string][]string{}
	roots = slices.DeleteFunc(roots, func(root string) bool {
		if len(l.sources(l.head, root)) > 0 {
			return false
		}
		digest := ReadSpec(l.sources(l.base, root), l.read, false).Digest
		gone[digest] = append(gone[digest], root)
		return true
	})
	taken := map[string]bool{}
	for _, root := range roots {
		s := Spec{Path: root, Blobs: l.sources(l.head, root), Named: !slices.Contains(fixed, root)}
		s.Dir = l.folderOf(l.head, root)
		l.claimFor(&s, taken)
		prose := s.Claim != nil && l.rootOfClaim(*s.Claim) == root
		s.Spec = ReadSpec(s.Blobs, l.read, prose)
		before := l.sources(l.base, root)
		if from := gone[s.Digest]; len(before) == 0 && len(from) > 0 {
			before, gone[s.Digest] = l.sources(l.base, from[0]), from[1:]
			s.MovedFrom = from[0]
			if old := l.defaultID(from[0]); old != s.ID {
				s.Aliases = append(s.Aliases, old)
			}
		}
		l.compare(&s, before, prose)
		l.out.Specs = append(l.out.Specs, s)
	}
	for _, left := range gone {
		l.out.Deleted = append(l.out.Deleted, left...)
	}
	slices.Sort(l.out.Deleted)
	return nil
}

func (l *loader) claimedRoots() []string {
	var roots []string
	for _, c := range l.claims {
		switch {
		case c.past || c.Branch == "" || c.Branch != l.opts.Branch:
		case c.root != "":
			roots = append(roots, c.root)
		case c.SpecFile != "":
			l.fault(MissingSpec, claim.Path(c.ID), fmt.Errorf("its specFile `%s` is not a spec on this branch", c.SpecFile))
		}
	}
	return roots
}

func (l *loader) namedRoots(named []string) []string {
	var roots []string
	for _, name := range named {
		found := l.resolve(name)
		if c := l.current(name); c != nil && c.root != "" {
			found = []string{c.root}
		}
		if len(found) == 0 && pathLike(name) {
			l.fault(MissingSpec, "", errors.New("the description names `"+name+"`, which is not a spec on this branch"))
		}
		roots = append(roots, found...)
	}
	return roots
}

// archived reports whether root is a living OpenSpec spec that changes only as
// the deltas of this pull request's own changes say. Those carry the approval.
func (l *loader) archived(root string, touched []string) bool {
	f, changed := l.changed[root]
	if !changed || l.read[f.Base].Size > MaxBlob || l.read[f.Head].Size > MaxBlob {
		return false
	}
	var deltas [][]byte
	for _, other := range touched {
		for _, file := range l.sources(l.head, other) {
			if spec.Locate(file.Path, nil).Living == root {
				deltas = append(deltas, l.read[file.SHA].Data)
			}
		}
	}
	return len(deltas) > 0 && spec.Archives(l.read[f.Base].Data, l.read[f.Head].Data, deltas...)
}

// compare works out what is new in s, given its files at the base.
func (l *loader) compare(s *Spec, before []ledger.Blob, prose bool) {
	known := map[string]bool{}
	learn := func(from spec.Spec) {
		for _, c := range from.Criteria {
			known[c.Key()] = true
		}
	}
	for _, f := range s.Blobs {
		living := spec.Locate(f.Path, nil).Living
		if sha := l.base.Blob(living); living != "" && sha != "" {
			learn(ReadSpec([]ledger.Blob{{Path: living, SHA: sha}}, l.read, false))
		}
	}
	for _, c := range s.Criteria {
		if known[c.Key()] {
			s.Restated = append(s.Restated, c.Key())
		}
	}
	if slices.Equal(before, s.Blobs) {
		return
	}
	s.Added = len(before) == 0
	if !s.Added {
		old := ReadSpec(before, l.read, prose)
		s.Edited = old.Digest != s.Digest
		learn(old)
	}
	for _, c := range s.Criteria {
		if !known[c.Key()] {
			s.Fresh = append(s.Fresh, c.Key())
		}
	}
}
