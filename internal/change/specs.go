package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// specReader finds the specs of a change, and compares each with the base's.
type specReader struct{ *loader }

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

func (l specReader) readSpecs(ctx context.Context, touched, named []string) error {
	described := l.namedRoots(named)
	claimed := l.claimedRoots(len(touched)+len(described) > 0)
	ties := tieReader(l)
	if err := ties.readTies(ctx, slices.Concat(touched, claimed, described)); err != nil {
		return err
	}
	roots := slices.Concat(touched, claimed, described, ties.tiedRoots())
	slices.Sort(roots)
	roots = slices.Compact(roots)
	if len(roots) > MaxSpecs {
		l.fault(TooManySpecs, "", fmt.Errorf("it has more than %d specs", MaxSpecs))
		return nil
	}
	if err := l.files.fetch(ctx, append(l.specBlobs(roots), l.claims.blobsFor(roots)...)); err != nil {
		return err
	}
	// The deltas come first, because they may explain what changes in the living specs.
	living := slices.DeleteFunc(slices.Clone(roots), func(root string) bool { return !isLiving(root) })
	others := slices.DeleteFunc(roots, isLiving)
	from := specOrigins{touched: touched, claimed: claimed, named: described, gone: map[string][]string{}, taken: map[string]bool{}}
	l.addSpecs(others, from)
	explained := func(root string) bool {
		return l.explain(root, slices.Contains(described, root) || slices.Contains(claimed, root))
	}
	l.addSpecs(slices.DeleteFunc(living, explained), from)
	slices.SortFunc(l.out.Specs, func(a, b Spec) int { return strings.Compare(a.Path, b.Path) })
	for digest, left := range from.gone {
		l.out.Deleted = append(l.out.Deleted, left...)
		l.out.DeletedTexts = append(l.out.DeletedTexts, slices.Repeat([]string{digest}, len(left))...)
	}
	slices.Sort(l.out.DeletedTexts)
	slices.Sort(l.out.Deleted)
	return nil
}

// specOrigins says how each spec comes into the change.
type specOrigins struct {
	touched, claimed, named []string
	// gone holds, by digest, the specs that the change removes. Each may only have moved.
	gone map[string][]string
	// taken holds the claim ids that are given out.
	taken map[string]bool
}

func (l specReader) addSpecs(roots []string, from specOrigins) {
	roots = slices.DeleteFunc(roots, func(root string) bool {
		if len(l.sources(l.head, root)) > 0 {
			return false
		}
		if before := l.sources(l.base, root); len(before) > 0 {
			digest := ReadSpec(before, l.files.read, false).Digest
			from.gone[digest] = append(from.gone[digest], root)
		}
		return true
	})
	for _, root := range roots {
		touched, claimed := slices.Contains(from.touched, root), slices.Contains(from.claimed, root)
		s := Spec{Path: root, Blobs: l.sources(l.head, root), Dir: l.folderOf(l.head, root), described: slices.Contains(from.named, root)}
		s.Named = s.described && !touched && !claimed
		l.claimFor(&s, from.taken)
		prose := s.Claim != nil && l.claims.current(s.ID).root == root
		s.Spec = ReadSpec(s.Blobs, l.files.read, prose)
		before := l.sources(l.base, root)
		// Only paper is touched, so a spec that goes where it is no longer one counts as deleted.
		if old := from.gone[s.Digest]; touched && len(before) == 0 && len(old) > 0 {
			s.MovedFrom, before, from.gone[s.Digest] = old[0], l.sources(l.base, old[0]), old[1:]
			s.Aliases = append(s.Aliases, l.placeID(s.MovedFrom))
			if id := l.defaultID(s.MovedFrom); id != s.ID {
				s.Aliases = append(s.Aliases, id)
			}
		}
		l.compare(&s, before, prose)
		if !claimed && !slices.Contains(from.named, root) && l.isProse(s, before) {
			l.addSideEffect(root, Prose)
			continue
		}
		if isRepurposed(s, before) {
			l.addSideEffects(slices.Concat(before, s.Blobs), Repurposed)
		}
		l.lintDeltas(&s)
		l.addNotes(s, before)
		l.out.Specs = append(l.out.Specs, s)
	}
}

// claimedRoots returns the specs whose claims name this branch. Branch names are used again, so
// a claim that only came with the base counts only if the change has no other spec, or cites for it.
func (l specReader) claimedRoots(hasOtherSpec bool) []string {
	var roots []string
	for _, c := range l.claims.onBranch(l.opts.Branch) {
		_, writesClaim := l.changed[claim.Path(c.id)]
		_, cites := l.changed[coverage.Path(c.id)]
		switch {
		case hasOtherSpec && !writesClaim && !cites:
		case c.root != "":
			roots = append(roots, c.root)
		case slices.ContainsFunc(l.touchedRoots(), func(root string) bool { return spec.Unarchived(root) == c.specFile }):
			// The change was archived after its approval. It is among the specs already, and keeps the claim by its id.
		case c.specFile != "":
			l.fault(MissingSpec, claim.Path(c.id), fmt.Errorf("its specFile `%s` is not a spec on this branch", c.specFile))
		}
	}
	return roots
}

func (l specReader) namedRoots(named []string) []string {
	var roots []string
	for _, name := range named {
		found := l.resolve(name)
		if c := l.claims.current(name); c != nil && c.root != "" {
			found = []string{c.root}
		}
		if len(found) == 0 && pathLike(name) {
			l.fault(MissingSpec, "", errors.New("the description names `"+name+"`, which is not a spec on this branch"))
		}
		roots = append(roots, found...)
	}
	return roots
}

// compare works out what is new in s, given its files at the base.
func (l specReader) compare(s *Spec, before []ledger.Blob, prose bool) {
	known := map[string]bool{}
	learn := func(from spec.Spec) {
		for _, c := range from.Criteria {
			known[c.Key()] = true
		}
	}
	for _, f := range s.Blobs {
		living := spec.LocateInChange(f.Path).Living
		if sha := l.base.Blob(living); living != "" && sha != "" {
			learn(ReadSpec([]ledger.Blob{{Path: living, SHA: sha}}, l.files.read, false))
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
		old := ReadSpec(before, l.files.read, prose)
		s.Edited = old.Digest != s.Digest
		learn(old)
		if s.Edited {
			s.BaseKeys = make(map[string]string, len(old.Criteria))
			for _, c := range old.Criteria {
				s.BaseKeys[c.ID] = c.Key()
			}
		}
	}
	for _, c := range s.Criteria {
		if !known[c.Key()] {
			s.Fresh = append(s.Fresh, c.Key())
		}
	}
}
