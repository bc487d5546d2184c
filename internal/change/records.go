package change

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// Record is a changed claim or coverage file.
type Record struct {
	tree.Change
	// Spec is the path of the pull request's spec that it belongs to, if any.
	Spec string
}

// SideEffect is a change to paper that is not a change to a spec's text, so that no approval speaks for it.
type SideEffect struct {
	tree.Change
	Kind SideEffectKind
}

// SideEffectKind says what a SideEffect does, in words that a report can show.
type SideEffectKind string

// The kinds of side effect.
const (
	ModeChanged    SideEffectKind = "the mode of paper is changed"
	Linked         SideEffectKind = "a guarded link leads to it"
	Prose          SideEffectKind = "it has no criteria, so it is prose"
	Repurposed     SideEffectKind = "a move changes what a spec applies to"
	PurposeWritten SideEffectKind = "the Purpose of a main spec is filled in"
)

func (l *loader) addSideEffect(file string, kind SideEffectKind) {
	l.out.SideEffects = append(l.out.SideEffects, SideEffect{l.changed[file], kind})
}

func (l *loader) addSideEffects(files []ledger.Blob, kind SideEffectKind) {
	for _, f := range files {
		if _, changed := l.changed[f.Path]; changed {
			l.addSideEffect(f.Path, kind)
		}
	}
}

func recordID(file string) (string, bool) {
	_, isClaim := claim.IDOf(file)
	return strings.TrimSuffix(path.Base(file), ".json"), isClaim || isCoverage(file)
}

// readRecords lists the changed claims and coverage files, and the paper whose mode changes.
func (l *loader) readRecords() {
	for _, file := range l.out.Paper {
		f := l.changed[file]
		if f.Base != "" && f.Head != "" && f.BaseMode != f.HeadMode {
			l.addSideEffect(file, ModeChanged)
		}
		id, isRecord := recordID(file)
		if !isRecord {
			continue
		}
		record := Record{Change: f}
		if i := slices.IndexFunc(l.out.Specs, func(s Spec) bool { return s.ID == id || slices.Contains(s.Aliases, id) }); i >= 0 {
			if l.onlyFollowsMove(f, l.out.Specs[i]) {
				continue
			}
			record.Spec = l.out.Specs[i].Path
		}
		l.out.Records = append(l.out.Records, record)
	}
}

// onlyFollowsMove reports whether a claim changes in nothing but the path of its moved spec.
func (l *loader) onlyFollowsMove(f tree.Change, s Spec) bool {
	before, after := l.files.read[f.Base].Data, l.files.read[f.Head].Data
	if s.MovedFrom == "" || len(before) == 0 {
		return false
	}
	from, to := []byte(s.MovedFrom), []byte(s.Path)
	return bytes.Equal(bytes.ReplaceAll(after, to, from), before)
}

// isProse reports whether s is a document that only lies among specs, such as a glossary. before holds its files at the base.
// A file that had criteria there stays a spec, and so does a new one that looks meant as a spec.
func (l specReader) isProse(s Spec, before []ledger.Blob) bool {
	isDelta := spec.LocateInChange(s.Blobs[0].Path).Living != ""
	if isDelta || !s.LacksCriteria() {
		return false
	}
	if s.Added {
		return s.Dir == "" && s.Format == spec.Markdown && s.Order.Type == ""
	}
	return s.Edited && ReadSpec(before, l.files.read, false).LacksCriteria()
}
