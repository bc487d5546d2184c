package trace

import (
	"cmp"
	"context"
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
	citations []*citation
	// cited holds the changed files that the citations are in, and tests those that may hold tags.
	cited map[string]tree.Change
	tests []tree.Change
}

// NewWatch looks up the changed files in the merge base's index. The globs are the policy's places for specs.
func NewWatch(ctx context.Context, source Source, d change.Diff, globs []string) (*Watch, error) {
	w := &Watch{reader: newReader(source), diff: d, globs: globs, cited: map[string]tree.Change{}}
	x, err := w.indexOf(ctx, d.Base)
	if err != nil {
		return nil, err
	}
	for _, f := range d.Files {
		if f.Submodule || f.Base == f.Head {
			continue
		}
		if found := x.byFile[f.Path]; len(found) > 0 && f.Base != "" {
			w.citations, w.cited[f.Path] = append(w.citations, found...), f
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
	losses, err := w.lostLines(ctx)
	if err != nil {
		return nil, err
	}
	losses = append(losses, w.lostTests()...)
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

// linesAtBase finds the cited lines at the merge base. One that an earlier change has altered is left out.
func (w *Watch) linesAtBase(ctx context.Context) (map[*citation]span, error) {
	unquoted := slices.DeleteFunc(slices.Clone(w.citations), func(c *citation) bool { return c.Quote != "" })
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
	for _, c := range w.citations {
		base := w.cited[c.File].Base
		line, found := span{}, true
		if c.Quote != "" {
			line = c.lineIn(w.file(c.File, base))
		} else {
			line, found = w.staysIn(c.lineIn(w.file(c.File, origins[c.from].blob(c))), tree.Change{Path: c.File, Head: base})
		}
		if found && line.text() != "" {
			lines[c] = line
		}
	}
	return lines, nil
}

func (w *Watch) lostLines(ctx context.Context) ([]loss, error) {
	lines, err := w.linesAtBase(ctx)
	if err != nil {
		return nil, err
	}
	var moved []*citation
	var shas []string
	others := map[string][]tree.Change{}
	for _, c := range w.citations {
		line, ok := lines[c]
		if !ok {
			continue
		}
		if _, stays := w.staysIn(line, w.cited[c.File]); stays {
			continue
		}
		moved = append(moved, c)
		if _, known := others[c.File]; !known {
			others[c.File] = destinations(w.cited[c.File], w.diff.Files)
			shas = append(shas, blobsOf(others[c.File])...)
		}
	}
	if err := w.fetch(ctx, shas...); err != nil {
		return nil, err
	}
	var losses []loss
	for _, c := range moved {
		line := lines[c]
		now, status := w.seek(line, w.cited[c.File], others[c.File])
		l := change.Loss{File: now.file.path, Line: now.line(), Gone: status == Gone, Quote: line.quote()}
		if status != Intact {
			losses = append(losses, loss{cite: c, Loss: l})
		}
	}
	return losses, nil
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
