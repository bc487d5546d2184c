package trace

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/tags"
)

// Watch is the evidence at a diff's merge base that lies in the files which the diff changes.
// Its cost follows those files, and not the number of specs.
type Watch struct {
	*reader
	diff      change.Diff
	globs     []string
	index     *index
	citations []*citation
	// cited holds the changed files that the citations are in, and tests those that may hold tags.
	cited map[string]tree.Change
	tests []tree.Change
	// heirs holds the changed files that may have been renamed since the strays were written.
	strays strays
	heirs  []tree.Change
}

// NewWatch looks up the changed files in the merge base's index. The globs are the policy's places for specs.
func NewWatch(ctx context.Context, source Source, d change.Diff, globs []string) (*Watch, error) {
	w := &Watch{reader: newReader(source), diff: d, globs: globs, cited: map[string]tree.Change{}}
	x, err := w.indexOf(ctx, d.Base)
	if err != nil {
		return nil, err
	}
	w.index, w.strays = x, straysOf(d.Base, x)
	for _, f := range d.Files {
		if f.Submodule || f.Base == f.Head {
			continue
		}
		if found := x.byFile[f.Path]; len(found) > 0 && f.Base != "" {
			w.citations, w.cited[f.Path] = append(w.citations, found...), f
		}
		if len(w.strays[path.Ext(f.Path)]) > 0 && f.Base != "" && !f.IsLink() && len(w.heirs) < maxDestinations {
			w.heirs, w.cited[f.Path] = append(w.heirs, f), f
		}
		if tags.MayHoldTests(f.Path) {
			w.tests = append(w.tests, f)
		}
	}
	if !slices.ContainsFunc(w.tests, func(f tree.Change) bool { return f.Base != "" }) {
		w.tests = nil
	}
	return w, nil
}

// ReadAhead lists the blobs that Drift is likely to read, so that a caller can fetch them with its own.
func (w *Watch) ReadAhead() []string { return append(blobsOf(w.tests), w.citedBlobs()...) }

// citedBlobs lists the changed files that are cited, and the specs that they are likely to be cited for.
func (w *Watch) citedBlobs() []string {
	var shas []string
	for _, f := range w.cited {
		shas = append(shas, f.Base, f.Head)
	}
	if len(w.citations) == 0 {
		return shas
	}
	specs, seen := catalogOf(w.diff.Base, w.globs), map[string]bool{}
	for _, c := range w.citations {
		if !seen[c.from.claim] {
			seen[c.from.claim], shas = true, append(shas, specs.guess(w.diff.Base, c.from.claim)...)
		}
	}
	return shas
}

// fetchTests keeps the changed files that have tags. Past the limits it reads only their base, so that their tests count as lost.
func (w *Watch) fetchTests(ctx context.Context) error {
	room := change.MaxSourceBytes
	var left []string
	err := change.EachFile(ctx, w.source, w.tests, func(f tree.Change, v change.Versions) {
		if v.Skipped || room <= 0 {
			left = append(left, f.Base)
			return
		}
		for sha, b := range map[string]change.Blob{f.Base: v.Before, f.Head: v.After} {
			if tags.Mentioned(b.Data) {
				w.blobs[sha], room = b, room-len(b.Data)
			}
		}
	})
	if err != nil {
		return err
	}
	return w.fetch(ctx, left...)
}

// loss is a piece of evidence that the diff changes or removes.
type loss struct {
	cite *citation
	test taggedTest
	change.Loss
}

// Drift lists the criteria whose evidence the diff changes or removes. It leaves out those that c takes out of their specs.
func (w *Watch) Drift(ctx context.Context, c change.Change) ([]change.Drift, error) {
	if err := w.fetchTests(ctx); err != nil {
		return nil, err
	}
	if err := w.fetch(ctx, w.citedBlobs()...); err != nil {
		return nil, err
	}
	losses, moved, err := w.lostLines(ctx)
	if err != nil {
		return nil, err
	}
	dropped, err := w.droppedCitations(ctx, c, moved, losses)
	if err != nil {
		return nil, err
	}
	losses = slices.Concat(losses, dropped, w.lostTests())
	if len(losses) == 0 {
		return nil, nil
	}
	var ids []string
	for _, l := range losses {
		ids = append(ids, l.claim())
	}
	claims, err := w.claimed(ctx, catalogOf(w.diff.Base, w.globs), w.diff.Base, slices.Compact(slices.Sorted(slices.Values(ids))))
	if err != nil {
		return nil, err
	}
	var drift []change.Drift
	at := map[criterionKey]int{}
	for _, l := range losses {
		t, ok := l.criterion(claims[l.claim()])
		if !ok || t.retired || retires(c, t) {
			continue
		}
		if _, seen := at[t.key()]; !seen {
			at[t.key()] = len(drift)
			drift = append(drift, change.Drift{Claim: l.claim(), SpecFile: cmp.Or(t.File, t.place.files[0].Path), Criterion: t.Criterion})
		}
		if d := &drift[at[t.key()]]; !slices.Contains(d.Losses, l.Loss) {
			d.Losses = append(d.Losses, l.Loss)
		}
	}
	slices.SortStableFunc(drift, func(a, b change.Drift) int {
		return cmp.Or(strings.Compare(a.SpecFile, b.SpecFile), a.Criterion.Line-b.Criterion.Line)
	})
	return drift, nil
}

func (l loss) claim() string {
	if l.cite != nil {
		return l.cite.from.claim
	}
	return l.test.claim
}

func (l loss) criterion(targets []target) (target, bool) {
	if l.cite != nil {
		return citedBy(l.cite, targets)
	}
	return taggedBy(l.test.id, targets)
}

// retires reports whether the change takes a criterion out of its spec, which the spec's owners must agree to anyway.
func retires(c change.Change, t target) bool {
	return slices.Contains(c.Deleted, t.place.root) || slices.ContainsFunc(c.Specs, func(s change.Spec) bool {
		keeps := slices.ContainsFunc(s.Criteria, func(o spec.Criterion) bool { return o.Key() == t.Key() })
		return s.Edited && s.Path == t.place.root && !keeps
	})
}

// citedLine is a citation and its line at the merge base.
type citedLine struct {
	cite *citation
	span
}

// linesAsWritten reads the citations that have no quote in the code that they were written against.
func (w *Watch) linesAsWritten(ctx context.Context, citations []*citation) (map[*citation]span, error) {
	unquoted := slices.DeleteFunc(slices.Clone(citations), func(c *citation) bool { return c.Quote != "" })
	origins, err := w.originsOf(ctx, w.diff.MergeBase, unquoted)
	if err != nil {
		return nil, err
	}
	var shas []string
	for _, c := range unquoted {
		shas = append(shas, origins[c.from].blob(c))
	}
	if err := w.fetch(ctx, shas...); err != nil {
		return nil, err
	}
	lines := map[*citation]span{}
	for _, c := range unquoted {
		lines[c] = c.lineIn(w.file(c.File, origins[c.from].blob(c)))
	}
	return lines, nil
}

// linesAtBase finds cited lines in their files, which must have been fetched. One that an earlier change has altered is left out.
func (w *Watch) linesAtBase(ctx context.Context, citations []*citation) ([]citedLine, error) {
	written, err := w.linesAsWritten(ctx, citations)
	if err != nil {
		return nil, err
	}
	var lines []citedLine
	for _, c := range citations {
		base := w.diff.Base.Blob(c.File)
		line, found := span{}, true
		if c.Quote != "" {
			line = c.lineIn(w.file(c.File, base))
		} else {
			line, found = w.staysIn(written[c], tree.Change{Path: c.File, Head: base})
		}
		if found && line.text() != "" {
			lines = append(lines, citedLine{c, line})
		}
	}
	return lines, nil
}

// lostLines returns the cited lines that the diff changes or removes, and where the others in its files are at the head.
func (w *Watch) lostLines(ctx context.Context) (losses []loss, kept map[*citation]span, err error) {
	lines, err := w.linesAtBase(ctx, w.citations)
	if err != nil {
		return nil, nil, err
	}
	renamed, err := w.renamedLines(ctx)
	if err != nil {
		return nil, nil, err
	}
	var left []citedLine
	var shas []string
	kept, others := map[*citation]span{}, map[string][]tree.Change{}
	for _, line := range append(lines, renamed...) {
		own := w.cited[line.file.path]
		if now, stays := w.staysIn(line.span, own); stays {
			kept[line.cite] = now
			continue
		}
		left = append(left, line)
		if _, known := others[own.Path]; !known {
			others[own.Path] = destinations(own, w.diff.Files)
			shas = append(shas, blobsOf(others[own.Path])...)
		}
	}
	if err := w.fetch(ctx, shas...); err != nil {
		return nil, nil, err
	}
	for _, line := range left {
		now, status := w.seek(line.span, w.cited[line.file.path], others[line.file.path])
		if status == Intact {
			kept[line.cite] = now
			continue
		}
		l := change.Loss{File: now.file.path, Line: now.line(), Gone: status == Gone, Quote: line.quote()}
		losses = append(losses, loss{cite: line.cite, Loss: l})
	}
	return losses, kept, nil
}

func (s span) quote() string { return strings.TrimSpace(s.file.lines[s.line()-1]) }

func (w *Watch) lostTests() []loss {
	var was []taggedTest
	before, after := map[string][]taggedTest{}, map[string][]taggedTest{}
	// An id may be written in full or as its tail, and may be renumbered, so a test that keeps its code and its claim is intact.
	keeps := map[[2]string]int{}
	for _, f := range w.tests {
		for _, t := range w.testsIn(f.Path, f.Base) {
			was, before[t.claim+":"+t.id] = append(was, t), append(before[t.claim+":"+t.id], t)
			keeps[[2]string{t.claim, t.code}]--
		}
		for _, t := range w.testsIn(f.Path, f.Head) {
			after[t.claim+":"+t.id] = append(after[t.claim+":"+t.id], t)
			keeps[[2]string{t.claim, t.code}]++
		}
	}
	var losses []loss
	for _, t := range was {
		now, status := t.fate(before[t.claim+":"+t.id], after[t.claim+":"+t.id])
		if status != Intact && keeps[[2]string{t.claim, t.code}] < 0 {
			losses = append(losses, loss{test: t, Loss: change.Loss{File: now.file, Line: now.line, Gone: status == Gone, Test: t.name}})
		}
	}
	return losses
}
