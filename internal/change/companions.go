package change

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// Companion is a file beside a spec that changes in more than its ticked boxes.
type Companion struct {
	// Path is the file, and Dir its spec's folder.
	Path, Dir string
	// Name is the spec's default id and the path inside Dir, which archiving leaves as they are.
	Name string
	// Before and After identify the mode and the content, whatever is ticked. They are empty where there is no file.
	Before, After string
	// BaseBlob is the git blob that Before stands for.
	BaseBlob string
}

// SameEdit reports whether two heads do the same to a companion.
func (c Companion) SameEdit(other Companion) bool {
	return c.Name == other.Name && c.Before == other.Before && c.After == other.After
}

var (
	// Kiro marks a started task with "-", and a queued one with "~".
	tickedBox = regexp.MustCompile(`(?m)^([ \t>]*(?:[-*+]|\d+[.)])[ \t]+)\[[xX~-]\]`)
	// hoyeon keeps its ticks in plan.json.
	taskStatus = regexp.MustCompile(`"status":\s*"(?:pending|running|in_progress|done|completed|failed|blocked)"`)
)

// unticked identifies a file's mode and content, whatever its boxes say.
func (c *contents) unticked(t *tree.Tree, file string) string {
	entry := t.Find(file)
	if t.Blob(file) == "" {
		return ""
	}
	var h hasher
	blob, fetched := c.read[entry.SHA]
	switch {
	case !fetched || !isText(blob):
		h.add(entry.Mode, "blob", entry.SHA)
	case path.Base(file) == "plan.json":
		h.add(entry.Mode, taskStatus.ReplaceAllString(string(blob.Data), `"status": "pending"`))
	default:
		text := strings.TrimRight(strings.ReplaceAll(string(blob.Data), "\r\n", "\n"), "\n")
		h.add(entry.Mode, tickedBox.ReplaceAllString(text, "$1[ ]"))
	}
	return h.hex()
}

func (l *loader) changedCompanions() []string {
	return slices.DeleteFunc(slices.Clone(l.out.Paper), func(file string) bool {
		return spec.Locate(file, l.opts.SpecGlobs).Role != spec.Companion
	})
}

// companionBlobs lists what comparing the companions takes. Past the limit, a tick counts as an edit.
func (l *loader) companionBlobs() []string {
	var shas []string
	files := l.changedCompanions()
	for _, file := range files[:min(len(files), MaxSources)] {
		shas = append(shas, l.base.Blob(file), l.head.Blob(file))
	}
	return shas
}

// readCompanions compares each companion with the base's, which it follows when its spec has moved.
func (l *loader) readCompanions() {
	cameFrom, wentTo := map[string]string{}, map[string]string{}
	for _, s := range l.out.Specs {
		if from := l.folderOf(l.base, s.MovedFrom); from != "" && s.Dir != "" && from != s.Dir {
			cameFrom[s.Dir], wentTo[from] = from, s.Dir
		}
	}
	for _, file := range l.changedCompanions() {
		place := spec.Locate(file, l.opts.SpecGlobs)
		inner := strings.TrimPrefix(file, place.Dir)
		c := Companion{Path: file, Dir: place.Dir, Name: place.ID + inner, BaseBlob: l.base.Blob(file)}
		c.Before, c.After = l.files.unticked(l.base, file), l.files.unticked(l.head, file)
		if to := wentTo[place.Dir]; to != "" && l.isMove(file, to+inner) {
			continue
		}
		if from := cameFrom[place.Dir]; from != "" && l.isMove(from+inner, file) {
			c.Before, c.BaseBlob = l.files.unticked(l.base, from+inner), l.base.Blob(from+inner)
		}
		if c.Before != c.After {
			l.out.Companions = append(l.out.Companions, c)
		}
	}
	slices.SortStableFunc(l.out.Companions, func(a, b Companion) int { return cmp.Compare(a.Name, b.Name) })
}

// addNotes makes a companion of the notes in a BMAD story, since its digest leaves them out. before holds its file at the base.
func (l specReader) addNotes(s Spec, before []ledger.Blob) {
	if s.FormerDigest == "" || slices.Equal(before, s.Blobs) {
		return
	}
	identify := func(notes string) string {
		if notes == "" {
			return ""
		}
		var h hasher
		h.add(notes)
		return h.hex()
	}
	c := Companion{Path: s.Path, Dir: s.Dir, Name: s.ID + "#notes", After: identify(s.Notes)}
	if len(before) > 0 {
		c.Before, c.BaseBlob = identify(ReadSpec(before, l.files.read, false).Notes), before[0].SHA
	}
	if c.Before != c.After {
		l.out.Companions = append(l.out.Companions, c)
	}
}

// isMove reports whether the change removes one companion and adds the other.
func (l *layout) isMove(from, to string) bool {
	removed, added := l.changed[from], l.changed[to]
	isCompanion := func(file string) bool { return spec.Locate(file, l.specGlobs).Role == spec.Companion }
	return removed.Base != "" && removed.Head == "" && added.Base == "" && added.Head != "" && isCompanion(from) && isCompanion(to)
}
